/* The CPU back end: the engine's thread runs each plan to its end, with a pool's help. */
#pragma once

#include "daemon/backends/backend.h"

typedef enum {
    AKIN_INSTRUCTIONS_AUTO,
    AKIN_INSTRUCTIONS_AVX2,
    AKIN_INSTRUCTIONS_AVX512,
    AKIN_INSTRUCTIONS_PLAIN,
} akin_instructions;

/* A size of 0 means automatic. */
typedef struct {
    size_t memory_limit;
    size_t threads;
    akin_instructions instructions;
} akin_cpu_options;

#define AKIN_CPU_LIBRARIES "cblas, kissfft"
extern const akin_backend_type akin_cpu_type;

akin_status akin_cpu_open(const akin_cpu_options *options, akin_backend **out, akin_error *err);
