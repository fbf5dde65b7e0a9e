/* Resolves the arguments that name something in the daemon: collections, models and fields. */
#pragma once

#include "daemon/request/request.h"

/* Each lends what it finds: the collection that "name" names, or that of the "model". */
akin_status akin_get_collection(const akin_request *request, akin_collection **out,
                                akin_error *err);
/* Here "name" may also be that of a model's collection, as it is for a backup. */
akin_status akin_get_collection_or_model(const akin_request *request, akin_collection **out,
                                         akin_error *err);
akin_status akin_get_model(const akin_request *request, akin_collection **out, akin_error *err);
/* Fails if "name" is that of a model's collection. */
akin_status akin_refuse_model_name(const akin_request *request, akin_error *err);

/* The collection that the keys of `create` describe, or those of a write's map "create". */
akin_status akin_get_spec(const akin_request *request, akin_spec *out, akin_error *err);

akin_status akin_find_field(const akin_collection *collection, const msgpack_object *name,
                            size_t *out, akin_error *err);
/* Resolves "field", which is needed only if the collection has several. */
akin_status akin_get_field(const akin_request *request, const akin_collection *collection,
                           size_t *out, akin_error *err);
akin_status akin_vectors_for_field(const akin_request *request, const akin_collection *collection,
                                   akin_input input, akin_vectors *out, akin_error *err);
/* Resolves "weights". Like those, "field_scores" is refused for a collection without fields. */
akin_status akin_get_weights(const akin_request *request, const akin_collection *collection,
                             double out[AKIN_MAX_FIELDS], akin_error *err);
