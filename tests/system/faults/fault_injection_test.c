/* Fault injection: each allocation and each driver call of each kind of request fails in turn. The
 * request must then give the right answer or an error, and the store must match that outcome. */
#include "protocol/common.h"
#include "protocol/error.h"
#include "tests/support/rigged.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_STATE "a=0 b=3 c=5 | a=0 c=5 | 1"

static test_daemon akind;
static akin_client *client;
static char answer[256];

static akin_status find(const akin_matrix *query, const akin_search_options *options,
                        akin_error *err) {
    akin_hits *hits;
    AKIN_TRY(akin_search(client, "c", query, options, &hits, err));
    snprintf(answer, sizeof answer, "%s", small_format_hits(hits, akin_hits_queries(hits) - 1));
    akin_hits_free(hits);
    return AKIN_OK;
}

static const float origins[2100][4];
static const akin_matrix origin = {AKIN_F32, 1, 4, origins};

/* Searches in a new shape, often enough to build a CUDA graph and replay it. */
static akin_status search(akin_error *err) {
    static size_t shapes;
    akin_matrix queries = {AKIN_F32, 1 + shapes++ % 100, 4, origins};
    for (int i = 0; i < 4; i++)
        AKIN_TRY(find(&queries, NULL, err));
    return AKIN_OK;
}

static akin_status search_in_bulk(akin_error *err) {
    return find(&(akin_matrix){AKIN_F32, 2100, 4, origins}, SEARCH(.k = 2), err);
}

static akin_status search_with_all_options(akin_error *err) {
    static int filters;
    char where[96];
    snprintf(where, sizeof where, "{\"n\": {\"$nin\": [9, %d]}, \"id\": {\"$ne\": \"\"}}",
             10 + filters++);
    const akin_filter *own[] = {NULL,
                                FILTER(.only = STRING_IDS("a", "c"), .exclude = STRING_IDS("a"))};
    return find(NULL,
                SEARCH(.query_ids = STRING_IDS("a", "b"), .filter = FILTER(.where = where),
                       .filters = own, .group_by = "n", .keys = TEXTS("n", NULL)),
                err);
}

static akin_status search_for_whole_groups(akin_error *err) {
    return find(NULL,
                SEARCH(.query_ids = STRING_IDS("x", "b"), .k = 1, .group_by = "n", .per_group = 2,
                       .flags = AKIN_WITH_VECTORS | AKIN_SKIP_UNKNOWN),
                err);
}

static akin_status read_rows(akin_error *err) {
    akin_records *got, *exported;
    akin_export *cursor;
    AKIN_TRY(akin_get(client, "c", STRING_IDS("c"), NULL, &got, err));
    float value = *(const float *)akin_records_vectors(got).data;
    akin_records_free(got);
    AKIN_TRY(akin_export_begin(client, "c", FILTER(.where = "{\"n\": 2}"), NULL, &cursor, err));
    akin_status status = akin_export_next(cursor, &exported, err);
    akin_export_free(cursor);
    AKIN_TRY(status);
    snprintf(answer, sizeof answer, "%g %s", value, akin_records_string_id(exported, 0));
    akin_records_free(exported);
    return AKIN_OK;
}

/* Both requests read the rows on filter threads. */
static akin_status read_attributes(akin_error *err) {
    static int filters;
    char where[96];
    snprintf(where, sizeof where, "{\"id\": {\"$regex\": \"a|b|%d\"}}", filters++);
    uint64_t count;
    akin_value *about;
    AKIN_TRY(akin_count(client, "c", FILTER(.where = where), &count, err));
    AKIN_TRY(akin_info_with_attributes(client, "c", &about, err));
    snprintf(answer, sizeof answer, "%d %zu", (int)count,
             akin_value_count(akin_value_get(about, "attributes")));
    akin_value_free(about);
    return AKIN_OK;
}

