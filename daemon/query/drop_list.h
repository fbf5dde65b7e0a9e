/* Greedy deduplication: in the order of insertion, a row is dropped if a kept, earlier row is
 * within the threshold.
 *
 * The earliest undecided rows are the queries of a range search among all undecided rows. Their
 * answers are read in order: a query that is still undecided is kept, and drops its hits. Decided
 * rows take no further part, as queries or as hits, so the pairs within a large group of copies are
 * never listed. Going through all pairs instead would need them sorted, or held in memory. */
#pragma once

#include "daemon/query/executor.h"
#include "daemon/query/slot_list.h"

typedef struct {
    uint32_t keeper; /* The kept row's index in the slot list, plus one; 0 if it is not dropped. */
    float score;
} akin_drop_reason;

typedef struct {
    const akin_slot_list *slot_list; /* In order of ordinal. */
    akin_search_params *params;
    akin_drop_reason *reasons; /* For each row of the list. */
    akin_mask *undecided;      /* It keeps changing, so each search gets a sealed copy. */
    akin_mask *searched;       /* The copy that the last search got. */
    size_t listed;             /* The rows before this are decided, and have been handed out. */

    size_t batch_limit;
    bool resumes; /* The first undecided row is kept, and has more hits than have been read. */
    const akin_row *batch[AKIN_PASS_QUERIES];
    size_t query, hit; /* How far the batch's answers have been read. */
} akin_drop_list;

size_t akin_drop_list_bytes(const akin_mask *rows);

/* The list borrows the slot list and the parameters, whose rows and queries it sets for each batch.
 * Destroy it after a failure too. */
akin_status akin_drop_list_init(akin_drop_list *list, const akin_slot_list *slot_list,
                                akin_search_params *params, akin_error *err);
void akin_drop_list_destroy(akin_drop_list *list);

/* Puts the next batch in the parameters. Call it when row `listed` is undecided. */
akin_status akin_drop_list_plan(akin_drop_list *list, akin_error *err);
/* Reads some of the batch's first window. Returns whether there is more to read. */
bool akin_drop_list_absorb(akin_drop_list *list, const akin_window *window);

bool akin_drop_list_has_next(const akin_drop_list *list);
/* Moves past row `listed`. Returns whether it is dropped, and only then sets the outputs. */
bool akin_drop_list_next(akin_drop_list *list, const akin_row **kept, const akin_row **dropped,
                         float *score);
