#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/small.h"
#include "tests/support/test.h"
#include "tests/support/tolerance.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    size_t count, out, rows, dims[AKIN_MAX_FIELDS];
    double gate_size, expert_size, input_size;
} mixture;

typedef struct {
    const mixture *shape;
    akin_matrix gate, experts[AKIN_MAX_FIELDS], inputs[AKIN_MAX_FIELDS];
} model;

static model model_add(akin_client *client, const mixture *shape) {
    akin_error err;
    model m = {shape, .gate = {AKIN_F32, shape->count, shape->out,
                               normal_values(shape->count * shape->out, shape->gate_size, 1300)}};
    for (size_t i = 0; i < shape->count; i++) {
        size_t dim = shape->dims[i];
        m.experts[i] = (akin_matrix){AKIN_F32, dim, shape->out,
                                     normal_values(dim * shape->out, shape->expert_size, 1310 + i)};
        m.inputs[i] = (akin_matrix){AKIN_F32, shape->rows, dim,
                                    normal_values(shape->rows * dim, shape->input_size, 1330 + i)};
    }
    ASSERT_OK(akin_model_add(client, "m", &m.gate, m.experts, shape->count, &err));
    return m;
}

static void model_free(model *m) {
    free((void *)m->gate.data);
    for (size_t i = 0; i < m->shape->count; i++) {
        free((void *)m->experts[i].data);
        free((void *)m->inputs[i].data);
    }
}

static double fused_value(const model *m, size_t row, size_t j) {
    const float *gate = m->gate.data;
    size_t out = m->shape->out;
    double peak = -INFINITY, total = 0, sum = 0;
    for (size_t i = 0; i < m->shape->count; i++)
        peak = fmax(peak, gate[i * out + j]);
    for (size_t i = 0; i < m->shape->count; i++) {
        const float *x = m->inputs[i].data, *expert = m->experts[i].data;
        double product = 0, share = exp(gate[i * out + j] - peak);
        for (size_t c = 0, dim = m->shape->dims[i]; c < dim; c++)
            product += (double)x[row * dim + c] * expert[c * out + j];
        sum += share * product;
        total += share;
    }
    return sum / total;
}

/* Where there are many rows, only a sample is checked. */
static void check_vectors(const model *m, const float *got) {
    size_t rows = m->shape->rows, out = m->shape->out;
    double *expected = calloc(out, sizeof *expected);
    for (size_t back = 0; back < rows; back += rows / 8 + 1) {
        for (size_t j = 0; j < out; j++)
            expected[j] = fused_value(m, rows - 1 - back, j);
        expect_close(got + (rows - 1 - back) * out, expected, 1, out, "fuse");
    }
    free(expected);
}

static void check_fusing(akin_client *client, const model *m) {
    akin_error err;
    float *got = calloc(m->shape->rows * m->shape->out, sizeof *got);
    ASSERT_OK(akin_fuse(client, "m", m->inputs, m->shape->count, got, m->shape->out, &err));
    check_vectors(m, got);
    free(got);
}

static const mixture mixtures[] = {
    {1, 1, 1, {1}, 1, 1, 1},
    {3, 5, 2, {7, 64, 65}, 2, 1, 1},
    {3, 257, 130, {7, 64, 200}, 2, 1, 1},
    {16, 33, 70, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 300}, 500, 1, 1},
    {12, 300, 1, {384, 384, 512, 512, 768, 768, 768, 1024, 1024, 1024, 896, 1024}, 1, 0.03, 1},
    {12, 130, 9, {4096, 4096, 4096, 4096, 4096, 768, 768, 1024, 1024, 1024, 896, 1024}, 1, 0.03, 1},
    {2, 301, 3001, {9, 3}, 1e14, 1e14, 1e14},
    {2, 300, 200, {90, 30}, 0, 1e-20, 1e-15},
    {2, 300, 200, {90, 30}, 1, 1, 0},
    {1, 16384, 5, {70}, 1, 1, 1},
};

TEST(vectors_stay_within_tolerance, .on = ON_EVERY_BACKEND, .loops = AKIN_COUNT(mixtures)) {
    akin_client *client = test_connect();
    model m = model_add(client, &mixtures[_i]);
    check_fusing(client, &m);
    model_free(&m);
    akin_close(client);
}

TEST(inputs_may_lie_side_by_side_in_a_shared_buffer, .on = ON_EVERY_BACKEND) {
    const mixture *shape = &mixtures[2];
    akin_client *client = test_connect();
    akin_error err;
    akin_buffer *buffer;
    model m = model_add(client, shape);
    ASSERT_OK(
        akin_buffer_new(client, shape->rows * (271 + shape->out) * sizeof(float), &buffer, &err));
    float *joined = akin_buffer_data(buffer), *out = joined;
    for (size_t row = 0; row < shape->rows; row++)
        for (size_t i = 0; i < shape->count; i++)
            out = mempcpy(out, (const float *)m.inputs[i].data + row * shape->dims[i],
                          shape->dims[i] * sizeof *out);
    ASSERT_OK(akin_fuse(client, "m", &(akin_matrix){AKIN_F32, shape->rows, 271, joined}, 1, out,
                        shape->out, &err));
    check_vectors(&m, out);
    model_free(&m);
    akin_close(client);
}

