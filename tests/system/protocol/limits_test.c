/* The limits that hold for the whole daemon, and clients that stall. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/raw.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROWS = 3000, DIM = 256 };

static test_daemon akind;

static akin_client *start(const char *const *settings) {
    test_daemon_start(&akind, settings);
    akin_client *client = test_daemon_connect(&akind);
    akin_matrix rows = test_sequence(0, ROWS, DIM);
    akin_error err;
    ASSERT_OK(akin_add(client, "sequence", &rows, &test_create_l2, NULL, &err));
    test_sequence_free(&rows);
    return client;
}

static void finish(akin_client *client) {
    while (small_status(client, "memory", "requests") > 1024)
        usleep(1000);
    test_daemon_finish(&akind, client);
}

static bool is_retryable(const msgpack_object *reply) {
    return akin_find(test_reply_map(reply, "error"), "retryable")->via.boolean;
}

/* Begins a request that has 1 KiB for each row. */
static void begin_large_request(test_raw *raw, const char *op, size_t rows) {
    akin_matrix sequence = test_sequence(0, rows, DIM);
    test_put_floats(test_raw_request(raw, op), "vectors", sequence.data, rows, DIM);
    test_sequence_free(&sequence);
}

static const msgpack_object *add_inline(test_raw *raw, size_t rows) {
    begin_large_request(raw, "add", rows);
    akin_put_text(&raw->request, "name", "sequence");
    return test_raw_ask(raw);
}

TEST(a_connection_too_many_is_told_so) {
    akin_error err;
    akin_client *client = start(TEST_LIST("--set", "limits.connections=2")), *more;
    akin_client *second = test_daemon_connect(&akind);
    akin_connect_options options = AKIN_INIT(akin_connect_options, .socket = akind.socket);
    for (int i = 0; i < 100; i++)
        ASSERT_FAILS(akin_connect(&options, &more, &err), AKIN_LIMIT, "limits.connections");
    ck_assert(err.retryable);
    ck_assert_int_ge(small_status(client, "clients", "refused"), 100);
    ASSERT_CONTAINS(test_daemon_log(&akind), "more such lines are left out");
    ck_assert_uint_lt(strlen(test_daemon_log(&akind)), 5000);
    akin_close(second);
    finish(client);
}

TEST(connections_leave_descriptors_for_the_store) {
    akin_error err;
    akin_client *clients[64];
    const char *socket = test_path("akin.sock");
    test_command command = {.argv = TEST_LIST("sh", "-c", "ulimit -n 64; exec \"$@\"", "sh",
                                              test_build_path("akind"), "--config", "/dev/null",
                                              "--backend", "cpu", "--socket", socket, "--data-dir",
                                              test_path("data"))};
    ck_assert(test_daemon_launch(&akind, socket, command));
    size_t count = 0;
    while (akin_connect(&(akin_connect_options)AKIN_INIT(akin_connect_options, .socket = socket),
                        &clients[count], &err) == AKIN_OK)
        count++;
    ASSERT_CONTAINS(err.message, "may open only 64 files");
    ck_assert(err.retryable && count > 0);
    test_add_sequence(clients[0], 2, 2);
    while (--count)
        akin_close(clients[count]);
    finish(clients[0]);
}

TEST(nesting_has_its_limit) {
    akin_error err;
    uint64_t count;
    akin_client *client = start(TEST_LIST("--set", "limits.depth=4"));
    ASSERT_OK(
        akin_count(client, "sequence", FILTER(.where = "{\"a\": {\"$in\": [1]}}"), &count, &err));
    ASSERT_FAILS(
        akin_count(client, "sequence", FILTER(.where = "{\"a\": {\"$in\": [[1]]}}"), &count, &err),
        AKIN_LIMIT, "nests 5 deep, but limits.depth is 4");
    finish(client);
}

TEST(requests_in_flight_have_a_limit_that_spares_the_first_of_each_client) {
    akin_client *client = start(TEST_LIST("--set", "limits.total_requests=3"));
    static const float zeros[200000];
    small_add(client, "ties", AKIN_DOT, AKIN_F32, AKIN_COUNT(zeros), 1, zeros);
    test_raw raw = test_raw_connect(akind.socket);
    for (int i = 0; i < 4; i++) {
        akin_put_text(test_raw_request(&raw, "search"), "name", "ties");
        test_put_floats(&raw.request, "queries", zeros, AKIN_COUNT(zeros), 1);
        test_raw_send(&raw);
    }
    const msgpack_object *reply = test_raw_read(&raw);
    ASSERT_REFUSED(reply, "limit", "limits.total_requests");
    ck_assert(test_reply_uint(reply, "id") == 4 && is_retryable(reply));
    test_search_sequence(client, 5, 1, DIM);
    test_raw_close(&raw);
    finish(client);
}

