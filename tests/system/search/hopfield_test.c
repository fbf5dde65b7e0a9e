#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/field_data.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"
#include "tests/support/test.h"
#include "tests/support/tolerance.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define HOPFIELD(...) (&(akin_hopfield_options)AKIN_INIT(akin_hopfield_options, __VA_ARGS__))

static akin_matrix queries_of(const oracle *reference) {
    return (akin_matrix){AKIN_F32, reference->query_count, reference->dim, reference->queries};
}

/* Where there are many queries, only a sample is checked. */
static void check(akin_client *client, const oracle *reference, const uint8_t *has,
                  const akin_hopfield_options *options) {
    akin_error err;
    akin_matrix queries = queries_of(reference);
    float *got = calloc(queries.rows * queries.dim, sizeof *got);
    double *state = calloc(queries.dim, sizeof *state),
           *weights = calloc(reference->row_count, sizeof *weights);
    ASSERT_OK(akin_hopfield(client, "c", &queries, options, got, NULL, &err));
    for (size_t back = 0; back < queries.rows; back += queries.rows / 24 + 1) {
        size_t first = (queries.rows - 1 - back) * queries.dim;
        for (size_t c = 0; c < queries.dim; c++)
            state[c] = reference->queries[first + c];
        for (size_t i = 0; i < akin_max(options->steps, 1); i++)
            oracle_hopfield_step(reference, has, options->beta, state, weights);
        expect_close(got + first, state, 1, queries.dim, "hopfield");
    }
    free(weights);
    free(state);
    free(got);
}

static void scale_to_unit(float *values, size_t rows, size_t dim, akin_type type) {
    for (float *row = values; row < values + rows * dim; row += dim) {
        double length = sqrt(oracle_wide_score(AKIN_DOT, row, row, dim));
        for (size_t c = 0; c < dim; c++)
            row[c] = (float)oracle_round(type, row[c] / length);
    }
}

static oracle add_unit_rows(akin_client *client, data_shape shape, akin_type type) {
    oracle reference = {AKIN_DOT,
                        shape.dim,
                        shape.rows,
                        shape.queries,
                        normal_values(shape.rows * shape.dim, 1, 1200),
                        normal_values(shape.queries * shape.dim, 1, 1201)};
    scale_to_unit(reference.rows, shape.rows, shape.dim, type);
    scale_to_unit(reference.queries, shape.queries, shape.dim, AKIN_F32);
    small_add(client, "c", AKIN_COSINE, type, shape.rows, shape.dim, reference.rows);
    return reference;
}

TEST(softmax_neither_overflows_nor_loses_precision, .on = ON_EVERY_BACKEND) {
    static const struct {
        float query[2];
        double beta, first;
    } cases[] = {{{1, 0}, 0, 0.5},
                 {{1, 0}, 1, 0.731059},
                 {{1, 0}, 1000, 1},
                 {{1e15f, 0}, DBL_MAX, 1},
                 {{1, 1.0004f}, 1000, 0.401330}};
    akin_client *client = test_connect();
    akin_error err;
    small_add(client, "c", AKIN_DOT, AKIN_F16, 2, 2, FLOATS(1, 0, 0, 1));
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        float out[2];
        ASSERT_OK(akin_hopfield(client, "c", &(akin_matrix){AKIN_F32, 1, 2, cases[i].query},
                                HOPFIELD(.beta = cases[i].beta), out, NULL, &err));
        ck_assert_double_eq_tol(out[0], cases[i].first, 1e-4);
        ck_assert_double_eq_tol(out[1], 1 - cases[i].first, 1e-4);
    }
    akin_close(client);
}

TEST(any_beta_stays_within_tolerance, .on = ON_EVERY_BACKEND, .loops = 3) {
    static const double betas[] = {0, 1, 8, 60, 1000, 1e5, 1e300};
    akin_client *client = test_connect();
    oracle reference =
        add_unit_rows(client, (data_shape){1100, 200, 21, 0}, (akin_type)(AKIN_F32 + _i));
    for (size_t i = 0; i < AKIN_COUNT(betas); i++)
        check(client, &reference, NULL, HOPFIELD(.beta = betas[i]));
    check(client, &reference, NULL, HOPFIELD(.beta = 40, .steps = 3));
    oracle_free(&reference);
    akin_close(client);
}

