#pragma once

#include "daemon/backends/table.h"
#include "daemon/backends/toolchain.h"

#include <limits.h>

/* The [kernels] section, which config/akind.conf describes. An empty path means none, or
 * automatic. */
typedef struct {
    char folder[PATH_MAX], cache[PATH_MAX];
    size_t cache_bytes, memory, seconds;
    unsigned without; /* A bit for each of AKIN_VENDOR_NAMES. */
} akin_kernel_settings;

/* The environment of a registry and its modules. It never changes, so any thread may use it. */
typedef struct {
    akin_kernel_settings settings; /* With the cache filled in. */
    const char *data_folder;
    akin_toolchain *toolchain;
    /* The libraries that kernels.without does not exclude. */
    akin_vendor *vendors[AKIN_VENDOR_ROLES];
} akin_tensor_environment;

static inline bool akin_has_gpu(const akin_tensor_environment *environment) {
    return environment->toolchain->load != NULL;
}
