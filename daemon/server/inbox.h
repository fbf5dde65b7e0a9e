/* Cuts what a client sends into frames, each with its descriptor. */
#pragma once

#include "daemon/util/host.h"
#include "protocol/common.h"
#include "protocol/frame.h"

enum { AKIN_INBOX_DESCRIPTORS = 4, AKIN_INBOX_CHUNK = 16384 };

typedef struct {
    size_t at, end; /* These bytes of the chunk have been read, but not yet cut into frames. */
    int descriptors[AKIN_INBOX_DESCRIPTORS];
    size_t descriptor_count;
    bool overflowed; /* More descriptors came than there was room for. */

    uint8_t head[AKIN_HEADER_BYTES];
    akin_header header;
    uint8_t *body;   /* NULL until the header is whole. */
    size_t filled;   /* Bytes received of the header, or later of the body. */
    size_t unwanted; /* Bytes still to be skipped of a dropped body. */
    uint8_t *repeat; /* Room for a body as long as the last one, or NULL. */
    bool has_repeat; /* The chunk begins with such a frame, and its body has been copied there. */
    uint8_t chunk[AKIN_INBOX_CHUNK];
} akin_inbox;

typedef struct {
    void *body; /* The caller's to free. NULL if no frame is whole yet. */
    size_t size;
    int descriptor; /* The caller's to close; or -1, or AKIN_DESCRIPTOR_LOST. */
} akin_frame;

/* A client's small requests often have one length. This makes room for another such body, so that
 * the thread that reads it can also copy it, while it is in that thread's cache. */
void akin_inbox_expect_repeat(akin_inbox *inbox);
/* Prefetches both ends of that body. Its middle is usually a vector, which the loop skips. */
void akin_inbox_prefetch_repeat(const akin_inbox *inbox);
/* Reads once, which is only right after akin_inbox_next has found no frame. It takes `most` bytes
 * of a body, or a chunk if that is more. Returns false if the stream has ended or broken. */
bool akin_inbox_read(akin_inbox *inbox, int socket, size_t most);
/* After a failure the next frame cannot be found, so the connection has to end. */
akin_status akin_inbox_next(akin_inbox *inbox, size_t frame_limit, akin_frame *out,
                            akin_error *err);
/* Drops the body that has begun to arrive, and passes over the rest of it. */
void akin_inbox_drop_body(akin_inbox *inbox);
bool akin_inbox_is_mid_frame(const akin_inbox *inbox);
void akin_inbox_destroy(akin_inbox *inbox);

/* The rest of a body takes no memory until it arrives. */
static inline size_t akin_inbox_bytes(const akin_inbox *inbox) {
    return inbox->body ? inbox->filled : 0;
}

/* Descriptors are given out lowest first, so refusing clients the highest keeps those free: for
 * collections' files, and for accepting one more client to tell it that there is no room. One that
 * a client has sent may lie a little higher than a socket, so that connected clients can still
 * attach buffers when no one else can connect. */
static inline bool akin_descriptor_is_reserved(int descriptor, bool was_sent) {
    size_t limit = akin_descriptor_limit(), reserved = akin_min(limit / 4, 128);
    return (size_t)descriptor >= limit - reserved + (was_sent ? reserved / 4 : 0);
}
