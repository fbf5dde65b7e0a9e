#include "daemon/query/queries.h"

#include "daemon/engine/memory/validation.h"
#include "daemon/engine/search/encoding.h"

#define PACKED_BYTES AKIN_MIB

akin_input akin_queries_form(const akin_queries *queries, const akin_table *table) {
    size_t weights = table->weighted ? table->field_count : 0;
    if (queries->stored.rows)
        return (akin_input){AKIN_STORED, .dim = weights + 1};
    if (!table->weighted)
        return akin_input_slice(&queries->vectors.of[0], 0, 0);
    size_t bytes = akin_round_up(akin_input_offset(table, table->field_count), sizeof(double));
    return (akin_input){AKIN_F32, .dim = bytes / sizeof(float)};
}

size_t akin_queries_packed_at_once(const akin_input *form) {
    return akin_max(PACKED_BYTES / akin_input_row_bytes(form), 1);
}

unsigned akin_queries_fields(const akin_queries *queries, const akin_table *table) {
    unsigned fields = 0;
    for (unsigned i = 0; table->weighted && i < table->field_count; i++)
        if (queries->weights[i] > 0 && (queries->stored.rows || queries->vectors.of[i].dim))
            fields |= 1u << i;
    return fields;
}

unsigned akin_query_fields(const akin_queries *queries, const akin_collection *collection,
                           size_t query) {
    return queries->stored.rows
               ? akin_slots_fields(&collection->pool.slots, queries->stored.rows[query]->slot)
               : akin_vectors_fields(&queries->vectors, query);
}

static akin_status pack_values(const akin_input *query, size_t number, float *to, akin_error *err) {
    if (query->type == AKIN_F32)
        memcpy(to, query->data, query->dim * sizeof *to);
    for (uint32_t column = 0; column < query->dim; column++) {
        double value = query->type == AKIN_F32 ? to[column] : akin_input_value(query, column);
        akin_flaw flaw = akin_validate_value(value);
        if (flaw)
            return akin_validation_fail(akin_validation(column, flaw), "query", number, query,
                                        AKIN_F32, err);
        to[column] = (float)value;
    }
    return AKIN_OK;
}

static akin_status pack_query(const akin_queries *queries, const akin_collection *collection,
                              size_t query, char *row, akin_error *err) {
    const akin_table *table = &collection->table;
    size_t fields = table->weighted ? table->field_count : 0;
    double *weights = (void *)row;
    memcpy(weights, queries->weights, fields * sizeof *weights);
    if (queries->stored.rows) {
        memcpy(weights + fields, &(int64_t){queries->stored.rows[query]->slot}, sizeof(int64_t));
        return AKIN_OK;
    }
    float *values = (void *)(weights + fields);
    for (size_t i = 0; i < fields; values += table->layouts[i++].dim) {
        if (!akin_vectors_have(&queries->vectors, query, i)) {
            weights[i] = AKIN_MISSING;
            memset(values, 0, table->layouts[i].dim * sizeof *values);
            continue;
        }
        akin_input given = akin_input_slice(&queries->vectors.of[i], query, 1);
        if (pack_values(&given, query, values, err) != AKIN_OK)
            return akin_spec_name_field(&collection->spec, i, err);
    }
    return AKIN_OK;
}

akin_status akin_queries_pack(const akin_queries *queries, const akin_collection *collection,
                              size_t first, const akin_input *input, akin_error *err) {
    for (size_t i = 0; i < input->rows; i++)
        AKIN_TRY(pack_query(queries, collection, first + i,
                            (char *)akin_input_slice(input, i, 1).data, err));
    return AKIN_OK;
}
