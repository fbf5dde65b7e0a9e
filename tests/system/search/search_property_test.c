/* Every back end must give the oracle's ids and the oracle's bits, and so each other's. */
#include "protocol/common.h"
#include "tests/support/hard_data.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

static void check(data_shape shape, data_kind kind, size_t form, uint64_t seed) {
    akin_error err;
    akin_client *client = test_connect();
    hard_data data = hard_data_make(shape, kind, form, seed);
    hard_data_add(&data, client, "rows", 0, shape.rows);
    oracle_check_search(&data.reference, client, "rows", shape.k);
    ASSERT_OK(akin_drop(client, "rows", &err));
    hard_data_free(&data);
    akin_close(client);
}

/* These shapes lie on either side of the size of a group, a tile, a segment, a step of columns, a
 * panel of queries and a pass, and of the widths at which queries no longer stay in shared
 * memory. */
static const data_shape awkward[] = {
    {1, 1, 1, 1},        {2, 3, 3, 7},         {63, 7, 16, 10},     {64, 8, 17, 64},
    {65, 65, 64, 64},    {255, 63, 65, 1},     {257, 127, 129, 3},  {1000, 64, 256, 10},
    {700, 129, 385, 11}, {5000, 9, 20, 1000},  {4099, 200, 5, 257}, {65537, 5, 3, 100},
    {900, 33, 1025, 2},  {3000, 768, 2, 10},   {260, 1025, 130, 4}, {260, 1152, 65, 4},
    {260, 1153, 129, 5}, {300, 2305, 17, 10},  {520, 4097, 3, 10},  {260, 16383, 2, 5},
    {20, 16384, 70, 3},  {40000, 17, 4, 4097}, {140000, 2, 2, 300}, {110000, 3, 2, AKIN_MAX_K},
};

/* Each shape is tried in six forms: every type, and each metric twice. */
TEST(awkward_shapes, .on = ON_EVERY_BACKEND, .loops = AKIN_COUNT(awkward)) {
    for (size_t type = 0; type < STORED_TYPES; type++)
        check(awkward[_i], DATA_NORMAL, type + STORED_TYPES * (type + (size_t)_i),
              100 + (size_t)_i);
}

TEST(hard_data_in_every_type_and_metric, .on = ON_EVERY_BACKEND, .loops = DATA_KINDS) {
    for (size_t form = 0; form < FORMS; form++)
        check((data_shape){4500, 20 + 3 * form, 6, 10}, (data_kind)_i, form, 200 + form);
}

/* These rows are enough to overflow the candidate lists, which are then cut back, when the upper
 * bounds prune nothing. */
TEST(hard_data_in_bulk, .on = ON_EVERY_BACKEND, .loops = DATA_KINDS) {
    check((data_shape){9000, 6, 300, 5}, (data_kind)_i, STORED_TYPES * (size_t)_i, 300);
    check((data_shape){200000, 4, 2, 600}, (data_kind)_i, STORED_TYPES * ((size_t)_i + 1), 301);
}

TEST(every_small_dimension, .on = ON_EVERY_BACKEND) {
    for (size_t dim = 1; dim <= 136; dim++)
        check((data_shape){300, dim, 2, 3}, DATA_NORMAL, dim, dim);
}

static size_t log_uniform(test_random *random, size_t most) {
    return (size_t)pow((double)most + 1, random_unit(random));
}

TEST(random_shapes, .on = ON_EVERY_BACKEND, .loops = 8) {
    test_random random = {400 + (size_t)_i};
    for (int round = 0; round < 12; round++) {
        data_shape shape = {.dim = log_uniform(&random, 3000)};
        shape.rows = log_uniform(&random, 1000000 / (shape.dim + 8));
        shape.queries = log_uniform(&random, akin_min(600, 4000000 / shape.rows / (shape.dim + 8)));
        shape.k = log_uniform(&random, 3000);
        data_kind kind = (data_kind)random_below(&random, DATA_KINDS);
        size_t form = random_below(&random, FORMS);
        check(shape, kind, form, random_bits(&random) >> 16);
    }
}

/* Each search may meet a collection that is moving to a new basis. */
TEST(a_growing_collection_is_exact_at_every_size, .on = ON_EVERY_BACKEND, .loops = METRICS) {
    data_shape shape = {6000, 1000, 2, 10};
    akin_client *client = test_connect();
    akin_error err;
    hard_data data = hard_data_make(shape, DATA_SORTED, STORED_TYPES * (size_t)_i, 500);
    for (size_t rows = 0, next = 1; rows < shape.rows; rows = next, next += next / 2 + 1) {
        next = akin_min(next, shape.rows);
        hard_data_add(&data, client, "rows", rows, next);
        data.reference.row_count = next;
        oracle_check_search(&data.reference, client, "rows", shape.k);
    }
    ASSERT_OK(akin_drop(client, "rows", &err));
    hard_data_free(&data);
    akin_close(client);
}

/* The oracle sums in the documented order. This test checks that order against exact arithmetic. */
TEST(the_defined_order_is_as_accurate_as_float32_can_show) {
    enum { DIM = 5000 };
    hard_data data = hard_data_make((data_shape){50, DIM, 1, 1}, DATA_NORMAL, 0, 600);
    const float *q = data.reference.queries;
    for (const float *x = data.reference.rows; x < data.reference.rows + (size_t)50 * DIM;
         x += DIM) {
        long double dot = 0, qq = 0, xx = 0, apart = 0;
        for (size_t c = 0; c < DIM; c++) {
            long double a = q[c], b = x[c];
            dot += a * b, qq += a * a, xx += b * b, apart += (a - b) * (a - b);
        }
        ck_assert_float_eq(oracle_score(AKIN_DOT, q, x, DIM), (float)dot);
        ck_assert_float_eq(oracle_score(AKIN_COSINE, q, x, DIM), (float)(dot / sqrtl(qq * xx)));
        ck_assert_float_eq(oracle_score(AKIN_L2, q, x, DIM), (float)sqrtl(apart));
    }
    hard_data_free(&data);
}
