/* Chains as requests: their limits, their cancellation, and fairness to other requests. */
#include "client/json/scan.h"
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/raw.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <stdio.h>
#include <unistd.h>

/* This chain makes some 10^13 comparisons, which no back end finishes in a test's time. */
#define ENDLESS_OVER(side)                                                            \
    "{\"kernel\": \"fill\", \"params\": {\"shape\": [1, " side ", " side "]}},"       \
    "{\"kernel\": \"max_pool2d\", \"params\": {\"kernel_size\": 1024, \"stride\": 1," \
    " \"padding\": 512}}, {\"kernel\": \"sum\", \"params\": {\"axis\": 0}}"
#define ENDLESS ENDLESS_OVER("4000")

static void put_chain(akin_writer *request, const char *steps) {
    char text[2048];
    akin_error err;
    snprintf(text, sizeof text, "[%s]", steps);
    ASSERT_OK(akin_json_copy(&(akin_json){text}, request, "chain", &err));
}

TEST(bad_chains_are_refused_with_their_cause, .on = ON_CPU) {
#define FILL "{\"kernel\": \"fill\", \"params\": {\"shape\": [2, 3]}}"
#define THEN(kernel, rest) FILL ", {\"kernel\": \"" kernel "\", " rest "}"
    static const char *const cases[][3] = {
        {"", "invalid", "1 to 32 steps"},
        {"7", "invalid", "step 1 of the chain must be a map"},
        {"{}", "invalid", "\"kernel\""},
        {"{\"kernel\": \"gem\"}", "not_found", "no kernel is named \"gem\""},
        {"{\"kernel\": \"screen\"}", "invalid", "a stage of the engine"},
        {"{\"kernel\": \"relu\", \"code\": \"ret;\"}", "invalid", "\"code\""},
        {"{\"kernel\": \"relu\"}", "invalid", "relu: it was given 0 inputs, but takes x"},
        {THEN("relu", "\"inputs\": [0]"), "invalid", "step 2, relu: it names input 0"},
        {THEN("relu", "\"inputs\": [-2]"), "invalid", "1 step comes before it"},
        {THEN("relu", "\"inputs\": [-9223372036854775808]"), "invalid", "1 step comes before it"},
        {THEN("relu", "\"inputs\": [\"x\"]"), "invalid", "a list of integers"},
        {THEN("sum", "\"params\": {\"axes\": 0}"), "invalid", "it has axis, keepdim"},
        {THEN("sum", "\"params\": {\"axis\": 0, \"dim\": 0}"), "invalid", "given twice"},
        {THEN("sum", "\"params\": {\"keepdim\": 2}"), "invalid", "true or false"},
        {THEN("norm", "\"params\": {\"p\": 3}"), "invalid", "1, 2 or inf"},
        {THEN("fft", "\"params\": {\"norm\": \"none\"}"), "invalid", "backward, ortho, forward"},
        {THEN("fill", "\"params\": {\"type\": \"u8\", \"value\": 256}"), "invalid", "beyond u8"},
        {THEN("broadcast", "\"params\": {\"shape\": [65536, 65536, 2, 3]}"), "limit", "under 2^31"},
        {THEN("broadcast", "\"params\": {\"shape\": [0, 4611686018427387904, 2, 3]}"), "limit",
         "under 2^31"},
        {"{\"kernel\": \"fill\", \"params\": {\"shape\": 2147483647, \"type\": \"c128\"}}", "limit",
         "kernels.memory is 8.0 GiB"},
    };
    test_raw raw = test_raw_connect(test_socket());
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        put_chain(test_raw_request(&raw, "run"), cases[i][0]);
        ASSERT_REFUSED(test_raw_ask(&raw), cases[i][1], cases[i][2]);
    }
    test_raw_close(&raw);
}

