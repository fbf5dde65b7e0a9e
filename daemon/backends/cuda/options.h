/* The [cuda] section of the settings, which config/akind.conf describes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { AKIN_SCREEN_AUTO, AKIN_SCREEN_HOPPER, AKIN_SCREEN_PORTABLE } akin_cuda_screen;
typedef enum { AKIN_CODE_AUTO, AKIN_CODE_PTX } akin_cuda_code;
typedef enum { AKIN_FLOAT64_AUTO, AKIN_FLOAT64_SLOW } akin_cuda_float64;

typedef struct {
    size_t device;
    size_t memory_limit; /* 0 means automatic. */
    size_t pool_start, pool_keep;
    akin_cuda_screen screen;
    akin_cuda_code code;
    akin_cuda_float64 float64;
    bool graphs;
    size_t poll_milliseconds;
    size_t share, background_share; /* Of the card's multiprocessors, in percent. */
} akin_cuda_options;
