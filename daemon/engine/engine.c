/* A blocking wait for the GPU wakes over 100 microseconds late, and so may a sleeping thread. So
 * this thread polls while work is in flight and for a while after, and sleeps only when idle. */
#include "daemon/engine/engine.h"

#include "daemon/engine/memory/key_cache.h"
#include "daemon/engine/memory/segments.h"
#include "daemon/engine/schedule/queue.h"
#include "daemon/engine/schedule/worker.h"
#include "daemon/util/prefetch.h"
#include "daemon/util/thread.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>

#define LEAST_SECONDS_TO_IDLE 0.05
#define SECONDS_BETWEEN_SWEEPS 0.02
#define SECONDS_BETWEEN_CHECKS 0.5 /* Between checks of a card's free memory. */

/* Any thread pushes, and one takes everything at once, so there is no lock to wait for. */
typedef _Atomic(akin_job *) job_stack;

typedef struct {
    akin_queue waiting;
    akin_job *running; /* Jobs that share its plan are chained to it. */
    bool gathered, in_flight;
    double since;
    akin_role_worker worker;
    double swept;
} role_state;

struct akin_engine {
    akin_backend *backend;
    akin_engine_options options;
    akin_memory memory;
    akin_role_work work[AKIN_ROLE_COUNT];
    role_state roles[AKIN_ROLE_COUNT]; /* Only the engine's thread uses this and the next. */
    double next_check;                 /* Of the card's free memory. Infinite on the CPU. */

    /* Only the loop's thread uses this group. */
    size_t outstanding;
    double last_collected;
    bool is_collecting; /* akin_engine_collect is running, and began at last_collected. */

    char padding[AKIN_CACHE_LINE]; /* Keeps the group above off the cache line of `submitted`. */
    job_stack submitted;
    job_stack finished; /* Holds the first job of each `next_finished` chain. */
    atomic_bool stopping, asleep, needs_signal, needs_rebalancing;
    atomic_size_t sleep_seconds;
    pthread_t thread;
    pthread_mutex_t lock; /* Used only to sleep without missing a submission. */
    pthread_cond_t awake;
};

const akin_error akin_withdrawn = {AKIN_CANCELLED, true, "the request has been withdrawn"};

static void push(job_stack *stack, akin_job *job) {
    job->next = NULL; /* Reading the stack first would fetch its cache line twice. */
    while (!atomic_compare_exchange_weak(stack, &job->next, job))
        continue;
}

static akin_job *take_oldest_first(job_stack *stack) {
    akin_job *oldest = NULL;
    for (akin_job *job = *stack ? atomic_exchange(stack, NULL) : NULL, *next; job; job = next) {
        next = job->next;
        job->next = oldest;
        oldest = job;
    }
    return oldest;
}

static void admit(akin_engine *engine) {
    for (akin_job *job = take_oldest_first(&engine->submitted), *next; job; job = next) {
        next = job->next;
        if (job->kind->admitted)
            job->kind->admitted(job);
        akin_queue_add(&engine->roles[job->kind->role].waiting, job);
    }
}

static void count_commands(akin_engine *engine, const akin_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        const akin_command *command = &plan->commands[i];
        engine->work[command->stream].kernels += command->kind == AKIN_RUN_KERNEL;
        engine->work[command->stream].copied_bytes += command->copy.bytes;
    }
}

static bool is_still_running(akin_engine *engine, akin_job *job) {
    akin_backend *backend = engine->backend;
    bool finished = false;
    return akin_backend_poll(backend, job->kind->role, &finished, &job->error) == AKIN_OK &&
           !finished;
}

/* Returns whether the plan is still running. */
static bool begin(akin_engine *engine, role_state *state) {
    akin_backend *backend = engine->backend;
    akin_job *job = state->running;
    state->gathered = job->continues = false;
    state->since = akin_now();
    if (akin_job_is_withdrawn(job)) {
        job->error = akin_withdrawn;
        return false;
    }
    if (job->kind->gather) {
        if (job->kind->gather(job, &state->waiting, &engine->memory, &job->error) != AKIN_OK)
            return false;
        state->gathered = true;
    }
    akin_plan plan;
    memset(&plan, 0, offsetof(akin_plan, commands));
    plan.role = job->kind->role;
    if (job->kind->plan(job, &engine->memory, &plan, &job->error) != AKIN_OK)
        return false;
    if (job->kind->run_on_worker)
        return akin_role_worker_send(&state->worker, job, &job->error) == AKIN_OK;
    if (plan.count == 0 || akin_backend_start(backend, &plan, &job->error) != AKIN_OK)
        return false;
    count_commands(engine, &plan);
    if (job->kind->started)
        job->kind->started(job);
    return !backend->runs_when_polled || is_still_running(engine, job);
}

