/* Where a reply's tensors go: into the client's "reply_buffer" while they fit, else inline. */
#pragma once

#include "daemon/request/request.h"

typedef struct {
    akin_shared *shared; /* A reference to the buffer, or NULL if the client gave none. */
    uint64_t buffer, offset, size, used;
} akin_reply_space;

akin_status akin_get_reply_space(const akin_request *request, akin_reply_space *out,
                                 akin_error *err);

static inline akin_buffer_ref akin_reply_space_at(const akin_reply_space *space, size_t at) {
    return akin_buffer_at(space->shared->memory, space->offset + at);
}

/* Adds a tensor of `count` values. Returns where to write them, unaligned and valid until the next
 * use of the writer; NULL if the writer has failed. */
char *akin_put_values(akin_writer *reply, akin_reply_space *space, const char *key, akin_type type,
                      size_t count);
/* The same for values that are at hand. */
void akin_put_list(akin_writer *reply, akin_reply_space *space, const char *key, akin_type type,
                   const void *values, size_t count);

/* Room for f32 values that a job is to write: in the client's buffer if they fit. */
typedef struct {
    akin_buffer_ref output;
    bool is_shared;
    size_t at, bytes;
} akin_reply_room;

akin_status akin_take_room(akin_reply_space *space, size_t values, akin_reply_room *out,
                           akin_error *err);
/* Adds the tensor that begins the room, and gives the room up. */
void akin_put_room(akin_writer *reply, akin_reply_space *space, const char *key,
                   akin_reply_room *room, const size_t *shape, size_t rank);
/* Accepts a room that is zeroed. */
void akin_give_up_room(akin_reply_room *room);

/* Parts that go through the socket are smaller, since the loop has to copy those. */
static inline size_t akin_scores_in_a_part(const akin_reply_space *space) {
    enum { SHARED = 1 << 21, INLINE = 1 << 19 };
    return akin_max(akin_min((space->size - space->used) / sizeof(float), SHARED), INLINE);
}