TEST(a_long_chain_holds_nobody_up_and_can_be_given_up, .on = ON_EVERY_BACKEND, .loops = 3) {
    static const char *const ops[] = {"run", "search", "add"};
    test_daemon daemon;
    shell_start_daemon_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    RUN("akin create wide --dim 4001 --ephemeral");
    test_raw raw = test_raw_connect(daemon.socket);
    akin_writer *request = test_raw_request(&raw, ops[_i]);
    if (_i)
        akin_put_text(request, "name", "wide");
    put_chain(request, ENDLESS);
    uint64_t id = test_raw_send(&raw);
    test_raw_request(&raw, "status");
    ASSERT_ACCEPTED(test_raw_ask(&raw));

    ck_assert_str_eq(small_find(client, 1, FLOATS(8), NULL), "1=1 0=8");
    ASSERT_MENTIONS(
        "akin --json run fill --param shape=1 --param value=8 --then relu --search c -k 1",
        "\"id\": 1");
    ASSERT_COMPLAINS("akin run fill --param shape=9000,4001 --then slice --param axis=0 --param "
                     "end=1 --into wide --timeout 0.1",
                     1, "changed nothing");
    akin_put_uint(test_raw_request(&raw, "cancel"), "request", id);
    test_raw_send(&raw);
    for (int replies = 0; replies < 2; replies++) {
        const msgpack_object *reply = test_raw_read(&raw);
        ck_assert_str_eq(test_reply_code(reply),
                         test_reply_uint(reply, "id") == id ? "cancelled" : "");
    }
    ASSERT_MENTIONS("akin --json run fill --param shape=7 --param value=11 --then sum", "77");
    ASSERT_MENTIONS("akin --json info wide", "\"rows\": 0");
    test_raw_close(&raw);
    test_daemon_finish(&daemon, client);
}

/* The first chain looks cheap when it starts. The second is one long FFT of a prime length. */
TEST(a_chain_ends_at_the_time_limit, .on = ON_EVERY_BACKEND, .loops = 2) {
    static const char *const chains[] = {
        ENDLESS_OVER("3000"),
        "{\"kernel\": \"fill\", \"params\": {\"shape\": 9999991}}, {\"kernel\": \"fft\"}"};
    if (_i == 1 && test_current_backend()->gpu)
        test_skip("a GPU is too fast for it");
    test_daemon daemon;
    shell_start_daemon_on_backend(&daemon, "kernels.seconds=1");
    test_raw raw = test_raw_connect(daemon.socket);
    put_chain(test_raw_request(&raw, "run"), chains[_i]);
    ASSERT_REFUSED(test_raw_ask(&raw), "limit", "kernels.seconds");
    test_raw_close(&raw);
    test_daemon_finish(&daemon, NULL);
}

TEST(a_chain_borrows_only_what_rows_leave_free, .on = ON_EVERY_BACKEND) {
#define SUM_OF(count) "akin --json run fill --param value=1 --param shape=" count " --then sum"
    test_daemon daemon;
    shell_start_daemon_on_backend(&daemon, "memory.limit=64MiB");
    ASSERT_COMPLAINS(SUM_OF("16000000"), 1, "raise memory.limit");
    ASSERT_MENTIONS(SUM_OF("8000001"), "8000001");
    RUN("for n in $(seq 99); do"
        " akin run fill --param value=1 --param shape=256,4096 --into c --ephemeral || exit 0;"
        "done; exit 1");
    ASSERT_COMPLAINS(SUM_OF("8000000"), 1, "raise memory.limit");
    ASSERT_MENTIONS(SUM_OF("4000001"), "4000001");
    test_daemon_finish(&daemon, NULL);
}

TEST(rows_do_not_count_on_the_memory_of_a_long_chain, .on = ON_CPU) {
    test_daemon daemon;
    shell_start_daemon_on_backend(&daemon, "memory.limit=384MiB");
    akin_client *client = test_daemon_connect(&daemon);
    test_raw raw = test_raw_connect(daemon.socket);
    put_chain(test_raw_request(&raw, "run"), ENDLESS_OVER("4500"));
    test_raw_send(&raw);
    while (small_status(client, "memory", "used") < 300 << 20)
        usleep(1000);
    ASSERT_COMPLAINS("for n in $(seq 20); do akin run fill --param value=1 --param shape=256,4096 "
                     "--into c --ephemeral || exit 1; done",
                     1, "a chain of kernels has");
    test_raw_close(&raw);
    test_daemon_finish(&daemon, client);
}

static uint64_t graph_launches(akin_client *client) {
    akin_value *status;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    uint64_t count = (uint64_t)akin_value_int(
        akin_value_get(akin_value_get(status, "search"), "graph_launches"));
    akin_value_free(status);
    return count;
}

TEST(a_repeated_chain_is_replayed_as_a_graph, .on = ON_EVERY_GPU_BACKEND) {
    akin_client *client = test_connect();
    uint64_t before = graph_launches(client);
    RUN("for n in 1 2 3 4 5 6; do akin run fill --param shape=1,3,9,9 --param value=0.5"
        " --then conv2d @1 @1 --param padding=4 --then max_pool2d --param kernel_size=2"
        " --then gemm @3 @3 --then fft --then cast --param type=f32 --then softmax || exit 1; "
        "done");
    ck_assert_uint_eq(graph_launches(client) - before, 4);
    akin_close(client);
}