/* The second round is large enough to be sent in parts. */
TEST(fused_vectors_go_straight_into_a_collection, .on = ON_EVERY_BACKEND, .loops = 2) {
    static const mixture shapes[] = {{2, 1001, 2500, {5, 9}, 1, 1, 1},
                                     {2, 3, 2200, {2000, 9}, 1, 1, 1}};
    const mixture *shape = &shapes[_i];
    akin_client *client = test_connect();
    akin_error err;
    akin_records *records;
    model m = model_add(client, shape);
    akin_create_options create = {.size = sizeof create};
    const akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    akin_rows rows = AKIN_INIT(akin_rows, .model = "m", .inputs = m.inputs, .input_count = 2);
    ASSERT_OK(akin_upsert(client, "c", &rows, &options, NULL, &err));
    int64_t *ids = calloc(shape->rows, sizeof *ids);
    for (size_t row = 0; row < shape->rows; row++)
        ids[row] = (int64_t)row;
    ASSERT_OK(akin_get(client, "c", &(akin_ids){shape->rows, ids, NULL}, NULL, &records, &err));
    check_vectors(&m, akin_records_vectors(records).data);

    ((float *)m.inputs[1].data)[2199 * 9 + 4] = NAN;
    ASSERT_FAILS(akin_upsert(client, "c", &rows, NULL, NULL, &err), AKIN_INVALID,
                 "input 1: row 2199, column 4 is NaN");
    ck_assert_uint_eq(small_count(client, NULL), shape->rows);
    akin_records_free(records);
    free(ids);
    model_free(&m);
    akin_close(client);
}

static const char *format_models(akin_client *client) {
    static char text[256];
    akin_error err;
    akin_value *models;
    ASSERT_OK(akin_model_list(client, &models, &err));
    char *json = akin_value_json(models);
    strncpy(text, json, sizeof text - 1);
    free(json);
    akin_value_free(models);
    return text;
}

TEST(models_are_durable_listed_and_droppable, .on = ON_EVERY_BACKEND) {
    test_daemon daemon;
    akin_error err;
    akin_value *collections;
    test_daemon_start_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    model m = model_add(client, &mixtures[2]);
    small_add(client, "m", AKIN_DOT, AKIN_F32, 1, 1, FLOATS(1));
    for (int start = 0; start < 2; start++) {
        akin_close(client);
        test_daemon_stop(&daemon);
        test_daemon_start_on_backend(&daemon, NULL);
        client = test_daemon_connect(&daemon);
        ASSERT_CONTAINS(format_models(client),
                        start ? "[]" : "[{\"name\": \"m\", \"dims\": [7, 64, 200], \"out\": 257");
        ASSERT_OK(akin_list(client, &collections, &err));
        ck_assert_uint_eq(akin_value_count(collections), 1);
        akin_value_free(collections);
        if (start == 0) {
            check_fusing(client, &m);
            ASSERT_OK(akin_model_drop(client, "m", &err));
        }
    }
    model_free(&m);
    test_daemon_finish(&daemon, client);
}

TEST(mistakes_are_refused_and_leave_no_model, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    float out[10];
    model m = model_add(client, &mixtures[1]);
    ASSERT_FAILS(akin_model_add(client, "m", &m.gate, m.experts, 3, &err), AKIN_EXISTS,
                 "a model named \"m\" exists");
    ASSERT_FAILS(akin_model_add(client, "n", &m.gate, m.experts, 2, &err), AKIN_INVALID,
                 "there are 2 experts");
    ASSERT_FAILS(akin_model_add(client, "n", &m.gate, m.inputs, 3, &err), AKIN_INVALID,
                 "expert.0 is 2 x 7, but must be [dim, 5]");
    ASSERT_FAILS(akin_model_add(client, "a/b", &m.gate, m.experts, 3, &err), AKIN_INVALID,
                 "cannot name a model");
    ck_assert(m.experts[2].data);
    ((float *)m.experts[2].data)[11] = INFINITY;
    ASSERT_FAILS(akin_model_add(client, "n", &m.gate, m.experts, 3, &err), AKIN_INVALID,
                 "expert.2: row 2, column 1 is infinite");
    ASSERT_FAILS(akin_fuse(client, "n", m.inputs, 3, out, 5, &err), AKIN_NOT_FOUND,
                 "no model named \"n\"");
    ASSERT_FAILS(akin_fuse(client, "m", m.inputs, 2, out, 5, &err), AKIN_INVALID,
                 "each of its 3 experts");
    ASSERT_FAILS(akin_fuse(client, "m", m.inputs, 3, out, 4, &err), AKIN_INVALID,
                 "gives 5 columns, not 4");
    ASSERT_FAILS(akin_fuse(client, "m", (akin_matrix[]){m.inputs[1], m.inputs[0], m.inputs[2]}, 3,
                           out, 5, &err),
                 AKIN_INVALID, "input 0 has 64 columns");
    ASSERT_FAILS(akin_delete(client, "model@m", INTEGER_IDS(0), NULL, &err), AKIN_INVALID,
                 "cannot name a collection");
    ASSERT_FAILS(akin_info(client, "model@m", &(akin_value *){0}, &err), AKIN_INVALID,
                 "cannot name a collection");
    ASSERT_FAILS(akin_drop(client, "model@m", &err), AKIN_INVALID, "cannot name a collection");
    model_free(&m);
    akin_close(client);
}
