/* A burst is over before a sleeping thread has woken, so the crew polls while bursts keep coming.
 */
#include "daemon/server/burst.h"

#include "protocol/common.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { LEAST_TO_SHARE = 8 };
#define POLL_SECONDS 0.001

struct akin_crew {
    const akin_burst *burst;
    void (*call)(void *item);
    atomic_long unclaimed, unfinished; /* Whoever lowers the first from above 0 has an item. */

    atomic_bool stopping;
    atomic_int sleepers;
    sem_t alarm;
    size_t members;
    pthread_t threads[];
};

static bool take_item(akin_crew *crew) {
    long left = crew->unclaimed > 0 ? crew->unclaimed-- : 0;
    if (left <= 0)
        return false;
    crew->call(crew->burst->items[crew->burst->count - (size_t)left]);
    crew->unfinished--;
    return true;
}

static void *work(void *context) {
    akin_crew *crew = context;
    pthread_setname_np(pthread_self(), "akin-socket");
    for (double last_busy = 0; !crew->stopping;) {
        if (take_item(crew)) {
            last_busy = akin_now();
        } else if (akin_now() - last_busy < POLL_SECONDS) {
            sched_yield();
        } else {
            crew->sleepers++;
            sem_wait(&crew->alarm);
            last_busy = akin_now();
        }
    }
    return NULL;
}

akin_status akin_crew_start(size_t threads, akin_crew **out, akin_error *err) {
    akin_crew *crew = calloc(1, sizeof *crew + threads * sizeof *crew->threads);
    if (!crew)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu threads", threads);
    sem_init(&crew->alarm, 0, 0);
    for (; crew->members + 1 < threads; crew->members++) {
        if (pthread_create(&crew->threads[crew->members], NULL, work, crew) != 0) {
            akin_crew_stop(crew);
            return akin_fail(err, AKIN_EXHAUSTED,
                             "cannot start %zu threads; lower daemon.socket_threads", threads);
        }
    }
    *out = crew;
    return AKIN_OK;
}

void akin_crew_stop(akin_crew *crew) {
    if (!crew)
        return;
    crew->stopping = true;
    for (size_t i = 0; i < crew->members; i++)
        sem_post(&crew->alarm);
    for (size_t i = 0; i < crew->members; i++)
        pthread_join(crew->threads[i], NULL);
    free(crew);
}

bool akin_burst_add(akin_burst *burst, void *item) {
    if (burst->count == AKIN_BURST_ITEMS)
        return false;
    burst->items[burst->count++] = item;
    return true;
}

static void share(const akin_burst *burst, akin_crew *crew, void (*call)(void *item)) {
    crew->burst = burst;
    crew->call = call;
    crew->unfinished = (long)burst->count;
    crew->unclaimed = (long)burst->count;
    for (int asleep = atomic_exchange(&crew->sleepers, 0); asleep > 0; asleep--)
        sem_post(&crew->alarm);
    while (crew->unfinished)
        if (!take_item(crew))
            sched_yield();
}

void akin_burst_run(akin_burst *burst, akin_crew *crew, void (*call)(void *item),
                    void (*follow)(void *item)) {
    if (burst->count >= LEAST_TO_SHARE && crew->members)
        share(burst, crew, call);
    else
        for (size_t i = 0; i < burst->count; i++)
            call(burst->items[i]);
    for (size_t i = 0; i < burst->count; i++)
        follow(burst->items[i]);
    burst->count = 0;
}
