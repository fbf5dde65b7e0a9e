/* Clients' memfd buffers: checked, mapped and pinned once. Pinning and unmapping take
 * milliseconds, so they run on libuv's worker threads. */
#pragma once

#include "daemon/request/request.h"

#include <uv.h>

/* Implements akin_transport's `map`. */
akin_status akin_shared_map(uv_loop_t *loop, akin_request *request, int descriptor,
                            void (*ready)(akin_request *request), akin_shared **out,
                            akin_error *err);
