/* Runs plans on the streams. */
#pragma once

#include "daemon/backends/cuda/graphs.h"
#include "daemon/backends/cuda/launchers.h"
#include "daemon/backends/cuda/staging.h"
#include "daemon/backends/cuda/streams.h"
#include "daemon/backends/cuda/tuner.h"

typedef struct {
    const akin_driver *driver;
    const akin_streams *streams;
    const akin_launchers *launchers;
    bool uses_graphs;
    atomic_size_t *graph_launches;

    akin_tuner tuner;
    akin_graphs graphs;
    akin_staging staging[AKIN_ROLE_COUNT];
    akin_plan running[AKIN_ROLE_COUNT]; /* Each role's plan, after staging. */
} akin_runner;

/* After a failure, the commands before the one that failed may be running. */
CUresult akin_runner_enqueue(akin_runner *runner, const akin_plan *plan);
CUresult akin_runner_mark(const akin_runner *runner, akin_role role);
/* CUDA_ERROR_NOT_READY until the role's plan has finished and its results are in place. */
CUresult akin_runner_poll(akin_runner *runner, akin_role role);
void akin_runner_close(akin_runner *runner);