static akin_status sort_rows(akin_error *err) {
    const akin_read_options last =
        AKIN_INIT(akin_read_options, .order_by = "n", .flags = AKIN_DESCENDING, .limit = 1);
    akin_counts *counts;
    akin_records *exported;
    akin_export *cursor;
    AKIN_TRY(akin_count_by(client, "c", "n", NULL, 0, &counts, err));
    size_t values = akin_counts_size(counts);
    akin_counts_free(counts);
    AKIN_TRY(akin_export_begin(client, "c", NULL, &last, &cursor, err));
    akin_status status = akin_export_next(cursor, &exported, err);
    akin_export_free(cursor);
    AKIN_TRY(status);
    snprintf(answer, sizeof answer, "%zu %s", values, akin_records_string_id(exported, 0));
    akin_records_free(exported);
    return AKIN_OK;
}

static akin_status back_up(akin_error *err) {
    int file = open(test_path("c.akin"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    akin_status status = akin_backup(client, "c", 0, file, NULL, NULL, err);
    snprintf(answer, sizeof answer, "%ld KiB", (long)lseek(file, 0, SEEK_END) / 1024);
    close(file);
    return status;
}

static akin_status connect_to_daemon(akin_client **out, akin_error *err) {
    return akin_connect(&(akin_connect_options)AKIN_INIT(akin_connect_options,
                                                         .socket = akind.socket,
                                                         .flags = AKIN_CONNECT_NO_REPEAT),
                        out, err);
}

static akin_status look_around(akin_error *err) {
    akin_client *other;
    akin_buffer *buffer;
    char *metrics = NULL;
    AKIN_TRY(connect_to_daemon(&other, err));
    akin_status status = akin_buffer_new(other, AKIN_MIB, &buffer, err);
    if (status == AKIN_OK)
        status = akin_daemon_metrics(other, &metrics, err);
    snprintf(answer, sizeof answer, "%d",
             metrics && strstr(metrics, "akin_rows{daemon=\"akin\"} 3\n"));
    free(metrics);
    akin_close(other);
    return status;
}

static akin_status upsert(akin_error *err) {
    return small_try_upsert(client, AKIN_L2, STRING_IDS("b", "d"), 4,
                            FLOATS(0, 7, 0, 0, 0, 0, 1, 0), TEXTS("{\"n\": 1}", "{\"n\": 3}"), err);
}

static akin_status write_in_parts(akin_error *err) {
    akin_write *write;
    AKIN_TRY(akin_write_begin(client, "c", NULL, &write, err));
    akin_write_update(write, STRING_IDS("b"), TEXTS("{\"n\": 1}"), 0, NULL);
    akin_write_delete(write, STRING_IDS("a"), NULL);
    akin_write_delete_where(write, "{\"id\": \"c\"}", NULL);
    return akin_write_commit(write, NULL, err);
}

static akin_status update_in_parts(akin_error *err) {
    const akin_rows moved = AKIN_INIT(akin_rows, .ids = STRING_IDS("c"),
                                      .vectors = {AKIN_F32, 1, 4, FLOATS(0, 0, 2, 0)});
    akin_write *write;
    AKIN_TRY(akin_write_begin(client, "c", NULL, &write, err));
    akin_write_update_where(write, "{\"n\": 2}", "{\"n\": 1}", 0, NULL);
    akin_write_update_vectors(write, &moved, NULL);
    return akin_write_commit(write, NULL, err);
}

static akin_status create(akin_error *err) {
    return small_try_add(client, "new", AKIN_DOT, AKIN_F16, origin, err);
}

static akin_status drop(akin_error *err) {
    return akin_drop(client, "c", err);
}

static akin_status give_new_name(akin_error *err) {
    return akin_rename(client, "c", "new", 0, err);
}

static akin_status restore(akin_error *err) {
    return akin_restore(client, "new", test_source_path("tests/stored/format-1/named.akin"), 0,
                        NULL, NULL, NULL, err);
}

static void note(double value) {
    size_t at = strlen(answer);
    snprintf(answer + at, sizeof answer - at, "%s%.3g", at ? " " : "", value);
}

/* Reads the stream to its end, and records the sum of its contents. */
static akin_status drain(akin_stream *stream, akin_error *err) {
    const akin_part *part;
    akin_status status;
    double sum = 0;
    while ((status = akin_stream_next(stream, &part, err)) == AKIN_OK && part) {
        for (size_t query = 0; query < akin_hits_queries(part->hits); query++)
            for (size_t hit = 0; hit < akin_hits_count(part->hits, query); hit++)
                sum += akin_hits_scores(part->hits, query)[hit];
        for (size_t i = 0; i < part->values.rows * part->values.dim; i++)
            sum += ((const float *)part->values.data)[i];
        for (size_t i = 0; i < part->others.count; i++)
            sum += part->scores[i];
        sum += (double)(part->clusters ? part->ids.count : 0);
    }
    akin_stream_free(stream);
    note(sum);
    return status;
}

static akin_status compare_rows(akin_error *err) {
    const akin_dedupe_options groups =
        AKIN_INIT(akin_dedupe_options, .flags = AKIN_DEDUPE_CLUSTERS);
    const akin_dedupe_options drops =
        AKIN_INIT(akin_dedupe_options, .flags = AKIN_DEDUPE_DROP_LIST);
    akin_stream *stream;
    float score;
    AKIN_TRY(akin_pairs(client, "c", STRING_IDS("b", "c"), NULL, &score, err));
    note(score);
    AKIN_TRY(akin_dedupe_begin(client, "c", 3, &groups, &stream, err));
    AKIN_TRY(drain(stream, err));
    AKIN_TRY(akin_dedupe_begin(client, "c", 3, &drops, &stream, err));
    AKIN_TRY(drain(stream, err));
    AKIN_TRY(akin_graph_begin(client, "c", SEARCH(.threshold = FLOATS(4)), &stream, err));
    return drain(stream, err);
}

static akin_status multiply(akin_error *err) {
    const akin_hopfield_options top = AKIN_INIT(akin_hopfield_options, .steps = 2, .attention = 2);
    akin_stream *stream;
    AKIN_TRY(akin_matrix_begin(client, "c", &origin, NULL, &stream, err));
    AKIN_TRY(drain(stream, err));
    AKIN_TRY(akin_hopfield_begin(client, "c", &origin, &top, &stream, err));
    return drain(stream, err);
}

/* Stores the fused vector as the row of a new collection with fields. */
static akin_status fuse(akin_error *err) {
    const akin_matrix two = {AKIN_F32, 1, 1, FLOATS(2)};
    const akin_create_options fields = AKIN_INIT(
        akin_create_options, .fields = &(akin_field_options){"f", .dim = 1}, .field_count = 1);
    AKIN_TRY(akin_model_add(client, "m", &two, &two, 1, err));
    return akin_upsert(
        client, "new",
        &(akin_rows)AKIN_INIT(akin_rows, .model = "m", .inputs = &two, .input_count = 1),
        &(akin_write_options)AKIN_INIT(akin_write_options, .create = &fields), NULL, err);
}

/* Returns a chain whose result is its input, since an emulated card runs none of the library's
 * kernels. */
static const akin_chain *chain_of(const float *values) {
    static const int first[] = {0};
    static const akin_chain_step chained[] = {
        {.kernel = "softmax"}, {"reshape", first, 1, .params = "{\"shape\": [1, 4]}"}};
    static akin_array input;
    static akin_chain chain;
    input = (akin_array){AKIN_F32, 1, {4}, values};
    chain = (akin_chain)AKIN_INIT(akin_chain, .inputs = &input, .input_count = 1, .steps = chained,
                                  .step_count = 2);
    return &chain;
}

static akin_status run_chains(akin_error *err) {
    akin_run_result *result;
    akin_value *kernels;
    for (int i = 0; i < 3; i++)
        AKIN_TRY(find(NULL, SEARCH(.k = 1, .chain = chain_of(FLOATS(3, 3, 0, 0))), err));
    AKIN_TRY(akin_run(client, chain_of(FLOATS(7, 0, 0, 0)), NULL, &result, err));
    note(*(const float *)akin_run_result_array(result).data);
    akin_run_result_free(result);
    AKIN_TRY(akin_kernel_list(client, &kernels, err));
    akin_value_free(kernels);
    return AKIN_OK;
}

static akin_status add_chain(akin_error *err) {
    return akin_upsert(client, "c",
                       &(akin_rows)AKIN_INIT(akin_rows, .chain = chain_of(FLOATS(0, 0, 1, 0)),
                                             .ids = STRING_IDS("d")),
                       NULL, NULL, err);
}

static const struct {
    akin_status (*run)(akin_error *err);
    const char *answer, *state;
} steps[] = {
    {search, "a=0 b=3 c=5", FIRST_STATE},
    {upsert, "", "a=0 d=1 c=5 b=7 | a=0 c=5 b=7 | 1"},
    {search_with_all_options, "c=4", FIRST_STATE},
    {search_in_bulk, "a=0 b=3", FIRST_STATE},
    {read_rows, "3 b", FIRST_STATE},
    {search_for_whole_groups, "a=3 c=4", FIRST_STATE},
    {sort_rows, "2 b", FIRST_STATE},
    {read_attributes, "2 1", FIRST_STATE},
    {look_around, "1", FIRST_STATE},
    {write_in_parts, "", "b=3 | b=3 | 1"},
    {create, "", "a=0 b=3 c=5 | a=0 c=5 | 2"},
    {drop, "", "0"},
    {compare_rows, "4 2 3 14", FIRST_STATE},
    {multiply, "8 0.667", FIRST_STATE},
    {fuse, "", "a=0 b=3 c=5 | a=0 c=5 | 2"},
    {run_chains, "c=1 7", FIRST_STATE},
    {add_chain, "", "a=0 d=1 b=3 c=5 | a=0 c=5 | 1"},
    {back_up, "12 KiB", FIRST_STATE},
    {give_new_name, "", "1"},
    {restore, "", "a=0 b=3 c=5 | a=0 c=5 | 2"},
    {update_in_parts, "", "a=0 c=2 b=3 | a=0 c=2 b=3 | 1"},
};

static const char *state_of_store(void) {
    static char state[256];
    size_t at = 0;
    if (test_rows_in(client, "c") >= 0) {
        at += (size_t)snprintf(state, sizeof state, "%s | ", small_find(client, 4, *origins, NULL));
        at += (size_t)snprintf(
            state + at, sizeof state - at, "%s | ",
            small_find(client, 4, *origins, SEARCH(.filter = FILTER(.where = "{\"n\": 1}"))));
    }
    snprintf(state + at, sizeof state - at, "%d",
             (test_rows_in(client, "c") >= 0) + (test_rows_in(client, "new") >= 0));
    return state;
}

static void restore_first_state(void) {
    akin_model_drop(client, "m", NULL);
    if (strcmp(state_of_store(), FIRST_STATE) == 0)
        return;
    akin_drop(client, "c", NULL);
    akin_drop(client, "new", NULL);
    small_upsert(client, AKIN_L2, STRING_IDS("a", "b", "c"), 4,
                 FLOATS(0, 0, 0, 0, 3, 0, 0, 0, 3, 4, 0, 0),
                 TEXTS("{\"n\": 1}", "{\"n\": 2}", "{\"n\": 1}"));
}

static void start(void) {
    akin_error err;
    ck_assert_msg(rigged_launch(&akind), "%s", test_daemon_log(&akind));
    ASSERT_OK(connect_to_daemon(&client, &err));
}

static void restart_if_it_has_faulted(void) {
    akin_error err;
    akin_value *list = NULL;
    akin_close(client);
    client = NULL;
    /* Probes the daemon, to expose an injected fault that the request did not notice. */
    bool serves = connect_to_daemon(&client, &err) == AKIN_OK &&
                  small_try_add(client, "probe", AKIN_DOT, AKIN_F32, origin, &err) == AKIN_OK &&
                  akin_drop(client, "probe", &err) == AKIN_OK &&
                  akin_list(client, &list, &err) == AKIN_OK;
    akin_value_free(list);
    if (serves)
        return;
    akin_close(client);
    while (test_daemon_is_running(&akind))
        usleep(1000);
    ASSERT_CONTAINS(test_daemon_log(&akind), "the GPU has faulted");
    ck_assert_int_eq(rigged_end(&akind), 1);
    start();
    akin_drop(client, "probe", NULL);
}

static void check_outcome(size_t step, long nth, akin_status status, const akin_error *err) {
    const char *state = state_of_store();
    bool done = strcmp(state, steps[step].state) == 0, undone = strcmp(state, FIRST_STATE) == 0;
    if (status == AKIN_OK) {
        ck_assert_msg(done && strcmp(answer, steps[step].answer) == 0, "%ld: \"%s\" in %s", nth,
                      answer, state);
        return;
    }
    bool known = status == AKIN_EXHAUSTED || status == AKIN_DEVICE || status == AKIN_UNAVAILABLE;
    ck_assert_msg(known && (undone || (done && strstr(err->message, "may or may not"))),
                  "%ld: %s after %s: %s", nth, state, akin_status_name(status), err->message);
}

/* Nothing of a failed write may reach the disk, even along with the next write. */
static void check_disk(void) {
    akin_error err;
    char state[256];
    snprintf(state, sizeof state, "%s", state_of_store());
    akin_update(client, "c", STRING_IDS("c"), TEXTS("{\"m\": 1}"), 0, NULL, &err);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&akind), 0);
    start();
    ck_assert_str_eq(state_of_store(), state);
}

