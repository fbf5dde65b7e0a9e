/* The state of one search job, which search.c schedules and the rest of this folder reads. */
#pragma once

#include "daemon/engine/memory/deferred_filter.h"
#include "daemon/engine/memory/mask.h"
#include "daemon/engine/memory/table.h"
#include "daemon/util/histogram.h"

enum {
    AKIN_PASS_QUERIES = 1024, /* Beyond this, a pass costs no less for each query. */
    AKIN_PASS_HITS = 1 << 20,
    AKIN_BACKGROUND_K = 1 << 13, /* From here on, one query alone takes some milliseconds. */
    /* A short pass on the CPU re-scores at most the allowance divided by this. */
    AKIN_QUICK_PASS_SHARE = 4,
};
/* A pass takes no further mask once its masks have this size. */
#define AKIN_PASS_MASK_BYTES (8 * AKIN_MIB)

typedef struct {
    akin_histogram pass_queries, pass_requests, rescored_rows;
    _Atomic uint64_t put_off; /* How many times a query has given up. */
    _Atomic uint64_t float64_passes;
    _Atomic uint64_t screened_columns; /* For each query of a pass, the width of its codes. */
} akin_search_counts;

/* How a pass searches the table. Queries share a pass only if they have the same strategy. */
typedef struct {
    uint32_t first_tile, tiles; /* A span of the table; or 0 tiles, for all. */
    bool in_float64;
} akin_strategy;

/* What a query's next pass must be like. */
typedef struct {
    uint32_t most_queries; /* The most that may share it; 0 once the query is answered. */
    akin_strategy strategy;
    uint32_t least_list_length; /* 0 unless the query gave up in its last pass. */
    /* The members above are reset once thinning leaves fewer rows than this in the query's mask. */
    uint32_t restart_below_rows;
    akin_hit proved; /* Its k-th best hit is at least this. */
    bool has_given_up, has_misguessed, resists_float64;
} akin_attempt;

/* The part of a query's state that is kept after its pass. */
typedef struct {
    uint32_t validation, hits, listed, rescored;
} akin_query_summary;

typedef struct {
    akin_job job;
    akin_search_counts *counts;
    akin_table *table;
    const akin_mask *live;
    akin_input queries; /* As akin_search_args has its input. */
    size_t following;   /* Queries that lie after these, and that the next job will have. */
    size_t k;           /* At most live->rows. With 0 the queries are only validated. */

    /* Optional: query i sees only masks[mask_of[i]], which lies within `live`. */
    akin_mask *const *masks;
    const uint32_t *mask_of;
    /* Optional: [queries], each of which may be NULL. */
    const akin_deferred_filter *const *filters;
    const akin_range *ranges; /* Optional: [queries] */

    /* The job answers the first `answered` queries. */
    size_t answered;
    akin_query_summary *states; /* [answered]. Free it, after a failure too. */
    akin_hit *hits;             /* [answered][k], in the same block. */
    /* Optional: aligned room for [answered][k] unpacked hits, which are then written there, and
     * `hits` is not valid. That saves the host a copy. */
    akin_buffer_ref unpacked;

    /* Optional. The job changes to this kind unless one short pass answers it. The CPU's passes are
     * long, and in another role they let short ones run between their slices. */
    const akin_job_kind *kind_if_long;

    unsigned fields; /* Of a weighted table: bit f if a query may have a weight for field f. */

    /* The rest is engine state. Zero it for the first submission, and then leave it alone. */
    bool has_begun;
    bool alone;               /* It has been in a shared pass that failed. */
    size_t room;              /* How many queries' results there is room for. */
    akin_attempt *attempts;   /* [answered], in the block of `states`. */
    struct akin_batch *batch; /* While it leads a pass. */
    struct {
        uint64_t serial;
        const void *from;
        size_t bytes;
    } prefetched;
} akin_search_job;

static inline bool akin_search_must_be_short(const akin_search_job *job) {
    return job->kind_if_long && job->job.kind != job->kind_if_long;
}
