/* docs/protocol.md, on the wire: frames, keys, errors, and the replies that describe things. */
#include "protocol/common.h"
#include "tests/support/raw.h"
#include "tests/support/run.h"
#include "tests/support/sequence.h"

#include <stdlib.h>

static void assert_in_step(test_raw *raw) {
    test_raw_request(raw, "list");
    ASSERT_ACCEPTED(test_raw_ask(raw));
}

static void assert_keys(const msgpack_object *map, const char *const *keys) {
    for (; *keys; keys++)
        ck_assert_msg(akin_find(map, *keys), "\"%s\" is missing", *keys);
}

TEST(hello_gives_versions_limits_and_ops_that_exist, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket()), other = test_raw_connect(test_socket());
    akin_put_uint(test_raw_request(&raw, "hello"), "protocol", 99);
    const msgpack_object *hello = test_raw_ask(&raw), *limits = test_reply_map(hello, "limits");
    ck_assert_uint_eq(test_reply_uint(hello, "protocol"), 1);
    ck_assert_str_eq(test_reply_text(hello, "version"), akin_version());
    ck_assert_str_eq(test_reply_text(hello, "backend"), "cpu");
    ck_assert_uint_eq(test_reply_uint(limits, "dim"), AKIN_MAX_DIM);
    ck_assert_uint_eq(test_reply_uint(limits, "k"), AKIN_MAX_K);
    assert_keys(limits, TEST_LIST("frame_bytes", "requests", "writes", "buffers", "buffer_bytes"));

    msgpack_object_array ops = akin_find(hello, "ops")->via.array;
    ck_assert_uint_ge(ops.size, 14);
    for (uint32_t i = 0; i < ops.size; i++) {
        char *op = strndup(ops.ptr[i].via.str.ptr, ops.ptr[i].via.str.size);
        akin_put_uint(test_raw_request(&other, op), "surprise", 1);
        ASSERT_REFUSED(test_raw_ask(&other), "invalid", "surprise");
        free(op);
    }
    test_raw_close(&raw);
    test_raw_close(&other);
}

TEST(status_and_info_have_their_keys, .on = ON_EVERY_BACKEND) {
    test_raw raw = test_raw_connect(test_socket());
    akin_client *client = test_connect();
    test_add_sequence(client, 7, 3);
    test_raw_request(&raw, "status");
    const msgpack_object *status = test_raw_ask(&raw);
    assert_keys(status, TEST_LIST("version", "pid", "uptime_seconds", "device", "details",
                                  "connections", "kernels", "streams"));
    assert_keys(test_reply_map(status, "memory"),
                TEST_LIST("used", "peak", "reserved", "limit", "scratch", "shared"));
    assert_keys(test_reply_map(status, "search"),
                TEST_LIST("queries", "rescored_rows", "graph_launches"));
    ck_assert_str_eq(test_reply_text(status, "socket"), test_socket());
    ck_assert_str_eq(test_reply_text(status, "backend"),
                     test_current_backend()->gpu ? "cuda" : "cpu");
    ck_assert(test_reply_uint(status, "collections") == 1 && test_reply_uint(status, "rows") == 7);
    ck_assert_ptr_null(akin_find(status, "fallback"));

    akin_put_text(test_raw_request(&raw, "info"), "name", "sequence");
    assert_keys(test_raw_ask(&raw), TEST_LIST("name", "rows", "dim", "metric", "type", "ephemeral",
                                              "ids", "next_id", "segments", "bytes"));
    akin_close(client);
    test_raw_close(&raw);
}

TEST(an_error_has_a_code_a_category_and_the_requests_id, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    raw.id = UINT64_MAX - 1;
    akin_put_text(test_raw_request(&raw, "info"), "name", "docs");
    const msgpack_object *reply = test_raw_ask(&raw), *error = test_reply_map(reply, "error");
    ASSERT_REFUSED(reply, "not_found", "\"docs\"");
    ck_assert_str_eq(test_reply_text(error, "category"), "request");
    ck_assert(akin_find(error, "retryable") && !akin_find(error, "retryable")->via.boolean);

    test_raw_request(&raw, "levitate");
    ASSERT_REFUSED(test_raw_ask(&raw), "unsupported", "levitate");
    akin_put_uint(test_raw_request(&raw, "hello"), "protocol", 0);
    ASSERT_REFUSED(test_raw_ask(&raw), "unsupported", "protocol");
    test_raw_close(&raw);
}

TEST(a_bad_header_gets_an_error_and_ends_the_connection, .on = ON_CPU, .loops = 3) {
    static const struct {
        uint8_t bytes[AKIN_HEADER_BYTES];
        const char *code;
    } headers[] = {
        {{0}, "protocol"},
        {"GET / HT", "protocol"},
        {{0xFF, 0xFF, 0xFF, 0xFF}, "limit"},
    };
    test_raw raw = test_raw_connect(test_socket()), other = test_raw_connect(test_socket());
    test_raw_send_bytes(&raw, headers[_i].bytes, AKIN_HEADER_BYTES, NULL, 0);
    const msgpack_object *reply = test_raw_read(&raw);
    ASSERT_REFUSED(reply, headers[_i].code, "frame");
    ck_assert_ptr_null(akin_find(reply, "id"));
    ck_assert_ptr_null(test_raw_read_or_end(&raw));
    assert_in_step(&other);
    test_raw_close(&raw);
    test_raw_close(&other);
}