static void wait_for(const char *map, const char *key, int64_t expected) {
    for (int tries = 0; small_status(client, map, key) != expected; usleep(1000))
        ck_assert_msg(++tries < 10000, "%s.%s stays at %ld", map, key,
                      (long)small_status(client, map, key));
}

static void check_nothing_is_left(void) {
    akin_drop(client, "c", NULL);
    akin_drop(client, "new", NULL);
    akin_model_drop(client, "m", NULL);
    wait_for("requests", "in_flight", 1);
    wait_for("memory", "used", small_status(client, "memory", "scratch"));
    wait_for("memory", "attributes", 0);
    ck_assert_int_lt(small_status(client, "memory", "requests"), 1024);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&akind), 0);
}

static void sweep(rigged_device device, fault_kind fault, size_t step, bool restarts) {
    rigged_prepare(device);
    start();
    long nth = 0;
    for (bool struck = true; struck;) {
        akin_error err;
        restore_first_state();
        answer[0] = 0;
        rigged_inject_fault(fault, ++nth);
        akin_status status = steps[step].run(&err);
        struck = rigged_cancel_fault();
        ck_assert_msg(struck || status == AKIN_OK, "%s", err.message);
        if (device != RIGGED_CPU)
            restart_if_it_has_faulted();
        check_outcome(step, nth, status, &err);
        if (restarts && status != AKIN_OK && !steps[step].answer[0])
            check_disk();
    }
    ck_assert_int_gt(nth, 1);
    check_nothing_is_left();
}

