/* Room for the rows of one request, shared with the daemon so that they are not copied again. */
#pragma once

#include "akin.h"
#include "protocol/error.h"

typedef struct {
    akin_buffer *shared; /* NULL if the daemon refused one, and `data` is plain memory. */
    void *data;
    size_t capacity;    /* The capacity counts rows. */
    akin_matrix filled; /* The rows that it holds now. */
} cli_batch;

akin_status cli_batch_new(akin_client *client, akin_type type, size_t dim, size_t capacity,
                          cli_batch *out, akin_error *err);
/* Returns how many rows to send in one batch. */
size_t cli_streaming_rows(size_t row_bytes);
/* Accepts a batch of all zeros. */
void cli_batch_free(cli_batch *batch);
