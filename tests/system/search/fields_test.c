/* Collections with several vectors to a row. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/field_data.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static void check_own_scores(const field_data *data, bool stored, const akin_hits *hits,
                             size_t query) {
    for (size_t hit = 0; hit < akin_hits_count(hits, query); hit++) {
        float expected[AKIN_MAX_FIELDS];
        const float *own = akin_hits_field_scores(hits, query, hit);
        field_data_score(data, stored, query, (size_t)akin_hits_ids(hits, query)[hit], expected);
        for (size_t i = 0; i < data->count; i++)
            if (isnan(expected[i]) ? !isnan(own[i]) : own[i] != expected[i])
                ck_abort_msg("query %zu, hit %zu, field %zu: %a, not %a", query, hit, i, own[i],
                             expected[i]);
    }
}

/* Stored queries are taken from the first rows. */
static void check_search(const field_data *data, akin_client *client, bool stored, size_t k) {
    akin_error err;
    akin_hits *hits;
    int64_t *ids = calloc(data->queries, sizeof *ids);
    float *scores = calloc(data->rows, sizeof *scores);
    for (size_t i = 0; i < data->queries; i++)
        ids[i] = (int64_t)i;
    ASSERT_OK(akin_search(client, "c", NULL,
                          SEARCH(.k = k, .weights = data->weights, .weight_count = data->count,
                                 .flags = AKIN_WITH_FIELD_SCORES,
                                 .query_ids = stored ? &(akin_ids){data->queries, ids, NULL} : NULL,
                                 .fields = stored ? NULL : data->query_vectors,
                                 .field_count = stored ? 0 : data->count),
                          &hits, &err));
    for (size_t query = 0; query < data->queries; query++) {
        for (size_t row = 0; row < data->rows; row++)
            scores[row] =
                stored && row == query ? NAN : field_data_score(data, stored, query, row, NULL);
        ranking_check(ranking_make(scores, data->rows, false, k, NULL), hits, query);
        check_own_scores(data, stored, hits, query);
    }
    akin_hits_free(hits);
    free(scores);
    free(ids);
}

static void check(data_shape shape, size_t fields, data_kind kind, size_t missing, uint64_t seed) {
    akin_client *client = test_connect();
    akin_error err;
    field_data *data = field_data_make(shape, fields, kind, missing, seed);
    field_data_add(data, client, "c");
    check_search(data, client, false, shape.k);
    check_search(data, client, true, shape.k);
    ASSERT_OK(akin_drop(client, "c", &err));
    field_data_free(data);
    akin_close(client);
}

TEST(hard_data_has_the_oracles_hits, .on = ON_EVERY_BACKEND, .loops = DATA_KINDS + 1) {
    for (size_t round = 0; round < 4; round++)
        check((data_shape){2100, 30, 3, 5}, 2 + round % 2, (data_kind)_i, round % 2 * 6,
              940 + 4 * (size_t)_i + round);
}

TEST(awkward_shapes, .on = ON_EVERY_BACKEND, .loops = 6) {
    static const struct {
        data_shape shape;
        size_t fields;
    } cases[] = {{{1, 1, 1, 3}, 1},      {{700, 70, 33, 9}, 16},  {{300, 9, 260, 70}, 2},
                 {{270, 5000, 2, 4}, 3}, {{40000, 4, 2, 300}, 2}, {{3, AKIN_MAX_DIM, 2, 2}, 16}};
    check(cases[_i].shape, cases[_i].fields, DATA_NORMAL, 7, 1000 + (size_t)_i);
}

TEST(the_screen_prunes_most_rows, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 30000, QUERIES = 4 };
    akin_client *client = test_connect();
    field_data *data = field_data_make((data_shape){ROWS, 48, QUERIES, 0}, 3, DATA_NORMAL, 0, 1010);
    field_data_add(data, client, "c");
    int64_t before = small_status(client, "search", "rescored_rows");
    check_search(data, client, false, 10);
    ck_assert_int_lt(small_status(client, "search", "rescored_rows") - before, QUERIES * ROWS / 30);
    field_data_free(data);
    akin_close(client);
}

