#include "tests/support/hard_data.h"

#include "tests/support/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

typedef struct {
    data_kind kind;
    akin_type type;
    data_shape shape;
    uint64_t seed;
    test_random random;
} maker;

/* Returns a roughly normal number that depends only on the arguments. */
static double fixed_normal(const maker *m, size_t pattern, size_t column) {
    test_random random = {m->seed * 1000003 + pattern * 65537 + column};
    return random_normal(&random);
}

static double any_magnitude(maker *m) {
    return pow(10, -38 + 52.4 * random_unit(&m->random));
}

/* Rows come in opposite pairs, so their mean is 0, and their first column sets a scale of 1/64. */
static double opposed(maker *m, bool query, size_t index, size_t column) {
    double sign = fixed_normal(m, 0, column) > 0 ? 1 : -1;
    if (query)
        return column ? sign * (floor(3 * random_unit(&m->random)) + 0.499) : 127;
    double steps = column ? sign * (floor(fabs(fixed_normal(m, index / 2, column))) + 0.499) : 127;
    return (index % 2 ? -steps : steps) / 64;
}

static double value_of(maker *m, bool query, size_t index, size_t column, double magnitude) {
    double noise = random_normal(&m->random);
    double along = query ? 1 : (double)index / (double)m->shape.rows;
    switch (m->kind) {
    case DATA_DUPLICATES:
        return fixed_normal(m, index * 7 % 5, column);
    case DATA_SORTED:
        return along * fixed_normal(m, 0, column) + 0.02 * noise;
    case DATA_LARGE_MEAN:
        return fixed_normal(m, 0, column) + (m->type == AKIN_F32 ? 1e-4 : 0.03) * noise;
    case DATA_NEAR_TIES:
        return query ? noise : fixed_normal(m, 0, column) * (1 + 1e-7 * noise);
    case DATA_MIXED_ROWS:
        return magnitude * noise;
    case DATA_MIXED_VALUES:
        return any_magnitude(m) * noise;
    case DATA_TINY:
        return 1e-38 * noise;
    case DATA_SMALL:
        return pow(10, -24 + (double)(m->seed % 9)) * noise;
    case DATA_HUGE:
        return 5e14 * noise;
    case DATA_SPARSE:
        return index % 5 && random_below(&m->random, 8) == 0 ? noise : 0;
    case DATA_OPPOSED:
        return opposed(m, query, index, column);
    case DATA_CLUSTERS:
        return fixed_normal(m, query ? index % 4 : (size_t)(4 * along), column) + 1e-3 * noise;
    default:
        return noise;
    }
}

/* Brings a value into the type's range; integer types get whole numbers. */
static double fit(akin_type type, double value, bool query) {
    double largest = query ? 1e15 : oracle_largest(type);
    if (type == AKIN_I8 || type == AKIN_U8) {
        value = 32 * value + (type == AKIN_U8 ? 100 : 0);
        value = query ? value : nearbyint(value);
    }
    double least = query ? -largest : type == AKIN_U8 ? 0 : type == AKIN_I8 ? -128 : -largest;
    return fmin(fmax(value, least), largest);
}

static void make_row(maker *m, size_t index, double *unrounded, float *stored) {
    double magnitude = any_magnitude(m);
    bool vanishes = true;
    for (size_t column = 0; column < m->shape.dim; column++) {
        unrounded[column] = fit(m->type, value_of(m, false, index, column, magnitude), false);
        stored[column] = (float)oracle_round(m->type, unrounded[column]);
        vanishes &= stored[column] == 0;
    }
    if (vanishes) /* The daemon refuses a row that rounds to all zeros. */
        memset(unrounded, 0, m->shape.dim * sizeof *unrounded);
}

