/* libakin's chains, through the daemon. Values are small integers, so every answer is exact. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/test.h"

#include <signal.h>
#include <stdlib.h>

#define LIST_OF(type, list, count, ...) \
    .list = (const type[]){__VA_ARGS__}, .count = AKIN_COUNT(((const type[]){__VA_ARGS__}))
#define INPUTS(...) LIST_OF(akin_array, inputs, input_count, __VA_ARGS__)
#define STEPS(...) LIST_OF(akin_chain_step, steps, step_count, __VA_ARGS__)
#define FROM(...) LIST_OF(int, inputs, input_count, __VA_ARGS__)

/* Pooled, these are [2, 4] and [5, 1]; projected, [4, 4] and [1, 10]. */
static const float tokens[2][2][2] = {{{1, 2}, {3, 6}}, {{5, 1}, {99, 99}}};
static const uint8_t mask[2][2] = {{1, 1}, {1, 0}};
static const float weights[2][2] = {{0, 1}, {2, 0}}, projected[2][2] = {{4, 4}, {1, 10}};
static const akin_chain embed =
    AKIN_INIT(akin_chain,
              INPUTS({AKIN_F32, 3, {2, 2, 2}, tokens}, {AKIN_BOOL, 2, {2, 2}, mask},
                     {AKIN_F32, 2, {2, 2}, weights}),
              STEPS({"masked_mean_pool", FROM(0, 1)},
                    {"gemm", FROM(-1, 2), .params = "{\"trans_b\": true}"}, {.kernel = "relu"}));
static const akin_create_options by_l2 = AKIN_INIT(akin_create_options, .metric = AKIN_L2);
static const akin_write_options creating = AKIN_INIT(akin_write_options, .create = &by_l2);

TEST(a_chain_gives_its_result_its_form_or_its_times, .on = ON_EVERY_BACKEND, .loops = 3) {
    const akin_run_options options = AKIN_INIT(
        akin_run_options, .flags = _i == 1 ? AKIN_RUN_DRY : 0, .profile = _i == 2 ? 3 : 0);
    akin_client *client = test_connect();
    akin_run_result *result;
    akin_error err;
    ASSERT_OK(akin_run(client, &embed, &options, &result, &err));
    akin_close(client);
    const akin_array array = akin_run_result_array(result);
    const double *seconds = akin_run_result_seconds(result);
    ck_assert(array.type == AKIN_F32 && array.rank == 2);
    ck_assert(array.shape[0] == 2 && array.shape[1] == 2);
    ck_assert(_i == 1 ? !array.data
                      : !memcmp(array.data, (const void *)projected, sizeof projected));
    ck_assert(_i == 2 ? seconds[0] > 0 && seconds[2] > 0 : !seconds);
    akin_run_result_free(result);
}

TEST(a_result_may_be_one_value_or_none_and_need_no_input, .on = ON_EVERY_BACKEND) {
    const akin_chain total =
        AKIN_INIT(akin_chain, STEPS({"fill", .params = "{\"shape\": [3, 2], \"value\": 7}"},
                                    {.kernel = "sum"}));
    const akin_chain empty =
        AKIN_INIT(akin_chain, INPUTS({AKIN_F64, 2, {0, 5}, NULL}), STEPS({.kernel = "relu"}));
    akin_client *client = test_connect();
    akin_run_result *result;
    akin_error err;
    ASSERT_OK(akin_run(client, &total, NULL, &result, &err));
    akin_array array = akin_run_result_array(result);
    ck_assert(array.rank == 0 && *(const float *)array.data == 42);
    akin_run_result_free(result);
    ASSERT_OK(akin_run(client, &empty, NULL, &result, &err));
    array = akin_run_result_array(result);
    ck_assert(array.type == AKIN_F64 && array.shape[0] == 0 && array.shape[1] == 5);
    akin_run_result_free(result);
    akin_close(client);
}

enum { OWNED, PLAIN, SHARED, IN_PLACE, NO_SHARED_MEMORY, ROUTES };

