#include "daemon/request/reply_space.h"

#include "daemon/request/tensors.h"

#include <stdlib.h>

akin_status akin_get_reply_space(const akin_request *request, akin_reply_space *out,
                                 akin_error *err) {
    const akin_arguments *given = &request->arguments;
    akin_reply_space space = {
        .buffer = given->buffer, .offset = given->offset, .size = given->size};
    if (given->reply_buffer) {
        AKIN_TRY(
            akin_get_range(request, space.buffer, space.offset, space.size, &space.shared, err));
        if (!space.shared->writable)
            return akin_fail(err, AKIN_INVALID,
                             "the reply_buffer is read-only; attach one that can be written");
        space.shared->references++;
    }
    *out = space;
    return AKIN_OK;
}

char *akin_put_values(akin_writer *reply, akin_reply_space *space, const char *key, akin_type type,
                      size_t count) {
    size_t bytes = count * akin_type_size(type), at = akin_round_up(space->used, 8);
    char *values;
    akin_open_tensor(reply, key, type, &count, 1);
    if (space->shared && at + bytes <= space->size) {
        akin_put_uint(reply, "buffer", space->buffer);
        akin_put_uint(reply, "offset", space->offset + at);
        values = akin_address(akin_reply_space_at(space, at));
        space->used = at + bytes;
    } else {
        values = akin_put_bin(reply, "data", bytes);
    }
    akin_close_container(reply);
    return values;
}

void akin_put_list(akin_writer *reply, akin_reply_space *space, const char *key, akin_type type,
                   const void *values, size_t count) {
    char *to = akin_put_values(reply, space, key, type, count);
    if (to && count)
        memcpy(to, values, count * akin_type_size(type));
}

akin_status akin_take_room(akin_reply_space *space, size_t values, akin_reply_room *out,
                           akin_error *err) {
    size_t bytes = values * sizeof(float), at = akin_round_up(space->used, 8);
    if (space->shared && at + bytes <= space->size) {
        *out = (akin_reply_room){akin_reply_space_at(space, at), true, at, bytes};
        space->used = at + bytes;
        return AKIN_OK;
    }
    /* The client may copy inline values into the buffer itself, so the rest of it stays unused. */
    space->used = space->size;
    *out = (akin_reply_room){akin_on_host(malloc(bytes + 1)), .bytes = bytes};
    return out->output.handle ? AKIN_OK
                              : akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu results", values);
}

void akin_put_room(akin_writer *reply, akin_reply_space *space, const char *key,
                   akin_reply_room *room, const size_t *shape, size_t rank) {
    size_t bytes = shape[0] * (rank > 1 ? shape[1] : 1) * sizeof(float);
    akin_open_tensor(reply, key, AKIN_F32, shape, rank);
    if (room->is_shared) {
        akin_put_uint(reply, "buffer", space->buffer);
        akin_put_uint(reply, "offset", space->offset + room->at);
        if (space->used == room->at + room->bytes)
            space->used = room->at + bytes;
    } else {
        void *to = akin_put_bin(reply, "data", bytes);
        if (to && bytes)
            memcpy(to, room->output.handle, bytes);
    }
    akin_close_container(reply);
    akin_give_up_room(room);
}

void akin_give_up_room(akin_reply_room *room) {
    if (!room->is_shared)
        free(room->output.handle);
    *room = (akin_reply_room){0};
}
