/* A burst is over before a sleeping thread has woken, so the I/O threads poll while bursts keep
 * coming. */
#include "daemon/server/burst.h"

#include "protocol/common.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { LEAST_TO_SHARE = 8 };
#define POLL_SECONDS 0.001

struct akin_io_threads {
    const akin_burst *burst;
    void (*call)(void *item);
    /* A thread that lowers `unclaimed` from above 0 has claimed an item. */
    atomic_long unclaimed, unfinished;

    atomic_bool stopping;
    atomic_int sleepers;
    sem_t alarm;
    size_t started;
    pthread_t threads[];
};

static bool take_item(akin_io_threads *io_threads) {
    long left = io_threads->unclaimed > 0 ? io_threads->unclaimed-- : 0;
    if (left <= 0)
        return false;
    io_threads->call(io_threads->burst->items[io_threads->burst->count - (size_t)left]);
    io_threads->unfinished--;
    return true;
}

static void *work(void *context) {
    akin_io_threads *io_threads = context;
    pthread_setname_np(pthread_self(), "akin-socket");
    for (double last_busy = 0; !io_threads->stopping;) {
        if (take_item(io_threads)) {
            last_busy = akin_now();
        } else if (akin_now() - last_busy < POLL_SECONDS) {
            sched_yield();
        } else {
            io_threads->sleepers++;
            sem_wait(&io_threads->alarm);
            last_busy = akin_now();
        }
    }
    return NULL;
}

akin_status akin_io_threads_start(size_t threads, akin_io_threads **out, akin_error *err) {
    akin_io_threads *io_threads =
        calloc(1, sizeof *io_threads + threads * sizeof *io_threads->threads);
    if (!io_threads)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu threads", threads);
    sem_init(&io_threads->alarm, 0, 0);
    for (; io_threads->started + 1 < threads; io_threads->started++) {
        if (pthread_create(&io_threads->threads[io_threads->started], NULL, work, io_threads) !=
            0) {
            akin_io_threads_stop(io_threads);
            return akin_fail(err, AKIN_EXHAUSTED,
                             "cannot start %zu threads; lower daemon.socket_threads", threads);
        }
    }
    *out = io_threads;
    return AKIN_OK;
}

void akin_io_threads_stop(akin_io_threads *io_threads) {
    if (!io_threads)
        return;
    io_threads->stopping = true;
    for (size_t i = 0; i < io_threads->started; i++)
        sem_post(&io_threads->alarm);
    for (size_t i = 0; i < io_threads->started; i++)
        pthread_join(io_threads->threads[i], NULL);
    free(io_threads);
}

bool akin_burst_add(akin_burst *burst, void *item) {
    if (burst->count == AKIN_BURST_ITEMS)
        return false;
    burst->items[burst->count++] = item;
    return true;
}

static void share(const akin_burst *burst, akin_io_threads *io_threads, void (*call)(void *item)) {
    io_threads->burst = burst;
    io_threads->call = call;
    io_threads->unfinished = (long)burst->count;
    io_threads->unclaimed = (long)burst->count;
    for (int asleep = atomic_exchange(&io_threads->sleepers, 0); asleep > 0; asleep--)
        sem_post(&io_threads->alarm);
    while (io_threads->unfinished)
        if (!take_item(io_threads))
            sched_yield();
}

void akin_burst_run(akin_burst *burst, akin_io_threads *io_threads, void (*call)(void *item),
                    void (*follow)(void *item)) {
    if (burst->count >= LEAST_TO_SHARE && io_threads->started)
        share(burst, io_threads, call);
    else
        for (size_t i = 0; i < burst->count; i++)
            call(burst->items[i]);
    for (size_t i = 0; i < burst->count; i++)
        follow(burst->items[i]);
    burst->count = 0;
}
