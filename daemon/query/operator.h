/* The interface of a search's operators. executor.h explains how they fit together. */
#pragma once

#include "daemon/query/queries.h"
#include "protocol/query_options.h"

enum { AKIN_PAGED_HITS = 1 << 18 }; /* The most hits in one window, when k is AKIN_ALL. */

/* The parameters of a search. The request keeps all that they point to until its end. */
typedef struct {
    akin_snapshot snapshot;
    akin_mask *rows;         /* The rows that may be hits. */
    akin_deferral *deferred; /* Optional: narrows those further. There is none beside `own`. */
    akin_queries queries;
    akin_query_options options; /* k may be AKIN_ALL if there is a threshold and no grouping. */
    akin_criteria *own;         /* Optional: a further filter for each query. */
    bool in_background;         /* The passes run at low priority. */

    /* The rest serves dedupe, and needs a threshold. */
    bool later_slots_only; /* A stored query sees only the slots after its own: half the work. */
    bool finds_copies;     /* A hit has the same l2 fields as its query, and shares a field. */
    uint32_t first_slot;   /* None of `rows` lies before this slot, so passes begin there. */
} akin_search_params;

/* The most hits that one window can hold, if each query has up to k. */
static inline size_t akin_most_hits(const akin_search_params *params, size_t k) {
    size_t queries = akin_min(params->queries.count, AKIN_PASS_QUERIES);
    return akin_min(queries * akin_min(k, params->snapshot.view->live->rows),
                    params->options.k == AKIN_ALL ? AKIN_PAGED_HITS : AKIN_PASS_HITS);
}

/* A query that excludes at most this many rows asks for more hits, which is cheaper than a mask. */
enum { AKIN_FEW_EXCLUDED = 64 };

typedef enum {
    AKIN_PULL_READY,
    AKIN_PULL_WAIT,   /* Work has started that will wake the pipeline, which then pulls again. */
    AKIN_PULL_FAILED, /* The cause is in the error. */
} akin_pull;

/* Returns from the calling function unless the pull is ready. */
#define AKIN_PULL(call)                \
    do {                               \
        akin_pull pulled = (call);     \
        if (pulled != AKIN_PULL_READY) \
            return pulled;             \
    } while (0)

static inline akin_pull akin_pull_of(akin_status status) {
    return status == AKIN_OK ? AKIN_PULL_READY : AKIN_PULL_FAILED;
}

typedef struct akin_operator akin_operator;

/* The hits of one query, best first. */
typedef struct {
    akin_hit *hits;
    size_t count;
    bool is_complete; /* The query has no further hits. Otherwise `count` is the window's k. */
} akin_hit_list;

/* How an operator narrows the rows of one query. Both are optional, and last until it is asked
 * about the next query. */
typedef struct {
    akin_mask *instead;         /* Replaces every other filter of the query. */
    const akin_predicate *also; /* Applies beside the other filters. */
} akin_query_filter;

/* Memory offered to the source, for its job to unpack a window's hits into. A source that accepts
 * sets `k`, and only the counts of the window's lists are then valid. Otherwise it zeroes this
 * struct. */
typedef struct {
    akin_buffer_ref memory;
    size_t room; /* In hits. */
    size_t k;    /* How far apart the queries' hits lie. */
} akin_unpacking;

/* A run of queries. It goes down the pipeline as a demand, and comes back up with their hits. */
typedef struct {
    const akin_queries *queries;
    akin_mask *rows;     /* The rows that may be hits. */
    size_t first, count; /* Which of `queries`. An operator may answer fewer, but at least one. */
    size_t k;
    akin_hit ceiling; /* With a threshold: the first query wants only hits worse than this. */
    /* Optional. Filters can be large, so the source pulls them from `filterer` one at a time. */
    akin_pull (*filter)(akin_operator *filterer, size_t query, akin_query_filter *out,
                        akin_error *err);
    akin_operator *filterer;

    /* The queries in the form that a pass reads. The source sets this if it has no data. An
     * operator that asks again about answered queries passes on its slice, to spare packing. */
    akin_input input;
    akin_hit_list *answers; /* [count]. The operator above may change them in place. */
    bool breaks_off;        /* The last query has more hits, which begin the next window. */
    void **memory;          /* Optional: the owner's pointer to a block that holds all the hits. */
    akin_unpacking unpacking;
} akin_window;

/* The first query that the window has not answered in full. */
static inline size_t akin_window_end(const akin_window *window) {
    return window->first + window->count - window->breaks_off;
}

/* What the operators of one search share. It waits for only one thing at a time. */
typedef struct akin_pipeline {
    const akin_search_params *params;
    akin_requester *requester;
    void (*wake)(struct akin_pipeline *pipeline);
    akin_loop_task task;
    bool is_selecting; /* akin_pipeline_selected has yet to take the result of `selection`. */
    akin_selection selection;
} akin_pipeline;

typedef struct {
    size_t size; /* Of the operator's struct, which begins with an akin_operator and is zeroed. */
    /* Optional. Whether a search needs this operator. */
    bool (*applies)(const akin_search_params *params);
    /* Returns the most memory that the operator allocates to answer windows up to `largest`, and
     * changes that to the largest window that it asks of its input. */
    size_t (*measure)(const akin_search_params *params, akin_window *largest);
    /* Optional. The operator's window is the largest that it will be asked for. */
    akin_status (*init)(akin_operator *op, akin_error *err);
    /* Begins on the demand in the operator's window. */
    void (*open)(akin_operator *op);
    /* Works for a short time. Once it is ready, the window holds the hits until the next `open`. */
    akin_pull (*pull)(akin_operator *op, akin_error *err);
    /* Optional. It must accept an operator whose `init` has failed. */
    void (*destroy)(akin_operator *op);
} akin_operator_kind;

struct akin_operator {
    const akin_operator_kind *kind;
    akin_pipeline *pipeline;
    akin_operator *input; /* NULL in the source. */
    akin_window window;
};

static inline void akin_operator_open(akin_operator *op, const akin_window *window, size_t k) {
    op->window = *window;
    op->window.k = k;
    op->kind->open(op);
}

static inline akin_pull akin_operator_pull(akin_operator *op, akin_error *err) {
    return op->kind->pull(op, err);
}

/* Pulls from the operator's input, and takes over the hits for the operator to change in place. */
akin_pull akin_operator_pull_through(akin_operator *op, akin_error *err);

/* Gives other requests their turn on the loop. Returns AKIN_PULL_WAIT. */
akin_pull akin_pipeline_yield(akin_pipeline *pipeline);

/* Starts to find the rows of `within` that pass both filters, each of which is optional. A query's
 * few excluded rows are left in, for the exclusions operator. When this is ready, or on the pull
 * after it has said to wait, call akin_pipeline_selected. */
akin_pull akin_pipeline_select(akin_pipeline *pipeline, akin_mask *within, const akin_criteria *own,
                               const akin_predicate *also);
/* Hands over the mask, for the caller to release. A query's own filter may also leave a deferral
 * in `selection`, which the caller takes over too. */
akin_pull akin_pipeline_selected(akin_pipeline *pipeline, akin_mask **out, akin_error *err);
