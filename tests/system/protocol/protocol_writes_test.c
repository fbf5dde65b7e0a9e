/* Writes in parts, on the wire: all or nothing, whatever happens between begin and commit. */
#include "tests/support/raw.h"
#include "tests/support/sequence.h"

#include <math.h>

static const msgpack_object *try_begin(test_raw *raw, const char *name, uint64_t dim) {
    akin_writer *request = test_raw_request(raw, "begin");
    akin_put_text(request, "name", name);
    akin_open_map(request, "create");
    akin_put_uint(request, "dim", dim);
    akin_put_text(request, "metric", "l2");
    akin_close_container(request);
    return test_raw_ask(raw);
}

static uint64_t begin(test_raw *raw) {
    return test_reply_uint(try_begin(raw, "sequence", 1), "write");
}

static void append_request(test_raw *raw, uint64_t write, float first, float second) {
    akin_writer *request = test_raw_request(raw, "append");
    akin_put_uint(request, "write", write);
    test_put_floats(request, "vectors", (float[]){first, second}, 2, 1);
}

static const msgpack_object *append(test_raw *raw, uint64_t write, float first, float second) {
    append_request(raw, write, first, second);
    return test_raw_ask(raw);
}

static const msgpack_object *end(test_raw *raw, const char *op, uint64_t write) {
    akin_put_uint(test_raw_request(raw, op), "write", write);
    return test_raw_ask(raw);
}

static void assert_committed(const msgpack_object *reply, uint64_t first_id, uint64_t added) {
    ck_assert_uint_eq(test_reply_uint(reply, "first_id"), first_id);
    ck_assert_uint_eq(test_reply_uint(reply, "added"), added);
    ck_assert_uint_eq(test_reply_uint(reply, "rows"), first_id + added);
}

static void assert_sequence_has(int64_t rows) {
    akin_client *client = test_connect();
    ck_assert_int_eq(test_rows_in(client, "sequence"), rows);
    if (rows > 0)
        test_search_sequence(client, 0, (size_t)rows, 1);
    akin_close(client);
}

TEST(interleaved_writes_get_their_ids_in_the_order_of_their_commits, .on = ON_EVERY_BACKEND) {
    test_raw a = test_raw_connect(test_socket()), b = test_raw_connect(test_socket());
    uint64_t last = begin(&a), middle = begin(&a), first = begin(&b);
    ASSERT_ACCEPTED(append(&a, last, 6, 7));
    ASSERT_ACCEPTED(append(&b, first, 0, 1));
    ASSERT_ACCEPTED(append(&a, middle, 4, 5));
    ASSERT_ACCEPTED(append(&b, first, 2, 3));
    assert_sequence_has(-1);
    assert_committed(end(&b, "commit", first), 0, 4);
    assert_sequence_has(4);
    ASSERT_ACCEPTED(append(&a, last, 8, 9));
    assert_committed(end(&a, "commit", middle), 4, 2);
    assert_committed(end(&a, "commit", last), 6, 4);
    assert_sequence_has(10);
    test_raw_close(&a);
    test_raw_close(&b);
}

/* Pipelines 100 appends and the commit. After a bad row, every request must fail with the same
 * error. */
TEST(pipelined_parts_keep_their_order_and_one_failure_poisons_the_rest, .on = ON_EVERY_BACKEND,
     .loops = 2) {
    enum { PARTS = 100, BAD_PART = 30 };
    test_raw raw = test_raw_connect(test_socket());
    uint64_t write = begin(&raw), first_request = raw.id + 1;
    bool poisoned = _i == 1;
    for (int i = 0; i < PARTS; i++) {
        append_request(&raw, write, (float)(2 * i),
                       poisoned && i == BAD_PART ? INFINITY : (float)(2 * i + 1));
        test_raw_send(&raw);
    }
    akin_put_uint(test_raw_request(&raw, "commit"), "write", write);
    test_raw_send(&raw);

    for (int i = 0; i <= PARTS; i++) {
        const msgpack_object *reply = test_raw_read(&raw);
        if (poisoned && test_reply_uint(reply, "id") >= first_request + BAD_PART)
            ASSERT_REFUSED(reply, "invalid", "row 61");
        else
            ASSERT_ACCEPTED(reply);
    }
    ASSERT_REFUSED(end(&raw, "commit", write), "not_found", "write");
    assert_sequence_has(poisoned ? -1 : 2 * PARTS);
    test_raw_close(&raw);
}

/* If such a part were merely refused, a pipelined commit would store the write without it. */
TEST(a_malformed_part_poisons_its_write_too, .on = ON_CPU, .loops = 3) {
    static const char *const words[] = {"vectors", "surprise", "2"};
    test_raw raw = test_raw_connect(test_socket());
    uint64_t write = begin(&raw);
    ASSERT_ACCEPTED(append(&raw, write, 0, 1));
    akin_writer *request = test_raw_request(&raw, "append");
    akin_put_uint(request, "write", write);
    if (_i > 0)
        test_put_floats(request, "vectors", (float[]){2, 3}, 1, (size_t)_i);
    if (_i == 1)
        akin_put_uint(request, "surprise", 1);
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", words[_i]);
    ASSERT_REFUSED(end(&raw, "commit", write), "invalid", words[_i]);
    assert_sequence_has(-1);
    test_raw_close(&raw);
}

