#include "daemon/util/workers.h"

#include "daemon/util/thread.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

enum { THREADS = 4 };

typedef struct {
    akin_task *first, **end;
} queue;

typedef struct {
    akin_workers *pool;
    pthread_t thread;
    const char *name; /* The name of the task that it is running. */
} worker;

struct akin_workers {
    void (*wake)(void *context);
    void *context;
    size_t started, outstanding; /* Only the loop's thread uses these. */
    pthread_mutex_t lock;        /* Guards the members below. */
    pthread_cond_t needed;
    worker threads[THREADS];
    queue waiting, finished;
    double wake_at;
    bool stopping;
};

static void enqueue(queue *q, akin_task *task) {
    task->next = NULL;
    *(q->first ? q->end : &q->first) = task;
    q->end = &task->next;
}

static bool is_busy(const akin_workers *pool, const char *name) {
    for (size_t i = 0; name && i < THREADS; i++)
        if (pool->threads[i].name && strcmp(pool->threads[i].name, name) == 0)
            return true;
    return false;
}

static akin_task *dequeue(queue *q, akin_task **link) {
    akin_task *task = *link;
    if (task && !(*link = task->next))
        q->end = link;
    return task;
}

static akin_task *take_task(akin_workers *pool) {
    akin_task **link = &pool->waiting.first;
    while (*link && is_busy(pool, (*link)->name))
        link = &(*link)->next;
    return dequeue(&pool->waiting, link);
}

static void wait_for_work(akin_workers *pool) {
    double end = pool->wake_at == 0 ? INFINITY : pool->wake_at;
    if (akin_now() < end) {
        akin_wait_until(&pool->needed, &pool->lock, end);
    } else {
        pool->wake_at = 0;
        pool->wake(pool->context);
    }
}

static void *work(void *context) {
    worker *self = context;
    akin_workers *pool = self->pool;
    pthread_setname_np(pthread_self(), "akin-worker");
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        akin_task *task = take_task(pool);
        if (!task) {
            wait_for_work(pool);
            continue;
        }
        self->name = task->name;
        pthread_mutex_unlock(&pool->lock);
        task->error.status = task->run(task, &task->error);
        pthread_mutex_lock(&pool->lock);
        self->name = NULL;
        enqueue(&pool->finished, task);
        pool->wake(pool->context);
        if (pool->waiting.first) /* Finishing may have unblocked a task, so wake another thread. */
            pthread_cond_signal(&pool->needed);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

akin_status akin_workers_start(void (*wake)(void *context), void *context, akin_workers **out,
                               akin_error *err) {
    akin_workers *pool = malloc(sizeof *pool);
    if (!pool)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for worker threads");
    *pool = (akin_workers){wake, context, .lock = PTHREAD_MUTEX_INITIALIZER,
                           .needed = PTHREAD_COND_INITIALIZER};
    for (; pool->started < THREADS; pool->started++) {
        worker *next = &pool->threads[pool->started];
        next->pool = pool;
        if (akin_thread_start(&next->thread, work, next) != 0) {
            akin_workers_stop(pool);
            return akin_fail(err, AKIN_EXHAUSTED, "cannot start worker threads");
        }
    }
    *out = pool;
    return AKIN_OK;
}

void akin_workers_stop(akin_workers *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->needed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i].thread, NULL);
    free(pool);
}

void akin_workers_submit(akin_workers *pool, const char *name, akin_task *task, akin_task_fn *run,
                         void (*done)(akin_task *task)) {
    task->name = name;
    task->run = run;
    task->done = done;
    pool->outstanding++;
    pthread_mutex_lock(&pool->lock);
    enqueue(&pool->waiting, task);
    pthread_cond_signal(&pool->needed);
    pthread_mutex_unlock(&pool->lock);
}

void akin_workers_hurry(akin_workers *pool, akin_task *task) {
    pthread_mutex_lock(&pool->lock);
    akin_task **link = &pool->waiting.first;
    while (*link && *link != task)
        link = &(*link)->next;
    if (link != &pool->waiting.first && dequeue(&pool->waiting, link)) {
        task->next = pool->waiting.first;
        pool->waiting.first = task;
    }
    pthread_mutex_unlock(&pool->lock);
}

void akin_workers_collect(akin_workers *pool) {
    if (!pool->outstanding)
        return;
    pthread_mutex_lock(&pool->lock);
    akin_task *task = pool->finished.first;
    pool->finished.first = NULL;
    pthread_mutex_unlock(&pool->lock);
    for (akin_task *next; task; task = next) {
        next = task->next;
        pool->outstanding--;
        task->done(task);
    }
}

void akin_workers_wake_at(akin_workers *pool, double time) {
    pthread_mutex_lock(&pool->lock);
    pool->wake_at = time;
    pthread_cond_broadcast(&pool->needed); /* Any of the threads may take a long task meanwhile. */
    pthread_mutex_unlock(&pool->lock);
}

size_t akin_workers_outstanding(const akin_workers *pool) {
    return pool->outstanding;
}
