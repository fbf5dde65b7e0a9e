/* Sends and receives frames on a Unix socket. After any failure here, the connection cannot be
 * used. */
#pragma once

#include "protocol/frame.h"

#include <sys/un.h>

typedef struct {
    int fd; /* -1 when closed. */
    const char *path;
    double timeout; /* Seconds of silence to wait through, or 0 for no limit. */
    double spin;    /* Seconds for which the next wait may spin before it sleeps. */
    uint8_t *inbox; /* The bytes from `start` to `end` have arrived but were not yet taken. */
    size_t start, end, capacity;
} akin__transport;

/* The address must outlive the connection. */
akin_status akin__transport_open(akin__transport *transport, const struct sockaddr_un *address,
                                 double timeout, akin_error *err);
void akin__transport_close(akin__transport *transport);

/* Sends a frame from byte *sent on, with `descriptor` unless that is -1. Stops early, with *sent
 * below `size`, if the socket is full and has something to read. */
akin_status akin__transport_send(akin__transport *transport, const uint8_t *frame, size_t size,
                                 int descriptor, size_t *sent, akin_error *err);

/* Reads the socket once. *got is false if nothing had arrived, which `wait` rules out. */
akin_status akin__transport_fill(akin__transport *transport, bool wait, bool *got, akin_error *err);
/* Takes the next whole frame's body, valid until the next fill. *length is 0 if there is none. */
akin_status akin__transport_take(akin__transport *transport, const uint8_t **body, size_t *length,
                                 akin_error *err);
