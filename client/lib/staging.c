#include "client/lib/staging.h"

#include "client/lib/buffer.h"
#include "protocol/tensor.h"
#include "protocol/text.h"

enum { ALIGNMENT = 8 };

/* Borrows a buffer for vectors that no frame can hold. This client's own calls may hold the memory
 * that is lacking, so it waits for them and tries again. */
static akin_status borrow_or_wait(akin_client *client, size_t bytes, akin_buffer **out,
                                  akin_error *err) {
    akin_error refusal;
    if (akin__pool_borrow(client, bytes, out, &refusal) == AKIN_OK)
        return AKIN_OK;
    if (client->lent) {
        while (client->lent)
            akin__receive(client, true);
        if (akin__pool_borrow(client, bytes, out, &refusal) == AKIN_OK)
            return AKIN_OK;
    }
    if (client->transport.fd < 0)
        return akin__propagate(&refusal, err);
    return akin_fail(err, refusal.status,
                     "%s of vectors are more than a frame holds, and cannot be shared: %s; send "
                     "fewer at once",
                     akin_text_bytes(bytes).text, refusal.message);
}

akin_status akin__stage_all(akin_client *client, akin__call *call, const akin_matrix *matrices,
                            size_t count, akin__staged *out, akin_error *err) {
    size_t unshared_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *data = matrices[i].data;
        size_t bytes = akin__matrix_bytes(&matrices[i]);
        akin_buffer *home = akin__buffer_containing(client, data, bytes);
        if (home)
            AKIN_TRY(akin__buffer_attach_if_local(home, err));
        home = client->is_forwarded ? NULL : home;
        size_t offset =
            home ? (size_t)(data - home->data) : akin_round_up(unshared_bytes, ALIGNMENT);
        out[i] = (akin__staged){matrices[i], home, offset};
        if (!home)
            unshared_bytes = offset + bytes;
    }
    if (unshared_bytes > akin__inline_room(client))
        AKIN_TRY(borrow_or_wait(client, unshared_bytes, &call->input, err));
    else if (unshared_bytes > AKIN__INLINE_BYTES)
        /* Without a buffer, they go inline. */
        akin__pool_try_shared(client, unshared_bytes, &call->input);
    for (size_t i = 0; call->input && i < count; i++) {
        if (out[i].buffer || matrices[i].rows == 0)
            continue;
        out[i].buffer = call->input;
        akin_status status = akin__buffer_fill(call->input, out[i].offset, matrices[i].data,
                                               akin__matrix_bytes(&matrices[i]), err);
        if (status != AKIN_OK) {
            akin__return_buffer(client, &call->input);
            return status;
        }
    }
    return AKIN_OK;
}

void akin__put_place(akin_writer *request, const akin__staged *staged) {
    const akin_matrix *matrix = &staged->matrix;
    if (staged->buffer) {
        akin_put_uint(request, "buffer", staged->buffer->number);
        if (staged->offset)
            akin_put_uint(request, "offset", staged->offset);
    } else {
        size_t bytes = akin__matrix_bytes(matrix);
        void *to = akin_put_bin(request, "data", bytes);
        if (to && bytes)
            memcpy(to, matrix->data, bytes);
    }
}

void akin__open_staged(akin_writer *request, const char *key, const akin__staged *staged) {
    const akin_matrix *matrix = &staged->matrix;
    akin_open_tensor(request, key, matrix->type, (size_t[]){matrix->rows, matrix->dim}, 2);
    akin__put_place(request, staged);
}

void akin__put_staged(akin_writer *request, const char *key, const akin__staged *staged) {
    akin__open_staged(request, key, staged);
    akin_close_container(request);
}
