#include "daemon/store/disk/threads.h"

#include "daemon/engine/thread.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

enum { THREADS = 4 };

typedef struct {
    akin_disk_job *first, **end;
} queue;

typedef struct {
    akin_disk *disk;
    pthread_t thread;
    const char *name; /* Of the job that it is running. */
} worker;

struct akin_disk {
    void (*wake)(void *context);
    void *context;
    size_t started, outstanding; /* The loop thread's. */
    pthread_mutex_t lock;        /* For all below. */
    pthread_cond_t needed;
    worker workers[THREADS];
    queue waiting, finished;
    double wake_at;
    bool stopping;
};

static void enqueue(queue *q, akin_disk_job *job) {
    job->next = NULL;
    *(q->first ? q->end : &q->first) = job;
    q->end = &job->next;
}

static bool is_busy(const akin_disk *disk, const char *name) {
    for (size_t i = 0; i < THREADS; i++)
        if (disk->workers[i].name && strcmp(disk->workers[i].name, name) == 0)
            return true;
    return false;
}

static akin_disk_job *take_job(akin_disk *disk) {
    akin_disk_job **link = &disk->waiting.first;
    while (*link && is_busy(disk, (*link)->name))
        link = &(*link)->next;
    akin_disk_job *job = *link;
    if (job && !(*link = job->next))
        disk->waiting.end = link;
    return job;
}

static void wait_for_work(akin_disk *disk) {
    time_t seconds = (time_t)disk->wake_at;
    struct timespec until = {seconds, (long)(1e9 * (disk->wake_at - (double)seconds))};
    if (disk->wake_at == 0) {
        pthread_cond_wait(&disk->needed, &disk->lock);
    } else if (akin_now() < disk->wake_at) {
        pthread_cond_timedwait(&disk->needed, &disk->lock, &until);
    } else {
        disk->wake_at = 0;
        disk->wake(disk->context);
    }
}

static void *work(void *context) {
    worker *self = context;
    akin_disk *disk = self->disk;
    pthread_setname_np(pthread_self(), "akin-disk");
    pthread_mutex_lock(&disk->lock);
    while (!disk->stopping) {
        akin_disk_job *job = take_job(disk);
        if (!job) {
            wait_for_work(disk);
            continue;
        }
        self->name = job->name;
        pthread_mutex_unlock(&disk->lock);
        job->error.status = job->run(job, &job->error);
        pthread_mutex_lock(&disk->lock);
        self->name = NULL;
        enqueue(&disk->finished, job);
        disk->wake(disk->context);
        if (disk->waiting.first) /* This thread may take another than the one that it has let by. */
            pthread_cond_signal(&disk->needed);
    }
    pthread_mutex_unlock(&disk->lock);
    return NULL;
}

akin_status akin_disk_start(void (*wake)(void *context), void *context, akin_disk **out,
                            akin_error *err) {
    akin_disk *disk = malloc(sizeof *disk);
    if (!disk)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the disk's threads");
    *disk = (akin_disk){wake, context, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&disk->needed, &attributes);
    pthread_condattr_destroy(&attributes);
    for (; disk->started < THREADS; disk->started++) {
        worker *next = &disk->workers[disk->started];
        next->disk = disk;
        if (akin_thread_start(&next->thread, work, next) != 0) {
            akin_disk_stop(disk);
            return akin_fail(err, AKIN_EXHAUSTED, "cannot start the disk's threads");
        }
    }
    *out = disk;
    return AKIN_OK;
}

void akin_disk_stop(akin_disk *disk) {
    if (!disk)
        return;
    pthread_mutex_lock(&disk->lock);
    disk->stopping = true;
    pthread_cond_broadcast(&disk->needed);
    pthread_mutex_unlock(&disk->lock);
    for (size_t i = 0; i < disk->started; i++)
        pthread_join(disk->workers[i].thread, NULL);
    free(disk);
}

void akin_disk_submit(akin_disk *disk, const char *name, akin_disk_job *job,
                      akin_status (*run)(akin_disk_job *job, akin_error *err),
                      void (*done)(akin_disk_job *job)) {
    job->name = name;
    job->run = run;
    job->done = done;
    disk->outstanding++;
    pthread_mutex_lock(&disk->lock);
    enqueue(&disk->waiting, job);
    pthread_cond_signal(&disk->needed);
    pthread_mutex_unlock(&disk->lock);
}

void akin_disk_collect(akin_disk *disk) {
    pthread_mutex_lock(&disk->lock);
    akin_disk_job *job = disk->finished.first;
    disk->finished.first = NULL;
    pthread_mutex_unlock(&disk->lock);
    for (akin_disk_job *next; job; job = next) {
        next = job->next;
        disk->outstanding--;
        job->done(job);
    }
}

void akin_disk_wake_at(akin_disk *disk, double time) {
    pthread_mutex_lock(&disk->lock);
    disk->wake_at = time;
    pthread_cond_broadcast(&disk->needed); /* Any of the threads may take a long job meanwhile. */
    pthread_mutex_unlock(&disk->lock);
}

size_t akin_disk_outstanding(const akin_disk *disk) {
    return disk->outstanding;
}
