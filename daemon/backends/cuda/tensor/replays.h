/* Turns a chain that recurs into a CUDA graph, and launches that in its place. */
#pragma once

#include "daemon/backends/cuda/tensor/state.h"

akin_status akin_replays_run(akin_exec *exec, const akin_repeatable *work, akin_error *err);
void akin_replays_clear(akin_cuda_exec *exec);
