/* A collection's schema: the dimensions, metrics and types of its vectors, and how it is stored. */
#pragma once

#include "daemon/engine/memory/input.h"
#include "protocol/fields.h"

typedef enum { AKIN_DURABILITY_UNSET, AKIN_DURABLE, AKIN_EPHEMERAL } akin_durability;

/* A member that is zero has not been given. With fields, a given `metric` and `type` are the
 * fields' defaults, and an existing collection has the `dim`, `metric` and `type` of its first
 * field. */
typedef struct {
    uint32_t dim;
    akin_metric metric;
    akin_type type;
    akin_durability life;
    akin_field_list fields;
    bool host_rows;
} akin_spec;

/* Returns the spec with defaults for everything that is not given, except dimensions. */
akin_spec akin_spec_with_defaults(const akin_spec *given);

/* Returns the metric that orders hits. A weighted sum over fields is ordered like a dot product. */
static inline akin_metric akin_spec_order_metric(const akin_spec *spec) {
    return spec->fields.count ? AKIN_DOT : spec->metric;
}

/* Fails if anything that `given` sets differs from `own`, the spec of the collection `name`. */
akin_status akin_spec_check(const char *name, const akin_spec *own, const akin_spec *given,
                            akin_error *err);
/* Checks the vectors' dimensions. `what` is "vectors" or "queries", for the message. */
akin_status akin_spec_check_vectors(const char *name, const akin_spec *own,
                                    const akin_vectors *vectors, const char *what, akin_error *err);
/* Fails unless the request and the collection agree on whether there are fields. */
akin_status akin_spec_check_has_fields(const char *name, const akin_spec *own, bool has_fields,
                                       akin_error *err);
/* Prefixes the message in *err with the field's name, if the collection has fields. */
akin_status akin_spec_name_field(const akin_spec *spec, size_t field, akin_error *err);