#define ID "\xA2id"
#define EIGHT_LISTS "\x91\x91\x91\x91\x91\x91\x91\x91"
#define LIST "\xA2op\xA4list"

static const struct {
    const char *body;
    size_t size;
    const char *code, *words;
    bool has_id;
} bad_bodies[] = {
    {BODY("\x90"), "protocol", "map", false},
    {BODY("\x82" ID "\1" LIST "\xC0"), "protocol", "follow", false},
    {BODY("\xDF\xFF\xFF\xFF\xFF"), "protocol", "middle", false},
    {BODY("\x81" ID "\xDD\xFF\xFF\xFF\xFF"), "protocol", "middle", false},
    {BODY("\x81" ID "\xD4\1\1"), "protocol", "extension", false},
    {BODY("\x82" ID "\1\xA2op\xA1\xFF"), "protocol", "UTF-8", false},
    {BODY("\x81\1\1"), "protocol", "key", false},
    {BODY("\x81" ID EIGHT_LISTS EIGHT_LISTS EIGHT_LISTS EIGHT_LISTS "\1"), "protocol", "deep",
     false},
    {BODY("\x81" LIST), "invalid", "\"id\"", false},
    {BODY("\x82" ID "\xFF" LIST), "invalid", "\"id\"", false},
    {BODY("\x82" ID "\xA1x" LIST), "invalid", "\"id\"", false},
    {BODY("\x81" ID "\1"), "invalid", "\"op\"", true},
    {BODY("\x82" ID "\1\xA2op\7"), "invalid", "\"op\"", true},
    {BODY("\x83" ID "\1" LIST LIST), "invalid", "twice", true},
};

TEST(a_bad_body_gets_an_error_and_the_connection_goes_on, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    for (size_t i = 0; i < AKIN_COUNT(bad_bodies); i++) {
        test_raw_send_body(&raw, bad_bodies[i].body, bad_bodies[i].size);
        const msgpack_object *reply = test_raw_read(&raw);
        ASSERT_REFUSED(reply, bad_bodies[i].code, bad_bodies[i].words);
        ck_assert_msg(!!akin_find(reply, "id") == bad_bodies[i].has_id, "the id of body %zu", i);
        assert_in_step(&raw);
    }
    test_raw_close(&raw);
}

static akin_writer *search_request(test_raw *raw) {
    akin_writer *request = test_raw_request(raw, "search");
    akin_put_text(request, "name", "sequence");
    test_put_floats(request, "queries", (float[]){1, 1}, 1, 2);
    return request;
}

TEST(every_truncation_of_a_request_is_refused, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    search_request(&raw);
    const akin_writer *frame = test_raw_frame(&raw, 0);
    for (size_t size = 1; size < frame->size; size++) {
        test_raw cut = test_raw_connect(test_socket());
        test_raw_send_bytes(&cut, frame->bytes, size, NULL, 0);
        test_raw_close(&cut);
        if (size > AKIN_HEADER_BYTES) {
            test_raw_send_body(&raw, frame->bytes + AKIN_HEADER_BYTES, size - AKIN_HEADER_BYTES);
            ASSERT_REFUSED(test_raw_read(&raw), "protocol", "middle");
        }
    }
    assert_in_step(&raw);
    test_raw_close(&raw);
}

static void add_request(test_raw *raw) {
    akin_writer *request = test_raw_request(raw, "add");
    akin_put_text(request, "name", "made");
    akin_open_map(request, "create");
    akin_put_text(request, "type", "f16");
    akin_close_container(request);
    test_put_floats(request, "vectors", (float[]){1, 2, 3, 4}, 2, 2);
}

TEST(every_mutation_of_a_request_gets_one_answer, .on = ON_CPU, .loops = 2) {
    test_raw raw = test_raw_connect(test_socket());
    akin_client *client = test_connect();
    unsigned short seed[3] = {1, 2, 3};
    size_t accepted = 0, rounds = 3000;
    test_add_sequence(client, 5, 2);
    for (size_t round = 0; round < rounds; round++) {
        if (_i == 0)
            akin_put_uint(search_request(&raw), "k", 3);
        else
            add_request(&raw);
        const akin_writer *frame = test_raw_frame(&raw, 0);
        size_t size = frame->size - AKIN_HEADER_BYTES;
        uint8_t *body = frame->bytes + AKIN_HEADER_BYTES;
        for (size_t changes = 1 + round % 3; changes > 0; changes--) {
            size_t at = (size_t)nrand48(seed) % size;
            body[at] = (uint8_t)nrand48(seed);
        }
        test_raw_send_body(&raw, body, size);
        const msgpack_object *reply = test_raw_read(&raw);
        ck_assert_msg(strcmp(test_reply_code(reply), "internal") != 0, "%s",
                      test_reply_message(reply));
        accepted += !*test_reply_code(reply);
    }
    ck_assert(accepted > 0 && accepted < rounds / 2);
    assert_in_step(&raw);
    test_search_sequence(client, 0, 5, 2);
    akin_close(client);
    test_raw_close(&raw);
}

