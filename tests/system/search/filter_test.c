/* The language of filters, and what searches make of them. */
#include "protocol/common.h"
#include "tests/support/json_text.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const documents[] = {
    "{\"a\": 1, \"s\": \"x\"}",
    "{\"a\": 1.0, \"s\": \"X'; DROP TABLE rows; --\"}",
    "{\"a\": \"1\", \"t\": [1, 5]}",
    "{\"a\": null, \"t\": []}",
    "{\"a\": true, \"t\": [[1, 5], 9]}",
    NULL,
    "{\"a\": 9007199254740993, \"m\": {\"k\": 2}}",
    "{\"a\": 9007199254740992.0, \"m\": [{\"k\": 2}, {\"k\": 3}], \"x.y\": 1}",
};

/* Each case is a filter, with single quotes for double ones, and the rows that pass it. */
static const char *const filter_cases[][2] = {
    {"{}", "01234567"},
    {"{'a': 1}", "01"},
    {"{'a': '1'}", "2"},
    {"{'a': true}", "4"},
    {"{'a': null}", "35"},
    {"{'a': {'$ne': null}}", "012467"},
    {"{'a': {'$ne': 1}}", "234567"},
    {"{'a': {'$exists': false}}", "5"},
    {"{'a': {'$gt': 0}}", "0167"},
    {"{'a': {'$gt': 9007199254740992}}", "6"},
    {"{'a': {'$gte': 1, '$lt': 2}}", "01"},
    {"{'a': {'$not': {'$gt': 0}}}", "2345"},
    {"{'a': {'$in': []}}", ""},
    {"{'a': {'$in': [true, '1', null]}}", "2345"},
    {"{'a': {'$nin': [1, null]}}", "2467"},
    {"{'s': {'$lt': 'a'}}", "1"},
    {"{'s': 'X\\u0027; DROP TABLE rows; --'}", "1"},
    {"{'t': 5}", "2"},
    {"{'t': [1, 5]}", "24"},
    {"{'t': [5, 1]}", ""},
    {"{'t': []}", "3"},
    {"{'t': {'$gt': 4, '$lt': 2}}", "2"},
    {"{'t.1': 9}", "4"},
    {"{'m.k': 2}", "67"},
    {"{'m.k': {'$ne': 3}}", "0123456"},
    {"{'m': {'k': 2}}", "67"},
    {"{'x.y': 1}", "7"},
    {"{'id': {'$gte': 6}}", "67"},
    {"{'a': 1, 's': 'x'}", "0"},
    {"{'$or': [{'t': 9}, {'$and': [{'a': 1}, {'id': 1}]}]}", "14"},
    {"{'$not': {'a': {'$exists': true}}}", "5"},
    {"{'s': {'$in': ['x', {'$regex': 'drop', '$options': 'i'}]}}", "01"},
    {"{'s': {'$regex': {'$regex': '^x', '$options': 'i'}}}", "01"},
    {"{'m': {'$elemMatch': {'$not': {'k': 2}}}}", "7"},
    {"{'m': {'$elemMatch': {'id': {'$exists': true}}}}", ""},
    {"{'$nor': [{'must': 'x'}, {'should': ['x']}, {'key': 'a', 'match': true}]}", "01234567"},
    {"{'$not': {'must': {'$eq': []}}}", "01234567"},
};

static akin_client *add_documents(void) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, INTEGER_IDS(0, 1, 2, 3, 4, 5, 6, 7), 1,
                 FLOATS(0, 1, 2, 3, 4, 5, 6, 7), documents);
    return client;
}

TEST(filters_follow_mongodbs_rules, .on = ON_CPU) {
    akin_client *client = add_documents();
    for (size_t i = 0; i < AKIN_COUNT(filter_cases); i++) {
        char got[16] = "";
        const char *hits = small_find(
            client, 1, FLOATS(0), SEARCH(.filter = FILTER(.where = test_json(filter_cases[i][0]))));
        for (size_t at = 0; 4 * at < strlen(hits); at++)
            got[at] = hits[4 * at];
        ck_assert_msg(strcmp(got, filter_cases[i][1]) == 0, "%s passes %s", filter_cases[i][0],
                      got);
    }
    akin_close(client);
}

