/* A collection's schema: its fields, and how it is stored. */
#pragma once

#include "daemon/store/fields/kind.h"

typedef enum { AKIN_DURABILITY_UNSET, AKIN_DURABLE, AKIN_EPHEMERAL } akin_durability;

/* There is always a field. In a spec that a request gives, what is zero has been left out, and a
 * field with neither a name nor a dimension stands for each field that the collection has. */
typedef struct {
    akin_field_list fields;
    akin_durability durability;
    bool host_rows;
} akin_spec;

static inline akin_field_list akin_plain_fields(uint32_t dim, akin_metric metric, akin_type type) {
    return (akin_field_list){1, {{.dim = dim, .metric = metric, .type = type}}};
}

/* Requests, replies and files list no fields for a plain collection. Its rows cannot lack their
 * vector, and its scores are those of its metric, with no weight. */
static inline bool akin_spec_is_plain(const akin_spec *spec) {
    return !spec->fields.of[0].name[0];
}

/* Returns the metric that orders hits. A weighted sum over fields is ordered like a dot product. */
static inline akin_metric akin_spec_order_metric(const akin_spec *spec) {
    return akin_spec_is_plain(spec) ? spec->fields.of[0].metric : AKIN_DOT;
}

void akin_spec_fill_in(akin_spec *spec, akin_metric metric, akin_type type);

/* Fails if anything that `given` sets differs from `own`, the spec of the collection `name`. */
akin_status akin_spec_check(const char *name, const akin_spec *own, const akin_spec *given,
                            akin_error *err);
/* Checks the vectors' shapes. `what` is "vectors" or "queries", for the message. */
akin_status akin_spec_check_vectors(const char *name, const akin_spec *own,
                                    const akin_vectors *vectors, const char *what, akin_error *err);
/* Fails unless the request names fields exactly if the collection's have names. */
akin_status akin_spec_check_has_fields(const char *name, const akin_spec *own, bool has_fields,
                                       akin_error *err);
akin_status akin_spec_name_field(const akin_spec *spec, size_t field, akin_error *err);