TEST(each_allocation_may_fail, .loops = AKIN_COUNT(steps), .timeout = 600) {
    sweep(RIGGED_CPU, INJECT_FAIL_ANY_ALLOCATION, (size_t)_i, false);
    /* Only a write has files to check, and a chain's rows are saved as any others are. */
    if (!TEST_IS_SANITIZED && !steps[_i].answer[0] && steps[_i].run != add_chain)
        sweep(RIGGED_CPU, INJECT_FAIL_ANY_ALLOCATION, (size_t)_i, true);
}

TEST(each_driver_call_may_fail, .loops = AKIN_COUNT(steps), .timeout = 600) {
    if (steps[_i].run == read_attributes || steps[_i].run == give_new_name)
        test_skip("this request makes no driver call");
    sweep(RIGGED_EMULATED_CARD, INJECT_FAIL_DRIVER_CALL, (size_t)_i, false);
}

TEST(the_card_may_fault_in_each_driver_call, .loops = 3, .timeout = 600) {
    sweep(RIGGED_EMULATED_CARD, INJECT_FAULT_DRIVER_CALL, (size_t)_i, false);
}

/* Rows with the fields x and y have the score 10 x + y. */
TEST(a_field_is_replaced_whole_or_not_at_all, .loops = 2, .timeout = 600) {
    akin_error err;
    const akin_field_options specs[] = {{"x", .dim = 1}, {"y", .dim = 1}};
    const akin_field_vectors query[] = {{"x", .vectors = {AKIN_F32, 1, 1, FLOATS(10)}},
                                        {"y", .vectors = {AKIN_F32, 1, 1, FLOATS(1)}}};
    float y = 1, stored = 1;
    const akin_field_vectors fields[] = {{"y", .vectors = {AKIN_F32, 1, 1, &y}},
                                         {"x", .vectors = {AKIN_F32, 1, 1, FLOATS(7)}}};
    akin_rows rows =
        AKIN_INIT(akin_rows, .ids = STRING_IDS("a"), .fields = fields, .field_count = 2);
    rigged_prepare(_i ? RIGGED_EMULATED_CARD : RIGGED_CPU);
    start();
    ASSERT_OK(akin_create(client, "c",
                          &(akin_create_options)AKIN_INIT(akin_create_options, .metric = AKIN_DOT,
                                                          .fields = specs, .field_count = 2),
                          &err));
    ASSERT_OK(akin_upsert(client, "c", &rows, NULL, NULL, &err));
    rows.field_count = 1;
    for (bool struck = true; struck;) {
        rigged_inject_fault(_i ? INJECT_FAIL_DRIVER_CALL : INJECT_FAIL_ANY_ALLOCATION, (long)y++);
        akin_status status = akin_update_vectors(client, "c", &rows, NULL, &err);
        struck = rigged_cancel_fault();
        ck_assert_msg(struck || status == AKIN_OK, "%s", err.message);
        restart_if_it_has_faulted();
        ASSERT_OK(find(NULL, SEARCH(.fields = query, .field_count = 2), &err));
        float found = strtof(answer + strlen("a="), NULL) - 70;
        bool may_be_done = status == AKIN_OK || strstr(err.message, "may or may not");
        ck_assert_msg(found == y ? may_be_done : found == stored && status != AKIN_OK, "%s",
                      answer);
        stored = found;
    }
    check_nothing_is_left();
}

