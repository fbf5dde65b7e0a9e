#include "daemon/request/prepare.h"

#include "daemon/store/data/attributes.h"

#include <stdlib.h>

/* What the allocator and a list's lookup add to each filter. */
enum { FILTER_OVERHEAD = 192 };
/* What an id of "filter_ids" takes once it has been looked up, and on its way to a pass. */
enum { PACKED_ID_BYTES = 16 };

static akin_status compile(akin_request *request, const msgpack_object *where, akin_predicate **out,
                           akin_error *err) {
    return akin_predicate_compile(where, request->is_large ? &request->requester.account : NULL,
                                  out, err);
}

static akin_status read_ids_or_count(akin_request *request, const msgpack_object *value,
                                     const char *key, akin_id_list *out, akin_error *err) {
    if (!value || value->type == MSGPACK_OBJECT_ARRAY)
        return akin_read_ids(value, key, 0, out, err);
    if (!request->arguments.filter_ids || value->via.u64 > UINT32_MAX)
        return akin_fail(err, AKIN_INVALID, "\"%s\" must be a list, or a count of \"filter_ids\"",
                         key);
    *out = (akin_id_list){true, .count = value->via.u64};
    return akin_request_reserve(request, out->count * PACKED_ID_BYTES, err);
}

static akin_status read_criteria(akin_request *request, const akin_arguments *filter,
                                 akin_criteria *out, akin_error *err) {
    akin_lookup *lookup = &request->operands.lookup;
    if (filter->where) {
        AKIN_TRY(compile(request, filter->where, &out->where, err));
        AKIN_TRY(
            akin_request_reserve(request, akin_predicate_bytes(out->where) + FILTER_OVERHEAD, err));
    }
    akin_id_list ids;
    AKIN_TRY(read_ids_or_count(request, filter->only, "only", &ids, err));
    AKIN_TRY(akin_lookup_add_ids(lookup, ids, false, &out->only, err));
    AKIN_TRY(read_ids_or_count(request, filter->exclude, "exclude", &ids, err));
    return akin_lookup_add_slots(lookup, ids, &out->exclude, err);
}

static akin_status read_own_filter(akin_request *request, const msgpack_object *filter,
                                   akin_criteria *out, akin_error *err) {
    akin_arguments arguments = {0};
    if (filter->type == MSGPACK_OBJECT_NIL)
        return AKIN_OK;
    if (filter->type != MSGPACK_OBJECT_MAP)
        return akin_fail(err, AKIN_INVALID, "an item of \"filters\" must be a map or nil");
    AKIN_TRY(akin_read_keys(filter, "its filter", akin_filter_keys, NULL, &arguments, err));
    AKIN_TRY(akin_request_reserve(request, FILTER_OVERHEAD, err));
    return read_criteria(request, &arguments, out, err);
}

static akin_status read_own_filters(akin_request *request, akin_error *err) {
    akin_operands *operands = &request->operands;
    if (!request->arguments.filters)
        return AKIN_OK;
    const msgpack_object_array *filters = &request->arguments.filters->via.array;
    operands->own = calloc((size_t)filters->size + 1, sizeof *operands->own);
    if (!operands->own)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %u filters", filters->size);
    operands->own_count = filters->size;
    for (size_t i = 0; i < filters->size && !request->requester.withdrawn; i++) {
        akin_status status = read_own_filter(request, &filters->ptr[i], &operands->own[i], err);
        if (status != AKIN_OK)
            return err->retryable ? status
                                  : akin_fail(err, status, "query %zu: %s", i, err->message);
    }
    return AKIN_OK;
}

_Static_assert((int)AKIN_MAX_CHOSEN_ATTRIBUTES >= (int)AKIN_ATTRIBUTE_KEYS,
               "a request can name all of a row's attributes");

static akin_status read_pick(akin_chosen_names chosen, akin_attribute_choice *out,
                             akin_error *err) {
    out->any = chosen.any;
    if (!chosen.names)
        return AKIN_OK;
    size_t count = chosen.names->size;
    *out = (akin_attribute_choice){true, calloc(count + 1, sizeof *out->keys), count};
    if (!out->keys)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu keys", count);
    for (size_t i = 0; i < count; i++)
        out->keys[i] = akin_text_datum(chosen.names->ptr[i].via.str);
    qsort(out->keys, count, sizeof *out->keys, akin_datum_order);
    return AKIN_OK;
}

static akin_status note_places(akin_request *request, akin_error *err) {
    akin_operands *operands = &request->operands;
    size_t bytes = (operands->named.count + 1) * sizeof *operands->places;
    AKIN_TRY(akin_request_reserve(request, bytes, err));
    operands->places = malloc(bytes);
    if (!operands->places)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu ids", operands->named.count);
    akin_lookup_note_places(&operands->lookup, operands->places);
    return AKIN_OK;
}

akin_status akin_prepare_read(akin_request *request, akin_error *err) {
    akin_operands *operands = &request->operands;
    const akin_arguments *arguments = &request->arguments;
    bool lists_pairs = arguments->pairs && arguments->pairs->type == MSGPACK_OBJECT_ARRAY;
    AKIN_TRY(read_pick(arguments->wanted_attributes, &operands->pick, err));
    akin_id_list named;
    AKIN_TRY(akin_read_ids(lists_pairs ? arguments->pairs : arguments->ids,
                           lists_pairs ? "pairs" : "ids", 0, &named, err));
    AKIN_TRY(akin_lookup_add_ids(&operands->lookup, named, !arguments->skip_unknown,
                                 &operands->named, err));
    if (arguments->skip_unknown)
        AKIN_TRY(note_places(request, err));
    AKIN_TRY(read_own_filters(request, err));
    return read_criteria(request, arguments, &operands->criteria, err);
}

