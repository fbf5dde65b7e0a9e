/* The built-in kernels: loading them, and choosing each launch's entry, grid and shared memory. */
#pragma once

#include "daemon/cuda/backend.h"
#include "daemon/cuda/builtin.h"

typedef enum {
    AKIN_ENTRY_STORE_ROWS,
    AKIN_ENTRY_FETCH_ROWS,
    AKIN_ENTRY_AVERAGE_ROWS,
    AKIN_ENTRY_ENCODE_ROWS,
    AKIN_ENTRY_ENCODE_QUERIES,
    AKIN_ENTRY_SCREEN_HOPPER,
    AKIN_ENTRY_SCREEN_PORTABLE_16,
    AKIN_ENTRY_SCREEN_PORTABLE_64,
    AKIN_ENTRY_SCREEN_PORTABLE_128,
    AKIN_ENTRY_FIND_FLOOR,
    AKIN_ENTRY_RESCORE,
    AKIN_ENTRY_COUNT,
} akin_entry;

typedef struct {
    const akin_card *card;
    size_t portable_queries; /* A pass with more takes the Hopper screen. */
    akin_module modules[AKIN_MODULE_COUNT];
    CUfunction functions[AKIN_ENTRY_COUNT];
} akin_launchers;

/* Adds each kernel to `loaded`. Close it even after a failure. */
akin_status akin_launchers_open(akin_launchers *launchers, const akin_card *card,
                                const akin_cuda_options *options, akin_facts *loaded,
                                akin_error *err);
void akin_launchers_close(akin_launchers *launchers);

CUresult akin_launch(const akin_launchers *launchers, const akin_command *command, CUstream stream,
                     size_t multiprocessors);
