/* A disk cache for compiled code and tuned block sizes. A file is named by a hash of all that it
 * depends on, and begins with a checksum. Any of the files may be deleted. */
#pragma once

#include "daemon/tensor/settings.h"

typedef struct {
    char name[48];
} akin_cache_key;

/* The card and the driver are part of every key. */
akin_cache_key akin_code_key(const akin_tensor_environment *environment, akin_blob source,
                             const char *defines);
akin_cache_key akin_tuning_key(const akin_tensor_environment *environment, const char *kernel,
                               akin_blob code);

bool akin_cache_get(const akin_tensor_environment *environment, akin_cache_key key, akin_blob *out);
/* Stores an entry, and then evicts the least recently used code to stay within
 * kernels.cache_bytes. */
akin_status akin_cache_put(const akin_tensor_environment *environment, akin_cache_key key,
                           const void *bytes, size_t size, akin_error *err);
