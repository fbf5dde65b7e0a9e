#include "client/cli/timing.h"

#include "client/cli/write/interrupt.h"
#include "protocol/common.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define WARM_UP_SHARE 0.2
enum { WARM_UP_CALLS = 2, TIMED_CALLS = 3, HELD_SAMPLES = 512 };

typedef struct {
    const cli_timing_plan *plan;
    akin_client *client;
    size_t turn;        /* Which of the pool's batches is next. */
    size_t filter_turn; /* Callers step past each other's filters, so that they share none. */
    double warm;        /* When the warm-up ends, for all callers. */
    FILE *samples;      /* Takes the seconds of every caller's calls, as doubles. */
    /* Samples go there many at a time, so that the callers seldom meet at its lock. */
    double held[HELD_SAMPLES];
    size_t held_count;
    double began, ended;
    akin_error error;
    pthread_t thread;
} caller;

static akin_status no_memory(akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory for the timings; lower --seconds");
}

static akin_status hand_in_samples(caller *self, akin_error *err) {
    size_t count = self->held_count;
    self->held_count = 0;
    return fwrite(self->held, sizeof *self->held, count, self->samples) == count ? AKIN_OK
                                                                                 : no_memory(err);
}

static akin_status time_call(caller *self, bool counts, akin_error *err) {
    const cli_timing_plan *plan = self->plan;
    AKIN_TRY(cli_interrupt_poll(err));
    akin_matrix queries = plan->pool;
    size_t first = self->turn++ % (plan->pool.rows / plan->batch) * plan->batch;
    queries.data = (const char *)queries.data + first * queries.dim * akin_type_size(queries.type);
    queries.rows = plan->batch;
    const akin_filter filter = AKIN_INIT(akin_filter, .where = plan->where);
    akin_search_options options = AKIN_INIT(akin_search_options, .k = plan->k, .filter = &filter);
    if (plan->filters) {
        size_t next = self->filter_turn * plan->batch % plan->filter_count;
        self->filter_turn += akin_max(plan->clients, 1);
        if (plan->batch == 1)
            options.filter = plan->filters[next];
        else
            options.filters = plan->filters + next;
    }

    akin_hits *hits = NULL;
    double started = akin_now();
    AKIN_TRY(akin_search(self->client, plan->name, &queries, &options, &hits, err));
    double seconds = akin_now() - started;
    akin_hits_free(hits);
    if (counts)
        self->held[self->held_count++] = seconds;
    return self->held_count == HELD_SAMPLES ? hand_in_samples(self, err) : AKIN_OK;
}

static akin_status call_until(caller *self, size_t calls, double end, bool counts) {
    self->began = akin_now();
    for (size_t done = 0; done < calls || self->ended < end; done++, self->ended = akin_now())
        AKIN_TRY(time_call(self, counts, &self->error));
    return hand_in_samples(self, &self->error);
}

static void *warm_up_and_time(void *context) {
    caller *self = context;
    if (call_until(self, WARM_UP_CALLS, self->warm, false) == AKIN_OK)
        call_until(self, TIMED_CALLS, akin_now() + self->plan->seconds, true);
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

static akin_status summarise(const caller *callers, size_t clients, double *seconds, size_t count,
                             cli_timing *out, akin_error *err) {
    double began = callers->began, ended = callers->ended;
    for (const caller *c = callers; c < callers + clients; c++) {
        if (c->error.status != AKIN_OK)
            return akin_fail(err, c->error.status, "%s", c->error.message);
        began = fmin(began, c->began);
        ended = fmax(ended, c->ended);
    }
    qsort(seconds, count, sizeof *seconds, ascending);
    *out = (cli_timing){
        .median_ms = 1e3 * (seconds[(count - 1) / 2] + seconds[count / 2]) / 2,
        .p99_ms = 1e3 * seconds[akin_ceil_div(99 * count, 100) - 1],
        .max_ms = 1e3 * seconds[count - 1],
        .queries_per_second = (double)(count * callers->plan->batch) / (ended - began),
    };
    return AKIN_OK;
}

akin_status cli_time_search(akin_client *client, const cli_timing_plan *plan, cli_timing *out,
                            akin_error *err) {
    size_t count = akin_max(plan->clients, 1), bytes = 0;
    char *seconds = NULL;
    FILE *samples = open_memstream(&seconds, &bytes);
    caller *callers = samples ? calloc(count, sizeof *callers) : NULL;
    for (size_t i = 0; callers && i < count; i++)
        callers[i] =
            (caller){plan, i ? NULL : client, .turn = i, .filter_turn = i, .samples = samples};
    akin_status status = callers ? run_callers(callers, count, err) : no_memory(err);
    if (samples && (fclose(samples) != 0 || !seconds))
        status = no_memory(err);
    if (status == AKIN_OK)
        status = summarise(callers, count, (void *)seconds, bytes / sizeof(double), out, err);
    for (size_t i = 1; callers && i < count; i++)
        akin_close(callers[i].client);
    free(callers);
    free(seconds);
    return status;
}
