/* Where a reply's tensors go: into the client's "reply_buffer" while they fit, else inline. */
#pragma once

#include "daemon/ops/request.h"

typedef struct {
    akin_shared *shared; /* Held; NULL if the client gave none. */
    uint64_t buffer, offset, size, used;
} akin_reply_space;

akin_status akin_get_reply_space(const akin_request *request, akin_reply_space *out,
                                 akin_error *err);

/* Adds a tensor of `count` values. Returns where to write them, unaligned and valid until the next
 * use of the writer; NULL if the writer has failed. */
char *akin_put_values(akin_writer *reply, akin_reply_space *space, const char *key, akin_type type,
                      size_t count);
