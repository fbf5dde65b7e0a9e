/* What searches cost, counted rather than timed: rows re-scored, memory, graphs and streams. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/hard_data.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <unistd.h>

static const data_shape pruned = {30000, 96, 8, 10};

static int64_t rescored_per_query(const hard_data *data, akin_client *client) {
    int64_t before = small_status(client, "search", "rescored_rows");
    oracle_check_search(&data->reference, client, "rows", pruned.k);
    return (small_status(client, "search", "rescored_rows") - before) / (int64_t)pruned.queries;
}

/* Uncentred, these rows would all have the same codes. */
TEST(a_large_mean_does_not_defeat_the_screen, .on = ON_EVERY_BACKEND, .loops = METRICS) {
    hard_data data = hard_data_make(pruned, DATA_NORMAL, STORED_TYPES * (size_t)_i, 800);
    for (size_t i = 0; i < pruned.rows * pruned.dim; i++)
        data.unrounded[i] = data.reference.rows[i] += 100;
    for (size_t i = 0; i < pruned.queries * pruned.dim; i++)
        data.reference.queries[i] += 100;
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, pruned.rows);
    ck_assert_int_lt(rescored_per_query(&data, client), pruned.rows / 50);
    hard_data_free(&data);
    akin_close(client);
}

TEST(one_far_row_does_not_drag_the_centre_away, .on = ON_EVERY_BACKEND, .loops = METRICS) {
    hard_data data = hard_data_make(pruned, DATA_NORMAL, STORED_TYPES * (size_t)_i, 804);
    for (size_t column = 0; column < pruned.dim; column++)
        data.unrounded[column] = data.reference.rows[column] = 0x1p30f;
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, pruned.rows);
    ck_assert_int_lt(rescored_per_query(&data, client), pruned.rows / 50);
    hard_data_free(&data);
    akin_close(client);
}

TEST(short_queries_prune_as_well_as_long_ones, .on = ON_EVERY_BACKEND) {
    hard_data data = hard_data_make(pruned, DATA_LARGE_MEAN, STORED_TYPES + 1, 801);
    ck_assert_int_eq(data.reference.metric, AKIN_DOT);
    for (size_t i = 0; i < pruned.queries * pruned.dim; i++)
        data.reference.queries[i] *= 1e-4f;
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, pruned.rows);
    ck_assert_int_lt(rescored_per_query(&data, client), pruned.rows / 50);
    hard_data_free(&data);
    akin_close(client);
}

/* The move runs in the background; if it never ends, the test times out. */
TEST(the_centre_follows_the_rows, .on = ON_EVERY_BACKEND) {
    hard_data data = hard_data_make(pruned, DATA_NORMAL, (size_t)2 * STORED_TYPES, 802);
    for (size_t column = 0; column < pruned.dim; column++)
        data.unrounded[column] = data.reference.rows[column] = 300;
    akin_client *client = test_connect();
    hard_data_add(&data, client, "rows", 0, 1);
    hard_data_add(&data, client, "rows", 1, pruned.rows);
    while (rescored_per_query(&data, client) >= (int64_t)pruned.rows / 50)
        continue;
    hard_data_free(&data);
    akin_close(client);
}

TEST(rows_added_one_at_a_time_prune_as_well, .on = ON_EVERY_BACKEND) {
    const data_shape shape = {4000, 96, pruned.queries, pruned.k};
    akin_error err;
    hard_data data = hard_data_make(shape, DATA_NORMAL, 0, 805);
    for (size_t i = shape.dim; i < shape.rows * shape.dim; i++)
        data.unrounded[i] = data.reference.rows[i] += 100;
    for (size_t i = 0; i < shape.queries * shape.dim; i++)
        data.reference.queries[i] += 100;
    akin_client *client = test_connect();
    akin_create_options create =
        AKIN_INIT(akin_create_options, .dim = shape.dim, .metric = data.reference.metric,
                  .flags = AKIN_CREATE_EPHEMERAL);
    ASSERT_OK(akin_create(client, "rows", &create, &err));
    hard_data_add(&data, client, "rows", 0, shape.rows);
    int64_t at_once = rescored_per_query(&data, client);
    ck_assert_int_lt(at_once, shape.rows / 8);
    ASSERT_OK(akin_drop(client, "rows", &err));
    ASSERT_OK(akin_create(client, "rows", &create, &err));
    for (size_t row = 0; row < shape.rows; row++)
        hard_data_add(&data, client, "rows", row, row + 1);
    ck_assert_int_le(rescored_per_query(&data, client), at_once + at_once / 4);
    hard_data_free(&data);
    akin_close(client);
}

/* In a single pass, this search's upper bounds and lists would take several times the whole
 * limit. */
TEST(a_large_search_fits_in_the_least_scratch, .on = ON_EVERY_BACKEND) {
    data_shape shape = {120000, 2, 40, AKIN_MAX_K};
    test_daemon daemon;
    test_daemon_start_on_backend(&daemon, "memory.limit=64MiB");
    akin_client *client = test_daemon_connect(&daemon);
    hard_data data = hard_data_make(shape, DATA_NORMAL, 0, 803);
    hard_data_add(&data, client, "rows", 0, shape.rows);
    oracle_check_search(&data.reference, client, "rows", shape.k);
    ck_assert_int_le(small_status(client, "memory", "peak"), 64 * AKIN_MIB);
    hard_data_free(&data);
    test_daemon_finish(&daemon, client);
}

