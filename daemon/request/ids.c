#include "daemon/request/ids.h"

#include "daemon/store/write/change.h"
#include "daemon/util/prefetch.h"

#include <stdlib.h>

enum { IDS_IN_A_STEP = 512, COPIES_FOR_A_LOOKUP = 32 };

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
    size_t looked_up;
    const akin_row **rows; /* One of these two is filled. */
    akin_row_slots *slots;
    uint32_t *places; /* Optional. */
    size_t *count;    /* Of the ids at first. Once their lookup has begun, of those found. */
    struct akin_wanted_rows *next;
} wanted_rows;

akin_status akin_unknown_id(const akin_collection *collection, const akin_datum *id,
                            akin_error *err) {
    return akin_fail(err, AKIN_NOT_FOUND, "\"%s\" has no row with the id %s", collection->name,
                     akin_datum_quote(id).text);
}

static akin_status add(akin_lookup *lookup, wanted_rows list, akin_error *err) {
    wanted_rows *wanted =
        list.rows || (list.slots && list.slots->slots) ? malloc(sizeof *wanted) : NULL;
    if (!wanted)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu ids", list.ids.count);
    *wanted = list;
    *list.count = list.ids.count;
    *(lookup->first ? &lookup->last->next : &lookup->first) = wanted;
    lookup->last = wanted;
    return AKIN_OK;
}

akin_status akin_lookup_add_ids(akin_lookup *lookup, akin_id_list ids, bool needed,
                                akin_row_list *out, akin_error *err) {
    if (!ids.given)
        return AKIN_OK;
    out->rows = calloc(ids.count + 1, sizeof(akin_row *));
    return add(lookup, (wanted_rows){ids, needed, .rows = out->rows, .count = &out->count}, err);
}

akin_status akin_lookup_add_slots(akin_lookup *lookup, akin_id_list ids, akin_row_slots *out,
                                  akin_error *err) {
    if (!ids.count)
        return AKIN_OK;
    out->slots = reallocarray(NULL, ids.count, sizeof *out->slots);
    lookup->slots_wanted += ids.count;
    return add(lookup, (wanted_rows){ids, .slots = out, .count = &out->count}, err);
}

akin_status akin_lookup_set_packed(akin_lookup *lookup, const akin_input *ids, akin_error *err) {
    if (ids->type != AKIN_I64 && ids->type != AKIN_U8)
        return akin_fail(err, AKIN_INVALID,
                         "\"filter_ids\" must be i64, or u8 with a NUL after each string");
    lookup->packed_kind = ids->type == AKIN_I64 ? AKIN_IDS_INTEGER : AKIN_IDS_STRING;
    lookup->packed = akin_address(ids->values);
    lookup->packed_bytes = ids->rows * ids->dim * akin_type_size(ids->type);
    return AKIN_OK;
}

static akin_status miscounted(const char *comparison, akin_error *err) {
    return akin_fail(
        err, AKIN_INVALID,
        "\"filter_ids\" has %s ids than the counts in \"only\" and \"exclude\" add up to",
        comparison);
}

static const char *take_packed(akin_lookup *lookup, size_t bytes) {
    lookup->packed_bytes -= bytes;
    return (lookup->packed += bytes) - bytes;
}

static akin_status take_packed_string(akin_lookup *lookup, akin_datum *out, akin_error *err) {
    if (lookup->packed_bytes == 0)
        return miscounted("fewer", err);
    const char *end =
        memchr(lookup->packed, 0, akin_min(lookup->packed_bytes, AKIN_MAX_ID_BYTES + 1));
    if (!end || end == lookup->packed)
        return akin_fail(err, AKIN_INVALID,
                         "in \"only\" or \"exclude\", an id must have 1 to %d bytes, and in "
                         "\"filter_ids\" a NUL after them",
                         AKIN_MAX_ID_BYTES);
    uint32_t size = (uint32_t)(end - lookup->packed);
    *out = (akin_datum){AKIN_TEXT, size, .bytes = (const uint8_t *)take_packed(lookup, size + 1)};
    return AKIN_OK;
}

static bool is_packed(const akin_id_list *ids) {
    return ids->count && !ids->items && !ids->integers;
}

static akin_status begin_list(akin_lookup *lookup, const akin_snapshot *snapshot, akin_id_list *ids,
                              akin_error *err) {
    if (is_packed(ids)) {
        ids->kind = lookup->packed_kind;
        if (ids->kind == AKIN_IDS_INTEGER && ids->count > lookup->packed_bytes / sizeof(int64_t))
            return miscounted("fewer", err);
        if (ids->kind == AKIN_IDS_INTEGER)
            ids->integers = take_packed(lookup, ids->count * sizeof(int64_t));
    }
    return akin_check_id_kind(snapshot->collection->name, snapshot->view, ids->kind, err);
}

