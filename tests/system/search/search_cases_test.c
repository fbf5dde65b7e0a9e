/* Bugs that users of similar systems have met, each with a small input that would show it. */
#include "protocol/common.h"
#include "tests/support/oracle.h"
#include "tests/support/random.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdlib.h>

static float *repeated(const float *values, size_t count, size_t times) {
    float *out = calloc(count * times, sizeof *out);
    for (size_t i = 0; out && i < count * times; i++)
        out[i] = values[i % count];
    return out;
}

TEST(l2_does_not_cancel, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 2, FLOATS(16391, 0, 16388, 0));
    small_expect(client, "c", 2, FLOATS(16390, 0), 1, 1, IDS(0), FLOATS(1));
    akin_close(client);
}

TEST(a_score_depends_neither_on_its_batch_nor_on_other_load, .on = ON_EVERY_BACKEND) {
    static const size_t batches[] = {1, 2, 65, 1000};
    akin_error err;
    akin_client *client = test_connect(), *other = test_connect();
    float *ones = repeated(FLOATS(1), 1, (size_t)3 * 20000);
    small_add(client, "c", AKIN_DOT, AKIN_F32, 2, 3, FLOATS(16777216, 1, -16777216, 0, 0.5f, 0));
    for (size_t i = 0; i < 2 * AKIN_COUNT(batches); i++) {
        akin_ticket load = 0;
        akin_hits *hits;
        if (i % 2)
            ASSERT_OK(akin_search_send(other, "c", &(akin_matrix){AKIN_F32, 20000, 3, ones}, NULL,
                                       &load, &err));
        hits = small_search(client, "c", (akin_matrix){AKIN_F32, batches[i / 2], 3, ones}, 2);
        for (size_t query = 0; query < batches[i / 2]; query++)
            small_expect_hits(hits, query, 2, IDS(0, 1), FLOATS(1, 0.5f));
        akin_hits_free(hits);
        if (load) {
            ASSERT_OK(akin_search_receive(other, load, &hits, &err));
            akin_hits_free(hits);
        }
    }
    free(ones);
    akin_close(other);
    akin_close(client);
}

/* Which of the 1s survive beside 1e30 depends on the order of every addition. */
TEST(sums_follow_the_documented_order, .on = ON_EVERY_BACKEND, .loops = 8) {
    enum { DIM = 1000 };
    test_random random = {700 + (size_t)_i};
    float *row = repeated(FLOATS(1), 1, DIM), *query = repeated(FLOATS(1), 1, DIM);
    for (int placed = 0; placed < 2 * (1 + _i % 4);) {
        size_t column = random_below(&random, DIM);
        if (row[column] != 1)
            continue;
        row[column] = placed++ % 2 ? -1e15f : 1e15f;
        query[column] = 1e15f;
    }
    oracle reference = {AKIN_DOT, DIM, 1, 1, row, query};
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 1, DIM, row);
    oracle_check_search(&reference, client, "c", 1);
    oracle_free(&reference);
    akin_close(client);
}

TEST(ties_go_to_the_earlier_row_at_any_k, .on = ON_EVERY_BACKEND, .loops = 3) {
    static const size_t ks[] = {3, 100, 4097};
    oracle reference = {
        (akin_metric)(AKIN_COSINE + _i), 2, 5000, 1, repeated(FLOATS(1, 0), 2, 5000),
        repeated(FLOATS(1, 0), 2, 1)};
    akin_client *client = test_connect();
    small_add(client, "c", reference.metric, AKIN_F32, 5000, 2, reference.rows);
    for (size_t i = 0; i < AKIN_COUNT(ks); i++) {
        akin_hits *hits =
            small_search(client, "c", (akin_matrix){AKIN_F32, 1, 2, reference.rows}, ks[i]);
        ck_assert_uint_eq(akin_hits_count(hits, 0), ks[i]);
        for (size_t hit = 0; hit < ks[i]; hit++)
            ck_assert_int_eq(akin_hits_ids(hits, 0)[hit], hit);
        akin_hits_free(hits);
    }
    oracle_free(&reference);
    akin_close(client);
}

