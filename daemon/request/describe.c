#include "daemon/request/describe.h"

#include "daemon/store/data/attributes.h"
#include "daemon/util/prefetch.h"

#include <stdlib.h>

static void put_form(akin_writer *reply, size_t dim, const char *metric, const char *type) {
    akin_put_uint(reply, "dim", dim);
    akin_put_text(reply, "metric", metric);
    akin_put_text(reply, "type", type);
}

static void put_field(akin_writer *reply, const akin_field *field) {
    put_form(reply, field->dim, akin_metric_name(field->metric), akin_type_name(field->type));
}

static void put_fields(akin_writer *reply, const akin_field_list *fields) {
    size_t columns = 0;
    akin_open_array(reply, "fields");
    for (const akin_field *field = fields->of; field < fields->of + fields->count; field++) {
        akin_open_map(reply, NULL);
        akin_put_text(reply, "name", field->name);
        put_field(reply, field);
        akin_close_container(reply);
        columns += field->dim;
    }
    akin_close_container(reply);
    put_form(reply, columns, "weighted", "mixed");
}

void akin_put_description(akin_writer *reply, const akin_collection *collection,
                          const akin_view *view) {
    size_t segments = akin_collection_segments(collection);
    akin_put_text(reply, "name", collection->name);
    akin_put_uint(reply, "rows", view->live->rows);
    if (akin_spec_is_plain(&collection->spec))
        put_field(reply, collection->spec.fields.of);
    else
        put_fields(reply, &collection->spec.fields);
    akin_put_bool(reply, "ephemeral", collection->spec.durability == AKIN_EPHEMERAL);
    akin_put_text(reply, "ids", akin_id_kind_name(view->ids));
    akin_put_int(reply, "next_id", view->next_id);
    akin_put_uint(reply, "segments", segments);
    akin_put_uint(reply, "bytes", segments * akin_table_segment_bytes(&collection->table));
    akin_put_bool(reply, "host_rows", collection->spec.host_rows);
    /* The table gives segments back a moment after the collection has let go of them. */
    akin_put_uint(reply, "host_bytes", akin_table_host_bytes(&collection->table, segments));
}

void akin_put_ids(akin_writer *reply, akin_reply_space *space, const char *key, akin_id_kind kind,
                  akin_row_list rows) {
    if (kind != AKIN_IDS_STRING) {
        char *to = akin_put_values(reply, space, key, AKIN_I64, rows.count);
        for (size_t i = 0; to && i < rows.count; i++)
            memcpy(to + i * sizeof(int64_t), &rows.rows[i]->id, sizeof(int64_t));
        return;
    }
    akin_open_array(reply, key);
    for (size_t i = 0; i < rows.count; i++) {
        const size_t ahead = 12;
        if (i + 2 * ahead < rows.count) {
            akin_prefetch_line(&rows.rows[i + 2 * ahead]->record);
            akin_prefetch_line(rows.rows[i + ahead]->record->bytes);
        }
        akin_put_string(reply, NULL, rows.rows[i]->record->bytes, rows.rows[i]->record->id_size);
    }
    akin_close_container(reply);
}

/* Some of the chosen paths, in sorted order. Their first `offset` bytes have led to a value. */
typedef struct {
    const akin_datum *paths;
    size_t count, offset;
} choice;

/* Counts the paths whose rest sorts before the key followed by `next`, where -1 is the end. */
static size_t paths_before(choice chosen, const akin_datum *key, int next) {
    size_t low = 0, high = chosen.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2, size = chosen.paths[middle].size - chosen.offset;
        const uint8_t *rest = chosen.paths[middle].bytes + chosen.offset;
        int order = memcmp(rest, key->bytes, akin_min(size, key->size));
        if (order == 0)
            order = size < key->size ? -1 : (size > key->size ? rest[key->size] : -1) - next;
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return low;
}

