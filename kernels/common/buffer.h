/* Where bytes lie, and copies between such places. All data that enters or leaves a back end is
 * named in this way, so a copy's direction and route follow from its two spaces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef enum {
    AKIN_SPACE_HOST,   /* Pageable memory, which need not be aligned. */
    AKIN_SPACE_PINNED, /* Host memory that has been through the back end's pin(). */
    AKIN_SPACE_DEVICE, /* The back end's own memory, even if that back end is the CPU. */
} akin_space;

/* A position in a buffer. It has no padding, because back ends compare plans as bytes. */
typedef struct {
    size_t space; /* An akin_space. */
    void *handle; /* Names the buffer, or is NULL if there is none. */
    size_t offset;
} akin_buffer_ref;

static inline akin_buffer_ref akin_on_host(const void *memory) {
    return (akin_buffer_ref){AKIN_SPACE_HOST, (void *)memory, 0};
}

static inline akin_buffer_ref akin_on_device(const void *memory) {
    return (akin_buffer_ref){AKIN_SPACE_DEVICE, (void *)memory, 0};
}

static inline akin_buffer_ref akin_buffer_at(akin_buffer_ref buffer, size_t bytes) {
    buffer.offset += bytes;
    return buffer;
}

/* For a space whose handles are pointers. Only a back end may ask this of its own memory. */
static inline void *akin_address(akin_buffer_ref buffer) {
    return (char *)buffer.handle + buffer.offset;
}

typedef struct {
    akin_buffer_ref to, from;
    size_t bytes;
} akin_copy;

static inline bool akin_is_upload(const akin_copy *copy) {
    return copy->to.space == AKIN_SPACE_DEVICE;
}

/* Returns the end of a copy that is not in the back end's own memory. */
static inline akin_buffer_ref akin_host_side(const akin_copy *copy) {
    return akin_is_upload(copy) ? copy->from : copy->to;
}

static inline akin_copy akin_copy_part(const akin_copy *copy, size_t at, size_t bytes) {
    return (akin_copy){akin_buffer_at(copy->to, at), akin_buffer_at(copy->from, at), bytes};
}

/* Performs a copy whose two ends the host can address. */
static inline void akin_copy_by_host(akin_copy copy) {
    if (copy.bytes)
        memcpy(akin_address(copy.to), akin_address(copy.from), copy.bytes);
}
