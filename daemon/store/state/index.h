/* From ids to rows. The index only suggests ordinals, and a view confirms them. So one index serves
 * the committed view and the draft alike, and needs no undoing when a write fails. */
#pragma once

#include "daemon/store/state/view.h"

/* Each grows by itself, so that no insertion holds up the loop for long. */
enum { AKIN_INDEX_SHARDS = 256 };

/* Someone who goes on looking ids up in a view, though commits may replace it. */
typedef struct akin_index_reader {
    const akin_view *view;
    struct akin_index_reader *next;
} akin_index_reader;

typedef struct {
    akin_index_reader *readers;
    struct akin_index_shard {
        struct akin_index_entry *entries;
        size_t count, capacity;
    } shards[AKIN_INDEX_SHARDS];
    size_t count;
    uint64_t seed;
} akin_index;

void akin_index_init(akin_index *index);
void akin_index_destroy(akin_index *index, akin_budget *budget);

/* The reader's view must be the committed one when it joins. */
void akin_index_join(akin_index *index, akin_index_reader *reader);
void akin_index_leave(akin_index *index, const akin_index_reader *reader);

/* Right for the committed view, the draft and the readers' views. NULL if there is none. */
const akin_row *akin_index_find(const akin_index *index, const akin_view *view,
                                const akin_datum *id);
/* For a row that is new in the draft. */
akin_status akin_index_add(akin_index *index, const akin_view *committed, const akin_view *draft,
                           const akin_row *row, akin_error *err);
