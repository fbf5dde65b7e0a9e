/* Gathers parts of the answer to a get or an export. */
#pragma once

#include "akin.h"
#include "protocol/reader.h"

/* Checks a part and copies it into *records, which it makes if that is NULL. */
akin_status akin__records_add(akin_records **records, const msgpack_object *part, akin_error *err);
