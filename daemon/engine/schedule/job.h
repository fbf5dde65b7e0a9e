/* A job is a piece of work that is short enough for others to wait for it. */
#pragma once

#include "daemon/engine/memory/memory.h"
#include "daemon/util/account.h"
#include "daemon/util/stopwatch.h"

typedef struct akin_job akin_job;
typedef struct akin_queue akin_queue;

/* The request that work is done for. */
typedef struct {
    atomic_bool withdrawn; /* The client has stopped waiting, so work that has not begun fails. */
    size_t *client_jobs;   /* How many jobs its client has in the engine. Loop thread only. */
    akin_account account;  /* The main memory that the request holds. */
    akin_stopwatch stopwatch;
} akin_requester;

extern const akin_error akin_withdrawn;

typedef struct {
    atomic_size_t jobs, kernels, copied_bytes, busy_nanoseconds;
    atomic_size_t waits; /* Odd while a worker's job waits for the device or its driver. */
    size_t outstanding;  /* Jobs that wait or run. Loop thread only. */
} akin_role_work;

/* The engine's thread calls these. All but `plan` are optional. */
typedef struct {
    akin_role role;
    /* When the job's turn comes, it may take others out of `waiting` and chain them to its `next`.
     * They then run in its plan, and end with it. */
    akin_status (*gather)(akin_job *job, akin_queue *waiting, akin_memory *memory, akin_error *err);
    /* The plan may be left empty. If this sets `continues`, the job keeps its role and its scratch,
     * and is asked for another plan when this one has finished. */
    akin_status (*plan)(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err);
    /* The plan has started, so later plans will see its effects. */
    void (*started)(akin_job *job);
    /* After a `gather` that succeeded: the plan has finished, or failed with job->error. Sets the
     * `error` or `unfinished` of each job of the chain. */
    void (*ended)(akin_job *job);
    /* A role that has a worker thread calls this there, after an empty plan. It may block, and it
     * updates the role's counts. */
    akin_status (*run_on_worker)(akin_job *job, akin_role_work *work, akin_error *err);
    /* The job has arrived. It may ask for what it will read to be brought into the cache. */
    void (*admitted)(akin_job *job);
} akin_job_kind;

struct akin_job {
    const akin_job_kind *kind;
    const akin_requester *requester; /* Optional. */
    void (*done)(akin_job *job);
    const void *results; /* Optional: what `done` reads first, for the loop to prefetch. */
    bool bulky;          /* The job takes several times as long as the shortest of its kind. */

    /* The engine sets these. */
    bool unfinished; /* It goes back to wait for another turn, perhaps as another kind. */
    bool continues;
    akin_role first_role;
    size_t siblings; /* How many jobs its client had in the engine when it came. */
    uint64_t round;  /* Its place in the queue: each of those jobs puts it a round later. */
    akin_job *next;
    akin_job *next_finished; /* Chains the jobs that one plan has finished. */
    akin_error error;        /* Its status is AKIN_OK if the job succeeded. */
};

static inline bool akin_job_is_withdrawn(const akin_job *job) {
    return job->requester && job->requester->withdrawn;
}
