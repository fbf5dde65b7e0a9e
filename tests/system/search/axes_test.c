/* Collections whose rows are like real embeddings, and so get principal axes in the background. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/hard_data.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <unistd.h>

enum { ROWS = 17000, DIM = 250, PITCH = 256, QUERIES = 12 };

static const data_shape shape = {ROWS, DIM, QUERIES, 0};

static void await_reencoding(akin_client *client) {
    while (small_status(client, "search", "reencoding"))
        usleep(1000);
}

typedef struct {
    int64_t columns, rescored;
} effort;

/* Checks a search, and returns what it took for each query. */
static effort search(const oracle *reference, akin_client *client, const char *name, size_t k) {
    effort before = {small_status(client, "search", "screened_columns"),
                     small_status(client, "search", "rescored_rows")};
    oracle_check_search(reference, client, name, k);
    int64_t queries = (int64_t)reference->query_count;
    return (effort){(small_status(client, "search", "screened_columns") - before.columns) / queries,
                    (small_status(client, "search", "rescored_rows") - before.rescored) / queries};
}

static void expect_narrow(const oracle *reference, akin_client *client, const char *name) {
    effort taken = search(reference, client, name, 10);
    ck_assert_int_lt(taken.columns, PITCH);
    ck_assert_int_lt(taken.rescored, (int64_t)reference->row_count / 50);
}

/* Every metric and every stored type comes up. */
TEST(a_narrow_screen_gives_the_same_answers, .on = ON_EVERY_BACKEND, .loops = STORED_TYPES) {
    size_t form = (size_t)_i + STORED_TYPES * ((size_t)_i % METRICS);
    hard_data data = hard_data_lifelike(shape, form, 1 + (uint64_t)_i);
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, ROWS);
    search(&data.reference, client, "rows", 10);
    await_reencoding(client);
    expect_narrow(&data.reference, client, "rows");
    search(&data.reference, client, "rows", _i % 2 ? 100 : 1000);
    data.reference.query_count = 1;
    search(&data.reference, client, "rows", 1);
    hard_data_free(&data);
    akin_close(client);
}

TEST(gaussian_rows_keep_their_columns, .on = ON_EVERY_BACKEND) {
    hard_data data = hard_data_make(shape, DATA_NORMAL, 0, 2);
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, ROWS);
    await_reencoding(client);
    ck_assert_int_eq(search(&data.reference, client, "rows", 10).columns, PITCH);
    hard_data_free(&data);
    akin_close(client);
}

TEST(one_far_row_does_not_choose_the_axes, .on = ON_EVERY_BACKEND) {
    hard_data data = hard_data_lifelike(shape, (size_t)2 * STORED_TYPES, 3);
    for (size_t column = 0; column < DIM; column++)
        data.unrounded[column] = data.reference.rows[column] = 0x1p30f;
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, ROWS);
    await_reencoding(client);
    expect_narrow(&data.reference, client, "rows");
    hard_data_free(&data);
    akin_close(client);
}

/* Only one row in 13, or in 101, is not a copy. */
TEST(copies_do_not_choose_the_axes, .on = ON_EVERY_BACKEND, .loops = 2) {
    size_t period = _i ? 101 : 13;
    hard_data data = hard_data_make(shape, DATA_NORMAL, 0, 9);
    for (size_t at = 0; at < (size_t)ROWS * DIM; at++) {
        size_t original = at / DIM % period ? at % ((size_t)3 * DIM) : at;
        data.unrounded[at] = data.unrounded[original];
        data.reference.rows[at] = data.reference.rows[original];
    }
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, ROWS);
    await_reencoding(client);
    ck_assert_int_eq(search(&data.reference, client, "rows", 10).columns, PITCH);
    hard_data_free(&data);
    akin_close(client);
}

/* The writes and searches come while the axes are fitted, and while the rows move to them. */
TEST(a_growing_collection_gets_axes_and_follows_another_model, .on = ON_EVERY_BACKEND) {
    enum { STEP = 250, ALL = 2 * ROWS };
    hard_data data = hard_data_lifelike((data_shape){ALL, DIM, 2, 0}, 1, 4);
    hard_data other = hard_data_lifelike((data_shape){ROWS, DIM, 1, 0}, 1, 5);
    size_t half = (size_t)ROWS * DIM;
    memcpy(data.unrounded + half, other.unrounded, half * sizeof *data.unrounded);
    memcpy(data.reference.rows + half, other.reference.rows, half * sizeof(float));
    memcpy(data.reference.queries, other.reference.queries, DIM * sizeof(float));
    akin_client *client = test_connect();
    for (size_t rows = STEP; rows <= ALL; rows += STEP) {
        hard_data_add(&data, client, "rows", rows - STEP, rows);
        data.reference.row_count = rows;
        if (rows >= ROWS - 2 * STEP && rows % (4 * (size_t)STEP) == 0)
            search(&data.reference, client, "rows", 5);
    }
    await_reencoding(client);
    ck_assert_int_lt(search(&data.reference, client, "rows", 10).rescored, ALL / 50);
    hard_data_free(&data);
    hard_data_free(&other);
    akin_close(client);
}

