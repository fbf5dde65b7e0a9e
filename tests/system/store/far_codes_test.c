/* When the far half of the codes follows the rows to host memory, and when it comes back. */
#include "protocol/common.h"
#include "tests/support/field_data.h"
#include "tests/support/ranking.h"
#include "tests/support/rigged.h"
#include "tests/support/small.h"

#include <stdio.h>
#include <unistd.h>

/* The sizes are those of f16 rows. The tight limit leaves 19 MiB beside scratch, which holds 6
 * segments with all their codes, or 11 without the far ones. */
enum {
    DIM = 768,
    F16 = 1,
    QUERIES = 4,
    SEGMENT_ROWS = 4096,
    ROWS = 5 * SEGMENT_ROWS,
    MANY_ROWS = 9 * SEGMENT_ROWS,
    ROW_BYTES = 2 * DIM,
    CORE_AND_FAR_BYTES = 796,
    CORE_BYTES = 412,
    NEAR_WIDTH = 320,
};

static test_daemon akind;
static akin_client *client;

static void start(bool is_tight, size_t host_bytes) {
    char host_limit[64];
    snprintf(host_limit, sizeof host_limit, "memory.host_limit=%zu", host_bytes);
    test_daemon_start_with_settings(
        &akind, TEST_LIST(is_tight ? "memory.limit=64MiB" : "memory.limit=256MiB",
                          "memory.scratch=32MiB", host_limit));
    client = test_daemon_connect(&akind);
}

static void create(const char *name, uint64_t flags) {
    akin_error err;
    ASSERT_OK(akin_create(client, name,
                          &(akin_create_options)AKIN_INIT(akin_create_options, .dim = DIM,
                                                          .type = AKIN_F16, .flags = flags),
                          &err));
}

static void await_reencoding(void) {
    while (small_status(client, "search", "reencoding"))
        usleep(1000);
}

static int64_t info_of(const char *name, const char *key) {
    akin_error err;
    akin_value *info;
    ASSERT_OK(akin_info(client, name, &info, &err));
    int64_t figure = akin_value_int(akin_value_get(info, key));
    akin_value_free(info);
    return figure;
}

static int64_t card_bytes_of_row(const char *name) {
    return (info_of(name, "bytes") - info_of(name, "host_bytes")) / info_of(name, "rows");
}

static void await_host_bytes(const char *name, int64_t expected) {
    for (int tries = 0; info_of(name, "host_bytes") != expected; usleep(1000))
        ck_assert_msg(++tries < 20000, "host_bytes stays at %ld",
                      (long)info_of(name, "host_bytes"));
}

/* Checks a search, and returns how many columns it screened for each query. */
static int64_t search(const oracle *reference, size_t k) {
    int64_t before = small_status(client, "search", "screened_columns");
    oracle_check_search(reference, client, "c", k);
    return (small_status(client, "search", "screened_columns") - before) /
           (int64_t)reference->query_count;
}

static void add(hard_data *data, size_t first, size_t end) {
    hard_data_add(data, client, "c", first, end);
    data->reference.row_count = end;
}

/* Adds segments of rows too narrow to have far codes, until one is refused. */
static void fill_up(void) {
    enum { FILLER_DIM = 128, FILLER_ROWS = 16384 };
    static const int8_t values[FILLER_ROWS * FILLER_DIM];
    akin_create_options spec = AKIN_INIT(akin_create_options, .metric = AKIN_L2, .type = AKIN_I8,
                                         .flags = AKIN_CREATE_EPHEMERAL);
    akin_write_options options = AKIN_INIT(akin_write_options, .create = &spec);
    akin_error err;
    while (akin_add(client, "filler", &(akin_matrix){AKIN_I8, FILLER_ROWS, FILLER_DIM, values},
                    &options, NULL, &err) == AKIN_OK)
        continue;
    ASSERT_CONTAINS(err.message, "raise memory.limit");
}

