/* Arguments that several requests take. */
#pragma once

#include "daemon/query/finder.h"
#include "daemon/request/request.h"

/* Each lends what it finds: the collection that "name" names, or that of the "model". */
akin_status akin_get_collection(const akin_request *request, akin_collection **out,
                                akin_error *err);
/* "name" may also be that of a model's collection, as it is for a backup. */
akin_status akin_get_collection_or_model(const akin_request *request, akin_collection **out,
                                         akin_error *err);
akin_status akin_get_model(const akin_request *request, akin_collection **out, akin_error *err);
/* Reads "name", which must not be that of a model's collection. */
akin_status akin_get_collection_name(const akin_request *request, char name[AKIN_NAME_BYTES],
                                     akin_error *err);

/* Reads "dim", "fields", "metric", "type", "ephemeral" and "host_rows". */
akin_status akin_get_spec(const msgpack_object *map, akin_spec *out, akin_error *err);

akin_status akin_find_field(const akin_collection *collection, const msgpack_object *name,
                            size_t *out, akin_error *err);
/* Reads "field", which is needed only where there is a choice. */
akin_status akin_get_field(const akin_request *request, const akin_collection *collection,
                           size_t *out, akin_error *err);
akin_status akin_get_weights(const akin_request *request, const akin_collection *collection,
                             double out[AKIN_MAX_FIELDS], akin_error *err);
akin_status akin_get_wish_for_field_scores(const akin_request *request,
                                           const akin_collection *collection, bool *out,
                                           akin_error *err);
akin_status akin_get_threshold(const akin_request *request, akin_question *question,
                               akin_error *err);
