#include "daemon/request/arguments.h"

#include "daemon/query/dense/model.h"

_Static_assert(sizeof((akin_arguments){0}).name == AKIN_NAME_BYTES, "the table allows every name");

akin_status akin_refuse_model_name(const akin_request *request, akin_error *err) {
    const char *name = request->arguments.name;
    return akin_names_a_model(name) ? akin_check_name(name, err) : AKIN_OK;
}

akin_status akin_get_collection(const akin_request *request, akin_collection **out,
                                akin_error *err) {
    AKIN_TRY(akin_refuse_model_name(request, err));
    return akin_get_collection_or_model(request, out, err);
}

akin_status akin_get_collection_or_model(const akin_request *request, akin_collection **out,
                                         akin_error *err) {
    return akin_catalog_find(&request->service->catalog, request->arguments.name, out, err);
}

akin_status akin_get_model(const akin_request *request, akin_collection **out, akin_error *err) {
    return akin_model_find(&request->service->catalog, request->arguments.model, out, err);
}

static akin_status read_field(const msgpack_object *map, akin_field_list *fields, akin_error *err) {
    akin_arguments field = {0};
    if (map->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "an item of \"fields\" must be a map");
    AKIN_TRY(akin_read_keys(map, "a field", akin_field_keys, NULL, &field, err));
    return akin_fields_add(fields, field.name, field.dim, field.metric, field.type, err);
}

akin_status akin_get_spec(const akin_request *request, akin_spec *out, akin_error *err) {
    const akin_arguments *arguments = &request->arguments;
    const msgpack_object *fields = arguments->field_specs;
    *out = (akin_spec){.host_rows = arguments->host_rows};
    /* An absent "ephemeral" suits any existing collection, unlike one that is false. */
    if (akin_find(arguments->create ? arguments->create : request->body, "ephemeral"))
        out->durability = arguments->ephemeral ? AKIN_EPHEMERAL : AKIN_DURABLE;
    if (arguments->type == AKIN_F64 || arguments->type == AKIN_I64)
        return akin_fail(err, AKIN_INVALID,
                         "rows cannot be stored as %s; use f32, f16, bf16, f8, i8 or u8",
                         akin_type_name(arguments->type));
    if (fields && arguments->dim)
        return akin_fail(err, AKIN_INVALID, "give either \"dim\", or 1 to %d \"fields\"",
                         AKIN_MAX_FIELDS);
    for (size_t i = 0; fields && i < fields->via.array.size; i++)
        AKIN_TRY(read_field(&fields->via.array.ptr[i], &out->fields, err));
    if (!out->fields.count)
        out->fields = akin_plain_fields((uint32_t)arguments->dim, 0, 0);
    akin_spec_fill_in(out, arguments->metric, arguments->type);
    return AKIN_OK;
}

akin_status akin_find_field(const akin_collection *collection, const msgpack_object *name,
                            size_t *out, akin_error *err) {
    const akin_field_list *fields = &collection->spec.fields;
    AKIN_TRY(akin_spec_check_has_fields(collection->name, &collection->spec, true, err));
    msgpack_object_str text =
        name->type == MSGPACK_OBJECT_STR ? name->via.str : (msgpack_object_str){0, ""};
    *out = akin_fields_find(fields, text.ptr, text.size);
    if (*out < fields->count)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "\"%s\" has no field \"%.*s\"; it has %s", collection->name,
                     (int)akin_min(text.size, 80), text.ptr, akin_fields_names(fields).text);
}

akin_status akin_get_field(const akin_request *request, const akin_collection *collection,
                           size_t *out, akin_error *err) {
    const msgpack_object *name = request->arguments.field;
    *out = 0;
    if (name)
        return akin_find_field(collection, name, out, err);
    return collection->spec.fields.count > 1
               ? akin_spec_check_has_fields(collection->name, &collection->spec, false, err)
               : AKIN_OK;
}

akin_status akin_vectors_for_field(const akin_request *request, const akin_collection *collection,
                                   akin_input input, akin_vectors *out, akin_error *err) {
    size_t field;
    AKIN_TRY(akin_get_field(request, collection, &field, err));
    *out = (akin_vectors){input.rows, .count = collection->spec.fields.count};
    out->of[field] = input;
    return AKIN_OK;
}

akin_status akin_get_weights(const akin_request *request, const akin_collection *collection,
                             double out[AKIN_MAX_FIELDS], akin_error *err) {
    const msgpack_object *map = request->arguments.weights;
    if (request->arguments.query.field_scores)
        AKIN_TRY(akin_spec_check_has_fields(collection->name, &collection->spec, true, err));
    for (size_t i = 0; i < AKIN_MAX_FIELDS; i++)
        out[i] = 1;
    for (size_t i = 0, field, seen = 0; map && i < map->via.map.size; i++) {
        AKIN_TRY(akin_find_field(collection, &map->via.map.ptr[i].key, &field, err));
        const char *name = collection->spec.fields.of[field].name;
        if (seen >> field & 1)
            return akin_fail(err, AKIN_INVALID, "\"%s\" has two weights", name);
        seen |= (size_t)1 << field;
        if (akin_get_number(map, name, 0, AKIN_MAX_MAGNITUDE, &out[field], err) != AKIN_OK)
            return akin_fail(err, err->status, "the weight of %s", err->message);
    }
    return AKIN_OK;
}
