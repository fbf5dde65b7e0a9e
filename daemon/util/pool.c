/* Workers join a round while it is open, and the caller waits only for those who did. So a worker
 * that wakes late delays nobody. They take no lock, which they would queue for as they wake. */
#include "daemon/util/pool.h"

#include "daemon/util/thread.h"
#include "protocol/common.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A number whose change can be waited for. */
typedef struct {
    atomic_uint value, sleepers;
} watched;

struct akin_pool {
    const akin_pool_kind *kind;
    watched round;
    watched working; /* Workers that have joined the round and not left. */
    atomic_bool open, stopping;

    akin_pool_task *run;
    const void *context;
    size_t shares;
    double deadline;
    atomic_size_t next, count; /* The count may grow while the round is open. */

    size_t workers;
    pthread_t threads[];
};

static void await_change(const akin_pool *pool, watched *number, unsigned from) {
    double end = akin_now() + pool->kind->linger_seconds;
    while (number->value == from && akin_now() < end)
        sched_yield();
    while (number->value == from) {
        number->sleepers++;
        syscall(SYS_futex, &number->value, FUTEX_WAIT_PRIVATE, from, NULL);
        number->sleepers--;
    }
}

static void wake(watched *number, size_t most) {
    if (number->sleepers)
        syscall(SYS_futex, &number->value, FUTEX_WAKE_PRIVATE, (int)akin_min(most, INT_MAX));
}

/* Each thread repeatedly takes a share of the remaining tasks. So it reads long runs of memory at
 * first, and all threads end together. With a deadline, it takes no more tasks than should fill
 * half of the remaining time, going by its last share. */
static void take_tasks(akin_pool *pool) {
    enum { GROWTH = 8 };
    bool has_deadline = isfinite(pool->deadline);
    double most = has_deadline ? 1 : INFINITY, began = has_deadline ? akin_now() : 0;
    for (size_t first = pool->next; first < pool->count;) {
        size_t count = (size_t)fmin((double)akin_ceil_div(pool->count - first, pool->shares), most);
        if (!atomic_compare_exchange_weak(&pool->next, &first, first + count))
            continue;
        for (size_t end = first + count; first < end; first++)
            pool->run(pool->context, first);
        if (!has_deadline)
            continue;
        double now = akin_now(), left = pool->deadline - now;
        if (left <= 0)
            return;
        most = fmax((double)count * fmin(GROWTH, left / 2 / (now - began)), 1);
        began = now;
    }
}

static void *work(void *context) {
    akin_pool *pool = context;
    pthread_setname_np(pthread_self(), pool->kind->thread_name);
    for (unsigned round = 0;;) {
        await_change(pool, &pool->round, round);
        round = pool->round.value;
        if (pool->stopping)
            return NULL;
        /* The count rises first, so that a caller who closes the round now waits for this
         * worker. */
        pool->working.value++;
        if (pool->open)
            take_tasks(pool);
        if (--pool->working.value == 0)
            wake(&pool->working, 1);
    }
}

static void prepare(akin_pool *pool, size_t first, double deadline, akin_pool_task *run,
                    const void *context) {
    enum { SHARES_PER_THREAD = 4 };
    pool->run = run;
    pool->context = context;
    pool->shares = SHARES_PER_THREAD * (pool->workers + 1);
    pool->deadline = deadline;
    pool->next = pool->count = first;
}

void akin_pool_begin(akin_pool *pool, akin_pool_task *run, const void *context) {
    prepare(pool, 0, INFINITY, run, context);
}

static void offer(akin_pool *pool, size_t count, size_t most_workers) {
    pool->count = count;
    if (most_workers == 0)
        return;
    pool->open = true;
    pool->round.value++;
    wake(&pool->round, most_workers);
}

void akin_pool_offer(akin_pool *pool, size_t count) {
    offer(pool, count, pool->workers);
}

bool akin_pool_run_one(akin_pool *pool) {
    for (size_t task = pool->next; task < pool->count;) {
        if (atomic_compare_exchange_weak(&pool->next, &task, task + 1)) {
            pool->run(pool->context, task);
            return true;
        }
    }
    return false;
}

void akin_pool_finish(akin_pool *pool) {
    take_tasks(pool);
    if (!pool->open)
        return;
    pool->open = false;
    for (unsigned left; (left = pool->working.value);)
        await_change(pool, &pool->working, left);
}

size_t akin_pool_run_until(akin_pool *pool, size_t first, size_t count, double deadline,
                           akin_pool_task *run, const void *context) {
    prepare(pool, first, deadline, run, context);
    offer(pool, count, count > first ? count - first - 1 : 0);
    akin_pool_finish(pool);
    return pool->next;
}

void akin_pool_run(akin_pool *pool, size_t count, akin_pool_task *run, const void *context) {
    akin_pool_run_until(pool, 0, count, INFINITY, run, context);
}

akin_status akin_pool_new(const akin_pool_kind *kind, size_t threads, akin_pool **out,
                          akin_error *err) {
    akin_pool *pool = calloc(1, sizeof *pool + threads * sizeof *pool->threads);
    if (!pool)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu threads", threads);
    pool->kind = kind;
    for (; pool->workers + 1 < threads; pool->workers++) {
        if (akin_thread_start(&pool->threads[pool->workers], work, pool) != 0) {
            akin_pool_free(pool);
            return akin_fail(err, AKIN_EXHAUSTED, "cannot start %zu threads; lower %s", threads,
                             kind->setting);
        }
    }
    *out = pool;
    return AKIN_OK;
}

void akin_pool_free(akin_pool *pool) {
    if (!pool)
        return;
    pool->stopping = true;
    pool->round.value++;
    wake(&pool->round, pool->workers);
    for (size_t i = 0; i < pool->workers; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool);
}
