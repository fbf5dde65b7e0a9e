/* The kinds of id. A collection takes that of its first row, for good. */
#pragma once

#include "akin.h"
#include "protocol/common.h"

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

/* Returns up to `most` of the ids, from `first` on. */
static inline akin_ids akin_ids_slice(const akin_ids *ids, size_t first, size_t most) {
    return (akin_ids){akin_min(ids->count - first, most),
                      ids->integers ? ids->integers + first : NULL,
                      ids->strings ? ids->strings + first : NULL};
}
