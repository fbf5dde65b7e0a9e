/* Times searches as a caller feels them: from queries in host memory to hits in host memory. */
#pragma once

#include "akin.h"

typedef struct {
    const char *name;
    akin_matrix pool; /* Each call takes the next `batch` of these queries, round and round. */
    size_t batch;     /* At most the pool's rows. */
    size_t k;
    const char *where; /* A filter, or NULL. */
    /* Or a filter for each query, taken in turn. After its `filter_count` items, the array starts
     * over for `batch` more. */
    const akin_filter *const *filters;
    size_t filter_count;
    size_t clients; /* Callers at once, each with a thread and a connection; 0 means one. */
    double seconds; /* How long to time after the warm-up. At least three calls are timed. */
} cli_timing_plan;

typedef struct {
    double median_ms, p99_ms, max_ms, queries_per_second;
} cli_timing;

/* Stops early, with an error, at a deferred interrupt. */
akin_status cli_time_search(akin_client *client, const cli_timing_plan *plan, cli_timing *out,
                            akin_error *err);
