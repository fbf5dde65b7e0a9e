/* libakin and the command through a socket that passes no descriptors. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/forwarder.h"
#include "tests/support/raw.h"
#include "tests/support/sequence.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"
#include "tests/unit/vector_files.h"

/* The rows take over two frames of 256 KiB. */
enum { ROWS = 150, DIM = 1024, VALUE_COUNT = ROWS * DIM, BYTES = VALUE_COUNT * 4, DEFAULT_K = 10 };

static test_daemon akind;
static akin_client *client;
static akin_matrix sequence;

/* In the first round of a test the rows fit in a frame, and in the second they do not. */
static void start(int round) {
    akin_error err;
    test_daemon_start(&akind, TEST_LIST(round ? "--set=limits.frame_bytes=256KiB" : NULL));
    const char *socket = test_forward(akind.socket);
    shell_use_socket(socket);
    ASSERT_OK(akin_connect(&(akin_connect_options)AKIN_INIT(akin_connect_options, .socket = socket),
                           &client, &err));
    sequence = test_sequence(0, ROWS, DIM);
}

static void stop(void) {
    test_sequence_free(&sequence);
    test_daemon_finish(&akind, client);
}

TEST(writes_and_searches_of_any_size_work, .loops = 2) {
    akin_error err;
    akin_ticket tickets[3];
    akin_hits *hits;
    start(_i);
    test_add_sequence(client, ROWS, DIM);
    test_search_sequence(client, 0, ROWS, DIM);
    for (size_t i = 0; i < AKIN_COUNT(tickets); i++) {
        akin_matrix queries = test_sequence_in((void *)sequence.data, i, ROWS - i, DIM);
        ASSERT_OK(
            akin_search_send(client, "sequence", &queries, SEARCH(.k = ROWS), &tickets[i], &err));
    }
    for (size_t i = 0; i < AKIN_COUNT(tickets); i++) {
        ASSERT_OK(akin_search_receive(client, tickets[i], &hits, &err));
        ck_assert(test_found_themselves(hits, i, ROWS - i, ROWS));
    }
    ck_assert_int_eq(test_shared_bytes(client) > 0, _i);
    stop();
}

TEST(a_users_buffer_is_plain_memory, .loops = 2) {
    akin_error err;
    akin_buffer *buffer;
    akin_hits *hits;
    start(_i);
    ASSERT_OK(akin_buffer_new(client, (size_t)2 * BYTES, &buffer, &err));
    akin_matrix rows = test_sequence_in(akin_buffer_data(buffer), 0, ROWS, DIM);
    ASSERT_OK(akin_add(client, "sequence", &rows, &test_create_l2, NULL, &err));
    ASSERT_OK(akin_search(client, "sequence", &rows, NULL, &hits, &err));
    ck_assert(test_found_themselves(hits, 0, ROWS, DEFAULT_K));

    /* With beta 0, each result is the mean of the rows. */
    float *out = (float *)akin_buffer_data(buffer) + VALUE_COUNT;
    ASSERT_OK(akin_hopfield(client, "sequence", &rows,
                            &(akin_hopfield_options)AKIN_INIT(akin_hopfield_options, .beta = 0),
                            out, NULL, &err));
    ck_assert_float_eq_tol(out[VALUE_COUNT - 1], (ROWS - 1) / 2.0f, 0.01f);
    akin_buffer_free(buffer);
    stop();
}

TEST(pairs_and_chains_of_any_size_work, .loops = 2) {
    enum { PAIRS = 20000 };
    static int64_t ids[PAIRS][2];
    static float scores[PAIRS];
    akin_error err;
    start(_i);
    test_add_sequence(client, ROWS, 1);
    for (size_t i = 0; i < PAIRS; i++)
        ids[i][1] = (int64_t)(i % ROWS);
    ASSERT_OK(akin_pairs(client, "sequence", &(akin_ids){(size_t)2 * PAIRS, *ids, NULL}, NULL,
                         scores, &err));
    for (size_t i = 0; i < PAIRS; i += 7)
        ck_assert_float_eq(scores[i], (float)(i % ROWS));

    akin_run_result *result;
    const akin_array input = {AKIN_F32, 2, {ROWS, DIM}, sequence.data};
    const akin_chain chain =
        AKIN_INIT(akin_chain, .inputs = (const akin_array[]){input, input}, .input_count = 2,
                  .steps = &(akin_chain_step){.kernel = "add"}, .step_count = 1);
    ASSERT_OK(akin_run(client, &chain, NULL, &result, &err));
    const float *sums = akin_run_result_array(result).data, *values = sequence.data;
    size_t wrong = 0;
    for (size_t i = 0; i < VALUE_COUNT; i++)
        wrong += sums[i] != 2 * values[i];
    ck_assert_uint_eq(wrong, 0);
    akin_run_result_free(result);
    stop();
}

TEST(commands_give_what_they_give_locally, .loops = 2) {
    start(_i);
    write_npy("rows.npy", "<f4", "(150, 1024)", sequence.data, BYTES);
    RUN("akin add c rows.npy --metric l2");
    RUN("mkdir far near && ask() { akin search c ../rows.npy -k 150 -o hits.csv && "
        "akin matrix c ../rows.npy -o matrix.npy && akin export c rows.npy && "
        "akin run mul ../rows.npy ../rows.npy -o squares.npy; } && "
        "(cd far && ask) && (cd near && AKIN_SOCKET=../akin.sock ask) && diff -r far near");
    RUN("cmp -i 128 rows.npy far/rows.npy && akin backup copy && test -s copy/c.akin");
    RUN("akin bench --rows 200 --dim 512 --batch 200 --seconds 0.01");
    stop();
}

static const msgpack_object *fill(test_raw *raw, uint64_t buffer, uint64_t offset, size_t bytes) {
    akin_writer *request = test_raw_request(raw, "fill");
    akin_put_uint(request, "buffer", buffer);
    akin_put_uint(request, "offset", offset);
    memset(akin_put_bin(request, "data", bytes), 1, bytes);
    return test_raw_ask(raw);
}

TEST(allocate_and_fill_keep_to_their_limits, .on = ON_CPU) {
    test_raw raw = test_raw_connect(test_socket());
    akin_put_uint(test_raw_request(&raw, "allocate"), "size", 0);
    ASSERT_REFUSED(test_raw_ask(&raw), "invalid", "size");
    akin_put_uint(test_raw_request(&raw, "allocate"), "size", 1024 * AKIN_GIB);
    ASSERT_REFUSED(test_raw_ask(&raw), "limit", "limits.buffer_bytes");
    akin_put_uint(test_raw_request(&raw, "allocate"), "size", 100);
    uint64_t buffer = test_reply_uint(test_raw_ask(&raw), "buffer");
    ASSERT_ACCEPTED(fill(&raw, buffer, 90, 10));
    ASSERT_REFUSED(fill(&raw, buffer, 91, 10), "invalid", "do not fit");
    ASSERT_REFUSED(fill(&raw, buffer, UINT64_MAX, 2), "invalid", "do not fit");
    ASSERT_REFUSED(fill(&raw, buffer + 1, 0, 1), "not_found", "no buffer");
    ASSERT_REFUSED(fill(&raw, buffer, 0, AKIN_MAX_FILL_BYTES + 1), "invalid", "up to");
    test_raw_close(&raw);
}