/* Adds what the paths lead to in a list or a map. */
static void put_chosen(akin_writer *reply, const akin_datum *from, choice chosen) {
    const uint8_t *at = from->bytes;
    (from->kind == AKIN_MAP ? akin_open_map : akin_open_array)(reply, NULL);
    for (uint32_t i = 0; i < from->size; i++) {
        const uint8_t *pair = at;
        akin_datum key, value;
        if (from->kind == AKIN_LIST) {
            at = akin_datum_read(at, &value);
            if (value.kind >= AKIN_LIST)
                put_chosen(reply, &value, chosen);
            continue;
        }
        at = akin_datum_read(akin_datum_next(pair, &key), &value);
        if (paths_before(chosen, &key, -1) < paths_before(chosen, &key, 0)) {
            akin_put_packed(reply, NULL, pair, (size_t)(at - pair));
        } else if (value.kind >= AKIN_LIST) {
            size_t first = paths_before(chosen, &key, '.');
            choice inner = {chosen.paths + first, paths_before(chosen, &key, '.' + 1) - first,
                            chosen.offset + key.size + 1};
            if (!inner.count)
                continue;
            akin_put_key(reply, key.bytes, key.size);
            put_chosen(reply, &value, inner);
        }
    }
    akin_close_container(reply);
}

static void put_attributes(akin_writer *reply, const akin_row *row,
                           const akin_attribute_choice *pick) {
    const akin_record *record = row->record;
    if (!pick->keys && record && record->attributes_size) {
        akin_put_packed(reply, NULL, record->bytes + record->id_size, record->attributes_size);
        return;
    }
    akin_datum map = akin_row_attributes(row);
    put_chosen(reply, &map, (choice){pick->keys, pick->count, 0});
}

void akin_put_rows(akin_writer *reply, akin_reply_space *space, akin_id_kind ids,
                   akin_row_list rows, const akin_attribute_choice *pick) {
    akin_put_ids(reply, space, "ids", ids, rows);
    if (!pick->any)
        return;
    akin_open_array(reply, "attributes");
    for (size_t i = 0; i < rows.count; i++)
        put_attributes(reply, rows.rows[i], pick);
    akin_close_container(reply);
}

static void put_column(akin_writer *reply, const char *key, const akin_field_work *fetched,
                       size_t offset, size_t bytes) {
    size_t pitch = akin_stored_bytes(&fetched->collection->table);
    char *to = akin_put_bin(reply, key, fetched->count * bytes);
    for (size_t row = 0; to && row < fetched->count; row++)
        to = mempcpy(to, (const char *)fetched->fetch.output + row * pitch + offset, bytes);
}

void akin_put_fetched(akin_writer *reply, const akin_field_work *fetched, unsigned fields) {
    const akin_field_list *all = &fetched->collection->spec.fields;
    const bool is_plain = akin_spec_is_plain(&fetched->collection->spec);
    if (!is_plain)
        akin_open_map(reply, "fields");
    for (size_t i = 0; i < all->count; i++) {
        const akin_field *field = &all->of[i];
        if (!(fields >> i & 1))
            continue;
        akin_open_tensor(reply, is_plain ? "vectors" : field->name, field->type,
                         (size_t[]){fetched->count, field->dim}, 2);
        put_column(reply, "data", fetched, akin_field_offset(all, i), akin_field_bytes(field));
        if (!is_plain)
            put_column(reply, "present", fetched, akin_field_offset(all, all->count) + i, 1);
        akin_close_container(reply);
    }
    if (!is_plain)
        akin_close_container(reply);
}

void akin_put_datum(akin_writer *reply, const akin_datum *value) {
    if (value->kind == AKIN_TEXT) {
        akin_put_string(reply, NULL, value->bytes, value->size);
    } else if (value->kind == AKIN_INTEGER) {
        akin_put_int(reply, NULL, value->integer);
    } else {
        msgpack_sbuffer packed = {0};
        reply->failed |= !akin_datum_pack(value, &packed);
        akin_put_packed(reply, NULL, packed.data, packed.size);
        msgpack_sbuffer_destroy(&packed);
    }
}

void akin_put_values_at(akin_writer *reply, const char *key, akin_row_list rows,
                        const akin_datum *path) {
    akin_open_array(reply, key);
    for (size_t i = 0; i < rows.count; i++) {
        akin_datum value = akin_attributes_first(rows.rows[i], path);
        akin_put_datum(reply, &value);
    }
    akin_close_container(reply);
}
