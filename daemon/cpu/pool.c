/* Workers join a round while it is open, and the caller waits only for those who did. So a worker
 * that wakes late delays nobody. */
#include "daemon/cpu/pool.h"

#include "daemon/engine/thread.h"
#include "protocol/common.h"

#include <stdatomic.h>
#include <stdlib.h>

struct akin_pool {
    pthread_mutex_t lock;
    pthread_cond_t opened, emptied;
    bool stopping;
    size_t places;  /* How many more workers may join this round. */
    size_t working; /* How many have joined it and not left. */

    akin_task_fn *run;
    const void *context;
    size_t count, stride;
    atomic_size_t next;

    size_t workers;
    pthread_t threads[];
};

static void take_tasks(akin_pool *pool) {
    for (size_t first; (first = atomic_fetch_add(&pool->next, pool->stride)) < pool->count;)
        for (size_t task = first; task < akin_min(first + pool->stride, pool->count); task++)
            pool->run(pool->context, task);
}

static void *work(void *context) {
    akin_pool *pool = context;
    pthread_setname_np(pthread_self(), "akin-worker");
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (pool->places == 0) {
            pthread_cond_wait(&pool->opened, &pool->lock);
            continue;
        }
        pool->places--;
        pool->working++;
        pthread_mutex_unlock(&pool->lock);
        take_tasks(pool);
        pthread_mutex_lock(&pool->lock);
        if (--pool->working == 0)
            pthread_cond_signal(&pool->emptied);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void akin_pool_run(akin_pool *pool, size_t count, akin_task_fn *run, const void *context) {
    enum { TURNS = 32 }; /* For each thread: enough to even out, few enough not to contend. */
    pthread_mutex_lock(&pool->lock);
    pool->run = run;
    pool->context = context;
    pool->count = count;
    pool->stride = akin_max(count / (TURNS * (pool->workers + 1)), 1);
    pool->next = 0;
    pool->places = count ? akin_min(count - 1, pool->workers) : 0;
    if (pool->places)
        pthread_cond_broadcast(&pool->opened);
    pthread_mutex_unlock(&pool->lock);

    take_tasks(pool);

    pthread_mutex_lock(&pool->lock);
    pool->places = 0;
    while (pool->working)
        pthread_cond_wait(&pool->emptied, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

akin_status akin_pool_new(size_t threads, akin_pool **out, akin_error *err) {
    akin_pool *pool = malloc(sizeof *pool + threads * sizeof *pool->threads);
    if (!pool)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu threads", threads);
    *pool = (akin_pool){.lock = PTHREAD_MUTEX_INITIALIZER,
                        .opened = PTHREAD_COND_INITIALIZER,
                        .emptied = PTHREAD_COND_INITIALIZER};
    for (; pool->workers + 1 < threads; pool->workers++) {
        if (akin_thread_start(&pool->threads[pool->workers], work, pool) != 0) {
            akin_pool_free(pool);
            return akin_fail(err, AKIN_EXHAUSTED, "cannot start %zu threads; lower cpu.threads",
                             threads);
        }
    }
    *out = pool;
    return AKIN_OK;
}

void akin_pool_free(akin_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->opened);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->workers; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool);
}
