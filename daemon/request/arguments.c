#include "daemon/request/arguments.h"

#include "daemon/query/dense/model.h"

akin_status akin_get_collection(const akin_request *request, akin_collection **out,
                                akin_error *err) {
    char name[AKIN_NAME_BYTES];
    AKIN_TRY(akin_get_collection_name(request, name, err));
    return akin_catalog_find(&request->service->catalog, name, out, err);
}

akin_status akin_get_collection_or_model(const akin_request *request, akin_collection **out,
                                         akin_error *err) {
    char name[AKIN_NAME_BYTES] = "";
    AKIN_TRY(akin_get_text(request->body, "name", name, sizeof name, err));
    return akin_catalog_find(&request->service->catalog, name, out, err);
}

akin_status akin_get_collection_name(const akin_request *request, char name[AKIN_NAME_BYTES],
                                     akin_error *err) {
    name[0] = 0;
    AKIN_TRY(akin_get_text(request->body, "name", name, AKIN_NAME_BYTES, err));
    return akin_names_a_model(name) ? akin_check_name(name, err) : AKIN_OK;
}

akin_status akin_get_model(const akin_request *request, akin_collection **out, akin_error *err) {
    char name[AKIN_NAME_BYTES] = "";
    AKIN_TRY(akin_get_text(request->body, "model", name, sizeof name, err));
    return akin_model_find(&request->service->catalog, name, out, err);
}

static akin_status read_field(const msgpack_object *map, akin_field_list *fields, akin_error *err) {
    static const akin_key keys[] = {
        {"name", true}, {"dim", true}, {"metric", false}, {"type", false}, {0}};
    char name[2 * AKIN_FIELD_NAME_BYTES] = "";
    uint64_t dim = 0;
    akin_field field = {0};
    if (map->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "an item of \"fields\" must be a map");
    AKIN_TRY(akin_check_keys(map, "a field", keys, NULL, err));
    AKIN_TRY(akin_get_text(map, "name", name, sizeof name, err));
    AKIN_TRY(akin_get_uint(map, "dim", 1, AKIN_MAX_DIM, &dim, err));
    AKIN_TRY(akin_get_metric(map, "metric", &field.metric, err));
    AKIN_TRY(akin_get_type(map, "type", &field.type, err));
    return akin_fields_add(fields, name, dim, field.metric, field.type, err);
}

static akin_status read_fields(const msgpack_object *map, akin_field_list *out, akin_error *err) {
    const msgpack_object_array *list = NULL;
    AKIN_TRY(akin_get_list(map, "fields", &list, err));
    if (list && (list->size == 0 || akin_find(map, "dim")))
        return akin_fail(err, AKIN_INVALID, "give either \"dim\", or 1 to %d \"fields\"",
                         AKIN_MAX_FIELDS);
    for (size_t i = 0; list && i < list->size; i++)
        AKIN_TRY(read_field(&list->ptr[i], out, err));
    return AKIN_OK;
}

akin_status akin_get_spec(const msgpack_object *map, akin_spec *out, akin_error *err) {
    akin_spec spec = {0};
    uint64_t dim = 0;
    AKIN_TRY(akin_get_uint(map, "dim", 1, AKIN_MAX_DIM, &dim, err));
    AKIN_TRY(akin_get_metric(map, "metric", &spec.metric, err));
    AKIN_TRY(akin_get_type(map, "type", &spec.type, err));
    bool ephemeral = false;
    AKIN_TRY(akin_get_bool(map, "ephemeral", &ephemeral, err));
    if (akin_find(map, "ephemeral"))
        spec.life = ephemeral ? AKIN_EPHEMERAL : AKIN_DURABLE;
    AKIN_TRY(akin_get_bool(map, "host_rows", &spec.host_rows, err));
    if (spec.type == AKIN_F64 || spec.type == AKIN_I64)
        return akin_fail(err, AKIN_INVALID,
                         "rows cannot be stored as %s; use f32, f16, bf16, f8, i8 or u8",
                         akin_type_name(spec.type));
    AKIN_TRY(read_fields(map, &spec.fields, err));
    spec.dim = (uint32_t)dim;
    *out = spec;
    return AKIN_OK;
}

akin_status akin_find_field(const akin_collection *collection, const msgpack_object *name,
                            size_t *out, akin_error *err) {
    const akin_field_list *fields = &collection->spec.fields;
    AKIN_TRY(akin_spec_check_form(collection->name, &collection->spec, true, err));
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
    const msgpack_object *name = akin_find(request->body, "field");
    *out = 0;
    if (name)
        return akin_find_field(collection, name, out, err);
    return collection->table.field_count > 1
               ? akin_spec_check_form(collection->name, &collection->spec, false, err)
               : AKIN_OK;
}

akin_status akin_get_weights(const akin_request *request, const akin_collection *collection,
                             double out[AKIN_MAX_FIELDS], akin_error *err) {
    const msgpack_object *map = NULL;
    AKIN_TRY(akin_get_map(request->body, "weights", &map, err));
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

akin_status akin_get_wish_for_field_scores(const akin_request *request,
                                           const akin_collection *collection, bool *out,
                                           akin_error *err) {
    AKIN_TRY(akin_get_bool(request->body, "field_scores", out, err));
    return *out ? akin_spec_check_form(collection->name, &collection->spec, true, err) : AKIN_OK;
}

akin_status akin_get_threshold(const akin_request *request, akin_question *question,
                               akin_error *err) {
    double threshold = 0;
    AKIN_TRY(akin_get_number(request->body, "threshold", -DBL_MAX, DBL_MAX, &threshold, err));
    question->has_threshold = akin_find(request->body, "threshold") != NULL;
    question->threshold = akin_round_score(threshold);
    return AKIN_OK;
}