/* Too few rows are foreign for the basis to be stale, or for new axes to suit them. */
TEST(axes_are_given_up_if_queries_keep_asking_for_foreign_rows, .on = ON_EVERY_BACKEND) {
    enum { FOREIGN = 800, BATCH = 512, MOST_BATCHES = 500 };
    hard_data data = hard_data_lifelike((data_shape){ROWS + FOREIGN, DIM, QUERIES, 0}, 1, 7);
    hard_data other = hard_data_make((data_shape){FOREIGN, DIM, BATCH, 0}, DATA_NORMAL, 1, 8);
    size_t usual = (size_t)ROWS * DIM, foreign = (size_t)FOREIGN * DIM;
    memcpy(data.unrounded + usual, other.unrounded, foreign * sizeof *data.unrounded);
    memcpy(data.reference.rows + usual, other.reference.rows, foreign * sizeof(float));
    memcpy(data.reference.queries, other.reference.queries, sizeof(float[QUERIES][DIM]));
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, ROWS);
    await_reencoding(client);
    hard_data_add(&data, client, "rows", ROWS, ROWS + FOREIGN);
    effort taken = search(&data.reference, client, "rows", 10);
    ck_assert_int_gt(taken.rescored, FOREIGN / 2);
    akin_matrix queries = {AKIN_F32, BATCH, DIM, other.reference.queries};
    for (int i = 0; i < MOST_BATCHES && taken.columns < PITCH; i++) {
        akin_hits *hits;
        akin_error err;
        ASSERT_OK(akin_search(client, "rows", &queries, NULL, &hits, &err));
        akin_hits_free(hits);
        await_reencoding(client);
        taken = search(&data.reference, client, "rows", 10);
    }
    await_reencoding(client);
    ck_assert_int_lt(search(&data.reference, client, "rows", 10).rescored, FOREIGN / 8);
    hard_data_free(&data);
    hard_data_free(&other);
    akin_close(client);
}

TEST(a_fit_takes_no_memory_from_writes, .on = ON_CPU) {
    test_daemon daemon;
    test_daemon_start_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    hard_data data = hard_data_lifelike(shape, 1, 9);
    hard_data_add(&data, client, "rows", 0, ROWS);
    int64_t while_fitting = small_status(client, "memory", "attributes");
    await_reencoding(client);
    ck_assert_int_lt(while_fitting, small_status(client, "memory", "attributes") + (1 << 20));
    expect_narrow(&data.reference, client, "rows");
    hard_data_free(&data);
    test_daemon_finish(&daemon, client);
}

TEST(collections_take_turns_to_fit_after_a_restart_and_may_be_dropped_meanwhile,
     .on = ON_EVERY_BACKEND) {
    static const char *const names[] = {"a", "b", "c", "d"};
    akin_error err;
    test_daemon daemon;
    test_daemon_start_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    hard_data data = hard_data_lifelike(shape, 1, 6);
    for (size_t i = 0; i < AKIN_COUNT(names); i++)
        hard_data_add(&data, client, names[i], 0, ROWS);
    test_daemon_finish(&daemon, client);
    test_daemon_start_on_backend(&daemon, NULL);
    client = test_daemon_connect(&daemon);
    ASSERT_OK(akin_drop(client, "c", &err));
    ASSERT_OK(akin_drop(client, "a", &err));
    await_reencoding(client);
    expect_narrow(&data.reference, client, "b");
    expect_narrow(&data.reference, client, "d");
    ASSERT_OK(akin_drop(client, "b", &err));
    ASSERT_OK(akin_drop(client, "d", &err));
    ck_assert_int_eq(small_status(client, "memory", "used"),
                     small_status(client, "memory", "scratch"));
    ck_assert_int_eq(small_status(client, "memory", "attributes"), 0);
    hard_data_free(&data);
    test_daemon_finish(&daemon, client);
}

/* Fewer than k rows are far better than the rest. They lie where the CPU or a GPU takes its sample
 * of 1024 tiles: at the start of every fourth tile, or of each of the first 64. */
TEST(a_query_whose_sample_misleads_goes_again, .on = ON_EVERY_BACKEND) {
    enum { TILE = 256, MANY = 1024 * TILE, K = 150 };
    static float values[MANY];
    for (size_t row = 0; row < MANY; row++)
        values[row] = (float)(row % 1000);
    for (size_t tile = 0; tile < 64; tile++)
        values[tile * TILE] = values[4 * tile * TILE] = 5000 + 100 * (float)tile;
    akin_client *client = test_connect();
    small_add(client, "rows", AKIN_DOT, AKIN_F32, MANY, 1, values);
    int64_t before = small_status(client, "search", "put_off");
    oracle_check_search(&(oracle){AKIN_DOT, 1, MANY, 2, values, (float[]){1, -1}}, client, "rows",
                        K);
    ck_assert_int_ge(small_status(client, "search", "put_off") - before, 1);
    akin_close(client);
}
