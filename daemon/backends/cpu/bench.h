/* The kernel library on a CPU. Each bench has threads of its own, so that searches keep theirs. */
#pragma once

#include "daemon/backends/workshop.h"

typedef struct {
    akin_workshop base;
    size_t threads;
} akin_cpu_workshop;

void akin_cpu_workshop_init(akin_cpu_workshop *workshop, size_t threads);
