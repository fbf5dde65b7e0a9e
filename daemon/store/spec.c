#include "daemon/store/spec.h"
#include "protocol/requests.h"

static akin_field with_defaults(akin_field field, const akin_spec *spec) {
    field.metric = field.metric ? field.metric : spec->metric;
    field.type = field.type ? field.type : spec->type;
    return field;
}

akin_spec akin_spec_with_defaults(const akin_spec *given) {
    akin_spec spec = *given;
    spec.metric = spec.metric ? spec.metric : AKIN_DEFAULT_METRIC;
    spec.type = spec.type ? spec.type : AKIN_DEFAULT_TYPE;
    spec.life = spec.life ? spec.life : AKIN_DURABLE;
    for (size_t i = 0; i < spec.fields.count; i++)
        spec.fields.of[i] = with_defaults(spec.fields.of[i], &spec);
    if (spec.fields.count) {
        spec.dim = spec.fields.of[0].dim;
        spec.metric = spec.fields.of[0].metric;
        spec.type = spec.fields.of[0].type;
    }
    return spec;
}

static akin_status check_dim(const char *name, uint32_t own, size_t dim, const char *what,
                             akin_error *err) {
    if (dim == own)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "wrong dimension: the %s have %zu columns, but \"%s\" has %u; use %s of the "
                     "same model, or another collection",
                     what, dim, name, own, what);
}

static akin_status check_field(const char *name, const akin_field *own, const akin_field *given,
                               akin_error *err) {
    if (given->dim)
        AKIN_TRY(check_dim(name, own->dim, given->dim, "vectors", err));
    if (given->metric && given->metric != own->metric)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" has the metric %s, not %s; leave the metric out, or use another "
                         "name",
                         name, akin_metric_name(own->metric), akin_metric_name(given->metric));
    if (given->type && given->type != own->type)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" stores %s, not %s; leave the type out, or use another name", name,
                         akin_type_name(own->type), akin_type_name(given->type));
    return AKIN_OK;
}

static akin_status check_fields(const char *name, const akin_spec *own, const akin_spec *given,
                                akin_error *err) {
    const akin_field_list *listed = &given->fields;
    for (size_t i = 0; i < own->fields.count; i++) {
        const akin_field *field = &own->fields.of[i];
        size_t at = akin_fields_find(listed, field->name, strlen(field->name));
        if (listed->count && (listed->count != own->fields.count || at == listed->count))
            return akin_fail(err, AKIN_INVALID,
                             "\"%s\" has other fields, namely %s; use those, or another name", name,
                             akin_fields_names(&own->fields).text);
        akin_field wanted = with_defaults(listed->count ? listed->of[at] : (akin_field){0}, given);
        if (check_field(name, field, &wanted, err) != AKIN_OK)
            return akin_spec_name_field(own, i, err);
    }
    return AKIN_OK;
}

akin_status akin_spec_check(const char *name, const akin_spec *own, const akin_spec *given,
                            akin_error *err) {
    if (given->dim || given->fields.count)
        AKIN_TRY(akin_spec_check_has_fields(name, own, given->fields.count, err));
    if (own->fields.count)
        AKIN_TRY(check_fields(name, own, given, err));
    else
        AKIN_TRY(check_field(name, &(akin_field){"", own->dim, own->metric, own->type},
                             &(akin_field){"", given->dim, given->metric, given->type}, err));
    if (given->life && given->life != own->life)
        return akin_fail(err, AKIN_INVALID, "\"%s\" is %s; leave that out, or use another name",
                         name, own->life == AKIN_DURABLE ? "not ephemeral" : "not durable");
    if (given->host_rows && !own->host_rows)
        return akin_fail(err, AKIN_INVALID,
                         "\"%s\" was created without host rows; leave that out, or use another "
                         "name",
                         name);
    return AKIN_OK;
}

akin_status akin_spec_check_vectors(const char *name, const akin_spec *own,
                                    const akin_vectors *vectors, const char *what,
                                    akin_error *err) {
    if (!own->fields.count)
        return check_dim(name, own->dim, vectors->of[0].dim, what, err);
    for (size_t i = 0; i < own->fields.count; i++)
        if (vectors->of[i].dim &&
            check_dim(name, own->fields.of[i].dim, vectors->of[i].dim, what, err) != AKIN_OK)
            return akin_spec_name_field(own, i, err);
    return AKIN_OK;
}

akin_status akin_spec_check_has_fields(const char *name, const akin_spec *own, bool has_fields,
                                       akin_error *err) {
    if (has_fields && !own->fields.count)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has one vector to a row, and no fields", name);
    if (!has_fields && own->fields.count)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has fields, so say which is meant: %s", name,
                         akin_fields_names(&own->fields).text);
    return AKIN_OK;
}

akin_status akin_spec_name_field(const akin_spec *spec, size_t field, akin_error *err) {
    if (spec->fields.count)
        akin_error_set(err, err->status, "field \"%s\": %s", spec->fields.of[field].name,
                       err->message);
    return err->status;
}
