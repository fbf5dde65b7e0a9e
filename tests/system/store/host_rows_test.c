/* When rows go to host memory and come back, within which limits, and through which failures. */
#include "daemon/backends/plan.h"
#include "protocol/common.h"
#include "tests/support/rigged.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Beside scratch, a limit of 64 MiB has room for 3 such segments, or for 17 whose rows are in host
 * memory, or for 32 and their axes if the far codes are there too. */
enum {
    DIM = 1024,
    SEGMENT_ROWS = 2048,
    LEAST_FOR_A_SEGMENT = SEGMENT_ROWS / 2 + 1, /* Fewer rows get a smaller one. */
    ROWS_BYTES = SEGMENT_ROWS * DIM * 4,
    FIT_ON_CARD = 3,
    FIT_WITHOUT_ROWS = 17,
    FIT_AS_CORES = 32,
};

static test_daemon akind;
static akin_client *client;

static void start(size_t host_bytes) {
    char host_limit[64];
    snprintf(host_limit, sizeof host_limit, "memory.host_limit=%zu", host_bytes);
    test_daemon_start_with_settings(&akind, TEST_LIST("memory.limit=64MiB", host_limit));
    client = test_daemon_connect(&akind);
}

/* Appends `rows` test rows to the collection. */
static akin_status try_add(const char *name, size_t rows, uint64_t flags, akin_error *err) {
    akin_create_options create = AKIN_INIT(akin_create_options, .metric = AKIN_L2, .flags = flags);
    int64_t first = test_rows_in(client, name);
    akin_matrix sequence = test_sequence(first < 0 ? 0 : (size_t)first, rows, DIM);
    akin_status status =
        akin_add(client, name, &sequence,
                 &(akin_write_options)AKIN_INIT(akin_write_options, .create = &create), NULL, err);
    test_sequence_free(&sequence);
    return status;
}

static void add(const char *name, size_t segments, uint64_t flags) {
    akin_error err;
    ASSERT_OK(try_add(name, segments * SEGMENT_ROWS, flags, &err));
}

/* Checks that one row of each segment finds itself. */
static void check_rows(const char *name, size_t segments) {
    static float query[DIM];
    for (size_t row = 5; row < segments * SEGMENT_ROWS; row += SEGMENT_ROWS) {
        test_sequence_in(query, row, 1, DIM);
        small_expect(client, name, DIM, query, 1, 1, IDS((int64_t)row), FLOATS(0));
    }
}

static int64_t segments_on_host(const char *name, bool asked) {
    akin_error err;
    akin_value *info;
    ASSERT_OK(akin_info(client, name, &info, &err));
    ck_assert(akin_value_bool(akin_value_get(info, "host_rows")) == asked);
    int64_t bytes = akin_value_int(akin_value_get(info, "host_bytes"));
    akin_value_free(info);
    ck_assert_int_eq(bytes % ROWS_BYTES, 0);
    return bytes / ROWS_BYTES;
}

static void wait_for_memory(const char *key, int64_t expected) {
    for (int tries = 0; small_status(client, "memory", key) != expected; usleep(1000))
        ck_assert_msg(++tries < 20000, "memory.%s stays at %ld", key,
                      (long)small_status(client, "memory", key));
}

TEST(ten_times_as_many_rows_fit, .on = ON_EVERY_BACKEND) {
    akin_error err;
    start(AKIN_GIB);
    for (size_t segments = 1; segments <= FIT_AS_CORES; segments++) {
        add("c", 1, AKIN_CREATE_EPHEMERAL);
        ck_assert((small_status(client, "memory", "host") > 0) == (segments > FIT_ON_CARD));
        while (small_status(client, "search", "reencoding"))
            usleep(1000);
    }
    ck_assert_int_eq(small_status(client, "memory", "host"),
                     (int64_t)FIT_AS_CORES * (ROWS_BYTES + SEGMENT_ROWS * DIM / 2));
    ck_assert_int_le(small_status(client, "memory", "used"), 64 * AKIN_MIB);
    ASSERT_FAILS(try_add("c", 1, 0, &err), AKIN_EXHAUSTED, "raise memory.limit");
    ck_assert_ptr_null(strstr(err.message, "host_limit"));
    check_rows("c", FIT_AS_CORES);
    ASSERT_OK(akin_drop(client, "c", &err));
    wait_for_memory("host", 0);
    wait_for_memory("used", small_status(client, "memory", "scratch"));
    test_daemon_finish(&akind, client);
}

/* The write commits nothing, so the searches keep their segment table and their CUDA graph
 * throughout. */