TEST(a_few_queries_stay_within_tolerance_over_many_patterns, .on = ON_EVERY_BACKEND, .loops = 3) {
    static const data_shape shapes[] = {{2100, 2048, 1, 0}, {4200, 515, 2, 0}, {66000, 9, 1, 0}};
    static const double betas[] = {0, 8, 300, 1e5, 1e300};
    akin_client *client = test_connect();
    oracle reference = add_unit_rows(client, shapes[_i], (akin_type)(AKIN_F32 + _i));
    for (size_t i = 0; i < AKIN_COUNT(betas); i++)
        check(client, &reference, NULL, HOPFIELD(.beta = betas[i]));
    check(client, &reference, NULL, HOPFIELD(.beta = 40, .steps = 3));
    oracle_free(&reference);
    akin_close(client);
}

/* Each tile of patterns has its own vector length, so each stores its weights at another scale. */
TEST(tiles_of_unlike_weight_come_together, .on = ON_EVERY_BACKEND, .loops = 2) {
    enum { ROWS = 40000, DIM = 100, QUERIES = 9 };
    akin_type type = (akin_type)(AKIN_F32 + _i);
    akin_client *client = test_connect();
    oracle reference = {AKIN_DOT,
                        DIM,
                        ROWS,
                        QUERIES,
                        normal_values((size_t)ROWS * DIM, 0.1, 3),
                        normal_values((size_t)QUERIES * DIM, 0.1, 4)};
    for (size_t i = 0; i < (size_t)ROWS * DIM; i++)
        reference.rows[i] =
            (float)oracle_round(type, ldexp(reference.rows[i], -(int)(i / DIM / 256 % 7)));
    small_add(client, "c", AKIN_DOT, type, ROWS, DIM, reference.rows);
    for (int beta = 2; beta < 200; beta *= 4)
        check(client, &reference, NULL, HOPFIELD(.beta = beta));
    oracle_free(&reference);
    akin_close(client);
}

/* Beta is scaled to the data, so that the first product gives a logit of moderate size. */
TEST(hard_data_stays_within_tolerance, .on = ON_EVERY_BACKEND, .loops = DATA_KINDS) {
    akin_client *client = test_connect();
    akin_error err;
    const size_t types[] = {0, 1, 2 + (size_t)_i % 4};
    for (size_t i = 0; i < AKIN_COUNT(types); i++) {
        hard_data data =
            hard_data_make((data_shape){1700, 70, 20, 0}, (data_kind)_i, types[i], 1210);
        const oracle *reference = &data.reference;
        hard_data_add(&data, client, "c", 0, reference->row_count);
        double size = sqrt(
            oracle_wide_score(AKIN_DOT, reference->queries, reference->queries, reference->dim) *
            oracle_wide_score(AKIN_DOT, reference->rows, reference->rows, reference->dim));
        for (int logit = 1; logit < 300; logit *= 15)
            check(client, reference, NULL, HOPFIELD(.beta = logit / (size > 0 ? size : 1)));
        ASSERT_OK(akin_drop(client, "c", &err));
        hard_data_free(&data);
    }
    akin_close(client);
}

TEST(copies_that_cancel_stay_within_tolerance, .on = ON_EVERY_BACKEND, .loops = 6) {
    enum { ROWS = 4000, DIM = 64, QUERIES = 23 };
    akin_client *client = test_connect();
    oracle reference = {AKIN_DOT,
                        DIM,
                        ROWS,
                        QUERIES,
                        normal_values((size_t)ROWS * DIM, 1, 1),
                        normal_values((size_t)QUERIES * DIM, 0.125, 2 + (size_t)_i)};
    scale_to_unit(reference.rows, 1, DIM, AKIN_F16);
    for (size_t i = DIM; i < (size_t)ROWS * DIM; i++)
        reference.rows[i] = -reference.rows[i - DIM];
    small_add(client, "c", AKIN_DOT, AKIN_F16, ROWS, DIM, reference.rows);
    check(client, &reference, NULL, HOPFIELD(.beta = 1));
    check(client, &reference, NULL, HOPFIELD(.beta = 1e-4));
    oracle_free(&reference);
    akin_close(client);
}

/* Rounding to f16 would move all of such a query's values alike, which acts as an error in beta. */
TEST(patterns_of_one_magnitude_stay_within_tolerance, .on = ON_EVERY_BACKEND, .loops = 3) {
    enum { ROWS = 8000, QUERIES = 16 };
    size_t dim = (size_t[]){200, 384, 768}[_i];
    akin_client *client = test_connect();
    oracle reference = {AKIN_DOT,
                        dim,
                        ROWS,
                        QUERIES,
                        normal_values(ROWS * dim, 1, 5),
                        calloc(QUERIES * dim, sizeof(float))};
    for (size_t i = 0; i < ROWS * dim; i++)
        reference.rows[i] = copysignf(1, reference.rows[i]);
    for (size_t i = 0; i < QUERIES * dim; i++)
        reference.queries[i] = reference.rows[i] / sqrtf((float)dim);
    small_add(client, "c", AKIN_DOT, AKIN_F16, ROWS, dim, reference.rows);
    for (int logit = 3; logit < 12; logit += 2)
        check(client, &reference, NULL, HOPFIELD(.beta = logit / sqrt((double)dim)));
    oracle_free(&reference);
    akin_close(client);
}

