#include "daemon/server/burst.h"

/* Fewer are over before another thread has woken. */
enum { LEAST_TO_SHARE = 8 };

bool akin_burst_add(akin_burst *burst, void *item) {
    if (burst->count == AKIN_BURST_ITEMS)
        return false;
    burst->items[burst->count++] = item;
    return true;
}

typedef struct {
    const akin_burst *burst;
    void (*call)(void *item);
} calls;

static void call_one(const void *context, size_t index) {
    const calls *all = context;
    all->call(all->burst->items[index]);
}

void akin_burst_run(akin_burst *burst, akin_pool *pool, void (*call)(void *item),
                    void (*follow)(void *item)) {
    if (burst->count >= LEAST_TO_SHARE)
        akin_pool_run(pool, burst->count, call_one, &(calls){burst, call});
    else
        for (size_t i = 0; i < burst->count; i++)
            call(burst->items[i]);
    for (size_t i = 0; i < burst->count; i++)
        follow(burst->items[i]);
    burst->count = 0;
}
