/* Descriptors are given out lowest first, so refusing clients the highest keeps those free: for
 * collections' files, and for accepting one more client to tell it that there is no room. */
#pragma once

#include "protocol/common.h"

#include <stdbool.h>
#include <sys/resource.h>

static inline size_t akin_descriptor_limit(void) {
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}

/* A descriptor that a client has sent may lie a little higher than a socket, so that connected
 * clients can still attach buffers when no one else can connect. */
static inline bool akin_descriptor_is_reserved(int descriptor, bool was_sent) {
    size_t limit = akin_descriptor_limit(), reserved = akin_min(limit / 4, 128);
    return (size_t)descriptor >= limit - reserved + (was_sent ? reserved / 4 : 0);
}