static int64_t uploaded_bytes(void) {
    akin_value *status;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    int64_t bytes = akin_value_int(
        akin_value_get(akin_value_at(akin_value_get(status, "streams"), 3), "copied_bytes"));
    akin_value_free(status);
    return bytes;
}

TEST(prefetched_queries_are_copied_once_and_survive_failures) {
    enum { ROWS = 4, QUERIES = 4096, DIM = 80, BYTES = QUERIES * DIM * 4 };
    static float values[QUERIES][DIM];
    const akin_matrix queries = {AKIN_F32, QUERIES, DIM, values};
    akin_error err;
    akin_ticket tickets[2];
    rigged_prepare(RIGGED_EMULATED_CARD);
    rigged_raise_memory_limit();
    start();
    for (size_t i = 0; i < QUERIES; i++)
        values[i][0] = values[i][DIM - 1] = (float)(int)(i * ROWS / QUERIES);
    test_add_sequence(client, ROWS, DIM);
    long nth = 0;
    for (bool struck = true; struck;) {
        restart_if_it_has_faulted();
        int64_t before = uploaded_bytes();
        rigged_inject_fault(INJECT_FAIL_DRIVER_CALL, ++nth);
        akin_status sent[2];
        for (size_t i = 0; i < 2; i++)
            sent[i] =
                akin_search_send(client, "sequence", &queries, SEARCH(.k = 1), &tickets[i], &err);
        for (size_t i = 0; i < 2; i++) {
            akin_hits *hits = NULL;
            if (sent[i] == AKIN_OK &&
                akin_search_receive(client, tickets[i], &hits, &err) == AKIN_OK)
                for (size_t query = 0; query < QUERIES; query += 61)
                    ck_assert(*akin_hits_ids(hits, query) == (int64_t)(query * ROWS / QUERIES));
            else
                ck_assert_msg(rigged_fault_has_happened(), "%s", err.message);
            akin_hits_free(hits);
        }
        /* The first of each search's four windows is read in place. */
        if (!(struck = rigged_cancel_fault()))
            ck_assert_int_eq(uploaded_bytes() - before, 2 * (int64_t)(BYTES - BYTES / 4));
        nth += TEST_IS_SANITIZED ? 6 : 0;
    }
    akin_drop(client, "sequence", NULL);
    check_nothing_is_left();
}

