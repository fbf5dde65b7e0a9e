#include "protocol/common.h"
#include "tests/support/field_data.h"
#include "tests/support/random.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <float.h>
#include <stdlib.h>

#define PAIRS(...) (&(akin_pairs_options)AKIN_INIT(akin_pairs_options, __VA_ARGS__))

static bool are_same(float a, float b) {
    return isnan(a) ? isnan(b) : a == b && signbit(a) == signbit(b);
}

static void draw_rows(int64_t *out, size_t count, size_t rows, uint64_t seed) {
    test_random random = {seed};
    for (size_t i = 0; i < count; i++)
        out[i] = (int64_t)random_below(&random, rows);
}

/* The daemon looks up a few pairs itself, and leaves many to the back end. */
TEST(scores_have_the_oracles_bits, .on = ON_EVERY_BACKEND, .loops = DATA_KINDS) {
    enum { ROWS = 3000, MANY = 1501 };
    static const size_t dims[] = {1, 7, 64, 200, 257, 33};
    static int64_t ids[2 * MANY];
    static float scores[MANY];
    akin_client *client = test_connect();
    akin_error err;
    for (size_t type = 0; type < STORED_TYPES; type++) {
        size_t dim = dims[(type + (size_t)_i) % AKIN_COUNT(dims)],
               count = (type + (size_t)_i) % 2 ? MANY : 1;
        hard_data data = hard_data_make((data_shape){count == 1 ? ROWS : 300, dim, 1, 0},
                                        (data_kind)_i, type, 930);
        hard_data_add(&data, client, "c", 0, data.reference.row_count);
        draw_rows(ids, 2 * count, data.reference.row_count, type);
        for (akin_metric metric = AKIN_COSINE; metric <= AKIN_L2; metric++) {
            ASSERT_OK(akin_pairs(client, "c", &(akin_ids){2 * count, ids, NULL},
                                 PAIRS(.metric = metric == data.reference.metric ? 0 : metric),
                                 scores, &err));
            for (size_t i = 0; i < count; i++)
                if (!are_same(scores[i],
                              oracle_score(metric, data.reference.rows + (size_t)ids[2 * i] * dim,
                                           data.reference.rows + (size_t)ids[2 * i + 1] * dim,
                                           dim)))
                    ck_abort_msg("pair %zu of type %zu scores %a by metric %d", i, type, scores[i],
                                 metric);
        }
        ASSERT_OK(akin_drop(client, "c", &err));
        hard_data_free(&data);
    }
    akin_close(client);
}

TEST(fields_are_weighted_and_given_one_by_one, .on = ON_EVERY_BACKEND, .loops = 4) {
    enum { ROWS = 200, COUNT = 999 };
    static int64_t ids[2 * COUNT];
    static float scores[COUNT], alone[COUNT], own[COUNT * AKIN_MAX_FIELDS];
    size_t fields = 1 + 5 * (size_t)_i;
    akin_client *client = test_connect();
    akin_error err;
    field_data *data =
        field_data_make((data_shape){ROWS, 150, 1, 0}, fields, DATA_KINDS, 5, 931 + (size_t)_i);
    field_data_add(data, client, "c");
    draw_rows(ids, AKIN_COUNT(ids), ROWS, 1);
    const akin_ids list = {AKIN_COUNT(ids), ids, NULL};
    ASSERT_OK(akin_pairs(client, "c", &list,
                         PAIRS(.weights = data->weights, .weight_count = fields), alone, &err));
    ASSERT_OK(akin_pairs(client, "c", &list,
                         PAIRS(.weights = data->weights, .weight_count = fields,
                               .field_scores = own, .field_count = fields),
                         scores, &err));
    bool has_distances = false;
    for (size_t field = 0; field < fields; field++)
        has_distances |=
            data->of[field].reference.metric == AKIN_L2 && data->weights[field].weight > 0;
    for (size_t i = 0; i < COUNT; i++) {
        size_t a = (size_t)ids[2 * i], b = (size_t)ids[2 * i + 1];
        float expected[AKIN_MAX_FIELDS], total = field_data_score(data, true, a, b, expected);
        if (has_distances && isnan(field_data_copy_score(data, a, b)))
            total = -FLT_MAX;
        bool right = are_same(scores[i], total) && are_same(alone[i], total);
        for (size_t field = 0; field < fields; field++)
            right &= are_same(own[i * fields + field], expected[field]);
        if (!right)
            ck_abort_msg("pair %zu scores %a, not %a, or a field is wrong", i, scores[i], total);
    }
    ASSERT_FAILS(akin_pairs(client, "c", &list,
                            PAIRS(.field_scores = own, .field_count = fields - 1), scores, &err),
                 AKIN_INVALID, "`field_count` is");
    field_data_free(data);
    akin_close(client);
}