static const akin_field_options two_fields[] = {{"p", 1, AKIN_DOT, 0, 0},
                                                {"q", 1, AKIN_DOT, AKIN_F16, 0}};

#define FIELD(name, rows, ...) \
    { name, {AKIN_F32, rows, 1, FLOATS(__VA_ARGS__)}, NULL }
#define FIELDS(...)                                      \
    .fields = (const akin_field_vectors[]){__VA_ARGS__}, \
    .field_count = sizeof((const akin_field_vectors[]){__VA_ARGS__}) / sizeof(akin_field_vectors)
#define ROWS(...) (&(akin_rows)AKIN_INIT(akin_rows, __VA_ARGS__))

static void create(akin_client *client, const akin_field_options *fields) {
    akin_error err;
    ASSERT_OK(akin_create(
        client, "c",
        &(akin_create_options)AKIN_INIT(akin_create_options, .fields = fields, .field_count = 2),
        &err));
}

static const char *find(akin_client *client, const akin_search_options *options) {
    akin_error err;
    akin_hits *hits;
    ASSERT_OK(akin_search(client, "c", NULL, options, &hits, &err));
    const char *text = small_format_hits(hits, 0);
    akin_hits_free(hits);
    return text;
}

TEST(fields_are_not_merged_from_shortlists, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    create(client, two_fields);
    ASSERT_OK(akin_upsert(client, "c",
                          ROWS(.ids = STRING_IDS("a", "b", "c"),
                               FIELDS(FIELD("q", 3, 0, 1, 0.75f), FIELD("p", 3, 1, 0, 0.75f))),
                          NULL, NULL, &err));
    const akin_field_weight halves[] = {{"p", 0.5}, {"q", 0.5}};
    ck_assert_str_eq(find(client, SEARCH(.k = 1, FIELDS(FIELD("p", 1, 1), FIELD("q", 1, 1)),
                                         .weights = halves, .weight_count = 2)),
                     "c=0.75");
    ck_assert_str_eq(find(client, SEARCH(.threshold = FLOATS(0.75f), FIELDS(FIELD("q", 1, 1)))),
                     "b=1 c=0.75");
    akin_close(client);
}

TEST(a_row_that_lacks_a_queried_distance_is_no_hit, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    create(client, (akin_field_options[]){{"p", 1, AKIN_DOT, 0, 0}, {"q", 1, AKIN_L2, 0, 0}});
    ASSERT_OK(akin_upsert(
        client, "c",
        ROWS(.ids = STRING_IDS("both", "gone"), FIELDS(FIELD("p", 2, 2, 2), FIELD("q", 2, 0, 0))),
        NULL, NULL, &err));
    ASSERT_FAILS(akin_upsert(client, "c", ROWS(.ids = STRING_IDS("gone"), FIELDS(FIELD("p", 1, 1))),
                             NULL, NULL, &err),
                 AKIN_INVALID, "would lose its field \"q\"");
    const akin_field_vectors no_q = {"q", {AKIN_F32, 1, 1, FLOATS(0)}, (const uint8_t[]){0}};
    ASSERT_OK(akin_upsert(client, "c",
                          ROWS(.ids = STRING_IDS("gone"), FIELDS(FIELD("p", 1, 1), no_q)), NULL,
                          NULL, &err));
    ck_assert_str_eq(find(client, SEARCH(FIELDS(FIELD("p", 1, 1), FIELD("q", 1, 5)))), "both=-3");
    ck_assert_str_eq(find(client, SEARCH(FIELDS(FIELD("p", 1, 1)))), "both=2 gone=1");
    akin_close(client);
}

