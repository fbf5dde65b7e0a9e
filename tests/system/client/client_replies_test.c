/* libakin against a mock daemon: replies of a newer version, broken replies, and missing ones. */
#include "protocol/common.h"
#include "tests/support/mock_daemon.h"

static int variant;

static akin_client *connect_to_script(mock_handler *answer) {
    return mock_connect(answer, AKIN_CONNECT_NO_REPEAT);
}

static const akin_matrix two_rows = {AKIN_F32, 2, 1, (const float[]){1, 2}};

static akin_status search_against(mock_handler *answer, akin_hits **hits, akin_error *err) {
    akin_client *client = connect_to_script(answer);
    akin_status status = akin_search(client, "c", &two_rows, NULL, hits, err);
    mock_finish(client);
    return status;
}

typedef struct {
    uint64_t id_offset, first;
    size_t queries;
    int64_t counts[3];
    size_t ids, scores;
    bool more, in_buffer;
} part;

static void put_column(akin_writer *reply, const char *key, akin_type type, const void *values,
                       size_t count, bool in_buffer) {
    size_t bytes = count * akin_type_size(type);
    akin_open_tensor(reply, key, type, &count, 1);
    akin_put_nil(reply, "future");
    if (in_buffer)
        akin_put_uint(reply, "buffer", 1);
    else
        memcpy(akin_put_bin(reply, "data", bytes), values, bytes);
    akin_close_container(reply);
}

static const akin_writer *build_part(test_raw *peer, uint64_t id, part p) {
    akin_writer *reply = mock_reply(peer, id + p.id_offset);
    akin_put_uint(reply, "first", p.first);
    akin_put_bool(reply, "more", p.more);
    put_column(reply, "counts", AKIN_I64, p.counts, p.queries, false);
    put_column(reply, "ids", AKIN_I64, (int64_t[]){7, 8, 9}, p.ids, p.in_buffer);
    put_column(reply, "scores", AKIN_F32, (float[]){3, 2, 1}, p.scores, false);
    return test_raw_frame(peer, 0);
}

static void send_part(test_raw *peer, uint64_t id, part p) {
    const akin_writer *frame = build_part(peer, id, p);
    test_raw_send_bytes(peer, frame->bytes, frame->size, NULL, 0);
}

static const part first_of_two = {.queries = 1, .counts = {3}, .ids = 3, .scores = 3, .more = true};

static void answer_in_dribbles(test_raw *peer, const msgpack_object *request) {
    uint64_t id = test_reply_uint(request, "id");
    ck_assert_uint_eq(request->via.map.size, 4); /* Only id, op, name and queries are sent. */
    send_part(peer, id, first_of_two);
    const akin_writer *last = build_part(
        peer, id, (part){.first = 1, .queries = 1, .counts = {1}, .ids = 1, .scores = 1});
    for (size_t i = 0; i < last->size; i++)
        test_raw_send_bytes(peer, last->bytes + i, 1, NULL, 0);
}

TEST(parts_are_joined_and_unknown_keys_ignored) {
    akin_hits *hits = NULL;
    akin_error err;
    ASSERT_OK(search_against(answer_in_dribbles, &hits, &err));
    ck_assert(akin_hits_count(hits, 0) == 3 && akin_hits_count(hits, 1) == 1);
    ck_assert(akin_hits_ids(hits, 0)[2] == 9 && akin_hits_scores(hits, 0)[2] == 1);
    ck_assert(akin_hits_ids(hits, 1)[0] == 7 && akin_hits_scores(hits, 1)[0] == 3);
    akin_hits_free(hits);
}

static const struct {
    part reply;
    const char *words;
} wrong[] = {
    {{.id_offset = 1, .queries = 2}, "no request has the id"},
    {{.first = 1, .queries = 2}, "cover the queries"},
    {{.queries = 1}, "cover the queries"},
    {{.queries = 3}, "cover the queries"},
    {{.queries = 2, .counts = {2, 2}, .ids = 3, .scores = 3}, "disagree"},
    {{.queries = 2, .counts = {1, 1}, .ids = 3, .scores = 3}, "disagree"},
    {{.queries = 2, .counts = {-1, 4}, .ids = 3, .scores = 3}, "disagree"},
    {{.queries = 2, .counts = {1, 2}, .ids = 3, .scores = 2}, "disagree"},
    {{.queries = 2, .in_buffer = true}, "outside the reply buffer"},
};

static void answer_wrongly(test_raw *peer, const msgpack_object *request) {
    send_part(peer, test_reply_uint(request, "id"), wrong[variant].reply);
}

TEST(an_answer_that_does_not_add_up_is_refused) {
    for (variant = 0; variant < (int)AKIN_COUNT(wrong); variant++) {
        akin_hits *hits = NULL;
        akin_error err;
        ASSERT_FAILS(search_against(answer_wrongly, &hits, &err), AKIN_PROTOCOL,
                     wrong[variant].words);
        ck_assert_ptr_null(hits);
    }
}