/* Row 0 is a little worse in float64, and in another group, but rounds to the same float32. */
TEST(an_earlier_row_that_rounds_into_a_tie_wins, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 600 };
    float *rows = repeated(FLOATS(1e6f, -1), 2, ROWS);
    rows[1] = -0.03f;
    rows[2 * ROWS - 1] = 0.03f;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, ROWS, 2, rows);
    small_expect(client, "c", 2, FLOATS(1, 1), 1, 1, IDS(0), FLOATS(1e6f));
    free(rows);
    akin_close(client);
}

/* Rows get their ordinals when they are committed, not when they take their slots. */
TEST(ties_go_to_the_write_that_committed_first, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_write *slow;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 1, 2, FLOATS(0, 0));
    ASSERT_OK(akin_write_begin(client, "c", NULL, &slow, &err));
    ASSERT_OK(akin_write_append(slow, &(akin_matrix){AKIN_F32, 1, 2, FLOATS(1, 5)}, &err));
    small_add(client, "c", AKIN_DOT, AKIN_F32, 1, 2, FLOATS(1, 3));
    small_expect(client, "c", 2, FLOATS(0, 1), 3, 2, IDS(1, 0), FLOATS(3, 0));
    ASSERT_OK(akin_write_commit(slow, NULL, &err));
    small_expect(client, "c", 2, FLOATS(0, 1), 3, 3, IDS(2, 1, 0), FLOATS(5, 3, 0));
    small_expect(client, "c", 2, FLOATS(1, 0), 1, 1, IDS(1), FLOATS(1));
    akin_close(client);
}

TEST(a_masked_row_never_beats_a_very_bad_score, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_write *open;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 1, 1, FLOATS(-1e15f));
    ASSERT_OK(akin_write_begin(client, "c", NULL, &open, &err));
    ASSERT_OK(akin_write_append(open, &(akin_matrix){AKIN_F32, 1, 1, FLOATS(5)}, &err));
    small_expect(client, "c", 1, FLOATS(1e15f), 2, 1, IDS(0), FLOATS(-1e15f * 1e15f));
    akin_write_abort(open);
    akin_close(client);
}

TEST(half_precision_does_not_overflow, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F16, 2, 2, FLOATS(400, 0, 300, 0));
    akin_matrix too_large = {AKIN_F32, 1, 2, FLOATS(70000, 0)};
    ASSERT_FAILS(akin_add(client, "c", &too_large, NULL, NULL, &err), AKIN_INVALID,
                 "row 0, column 0 is 70000, but f16 holds only");
    small_expect(client, "c", 2, FLOATS(0, 0), 3, 2, IDS(1, 0), FLOATS(300, 400));
    akin_close(client);
}

TEST(a_zero_vector_has_a_cosine_of_zero, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_COSINE, AKIN_F32, 3, 2, FLOATS(0, 0, 3, 4, -3, -4));
    small_expect(client, "c", 2, FLOATS(3, 4), 3, 3, IDS(1, 0, 2), FLOATS(1, 0, -1));
    small_expect(client, "c", 2, FLOATS(0, 0), 3, 3, IDS(0, 1, 2), FLOATS(0, 0, 0));
    akin_close(client);
}

TEST(a_copy_has_a_cosine_of_exactly_one, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_COSINE, AKIN_F32, 2, 3, FLOATS(1, 1, 4, 1, 1, 1));
    small_expect(client, "c", 3, FLOATS(1, 1, 4), 1, 1, IDS(0), FLOATS(1));
    small_expect(client, "c", 3, FLOATS(1, 1, 1), 1, 1, IDS(1), FLOATS(1));
    akin_close(client);
}

