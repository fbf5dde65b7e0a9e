#include "daemon/query/queries.h"

#define PACKED_BYTES AKIN_MIB

/* The kernels of a plain collection take no weight. */
static size_t packed_weights(const akin_spec *spec) {
    return akin_spec_is_plain(spec) ? 0 : spec->fields.count;
}

akin_input akin_queries_form(const akin_queries *queries, const akin_spec *spec) {
    size_t weights = packed_weights(spec), bytes = weights * sizeof(double);
    if (queries->stored.rows)
        return (akin_input){AKIN_STORED, .dim = weights + 1};
    if (!weights)
        return akin_input_slice(&queries->vectors.of[0], 0, 0);
    for (const akin_field *field = spec->fields.of; field < spec->fields.of + weights; field++)
        bytes += akin_kind_of(field)->query_bytes(field);
    return (akin_input){AKIN_F32, .dim = akin_round_up(bytes, sizeof(double)) / sizeof(float)};
}

size_t akin_queries_packed_at_once(const akin_input *form) {
    return akin_max(PACKED_BYTES / akin_input_row_bytes(form), 1);
}

unsigned akin_queries_fields(const akin_queries *queries, const akin_spec *spec) {
    unsigned fields = 0;
    for (unsigned i = 0; i < spec->fields.count; i++)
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

static akin_status pack_query(const akin_queries *queries, const akin_spec *spec, size_t query,
                              char *row, akin_error *err) {
    size_t fields = packed_weights(spec);
    double *weights = (void *)row;
    memcpy(weights, queries->weights, fields * sizeof *weights);
    if (queries->stored.rows) {
        memcpy(weights + fields, &(int64_t){queries->stored.rows[query]->slot}, sizeof(int64_t));
        return AKIN_OK;
    }
    char *values = (void *)(weights + fields);
    for (size_t i = 0; i < fields; i++) {
        const akin_field_kind *kind = akin_kind_of(&spec->fields.of[i]);
        size_t bytes = kind->query_bytes(&spec->fields.of[i]);
        if (akin_vectors_have(&queries->vectors, query, i)) {
            akin_input given = akin_input_slice(&queries->vectors.of[i], query, 1);
            if (kind->pack_query(&given, query, values, err) != AKIN_OK)
                return akin_spec_name_field(spec, i, err);
        } else {
            weights[i] = AKIN_MISSING;
            memset(values, 0, bytes);
        }
        values += bytes;
    }
    return AKIN_OK;
}

akin_status akin_queries_pack(const akin_queries *queries, const akin_spec *spec, size_t first,
                              const akin_input *input, akin_error *err) {
    for (size_t i = 0; i < input->rows; i++)
        AKIN_TRY(pack_query(queries, spec, first + i,
                            akin_address(akin_input_slice(input, i, 1).values), err));
    return AKIN_OK;
}
