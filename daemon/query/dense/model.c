#include "daemon/query/dense/model.h"

#include <stdio.h>

akin_status akin_name_model(const char *name, akin_model_name *out, akin_error *err) {
    size_t length = (size_t)snprintf(out->text, sizeof out->text, AKIN_MODEL_PREFIX "%s", name);
    if (length < sizeof out->text && akin_check_name(name, NULL) == AKIN_OK)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "\"%s\" cannot name a model; use 1 to %zu ASCII letters, digits, '_', '-' and "
                     "'.', starting with neither of the last two",
                     name, sizeof out->text - sizeof AKIN_MODEL_PREFIX);
}

akin_status akin_model_find(akin_catalog *catalog, const char *name, akin_collection **out,
                            akin_error *err) {
    akin_model_name own;
    AKIN_TRY(akin_name_model(name, &own, err));
    akin_status status = akin_catalog_find(catalog, own.text, out, err);
    if (status != AKIN_NOT_FOUND)
        return status;
    return akin_fail(err, status, "no model named \"%s\"; `akin model list` shows those that exist",
                     name);
}

static akin_status check_inputs(const char *name, const akin_field_list *experts,
                                const akin_vectors *inputs, akin_error *err) {
    size_t columns = 0;
    for (size_t i = 0; i < experts->count; i++)
        columns += experts->of[i].dim;
    if (inputs->count == 1 && inputs->of[0].dim == columns)
        return AKIN_OK;
    if (inputs->count != experts->count)
        return akin_fail(
            err, AKIN_INVALID,
            "the model \"%s\" takes an input for each of its %u experts, or one with all "
            "%zu columns; it was given %zu, the first with %zu columns",
            name, experts->count, columns, inputs->count, inputs->of[0].dim);
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->of[i].dim != experts->of[i].dim)
            return akin_fail(
                err, AKIN_INVALID,
                "input %zu has %zu columns, but expert.%zu of the model \"%s\" takes %u; "
                "give the inputs in the experts' order",
                i, inputs->of[i].dim, i, name, experts->of[i].dim);
    return AKIN_OK;
}

akin_status akin_model_scan(akin_snapshot model, const akin_vectors *inputs, akin_matrix_scan *scan,
                            akin_error *err) {
    const char *name = akin_without_model_prefix(model.collection->name);
    const akin_field_list *experts = &model.collection->spec.fields;
    size_t rows = model.view->live->rows;
    if (akin_spec_is_plain(&model.collection->spec) || rows == 0 || rows > AKIN_MAX_DIM)
        return akin_fail(err, AKIN_DAMAGED, "the file of \"%s\" holds no model; drop it", name);
    AKIN_TRY(check_inputs(name, experts, inputs, err));
    scan->queries = *inputs;
    scan->rows = rows;
    scan->noun = "row";
    scan->job.job.kind = &akin_fuse_kind;
    scan->job.table = &model.collection->table;
    scan->job.mask = model.view->live;
    scan->job.field_count = experts->count;
    scan->job.metric = AKIN_DOT;
    return AKIN_OK;
}
