#include "client/lib/results.h"

#include "client/lib/buffer.h"
#include "client/lib/columns.h"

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
    *results = (akin__results){(uint8_t *)values, .bytes = rows * width * sizeof *values};
    return AKIN_OK;
}

bool akin__results_place_directly(akin__results *results, akin_client *client,
                                  const akin__staged *inputs, size_t input_count) {
    akin_buffer *home = akin__buffer_containing(client, results->values, results->bytes);
    if (!home || akin__buffer_attach(home, NULL) != AKIN_OK)
        return false;
    const size_t offset = (size_t)(results->values - home->data);
    for (const akin__staged *input = inputs; input_count--; input++)
        if (input->buffer == home && input->offset < offset + results->bytes &&
            offset < input->offset + akin__matrix_bytes(&input->matrix))
            return false;
    results->buffer = home;
    results->offset = offset;
    results->size = results->bytes;
    return true;
}

void akin__results_place(akin__results *results, akin_client *client, akin__call *call,
                         const akin__staged *inputs, size_t input_count) {
    if (akin__results_place_directly(results, client, inputs, input_count))
        return;
    akin__borrow_reply_buffer(client, call, results->bytes);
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
    if (status != AKIN_OK || results->filled == results->bytes)
        return status;
    return akin_fail(err, AKIN_PROTOCOL, "the answer has %zu of its %zu bytes", results->filled,
                     results->bytes);
}

akin_status akin__results_append(akin__results *results, const akin_tensor *tensor,
                                 akin_error *err) {
    if (tensor->bytes > results->bytes - results->filled)
        return akin_fail(err, AKIN_PROTOCOL, "its parts do not cover the result exactly");
    if (tensor->bytes && tensor->data != results->values + results->filled)
        memmove(results->values + results->filled, tensor->data, tensor->bytes);
    results->filled += tensor->bytes;
    return AKIN_OK;
}

akin_status akin__results_add(akin__results *results, const msgpack_object *part, const char *key,
                              akin_error *err) {
    akin_tensor tensor;
    AKIN_TRY(akin__read_tensor(part, key, AKIN_F32, results->buffer, &tensor, err));
    return akin__results_append(results, &tensor, err);
}