TEST(a_large_result_arrives_by_every_route, .on = ON_EVERY_BACKEND, .loops = ROUTES) {
    enum { COUNT = 3000001 };
    const size_t bytes = COUNT * sizeof(float);
    test_daemon daemon;
    akin_buffer *buffer = NULL;
    akin_run_result *result;
    akin_error err;
    if (_i == NO_SHARED_MEMORY)
        test_daemon_start_on_backend(&daemon, "limits.buffer_bytes=512KiB");
    akin_client *client = _i == NO_SHARED_MEMORY ? test_daemon_connect(&daemon) : test_connect();
    if (_i == SHARED || _i == IN_PLACE)
        ASSERT_OK(akin_buffer_new(client, 2 * bytes, &buffer, &err));
    float *plain = malloc(2 * bytes), *in = buffer ? akin_buffer_data(buffer) : plain;
    for (size_t i = 0; i < COUNT; i++)
        in[i] = (float)i;
    float *out = _i == IN_PLACE ? in : _i == PLAIN || _i == SHARED ? in + COUNT : NULL;
    const akin_chain chain = AKIN_INIT(akin_chain, INPUTS({AKIN_F32, 1, {COUNT}, in}),
                                       STEPS({"mul", .params = "{\"other\": -2}"}));
    const akin_run_options options =
        AKIN_INIT(akin_run_options, .out = out, .out_bytes = out ? bytes : 0);
    ASSERT_OK(akin_run(client, &chain, &options, &result, &err));
    const float *values = akin_run_result_array(result).data;
    ck_assert(!out || values == out);
    size_t right = 0;
    for (size_t i = 0; i < COUNT; i++)
        right += values[i] == -2 * (float)i;
    ck_assert_uint_eq(right, COUNT);
    akin_run_result_free(result);
    free(plain);
    akin_close(client);
    if (_i == NO_SHARED_MEMORY)
        test_daemon_stop(&daemon);
}

TEST(too_little_room_is_refused_and_left_alone, .on = ON_CPU, .loops = 2) {
    akin_client *client = test_connect();
    akin_buffer *buffer;
    akin_run_result *result = NULL;
    akin_error err;
    ASSERT_OK(akin_buffer_new(client, 16, &buffer, &err));
    float plain[4] = {0}, *out = _i ? akin_buffer_data(buffer) : plain;
    const akin_run_options options = AKIN_INIT(akin_run_options, .out = out, .out_bytes = 12);
    ASSERT_FAILS(akin_run(client, &embed, &options, &result, &err), AKIN_INVALID,
                 "f32 [2, 2], takes 16 bytes");
    ck_assert(!result && out[3] == 0);
    akin_close(client);
}

TEST(a_chain_gives_rows_and_queries, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_write *write;
    akin_write_result written = {.size = sizeof written};
    akin_records *records;
    akin_hits *hits;
    akin_error err;
    akin_rows rows = AKIN_INIT(akin_rows, .chain = &embed,
                               .attributes = (const char *[]){"{\"n\": 1}", "{\"n\": 2}"});
    ASSERT_OK(akin_upsert(client, "c", &rows, &creating, &written, &err));
    ck_assert(written.added == 2 && written.first_id == 0);
    rows.ids = &(akin_ids){2, .integers = (int64_t[]){8, 7}};
    ASSERT_OK(akin_write_begin(client, "c", NULL, &write, &err));
    ASSERT_OK(akin_write_upsert(write, &rows, &err));
    ASSERT_OK(akin_write_commit(write, &written, &err));
    ck_assert_uint_eq(written.rows, 4);
    ASSERT_OK(
        akin_get(client, "c", &(akin_ids){2, .integers = (int64_t[]){0, 7}}, NULL, &records, &err));
    ck_assert_mem_eq(akin_records_vectors(records).data, projected, sizeof projected);
    akin_records_free(records);

    const akin_filter first_kind = AKIN_INIT(akin_filter, .where = "{\"n\": 1}");
    akin_search_options options = AKIN_INIT(akin_search_options, .k = 2, .chain = &embed);
    for (int filtered = 0; filtered < 2; filtered++) {
        const akin_filter *const filters[] = {NULL, &first_kind};
        options.filters = filtered ? filters : NULL;
        ASSERT_OK(akin_search(client, "c", NULL, &options, &hits, &err));
        ck_assert_uint_eq(akin_hits_queries(hits), 2);
        ck_assert(akin_hits_ids(hits, 0)[1] == 8 && akin_hits_scores(hits, 0)[1] == 0);
        ck_assert_int_eq(akin_hits_ids(hits, 1)[1], filtered ? 8 : 7);
        akin_hits_free(hits);
    }
    akin_close(client);
}

