/* What a collection is, as opposed to what it holds. */
#pragma once

#include "daemon/engine/memory/input.h"
#include "protocol/fields.h"

typedef enum { AKIN_LIFE_UNSAID, AKIN_DURABLE, AKIN_EPHEMERAL } akin_life;

/* A member at zero has not been given. With fields, the metric and the type that are given are
 * their defaults, and a collection's own first three are those of its first field. */
typedef struct {
    uint32_t dim;
    akin_metric metric;
    akin_type type;
    akin_life life;
    akin_field_list fields;
    bool host_rows;
} akin_spec;

/* Fills in all but the dimensions. */
akin_spec akin_spec_with_defaults(const akin_spec *given);

/* That by which its hits are ordered. */
static inline akin_metric akin_spec_order(const akin_spec *spec) {
    return spec->fields.count ? AKIN_DOT : spec->metric;
}

/* Refuses a spec that disagrees with that of the collection `name` in anything that it gives. */
akin_status akin_spec_check(const char *name, const akin_spec *own, const akin_spec *given,
                            akin_error *err);
/* Checks their dimensions. `what` is "vectors" or "queries". */
akin_status akin_spec_check_vectors(const char *name, const akin_spec *own,
                                    const akin_vectors *vectors, const char *what, akin_error *err);
/* Refuses fields for a collection that has none, and their absence for one that has. */
akin_status akin_spec_check_form(const char *name, const akin_spec *own, bool has_fields,
                                 akin_error *err);
/* Puts the field's name, if it has one, before the message in *err. */
akin_status akin_spec_blame(const akin_spec *spec, size_t field, akin_error *err);
