/* Runs a search over one snapshot, a window of queries at a time. */
#pragma once

#include "daemon/query/groups.h"
#include "daemon/query/queries.h"

#define AKIN_EVERY_HIT SIZE_MAX

/* All that it points to is lent. */
typedef struct {
    akin_snapshot snapshot;
    akin_mask *rows; /* Those that may be hits. */
    akin_queries queries;
    size_t k; /* Or with a threshold and no grouping, AKIN_EVERY_HIT. */
    bool has_threshold;
    float threshold;
    akin_criteria *own;  /* [queries.count], or NULL. */
    akin_datum group_by; /* A path, or null. */
    bool in_background;
    bool later_slots_only; /* Than that of each query, which is stored. It halves the work. */
    bool finds_copies;     /* A hit must have the same l2 fields as its query, and share a field. */
    uint32_t
        first_slot; /* With a threshold: none of `rows` lies before it, so passes begin there. */
} akin_question;

/* The most that one window has. */
size_t akin_question_hits(const akin_question *question);
/* The most that a finder's hits and masks take. */
size_t akin_question_bytes(const akin_question *question);

/* The answers to a run of queries. */
typedef struct {
    size_t first, count;
    akin_hit_list *answers; /* [count] */
    bool breaks_off;        /* The last has more, with which the next window begins. */
    akin_input queries;     /* As the pass had them. */
} akin_window;

static inline size_t akin_window_end(const akin_window *window) {
    return window->first + window->count - window->breaks_off;
}

typedef struct akin_finder akin_finder;

/* One of the two is NULL. `window` is valid until the finder is next used. */
typedef void akin_finder_done(void *context, const akin_window *window, const akin_error *error);

/* It borrows the question. */
akin_status akin_finder_new(const akin_question *question, akin_requester *requester,
                            akin_finder_done *done, void *context, akin_finder **out,
                            akin_error *err);
/* Finds the next window, and later calls `done`. */
void akin_finder_next(akin_finder *finder);
/* Makes the next window the first of the question's queries, among the question's rows. Both may
 * have been changed to others that are no more in number. Not for grouping or own filters. */
void akin_finder_restart(akin_finder *finder);
/* Hands over the memory of the window's hits, which then outlast it, for the caller to free. NULL
 * if that cannot be done. */
void *akin_finder_take_hits(akin_finder *finder);
/* Not while it is finding. Accepts NULL. */
void akin_finder_free(akin_finder *finder);
