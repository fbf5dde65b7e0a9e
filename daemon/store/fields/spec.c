#include "daemon/store/fields/spec.h"

void akin_spec_fill_in(akin_spec *spec, akin_metric metric, akin_type type) {
    akin_field_list *fields = &spec->fields;
    for (akin_field *field = fields->of; field < fields->of + fields->count; field++) {
        field->metric = field->metric ? field->metric : metric;
        field->type = field->type ? field->type : type;
    }
}

akin_status akin_spec_check(const char *name, const akin_spec *own, const akin_spec *given,
                            akin_error *err) {
    const akin_field_list *listed = &given->fields;
    bool has_names = !akin_spec_is_plain(given);
    if (listed->of[0].dim)
        AKIN_TRY(akin_spec_check_has_fields(name, own, has_names, err));
    for (size_t i = 0; i < own->fields.count; i++) {
        const akin_field *field = &own->fields.of[i];
        size_t at = has_names ? akin_fields_find(listed, field->name, strlen(field->name)) : 0;
        if (has_names && (listed->count != own->fields.count || at == listed->count))
            return akin_fail(err, AKIN_INVALID,
                             "\"%s\" has other fields, namely %s; use those, or another name", name,
                             akin_fields_names(&own->fields).text);
        if (akin_kind_of(field)->check_spec(name, field, &listed->of[at], err) != AKIN_OK)
            return akin_spec_name_field(own, i, err);
    }
    if (given->durability && given->durability != own->durability)
        return akin_fail(err, AKIN_INVALID, "\"%s\" is %s; leave that out, or use another name",
                         name, own->durability == AKIN_DURABLE ? "not ephemeral" : "not durable");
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
    for (size_t i = 0; i < own->fields.count; i++) {
        const akin_field *field = &own->fields.of[i];
        if (vectors->of[i].dim &&
            akin_kind_of(field)->check_input(name, field, &vectors->of[i], what, err) != AKIN_OK)
            return akin_spec_name_field(own, i, err);
    }
    return AKIN_OK;
}

akin_status akin_spec_check_has_fields(const char *name, const akin_spec *own, bool has_fields,
                                       akin_error *err) {
    if (has_fields != akin_spec_is_plain(own))
        return AKIN_OK;
    if (has_fields)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has one vector to a row, and no fields", name);
    return akin_fail(err, AKIN_INVALID, "\"%s\" has fields, so say which is meant: %s", name,
                     akin_fields_names(&own->fields).text);
}

akin_status akin_spec_name_field(const akin_spec *spec, size_t field, akin_error *err) {
    const char *name = spec->fields.of[field].name;
    if (name[0])
        akin_error_set(err, err->status, "field \"%s\": %s", name, err->message);
    return err->status;
}
