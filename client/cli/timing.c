#include "client/cli/timing.h"

#include "client/cli/write/interrupt.h"
#include "protocol/common.h"

#include <pthread.h>
#include <stdlib.h>

#define WARM_UP_SHARE 0.2
enum { WARM_UP_CALLS = 2, TIMED_CALLS = 3 };

typedef struct {
    double *seconds;
    size_t count, capacity;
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
    return AKIN_OK;
}

typedef struct {
    const cli_timing_plan *plan;
    akin_client *client;
    size_t turn; /* Which of the pool's batches is next. */
    double warm; /* When the warm-up ends, for all callers. */
    samples taken;
    double began, ended;
    akin_error error;
    pthread_t thread;
} caller;

static akin_status time_call(caller *self, akin_error *err) {
    const cli_timing_plan *plan = self->plan;
    AKIN_TRY(cli_interrupt_poll(err));
    akin_matrix queries = plan->pool;
    size_t first = self->turn++ % (plan->pool.rows / plan->batch) * plan->batch;
    queries.data = (const char *)queries.data + first * queries.dim * akin_type_size(queries.type);
    queries.rows = plan->batch;
    const akin_filter filter = AKIN_INIT(akin_filter, .where = plan->where);
    const akin_search_options options =
        AKIN_INIT(akin_search_options, .k = plan->k, .filter = &filter);

    akin_hits *hits = NULL;
    double started = akin_now();
    AKIN_TRY(akin_search(self->client, plan->name, &queries, &options, &hits, err));
    double seconds = akin_now() - started;
    akin_hits_free(hits);
    return record(&self->taken, seconds, err);
}

static akin_status call_until(caller *self, size_t calls, double end, akin_error *err) {
    self->taken.count = 0;
    self->began = akin_now();
    do
        AKIN_TRY(time_call(self, err));
    while ((self->ended = akin_now()) < end || self->taken.count < calls);
    return AKIN_OK;
}

static void *warm_up_and_time(void *context) {
    caller *self = context;
    if (call_until(self, WARM_UP_CALLS, self->warm, &self->error) == AKIN_OK)
        call_until(self, TIMED_CALLS, akin_now() + self->plan->seconds, &self->error);
    return NULL;
}

/* The first caller uses the client and the thread of whoever calls this. */
static akin_status run_callers(caller *callers, size_t count, akin_error *err) {
    const akin_connect_options options =
        AKIN_INIT(akin_connect_options, .socket = akin_socket_path(callers[0].client));
    for (size_t i = 1; i < count; i++)
        AKIN_TRY(akin_connect(&options, &callers[i].client, err));
    double warm = akin_now() + WARM_UP_SHARE * callers[0].plan->seconds;
    for (size_t i = 0; i < count; i++)
        callers[i].warm = warm;
    size_t started = 1;
    while (started < count &&
           pthread_create(&callers[started].thread, NULL, warm_up_and_time, &callers[started]) == 0)
        started++;
    warm_up_and_time(callers);
    for (size_t i = 1; i < started; i++)
        pthread_join(callers[i].thread, NULL);
    if (started < count)
        return akin_fail(err, AKIN_EXHAUSTED, "cannot start %zu threads; lower --clients", count);
    return AKIN_OK;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static cli_timing summarise(samples *taken, size_t batch, double seconds) {
    const size_t count = taken->count;
    qsort(taken->seconds, count, sizeof *taken->seconds, ascending);
    return (cli_timing){
        .median_ms = 1e3 * (taken->seconds[(count - 1) / 2] + taken->seconds[count / 2]) / 2,
        .p99_ms = 1e3 * taken->seconds[akin_ceil_div(99 * count, 100) - 1],
        .max_ms = 1e3 * taken->seconds[count - 1],
        .queries_per_second = (double)(count * batch) / seconds,
    };
}

static akin_status pool_timings(caller *callers, size_t count, cli_timing *out, akin_error *err) {
    double began = callers->began, ended = callers->ended;
    for (const caller *c = callers; c < callers + count; c++) {
        if (c->error.status != AKIN_OK)
            return akin_fail(err, c->error.status, "%s", c->error.message);
        for (size_t i = 0; c != callers && i < c->taken.count; i++)
            AKIN_TRY(record(&callers->taken, c->taken.seconds[i], err));
        began = c->began < began ? c->began : began;
        ended = c->ended > ended ? c->ended : ended;
    }
    *out = summarise(&callers->taken, callers->plan->batch, ended - began);
    return AKIN_OK;
}

akin_status cli_time_search(akin_client *client, const cli_timing_plan *plan, cli_timing *out,
                            akin_error *err) {
    size_t count = akin_max(plan->clients, 1);
    caller *callers = calloc(count, sizeof *callers);
    if (!callers)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu clients", count);
    for (size_t i = 0; i < count; i++)
        callers[i] = (caller){.plan = plan, .client = i ? NULL : client, .turn = i};
    akin_status status = run_callers(callers, count, err);
    if (status == AKIN_OK)
        status = pool_timings(callers, count, out, err);
    for (size_t i = 0; i < count; i++) {
        akin_close(i ? callers[i].client : NULL);
        free(callers[i].taken.seconds);
    }
    free(callers);
    return status;
}
