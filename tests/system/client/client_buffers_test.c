/* Large matrices and results: in the user's shared buffers, in the client's own, and inline. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/sequence.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

/* A row has 4 KiB, so 17 rows are too many to be sent inline. */
enum { DIM = 1024, ROW_BYTES = DIM * sizeof(float), ROWS_PER_MIB = 256, DEFAULT_K = 10 };

/* Waits until the daemon has noticed that the previous test left, and has freed its buffers. */
static akin_client *connect_alone(void) {
    akin_client *client = test_connect();
    while (test_shared_bytes(client) != 0)
        usleep(1000);
    return client;
}

TEST(a_matrix_in_a_buffer_is_not_copied, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_alone();
    akin_buffer *buffer = NULL;
    akin_hits *hits = NULL;
    akin_error err;
    size_t size = 4 + (size_t)100 * ROW_BYTES;
    ASSERT_OK(akin_buffer_new(client, size, &buffer, &err));
    ck_assert_uint_eq(akin_buffer_size(buffer), size);

    akin_matrix rows = test_sequence_in((float *)akin_buffer_data(buffer) + 1, 0, 100, DIM);
    akin_matrix tail = {AKIN_F32, 30, DIM, (const float *)rows.data + (size_t)70 * DIM};
    ASSERT_OK(akin_add(client, "sequence", &rows, &test_create_l2, NULL, &err));
    ASSERT_OK(akin_search(client, "sequence", &tail, NULL, &hits, &err));
    ck_assert(test_found_themselves(hits, 70, 30, DEFAULT_K));
    ck_assert_uint_eq(test_shared_bytes(client), size);

    memset(akin_buffer_data(buffer), 0xFF, size);
    akin_buffer_free(buffer);
    test_search_sequence(client, 95, 5, DIM);
    while (test_shared_bytes(client) != 0)
        usleep(1000);
    akin_close(client);
}

TEST(large_matrices_reuse_one_buffer, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_alone();
    test_add_sequence(client, 16, DIM);
    ck_assert_uint_eq(test_shared_bytes(client), 0);
    akin_error err;
    ASSERT_OK(akin_drop(client, "sequence", &err));

    test_add_sequence(client, ROWS_PER_MIB, DIM);
    for (size_t rows = 17; rows < 200; rows += 60)
        test_search_sequence(client, rows / 4, rows, DIM);
    ck_assert_uint_eq(test_shared_bytes(client), AKIN_MIB);
    akin_close(client);
}

TEST(searches_in_flight_share_no_bytes, .on = ON_EVERY_BACKEND) {
    enum { SEARCHES = 80, QUERIES = 40, K = 150 }; /* 160 KiB go out, and 70 KiB come back. */
    akin_client *client = connect_alone();
    akin_search_options options = AKIN_INIT(akin_search_options, .k = K);
    akin_matrix queries = test_sequence(0, QUERIES, DIM);
    akin_ticket tickets[SEARCHES];
    akin_error err;
    test_add_sequence(client, K, DIM);
    for (size_t i = 0; i < SEARCHES; i++) {
        test_sequence_in((void *)queries.data, i, QUERIES, DIM);
        ASSERT_OK(akin_search_send(client, "sequence", &queries, &options, &tickets[i], &err));
    }
    for (size_t i = SEARCHES; i-- > 0;) {
        akin_hits *hits = NULL;
        ASSERT_OK(akin_search_receive(client, tickets[i], &hits, &err));
        ck_assert(test_found_themselves(hits, i, QUERIES, K));
    }
    ck_assert_uint_le(test_shared_bytes(client), 5 * AKIN_MIB);
    test_sequence_free(&queries);
    akin_close(client);
}

TEST(an_answer_may_overflow_its_buffer, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 1800 }; /* Every row finds every row: 37 MiB of hits. */
    akin_client *client = connect_alone();
    akin_search_options options = AKIN_INIT(akin_search_options, .k = ROWS);
    akin_matrix queries = test_sequence(0, ROWS, 1);
    akin_hits *hits = NULL;
    akin_error err;
    test_add_sequence(client, ROWS, 1);
    ASSERT_OK(akin_search(client, "sequence", &queries, &options, &hits, &err));
    size_t wrong = 0;
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < akin_hits_count(hits, i); j++)
            wrong +=
                akin_hits_scores(hits, i)[j] != fabsf((float)akin_hits_ids(hits, i)[j] - (float)i);
    ck_assert_uint_eq(wrong, 0);
    ck_assert(test_found_themselves(hits, 0, ROWS, ROWS));
    ck_assert_uint_eq(test_shared_bytes(client), 32 * AKIN_MIB);
    test_sequence_free(&queries);
    akin_close(client);
}

enum { HUGE_ROWS = 70 * ROWS_PER_MIB + 1, ROWS_PER_PART = 16 * ROWS_PER_MIB };

static void search_across_parts(akin_client *client) {
    for (size_t seam = ROWS_PER_PART; seam < HUGE_ROWS; seam += ROWS_PER_PART)
        test_search_sequence(client, seam - 1, 2, DIM);
    test_search_sequence(client, HUGE_ROWS - 1, 1, DIM);
}