static void end(akin_engine *engine, role_state *state) {
    if (state->gathered)
        state->running->kind->ended(state->running);
    akin_job *first = NULL, **last = &first;
    for (akin_job *job = state->running, *next; job; job = next) {
        next = job->next;
        if (job->unfinished) {
            akin_queue_add(&engine->roles[job->kind->role].waiting, job);
        } else {
            *last = job;
            last = &job->next_finished;
        }
    }
    if (first)
        push(&engine->finished, first);
    state->running = NULL;
}

/* Ends the withdrawn jobs that wait behind a worker's job, since that one may take long. */
static void end_withdrawn(akin_engine *engine, role_state *state) {
    if (akin_queue_is_empty(&state->waiting) || akin_now() - state->swept < SECONDS_BETWEEN_SWEEPS)
        return;
    state->swept = akin_now();
    for (akin_job *job = akin_queue_take_withdrawn(&state->waiting), *next; job; job = next) {
        next = job->next;
        job->error = akin_withdrawn;
        push(&engine->finished, job);
        engine->options.wake(engine->options.context);
    }
}

/* Advances a role's current job, or starts its next. Returns whether it had anything to do. */
static bool serve(akin_engine *engine, akin_role role) {
    role_state *state = &engine->roles[role];
    if (!state->running) {
        state->running = akin_queue_take(&state->waiting);
        if (!state->running)
            return false;
        state->running->unfinished = false;
        engine->memory.busy_roles |= 1u << role;
    }
    if (state->in_flight && state->running->kind->run_on_worker) {
        end_withdrawn(engine, state);
        if (!atomic_exchange(&state->worker.has_finished, false))
            return false;
        state->in_flight = false;
    } else {
        state->in_flight =
            state->in_flight ? is_still_running(engine, state->running) : begin(engine, state);
    }
    if (state->in_flight)
        return true;
    engine->work[role].jobs++;
    engine->work[role].busy_nanoseconds += (size_t)(1e9 * (akin_now() - state->since));
    if (state->running->continues && state->running->error.status == AKIN_OK)
        return true;
    akin_memory_end_job(&engine->memory, role);
    end(engine, state);
    engine->options.wake(engine->options.context);
    return true;
}

static bool has_news(const akin_engine *engine) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (engine->roles[role].worker.has_finished)
            return true;
    return engine->submitted || engine->stopping;
}

static bool has_jobs_waiting(const akin_engine *engine) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (!akin_queue_is_empty(&engine->roles[role].waiting))
            return true;
    return false;
}

/* Returns false if the time to fall asleep comes first. */
static bool wait_for_work(akin_engine *engine, double last_busy) {
    int outcome = 0;
    bool sweeps = has_jobs_waiting(engine), is_time_to_sleep = false;
    pthread_mutex_lock(&engine->lock);
    engine->needs_signal = true;
    while (!has_news(engine) && outcome != ETIMEDOUT) {
        size_t seconds = engine->asleep ? 0 : engine->sleep_seconds;
        double sleep_time = seconds && !sweeps ? last_busy + (double)seconds : INFINITY;
        double end =
            fmin(sweeps ? akin_now() + SECONDS_BETWEEN_SWEEPS : sleep_time, engine->next_check);
        is_time_to_sleep = end == sleep_time;
        outcome = akin_wait_until(&engine->awake, &engine->lock, end);
    }
    engine->needs_signal = false;
    pthread_mutex_unlock(&engine->lock);
    return !is_time_to_sleep || outcome != ETIMEDOUT;
}

/* Returns unused memory to the system. Search scratch and staging stay, so that the next search
 * allocates nothing. */
static void fall_asleep(akin_engine *engine) {
    akin_memory_reclaim_loans(&engine->memory);
    if (engine->backend->ops->trim)
        engine->backend->ops->trim(engine->backend);
    malloc_trim(0);
    engine->asleep = true;
}

/* Nothing signals when another process takes or frees the card's memory, so the engine checks at
 * intervals. */
static void check_free_memory(akin_engine *engine) {
    engine->next_check = akin_now() + SECONDS_BETWEEN_CHECKS;
    akin_memory_tidy(&engine->memory);
    akin_key_cache_tidy(&engine->memory);
    if (!akin_segments_need_rebalancing(&engine->memory))
        return;
    engine->needs_rebalancing = true;
    engine->options.wake(engine->options.context);
}

static void wake_engine(void *context) {
    akin_engine *engine = context;
    if (!engine->needs_signal)
        return;
    pthread_mutex_lock(&engine->lock);
    pthread_cond_signal(&engine->awake);
    pthread_mutex_unlock(&engine->lock);
}

