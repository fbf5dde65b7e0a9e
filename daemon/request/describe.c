#include "daemon/request/describe.h"

#include "daemon/store/data/attributes.h"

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
    akin_put_uint(reply, "bytes", segments * collection->table.layout.segment_bytes);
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
    for (size_t i = 0; i < rows.count; i++)
        akin_put_string(reply, NULL, rows.rows[i]->record->bytes, rows.rows[i]->record->id_size);
    akin_close_container(reply);
}

static void put_attributes(akin_writer *reply, const akin_row *row,
                           const akin_attribute_choice *pick) {
    const akin_record *record = row->record;
    if (!pick->keys && record && record->attributes_size) {
        akin_put_packed(reply, NULL, record->bytes + record->id_size, record->attributes_size);
        return;
    }
    akin_datum map = akin_row_attributes(row), key, value;
    const uint8_t *at = map.bytes;
    akin_open_map(reply, NULL);
    for (uint32_t i = 0; pick->keys && i < map.size; i++) {
        const uint8_t *pair = at;
        at = akin_datum_read(akin_datum_read(pair, &key), &value);
        if (bsearch(&key, pick->keys, pick->count, sizeof key, akin_datum_order))
            akin_put_packed(reply, NULL, pair, (size_t)(at - pair));
    }
    akin_close_container(reply);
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

void akin_put_values_at(akin_writer *reply, const char *key, akin_row_list rows,
                        const akin_datum *path) {
    msgpack_sbuffer packed = {0};
    akin_open_array(reply, key);
    for (size_t i = 0; i < rows.count && !reply->failed; i++, packed.size = 0) {
        akin_datum value = akin_attributes_first(rows.rows[i], path);
        reply->failed = !akin_datum_pack(&value, &packed);
        akin_put_packed(reply, NULL, packed.data, packed.size);
    }
    akin_close_container(reply);
    msgpack_sbuffer_destroy(&packed);
}