TEST(mistakes_name_the_field_and_store_nothing, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    akin_hits *hits;
    const akin_matrix plain = {AKIN_F32, 1, 1, FLOATS(1)};
    create(client, two_fields);
    ASSERT_FAILS(akin_upsert(client, "c", ROWS(FIELDS(FIELD("p", 2, 1, 1), FIELD("q", 2, 1, 7e4f))),
                             NULL, NULL, &err),
                 AKIN_INVALID, "field \"q\": row 1, column 0 is 70000");
    ASSERT_FAILS(akin_upsert(client, "c", ROWS(FIELDS(FIELD("r", 1, 1))), NULL, NULL, &err),
                 AKIN_INVALID, "no field \"r\"; it has p, q");
    ASSERT_FAILS(akin_upsert(client, "c", ROWS(FIELDS(FIELD("p", 1, 1), FIELD("p", 1, 1))), NULL,
                             NULL, &err),
                 AKIN_INVALID, "twice");
    ASSERT_FAILS(akin_upsert(client, "c", ROWS(FIELDS({"q", {AKIN_F32, 1, 2, FLOATS(1, 2)}, NULL})),
                             NULL, NULL, &err),
                 AKIN_INVALID, "field \"q\": wrong dimension");
    ASSERT_FAILS(akin_add(client, "c", &plain, NULL, NULL, &err), AKIN_INVALID, "has fields");
    ck_assert_uint_eq(small_count(client, NULL), 0);

    ASSERT_FAILS(akin_search(client, "c", &plain, NULL, &hits, &err), AKIN_INVALID, "has fields");
    ASSERT_FAILS(akin_search(client, "c", NULL, SEARCH(FIELDS(FIELD("q", 2, 1, NAN))), &hits, &err),
                 AKIN_INVALID, "field \"q\": query 1, column 0 is NaN");
    ASSERT_FAILS(akin_search(client, "c", NULL,
                             SEARCH(FIELDS(FIELD("q", 1, 1)),
                                    .weights = &(akin_field_weight){"p", -1}, .weight_count = 1),
                             &hits, &err),
                 AKIN_INVALID, "the weight of \"p\" must be a number from 0");
    ASSERT_FAILS(
        akin_create(client, "d",
                    &(akin_create_options)AKIN_INIT(
                        akin_create_options, .fields = &(akin_field_options){"id", 1, 0, 0, 0},
                        .field_count = 1),
                    &err),
        AKIN_INVALID, "cannot name a field");
    akin_close(client);
}

TEST(rows_come_back_as_stored_after_a_restart, .on = ON_EVERY_BACKEND) {
    enum { COUNT = 5000 };
    test_daemon daemon;
    akin_error err;
    akin_records *records;
    field_data *data = field_data_make((data_shape){COUNT, 400, 3, 0}, 5, DATA_NORMAL, 4, 1020);
    test_daemon_start_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    field_data_add(data, client, "c");
    test_daemon_finish(&daemon, client);

    test_daemon_start_on_backend(&daemon, NULL);
    client = test_daemon_connect(&daemon);
    check_search(data, client, false, 10);
    static int64_t ids[COUNT];
    for (size_t row = 0; row < COUNT; row++)
        ids[row] = (int64_t)row;
    ASSERT_OK(akin_get(client, "c", &(akin_ids){COUNT, ids, NULL},
                       &(akin_read_options)AKIN_INIT(akin_read_options, .flags = AKIN_WITH_FIELDS),
                       &records, &err));
    akin_field_vectors fields[5];
    for (size_t i = 0; i < AKIN_COUNT(fields); i++) {
        fields[i] = akin_records_field(records, i);
        ck_assert(fields[i].vectors.type == data->of[i].type &&
                  memcmp(fields[i].present, data->row_has[i], COUNT) == 0);
    }
    ck_assert_ptr_null(akin_records_field(records, 5).name);
    ASSERT_OK(akin_upsert(
        client, "c", ROWS(.ids = &(akin_ids){COUNT, ids, NULL}, .fields = fields, .field_count = 5),
        NULL, NULL, &err));
    check_search(data, client, true, 10);
    akin_records_free(records);
    field_data_free(data);
    test_daemon_finish(&daemon, client);
}