TEST(a_frame_that_memory_cannot_hold_is_refused_and_the_connection_goes_on) {
    akin_client *client = start(TEST_LIST("--set", "limits.request_memory=2MiB"));
    test_raw raw = test_raw_connect(akind.socket);
    const msgpack_object *reply = add_inline(&raw, 5000);
    ASSERT_REFUSED(reply, "limit", "limits.request_memory");
    ck_assert(!is_retryable(reply));

    akin_put_text(test_raw_request(&raw, "begin"), "name", "sequence");
    uint64_t write = test_reply_uint(test_raw_ask(&raw), "write");
    begin_large_request(&raw, "append", 5000);
    akin_put_uint(&raw.request, "write", write);
    ASSERT_REFUSED(test_raw_ask(&raw), "limit", "limits.request_memory");
    akin_put_uint(test_raw_request(&raw, "commit"), "write", write);
    ASSERT_REFUSED(test_raw_ask(&raw), "limit", "limits.request_memory");
    ck_assert_uint_eq(test_reply_uint(add_inline(&raw, 1000), "rows"), ROWS + 1000);
    test_raw_close(&raw);
    finish(client);
}

TEST(a_small_request_for_a_large_answer_is_held_to_the_limit) {
    akin_error err;
    akin_hits *hits;
    akin_client *client = start(TEST_LIST("--set", "limits.request_memory=4MiB"));
    akin_matrix queries = test_sequence(0, 200, DIM);
    ASSERT_FAILS(akin_search(client, "sequence", &queries, SEARCH(.k = ROWS), &hits, &err),
                 AKIN_LIMIT, "limits.request_memory");
    test_search_sequence(client, 0, 200, DIM);

    /* This search's frame would fit, and so would its hits, but not both. */
    akin_matrix many = test_sequence(0, 3000, DIM);
    test_raw raw = test_raw_connect(akind.socket);
    akin_put_text(test_raw_request(&raw, "search"), "name", "sequence");
    akin_put_uint(&raw.request, "k", 100);
    test_put_floats(&raw.request, "queries", many.data, many.rows, DIM);
    ck_assert(!is_retryable(test_raw_ask(&raw)));
    test_raw_close(&raw);
    test_sequence_free(&many);
    test_sequence_free(&queries);
    finish(client);
}

TEST(a_header_alone_takes_no_memory) {
    akin_client *client = start(TEST_LIST("--set", "limits.request_memory=4MiB"));
    test_raw idlers[50], raw = test_raw_connect(akind.socket);
    uint8_t header[AKIN_HEADER_BYTES];
    akin_header_pack((akin_header){3 * AKIN_MIB, 0}, header);
    for (size_t i = 0; i < AKIN_COUNT(idlers); i++) {
        idlers[i] = test_raw_connect(akind.socket);
        test_raw_send_bytes(&idlers[i], header, sizeof header, NULL, 0);
    }
    ASSERT_ACCEPTED(add_inline(&raw, 3000));
    for (size_t i = 0; i < AKIN_COUNT(idlers); i++)
        test_raw_close(&idlers[i]);
    test_raw_close(&raw);
    finish(client);
}

/* A small reply takes several times its own size in memory. */
TEST(small_unread_replies_count_as_the_memory_they_take) {
    akin_client *client = start(TEST_LIST("--set", "limits.reply_bytes=1MiB"));
    test_raw deaf = test_raw_connect(akind.socket);
    akin_put_text(test_raw_request(&deaf, "count"), "name", "sequence");
    const akin_writer *frame = test_raw_frame(&deaf, 0);
    size_t sent = 0;
    while (small_status(client, "memory", "requests") < (int64_t)AKIN_MIB)
        sent += send(deaf.fd, frame->bytes, frame->size, MSG_DONTWAIT) > 0;
    ck_assert_uint_lt(sent, AKIN_MIB / 128);
    test_raw_close(&deaf);
    finish(client);
}

static void stall_in_a_frame(test_raw *raw) {
    begin_large_request(raw, "add", 7000);
    const akin_writer *frame = test_raw_frame(raw, 0);
    test_raw_send_bytes(raw, frame->bytes, frame->size - AKIN_MIB / 2, NULL, 0);
}

static void stall_in_reading(test_raw *raw) {
    for (int i = 0; i < 40; i++) {
        akin_put_text(test_raw_request(raw, "export"), "name", "sequence");
        test_raw_send(raw);
    }
}

TEST(a_stalled_client_delays_no_small_request_and_must_give_its_memory_up, .loops = 2) {
    akin_client *client =
        start(TEST_LIST("--set", "limits.request_memory=8MiB", "--set", "limits.stall_seconds=1"));
    test_raw staller = test_raw_connect(akind.socket), raw = test_raw_connect(akind.socket);
    (_i ? stall_in_reading : stall_in_a_frame)(&staller);
    while (small_status(client, "clients", "stalled") == 0) {
        ck_assert_int_lt(small_status(client, "memory", "requests"), 11 * AKIN_MIB);
        /* A trickle of bytes must not save it. */
        if (_i == 0)
            send(staller.fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
        test_search_sequence(client, 7, 1, DIM);
    }
    while (small_status(client, "memory", "requests") > 1024)
        usleep(1000);
    ASSERT_ACCEPTED(add_inline(&raw, 7000));
    ASSERT_CONTAINS(test_daemon_log(&akind), _i ? "read no reply" : "left a frame unfinished");
    test_raw_close(&staller);
    test_raw_close(&raw);
    finish(client);
}
