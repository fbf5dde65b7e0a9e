/* Frames on a socket. After any failure here the connection is beyond use. */
#pragma once

#include "protocol/frame.h"

#include <sys/un.h>

typedef struct {
    int fd; /* -1 when closed. */
    const char *path;
    double patience; /* How many seconds of silence to wait through; 0 for any number. */
    double spin;     /* How many seconds the next wait may take before it sleeps. */
    uint8_t *inbox;  /* The bytes from `start` to `end` have arrived but were not yet taken. */
    size_t start, end, capacity;
} akin__wire;

/* The address must outlive the connection. */
akin_status akin__wire_open(akin__wire *wire, const struct sockaddr_un *address, double patience,
                            akin_error *err);
/* Ends the connection for every process that shares it, where closing ends it for this one. */
void akin__wire_shut_down(const akin__wire *wire);
void akin__wire_close(akin__wire *wire);

/* Sends a frame from byte *sent on, with `descriptor` unless that is -1. Stops early, with *sent
 * below `size`, if the socket is full and has something to read. */
akin_status akin__wire_send(akin__wire *wire, const uint8_t *frame, size_t size, int descriptor,
                            size_t *sent, akin_error *err);

/* Reads once. *got is false if nothing had arrived, which `wait` rules out. */
akin_status akin__wire_fill(akin__wire *wire, bool wait, bool *got, akin_error *err);
/* Takes the next whole frame's body, valid until the next fill. *length is 0 if there is none. */
akin_status akin__wire_take(akin__wire *wire, const uint8_t **body, size_t *length,
                            akin_error *err);
