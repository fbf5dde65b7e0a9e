/* The kinds of id. A collection takes that of its first row, for good. */
#pragma once

#include <string.h>

typedef enum { AKIN_IDS_UNDECIDED, AKIN_IDS_INTEGER, AKIN_IDS_STRING } akin_id_kind;

static inline const char *akin_id_kind_name(akin_id_kind kind) {
    return kind == AKIN_IDS_INTEGER ? "integer" : kind == AKIN_IDS_STRING ? "string" : "undecided";
}

static inline akin_id_kind akin_id_kind_from_name(const char *name) {
    if (strcmp(name, "integer") == 0)
        return AKIN_IDS_INTEGER;
    return strcmp(name, "string") == 0 ? AKIN_IDS_STRING : AKIN_IDS_UNDECIDED;
}
