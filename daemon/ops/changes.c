#include "daemon/ops/changes.h"

#include "daemon/ops/ids.h"
#include "daemon/store/data/attributes.h"

typedef struct {
    akin_id_list ids;
    const msgpack_object_array *attributes;
    size_t first;
    akin_budget *budget;
    msgpack_sbuffer packed;
} source;

static akin_status fill_row(source *from, akin_change *change, size_t index, akin_error *err) {
    akin_datum id = from->ids.given ? akin_id_at(&from->ids, index) : (akin_datum){0};
    if (from->attributes &&
        akin_attributes_pack(&from->attributes->ptr[index], &from->packed, err) != AKIN_OK)
        return akin_fail(err, err->status, "the attributes of row %zu %s", from->first + index,
                         err->message);
    return akin_row_describe(&change->rows[index], &id, from->packed.data, from->packed.size,
                             from->budget, akin_use_of(change->kind), err);
}

static akin_status check_length(const char *key, size_t length, size_t rows, akin_error *err) {
    if (length == rows)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "\"%s\" has %zu items for %zu rows; give one for each row",
                     key, length, rows);
}

akin_status akin_get_change(const akin_request *request, akin_change_kind kind, size_t rows,
                            size_t first, akin_change **out, akin_error *err) {
    source from = {.first = first, .budget = &request->service->resources.budget};
    AKIN_TRY(akin_get_ids(request->body, "ids", first, &from.ids, err));
    AKIN_TRY(akin_get_list(request->body, "attributes", &from.attributes, err));
    rows = kind == AKIN_UPSERT ? rows : from.ids.count;
    if (from.ids.given)
        AKIN_TRY(check_length("ids", from.ids.count, rows, err));
    if (from.attributes)
        AKIN_TRY(check_length("attributes", from.attributes->size, rows, err));

    akin_change *change;
    AKIN_TRY(akin_change_new(kind, rows, from.budget, &change, err));
    change->ids = from.ids.kind;
    akin_status status = AKIN_OK;
    for (size_t i = 0; (from.ids.given || from.attributes) && i < rows && status == AKIN_OK; i++)
        status = fill_row(&from, change, i, err);
    msgpack_sbuffer_destroy(&from.packed);
    if (status == AKIN_OK)
        *out = change;
    else
        akin_changes_free(change, from.budget, NULL);
    return status;
}

akin_status akin_get_deletion(const akin_request *request, const char *key, akin_change **out,
                              akin_error *err) {
    const msgpack_object *where = akin_find(request->body, key);
    akin_budget *budget = &request->service->resources.budget;
    akin_condition *condition;
    if (!where)
        return AKIN_OK;
    AKIN_TRY(akin_condition_compile(where, &condition, err));
    akin_status status = akin_change_new(AKIN_DELETE_WHERE, 0, budget, out, err);
    if (status == AKIN_OK)
        akin_change_set_condition(*out, condition, budget);
    else
        akin_condition_free(condition);
    return status;
}
