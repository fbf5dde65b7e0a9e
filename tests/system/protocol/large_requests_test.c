/* Requests that are too large to be parsed on the loop. They must behave as small ones do. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"
#include "tests/support/raw.h"
#include "tests/support/small.h"

#include <stdio.h>
#include <unistd.h>

/* These sizes are parsed by the loop, by the worker for medium requests, and by that for the
 * largest. */
static const size_t list_sizes[] = {10, 20000, 200000};
enum { LARGEST = 1000000 };

static void put_range(akin_writer *request, const char *key, size_t first, size_t count) {
    akin_open_array(request, key);
    for (size_t i = 0; i < count; i++)
        akin_put_uint(request, NULL, first + i);
    akin_close_container(request);
}

/* Begins a request with the filter {"id": {"$in": [first, first + 1, ...]}}. */
static akin_writer *begin_filtered(test_raw *raw, const char *op, size_t first, size_t count) {
    akin_writer *request = test_raw_request(raw, op);
    akin_put_text(request, "name", "c");
    akin_open_map(request, "where");
    akin_open_map(request, "id");
    put_range(request, "$in", first, count);
    akin_close_container(request);
    akin_close_container(request);
    return request;
}

static void put_rows(akin_writer *request, size_t first, size_t count) {
    static const float zeros[LARGEST];
    test_put_floats(request, "vectors", zeros, count, 1);
    put_range(request, "ids", first, count);
}

static akin_client *connect_with_rows(size_t count) {
    static const float zeros[100];
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, count, 1, zeros);
    return client;
}

static void wait_until_all_is_freed(akin_client *client) {
    while (small_status(client, "memory", "requests") > 1024)
        usleep(1000);
}

/* Each part adds or deletes a run of ids, so swapping any two parts gives other rows. */
TEST(the_parts_of_a_write_keep_their_order_whatever_their_sizes, .on = ON_CPU, .loops = 3) {
    enum { PARTS = 12, SPREAD = 100, ID_LIMIT = 200000 + SPREAD };
    static bool expected[ID_LIMIT];
    memset(expected, 0, sizeof expected);
    expected[0] = true;
    akin_client *client = connect_with_rows(1);
    test_random random = {(uint64_t)_i};
    test_raw raw = test_raw_connect(test_socket());
    akin_put_text(test_raw_request(&raw, "begin"), "name", "c");
    uint64_t write = test_reply_uint(test_raw_ask(&raw), "write");
    for (size_t part = 0; part < PARTS; part++) {
        size_t first = random_below(&random, SPREAD), count = list_sizes[random_below(&random, 3)];
        bool adds = part % 2 == 0;
        akin_writer *request = test_raw_request(&raw, adds ? "append" : "delete");
        akin_put_uint(request, "write", write);
        if (adds)
            put_rows(request, first, count);
        else
            put_range(request, "ids", first, count);
        memset(expected + first, adds, count);
        test_raw_send(&raw);
    }
    akin_put_uint(test_raw_request(&raw, "commit"), "write", write);
    test_raw_send(&raw);
    for (size_t i = 0; i <= PARTS; i++)
        ASSERT_ACCEPTED(test_raw_read(&raw));

    size_t total = 0;
    for (size_t id = 0; id < ID_LIMIT; id++)
        total += expected[id];
    ck_assert_uint_eq(small_count(client, NULL), total);
    for (size_t id = 0; id < 2 * (size_t)SPREAD; id++) {
        begin_filtered(&raw, "count", id, 1);
        ck_assert_uint_eq(test_reply_uint(test_raw_ask(&raw), "count"), expected[id]);
    }
    test_raw_close(&raw);
    akin_close(client);
}

TEST(a_timeout_ends_a_request_that_is_still_being_read, .on = ON_CPU, .loops = 2) {
    akin_client *client = connect_with_rows(100);
    test_raw raw = test_raw_connect(test_socket());
    akin_put_uint(begin_filtered(&raw, _i ? "delete" : "count", 0, LARGEST), "timeout_ms", 1);
    ASSERT_REFUSED(test_raw_ask(&raw), "timeout", "changed nothing");
    begin_filtered(&raw, "count", 40, LARGEST);
    ck_assert_uint_eq(test_reply_uint(test_raw_ask(&raw), "count"), 60);
    wait_until_all_is_freed(client);
    test_raw_close(&raw);
    akin_close(client);
}

