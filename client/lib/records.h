/* Gathers parts of the answer to a get or an export. */
#pragma once

#include "client/lib/columns.h"

struct akin_records {
    akin__columns columns;
    akin_matrix shape;
    akin__array vectors;
    uint64_t total;
    akin_value *collection;
    akin_records *next; /* While it waits in an export. */
};

/* Checks a part and copies it into *records, which it makes if that is NULL. */
akin_status akin__records_add(akin_records **records, const msgpack_object *part, akin_error *err);
