/* Gathers parts of the answer to a get or an export. */
#pragma once

#include "client/lib/columns.h"
#include "client/lib/cursor.h"

typedef struct {
    akin_matrix shape;
    akin__array values, present;
} akin__vectors;

struct akin_records {
    akin__link link;
    akin__columns columns;
    akin__vectors vectors, fields[AKIN_MAX_FIELDS];
    uint64_t total;
    akin_value *collection;
};

/* Checks a part and copies it into *records, which it makes if that is NULL. */
akin_status akin__records_add(akin_records **records, const msgpack_object *part, akin_error *err);
