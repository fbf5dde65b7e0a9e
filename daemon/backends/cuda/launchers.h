/* The built-in kernels: loading and launching them. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/backends/cuda/grids.h"
#include "daemon/backends/cuda/module.h"
#include "daemon/backends/cuda/options.h"

typedef struct {
    akin_grid_rules rules;
    akin_module modules[AKIN_MODULE_COUNT];
    CUfunction functions[AKIN_ENTRY_COUNT];
} akin_launchers;

/* Adds each kernel to the back end's facts. Close it even after a failure. */
akin_status akin_launchers_open(akin_launchers *launchers, const akin_card *card,
                                const akin_cuda_options *options, akin_backend *backend,
                                akin_error *err);
void akin_launchers_close(akin_launchers *launchers);

bool akin_launchers_can_screen_in_float64(const akin_launchers *launchers);

/* With `early`, the kernel follows another kernel and may start before that one has ended. */
CUresult akin_launch(const akin_launchers *launchers, const akin_grid *grid,
                     const akin_kernel_args *args, CUstream stream, bool early);
