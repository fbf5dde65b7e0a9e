/* One system call on each of many sockets. These are half of what a small request costs, so an io
 * threads of threads shares them out with the loop's. */
#pragma once

#include "protocol/error.h"

enum { AKIN_BURST_ITEMS = 1024 };

typedef struct {
    size_t count;
    void *items[AKIN_BURST_ITEMS];
} akin_burst;

typedef struct akin_io_threads akin_io_threads;

/* `threads` counts the caller's. */
akin_status akin_io_threads_start(size_t threads, akin_io_threads **out, akin_error *err);
/* Accepts NULL. */
void akin_io_threads_stop(akin_io_threads *io_threads);

/* Returns false if it is full. */
bool akin_burst_add(akin_burst *burst, void *item);
/* Empties it: `call` runs for all items, on any of the threads, and then `follow` on this one. */
void akin_burst_run(akin_burst *burst, akin_io_threads *io_threads, void (*call)(void *item),
                    void (*follow)(void *item));
