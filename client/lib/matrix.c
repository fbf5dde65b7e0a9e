#include "client/lib/matrix.h"

#include "client/lib/pool.h"
#include "protocol/tensor.h"
#include "protocol/text.h"

#include <string.h>

enum { ALIGNMENT = 8 };

/* For a matrix that has no other way: the room that it lacks may be held by our own calls. */
static akin_status insist_on_buffer(akin_client *client, size_t bytes, akin_buffer **out,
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
    if (client->wire.fd < 0)
        return akin__pass_on(&refusal, err);
    return akin_fail(err, refusal.status,
                     "%s of vectors are more than a frame holds, and cannot be shared: %s; send "
                     "fewer at once",
                     akin_text_bytes(bytes).text, refusal.message);
}

akin_status akin__stage_all(akin_client *client, akin__call *call, const akin_matrix *matrices,
                            size_t count, akin__staged *out, akin_error *err) {
    size_t homeless = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *data = matrices[i].data;
        size_t bytes = akin__matrix_bytes(&matrices[i]);
        akin_buffer *home = akin__buffer_around(client, data, bytes);
        if (home)
            AKIN_TRY(akin__buffer_attach_if_local(home, err));
        home = client->is_forwarded ? NULL : home;
        size_t offset = home ? (size_t)(data - home->data) : akin_round_up(homeless, ALIGNMENT);
        out[i] = (akin__staged){matrices[i], home, offset};
        if (!home)
            homeless = offset + bytes;
    }
    if (homeless > akin__inline_room(client))
        AKIN_TRY(insist_on_buffer(client, homeless, &call->input, err));
    else if (homeless > AKIN__INLINE_BYTES)
        akin__pool_try_shared(client, homeless, &call->input); /* Without one, they go inline. */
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

akin_status akin__stage(akin_client *client, akin__call *call, const akin_matrix *matrix,
                        akin__staged *out, akin_error *err) {
    return akin__stage_all(client, call, matrix, 1, out, err);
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
