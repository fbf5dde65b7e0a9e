/* What a collection is, as opposed to what it holds. */
#pragma once

#include "protocol/error.h"

typedef enum { AKIN_LIFE_UNSAID, AKIN_DURABLE, AKIN_EPHEMERAL } akin_life;

/* A member at zero has not been given. */
typedef struct {
    uint32_t dim;
    akin_metric metric;
    akin_type type;
    akin_life life;
} akin_spec;

/* Fills in all but the dimension. */
akin_spec akin_spec_with_defaults(const akin_spec *given);

/* Refuses a spec that disagrees with that of the collection `name` in anything that it gives. */
akin_status akin_spec_check(const char *name, const akin_spec *own, const akin_spec *given,
                            akin_error *err);
/* `what` is "vectors" or "queries". */
akin_status akin_spec_check_dim(const char *name, const akin_spec *own, size_t dim,
                                const char *what, akin_error *err);
