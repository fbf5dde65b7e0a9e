/* Arguments that several requests take. */
#pragma once

#include "daemon/ops/request.h"

/* Lends the collection that "name" names. */
akin_status akin_get_collection(const akin_request *request, akin_collection **out,
                                akin_error *err);

/* Reads "dim", "metric", "type" and "ephemeral". */
akin_status akin_get_spec(const msgpack_object *map, akin_spec *out, akin_error *err);

/* Lends an attached buffer, having checked that it has `bytes` bytes at `offset`. */
akin_status akin_get_range(const akin_request *request, uint64_t buffer, uint64_t offset,
                           uint64_t bytes, akin_shared **out, akin_error *err);

/* The request's one tensor of vectors, valid until the request ends. */
akin_status akin_get_vectors(akin_request *request, const char *key, akin_input *out,
                             akin_error *err);
