/* A slot finder shares the lookup of very many ids with the workers. One thread would spend most of
 * the time waiting for memory. The loop reads the index, which only it may do, and the workers
 * confirm its guesses in the rows of the sealed view. */
#pragma once

#include "daemon/store/filter/selection.h"

/* From so many ids on it is worth having, and takes less than what is reserved for them. */
enum { AKIN_IDS_FOR_A_FINDER = 1 << 14 };

typedef struct akin_slot_finder akin_slot_finder;

/* `error` is NULL after a success. */
typedef void akin_found_fn(void *context, const akin_error *error);

/* The snapshot is borrowed, and its view must be a reader of the index. Returns NULL if there is no
 * memory. */
akin_slot_finder *akin_slot_finder_new(const akin_snapshot *snapshot);
/* Takes up to AKIN_FOUND_AT_ONCE ids, whose bytes it borrows, and will append the slots of those
 * that have rows to `out`. Returns false, and takes none, if the workers have enough to do. */
bool akin_slot_finder_add(akin_slot_finder *finder, const akin_datum *ids, size_t count,
                          akin_row_slots *out);
/* Once all slots have been appended, passes `error` on to `done`, and frees the finder. */
void akin_slot_finder_finish(akin_slot_finder *finder, const akin_error *error, akin_found_fn *done,
                             void *context);