TEST(a_part_that_names_no_write_poisons_them_all, .on = ON_CPU, .loops = 3) {
    test_raw raw = test_raw_connect(test_socket());
    uint64_t first = begin(&raw), second = begin(&raw);
    if (_i == 0) {
        test_raw_send_body(&raw, "\x81\xa1", 2);
    } else {
        akin_writer *request = test_raw_request(&raw, "append");
        if (_i == 1)
            akin_put_text(request, "write", "1");
        test_put_floats(request, "vectors", (float[]){2, 3}, 2, 1);
        test_raw_send(&raw);
    }
    const char *code = _i == 0 ? "protocol" : "invalid";
    ASSERT_REFUSED(test_raw_read(&raw), code, "");
    ASSERT_REFUSED(end(&raw, "commit", first), code, "");
    ASSERT_REFUSED(end(&raw, "commit", second), code, "");
    assert_sequence_has(-1);
    test_raw_close(&raw);
}

TEST(a_refused_commit_or_abort_ends_its_write, .on = ON_CPU, .loops = 2) {
    test_raw raw = test_raw_connect(test_socket());
    uint64_t write = begin(&raw);
    akin_writer *request = test_raw_request(&raw, _i ? "commit" : "abort");
    akin_put_uint(request, "write", write);
    akin_put_uint(request, "surprise", 1);
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "surprise");
    ASSERT_REFUSED(end(&raw, "abort", write), "not_found", "write");
    ASSERT_ACCEPTED(try_begin(&raw, "sequence", 3));
    test_raw_close(&raw);
}

TEST(an_abort_or_a_disconnect_leaves_nothing, .on = ON_EVERY_BACKEND) {
    test_raw raw = test_raw_connect(test_socket());
    uint64_t write = begin(&raw);
    ASSERT_ACCEPTED(append(&raw, write, 50, 51));
    ASSERT_ACCEPTED(end(&raw, "abort", write));
    ASSERT_REFUSED(append(&raw, write, 52, 53), "not_found", "write");

    for (int parts = 0; parts < 20; parts++) {
        test_raw leaver = test_raw_connect(test_socket());
        write = begin(&leaver);
        for (int i = 0; i < parts; i++) {
            append_request(&leaver, write, 50, 51);
            test_raw_send(&leaver);
        }
        test_raw_close(&leaver);
    }
    assert_sequence_has(-1);
    write = begin(&raw);
    ASSERT_ACCEPTED(append(&raw, write, 0, 1));
    assert_committed(end(&raw, "commit", write), 0, 2);
    assert_sequence_has(2);
    test_raw_close(&raw);
}

TEST(a_drop_fails_open_writes_even_if_the_name_returns, .on = ON_EVERY_BACKEND) {
    test_raw raw = test_raw_connect(test_socket());
    akin_client *client = test_connect();
    akin_error err;
    test_add_sequence(client, 2, 1);
    uint64_t write = begin(&raw);
    ASSERT_ACCEPTED(append(&raw, write, 2, 3));
    ASSERT_OK(akin_drop(client, "sequence", &err));
    test_add_sequence(client, 5, 1);
    ASSERT_REFUSED(end(&raw, "commit", write), "not_found", "sequence");
    assert_sequence_has(5);
    akin_close(client);
    test_raw_close(&raw);
}

TEST(a_write_that_creates_reserves_the_name_and_its_shape, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    akin_client *client = test_connect();
    uint64_t write = begin(&raw);
    ASSERT_ACCEPTED(append(&raw, write, 0, 1));
    ASSERT_REFUSED(try_begin(&raw, "sequence", 3), "exists",
                   "another write is creating \"sequence\"");
    test_add_sequence(client, 5, 1);
    assert_committed(end(&raw, "commit", write), 5, 2);
    ASSERT_REFUSED(try_begin(&raw, "sequence", 3), "invalid", "sequence");
    ck_assert_int_eq(test_rows_in(client, "sequence"), 7);
    akin_close(client);
    test_raw_close(&raw);
}

TEST(writes_belong_to_one_connection_and_are_limited, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket()), other = test_raw_connect(test_socket());
    test_raw_request(&raw, "hello");
    uint64_t limit = test_reply_uint(test_reply_map(test_raw_ask(&raw), "limits"), "writes");
    uint64_t write = 0;
    for (uint64_t i = 0; i < limit; i++)
        write = begin(&raw);
    ASSERT_REFUSED(try_begin(&raw, "sequence", 1), "limit", "writes");
    ASSERT_REFUSED(end(&other, "abort", write), "not_found", "write");
    assert_committed(end(&raw, "commit", write), 0, 0);
    begin(&raw);
    assert_sequence_has(0);
    test_raw_close(&raw);
    test_raw_close(&other);
}
