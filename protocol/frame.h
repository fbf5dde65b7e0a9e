/* Frames: the header, and a body parsed only once it is known to be harmless. */
#pragma once

#include "protocol/error.h"

#include <msgpack.h>

enum {
    AKIN_PROTOCOL_VERSION = 1,
    AKIN_HEADER_BYTES = 8,
    AKIN_MAX_DEPTH = 32,
    AKIN_JSON_DEPTH = 24, /* Of attributes and filters, which leaves room for their frames. */
    AKIN_MAX_VALUES = 1 << 20,
    AKIN_MAX_FILL_BYTES = 4 << 20, /* Of one `fill`, whose copy holds up other clients. */
    AKIN_DESCRIPTOR_LOST = -2,     /* In place of one that a header counts, but that never came. */
};

typedef struct {
    uint32_t length;
    uint16_t descriptors;
} akin_header;

void akin_header_pack(akin_header header, uint8_t bytes[AKIN_HEADER_BYTES]);
akin_status akin_header_unpack(const uint8_t bytes[AKIN_HEADER_BYTES], akin_header *out,
                               akin_error *err);

typedef struct {
    size_t values, depth;
} akin_extent;

/* Parses a body into out->data, which is a map on success. Its strings and bins point into `body`,
 * unaligned. Whatever the outcome, release `out` with msgpack_unpacked_destroy.
 * `extent` may be NULL. */
akin_status akin_body_parse(const void *body, size_t length, msgpack_unpacked *out,
                            akin_extent *extent, akin_error *err);
/* The same for a reply, which may hold any number of values. */
akin_status akin_reply_parse(const void *body, size_t length, msgpack_unpacked *out,
                             akin_error *err);

/* Looks for the "id" in the first bytes of a body. */
bool akin_peek_id(const void *bytes, size_t length, uint64_t *out);

/* What keeps these bytes from being one sound map, or NULL. */
const char *akin_map_flaw(const void *bytes, size_t length, size_t most_values);
