#include "daemon/request/ids.h"

#include "daemon/store/write/change.h"

#include <stdlib.h>

enum { IDS_IN_A_STEP = 512 };

static const char *flaw_of(const msgpack_object *id) {
    _Static_assert(AKIN_MAX_ID_BYTES == 4096, "the message names the limit");
    switch (id->type) {
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return NULL;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return id->via.u64 > INT64_MAX ? "is 2^63 or more; use strings for such ids" : NULL;
    case MSGPACK_OBJECT_STR:
        if (id->via.str.size == 0 || id->via.str.size > AKIN_MAX_ID_BYTES)
            return "must have 1 to 4096 bytes";
        return memchr(id->via.str.ptr, 0, id->via.str.size) ? "must not hold a NUL character"
                                                            : NULL;
    default:
        return "must be an integer or a string";
    }
}

akin_status akin_read_ids(const msgpack_object *list, const char *key, size_t first,
                          akin_id_list *out, akin_error *err) {
    *out = (akin_id_list){0};
    if (list)
        *out = (akin_id_list){true, .count = list->via.array.size, .items = list->via.array.ptr};
    for (size_t i = 0; i < out->count; i++) {
        const msgpack_object *id = &out->items[i];
        const char *flaw = flaw_of(id);
        akin_id_kind kind = id->type == MSGPACK_OBJECT_STR ? AKIN_IDS_STRING : AKIN_IDS_INTEGER;
        if (!flaw && i > 0 && kind != out->kind)
            flaw = "is of another kind than those before; use all integers or all strings";
        if (flaw)
            return akin_fail(err, AKIN_INVALID, "in \"%s\", id number %zu %s", key, first + i,
                             flaw);
        out->kind = kind;
    }
    return AKIN_OK;
}

akin_datum akin_id_at(const akin_id_list *list, size_t index) {
    if (list->integers) {
        akin_datum id = {.kind = AKIN_INTEGER};
        memcpy(&id.integer, list->integers + index * sizeof id.integer, sizeof id.integer);
        return id;
    }
    const msgpack_object *id = &list->items[index];
    if (list->kind == AKIN_IDS_STRING)
        return akin_text_datum(id->via.str);
    return (akin_datum){AKIN_INTEGER, .integer = id->via.i64};
}

typedef struct akin_wanted_rows {
    akin_id_list ids;
    bool needed;
    size_t looked_up, found;
    akin_row_list *out;
    struct akin_wanted_rows *next;
} wanted_rows;

akin_status akin_unknown_id(const akin_collection *collection, const akin_datum *id,
                            akin_error *err) {
    return akin_fail(err, AKIN_NOT_FOUND, "\"%s\" has no row with the id %s", collection->name,
                     akin_datum_quote(id).text);
}

akin_status akin_lookup_add_ids(akin_lookup *lookup, akin_id_list ids, bool needed,
                                akin_row_list *out, akin_error *err) {
    *out = (akin_row_list){calloc(ids.count + 1, sizeof(akin_row *)), ids.count};
    wanted_rows *wanted = out->rows ? malloc(sizeof *wanted) : NULL;
    if (!wanted)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu ids", ids.count);
    *wanted = (wanted_rows){.ids = ids, .needed = needed, .out = out};
    *(lookup->first ? &lookup->last->next : &lookup->first) = wanted;
    lookup->last = wanted;
    return AKIN_OK;
}

akin_status akin_lookup_add(akin_lookup *lookup, const msgpack_object *list, const char *key,
                            bool needed, akin_row_list *out, akin_error *err) {
    akin_id_list ids;
    AKIN_TRY(akin_read_ids(list, key, 0, &ids, err));
    return ids.given ? akin_lookup_add_ids(lookup, ids, needed, out, err) : AKIN_OK;
}

static void drop_first(akin_lookup *lookup) {
    wanted_rows *first = lookup->first;
    lookup->first = first->next;
    free(first);
}

akin_status akin_look_up_some(akin_lookup *lookup, const akin_snapshot *snapshot, akin_error *err) {
    const akin_collection *collection = snapshot->collection;
    for (size_t steps = 0; lookup->first && steps < IDS_IN_A_STEP; steps++) {
        wanted_rows *wanted = lookup->first;
        if (wanted->looked_up == wanted->ids.count) {
            wanted->out->count = wanted->found;
            drop_first(lookup);
            continue;
        }
        if (wanted->looked_up == 0)
            AKIN_TRY(akin_check_id_kind(collection->name, snapshot->view, wanted->ids.kind, err));
        akin_datum id = akin_id_at(&wanted->ids, wanted->looked_up++);
        const akin_row *row = akin_index_find(&collection->index, snapshot->view, &id);
        if (row)
            wanted->out->rows[wanted->found++] = row;
        else if (wanted->needed)
            return akin_unknown_id(collection, &id, err);
    }
    return AKIN_OK;
}

void akin_lookup_destroy(akin_lookup *lookup) {
    while (lookup->first)
        drop_first(lookup);
}