static int64_t id_of(size_t row) {
    return (int64_t)(row * 0x9E3779B97F4A7C15u);
}

TEST(a_million_pairs_of_any_ids_go_through_a_shared_buffer, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 20000, COUNT = (1 << 20) + 3 };
    static int64_t ids[ROWS];
    static float values[ROWS];
    akin_client *client = test_connect();
    akin_error err;
    akin_buffer *buffer;
    for (size_t row = 0; row < ROWS; row++)
        ids[row] = id_of(row), values[row] = (float)row;
    small_upsert(client, AKIN_L2, &(akin_ids){ROWS, ids, NULL}, 1, values, NULL);
    small_upsert(client, AKIN_L2, &(akin_ids){100, ids, NULL}, 1, values, NULL);
    ASSERT_OK(akin_buffer_new(client, (size_t)COUNT * 20, &buffer, &err));
    int64_t *pairs = akin_buffer_data(buffer);
    float *scores = (float *)(pairs + (size_t)2 * COUNT);
    for (size_t i = 0; i < COUNT; i++)
        pairs[2 * i] = id_of(i % ROWS), pairs[2 * i + 1] = id_of(i % 19997);
    const akin_ids list = {(size_t)2 * COUNT, pairs, NULL};
    ASSERT_OK(akin_pairs(client, "c", &list, NULL, scores, &err));
    for (size_t i = 0; i < COUNT; i++)
        if (scores[i] != fabsf((float)(i % ROWS) - (float)(i % 19997)))
            ck_abort_msg("pair %zu scores %g", i, scores[i]);

    pairs[2001] = 77, pairs[90000] = 78;
    ASSERT_FAILS(akin_pairs(client, "c", &list, NULL, scores, &err), AKIN_NOT_FOUND,
                 "no row with the id 77");
    ASSERT_OK(akin_delete(client, "c", INTEGER_IDS(0), NULL, &err));
    ASSERT_FAILS(akin_pairs(client, "c", &list, NULL, scores, &err), AKIN_NOT_FOUND,
                 "no row with the id 0");
    akin_close(client);
}

TEST(string_ids_and_mistakes, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    float scores[3];
    small_upsert(client, AKIN_COSINE, STRING_IDS("zero", "x", "y"), 2, FLOATS(0, 0, 3, 4, -3, -4),
                 NULL);
    ASSERT_OK(
        akin_pairs(client, "c", STRING_IDS("x", "x", "zero", "x", "y", "x"), NULL, scores, &err));
    ck_assert(scores[0] == 1 && scores[1] == 0 && scores[2] == -1);
    ASSERT_OK(akin_pairs(client, "c", &(akin_ids){0}, NULL, NULL, &err));
    ASSERT_FAILS(akin_pairs(client, "c", STRING_IDS("x", "nobody"), NULL, scores, &err),
                 AKIN_NOT_FOUND, "\"nobody\"");
    ASSERT_FAILS(akin_pairs(client, "c", STRING_IDS("x"), NULL, scores, &err), AKIN_INVALID,
                 "a pair has two");
    ASSERT_FAILS(akin_pairs(client, "c", INTEGER_IDS(1, 2), NULL, scores, &err), AKIN_INVALID,
                 "string");
    ASSERT_FAILS(akin_pairs(client, "c", STRING_IDS("x", "y"),
                            PAIRS(.weights = &(akin_field_weight){"f", 1}, .weight_count = 1),
                            scores, &err),
                 AKIN_INVALID, "no fields");
    akin_close(client);
}