TEST(far_codes_leave_with_good_axes_and_come_back_with_poor_ones, .on = ON_EVERY_BACKEND) {
    enum { MORE = ROWS + SEGMENT_ROWS };
    akin_error err;
    hard_data data = hard_data_lifelike((data_shape){MANY_ROWS, DIM, QUERIES, 0}, F16, 1);
    hard_data noise =
        hard_data_make((data_shape){MANY_ROWS - MORE, DIM, 1, 0}, DATA_NORMAL, F16, 2);
    size_t first = (size_t)MORE * DIM, values = (size_t)(MANY_ROWS - MORE) * DIM;
    memcpy(data.unrounded + first, noise.unrounded, values * sizeof *data.unrounded);
    memcpy(data.reference.rows + first, noise.reference.rows, values * sizeof(float));
    start(false, AKIN_GIB);
    create("c", AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL);
    add(&data, 0, ROWS);
    while (small_status(client, "search", "reencoding"))
        search(&data.reference, 10);
    ck_assert_int_eq(card_bytes_of_row("c"), CORE_BYTES);
    add(&data, ROWS, MORE);
    ck_assert_int_eq(card_bytes_of_row("c"), CORE_BYTES);
    ck_assert_int_eq(small_status(client, "memory", "host"), info_of("c", "host_bytes"));
    ck_assert_int_lt(small_status(client, "memory", "used") -
                         small_status(client, "memory", "scratch"),
                     (int64_t)MORE * CORE_BYTES + 2 * AKIN_MIB);
    search(&data.reference, 1);
    search(&data.reference, 2000);

    add(&data, MORE, MANY_ROWS);
    await_reencoding();
    ck_assert_int_eq(card_bytes_of_row("c"), CORE_AND_FAR_BYTES);
    ck_assert_int_gt(search(&data.reference, 10), NEAR_WIDTH);
    ASSERT_OK(akin_drop(client, "c", &err));
    ck_assert_int_eq(small_status(client, "memory", "host"), 0);
    ck_assert_int_eq(small_status(client, "memory", "used"),
                     small_status(client, "memory", "scratch"));
    hard_data_free(&data);
    hard_data_free(&noise);
    test_daemon_finish(&akind, client);
}

/* There are no axes during the first write, or during a load. The Gaussian rows never get any. */
TEST(more_rows_fit_than_all_their_codes_would_and_load_again, .on = ON_EVERY_BACKEND, .loops = 2) {
    data_shape shape = {MANY_ROWS, DIM, QUERIES, 0};
    bool is_gaussian = _i;
    hard_data data = is_gaussian ? hard_data_make(shape, DATA_NORMAL, F16, 3)
                                 : hard_data_lifelike(shape, F16, 3);
    start(true, AKIN_GIB);
    create("c", is_gaussian ? 0 : AKIN_CREATE_HOST_ROWS);
    add(&data, 0, MANY_ROWS);
    for (int round = 0; round < 2; round++) {
        search(&data.reference, 10);
        await_reencoding();
        ck_assert_int_eq(search(&data.reference, 10) == DIM, is_gaussian);
        ck_assert_int_le(small_status(client, "memory", "used"), 64 * AKIN_MIB);
        /* Of codes that searches need, no more leave than must: those of 6 segments in 9. */
        ck_assert_int_eq(card_bytes_of_row("c"),
                         is_gaussian ? (6 * CORE_BYTES + 3 * CORE_AND_FAR_BYTES) / 9 : CORE_BYTES);
        test_daemon_finish(&akind, client);
        if (round == 0)
            start(true, AKIN_GIB);
    }
    hard_data_free(&data);
}

TEST(far_codes_take_no_room_from_rows_on_the_host, .on = ON_EVERY_BACKEND) {
    hard_data data = hard_data_lifelike((data_shape){MANY_ROWS, DIM, QUERIES, 0}, F16, 4);
    start(false, (size_t)MANY_ROWS * ROW_BYTES);
    create("c", AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL);
    add(&data, 0, ROWS);
    await_reencoding();
    ck_assert_int_eq(card_bytes_of_row("c"), CORE_BYTES);
    add(&data, ROWS, MANY_ROWS);
    await_reencoding();
    ck_assert_int_eq(card_bytes_of_row("c"), CORE_AND_FAR_BYTES);
    search(&data.reference, 10);
    akin_error err;
    ASSERT_FAILS(
        akin_add(client, "c", &(akin_matrix){AKIN_F64, 1, DIM, data.unrounded}, NULL, NULL, &err),
        AKIN_EXHAUSTED, "raise memory.host_limit");
    hard_data_free(&data);
    test_daemon_finish(&akind, client);
}

/* The host limits go through every remainder that far codes can leave beside the rows. */
TEST(a_write_that_fits_neither_limit_is_refused, .on = ON_CPU, .loops = 4) {
    static const int8_t zeros[SEGMENT_ROWS * DIM];
    size_t far_bytes = (size_t)SEGMENT_ROWS * (CORE_AND_FAR_BYTES - CORE_BYTES);
    size_t host_limit = (size_t)MANY_ROWS * ROW_BYTES + (size_t)_i * far_bytes;
    akin_error err;
    start(true, host_limit);
    create("c", AKIN_CREATE_DURABLE);
    while (akin_add(client, "c", &(akin_matrix){AKIN_I8, SEGMENT_ROWS, DIM, zeros}, NULL, NULL,
                    &err) == AKIN_OK)
        continue;
    ASSERT_CONTAINS(err.message, "memory.host_limit, which is reached too");
    int64_t rows = info_of("c", "rows");
    ck_assert_int_ge(rows, MANY_ROWS - 2 * SEGMENT_ROWS);
    test_daemon_finish(&akind, client);
    start(true, host_limit);
    ck_assert_int_eq(info_of("c", "rows"), rows);
    test_daemon_finish(&akind, client);
}