TEST(underflow_keeps_subnormals_and_drops_the_sign_of_zero, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 3, 1, FLOATS(-0x1p-140f, 0x1p-140f, 0x1p-100f));
    small_expect(client, "c", 1, FLOATS(0x1p-40f), 3, 3, IDS(2, 0, 1), FLOATS(0x1p-140f, 0, 0));
    akin_close(client);
}

TEST(queries_are_not_limited_by_the_cuda_grid_size, .on = ON_EVERY_BACKEND) {
    enum { QUERIES = 65537 };
    float *queries = repeated(FLOATS(0, 1), 2, QUERIES);
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 1));
    akin_hits *hits = small_search(client, "c", (akin_matrix){AKIN_F32, QUERIES, 1, queries}, 1);
    for (size_t query = 0; query < QUERIES; query++)
        small_expect_hits(hits, query, 1, IDS((int64_t)query % 2), FLOATS(0));
    akin_hits_free(hits);
    free(queries);
    akin_close(client);
}

TEST(short_results_are_not_padded, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 2, 1, FLOATS(1, 2));
    small_expect(client, "c", 1, FLOATS(1), 7, 2, IDS(1, 0), FLOATS(2, 1));
    small_add(client, "empty", AKIN_DOT, AKIN_F32, 0, 1, FLOATS(0));
    small_expect(client, "empty", 1, FLOATS(1), 7, 0, NULL, NULL);
    akin_close(client);
}

TEST(offsets_do_not_wrap_past_2_to_the_32_elements, .on = ON_EVERY_BACKEND, .large = true,
     .timeout = 600) {
    enum { DIM = 1024, PART = 65536, MIDDLE = 2097152, ROWS = 4194305 };
    enum { F16_ONE = 0x3C00, F16_TWO = 0x4000 };
    akin_error err;
    akin_buffer *buffer;
    akin_write *write;
    akin_client *client = test_connect();
    akin_create_options create = AKIN_INIT(akin_create_options, .dim = DIM, .metric = AKIN_DOT,
                                           .type = AKIN_F16, .flags = AKIN_CREATE_EPHEMERAL);
    ASSERT_OK(akin_create(client, "c", &create, &err));
    ASSERT_OK(akin_buffer_new(client, sizeof(uint16_t) * PART * DIM, &buffer, &err));
    ASSERT_OK(akin_write_begin(client, "c", NULL, &write, &err));
    uint16_t *rows = akin_buffer_data(buffer);
    for (size_t first = 0; first < ROWS; first += PART) {
        rows[0] = first == MIDDLE ? F16_ONE : first == ROWS - 1 ? F16_TWO : 0;
        akin_matrix part = {AKIN_F16, akin_min(PART, ROWS - first), DIM, rows};
        ASSERT_OK(akin_write_append(write, &part, &err));
    }
    ASSERT_OK(akin_write_commit(write, NULL, &err));
    const float query[DIM] = {1};
    small_expect(client, "c", DIM, query, 2, 2, IDS(ROWS - 1, MIDDLE), FLOATS(2, 1));
    small_expect(client, "c", DIM, query, 3, 3, IDS(ROWS - 1, MIDDLE, 0), FLOATS(2, 1, 0));
    ASSERT_OK(akin_drop(client, "c", &err));
    akin_buffer_free(buffer);
    akin_close(client);
}

/* Positions 1 and 8 tie. On a GPU their position marks can add up to 9, a masked row that would
 * win. */
TEST(a_masked_row_between_tied_ones_does_not_raise_the_top_k_threshold, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_write *open;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 9, 1, FLOATS(0, 3, 0, 0, 0, 0, 0, 0, 3));
    ASSERT_OK(akin_write_begin(client, "c", NULL, &open, &err));
    ASSERT_OK(akin_write_append(open, &(akin_matrix){AKIN_F32, 1, 1, FLOATS(100)}, &err));
    small_expect(client, "c", 1, FLOATS(1), 1, 1, IDS(1), FLOATS(3));
    akin_write_abort(open);
    akin_close(client);
}
