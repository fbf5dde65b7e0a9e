/* A blocking wait for the GPU wakes over 100 microseconds late, and so may a sleeping thread. So
 * this thread polls while work is in flight and for a while after, and sleeps only when idle. */
#include "daemon/engine/engine.h"

#include "daemon/engine/thread.h"

#include <sched.h>
#include <stdlib.h>

/* Any thread pushes, and one takes everything at once, so there is no lock to wait for. */
typedef _Atomic(akin_job *) job_stack;

typedef struct {
    akin_job *first, *last; /* Waiting. */
    akin_job *running;
    double since;
} lane;

struct akin_engine {
    akin_backend *backend;
    akin_engine_options options;
    akin_memory memory;
    akin_role_work work[AKIN_ROLE_COUNT];
    lane lanes[AKIN_ROLE_COUNT]; /* The engine thread's. */
    size_t outstanding;          /* The loop thread's. */

    job_stack submitted, finished;
    atomic_bool stopping;
    pthread_t thread;
    pthread_mutex_t lock; /* Only to sleep without missing a submission. */
    pthread_cond_t awake;
};

static void push(job_stack *stack, akin_job *job) {
    job->next = *stack;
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
        lane *to = &engine->lanes[job->kind->role];
        next = job->next;
        job->next = NULL;
        *(to->first ? &to->last->next : &to->first) = job;
        to->last = job;
    }
}

static void count_commands(akin_engine *engine, const akin_plan *plan) {
    for (size_t i = 0; i < plan->count; i++) {
        const akin_command *command = &plan->commands[i];
        engine->work[command->stream].kernels += command->kind == AKIN_RUN_KERNEL;
        engine->work[command->stream].copied_bytes += command->copy.bytes;
    }
}

/* Returns whether the job is still running. */
static bool begin(akin_engine *engine, akin_job *job) {
    akin_backend *backend = engine->backend;
    if (job->abandoned && *job->abandoned) {
        akin_error_set(&job->error, AKIN_UNAVAILABLE, "the request has been abandoned");
        return false;
    }
    akin_plan plan;
    memset(&plan, 0, offsetof(akin_plan, commands));
    plan.role = job->kind->role;
    if (job->kind->plan(job, &engine->memory, &plan, &job->error) != AKIN_OK || plan.count == 0 ||
        backend->ops->start(backend, &plan, &job->error) != AKIN_OK)
        return false;
    count_commands(engine, &plan);
    if (job->kind->started)
        job->kind->started(job);
    return backend->ops->poll != NULL;
}

static bool goes_on(akin_engine *engine, akin_job *job) {
    akin_backend *backend = engine->backend;
    bool finished = false;
    return backend->ops->poll(backend, job->kind->role, &finished, &job->error) == AKIN_OK &&
           !finished;
}

/* Moves a role on, if it can. Returns whether it had anything to do. */
static bool serve(akin_engine *engine, akin_role role) {
    lane *l = &engine->lanes[role];
    if (l->running) {
        if (goes_on(engine, l->running))
            return true;
    } else {
        if (!l->first)
            return false;
        l->running = l->first;
        l->first = l->first->next;
        l->since = akin_now();
        if (begin(engine, l->running))
            return true;
    }
    engine->work[role].jobs++;
    engine->work[role].busy_nanoseconds += (size_t)(1e9 * (akin_now() - l->since));
    push(&engine->finished, l->running);
    l->running = NULL;
    engine->options.wake(engine->options.context);
    return true;
}

static void sleep_until_needed(akin_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    while (!engine->submitted && !engine->stopping)
        pthread_cond_wait(&engine->awake, &engine->lock);
    pthread_mutex_unlock(&engine->lock);
}

static void rouse(akin_engine *engine) {
    pthread_mutex_lock(&engine->lock);
    pthread_cond_signal(&engine->awake);
    pthread_mutex_unlock(&engine->lock);
}

static void *run(void *context) {
    akin_engine *engine = context;
    pthread_setname_np(pthread_self(), "akin-engine");
    double last_busy = 0;
    while (!engine->stopping) {
        bool busy = false;
        for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
            admit(engine);
            busy |= serve(engine, role);
        }
        /* A job may have been admitted to a role that had had its turn. */
        for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
            busy |= engine->lanes[role].first != NULL;
        if (busy)
            last_busy = akin_now();
        else if (akin_now() - last_busy >= engine->backend->poll_seconds)
            sleep_until_needed(engine);
        if (engine->backend->ops->poll)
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
    engine->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    engine->awake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    akin_status status = akin_memory_open(&engine->memory, backend, options->scratch, err);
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
    rouse(engine);
    pthread_join(engine->thread, NULL);
    akin_memory_close(&engine->memory);
    free(engine);
}

void akin_engine_submit(akin_engine *engine, akin_job *job, void (*done)(akin_job *job)) {
    job->done = done;
    job->error.status = AKIN_OK;
    engine->outstanding++;
    push(&engine->submitted, job);
    rouse(engine);
}

void akin_engine_collect(akin_engine *engine) {
    for (akin_job *job = take_oldest_first(&engine->finished), *next; job; job = next) {
        next = job->next;
        engine->outstanding--;
        job->done(job);
    }
}

size_t akin_engine_outstanding(const akin_engine *engine) {
    return engine->outstanding;
}

const akin_memory *akin_engine_memory(const akin_engine *engine) {
    return &engine->memory;
}

const akin_role_work *akin_engine_work(const akin_engine *engine, akin_role role) {
    return &engine->work[role];
}
