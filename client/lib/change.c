#include "client/lib/change.h"

#include "client/lib/arguments.h"
#include "client/lib/chain.h"
#include "client/lib/labels.h"
#include "protocol/ids.h"

enum {
    MSGPACK_GROWTH = 3, /* JSON grows at most this many times when it becomes msgpack. */
    ROW_BYTES = 16,     /* An upper bound on the bytes of a row beyond its text. */
};

akin_status akin__append_of(const akin_matrix *vectors, akin__change *out, akin_error *err) {
    AKIN__REQUIRE(vectors);
    return akin__upsert_of(&(akin_rows)AKIN_INIT(akin_rows, .vectors = *vectors), out, err);
}

static akin_status read_vectors(const akin_rows *rows, akin__vectors *out, akin_error *err) {
    bool has_fields = rows->fields || rows->field_count;
    if ((rows->vectors.dim > 0) + has_fields + (rows->model != NULL) + (rows->chain != NULL) > 1)
        return akin_fail(err, AKIN_INVALID,
                         "rows have only one of `vectors`, `fields`, `model` and `chain`");
    if (rows->chain)
        return akin__vectors_of_chain(rows->chain, out, err);
    if (rows->model)
        return akin__vectors_of_inputs(rows->model, rows->inputs, rows->input_count, out, err);
    return has_fields ? akin__vectors_of_fields(rows->fields, rows->field_count, out, err)
                      : akin__vectors_of_matrix(&rows->vectors, out, err);
}

akin_status akin__upsert_of(const akin_rows *rows, akin__change *out, akin_error *err) {
    akin_rows own;
    AKIN__REQUIRE(rows);
    AKIN_TRY(AKIN__READ_STRUCT(akin_rows, rows, &own, err));
    *out = (akin__change){"add", "append", .field = own.field, .attributes = own.attributes};
    AKIN_TRY(read_vectors(&own, &out->vectors, err));
    out->vectors.kept_fields = own.kept_fields;
    out->count = !own.chain ? akin__vectors_rows(&out->vectors) : own.ids ? own.ids->count : 0;
    if (!own.ids)
        return AKIN_OK;
    if (own.ids->count != out->count)
        return akin_fail(err, AKIN_INVALID, "there are %zu ids for %zu vectors; give one for each",
                         own.ids->count, out->count);
    out->has_ids = true;
    out->ids = *own.ids;
    return akin__check_ids(own.ids, err);
}

akin_status akin__deletion_of(const akin_ids *ids, akin__change *out, akin_error *err) {
    AKIN_TRY(akin__check_ids(ids, err));
    *out = (akin__change){"delete", "delete", ids->count, .has_ids = true, .ids = *ids};
    return AKIN_OK;
}

akin_status akin__update_of(const akin_ids *ids, const char *const *attributes, uint64_t flags,
                            akin__change *out, akin_error *err) {
    static const char *const none[1];
    AKIN_TRY(akin__check_ids(ids, err));
    AKIN_TRY(akin__check_flags(flags, AKIN_UPDATE_REPLACE, err));
    attributes = ids->count ? attributes : none;
    AKIN__REQUIRE(attributes);
    *out = (akin__change){"update",
                          "update",
                          ids->count,
                          .has_ids = true,
                          .ids = *ids,
                          .attributes = attributes,
                          .replaces = flags & AKIN_UPDATE_REPLACE};
    return AKIN_OK;
}

akin_status akin__update_where(const char *where, const char *set, uint64_t flags,
                               akin__change *out, akin_error *err) {
    AKIN__REQUIRE(where);
    AKIN__REQUIRE(set);
    AKIN_TRY(akin__check_flags(flags, AKIN_UPDATE_REPLACE, err));
    *out = (akin__change){"update", "update", .where = where, .set = set,
                          .replaces = flags & AKIN_UPDATE_REPLACE};
    return AKIN_OK;
}

akin_status akin__vector_update_of(const akin_rows *rows, akin__change *out, akin_error *err) {
    AKIN_TRY(akin__upsert_of(rows, out, err));
    if (!out->has_ids || out->attributes || out->vectors.model ||
        akin__vectors_is_chain(&out->vectors))
        return akin_fail(
            err, AKIN_INVALID,
            "an update of vectors takes `ids` with `vectors` or `fields`, and no more");
    out->op = out->part_op = "update";
    return AKIN_OK;
}

akin_status akin__deletion_where(const char *where, akin__change *out, akin_error *err) {
    AKIN__REQUIRE(where);
    *out = (akin__change){"delete", "delete", .where = where};
    return AKIN_OK;
}

static size_t label_bytes(const akin__change *change, size_t row) {
    const char *attributes = change->attributes ? change->attributes[row] : NULL;
    return ROW_BYTES + change->vectors.count +
           (change->ids.strings ? strlen(change->ids.strings[row]) : 0) +
           (attributes ? MSGPACK_GROWTH * strlen(attributes) : 0);
}

static size_t rows_that_fit(const akin__change *change, size_t first, size_t most, size_t room) {
    bool has_labels = change->has_ids || change->attributes || change->vectors.names[0];
    for (size_t rows = 0, bytes = 0; has_labels && rows < most; rows++) {
        bytes += label_bytes(change, first + rows);
        if (rows > 0 && bytes > room)
            return rows;
    }
    return most;
}

akin__change akin__part_of(const akin_client *client, const akin__change *change, size_t first,
                           size_t vector_bytes) {
    if (akin__vectors_is_chain(&change->vectors))
        return *change;
    size_t row_bytes = akin__vectors_row_bytes(&change->vectors), most = change->count - first;
    if (row_bytes)
        most = akin_min(most, akin_max(vector_bytes / row_bytes, 1));
    akin__change part = *change;
    part.count = rows_that_fit(change, first, most, akin__label_room(client));
    part.ids = akin_ids_slice(&change->ids, first, part.count);
    part.vectors = akin__vectors_slice(&change->vectors, first, part.count);
    if (change->attributes)
        part.attributes += first;
    return part;
}

akin_status akin__stage_part(akin_client *client, akin__call *call, akin__change *part,
                             akin__staged *out, akin_error *err) {
    AKIN_TRY(akin__stage_vectors(client, call, &part->vectors, out, err));
    return akin__vectors_is_chain(&part->vectors) && !part->has_ids
               ? akin__count_chain_rows(client, call, &part->vectors, out, &part->count, err)
               : AKIN_OK;
}

void akin__put_part(akin_writer *request, const akin__change *part, const akin__staged *staged,
                    size_t first) {
    akin__put_vectors(request, "vectors", &part->vectors, staged);
    akin__put_utf8(request, "field", part->field);
    if (part->replaces)
        akin_put_bool(request, "replace", true);
    akin__put_where(request, "where", part->where);
    akin__put_where(request, "set", part->set);
    akin__put_ids(request, "ids", part->has_ids ? &part->ids : NULL);
    akin__put_attributes(request, part->attributes, part->count, first);
}
