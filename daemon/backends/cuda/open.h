/* The CUDA back end on a driver of the caller's choice. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/backends/cuda/driver.h"
#include "daemon/backends/cuda/options.h"

akin_status akin_cuda_open_with(const akin_driver *driver, const akin_cuda_options *options,
                                akin_backend **out, akin_error *err);
