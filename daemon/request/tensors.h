/* The tensors of a request. Each is valid until the request ends. */
#pragma once

#include "daemon/request/request.h"

/* Lends an attached buffer, having checked that it has `bytes` bytes at `offset`. */
akin_status akin_get_range(const akin_request *request, uint64_t buffer, uint64_t offset,
                           uint64_t bytes, akin_shared **out, akin_error *err);

/* `more_keys` may be NULL. With `shape` it reads a kernel's tensor, as one row of values. */
akin_status akin_read_input(akin_request *request, const msgpack_object *map, const char *what,
                            const akin_key *more_keys, akin_input *out, akin_shape *shape,
                            akin_error *err);
akin_status akin_check_vectors(const akin_input *input, const char *what, size_t most_columns,
                               akin_error *err);

/* The next three read a key that the request is known to have. This takes any type and shape. */
akin_status akin_get_input(akin_request *request, const char *key, akin_input *out,
                           akin_error *err);
akin_status akin_get_vectors(akin_request *request, const char *key, akin_input *out,
                             akin_error *err);
/* The list is known to have 1 to AKIN_MAX_FIELDS tensors. `rows` is that of the first. */
akin_status akin_get_vector_list(akin_request *request, const char *key, akin_vectors *out,
                                 akin_error *err);
/* The "inputs" of a model, which must have equally many rows. */
akin_status akin_get_model_inputs(akin_request *request, akin_vectors *out, akin_error *err);
/* Reads the tensors of "fields", and puts them in the collection's order. */
akin_status akin_get_field_vectors(akin_request *request, const akin_collection *collection,
                                   akin_vectors *out, akin_error *err);

/* Whether its client has given up on the connection, and so is free to change its tensors. */
bool akin_client_may_reuse_buffers(const akin_request *request);