static hard_data hard_data_new(data_shape shape, size_t form) {
    hard_data data = {
        .reference = {(akin_metric)(AKIN_COSINE + form / STORED_TYPES % METRICS), shape.dim,
                      shape.rows, shape.queries, calloc(shape.rows * shape.dim, sizeof(float)),
                      calloc(shape.queries * shape.dim, sizeof(float))},
        .type = (akin_type)(AKIN_F32 + form % STORED_TYPES),
        .unrounded = calloc(shape.rows * shape.dim, sizeof(double)),
    };
    if (!data.reference.rows || !data.reference.queries || !data.unrounded)
        abort();
    return data;
}

hard_data hard_data_make(data_shape shape, data_kind kind, size_t form, uint64_t seed) {
    hard_data data = hard_data_new(shape, form);
    maker m = {kind, data.type, shape, seed, {seed}};
    for (size_t row = 0; row < shape.rows; row++)
        make_row(&m, row, data.unrounded + row * shape.dim, data.reference.rows + row * shape.dim);
    for (size_t query = 0; query < shape.queries; query++) {
        double magnitude = any_magnitude(&m);
        for (size_t column = 0; column < shape.dim; column++)
            data.reference.queries[query * shape.dim + column] =
                (float)fit(m.type, value_of(&m, true, query, column, magnitude), true);
    }
    return data;
}

/* Writes a vector of a document. A reflection turns the hidden axes away from the columns. */
static void make_lifelike(maker *m, size_t document, const double *mirror, double *out) {
    size_t dim = m->shape.dim;
    test_random shared = {m->seed * 7919 + document * 1000003};
    double along = 0, deviation = 0.6;
    for (size_t i = 0; i < dim; i++, deviation *= 1 - 5.0 / (double)dim) {
        size_t column = (i * 7 + m->seed * 101) % dim;
        out[column] = deviation * (random_normal(&shared) + random_normal(&m->random));
        along += out[column] * mirror[column];
    }
    for (size_t i = 0; i < dim; i++)
        out[i] = fit(m->type, out[i] - 2 * along * mirror[i] + 0.3, false);
}

hard_data hard_data_lifelike(data_shape shape, size_t form, uint64_t model) {
    enum { DOCUMENT_ROWS = 20 };
    ck_assert_uint_ne(shape.dim % 7, 0);
    hard_data data = hard_data_new(shape, form);
    maker m = {DATA_NORMAL, data.type, shape, model, {model}};
    double mirror[AKIN_MAX_DIM] = {0}, query[AKIN_MAX_DIM] = {0};
    for (size_t i = 0; i < shape.dim; i++)
        mirror[i] = (random_bits(&m.random) % 2 ? 1 : -1) / sqrt((double)shape.dim);
    for (size_t row = 0; row < shape.rows; row++)
        make_lifelike(&m, row / DOCUMENT_ROWS, mirror, data.unrounded + row * shape.dim);
    for (size_t i = 0; i < shape.rows * shape.dim; i++)
        data.reference.rows[i] = (float)oracle_round(data.type, data.unrounded[i]);
    size_t documents = 2 * shape.rows / DOCUMENT_ROWS + 1; /* Half have no rows. */
    for (size_t nth = 0; nth < shape.queries; nth++) {
        make_lifelike(&m, random_below(&m.random, documents), mirror, query);
        for (size_t i = 0; i < shape.dim; i++)
            data.reference.queries[nth * shape.dim + i] = (float)query[i];
    }
    return data;
}

void hard_data_free(hard_data *data) {
    oracle_free(&data->reference);
    free(data->unrounded);
}

void hard_data_add(const hard_data *data, akin_client *client, const char *name, size_t first,
                   size_t end) {
    akin_error err;
    size_t dim = data->reference.dim;
    akin_create_options create =
        AKIN_INIT(akin_create_options, .metric = data->reference.metric, .type = data->type);
    akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    akin_matrix rows = {AKIN_F64, end - first, dim, data->unrounded + first * dim};
    ASSERT_OK(akin_add(client, name, &rows, &options, NULL, &err));
}