static const data_shape awkward[] = {{1, 1, 1, 0},       {33, 7, 2, 0},     {257, 65, 129, 0},
                                     {300, 3, 1100, 0},  {70, 16384, 5, 0}, {140000, 9, 3, 0},
                                     {5000, 2100, 1, 0}, {900, 300, 130, 0}};

TEST(awkward_shapes, .on = ON_EVERY_BACKEND, .loops = AKIN_COUNT(awkward)) {
    akin_client *client = test_connect();
    oracle reference = add_unit_rows(client, awkward[_i], _i % 3 == 2 ? AKIN_F32 : AKIN_F16);
    check(client, &reference, NULL, HOPFIELD(.beta = 4));
    oracle_free(&reference);
    akin_close(client);
}

TEST(scratch_is_bounded_and_gives_way_to_rows, .on = ON_EVERY_BACKEND) {
    test_daemon daemon;
    akin_error err;
    test_daemon_start_on_backend(&daemon, "memory.limit=64MiB");
    akin_client *client = test_daemon_connect(&daemon);
    int64_t scratch = small_status(client, "memory", "scratch");
    oracle reference = add_unit_rows(client, (data_shape){30000, 16, 300, 0}, AKIN_F16);
    check(client, &reference, NULL, HOPFIELD(.beta = 5));
    ck_assert_int_eq(small_status(client, "memory", "scratch"), scratch + (16 << 20));
    akin_matrix many = test_sequence(0, 10000, 16);
    while (small_try_add(client, "filler", AKIN_DOT, AKIN_F32, many, &err) == AKIN_OK)
        continue;
    test_sequence_free(&many);
    ck_assert_int_eq(err.status, AKIN_EXHAUSTED);
    ck_assert_int_eq(small_status(client, "memory", "scratch"), scratch);
    check(client, &reference, NULL, HOPFIELD(.beta = 5));
    oracle_free(&reference);
    test_daemon_finish(&daemon, client);
}

TEST(patterns_are_the_rows_that_pass_and_have_the_field, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 2000 };
    static int64_t late[ROWS / 2];
    akin_client *client = test_connect();
    field_data *data = field_data_make((data_shape){ROWS, 90, 40, 0}, 3, DATA_NORMAL, 5, 1220);
    field_data_add(data, client, "c");
    for (size_t i = 0; i < AKIN_COUNT(late); i++)
        late[i] = (int64_t)(ROWS / 2 + i);
    for (size_t i = 0; i < data->count; i++) {
        memset(data->row_has[i], 0, ROWS / 2);
        const akin_filter *filter = FILTER(.only = &(akin_ids){AKIN_COUNT(late), late, NULL});
        check(client, &data->of[i].reference, data->row_has[i],
              HOPFIELD(.beta = 0.001, .field = data->names[i], .filter = filter));
        data->of[i].reference.query_count = 1;
        check(client, &data->of[i].reference, data->row_has[i],
              HOPFIELD(.beta = 0.1, .field = data->names[i], .filter = filter));
    }
    field_data_free(data);
    akin_close(client);
}

TEST(noisy_patterns_settle_on_their_own_in_place, .on = ON_EVERY_BACKEND) {
    enum { QUERIES = 41, DIM = 129 };
    akin_client *client = test_connect();
    akin_error err;
    akin_buffer *buffer;
    akin_hopfield_result result = {.size = sizeof result};
    oracle reference = add_unit_rows(client, (data_shape){900, DIM, QUERIES, 0}, AKIN_F16);
    ASSERT_OK(akin_buffer_new(client, sizeof(float[QUERIES][DIM]), &buffer, &err));
    float *states = akin_buffer_data(buffer);
    for (size_t i = 0; i < (size_t)QUERIES * DIM; i++)
        states[i] = reference.rows[i] + reference.queries[i];
    const akin_matrix queries = {AKIN_F32, QUERIES, DIM, states};
    ASSERT_OK(akin_hopfield(client, "c", &queries,
                            HOPFIELD(.beta = 20, .tolerance = 1e-5, .steps = 1), states, &result,
                            &err));
    ck_assert(result.steps == 1 && result.unsettled);
    ASSERT_OK(akin_hopfield(client, "c", &queries, HOPFIELD(.beta = 20, .tolerance = 1e-5), states,
                            &result, &err));
    ck_assert(result.steps > 1 && result.steps < 10 && !result.unsettled);
    for (size_t i = 0; i < (size_t)QUERIES * DIM; i++)
        ck_assert(fabsf(states[i] - reference.rows[i]) < 1e-4f);
    oracle_free(&reference);
    akin_close(client);
}

