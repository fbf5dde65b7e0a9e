/* libakin's chains against a mock daemon: what is sent, and broken or missing replies. */
#include "protocol/common.h"
#include "tests/support/mock_daemon.h"

static int variant;

static const akin_array input = {AKIN_F32, 3, {1, 2, 1}, (const float[]){1, 2}};
static const akin_chain_step steps[] = {
    {.kernel = "first", .params = "{\"axis\": -1}"},
    {.kernel = "second", .inputs = (const int[]){-1, 0}, .input_count = 2},
};
static const akin_chain chain =
    AKIN_INIT(akin_chain, .inputs = &input, .input_count = 1, .steps = steps, .step_count = 2);

typedef struct {
    size_t size, first, count; /* The result is a vector of i64. */
    akin_type type;            /* Overrides the values' type. */
    size_t seconds;
    bool more, in_buffer;
} part;

static void send_part(test_raw *peer, uint64_t id, part p) {
    static const int64_t values[] = {10, 11, 12, 13, 14};
    akin_writer *reply = mock_reply(peer, id);
    akin_put_text(reply, "type", "i64");
    akin_open_array(reply, "shape");
    akin_put_uint(reply, NULL, p.size);
    akin_close_container(reply);
    akin_put_uint(reply, "first", p.first);
    akin_put_bool(reply, "more", p.more);
    akin_open_tensor(reply, "values", p.type ? p.type : AKIN_I64, &p.count, 1);
    if (p.in_buffer)
        akin_put_uint(reply, "buffer", 1);
    else
        memcpy(akin_put_bin(reply, "data", 8 * p.count), values + p.first, 8 * p.count);
    akin_close_container(reply);
    akin_open_array(reply, p.seconds ? "seconds" : "future");
    for (size_t i = 0; i < p.seconds; i++)
        akin_put_float(reply, NULL, 0.5 + (double)i);
    akin_close_container(reply);
    test_raw_send(peer);
}

static const part first_of_two = {.size = 3, .count = 2, .more = true};

static void answer_in_parts(test_raw *peer, const msgpack_object *request) {
    char text[256];
    msgpack_object_print_buffer(text, sizeof text, *akin_find(request, "chain"));
    ck_assert_str_eq(text, "[{\"kernel\"=>\"first\", \"params\"=>{\"axis\"=>-1}}, "
                           "{\"kernel\"=>\"second\", \"inputs\"=>[-1, 0]}]");
    msgpack_object_print_buffer(text, sizeof text, *akin_find(request, "inputs"));
    ASSERT_CONTAINS(text, "[{\"type\"=>\"f32\", \"shape\"=>[1, 2, 1], \"data\"=>");
    ck_assert_uint_eq(test_reply_uint(request, "profile"), 7);
    send_part(peer, test_reply_uint(request, "id"), first_of_two);
    send_part(peer, test_reply_uint(request, "id"), (part){3, 2, 1, .seconds = 2});
}

TEST(a_result_is_joined_from_its_parts) {
    const akin_run_options options = AKIN_INIT(akin_run_options, .profile = 7);
    akin_client *client = mock_connect(answer_in_parts, 0);
    akin_run_result *result;
    akin_error err;
    ASSERT_OK(akin_run(client, &chain, &options, &result, &err));
    mock_finish(client);
    const akin_array array = akin_run_result_array(result);
    ck_assert(array.type == AKIN_I64 && array.rank == 1 && array.shape[0] == 3);
    const int64_t *values = array.data;
    const double *seconds = akin_run_result_seconds(result);
    ck_assert(values[0] == 10 && values[1] == 11 && values[2] == 12);
    ck_assert(seconds[0] == 0.5 && seconds[1] == 1.5);
    akin_run_result_free(result);
}

static const struct {
    part second;
    const char *words;
} wrong[] = {
    {{3, 2, .count = 2}, "do not cover"},
    {{3, 1, .count = 1}, "do not cover"},
    {{3, 2, 1, .type = AKIN_F64}, "do not cover"},
    {{4, 2, .count = 2}, "differ in type or shape"},
    {{3, 2, .count = 0}, "16 of its 24 bytes"},
    {{3, 2, 1, .in_buffer = true}, "outside the reply buffer"},
    {{3, 2, 1, .seconds = 1}, "for each step"},
    {{3, 2, 1, .seconds = 40}, "for each step"},
};

static void answer_wrongly(test_raw *peer, const msgpack_object *request) {
    send_part(peer, test_reply_uint(request, "id"), first_of_two);
    send_part(peer, test_reply_uint(request, "id"), wrong[variant].second);
}

TEST(a_result_that_does_not_add_up_is_refused) {
    for (variant = 0; variant < (int)AKIN_COUNT(wrong); variant++) {
        akin_client *client = mock_connect(answer_wrongly, 0);
        akin_run_result *result = NULL;
        akin_error err;
        ASSERT_FAILS(akin_run(client, &chain, NULL, &result, &err), AKIN_PROTOCOL,
                     wrong[variant].words);
        ck_assert_ptr_null(result);
        mock_finish(client);
    }
}

enum { RUN, SEARCH, TICKET, STREAM, ADD, APPEND, TUNE, CALLS };

static akin_status call_with_chain(akin_client *client, int call, akin_error *err) {
    const akin_search_options search = AKIN_INIT(akin_search_options, .chain = &chain);
    const akin_rows rows =
        AKIN_INIT(akin_rows, .chain = &chain, .ids = &(akin_ids){1, .integers = (int64_t[]){5}});
    akin_ticket ticket;
    akin_write *write;
    switch (call) {
    case RUN:
        return akin_run(client, &chain, NULL, &(akin_run_result *){NULL}, err);
    case SEARCH:
        return akin_search(client, "c", NULL, &search, &(akin_hits *){NULL}, err);
    case TICKET:
        AKIN_TRY(akin_search_send(client, "c", NULL, &search, &ticket, err));
        return akin_search_receive(client, ticket, &(akin_hits *){NULL}, err);
    case STREAM:
        return akin_search_begin(client, "c", NULL, &search, &(akin_stream *){NULL}, err);
    case ADD:
        return akin_upsert(client, "c", &rows, NULL, NULL, err);
    case APPEND:
        AKIN_TRY(akin_write_begin(client, "c", NULL, &write, err));
        return akin_write_upsert(write, &rows, err);
    default:
        return akin_kernel_tune(client, "k", &(akin_value *){NULL}, err);
    }
}

/* The mock hangs up, says that it is stopping, or reports a fault that a plain read would retry. */
static void fail_request(test_raw *peer, const msgpack_object *request) {
    if (strcmp(test_reply_text(request, "op"), "begin") == 0) {
        mock_send_json(peer, request, "{\"write\": 1}");
        request = test_raw_read(peer);
    }
    ck_assert(akin_find(request, "chain") || akin_find(request, "kernel"));
    if (variant)
        mock_send_json(
            peer, request,
            variant == 1
                ? "{\"error\": {\"code\": \"unavailable\", \"retryable\": true, \"message\": \"\"}}"
                : "{\"error\": {\"code\": \"device\", \"retryable\": true, \"message\": \"\"}}");
}

TEST(a_chain_is_neither_repeated_nor_retryable, .loops = CALLS) {
    for (variant = 0; variant < 3; variant++) {
        akin_client *client = mock_connect(fail_request, 0);
        akin_error err;
        ASSERT_FAILS(call_with_chain(client, _i, &err),
                     variant == 2 ? AKIN_DEVICE : AKIN_UNAVAILABLE, "");
        ck_assert(!err.retryable);
        mock_finish(client);
    }
}
