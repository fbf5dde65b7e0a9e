#include "daemon/store/disk/thread.h"

#include "daemon/engine/thread.h"

#include <stdlib.h>

typedef struct {
    akin_disk_job *first, *last;
} queue;

struct akin_disk {
    void (*wake)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock; /* For all below. */
    pthread_cond_t needed;
    queue waiting, finished;
    bool stopping;
};

static void enqueue(queue *q, akin_disk_job *job) {
    job->next = NULL;
    *(q->first ? &q->last->next : &q->first) = job;
    q->last = job;
}

static akin_disk_job *next_job(akin_disk *disk) {
    pthread_mutex_lock(&disk->lock);
    while (!disk->waiting.first && !disk->stopping)
        pthread_cond_wait(&disk->needed, &disk->lock);
    akin_disk_job *job = disk->waiting.first;
    if (job)
        disk->waiting.first = job->next;
    pthread_mutex_unlock(&disk->lock);
    return job;
}

static void *work(void *context) {
    akin_disk *disk = context;
    pthread_setname_np(pthread_self(), "akin-disk");
    for (akin_disk_job *job; (job = next_job(disk)); disk->wake(disk->context)) {
        job->error.status = job->run(job, &job->error);
        pthread_mutex_lock(&disk->lock);
        enqueue(&disk->finished, job);
        pthread_mutex_unlock(&disk->lock);
    }
    return NULL;
}

akin_status akin_disk_start(void (*wake)(void *context), void *context, akin_disk **out,
                            akin_error *err) {
    akin_disk *disk = malloc(sizeof *disk);
    if (disk)
        *disk = (akin_disk){wake, context, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .needed = PTHREAD_COND_INITIALIZER};
    if (!disk || akin_thread_start(&disk->thread, work, disk) != 0) {
        free(disk);
        return akin_fail(err, AKIN_EXHAUSTED, "cannot start the disk's thread");
    }
    *out = disk;
    return AKIN_OK;
}

void akin_disk_stop(akin_disk *disk) {
    if (!disk)
        return;
    pthread_mutex_lock(&disk->lock);
    disk->stopping = true;
    pthread_cond_signal(&disk->needed);
    pthread_mutex_unlock(&disk->lock);
    pthread_join(disk->thread, NULL);
    free(disk);
}

void akin_disk_submit(akin_disk *disk, akin_disk_job *job,
                      akin_status (*run)(akin_disk_job *job, akin_error *err),
                      void (*done)(akin_disk_job *job)) {
    job->run = run;
    job->done = done;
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
        job->done(job);
    }
}
