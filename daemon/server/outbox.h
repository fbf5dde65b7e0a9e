/* The frames that a client has yet to take. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct akin_parcel akin_parcel;

typedef struct {
    akin_parcel *first, *last;
    size_t bytes; /* Of memory held, so a frame counts until all of it has gone. */
} akin_outbox;

/* Takes over the malloc'd frame, even when it returns false for want of memory. */
bool akin_outbox_add(akin_outbox *outbox, uint8_t *frame, size_t size);
/* Any one thread. Sends what the socket will take, and returns false if the socket has broken. */
bool akin_outbox_send(const akin_outbox *outbox, int socket);
/* Follows each send, and frees the frames that have gone. */
void akin_outbox_sweep(akin_outbox *outbox);
void akin_outbox_destroy(akin_outbox *outbox);