TEST(searches_go_on_while_rows_leave_and_come_back, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_write *write;
    start(AKIN_GIB);
    add("c", 2, AKIN_CREATE_EPHEMERAL);
    akin_client *writer = test_daemon_connect(&akind);
    akin_matrix more = test_sequence((size_t)2 * SEGMENT_ROWS, SEGMENT_ROWS, DIM);
    ASSERT_OK(akin_write_begin(writer, "c", NULL, &write, &err));
    for (size_t segments = 2; segments < FIT_WITHOUT_ROWS - 1; segments++) {
        ASSERT_OK(akin_write_append(write, &more, &err));
        check_rows("c", 2);
    }
    while (small_status(client, "memory", "host") < (int64_t)(FIT_WITHOUT_ROWS - 1) * ROWS_BYTES)
        check_rows("c", 2);
    check_rows("c", 2);
    akin_write_abort(write);
    while (small_status(client, "memory", "host") > 0)
        check_rows("c", 2);
    check_rows("c", 2);
    test_sequence_free(&more);
    akin_close(writer);
    test_daemon_finish(&akind, client);
}

TEST(the_largest_collection_makes_way_until_there_is_room_again, .on = ON_EVERY_BACKEND) {
    akin_error err;
    start(AKIN_GIB);
    add("large", FIT_ON_CARD, AKIN_CREATE_EPHEMERAL);
    add("small", 1, AKIN_CREATE_EPHEMERAL);
    ck_assert_int_eq(segments_on_host("large", false), 1);
    add("large", 3, 0);
    ck_assert_int_eq(segments_on_host("large", false), 5);
    ck_assert_int_eq(segments_on_host("small", false), 0);
    check_rows("small", 1);
    ASSERT_OK(akin_drop(client, "small", &err));
    wait_for_memory("host", (int64_t)4 * ROWS_BYTES);
    check_rows("large", 6);
    test_daemon_finish(&akind, client);
}

/* Collections are loaded in the order of their names, which is not the order in which they grew. */
TEST(what_filled_both_limits_loads_again, .on = ON_EVERY_BACKEND) {
    akin_error err;
    start((size_t)4 * ROWS_BYTES);
    add("z", 1, AKIN_CREATE_HOST_ROWS);
    add("b", 2, 0);
    add("a", 3, 0);
    for (int round = 0; round < 2; round++) {
        ASSERT_FAILS(try_add("a", 1, 0, &err), AKIN_EXHAUSTED,
                     "memory.host_limit, which is reached");
        ASSERT_FAILS(try_add("z", 1, 0, &err), AKIN_EXHAUSTED, "32.0 MiB of 32.0 MiB is in use");
        ck_assert_int_eq(segments_on_host("z", true), 1);
        check_rows("a", 3);
        check_rows("b", 2);
        check_rows("z", 1);
        test_daemon_finish(&akind, client);
        start(round ? ROWS_BYTES : (size_t)4 * ROWS_BYTES);
    }
    ASSERT_CONTAINS(test_daemon_log(&akind), "\"z\" is not served: it did not fit");
    ASSERT_CONTAINS(test_daemon_log(&akind), "raise memory.host_limit");
    check_rows("a", 3);
    test_daemon_finish(&akind, client);
}

TEST(the_option_is_reported_and_cannot_be_added_later, .on = ON_CPU) {
    akin_error err;
    char *metrics;
    start(AKIN_GIB);
    ASSERT_OK(try_add("asked", 1, AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL, &err));
    ASSERT_OK(try_add("asked", SEGMENT_ROWS - 1, AKIN_CREATE_HOST_ROWS, &err));
    ASSERT_OK(try_add("plain", 1, 0, &err));
    ASSERT_FAILS(try_add("plain", 1, AKIN_CREATE_HOST_ROWS, &err), AKIN_INVALID,
                 "created without host rows");
    ASSERT_FAILS(
        try_add("c", 1, AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL | AKIN_CREATE_DURABLE, &err),
        AKIN_INVALID, "either ephemeral or durable");
    ASSERT_OK(akin_daemon_metrics(client, &metrics, &err));
    ASSERT_CONTAINS(metrics, "akin_host_row_bytes{daemon=\"akin\"} 8388608\n");
    ASSERT_CONTAINS(metrics, "akin_host_row_limit_bytes{daemon=\"akin\"} 1073741824\n");
    free(metrics);
    test_daemon_finish(&akind, client);
}

TEST(the_cpu_needs_no_host_limit, .on = ON_CPU) {
    client = test_connect();
    add("c", 1, AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL);
    ck_assert_int_eq(segments_on_host("c", true), 0);
    check_rows("c", 1);
    akin_close(client);
}

