#include "daemon/store/spec.h"

akin_spec akin_spec_with_defaults(const akin_spec *given) {
    return (akin_spec){given->dim, given->metric ? given->metric : AKIN_COSINE,
                       given->type ? given->type : AKIN_F32,
                       given->life ? given->life : AKIN_DURABLE};
}

akin_status akin_spec_check(const char *name, const akin_spec *own, const akin_spec *given,
                            akin_error *err) {
    if (given->dim)
        AKIN_TRY(akin_spec_check_dim(name, own, given->dim, "vectors", err));
    if (given->metric && given->metric != own->metric)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" has the metric %s, not %s; leave the metric out, or use another "
                         "name",
                         name, akin_metric_name(own->metric), akin_metric_name(given->metric));
    if (given->type && given->type != own->type)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" stores %s, not %s; leave the type out, or use another name", name,
                         akin_type_name(own->type), akin_type_name(given->type));
    if (given->life && given->life != own->life)
        return akin_fail(err, AKIN_INVALID, "\"%s\" is %s; leave that out, or use another name",
                         name, own->life == AKIN_DURABLE ? "not ephemeral" : "not durable");
    return AKIN_OK;
}

akin_status akin_spec_check_dim(const char *name, const akin_spec *own, size_t dim,
                                const char *what, akin_error *err) {
    if (dim == own->dim)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "wrong dimension: the %s have %zu columns, but \"%s\" has %u; use %s of the "
                     "same model, or another collection",
                     what, dim, name, own->dim, what);
}
