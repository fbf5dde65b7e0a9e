#include "client/cli/batch.h"

#include "protocol/common.h"
#include "protocol/text.h"

#include <stdlib.h>

/* A batch is large enough that a request's fixed cost vanishes, and quick to pin. */
#define STREAMING_BYTES (16 * AKIN_MIB)

akin_status cli_batch_new(akin_client *client, akin_type type, size_t dim, size_t capacity,
                          cli_batch *out, akin_error *err) {
    cli_batch batch = {.capacity = akin_max(capacity, 1)};
    size_t bytes = batch.capacity * dim * akin_type_size(type);
    if (akin_buffer_new(client, bytes, &batch.shared, NULL) == AKIN_OK)
        batch.data = akin_buffer_data(batch.shared);
    else
        batch.data = malloc(bytes);
    if (!batch.data)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %s of vectors",
                         akin_text_bytes(bytes).text);
    batch.filled = (akin_matrix){.type = type, .dim = dim, .data = batch.data};
    *out = batch;
    return AKIN_OK;
}

size_t cli_streaming_rows(size_t row_bytes) {
    return STREAMING_BYTES / akin_max(row_bytes, 1);
}

void cli_batch_free(cli_batch *batch) {
    if (batch->shared)
        akin_buffer_free(batch->shared);
    else
        free(batch->data);
    *batch = (cli_batch){0};
}
