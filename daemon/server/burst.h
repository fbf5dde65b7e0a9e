/* A burst makes one system call on each of many sockets. Those calls are half of what a small
 * request costs, so I/O threads share them with the loop's thread. */
#pragma once

#include "protocol/error.h"

enum { AKIN_BURST_ITEMS = 1024 };

typedef struct {
    size_t count;
    void *items[AKIN_BURST_ITEMS];
} akin_burst;

typedef struct akin_io_threads akin_io_threads;

/* `threads` includes the caller's own. */
akin_status akin_io_threads_start(size_t threads, akin_io_threads **out, akin_error *err);
/* Accepts NULL. */
void akin_io_threads_stop(akin_io_threads *io_threads);

/* Returns false if the burst is full. */
bool akin_burst_add(akin_burst *burst, void *item);
/* Empties the burst: `call` runs for all items, on any of the threads, and then `follow` runs for
 * each on this one. */
void akin_burst_run(akin_burst *burst, akin_io_threads *io_threads, void (*call)(void *item),
                    void (*follow)(void *item));
