/* From ids to rows. The index only suggests ranks, and a view confirms them. So one index serves
 * the committed view and the draft alike, and needs no undoing when a write fails. */
#pragma once

#include "daemon/store/state/view.h"

/* Each grows by itself, so that no insertion holds up the loop for long. */
enum { AKIN_INDEX_SHARDS = 256 };

typedef struct {
    struct akin_index_shard {
        struct akin_index_entry *entries;
        size_t count, capacity;
    } shards[AKIN_INDEX_SHARDS];
    size_t count;
    uint64_t seed;
} akin_index;

void akin_index_init(akin_index *index);
void akin_index_destroy(akin_index *index, akin_budget *budget);

/* Right for the committed view and the draft, but not for older views. NULL if there is none. */
const akin_row *akin_index_find(const akin_index *index, const akin_view *view,
                                const akin_datum *id);
/* For a row that is new in the draft. */
akin_status akin_index_add(akin_index *index, const akin_view *committed, const akin_view *draft,
                           const akin_row *row, akin_error *err);
