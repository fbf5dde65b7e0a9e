/* Runs a search over one snapshot, a window of queries at a time. */
#pragma once

#include "daemon/store/filter/selection.h"
#include "daemon/store/search/groups.h"

typedef struct {
    akin_snapshot snapshot;
    size_t count, k;
    akin_input vectors;   /* The queries, unless they are */
    akin_row_list stored; /* rows, each of which is left out of its own answer. */
    akin_criteria common;
    akin_criteria *own;  /* [count], or NULL. */
    akin_datum group_by; /* A path, or null. */
} akin_question;

void akin_question_destroy(akin_question *question);

/* The answers to a run of queries. */
typedef struct {
    size_t first, count;
    akin_hit_list *answers; /* [count] */
} akin_window;

typedef struct akin_finder akin_finder;

/* One of the two is NULL. `window` is valid until the finder is next used. */
typedef void akin_finder_done(void *context, const akin_window *window, const akin_error *error);

/* It borrows the question. */
akin_status akin_finder_new(const akin_question *question, const akin_patron *patron,
                            akin_finder_done *done, void *context, akin_finder **out,
                            akin_error *err);
/* Finds the next window, and later calls `done`. */
void akin_finder_next(akin_finder *finder);
/* Hands over the memory of the window's hits, which then outlast it, for the caller to free. NULL
 * if that cannot be done. */
void *akin_finder_take_hits(akin_finder *finder);
/* Not while it is finding. Accepts NULL. */
void akin_finder_free(akin_finder *finder);