TEST(keys_are_checked_at_every_depth_and_nil_is_absent, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    akin_client *client = test_connect();
    test_add_sequence(client, 20, 2);
    akin_put_nil(search_request(&raw), "k");
    akin_tensor ids;
    akin_error err;
    ASSERT_OK(akin_get_tensor(test_raw_ask(&raw), "ids", &ids, &err));
    ck_assert_uint_eq(ids.dim, 10);

    akin_put_text(search_request(&raw), "name", "sequence");
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "twice");
    akin_put_uint(search_request(&raw), "k", 0);
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "100000");
    akin_put_uint(search_request(&raw), "k", AKIN_MAX_K + 1);
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "100000");
    akin_put_text(test_raw_request(&raw, "search"), "name", "sequence");
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "queries");

    akin_writer *request = test_raw_request(&raw, "begin");
    akin_put_text(request, "name", "sequence");
    akin_open_map(request, "create");
    akin_put_uint(request, "dim", 2);
    akin_put_uint(request, "shards", 2);
    akin_close_container(request);
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "shards");
    akin_close(client);
    test_raw_close(&raw);
}

static const struct {
    akin_type type;
    size_t shape[2], rank, bytes;
    const char *extra_key, *refusal;
} tensors[] = {
    {AKIN_F32, {2}, 1, 8, NULL, NULL},
    {AKIN_U8, {3, 2}, 2, 6, NULL, NULL},
    {AKIN_F32, {1, 2}, 2, 8, "strides", "strides"},
    {AKIN_F32, {1, 2}, 2, 8, "offset", "either"},
    {AKIN_F32, {1, 2}, 2, 7, NULL, "7 bytes"},
    {AKIN_F32, {1, 3}, 2, 12, NULL, "3"},
    {AKIN_F32, {SIZE_MAX, 0}, 2, 0, NULL, "0"},
    {AKIN_F32, {(size_t)1 << 61, 2}, 2, 0, NULL, "too large"},
    {AKIN_I64, {1, 2}, 2, 16, NULL, "i64"},
};

TEST(tensors_are_checked_in_searches_and_adds, .on = ON_CPU, .loops = 2) {
    test_raw raw = test_raw_connect(test_socket());
    akin_client *client = test_connect();
    test_add_sequence(client, 5, 2);
    for (size_t i = 0; i < AKIN_COUNT(tensors); i++) {
        akin_writer *request = test_raw_request(&raw, _i ? "add" : "search");
        akin_put_text(request, "name", "sequence");
        akin_open_tensor(request, _i ? "vectors" : "queries", tensors[i].type, tensors[i].shape,
                         tensors[i].rank);
        memset(akin_put_bin(request, "data", tensors[i].bytes), 0, tensors[i].bytes);
        if (tensors[i].extra_key)
            akin_put_uint(request, tensors[i].extra_key, 0);
        akin_close_container(request);
        if (tensors[i].refusal)
            ASSERT_REFUSED(test_raw_ask(&raw), "invalid", tensors[i].refusal);
        else
            ASSERT_ACCEPTED(test_raw_ask(&raw));
    }
    ck_assert_int_eq(test_rows_in(client, "sequence"), _i ? 9 : 5);
    akin_close(client);
    test_raw_close(&raw);
}

static const msgpack_object *create(test_raw *raw, const char *name, uint64_t dim) {
    akin_writer *request = test_raw_request(raw, "create");
    akin_put_text(request, "name", name);
    akin_put_uint(request, "dim", dim);
    return test_raw_ask(raw);
}

TEST(names_and_dimensions_have_bounds, .on = ON_CPU) {
    static const char *const bad[] = {"", "-a", ".a", "a/b", "a b", "a\n", "caf\xC3\xA9"};
    test_raw raw = test_raw_connect(test_socket());
    char longest[130] = "";
    for (size_t i = 0; i < AKIN_COUNT(bad); i++)
        ASSERT_REFUSED(create(&raw, bad[i], 1), "invalid", "name");
    ck_assert_str_eq(test_reply_text(create(&raw, "_Az09-.", 1), "name"), "_Az09-.");
    memset(longest, 'x', 128);
    ck_assert_str_eq(test_reply_text(create(&raw, longest, AKIN_MAX_DIM), "name"), longest);
    longest[128] = 'x';
    ASSERT_REFUSED(create(&raw, longest, 1), "invalid", "128");
    ASSERT_REFUSED(create(&raw, "a", 0), "invalid", "16384");
    ASSERT_REFUSED(create(&raw, "a", AKIN_MAX_DIM + 1), "invalid", "16384");
    test_raw_close(&raw);
}