TEST(a_wrong_filter_is_an_error_and_deletes_nothing, .on = ON_CPU) {
    static const char *const cases[][2] = {
        {"{'a': {'$mod': [2, 0]}}", "unknown operator \"$mod\""},
        {"{'a': {'$regex': 1}}", "a string"},
        {"{'a': {'$regex': 'x('}}", "wrong at byte 2: missing closing parenthesis"},
        {"{'$or': [{}, {'unknown': {'$regex': '*'}}]}", "wrong at byte"},
        {"{'a': {'$regex': 'x', '$options': 'g'}}", "letters i, m, s and x"},
        {"{'a': {'$regex': 'x', '$options': 1}}", "letters i, m, s and x"},
        {"{'a': {'$options': 'i'}}", "a $regex beside it"},
        {"{'a': {'$ne': {'$regex': 'x'}}}", "under $not"},
        {"{'id': {'$not': {'$regex': '1'}}}", "would rule out no row"},
        {"{'a': {'$size': -1}}", "a whole number"},
        {"{'a': {'$size': 1.5}}", "a whole number"},
        {"{'a': {'$size': {'$gt': 1}}}", "a whole number"},
        {"{'a': {'$all': 1}}", "a list"},
        {"{'a': {'$all': [{'$gt': 1}]}}", "a list of values"},
        {"{'a': {'$elemMatch': 1}}", "a filter"},
        {"{'a': {'$elemMatch': {'$gt': 1, 'b': 1}}}", "unknown operator \"b\""},
        {"{'must': [{'key': 'a', 'match': {'value': 1}}]}", "Qdrant's dialect"},
        {"{'should': null, 'must_not': [{'has_id': [1]}]}", "as $and, $or and $nor"},
        {"{'must_not': {'key': 'a', 'range': {'gt': 1}}}", "Qdrant's dialect"},
        {"{'must_not': []}", "Qdrant's dialect"},
        {"{'min_should': {'conditions': [], 'min_count': 1}}", "Qdrant's dialect"},
        {"{'$not': {'should': [{'must': [{'is_null': {'key': 'a'}}]}]}}", "Qdrant's dialect"},
        {"{'$nor': [{'key': 'a', 'match': {'any': [1]}}]}", "Qdrant's dialect"},
        {"{'range': {'gte': 1}, 'key': 'a'}", "Qdrant's dialect"},
        {"{'a': {'$gt': 1, 'lt': 2}}", "unknown operator \"lt\""},
        {"{'$where': '1'}", "unknown operator \"$where\""},
        {"{'$nor': []}", "one or more"},
        {"{'$gt': 1}", "under an attribute"},
        {"{'$or': []}", "one or more"},
        {"{'$and': [1]}", "one or more"},
        {"{'a': {'$in': 1}}", "a list"},
        {"{'a': {'$nin': [{'$gt': 1}]}}", "without operators"},
        {"{'a': {'$gt': [1]}}", "a number"},
        {"{'a': {'$exists': 'yes'}}", "true or false"},
        {"{'a': {'$not': 1}}", "operators"},
        {"{'a': 1, 'a': 2}", "twice"},
        {"[]", "an object"},
        {"{'a': ", "ends"},
    };
    akin_error err;
    akin_client *client = add_documents();
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_FAILS(akin_delete_where(client, "c", test_json(cases[i][0]), NULL, &err),
                     AKIN_INVALID, cases[i][1]);
    ck_assert_uint_eq(small_count(client, NULL), 8);
    akin_close(client);
}

TEST(no_filter_is_lost_in_a_batch, .on = ON_EVERY_BACKEND) {
    const akin_filter *filters[] = {FILTER(.only = STRING_IDS("a")),
                                    FILTER(.only = STRING_IDS("b", "unknown")),
                                    FILTER(.only = &(akin_ids){0})};
    static const char *const expected[] = {"a=0", "b=9", ""};
    akin_error err;
    akin_client *clients[] = {test_connect(), test_connect(), test_connect()};
    akin_ticket tickets[3];
    akin_hits *together, *alone;
    small_upsert(clients[0], AKIN_L2, STRING_IDS("a", "b"), 1, FLOATS(0, 9), NULL);
    for (size_t i = 0; i < 3; i++)
        ASSERT_OK(akin_search_send(clients[i], "c", &(akin_matrix){AKIN_F32, 1, 1, FLOATS(0)},
                                   SEARCH(.filter = filters[i]), &tickets[i], &err));
    ASSERT_OK(akin_search(clients[0], "c", &(akin_matrix){AKIN_F32, 3, 1, FLOATS(0, 0, 0)},
                          SEARCH(.filters = filters), &together, &err));
    for (size_t i = 0; i < 3; i++) {
        ASSERT_OK(akin_search_receive(clients[i], tickets[i], &alone, &err));
        ck_assert_str_eq(small_format_hits(alone, 0), expected[i]);
        ck_assert_str_eq(small_format_hits(together, i), expected[i]);
        akin_hits_free(alone);
        akin_close(clients[i]);
    }
    akin_hits_free(together);
}

TEST(negative_mining_returns_k_hits, .on = ON_EVERY_BACKEND) {
    const akin_filter *filters[] = {FILTER(.exclude = INTEGER_IDS(0, 1, 2)),
                                    FILTER(.exclude = INTEGER_IDS(0))};
    akin_error err;
    akin_hits *hits;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 5, 1, FLOATS(9, 8, 7, 6, 5));
    ASSERT_OK(akin_search(client, "c", &(akin_matrix){AKIN_F32, 2, 1, FLOATS(1, 1)},
                          SEARCH(.k = 2, .filters = filters), &hits, &err));
    ck_assert_str_eq(small_format_hits(hits, 0), "3=6 4=5");
    ck_assert_str_eq(small_format_hits(hits, 1), "1=8 2=7");
    akin_hits_free(hits);
    akin_close(client);
}