static void *run(void *context) {
    akin_engine *engine = context;
    pthread_setname_np(pthread_self(), "akin-engine");
    double last_busy = akin_now();
    while (!engine->stopping) {
        bool busy = false;
        if (akin_now() >= engine->next_check)
            check_free_memory(engine);
        for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
            admit(engine);
            busy |= serve(engine, role);
        }
        /* A job may have been admitted to a role that had had its turn. */
        bool can_start = false;
        for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
            can_start |=
                !engine->roles[role].running && !akin_queue_is_empty(&engine->roles[role].waiting);
        if (busy || can_start) {
            last_busy = akin_now();
            engine->asleep = false;
        } else if (akin_now() - last_busy >= engine->backend->poll_seconds &&
                   !wait_for_work(engine, last_busy)) {
            fall_asleep(engine);
        }
        if (!engine->backend->runs_when_polled && !can_start)
            sched_yield();
    }
    return NULL;
}

akin_status akin_engine_start(akin_backend *backend, const akin_engine_options *options,
                              akin_engine **out, akin_error *err) {
    akin_engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the engine");
    engine->backend = backend;
    engine->options = *options;
    engine->next_check = backend->ops->free_bytes ? akin_now() + SECONDS_BETWEEN_CHECKS : INFINITY;
    engine->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    engine->awake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        engine->roles[role].worker =
            (akin_role_worker){wake_engine, engine, .work = &engine->work[role]};
    akin_status status =
        akin_memory_open(&engine->memory, backend, options->scratch, options->host_limit, err);
    if (status == AKIN_OK && akin_thread_start(&engine->thread, run, engine) != 0)
        status = akin_fail(err, AKIN_EXHAUSTED, "cannot start the engine's thread");
    if (status != AKIN_OK) {
        akin_memory_close(&engine->memory);
        free(engine);
        return status;
    }
    *out = engine;
    return AKIN_OK;
}

void akin_engine_stop(akin_engine *engine) {
    if (!engine)
        return;
    engine->stopping = true;
    wake_engine(engine);
    pthread_join(engine->thread, NULL);
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        akin_role_worker_stop(&engine->roles[role].worker);
    akin_memory_close(&engine->memory);
    free(engine);
}

void akin_engine_submit(akin_engine *engine, akin_job *job, void (*done)(akin_job *job)) {
    job->done = done;
    job->error.status = AKIN_OK;
    job->unfinished = false;
    job->next_finished = NULL;
    job->siblings = job->requester ? (*job->requester->client_jobs)++ : 0;
    engine->outstanding++;
    job->first_role = job->kind->role;
    engine->work[job->first_role].outstanding++;
    push(&engine->submitted, job);
    wake_engine(engine);
}

/* Prefetches the parts of a job that the engine's thread has written, and the next job's start. */
static void prefetch_finished(const akin_job *job) {
    enum { OWN_BYTES = 192, RESULT_BYTES = 128 }; /* The members of the job's kind follow it. */
    akin_prefetch(job->next_finished, offsetof(akin_job, error.message));
    akin_prefetch(job + 1, OWN_BYTES);
    akin_prefetch(job->results, RESULT_BYTES);
    if (job->requester)
        akin_prefetch_to_write(job->requester, sizeof *job->requester);
}

static void collect_chain(akin_engine *engine, akin_job *first) {
    for (akin_job *job = first, *next; job; job = next) {
        if ((next = job->next_finished))
            prefetch_finished(next);
        engine->outstanding--;
        engine->work[job->first_role].outstanding--;
        if (job->requester)
            --*job->requester->client_jobs;
        job->done(job);
    }
}

void akin_engine_collect(akin_engine *engine) {
    akin_job *first = take_oldest_first(&engine->finished);
    if (!first)
        return;
    engine->last_collected = akin_now();
    engine->is_collecting = true;
    for (akin_job *next; first; first = next) {
        next = first->next;
        collect_chain(engine, first);
    }
    engine->is_collecting = false;
}

double akin_engine_collecting_seconds(const akin_engine *engine) {
    return engine->is_collecting ? akin_now() - engine->last_collected : 0;
}

size_t akin_engine_outstanding(const akin_engine *engine) {
    return engine->outstanding;
}

akin_engine_state akin_engine_state_of(const akin_engine *engine) {
    double to_idle = fmax(engine->backend->poll_seconds, LEAST_SECONDS_TO_IDLE);
    if (engine->outstanding || akin_now() - engine->last_collected < to_idle)
        return AKIN_ENGINE_ACTIVE;
    return engine->asleep ? AKIN_ENGINE_ASLEEP : AKIN_ENGINE_IDLE;
}

void akin_engine_sleep_after(akin_engine *engine, size_t seconds) {
    engine->sleep_seconds = seconds;
    wake_engine(engine);
}

bool akin_engine_asks_to_rebalance(akin_engine *engine) {
    return engine->needs_rebalancing && atomic_exchange(&engine->needs_rebalancing, false);
}

void akin_engine_allow(akin_engine *engine, size_t leeway, size_t host_leeway) {
    engine->memory.leeway = leeway;
    engine->memory.host_leeway = host_leeway;
}

const akin_memory *akin_engine_memory(const akin_engine *engine) {
    return &engine->memory;
}

const akin_role_work *akin_engine_work(const akin_engine *engine, akin_role role) {
    return &engine->work[role];
}
