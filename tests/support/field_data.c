#include "tests/support/field_data.h"

#include "tests/support/random.h"
#include "tests/support/test.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

static uint8_t *draw_presence(test_random *random, size_t count, size_t missing) {
    uint8_t *has = malloc(count + 1);
    for (size_t i = 0; has && i < count; i++)
        has[i] = !missing || random_below(random, missing);
    return has;
}

field_data *field_data_make(data_shape shape, size_t fields, data_kind kind, size_t missing,
                            uint64_t seed) {
    static const double weights[] = {1, 0.3, 2.5, 0, 1e-3, 7, 1e-40, 1e9};
    test_random random = {seed};
    field_data *data = calloc(1, sizeof *data);
    if (!data)
        abort();
    *data = (field_data){fields, shape.rows, .queries = shape.queries};
    for (size_t i = 0; i < fields; i++) {
        data_shape own = {shape.rows, 1 + random_below(&random, shape.dim), shape.queries, 0};
        data_kind own_kind =
            kind == DATA_KINDS ? (data_kind)random_below(&random, DATA_KINDS) : kind;
        data->of[i] = hard_data_make(own, own_kind, random_below(&random, FORMS), seed + i);
        snprintf(data->names[i], sizeof data->names[i], "f%u", (unsigned char)i);
        data->row_has[i] = draw_presence(&random, shape.rows, missing);
        data->query_has[i] = draw_presence(&random, shape.queries, missing);
        data->weights[i] = (akin_field_weight){
            data->names[i], weights[random_below(&random, kind == DATA_KINDS ? 8 : 3)]};
        data->row_vectors[i] =
            (akin_field_vectors){data->names[i],
                                 {AKIN_F64, shape.rows, own.dim, data->of[i].unrounded},
                                 data->row_has[i]};
        data->query_vectors[i] =
            (akin_field_vectors){data->names[i],
                                 {AKIN_F32, shape.queries, own.dim, data->of[i].reference.queries},
                                 data->query_has[i]};
    }
    return data;
}

void field_data_free(field_data *data) {
    for (size_t i = 0; i < data->count; i++) {
        hard_data_free(&data->of[i]);
        free(data->row_has[i]);
        free(data->query_has[i]);
    }
    free(data);
}

void field_data_add(const field_data *data, akin_client *client, const char *name) {
    akin_error err;
    akin_field_options fields[AKIN_MAX_FIELDS];
    for (size_t i = 0; i < data->count; i++)
        fields[i] = (akin_field_options){data->names[i], data->of[i].reference.dim,
                                         data->of[i].reference.metric, data->of[i].type, 0};
    akin_create_options create =
        AKIN_INIT(akin_create_options, .fields = fields, .field_count = data->count);
    akin_rows rows = AKIN_INIT(akin_rows, .fields = data->row_vectors, .field_count = data->count);
    ASSERT_OK(akin_upsert(client, name, &rows,
                          &(akin_write_options)AKIN_INIT(akin_write_options, .create = &create),
                          NULL, &err));
}

float field_data_score(const field_data *data, bool stored, size_t query, size_t row, float *own) {
    double total = 0;
    bool lacks_distance = false, has_distances = false, asks = false;
    for (size_t i = 0; i < data->count; i++) {
        const oracle *reference = &data->of[i].reference;
        bool is_given = (stored ? data->row_has : data->query_has)[i][query];
        bool has = is_given && data->row_has[i][row];
        if (data->weights[i].weight > 0) {
            asks |= is_given;
            has_distances |= reference->metric == AKIN_L2;
            lacks_distance |= reference->metric == AKIN_L2 && is_given && !has;
        }
        const float *q = (stored ? reference->rows : reference->queries) + query * reference->dim;
        double score =
            has ? oracle_wide_score(reference->metric, q, reference->rows + row * reference->dim,
                                    reference->dim)
                : NAN;
        if (has)
            total =
                fma(data->weights[i].weight, reference->metric == AKIN_L2 ? -score : score, total);
        if (own)
            own[i] = (float)score + 0.0f;
    }
    if (lacks_distance || (has_distances && !asks))
        return NAN;
    return (float)fmax(fmin(total, FLT_MAX), -FLT_MAX) + 0.0f;
}

float field_data_copy_score(const field_data *data, size_t a, size_t b) {
    size_t shared = 0;
    for (size_t i = 0; i < data->count; i++) {
        if (data->weights[i].weight == 0)
            continue;
        if (data->of[i].reference.metric == AKIN_L2 && data->row_has[i][a] != data->row_has[i][b])
            return NAN;
        shared += data->row_has[i][a] && data->row_has[i][b];
    }
    return shared ? field_data_score(data, true, a, b, NULL) : NAN;
}
