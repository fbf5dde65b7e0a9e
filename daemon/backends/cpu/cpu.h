/* The CPU back end, which runs everywhere and is the fallback for every other.
 *
 * It has every kernel of kernels/common/kernels.h. It cuts a plan into slices of about two
 * milliseconds, and runs one slice each time that the engine polls the plan's role. A pool
 * (daemon/util/pool.h) shares a slice's tasks among threads, of which the engine's is one. exec.h
 * runs tensor kernels on pools of their own, with CBLAS and KISS FFT where those are installed.
 *
 * The engine's thread owns the plans and their pool. The arithmetic is all in kernels/cpu and
 * kernels/tensor; this folder only schedules it, and picks the instruction set when it opens.
 *
 * A pool for each role would have mirrored a GPU's streams, but the pools would compete for the
 * same cores. Slices let a short search pass a long one with a single pool. */
#pragma once

#include "daemon/backends/backend.h"

typedef enum {
    AKIN_INSTRUCTIONS_AUTO,
    AKIN_INSTRUCTIONS_AVX2,
    AKIN_INSTRUCTIONS_AVX512,
    AKIN_INSTRUCTIONS_PLAIN,
} akin_instructions;

typedef struct {
    size_t threads; /* 0 means automatic. */
    akin_instructions instructions;
} akin_cpu_options;

#define AKIN_CPU_LIBRARIES "cblas, kissfft"
extern const akin_backend_type akin_cpu_type;
