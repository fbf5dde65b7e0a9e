#include "client/lib/results.h"

#include "client/lib/columns.h"
#include "client/lib/pool.h"

#include <string.h>

/* The part of an answer beyond this size comes through the socket. */
#define MOST_REPLY_BUFFER_BYTES (32 * AKIN_MIB)

void akin__borrow_reply_buffer(akin_client *client, akin__call *call, size_t bytes) {
    if (bytes > AKIN__INLINE_BYTES)
        akin__pool_try_shared(client, akin_min(bytes, MOST_REPLY_BUFFER_BYTES), &call->output);
}

void akin__put_reply_buffer(akin_writer *request, const akin_buffer *buffer, size_t offset,
                            size_t size) {
    akin_open_map(request, "reply_buffer");
    akin_put_uint(request, "buffer", buffer->number);
    akin_put_uint(request, "offset", offset);
    akin_put_uint(request, "size", size);
    akin_close_container(request);
}

akin_status akin__results_init(akin__results *results, float *values, size_t rows, size_t width,
                               akin_error *err) {
    if (width > AKIN_MAX_DIM || (rows && !values))
        return akin_fail(err, AKIN_INVALID,
                         "there must be an array for %zu x %zu results, of a possible size", rows,
                         width);
    *results = (akin__results){values, width, .count = rows * width};
    return AKIN_OK;
}

const akin_buffer *akin__shared_output(akin_client *client, const void *array, size_t bytes,
                                       const akin__staged *inputs, size_t input_count,
                                       size_t *offset) {
    akin_buffer *home = akin__buffer_containing(client, array, bytes);
    if (!home || akin__buffer_attach(home, NULL) != AKIN_OK)
        return NULL;
    *offset = (size_t)((const uint8_t *)array - home->data);
    for (const akin__staged *input = inputs; input_count--; input++)
        if (input->buffer == home && input->offset < *offset + bytes &&
            *offset < input->offset + akin__matrix_bytes(&input->matrix))
            return NULL;
    return home;
}

void akin__results_place(akin__results *results, akin_client *client, akin__call *call,
                         const akin__staged *inputs, size_t input_count) {
    results->size = results->count * sizeof(float);
    results->buffer = akin__shared_output(client, results->values, results->size, inputs,
                                          input_count, &results->offset);
    if (results->buffer)
        return;
    akin__borrow_reply_buffer(client, call, results->size);
    results->buffer = call->output;
    results->offset = 0;
    results->size = call->output ? call->output->size : 0;
}

akin_status akin__results_ask(akin__results *results, akin_client *client, akin__call *call,
                              akin_error *err) {
    if (results->buffer)
        akin__put_reply_buffer(&client->request, results->buffer, results->offset, results->size);
    akin_status status = akin__round_trip(client, call, err);
    akin__pool_trim(client);
    if (status != AKIN_OK || results->filled == results->count)
        return status;
    return akin_fail(err, AKIN_PROTOCOL, "the answer has %zu of its %zu values", results->filled,
                     results->count);
}

akin_status akin__results_add(akin__results *results, const msgpack_object *part, const char *key,
                              akin_error *err) {
    akin_tensor tensor;
    AKIN_TRY(akin__read_tensor(part, key, AKIN_F32, results->buffer, &tensor, err));
    size_t count = tensor.bytes / sizeof(float);
    if (count > results->count - results->filled)
        return akin_fail(err, AKIN_PROTOCOL, "it has too many values");
    if (count && tensor.data != results->values + results->filled)
        memmove(results->values + results->filled, tensor.data, tensor.bytes);
    results->filled += count;
    return AKIN_OK;
}