/* For a view in which each row's id is its slot. */
static void copy_slots(wanted_rows *wanted, const akin_view *view, size_t count) {
    size_t found = *wanted->count, end = akin_mask_words(view->live) * 64;
    const char *from = wanted->ids.integers + wanted->looked_up * sizeof(uint64_t);
    uint32_t *slots = wanted->slots->slots;
    for (size_t i = 0; i < count; i++) {
        uint64_t id;
        memcpy(&id, from + i * sizeof id, sizeof id);
        slots[found] = (uint32_t)id;
        found += id < end;
    }
    *wanted->count = found;
    wanted->looked_up += count;
}

static akin_status find_rows(akin_lookup *lookup, const akin_snapshot *snapshot, size_t count,
                             akin_error *err) {
    wanted_rows *wanted = lookup->first;
    akin_datum ids[AKIN_FOUND_AT_ONCE] = {0};
    const akin_row *rows[AKIN_FOUND_AT_ONCE];
    if (is_packed(&wanted->ids))
        akin_prefetch(lookup->packed, akin_min(lookup->packed_bytes, count * AKIN_CACHE_LINE / 2));
    for (size_t i = 0; i < count; i++) {
        if (is_packed(&wanted->ids))
            AKIN_TRY(take_packed_string(lookup, &ids[i], err));
        else
            ids[i] = akin_id_at(&wanted->ids, wanted->looked_up + i);
    }
    wanted->looked_up += count;
    if (wanted->slots && lookup->slots_wanted >= AKIN_IDS_FOR_A_FINDER) {
        lookup->finder = lookup->finder ? lookup->finder : akin_slot_finder_new(snapshot);
        if (!lookup->finder)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for %zu ids", lookup->slots_wanted);
        if (akin_slot_finder_add(lookup->finder, ids, count, wanted->slots))
            return AKIN_OK;
    }
    akin_index_find_many(&snapshot->collection->index, snapshot->view, ids, count, rows);
    for (size_t i = 0; i < count; i++) {
        if (rows[i] && wanted->places)
            wanted->places[*wanted->count] = (uint32_t)(wanted->looked_up - count + i);
        if (rows[i] && wanted->slots)
            wanted->slots->slots[(*wanted->count)++] = rows[i]->slot;
        else if (rows[i])
            wanted->rows[(*wanted->count)++] = rows[i];
        else if (wanted->needed)
            return akin_unknown_id(snapshot->collection, &ids[i], err);
    }
    return AKIN_OK;
}

void akin_lookup_note_places(akin_lookup *lookup, uint32_t *places) {
    lookup->last->places = places;
}

static void drop_first(akin_lookup *lookup) {
    wanted_rows *first = lookup->first;
    lookup->first = first->next;
    free(first);
}

akin_status akin_look_up_some(akin_lookup *lookup, const akin_snapshot *snapshot, akin_error *err) {
    const akin_view *view = snapshot->view;
    bool ids_are_slots = view->ids_are_ordinals && view->slots_are_ordinals;
    for (size_t cost = 0; lookup->first && cost < IDS_IN_A_STEP; cost++) {
        wanted_rows *wanted = lookup->first;
        size_t count = wanted->ids.count - wanted->looked_up;
        if (count == 0) {
            drop_first(lookup);
            continue;
        }
        if (wanted->looked_up == 0) {
            *wanted->count = 0;
            AKIN_TRY(begin_list(lookup, snapshot, &wanted->ids, err));
        }
        if (ids_are_slots && wanted->slots && wanted->ids.integers) {
            count = akin_min(count, (size_t)IDS_IN_A_STEP * COPIES_FOR_A_LOOKUP);
            copy_slots(wanted, view, count);
            cost += count / COPIES_FOR_A_LOOKUP;
        } else {
            count = akin_min(count, AKIN_FOUND_AT_ONCE);
            AKIN_TRY(find_rows(lookup, snapshot, count, err));
            cost += count;
        }
    }
    return lookup->first || !lookup->packed_bytes ? AKIN_OK : miscounted("more", err);
}

void akin_lookup_finish(akin_lookup *lookup, const akin_error *error, akin_found_fn *done,
                        void *context) {
    if (lookup->finder)
        akin_slot_finder_finish(lookup->finder, error, done, context);
    else
        done(context, error);
}

void akin_lookup_destroy(akin_lookup *lookup) {
    while (lookup->first)
        drop_first(lookup);
}
