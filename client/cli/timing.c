#include "client/cli/timing.h"

#include "client/cli/interrupt.h"
#include "protocol/common.h"

#include <stdlib.h>

#define WARM_UP_SHARE 0.2
enum { WARM_UP_CALLS = 2, TIMED_CALLS = 3 };

typedef struct {
    double *seconds;
    size_t count, capacity;
    double total;
} samples;

static akin_status record(samples *taken, double seconds, akin_error *err) {
    if (taken->count == taken->capacity) {
        size_t capacity = akin_max(2 * taken->capacity, 1024);
        double *grown = realloc(taken->seconds, capacity * sizeof *grown);
        if (!grown)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for the timings; lower --seconds");
        taken->seconds = grown;
        taken->capacity = capacity;
    }
    taken->seconds[taken->count++] = seconds;
    taken->total += seconds;
    return AKIN_OK;
}

static akin_status time_call(akin_client *client, const cli_timing_plan *plan, samples *taken,
                             akin_error *err) {
    AKIN_TRY(cli_interrupt_poll(err));
    akin_matrix queries = plan->pool;
    size_t first = taken->count % (plan->pool.rows / plan->batch) * plan->batch;
    queries.data = (const char *)queries.data + first * queries.dim * akin_type_size(queries.type);
    queries.rows = plan->batch;
    const akin_filter filter = AKIN_INIT(akin_filter, .where = plan->where);
    const akin_search_options options =
        AKIN_INIT(akin_search_options, .k = plan->k, .filter = &filter);

    akin_hits *hits = NULL;
    double started = akin_now();
    AKIN_TRY(akin_search(client, plan->name, &queries, &options, &hits, err));
    double seconds = akin_now() - started;
    akin_hits_free(hits);
    return record(taken, seconds, err);
}

static akin_status time_calls(akin_client *client, const cli_timing_plan *plan, size_t calls,
                              double seconds, samples *taken, akin_error *err) {
    taken->count = 0;
    taken->total = 0;
    do
        AKIN_TRY(time_call(client, plan, taken, err));
    while (taken->count < calls || taken->total < seconds);
    return AKIN_OK;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static cli_timing summarise(samples *taken, size_t batch) {
    const size_t count = taken->count;
    qsort(taken->seconds, count, sizeof *taken->seconds, ascending);
    return (cli_timing){
        .median_ms = 1e3 * (taken->seconds[(count - 1) / 2] + taken->seconds[count / 2]) / 2,
        .p99_ms = 1e3 * taken->seconds[akin_ceil_div(99 * count, 100) - 1],
        .queries_per_second = (double)(count * batch) / taken->total,
    };
}

akin_status cli_time_search(akin_client *client, const cli_timing_plan *plan, cli_timing *out,
                            akin_error *err) {
    samples taken = {0};
    akin_status status =
        time_calls(client, plan, WARM_UP_CALLS, WARM_UP_SHARE * plan->seconds, &taken, err);
    if (status == AKIN_OK)
        status = time_calls(client, plan, TIMED_CALLS, plan->seconds, &taken, err);
    if (status == AKIN_OK)
        *out = summarise(&taken, plan->batch);
    free(taken.seconds);
    return status;
}
