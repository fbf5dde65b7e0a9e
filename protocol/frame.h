/* Frames: the header, and a body parsed only once it is known to be harmless. */
#pragma once

#include "protocol/error.h"

#include <msgpack.h>

enum {
    AKIN_PROTOCOL_VERSION = 1,
    AKIN_HEADER_BYTES = 8,
    AKIN_MAX_DEPTH = 32,
    /* The depth of attributes and filters, which leaves room for their frames. */
    AKIN_JSON_DEPTH = 24,
    AKIN_MAX_VALUES = 1 << 20,
    AKIN_MAX_FILL_BYTES = 4 << 20, /* A larger `fill` would hold up other clients. */
    /* Stands for a descriptor that a header counts, but that never came. */
    AKIN_DESCRIPTOR_LOST = -2,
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
/* The same, but `out` must be zeroed, except that its zone may be an empty one to reuse. */
akin_status akin_body_parse_reusing_zone(const void *body, size_t length, msgpack_unpacked *out,
                                         akin_extent *extent, akin_error *err);
/* The same for a reply, which may hold any number of values. */
akin_status akin_reply_parse(const void *body, size_t length, msgpack_unpacked *out,
                             akin_error *err);

/* What can be learnt of a body without parsing it, a few values at a time. It stops at a flaw, so
 * it also serves for a body of which only the first bytes have come. */
typedef struct {
    size_t values, text_bytes;
    bool has_id, has_write;  /* Whether it has those keys. */
    uint64_t id, timeout_ms; /* The latter is 0 if there is none. */

    const uint8_t *at, *end;
    const uint8_t *key; /* The last key of the body's own map. */
    size_t key_size;
    uint64_t top_level_left, nested_left;
} akin_outline;

akin_outline akin_outline_begin(const void *body, size_t length);
/* Goes over so many more values. Returns true once it has ended, and must then be left alone. */
bool akin_outline_step(akin_outline *outline, size_t values);

static inline bool akin_outline_is_whole(const akin_outline *outline) {
    return outline->key && !outline->top_level_left && !outline->nested_left;
}

/* Returns what keeps these bytes from being one valid map, or NULL. */
const char *akin_map_flaw(const void *bytes, size_t length, size_t most_values);
