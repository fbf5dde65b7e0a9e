/* Times searches as a caller feels them: from queries in host memory to hits in host memory. */
#pragma once

#include "akin.h"

typedef struct {
    const char *name;
    akin_matrix pool; /* Each call takes the next `batch` of these queries, round and round. */
    size_t batch;     /* At most the pool's rows. */
    size_t k;
    const char *where; /* Optional. */
    size_t clients;    /* So many at once, each with a thread and a connection; 0 for one. */
    double seconds;    /* After the warm-up. Three calls are timed however long they take. */
} cli_timing_plan;

typedef struct {
    double median_ms, p99_ms, max_ms, queries_per_second;
} cli_timing;

/* Stops early, with an error, at a deferred interrupt. */
akin_status cli_time_search(akin_client *client, const cli_timing_plan *plan, cli_timing *out,
                            akin_error *err);
