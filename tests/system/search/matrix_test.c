#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/field_data.h"
#include "tests/support/small.h"
#include "tests/support/test.h"
#include "tests/support/tolerance.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define MATRIX(...) (&(akin_matrix_options)AKIN_INIT(akin_matrix_options, __VA_ARGS__))

/* `has` may be NULL. */
static void check_scores(akin_client *client, const oracle *reference, const uint8_t *has,
                         const akin_matrix_options *options) {
    akin_error err;
    akin_stream *stream;
    size_t queries = reference->query_count, rows = reference->row_count, dim = reference->dim;
    ASSERT_OK(akin_matrix_begin(client, "c",
                                &(akin_matrix){AKIN_F32, queries, dim, reference->queries}, options,
                                &stream, &err));
    float *got = gather_values(stream, queries, rows);
    double *expected = calloc(queries * rows, sizeof *expected);
    for (size_t i = 0; i < queries * rows; i++) {
        if (!has || has[i % rows])
            expected[i] = oracle_wide_score(reference->metric, reference->queries + i / rows * dim,
                                            reference->rows + i % rows * dim, dim);
        else if (reference->metric == AKIN_L2) /* FLT_MAX would hide the other scores' errors. */
            got[i] = got[i] == FLT_MAX ? 0 : NAN;
    }
    expect_close(got, expected, queries, rows, akin_metric_name(reference->metric));
    free(expected);
    free(got);
}

static void check(akin_client *client, data_shape shape, data_kind kind, size_t form) {
    akin_error err;
    hard_data data = hard_data_make(shape, kind, form, 1100 + form);
    hard_data_add(&data, client, "c", 0, shape.rows);
    check_scores(client, &data.reference, NULL, NULL);
    ASSERT_OK(akin_drop(client, "c", &err));
    hard_data_free(&data);
}

/* Each case is large enough to run on tensor cores. */
TEST(hard_data_stays_within_tolerance, .on = ON_EVERY_BACKEND, .loops = DATA_KINDS) {
    akin_client *client = test_connect();
    for (size_t metric = 0; metric < METRICS; metric++) {
        check(client, (data_shape){601, 70, 60, 0}, (data_kind)_i, metric * STORED_TYPES);
        check(client, (data_shape){520, 66, 65, 0}, (data_kind)_i,
              metric * STORED_TYPES + 1 + ((size_t)_i + metric) % 5);
    }
    akin_close(client);
}

static const data_shape awkward[] = {{1, 1, 1, 0},      {300, 7, 2, 0},    {1, 300, 5000, 0},
                                     {257, 65, 129, 0}, {2049, 1, 300, 0}, {40, 16384, 9, 0},
                                     {600001, 2, 3, 0}, {70000, 3, 9, 0}};

TEST(awkward_shapes, .on = ON_EVERY_BACKEND, .loops = AKIN_COUNT(awkward)) {
    akin_client *client = test_connect();
    check(client, awkward[_i], DATA_NORMAL, (size_t)_i * 7);
    akin_close(client);
}

TEST(little_scratch_means_more_slabs, .on = ON_EVERY_BACKEND) {
    test_daemon daemon;
    test_daemon_start_on_backend(&daemon, "memory.scratch=16MiB");
    akin_client *client = test_daemon_connect(&daemon);
    check(client, (data_shape){9001, 600, 5, 0}, DATA_NORMAL, 0);
    check(client, (data_shape){3, 3000, 500, 0}, DATA_NORMAL, 7);
    test_daemon_finish(&daemon, client);
}

TEST(products_that_cancel_and_short_distances_are_exact, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 300, DIM = 64 };
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    float *rows = normal_values((size_t)ROWS * DIM, 1, 1),
          *queries = normal_values((size_t)ROWS * DIM, 1, 2);
    for (size_t i = 0; i < (size_t)ROWS * DIM; i += DIM)
        rows[i] = rows[i + 1] = queries[i] = 30011.7f, queries[i + 1] = -queries[i];
    small_add(client, "c", AKIN_L2, AKIN_F32, ROWS, DIM, rows);
    check_scores(client, &(oracle){AKIN_DOT, DIM, ROWS, ROWS, rows, queries}, NULL,
                 MATRIX(.metric = AKIN_DOT));
    ASSERT_OK(akin_matrix_begin(client, "c", &(akin_matrix){AKIN_F32, ROWS, DIM, rows}, NULL,
                                &stream, &err));
    float *distances = gather_values(stream, ROWS, ROWS);
    for (size_t row = 0; row < ROWS; row++)
        ck_assert(distances[row * ROWS + row] == 0);
    free(distances);
    free(queries);
    free(rows);
    akin_close(client);
}

TEST(a_field_is_chosen_and_a_missing_one_is_no_match, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    field_data *data = field_data_make((data_shape){700, 90, 100, 0}, 3, DATA_NORMAL, 5, 1110);
    data->of[1].reference.metric = AKIN_L2;
    field_data_add(data, client, "c");
    for (size_t i = 0; i < data->count; i++)
        check_scores(client, &data->of[i].reference, data->row_has[i],
                     MATRIX(.field = data->names[i]));
    ASSERT_FAILS(
        akin_matrix_begin(client, "c", &data->query_vectors[0].vectors, NULL, &stream, &err),
        AKIN_INVALID, "say which is meant: f0, f1, f2");
    field_data_free(data);
    akin_close(client);
}

TEST(columns_are_the_rows_that_pass_in_their_order, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    const akin_part *part;
    const akin_matrix query = {AKIN_F32, 1, 1, FLOATS(2)};
    small_upsert(client, AKIN_DOT, STRING_IDS("a", "b", "c"), 1, FLOATS(1, 2, 3), NULL);
    small_upsert(client, AKIN_DOT, STRING_IDS("a"), 1, FLOATS(5), NULL);
    ASSERT_OK(akin_matrix_begin(
        client, "c", &query,
        MATRIX(.flags = AKIN_MATRIX_COLUMN_IDS, .filter = FILTER(.exclude = STRING_IDS("b"))),
        &stream, &err));
    ASSERT_OK(akin_stream_next(stream, &part, &err));
    ck_assert(part->ids.count == 2 && *part->ids.strings[0] == 'a' && *part->ids.strings[1] == 'c');
    float *scores = gather_values(stream, 1, 2);
    ck_assert(scores[0] == 10 && scores[1] == 6);
    free(scores);

    ASSERT_OK(akin_matrix_begin(client, "c", &query,
                                MATRIX(.filter = FILTER(.only = STRING_IDS("z"))), &stream, &err));
    free(gather_values(stream, 1, 0));
    ASSERT_FAILS(akin_matrix_begin(client, "c", &(akin_matrix){AKIN_F32, 2, 1, FLOATS(1, INFINITY)},
                                   NULL, &stream, &err),
                 AKIN_INVALID, "query 1, column 0 is infinite");
    akin_close(client);
}