typedef struct {
    akin_id_list ids;
    const msgpack_object_array *attributes;
    size_t first;
    akin_budget *budget;
    msgpack_sbuffer packed;
} row_source;

static akin_status fill_row(row_source *from, akin_change *change, size_t index, akin_error *err) {
    akin_datum id = from->ids.given ? akin_id_at(&from->ids, index) : (akin_datum){0};
    if (from->attributes &&
        akin_attributes_pack(&from->attributes->ptr[index], &from->packed, err) != AKIN_OK)
        return akin_fail(err, err->status, "the attributes of row %zu %s", from->first + index,
                         err->message);
    return akin_row_init(&change->rows[index], &id, from->packed.data, from->packed.size,
                         from->budget, akin_change_budget_use(change->kind), err);
}

static akin_status read_rows(akin_request *request, akin_change_kind kind, akin_error *err) {
    akin_operands *operands = &request->operands;
    row_source from = {.first = operands->first_row, .budget = &request->service->resources.budget};
    AKIN_TRY(akin_read_ids(request->arguments.ids, "ids", from.first, &from.ids, err));
    if (request->arguments.attributes)
        from.attributes = &request->arguments.attributes->via.array;
    size_t rows = from.attributes ? from.attributes->size : from.ids.count;
    /* Where the lists differ in length, akin_take_rows names the one that is wrong. */
    if (from.ids.given ? from.ids.count != rows : !from.attributes)
        return AKIN_OK;

    AKIN_TRY(akin_change_new(kind, rows, from.budget, &operands->rows, err));
    operands->rows->ids = from.ids.kind;
    akin_status status = AKIN_OK;
    for (size_t i = 0; i < rows && status == AKIN_OK && !request->requester.withdrawn; i++)
        status = fill_row(&from, operands->rows, i, err);
    msgpack_sbuffer_destroy(&from.packed);
    return status;
}

/* Makes the one row of an update by filter. */
static akin_status read_new_values(const msgpack_object *set, akin_change *change,
                                   akin_budget *budget, akin_error *err) {
    msgpack_sbuffer packed = {0};
    akin_status status = akin_attributes_pack(set, &packed, err);
    if (status == AKIN_OK)
        status = akin_row_init(change->rows, &(akin_datum){0}, packed.data, packed.size, budget,
                               akin_change_budget_use(change->kind), err);
    else
        akin_error_set(err, status, "the attributes to set %s", err->message);
    msgpack_sbuffer_destroy(&packed);
    return status;
}

/* Reads the change that a filter makes: an update of this kind if there is "set", else a
 * deletion. */
static akin_status read_filtered(akin_request *request, akin_change_kind kind, akin_error *err) {
    const msgpack_object *set = request->arguments.set;
    akin_budget *budget = &request->service->resources.budget;
    akin_change **change = &request->operands.filtered;
    akin_predicate *condition;
    AKIN_TRY(akin_change_new(set ? kind : AKIN_DELETE_WHERE, set != NULL, budget, change, err));
    if (set)
        AKIN_TRY(read_new_values(set, *change, budget, err));
    AKIN_TRY(compile(request, request->arguments.where, &condition, err));
    return akin_change_set_predicate(*change, condition, budget, err);
}

static akin_status read_changes(akin_request *request, akin_change_kind kind, akin_error *err) {
    const akin_budget *budget = &request->service->resources.budget;
    const akin_account *connection = request->requester.account.parent;
    if (request->arguments.where)
        AKIN_TRY(read_filtered(request, kind, err));
    AKIN_TRY(read_rows(request, kind, err));
    AKIN_TRY(akin_change_borrow(request->operands.filtered, budget, connection, err));
    return akin_change_borrow(request->operands.rows, budget, connection, err);
}

akin_status akin_prepare_change(akin_request *request, akin_change_kind kind, akin_error *err) {
    akin_status status = read_changes(request, kind, err);
    /* The operands are freed at once, since the request may now wait for memory, and others may
     * need what it holds. */
    if (status != AKIN_OK)
        akin_operands_destroy(&request->operands, &request->service->resources.budget);
    return status;
}

static akin_status check_length(const msgpack_object *list, const char *key, size_t rows,
                                akin_error *err) {
    if (!list || list->via.array.size == rows)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "\"%s\" has %u items for %zu rows; give one for each row",
                     key, list->via.array.size, rows);
}

akin_status akin_take_rows(akin_request *request, akin_change_kind kind, size_t vectors,
                           akin_change **out, akin_error *err) {
    const akin_arguments *arguments = &request->arguments;
    bool has_vectors = kind == AKIN_UPSERT || kind == AKIN_REPLACE_VECTORS;
    size_t rows = has_vectors ? vectors : arguments->ids->via.array.size;
    AKIN_TRY(check_length(arguments->ids, "ids", rows, err));
    AKIN_TRY(check_length(arguments->attributes, "attributes", rows, err));
    *out = request->operands.rows;
    request->operands.rows = NULL;
    return *out ? AKIN_OK
                : akin_change_new(kind, rows, &request->service->resources.budget, out, err);
}

akin_change *akin_take_filtered(akin_request *request) {
    akin_change *change = request->operands.filtered;
    request->operands.filtered = NULL;
    return change;
}