TEST(the_last_steps_weights_come_whole_or_the_top_few, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 700, QUERIES = 5, DIM = 30, TOP = 300 };
    static double weights[QUERIES][ROWS], state[DIM];
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    oracle reference = add_unit_rows(client, (data_shape){ROWS, DIM, QUERIES, 0}, AKIN_F16);
    const akin_matrix queries = queries_of(&reference);
    for (size_t query = 0; query < QUERIES; query++) {
        for (size_t c = 0; c < DIM; c++)
            state[c] = reference.queries[query * DIM + c];
        oracle_hopfield_step(&reference, NULL, 9, state, weights[query]);
        oracle_hopfield_step(&reference, NULL, 9, state, weights[query]);
    }
    ASSERT_OK(akin_hopfield_begin(client, "c", &queries,
                                  HOPFIELD(.beta = 9, .steps = 2, .attention = AKIN_ALL_ATTENTION),
                                  &stream, &err));
    float *all = gather_values(stream, QUERIES, ROWS);
    expect_close(all, *weights, QUERIES, ROWS, "weights");

    size_t seen = 0, vectors = 0;
    ASSERT_OK(akin_hopfield_begin(
        client, "c", &queries, HOPFIELD(.beta = 9, .steps = 2, .attention = TOP), &stream, &err));
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part;
         vectors += part->vectors.rows) {
        for (size_t i = 0; i < akin_hits_queries(part->hits); i++, seen++) {
            const float *top = akin_hits_scores(part->hits, i);
            size_t above = 0;
            ck_assert(part->first + i == seen && akin_hits_count(part->hits, i) == TOP);
            for (size_t hit = 0; hit < TOP; hit++)
                ck_assert(fabs(top[hit] / weights[seen][akin_hits_ids(part->hits, i)[hit]] - 1) <
                              1e-4 &&
                          (!hit || top[hit] <= top[hit - 1]));
            for (size_t row = 0; row < ROWS; row++)
                above += weights[seen][row] > top[TOP - 1] * 1.0001;
            ck_assert_uint_lt(above, TOP);
        }
    }
    ck_assert(seen == QUERIES && vectors == QUERIES);
    akin_stream_free(stream);
    free(all);
    oracle_free(&reference);
    akin_close(client);
}

TEST(mistakes_are_refused, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    float out[4];
    const akin_matrix query = {AKIN_F32, 1, 2, FLOATS(1, 0)};
    small_add(client, "c", AKIN_DOT, AKIN_F32, 1, 2, FLOATS(1, 0));
    ASSERT_OK(akin_hopfield(client, "c", &(akin_matrix){AKIN_F32, 0, 2, NULL}, HOPFIELD(.beta = 1),
                            NULL, NULL, &err));
    ASSERT_FAILS(akin_hopfield(client, "c", &query, HOPFIELD(.beta = -1), out, NULL, &err),
                 AKIN_INVALID, "\"beta\" must be a number from 0");
    ASSERT_FAILS(akin_hopfield(client, "c", &query, HOPFIELD(.beta = INFINITY), out, NULL, &err),
                 AKIN_INVALID, "\"beta\"");
    ASSERT_FAILS(akin_hopfield(client, "c", &query,
                               HOPFIELD(.filter = FILTER(.only = INTEGER_IDS(9))), out, NULL, &err),
                 AKIN_INVALID, "no patterns");
    ASSERT_FAILS(akin_hopfield(client, "c", &(akin_matrix){AKIN_F32, 2, 2, FLOATS(1, 0, 0, NAN)},
                               HOPFIELD(.beta = 1), out, NULL, &err),
                 AKIN_INVALID, "query 1, column 1 is NaN");
    ASSERT_FAILS(akin_hopfield(client, "c", &(akin_matrix){AKIN_F32, 1, 1, out},
                               HOPFIELD(.beta = 1), out, NULL, &err),
                 AKIN_INVALID, "wrong dimension");
    akin_close(client);
}