TEST(a_write_past_the_limit_is_refused_and_its_room_comes_back, .on = ON_EVERY_BACKEND) {
    enum { DIM = 256, MIB_ROWS = 1024 };
    akin_error err;
    test_daemon daemon;
    test_daemon_start_on_backend(&daemon, "memory.limit=64MiB");
    akin_client *client = test_daemon_connect(&daemon);
    float *zeros = calloc(128, AKIN_MIB);
    akin_matrix big = {AKIN_F32, (size_t)128 * MIB_ROWS, DIM, zeros};
    small_add(client, "kept", AKIN_DOT, AKIN_F32, 1, 1, FLOATS(2));
    for (int round = 0; round < 12; round++) {
        small_add(client, "c", AKIN_DOT, AKIN_F32, MIB_ROWS, DIM, zeros);
        if (round % 4 == 0)
            ASSERT_FAILS(akin_add(client, "c", &big, NULL, NULL, &err), AKIN_EXHAUSTED,
                         "of 64.0 MiB is in use");
        small_add(client, "other", AKIN_DOT, AKIN_F32, MIB_ROWS, DIM, zeros);
        small_expect(client, "c", DIM, zeros, 2, 2, IDS(0, 1), FLOATS(0, 0));
        small_expect(client, "kept", 1, FLOATS(3), 1, 1, IDS(0), FLOATS(6));
        ASSERT_OK(akin_drop(client, "c", &err));
        ASSERT_OK(akin_drop(client, "other", &err));
    }
    ASSERT_OK(akin_drop(client, "kept", &err));
    while (small_status(client, "memory", "used") != small_status(client, "memory", "scratch"))
        usleep(1000);
    free(zeros);
    test_daemon_finish(&daemon, client);
}

TEST(a_long_search_keeps_the_state_it_began_with, .on = ON_EVERY_BACKEND) {
    enum { QUERIES = 100000 };
    static float queries[QUERIES];
    akin_error err;
    akin_ticket ticket;
    akin_hits *hits;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, 1, 1, FLOATS(5));
    ASSERT_OK(akin_search_send(client, "c", &(akin_matrix){AKIN_F32, QUERIES, 1, queries}, NULL,
                               &ticket, &err));
    small_add(client, "c", AKIN_L2, AKIN_F32, 1, 1, FLOATS(1));
    small_expect(client, "c", 1, FLOATS(0), 2, 2, IDS(1, 0), FLOATS(1, 5));
    ASSERT_OK(akin_drop(client, "c", &err));
    ASSERT_OK(akin_search_receive(client, ticket, &hits, &err));
    for (size_t query = 0; query < QUERIES; query++)
        small_expect_hits(hits, query, 1, IDS(0), FLOATS(5));
    akin_hits_free(hits);
    akin_close(client);
}

/* A replayed graph must read the new query, and must not outlive a change to the collection. */
TEST(small_searches_recur_as_graphs, .on = ON_EVERY_GPU_BACKEND) {
    akin_client *client = test_connect();
    int64_t before = small_status(client, "search", "graph_launches");
    for (int64_t rows = 1; rows <= 3; rows++) {
        small_add(client, "c", AKIN_DOT, AKIN_F32, 1, 1, FLOATS((float)rows));
        for (int64_t i = 1; i <= 10; i++)
            small_expect(client, "c", 1, FLOATS((float)i), 1, 1, IDS(rows - 1),
                         FLOATS((float)(rows * i)));
    }
    ck_assert_int_ge(small_status(client, "search", "graph_launches") - before, 20);
    akin_close(client);
}

TEST(the_chosen_kernels_are_the_loaded_ones, .on = ON_EVERY_GPU_BACKEND) {
    akin_error err;
    akin_value *status;
    akin_client *client = test_connect();
    const char *backend = test_current_backend()->name;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    const char *capability =
        akin_value_text(akin_value_get(akin_value_get(status, "details"), "compute_capability"));
    bool automatic = strcmp(backend, "cuda") == 0, forced = strcmp(backend, "cuda-hopper") == 0;
    const akin_value *kernels = akin_value_get(status, "kernels");
    bool hopper = false, portable = false;
    for (size_t i = 0; i < akin_value_count(kernels); i++) {
        const char *name = akin_value_text(akin_value_get(akin_value_at(kernels, i), "name"));
        const char *target = akin_value_text(akin_value_get(akin_value_at(kernels, i), "target"));
        if (strcmp(backend, "cuda-ptx") == 0)
            ck_assert_str_eq(target, "compute_75 PTX");
        else if (strcmp(capability, "9.0") == 0)
            ck_assert_str_eq(target, strstr(name, "hopper") ? "sm_90a" : "sm_90");
        hopper |= strstr(name, "hopper") != NULL;
        portable |= strstr(name, "portable") != NULL;
    }
    ck_assert_int_eq(hopper, forced || (automatic && strcmp(capability, "9.0") == 0));
    ck_assert_int_eq(portable, !forced);
    akin_value_free(status);
    akin_close(client);
}
