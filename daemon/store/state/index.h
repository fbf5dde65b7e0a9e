/* A hash index from ids to ordinals. Its entries are only candidates, which a lookup confirms in a
 * view. So one index serves the committed view and the draft alike, and needs no undoing when a
 * write fails. */
#pragma once

#include "daemon/store/state/view.h"

#include <sys/queue.h>

/* Each shard is resized by itself, so that no insertion holds up the loop for long. */
enum { AKIN_INDEX_SHARDS = 256 };

/* A reader lists the committed view, to look ids up in it across turns of the loop. The index keeps
 * that view's entries even after commits have replaced it. */
typedef struct akin_index_reader {
    const akin_view *view;
    LIST_ENTRY(akin_index_reader) link;
} akin_index_reader;

typedef struct {
    LIST_HEAD(, akin_index_reader) readers;
    /* A small index has only `first`. Once there are shards, new entries go there. */
    struct akin_index_shard {
        struct akin_index_entry *entries;
        size_t count, capacity;
    } first, *shards;
    size_t count;
    uint64_t seed;
} akin_index;

void akin_index_init(akin_index *index);
void akin_index_destroy(akin_index *index, akin_budget *budget);

/* `view` must be the committed view, the draft or a reader's view. Returns NULL if it has no such
 * id. */
const akin_row *akin_index_find(const akin_index *index, const akin_view *view,
                                const akin_datum *id);
/* The same for up to AKIN_FOUND_AT_ONCE ids, whose waits for memory then overlap. */
void akin_index_find_many(const akin_index *index, const akin_view *view, const akin_datum *ids,
                          size_t count, const akin_row **out);
/* These are its two halves. A guess is nearly always the id's row, if it has one. Any thread may
 * confirm guesses in a sealed view, and gets NULL for those that are wrong. */
void akin_index_guess(const akin_index *index, const akin_view *view, const akin_datum *ids,
                      size_t count, uint32_t *ordinals);
void akin_index_confirm(const akin_view *view, const akin_datum *ids, const uint32_t *ordinals,
                        size_t count, const akin_row **out);
akin_status akin_index_add(akin_index *index, const akin_view *committed, const akin_view *draft,
                           const akin_row *row, akin_error *err);
