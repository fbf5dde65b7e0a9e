/* The frames that a client has yet to read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct akin_queued_frame akin_queued_frame;

typedef struct {
    akin_queued_frame *first, *last;
    size_t bytes; /* The memory held, so a frame counts until all of it has been sent. */
} akin_outbox;

/* Takes over the malloc'd frame, even when it returns false for want of memory. */
bool akin_outbox_add(akin_outbox *outbox, uint8_t *frame, size_t size);
/* Sends what the socket will take, and returns false if the socket has broken. It may run on an I/O
 * thread, and meanwhile frames may be added to an outbox that is not empty. */
bool akin_outbox_send(const akin_outbox *outbox, int socket);
/* Call this after each send. It frees the frames that have gone. */
void akin_outbox_free_sent(akin_outbox *outbox);
void akin_outbox_destroy(akin_outbox *outbox);
