/* The CUDA back end, as the rest of the daemon sees it. This header needs none of CUDA's.
 *
 * driver.h loads the driver into a table of functions, which tests replace. card.h opens the
 * device, and decides which errors end all work on it. module.h loads code onto it, streams.h gives
 * each role a stream, and pool.h allocates. runner.h enqueues a plan: staging.h routes its copies
 * through pinned memory, grids.h picks each kernel's entry point and grid, launchers.h launches it,
 * and graphs.h replays a plan that recurs. tensor/ holds the toolchain: NVIDIA's libraries, NVRTC,
 * and execution contexts.
 *
 * The engine's thread owns all of it, except that any thread may pin memory, read sensors or use
 * the toolchain. Device code is in kernels/cuda, and is embedded as fatbins.
 *
 * Linking the CUDA runtime library would have been shorter. The driver API, loaded with dlopen,
 * lets one binary start with or without a GPU, and lets tests fail any call. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/backends/cuda/options.h"

#define AKIN_CUDA_LIBRARIES "cublas, cudnn, cufft, nvrtc"
extern const akin_backend_type akin_cuda_type;

/* The error says why there is no usable GPU. */
akin_status akin_cuda_open(const akin_cuda_options *options, akin_backend **out, akin_error *err);
/* The same on a driver of the caller's choice. */
struct akin_driver;
akin_status akin_cuda_open_with(const struct akin_driver *driver, const akin_cuda_options *options,
                                akin_backend **out, akin_error *err);
