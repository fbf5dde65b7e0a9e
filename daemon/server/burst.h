/* One system call on each of many sockets. Each may wake a client, which costs more than all else
 * that a small request needs, so a few threads share them out while the loop's waits. */
#pragma once

#include "daemon/cpu/pool.h"

enum { AKIN_BURST_ITEMS = 1024 };

typedef struct {
    size_t count;
    void *items[AKIN_BURST_ITEMS];
} akin_burst;

/* Returns false if it is full. */
bool akin_burst_add(akin_burst *burst, void *item);
/* Empties it: `call` runs for all items, on any of the threads, and then `follow` on this one. */
void akin_burst_run(akin_burst *burst, akin_pool *pool, void (*call)(void *item),
                    void (*follow)(void *item));
