/* Tensors on the wire: a type, a shape, and bytes that are either inline or in a shared buffer. */
#pragma once

#include "protocol/keys.h"
#include "protocol/shape.h"
#include "protocol/writer.h"

typedef struct {
    akin_type type;
    size_t rows, dim; /* The shape [n] is one row of n. */
    size_t bytes;
    const void *data; /* Inline bytes, unaligned; NULL if they are in a buffer. */
    uint64_t buffer, offset;
} akin_tensor;

/* Reads the tensor under `key`, which must be there. The caller bounds a place in a buffer. */
akin_status akin_get_tensor(const msgpack_object *map, const char *key, akin_tensor *out,
                            akin_error *err);

/* The same for the tensor's own map, which messages call `key`. */
akin_status akin_read_tensor(const msgpack_object *fields, const char *key, akin_tensor *out,
                             akin_error *err);

/* Reads a "type" and a "shape" as kernels have them: any type, and any rank. */
akin_status akin_read_form(const msgpack_object *fields, const char *key, akin_type *type,
                           akin_shape *shape, akin_error *err);
/* Reads a tensor of such a form, as one row of all its values. */
akin_status akin_read_shaped_tensor(const msgpack_object *fields, const char *key, akin_tensor *out,
                                    akin_shape *shape, akin_error *err);

/* The keys of a tensor. The daemon refuses any others, which akin_get_tensor passes over. */
extern const akin_key akin_tensor_keys[];

/* Opens a tensor's map with its type and a shape of `rank` sizes. The caller adds "data", or
 * "buffer" and "offset", and closes the container. */
void akin_open_tensor(akin_writer *writer, const char *key, akin_type type, const size_t *shape,
                      size_t rank);