static void start_rigged(void) {
    ck_assert_msg(rigged_launch(&akind), "%s", test_daemon_log(&akind));
    client = test_daemon_connect(&akind);
}

/* Each collection has one row, and so one segment. */
static void fill_the_card(void) {
    akin_error err;
    for (char name[] = "a"; *name < 'a' + FIT_ON_CARD; ++*name)
        ASSERT_OK(try_add(name, LEAST_FOR_A_SEGMENT, 0, &err));
}

TEST(a_card_without_a_host_limit_names_the_remedy) {
    akin_error err;
    rigged_prepare(RIGGED_EMULATED_CARD);
    start_rigged();
    ASSERT_FAILS(try_add("asked", 1, AKIN_CREATE_HOST_ROWS, &err), AKIN_LIMIT,
                 "set memory.host_limit");
    fill_the_card();
    ASSERT_FAILS(try_add("more", LEAST_FOR_A_SEGMENT, 0, &err), AKIN_EXHAUSTED,
                 "set memory.host_limit");
    akin_close(client);
    ck_assert_int_eq(rigged_end(&akind), 0);
}

static void fill_the_card_with_codes(void) {
    akin_error err;
    for (char name[] = {'a' + FIT_ON_CARD, 0}; *name < 'a' + FIT_WITHOUT_ROWS; ++*name)
        ASSERT_OK(try_add(name, LEAST_FOR_A_SEGMENT, 0, &err));
}

static bool has_faulted(void) {
    akin_hits *hits = NULL;
    static const float zeros[DIM];
    akin_status status =
        akin_search(client, "a", &(akin_matrix){AKIN_F32, 1, DIM, zeros}, NULL, &hits, NULL);
    akin_hits_free(hits);
    return status != AKIN_OK;
}

static void connect_once(void) {
    akin_error err;
    akin_close(client);
    ASSERT_OK(
        akin_connect(&(akin_connect_options)AKIN_INIT(akin_connect_options, .socket = akind.socket,
                                                      .flags = AKIN_CONNECT_NO_REPEAT),
                     &client, &err));
}

/* A new collection sends another's rows to the host, and its drop brings them back. In the second
 * run, the rows are all there already, and far codes move. */
TEST(each_driver_call_of_a_move_may_fail, .timeout = 600, .loops = 2) {
    static float rows[LEAST_FOR_A_SEGMENT][DIM];
    akin_create_options create = AKIN_INIT(akin_create_options, .flags = AKIN_CREATE_EPHEMERAL);
    akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    rigged_prepare(RIGGED_EMULATED_CARD);
    rigged_allow_host_rows();
    start_rigged();
    fill_the_card();
    if (_i)
        fill_the_card_with_codes();
    int64_t usual = small_status(client, "memory", "host");
    size_t refusals = 0, faults = 0;
    long nth = 0;
    for (bool struck = true; struck;) {
        akin_error err;
        connect_once();
        rigged_inject_fault(INJECT_FAIL_DRIVER_CALL, ++nth);
        akin_status status =
            akin_add(client, "new", &(akin_matrix){AKIN_F32, LEAST_FOR_A_SEGMENT, DIM, rows},
                     &options, NULL, &err);
        akin_drop(client, "new", NULL);
        akin_value *report = NULL;
        for (bool waits = true; waits && !rigged_fault_has_happened(); akin_value_free(report)) {
            report = NULL;
            akin_daemon_status(client, &report, NULL);
            waits =
                akin_value_int(akin_value_get(akin_value_get(report, "memory"), "host")) > usual;
        }
        struck = rigged_cancel_fault();
        ck_assert_msg(struck || status == AKIN_OK, "%s", err.message);
        refusals += status == AKIN_EXHAUSTED;
        if (has_faulted()) {
            faults++;
            akin_close(client);
            while (test_daemon_is_running(&akind))
                usleep(1000);
            /* Skips the same wait on the other streams, because each fault costs a slow restart. */
            nth += strstr(test_daemon_log(&akind), "waiting to") ? AKIN_ROLE_COUNT - 1 : 0;
            ck_assert_int_eq(rigged_end(&akind), 1);
            start_rigged();
        }
        for (char name[] = "a"; *name < 'a' + FIT_ON_CARD; ++*name)
            check_rows(name, 1);
        nth += TEST_IS_SANITIZED ? 4 : 0;
    }
    ck_assert(refusals > 0 && faults > 0);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&akind), 0);
}
