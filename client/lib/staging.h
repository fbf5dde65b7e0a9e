/* How a matrix reaches the daemon: by its place in the user's buffer, inside the request if it is
 * small, or through a buffer of the pool. */
#pragma once

#include "client/lib/call.h"
#include "protocol/common.h"

/* Up to this size, copying through the socket is faster than through a shared buffer. */
#define AKIN__INLINE_BYTES (64 * AKIN_KIB)

typedef struct {
    akin_matrix matrix;
    const akin_buffer *buffer; /* NULL if the bytes go inside the request. */
    size_t offset;
} akin__staged;

static inline size_t akin__row_bytes(const akin_matrix *matrix) {
    return matrix->dim * akin_type_size(matrix->type);
}

static inline size_t akin__matrix_bytes(const akin_matrix *matrix) {
    return matrix->rows * akin__row_bytes(matrix);
}

/* Puts the matrices where the daemon can read them. This may talk to the daemon, so it comes before
 * akin__request. After a success the call must be sent, because it may hold a buffer. */
akin_status akin__stage_all(akin_client *client, akin__call *call, const akin_matrix *matrices,
                            size_t count, akin__staged *out, akin_error *err);
/* Adds the bytes, or where they are, to a tensor's open map. */
void akin__put_place(akin_writer *request, const akin__staged *staged);
/* Adds the matrix as a tensor, and leaves its map open for more keys. */
void akin__open_staged(akin_writer *request, const char *key, const akin__staged *staged);
void akin__put_staged(akin_writer *request, const char *key, const akin__staged *staged);