/* With 5 steps of codes the runs differ in length, so on the CPU one group lies in both. */
TEST(a_row_of_each_group_is_found_across_the_runs, .on = ON_EVERY_BACKEND, .loops = 2) {
    enum { ODD_DIM = 300, GROUPS = 256, GROUP_ROWS = 64 };
    data_shape shape = {(size_t)GROUPS * GROUP_ROWS, ODD_DIM, GROUPS, 0};
    hard_data data =
        _i ? hard_data_make(shape, DATA_NORMAL, F16, 5) : hard_data_lifelike(shape, F16, 5);
    for (size_t group = 0; group < GROUPS; group++)
        memcpy(data.reference.queries + group * ODD_DIM,
               data.reference.rows + group * GROUP_ROWS * ODD_DIM, sizeof(float[ODD_DIM]));
    start(false, AKIN_GIB);
    add(&data, 0, shape.rows);
    await_reencoding();
    search(&data.reference, 1);
    hard_data_free(&data);
    test_daemon_finish(&akind, client);
}

static void search_fields(const field_data *data) {
    enum { K = 10 };
    static float scores[ROWS];
    akin_error err;
    akin_hits *hits;
    akin_search_options options = AKIN_INIT(
        akin_search_options, .k = K, .fields = data->query_vectors, .field_count = data->count,
        .weights = data->weights, .weight_count = data->count);
    ASSERT_OK(akin_search(client, "c", NULL, &options, &hits, &err));
    for (size_t query = 0; query < data->queries; query++) {
        for (size_t row = 0; row < data->rows; row++)
            scores[row] = field_data_score(data, false, query, row, NULL);
        ranking_check(ranking_make(scores, data->rows, false, K, NULL), hits, query);
    }
    akin_hits_free(hits);
}

TEST(the_far_codes_of_fields_make_way_until_there_is_room_again, .on = ON_EVERY_BACKEND) {
    akin_error err;
    field_data *data = field_data_make((data_shape){5000, 900, QUERIES, 10}, 3, DATA_NORMAL, 5, 6);
    akin_field_options fields[3];
    for (size_t i = 0; i < data->count; i++)
        fields[i] = (akin_field_options){data->names[i], data->of[i].reference.dim,
                                         data->of[i].reference.metric, data->of[i].type, 0};
    start(true, AKIN_GIB);
    ASSERT_OK(akin_create(client, "c",
                          &(akin_create_options)AKIN_INIT(
                              akin_create_options, .fields = fields, .field_count = data->count,
                              .flags = AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL),
                          &err));
    field_data_add(data, client, "c");
    int64_t rows_alone = info_of("c", "host_bytes");
    fill_up();
    ck_assert_int_gt(info_of("c", "host_bytes"), rows_alone);
    search_fields(data);
    ASSERT_OK(akin_drop(client, "filler", &err));
    await_host_bytes("c", rows_alone);
    search_fields(data);
    field_data_free(data);
    test_daemon_finish(&akind, client);
}

static void start_rigged(void) {
    rigged_prepare(RIGGED_EMULATED_CARD);
    rigged_allow_host_rows();
    rigged_allow_long_passes();
    ck_assert_msg(rigged_launch(&akind), "%s", test_daemon_log(&akind));
    client = test_daemon_connect(&akind);
}

/* A card counts the time that reading from the host takes. */
TEST(searches_keep_to_the_near_codes_or_else_bring_the_far_ones_back, .timeout = 300) {
    enum { BATCH = 64, MOST_BATCHES = 300 };
    start_rigged();
    hard_data data = hard_data_lifelike((data_shape){ROWS, DIM, BATCH, 0}, F16, 7);
    create("c", AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL);
    add(&data, 0, ROWS);
    await_reencoding();
    data.reference.query_count = 1;
    for (int i = 0; i < 20; i++)
        ck_assert_int_le(search(&data.reference, 10), NEAR_WIDTH);
    ck_assert_int_eq(card_bytes_of_row("c"), CORE_BYTES);

    akin_matrix queries = {AKIN_F32, BATCH, DIM, data.reference.queries};
    for (int i = 0; i < MOST_BATCHES && card_bytes_of_row("c") == CORE_BYTES; i++) {
        akin_hits *hits;
        akin_error err;
        ASSERT_OK(akin_search(client, "c", &queries,
                              &(akin_search_options)AKIN_INIT(akin_search_options, .k = 1000),
                              &hits, &err));
        akin_hits_free(hits);
    }
    await_host_bytes("c", (int64_t)ROWS * ROW_BYTES);
    ck_assert_int_lt(search(&data.reference, 10), DIM);
    hard_data_free(&data);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&akind), 0);
}
