/* How libakin treats invalid arguments, and callers that were built against another akin.h. */
#include "tests/support/sequence.h"

#include <stdlib.h>

static const akin_matrix one_row = {AKIN_F32, 1, 2, (const float[]){3, 3}};

static akin_status count_hits(akin_client *client, const void *options, size_t *count,
                              akin_error *err) {
    akin_hits *hits = NULL;
    akin_status status = akin_search(client, "sequence", &one_row, options, &hits, err);
    *count = akin_hits_count(hits, 0);
    akin_hits_free(hits);
    return status;
}

TEST(options_may_be_older_or_newer, .on = ON_CPU) {
    struct {
        akin_search_options known;
        uint64_t future;
    } options = {{.size = sizeof options, .k = 3}, 0};
    akin_client *client = test_connect();
    size_t count = 0;
    akin_error err;
    test_add_sequence(client, 20, 2);
    ASSERT_OK(count_hits(client, &options, &count, &err));
    ck_assert_uint_eq(count, 3);
    options.future = 1;
    ASSERT_FAILS(count_hits(client, &options, &count, &err), AKIN_UNSUPPORTED, "upgrade");

    options.known.size = offsetof(akin_search_options, k);
    ASSERT_OK(count_hits(client, &options, &count, &err));
    ck_assert_uint_eq(count, 10);
    options.known.size = 0;
    ASSERT_FAILS(count_hits(client, &options, &count, &err), AKIN_INVALID, "AKIN_INIT");
    options.known.size = SIZE_MAX - 7;
    ASSERT_FAILS(count_hits(client, &options, &count, &err), AKIN_INVALID, "AKIN_INIT");
    akin_close(client);
}

TEST(a_result_is_filled_only_up_to_its_size, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_write_result result = {.size = offsetof(akin_write_result, rows), .rows = 77};
    akin_error err;
    test_add_sequence(client, 5, 2);
    ASSERT_OK(akin_add(client, "sequence", &one_row, NULL, &result, &err));
    ck_assert(result.first_id == 5 && result.added == 1 && result.rows == 77);
    ck_assert_uint_eq(result.size, offsetof(akin_write_result, rows));

    result.size = 0;
    ASSERT_FAILS(akin_add(client, "sequence", &one_row, NULL, &result, &err), AKIN_INVALID, "size");
    ck_assert_int_eq(test_rows_in(client, "sequence"), 6);
    akin_close(client);
}

TEST(an_add_checks_only_the_options_that_were_set, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_create_options create = {.size = sizeof create};
    akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    akin_error err;
    ASSERT_FAILS(akin_add(client, "sequence", &one_row, NULL, NULL, &err), AKIN_NOT_FOUND,
                 "sequence");
    test_add_sequence(client, 5, 2);
    ASSERT_OK(akin_add(client, "sequence", &one_row, &options, NULL, &err));
    create.metric = AKIN_COSINE;
    ASSERT_FAILS(akin_add(client, "sequence", &one_row, &options, NULL, &err), AKIN_INVALID,
                 "cosine");
    akin_close(client);
}

#define CREATE(...)                                                                             \
    akin_create(client, "c", &(akin_create_options)AKIN_INIT(akin_create_options, __VA_ARGS__), \
                &err)
#define SEARCH(...) akin_search(client, "sequence", &(akin_matrix){__VA_ARGS__}, NULL, &hits, &err)

TEST(bad_values_are_named, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_search_options greedy = AKIN_INIT(akin_search_options, .k = AKIN_MAX_K + 1);
    akin_hits *hits = NULL;
    float values[3] = {0};
    akin_error err;
    test_add_sequence(client, 5, 2);
    ASSERT_FAILS(CREATE(.dim = 0), AKIN_INVALID, "dim");
    ASSERT_FAILS(CREATE(.dim = 2, .metric = (akin_metric)9), AKIN_INVALID, "metric 9");
    ASSERT_FAILS(CREATE(.dim = 2, .type = (akin_type)99), AKIN_INVALID, "type 99");
    ASSERT_FAILS(CREATE(.dim = 2, .type = AKIN_F64), AKIN_INVALID, "f64");
    ASSERT_FAILS(CREATE(.dim = 2, .flags = 0x4001), AKIN_UNSUPPORTED, "0x4000");
    ASSERT_FAILS(SEARCH(AKIN_TYPE_DEFAULT, 1, 2, values), AKIN_INVALID, "AKIN_F32");
    ASSERT_FAILS(SEARCH(AKIN_I64, 1, 1, values), AKIN_INVALID, "AKIN_F32");
    ASSERT_FAILS(SEARCH(AKIN_F32, 1, 0, values), AKIN_INVALID, "dimension 0");
    ASSERT_FAILS(SEARCH(AKIN_F32, 1, 3, values), AKIN_INVALID, "3");
    ASSERT_FAILS(SEARCH(AKIN_F32, SIZE_MAX / 2, 2, values), AKIN_INVALID, "too large");
    ASSERT_FAILS(akin_search(client, "sequence", &one_row, &greedy, &hits, &err), AKIN_INVALID,
                 "100001");
    ASSERT_FAILS(akin_drop(client, "caf\xE9", &err), AKIN_INVALID, "UTF-8");
    ck_assert_ptr_null(hits);
    test_search_sequence(client, 0, 5, 2);
    akin_close(client);
}

TEST(null_is_refused_or_ignored, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_hits *hits = NULL;
    akin_buffer *buffer = NULL;
    akin_error err;
    ASSERT_FAILS(akin_connect(NULL, NULL, &err), AKIN_INVALID, "`out`");
    ASSERT_FAILS(akin_search(NULL, "c", &one_row, NULL, &hits, &err), AKIN_INVALID, "`client`");
    ASSERT_FAILS(akin_search(client, NULL, &one_row, NULL, &hits, &err), AKIN_INVALID, "`name`");
    ASSERT_FAILS(akin_search(client, "c", NULL, NULL, &hits, &err), AKIN_INVALID, "`queries`");
    ASSERT_FAILS(akin_search(client, "c", &one_row, NULL, NULL, &err), AKIN_INVALID, "`out`");
    ASSERT_FAILS(akin_search_send(client, "c", &one_row, NULL, NULL, &err), AKIN_INVALID,
                 "`ticket`");
    ASSERT_FAILS(akin_search_receive(client, 0, &hits, &err), AKIN_INVALID, "ticket");
    ASSERT_FAILS(akin_poll(client, NULL, &err), AKIN_INVALID, "`ready`");
    ASSERT_FAILS(akin_list(client, NULL, &err), AKIN_INVALID, "`out`");
    ASSERT_FAILS(akin_write_append(NULL, &one_row, &err), AKIN_INVALID, "`write`");
    ASSERT_FAILS(akin_write_commit(NULL, NULL, &err), AKIN_INVALID, "`write`");
    ASSERT_FAILS(akin_buffer_new(client, 0, &buffer, &err), AKIN_INVALID, "one byte");
    ASSERT_FAILS(akin_buffer_new(client, SIZE_MAX, &buffer, &err), AKIN_EXHAUSTED, "16.0 EiB");
    ck_assert_int_eq(akin_drop(client, "missing", NULL), AKIN_NOT_FOUND);
    ck_assert_int_eq(akin_fd(NULL), -1);
    akin_hits_free(NULL);
    akin_value_free(NULL);
    akin_buffer_free(NULL);
    akin_write_abort(NULL);
    akin_close(NULL);
    akin_close(client);
}