TEST(a_huge_add_is_all_or_nothing_in_bounded_memory, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_alone();
    akin_matrix rows = test_sequence(0, HUGE_ROWS, DIM);
    float *spoiled = (float *)rows.data + (size_t)9000 * DIM + 77;
    akin_error err;
    *spoiled = NAN;
    ASSERT_FAILS(akin_add(client, "sequence", &rows, &test_create_l2, NULL, &err), AKIN_INVALID,
                 "row 9000");
    ck_assert_int_eq(test_rows_in(client, "sequence"), -1);

    *spoiled = 0;
    ASSERT_OK(akin_add(client, "sequence", &rows, &test_create_l2, NULL, &err));
    ck_assert_int_eq(test_rows_in(client, "sequence"), HUGE_ROWS);
    ck_assert_uint_eq(test_shared_bytes(client), 32 * AKIN_MIB);
    search_across_parts(client);
    test_sequence_free(&rows);
    akin_close(client);
}

TEST(a_huge_add_from_a_buffer_goes_by_offset, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_alone();
    akin_buffer *buffer = NULL;
    akin_error err;
    ASSERT_OK(akin_buffer_new(client, (size_t)HUGE_ROWS * ROW_BYTES, &buffer, &err));
    akin_matrix rows = test_sequence_in(akin_buffer_data(buffer), 0, HUGE_ROWS, DIM);
    ASSERT_OK(akin_add(client, "sequence", &rows, &test_create_l2, NULL, &err));
    ck_assert_uint_eq(test_shared_bytes(client), akin_buffer_size(buffer));
    search_across_parts(client);
    akin_close(client); /* The client still has a buffer. */
}

TEST(a_search_beyond_any_frame_is_one_call_whose_buffer_is_not_kept, .on = ON_CPU) {
    enum { QUERIES = 129 * ROWS_PER_MIB };
    akin_client *client = connect_alone();
    akin_matrix queries = test_sequence(0, QUERIES, DIM);
    akin_hits *hits = NULL;
    akin_error err;
    test_add_sequence(client, 1, DIM);
    ASSERT_OK(akin_search(client, "sequence", &queries, NULL, &hits, &err));
    ck_assert_float_eq(akin_hits_scores(hits, QUERIES - 1)[0], (float)((QUERIES - 1) * sqrt(2)));
    while (test_shared_bytes(client) > 128 * AKIN_MIB)
        usleep(1000);
    akin_hits_free(hits);
    test_sequence_free(&queries);
    akin_close(client);
}

static size_t use_up_buffers(akin_client *client) {
    akin_buffer *buffer = NULL;
    akin_error err;
    size_t count = 0;
    while (akin_buffer_new(client, 4096, &buffer, &err) == AKIN_OK)
        count++;
    ck_assert_msg(err.status == AKIN_LIMIT, "%s", err.message);
    return count;
}

TEST(kept_buffers_make_way_for_the_users, .on = ON_CPU) {
    akin_client *fresh = test_connect(), *used = test_connect();
    test_add_sequence(used, 100, DIM);
    ck_assert_uint_eq(use_up_buffers(used), use_up_buffers(fresh));
    akin_close(fresh);
    akin_close(used);
}

/* First the daemon refuses a buffer, then the system does. */
TEST(without_shared_memory_matrices_go_inline, .on = ON_CPU, .loops = 2) {
    akin_client *client = test_connect();
    struct rlimit files;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &files), 0);
    if (_i == 0)
        use_up_buffers(client);
    else
        ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max}), 0);

    test_add_sequence(client, HUGE_ROWS, DIM);
    search_across_parts(client);
    test_search_sequence(client, 100, 20, DIM);

    akin_matrix beyond_a_frame = test_sequence(0, HUGE_ROWS, DIM);
    akin_hits *hits = NULL;
    akin_error err;
    ASSERT_FAILS(akin_search(client, "sequence", &beyond_a_frame, NULL, &hits, &err),
                 _i == 0 ? AKIN_LIMIT : AKIN_EXHAUSTED, "send fewer at once");
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &files), 0);
    test_sequence_free(&beyond_a_frame);
    akin_close(client);
}

/* No frame holds these queries, and the daemon has room for one buffer of them at a time. */
TEST(under_tight_limits_calls_take_turns) {
    enum { SEARCHES = 10, QUERIES = 100 };
    test_daemon daemon;
    test_daemon_start(&daemon, TEST_LIST("--set", "limits.frame_bytes=256KiB", "--set",
                                         "limits.buffer_bytes=512KiB"));
    akin_client *client = test_daemon_connect(&daemon);
    akin_ticket tickets[SEARCHES];
    akin_error err;
    test_add_sequence(client, ROWS_PER_MIB, DIM);
    for (size_t i = 0; i < SEARCHES; i++) {
        akin_matrix queries = test_sequence(i, QUERIES, DIM);
        ASSERT_OK(akin_search_send(client, "sequence", &queries, NULL, &tickets[i], &err));
        test_sequence_free(&queries);
    }
    for (size_t i = 0; i < SEARCHES; i++) {
        akin_hits *hits = NULL;
        ASSERT_OK(akin_search_receive(client, tickets[i], &hits, &err));
        ck_assert(test_found_themselves(hits, i, QUERIES, DEFAULT_K));
    }
    test_daemon_finish(&daemon, client);
}