TEST(the_hits_of_many_queries_are_joined, .on = ON_EVERY_BACKEND) {
    enum { QUERIES = 70000 };
    static float values[QUERIES];
    for (size_t i = 0; i < QUERIES; i++)
        values[i] = (float)(i % 3);
    const akin_chain chain = AKIN_INIT(akin_chain, INPUTS({AKIN_F32, 2, {QUERIES, 1}, values}),
                                       STEPS({"add", .params = "{\"other\": 1}"}));
    const akin_search_options options = AKIN_INIT(akin_search_options, .k = 1, .chain = &chain);
    akin_client *client = test_connect();
    akin_hits *hits;
    akin_error err;
    ASSERT_OK(akin_add(client, "c", &(akin_matrix){AKIN_F32, 4, 1, (float[]){0, 1, 2, 3}},
                       &creating, NULL, &err));
    ASSERT_OK(akin_search(client, "c", NULL, &options, &hits, &err));
    size_t right = 0;
    for (size_t i = 0; i < akin_hits_queries(hits); i++)
        right += akin_hits_ids(hits, i)[0] == (int64_t)(i % 3 + 1);
    ck_assert_uint_eq(right, QUERIES);
    akin_hits_free(hits);
    akin_close(client);
}

TEST(mistakes_are_named_and_leave_the_client_usable, .on = ON_CPU) {
    const struct {
        akin_chain chain;
        akin_status status;
        const char *words;
    } cases[] = {
        {{.size = sizeof(akin_chain)}, AKIN_INVALID, "1 to 32 steps"},
        {{STEPS({.kernel = "relu"})}, AKIN_INVALID, "AKIN_INIT"},
        {AKIN_INIT(akin_chain, STEPS({.kernel = NULL})), AKIN_INVALID, "steps[0]: `step->kernel`"},
        {AKIN_INIT(akin_chain, STEPS({"fill", .params = "a=1"})), AKIN_INVALID, "takes JSON"},
        {AKIN_INIT(akin_chain, STEPS({"fill", .flags = 4})), AKIN_UNSUPPORTED, "flags 0x4"},
        {AKIN_INIT(akin_chain, STEPS({.kernel = "reul"})), AKIN_NOT_FOUND, "reul"},
        {AKIN_INIT(akin_chain, .input_count = 1, STEPS({.kernel = "relu"})), AKIN_INVALID,
         "inputs"},
        {AKIN_INIT(akin_chain, INPUTS({.type = 12}), STEPS({.kernel = "relu"})), AKIN_INVALID,
         "no type"},
        {AKIN_INIT(akin_chain, INPUTS({AKIN_F32, .rank = 9}), STEPS({.kernel = "relu"})),
         AKIN_INVALID, "rank is 9"},
        {AKIN_INIT(akin_chain, INPUTS({.type = AKIN_F32}), STEPS({.kernel = "relu"})), AKIN_INVALID,
         "NULL for its data"},
        {AKIN_INIT(akin_chain, INPUTS({AKIN_F32, 2, {1 << 16, 1 << 15}, ""}),
                   STEPS({.kernel = "relu"})),
         AKIN_LIMIT, "inputs[0]: the shape"},
    };
    akin_client *client = test_connect();
    akin_run_result *result;
    akin_error err;
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_FAILS(akin_run(client, &cases[i].chain, NULL, &result, &err), cases[i].status,
                     cases[i].words);

    /* Fails more often than the client has buffers, so a failure that leaked its buffer would
     * show. */
    static const float large[2][200][100];
    const akin_chain cube = AKIN_INIT(akin_chain, INPUTS({AKIN_F32, 3, {2, 200, 100}, large}),
                                      STEPS({.kernel = "relu"}));
    akin_rows rows = AKIN_INIT(akin_rows, .chain = &cube);
    for (int i = 0; i < 20; i++)
        ASSERT_FAILS(akin_upsert(client, "c", &rows, &creating, NULL, &err), AKIN_INVALID,
                     "[2, 200, 100]");
    const akin_matrix one = {AKIN_F32, 1, 2, weights};
    const akin_search_options options = AKIN_INIT(akin_search_options, .chain = &embed);
    rows.vectors = one;
    ASSERT_FAILS(akin_upsert(client, "c", &rows, NULL, NULL, &err), AKIN_INVALID, "only one of");
    ASSERT_FAILS(akin_search(client, "c", &one, &options, &(akin_hits *){NULL}, &err), AKIN_INVALID,
                 "must be NULL");
    ASSERT_OK(akin_run(client, &cube, NULL, &result, &err));
    akin_run_result_free(result);
    akin_close(client);
}

TEST(a_chain_after_a_restart_goes_to_the_new_daemon) {
    test_daemon daemon;
    akin_run_result *result;
    akin_error err;
    test_daemon_start(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    test_daemon_signal(&daemon, SIGKILL);
    test_daemon_stop(&daemon);
    test_daemon_start(&daemon, NULL);
    ASSERT_OK(akin_run(client, &embed, NULL, &result, &err));
    akin_run_result_free(result);
    akin_close(client);
    test_daemon_stop(&daemon);
}