/* Row i is [i], with the attributes that `describe` gives. */
static akin_client *add_line(size_t count, void (*describe)(size_t row, char *json)) {
    int64_t *ids = calloc(count, sizeof *ids);
    float *values = calloc(count, sizeof *values);
    char(*texts)[128] = calloc(count, sizeof *texts);
    const char **attributes = calloc(count, sizeof *attributes);
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)(ids[i] = (int64_t)i);
        describe(i, texts[i]);
        attributes[i] = texts[i];
    }
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, &(akin_ids){count, ids, NULL}, 1, values, attributes);
    free(ids), free(values), free(texts), free(attributes);
    return client;
}

static void tag_the_last_two(size_t row, char *json) {
    sprintf(json, "{\"tagged\": %s}", row >= 2998 ? "true" : "false");
}

TEST(a_filter_comes_before_selection_and_a_narrow_one_skips_the_scan, .on = ON_EVERY_BACKEND) {
    akin_client *client = add_line(3000, tag_the_last_two);
    int64_t before = small_status(client, "search", "screened_columns");
    ck_assert_str_eq(small_find(client, 1, FLOATS(0),
                                SEARCH(.k = 2, .filter = FILTER(.where = "{\"tagged\": true}"))),
                     "2998=2998 2999=2999");
    ck_assert_int_eq(small_status(client, "search", "screened_columns"), before);
    ck_assert_str_eq(small_find(client, 1, FLOATS(4000),
                                SEARCH(.k = 2, .filter = FILTER(.where = "{\"tagged\": false}"))),
                     "2997=1003 2996=1004");
    ck_assert_int_gt(small_status(client, "search", "screened_columns"), before);
    akin_close(client);
}

static void group_in_long_runs(size_t row, char *json) {
    sprintf(json, "{\"doc\": %zu, \"padding\": \"%080d\"}", row / 9000, 0);
}

TEST(grouping_finds_values_behind_any_number_of_better_rows, .on = ON_EVERY_BACKEND) {
    akin_client *client = add_line(40000, group_in_long_runs);
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.k = 4, .group_by = "doc")),
                     "0=0 9000=9000 18000=18000 27000=27000");
    ck_assert_str_eq(
        small_find(client, 1, NULL, SEARCH(.query_ids = INTEGER_IDS(9000), .group_by = "doc")),
        "8999=1 9001=1 18000=9000 27000=18000 36000=27000");
    int64_t passes[2];
    for (int i = 0; i < 2; i++) {
        int64_t before = small_status(client, "search", "passes");
        ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.group_by = "padding")), "0=0");
        passes[i] = small_status(client, "search", "passes") - before;
    }
    ck_assert_int_ge(passes[0], 3);
    ck_assert_int_eq(passes[1], 1); /* The search has learnt that there is no other group. */
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.group_by = "unknown")), "");
    akin_close(client);
}

TEST(one_querys_hits_may_take_several_parts, .on = ON_CPU) {
    enum { ROWS = 40000 };
    akin_error err;
    akin_hits *hits;
    akin_client *client = add_line(ROWS, group_in_long_runs);
    ASSERT_OK(akin_search(client, "c", &(akin_matrix){AKIN_F32, 2, 1, FLOATS(0, ROWS)},
                          SEARCH(.k = AKIN_MAX_K, .keys = TEXTS("doc", NULL)), &hits, &err));
    for (size_t query = 0; query < 2; query++) {
        ck_assert_uint_eq(akin_hits_count(hits, query), ROWS);
        for (size_t i = 0; i < ROWS; i++) {
            int64_t id = (int64_t)(query ? ROWS - 1 - i : i);
            const akin_value *attributes = akin_hits_attributes(hits, query, i);
            if (akin_hits_ids(hits, query)[i] != id || akin_value_count(attributes) != 1 ||
                akin_value_int(akin_value_get(attributes, "doc")) != id / 9000)
                ck_abort_msg("query %zu, hit %zu", query, i);
        }
    }
    akin_hits_free(hits);
    akin_close(client);
}

static void list_thirty(size_t row, char *json) {
    sprintf(json,
            "{\"l\": [1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,%zu], \"n\": 1}",
            row);
}

TEST(what_filters_keep_takes_no_room_from_rows, .on = ON_CPU) {
    akin_client *client = add_line(2048, list_thirty);
    int64_t before = small_status(client, "memory", "attributes");
    ck_assert_uint_eq(small_count(client, "{\"l\": {\"$gt\": 1000}}"), 1047);
    ck_assert_uint_eq(small_count(client, "{\"n\": 1, \"l\": 2047}"), 1);
    ck_assert_int_gt(small_status(client, "memory", "masks"), 0);
    ck_assert_int_eq(small_status(client, "memory", "attributes"), before);
    akin_close(client);
}

TEST(a_query_by_an_unknown_id_is_an_error, .on = ON_CPU) {
    akin_error err;
    akin_hits *hits;
    akin_client *client = add_documents();
    ASSERT_FAILS(
        akin_search(client, "c", NULL, SEARCH(.query_ids = INTEGER_IDS(1, 88)), &hits, &err),
        AKIN_NOT_FOUND, "the id 88");
    akin_close(client);
}