static const uint8_t flips[] = {0x01, 0x10, 0x80, 0xFF};
static size_t frame_size;

static void answer_with_a_changed_byte(test_raw *peer, const msgpack_object *request) {
    const akin_writer *frame =
        build_part(peer, test_reply_uint(request, "id"),
                   (part){.queries = 2, .counts = {1, 2}, .ids = 3, .scores = 3});
    frame_size = frame->size;
    frame->bytes[variant / AKIN_COUNT(flips)] ^= flips[variant % AKIN_COUNT(flips)];
    test_raw_send_bytes(peer, frame->bytes, frame->size, NULL, 0);
}

TEST(no_changed_byte_in_a_reply_harms_the_caller) {
    size_t refused = 0;
    for (variant = 0; variant == 0 || (size_t)variant < frame_size * AKIN_COUNT(flips); variant++) {
        akin_hits *hits = NULL;
        akin_error err;
        akin_status status = search_against(answer_with_a_changed_byte, &hits, &err);
        if (status == AKIN_OK)
            ck_assert_uint_eq(akin_hits_count(hits, 0) + akin_hits_count(hits, 1), 3);
        else
            ck_assert_msg(status == AKIN_PROTOCOL || status == AKIN_UNAVAILABLE, "%s", err.message);
        refused += status == AKIN_PROTOCOL;
        akin_hits_free(hits);
    }
    ck_assert_uint_gt(refused, frame_size);
}

static void fail_after_one_part(test_raw *peer, const msgpack_object *request) {
    uint64_t id = test_reply_uint(request, "id");
    send_part(peer, id, first_of_two);
    akin_writer *reply = mock_reply(peer, id);
    akin_open_map(reply, "error");
    akin_put_text(reply, "code", "a code from the future");
    akin_put_bool(reply, "retryable", true);
    akin_put_text(reply, "message", "two\nlines");
    akin_close_container(reply);
    test_raw_send(peer);
}

TEST(an_error_may_replace_any_part_and_have_any_code) {
    akin_hits *hits = NULL;
    akin_error err;
    ASSERT_FAILS(search_against(fail_after_one_part, &hits, &err), AKIN_INTERNAL, "two?lines");
    ck_assert(err.retryable && !hits);
}

static void hang_up_on_add(test_raw *peer, const msgpack_object *request) {
    (void)peer;
    ck_assert_str_eq(test_reply_text(request, "op"), "add");
}

TEST(an_add_that_may_have_been_applied_is_not_retryable) {
    akin_client *client = connect_to_script(hang_up_on_add);
    char beyond_a_frame[5000] = "";
    akin_error err;
    memset(beyond_a_frame, 'x', sizeof beyond_a_frame - 1);
    ASSERT_FAILS(akin_drop(client, beyond_a_frame, &err), AKIN_LIMIT, "only 4.0 KiB");
    ASSERT_FAILS(akin_add(client, "c", &two_rows, NULL, NULL, &err), AKIN_UNAVAILABLE,
                 "may or may not");
    ck_assert(!err.retryable);
    mock_finish(client);
}

static void describe_every_kind(test_raw *peer, const msgpack_object *request) {
    akin_writer *reply = mock_reply(peer, test_reply_uint(request, "id"));
    akin_open_array(reply, "list");
    akin_put_nil(reply, NULL);
    akin_put_uint(reply, NULL, 3);
    akin_put_uint(reply, NULL, UINT64_MAX);
    akin_open_map(reply, NULL);
    akin_put_float(reply, "id", 0.5);
    akin_close_container(reply);
    akin_close_container(reply);
    test_raw_send(peer);
}

TEST(values_keep_their_kinds_and_chain_through_mistakes) {
    akin_client *client = connect_to_script(describe_every_kind);
    akin_value *root = NULL;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &root, &err));
    mock_finish(client);

    const akin_value *list = akin_value_get(root, "list");
    ck_assert(akin_value_count(root) == 2 && !akin_value_get(root, "id"));
    ck_assert_str_eq(akin_value_key_at(root, 1), "list");
    ck_assert_str_eq(akin_value_text(akin_value_at(root, 0)), "a key from the future");
    ck_assert_int_eq(akin_value_kind_of(akin_value_at(list, 0)), AKIN_VALUE_NULL);
    ck_assert_double_eq(akin_value_float(akin_value_at(list, 1)), 3);
    ck_assert_double_eq(akin_value_float(akin_value_at(list, 2)), 0x1p64);
    ck_assert_double_eq(akin_value_float(akin_value_get(akin_value_at(list, 3), "id")), 0.5);
    ck_assert(!akin_value_at(list, 4) && !akin_value_get(list, "id") && !akin_value_int(list));
    ck_assert(!*akin_value_key_at(list, 0) && !*akin_value_text(list) && !akin_value_count(NULL));
    akin_value_free(root);
}