TEST(a_cancelled_delete_removes_all_its_rows_or_none, .on = ON_CPU) {
    akin_client *client = connect_with_rows(100);
    test_raw raw = test_raw_connect(test_socket());
    begin_filtered(&raw, "delete", 0, LARGEST);
    uint64_t target = test_raw_send(&raw);
    akin_put_uint(test_raw_request(&raw, "cancel"), "request", target);
    test_raw_send(&raw);
    bool has_failed = false, was_in_time = false;
    for (int i = 0; i < 2; i++) {
        const msgpack_object *reply = test_raw_read(&raw);
        if (test_reply_uint(reply, "id") == target)
            has_failed = strcmp(test_reply_code(reply), "cancelled") == 0;
        else
            was_in_time = akin_find(reply, "cancelled")->via.boolean;
    }
    ck_assert(has_failed == was_in_time);
    ck_assert_uint_eq(small_count(client, NULL), has_failed ? 100 : 0);
    test_raw_close(&raw);
    akin_close(client);
}

TEST(a_part_that_times_out_fails_its_write, .on = ON_CPU) {
    akin_client *client = connect_with_rows(1);
    test_raw raw = test_raw_connect(test_socket());
    akin_put_text(test_raw_request(&raw, "begin"), "name", "c");
    uint64_t write = test_reply_uint(test_raw_ask(&raw), "write");
    akin_writer *request = test_raw_request(&raw, "append");
    put_rows(request, 1, LARGEST);
    akin_put_uint(request, "write", write);
    akin_put_uint(request, "timeout_ms", 1);
    test_raw_send(&raw);
    akin_put_uint(test_raw_request(&raw, "commit"), "write", write);
    test_raw_send(&raw);
    for (int i = 0; i < 2; i++)
        ASSERT_REFUSED(test_raw_read(&raw), "timeout", "timeout of 1 ms");
    ck_assert_uint_eq(small_count(client, NULL), 1);
    test_raw_close(&raw);
    akin_close(client);
}

TEST(a_client_that_leaves_loses_its_reads_but_not_a_whole_write, .on = ON_CPU) {
    akin_client *client = connect_with_rows(100);
    test_raw raw = test_raw_connect(test_socket());
    begin_filtered(&raw, "count", 0, LARGEST);
    test_raw_send(&raw);
    begin_filtered(&raw, "delete", 10, LARGEST);
    test_raw_send(&raw);
    test_raw_close(&raw);
    while (small_count(client, NULL) == 100)
        usleep(1000);
    ck_assert_uint_eq(small_count(client, NULL), 10);
    wait_until_all_is_freed(client);
    akin_close(client);
}

TEST(a_flaw_at_the_end_is_reported_under_the_requests_id, .on = ON_CPU, .loops = 3) {
    akin_client *client = connect_with_rows(1);
    test_raw raw = test_raw_connect(test_socket());
    akin_put_string(begin_filtered(&raw, "count", 0, list_sizes[_i]), "exclude", "x", 1);
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "exclude");
    test_raw_close(&raw);
    akin_close(client);
}

TEST(a_long_list_of_collections_has_each_once_in_order, .on = ON_CPU) {
    enum { COLLECTIONS = 700 };
    char name[16];
    akin_client *client = test_connect();
    test_raw raw = test_raw_connect(test_socket());
    for (size_t i = 0; i < COLLECTIONS; i++) {
        snprintf(name, sizeof name, "c%03zu", i * 11 % COLLECTIONS);
        akin_writer *request = test_raw_request(&raw, "create");
        akin_put_text(request, "name", name);
        akin_put_uint(request, "dim", 1);
        akin_put_bool(request, "ephemeral", true);
        ASSERT_ACCEPTED(test_raw_ask(&raw));
    }
    test_raw_request(&raw, "list");
    msgpack_object_array listed = akin_find(test_raw_ask(&raw), "collections")->via.array;
    ck_assert_uint_eq(listed.size, COLLECTIONS);
    for (size_t i = 0; i < COLLECTIONS; i++) {
        snprintf(name, sizeof name, "c%03zu", i);
        ck_assert_str_eq(test_reply_text(&listed.ptr[i], "name"), name);
    }
    test_raw_close(&raw);
    akin_close(client);
}