/* The daemon must refuse to start, leave the collection unserved, or serve it. It must damage no
 * file. */
TEST(each_allocation_of_the_start_may_fail, .timeout = 1200) {
    rigged_prepare(RIGGED_CPU);
    start();
    restore_first_state();
    long nth = 0;
    for (bool struck = true; struck;) {
        akin_error err;
        akin_close(client);
        client = NULL;
        rigged_end(&akind);
        rigged_inject_fault(
            TEST_IS_SANITIZED ? INJECT_FAIL_OWN_ALLOCATION : INJECT_FAIL_ANY_ALLOCATION, ++nth);
        bool serves = rigged_launch(&akind);
        struck = rigged_cancel_fault();
        if (!serves) {
            ASSERT_CONTAINS(test_daemon_log(&akind), "error: ");
            continue;
        }
        ASSERT_OK(connect_to_daemon(&client, &err));
        if (find(&origin, NULL, &err) == AKIN_OK)
            ck_assert_str_eq(state_of_store(), FIRST_STATE);
        else
            ck_assert_msg(struck && err.status == AKIN_EXHAUSTED, "%ld: %s", nth, err.message);
    }
    check_nothing_is_left();
}

/* The next batch of a save is queued before the last has been written, and the final one commits.
 */
TEST(each_allocation_of_a_save_in_batches_may_fail, .timeout = 600) {
    enum { ROWS = 40, DIM = 8192 };
    static const float values[ROWS][DIM];
    rigged_prepare(RIGGED_CPU);
    start();
    long nth = 0;
    for (bool struck = true; struck;) {
        akin_error err;
        rigged_inject_fault(INJECT_FAIL_ANY_ALLOCATION, ++nth);
        akin_status status = small_try_add(client, "new", AKIN_DOT, AKIN_F32,
                                           (akin_matrix){AKIN_F32, ROWS, DIM, values}, &err);
        struck = rigged_cancel_fault();
        if (status == AKIN_OK) {
            akin_close(client);
            ck_assert_int_eq(rigged_end(&akind), 0);
            start();
            ck_assert_int_eq(test_rows_in(client, "new"), ROWS);
        }
        bool may_be_stored = status == AKIN_OK || status == AKIN_UNAVAILABLE;
        ck_assert_msg(may_be_stored || (status == AKIN_EXHAUSTED && struck), "%ld: %s", nth,
                      err.message);
        if (status == AKIN_UNAVAILABLE) {
            akin_close(client);
            ASSERT_OK(connect_to_daemon(&client, &err));
        }
        if (may_be_stored)
            akin_drop(client, "new", NULL);
        ck_assert_int_eq(test_rows_in(client, "new"), -1);
    }
    check_nothing_is_left();
}
