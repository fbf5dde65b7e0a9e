/* Ids, attributes and filters on the wire, in forms that libakin never sends. */
#include "client/json/scan.h"
#include "protocol/common.h"
#include "tests/support/raw.h"
#include "tests/support/small.h"

#include <stdio.h>
#include <stdlib.h>

/* Starts a request with the members of a JSON object, which has single quotes for double ones. */
static akin_writer *request_of(test_raw *raw, const char *op, const char *members) {
    akin_error err;
    char text[512];
    snprintf(text, sizeof text, "%s", members);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    akin_writer *request = test_raw_request(raw, op);
    akin_json json = {text};
    bool more = true;
    for (size_t i = 0; akin_json_next(&json, "{}", i, &more, &err) == AKIN_OK && more; i++) {
        akin_json_string key;
        ASSERT_OK(akin_json_read_key(&json, &key, &err));
        char *name = strndup(key.bytes, key.size);
        ASSERT_OK(akin_json_copy(&json, request, name, &err));
        free(name);
    }
    ck_assert(!more);
    if (strcmp(op, "add") == 0)
        test_put_floats(request, "vectors", FLOATS(1), 1, 1);
    return request;
}

static const msgpack_object *ask(test_raw *raw, const char *op, const char *members) {
    request_of(raw, op, members);
    return test_raw_ask(raw);
}

static akin_client *add_two_rows(void) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_DOT, INTEGER_IDS(1, 2), 1, FLOATS(1, 2), NULL);
    return client;
}

TEST(malformed_requests_are_refused_and_change_nothing, .on = ON_CPU) {
    static const char *const cases[][3] = {
        {"add", "{'name': 'c', 'ids': [5, 6]}", "2 items for 1 rows"},
        {"add", "{'name': 'c', 'attributes': []}", "0 items for 1 rows"},
        {"add", "{'name': 'c', 'attributes': [7]}", "must be a map"},
        {"add", "{'name': 'c', 'ids': [1.5], 'replace_where': {}}", "an integer or a string"},
        {"add", "{'name': 'c', 'replace_where': 'all'}", "must be a map"},
        {"add", "{'name': 'c', 'create': {'ephemeral': true}}", "not ephemeral"},
        {"delete", "{'name': 'c'}", "either \"ids\" or \"where\""},
        {"delete", "{'name': 'c', 'ids': [1], 'where': {}}", "either \"ids\" or \"where\""},
        {"delete", "{'name': 'c', 'write': 1, 'ids': [1]}", "either \"name\" or \"write\""},
        {"delete", "{'name': 'c', 'ids': [1, 'a']}", "another kind"},
        {"delete", "{'name': 'c', 'ids': 1}", "must be a list"},
        {"update", "{'name': 'c', 'ids': [1, 2], 'attributes': [{}]}", "1 items for 2 rows"},
        {"search", "{'name': 'c'}", "either \"queries\" or \"ids\""},
        {"search", "{'name': 'c', 'ids': [1], 'filters': []}", "0 items for 1 queries"},
        {"search", "{'name': 'c', 'ids': [1], 'filters': [{'lang': 'en'}]}",
         "unknown key \"lang\""},
        {"search", "{'name': 'c', 'ids': [1], 'filters': [3]}", "a map or nil"},
        {"search", "{'name': 'c', 'ids': [1], 'group_by': 3}", "name of an attribute"},
        {"search", "{'name': 'c', 'ids': [1], 'attributes': [3]}", "a list of up to"},
        {"search", "{'name': 'c', 'ids': [1], 'field': 'p'}", "must go with a \"chain\""},
        {"get", "{'name': 'c', 'ids': [1], 'fields': ['p']}", "no fields"},
        {"count", "{'name': 'c', 'only': ['1']}", "has integer ids"},
        {"get", "{'name': 'c', 'ids': [1], 'where': {}}", "unknown key"},
    };
    akin_client *client = add_two_rows();
    test_raw raw = test_raw_connect(test_socket());
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_REFUSED(ask(&raw, cases[i][0], cases[i][1]), "invalid", cases[i][2]);
    ck_assert_str_eq(small_find(client, 1, FLOATS(1), NULL), "2=2 1=1");
    test_raw_close(&raw);
    akin_close(client);
}

static const msgpack_object *search_with_packed(test_raw *raw, const char *members, akin_type type,
                                                const void *ids, size_t count) {
    akin_writer *request = request_of(raw, "search", members);
    test_put_floats(request, "queries", FLOATS(1), 1, 1);
    akin_open_tensor(request, "filter_ids", type, &count, 1);
    size_t bytes = count * akin_type_size(type);
    memcpy(akin_put_bin(request, "data", bytes), ids, bytes);
    akin_close_container(request);
    return test_raw_ask(raw);
}

TEST(the_counts_of_a_search_must_use_up_its_filter_ids, .on = ON_CPU) {
    static const int64_t two[] = {2, 1};
    static const struct {
        const char *members;
        akin_type type;
        const void *ids;
        size_t count;
        const char *words;
    } cases[] = {
        {"{'name': 'c'}", AKIN_I64, two, 2, "more ids than"},
        {"{'name': 'c', 'only': 1}", AKIN_I64, two, 2, "more ids than"},
        {"{'name': 'c', 'only': 1, 'filters': [{'exclude': 2}]}", AKIN_I64, two, 2, "fewer ids"},
        {"{'name': 'c', 'only': 4611686018427387904}", AKIN_I64, two, 2, "or a count of"},
        {"{'name': 'c', 'only': -1}", AKIN_I64, two, 2, "must be a list"},
        {"{'name': 'c', 'only': 2}", AKIN_F32, two, 2, "must be i64"},
        {"{'name': 'c', 'only': 1}", AKIN_U8, "a", 2, "has integer ids"},
        {"{'name': 's', 'only': 1}", AKIN_U8, "a\0b", 4, "more ids than"},
        {"{'name': 's', 'exclude': 3}", AKIN_U8, "a\0b", 4, "fewer ids"},
        {"{'name': 's', 'exclude': 2}", AKIN_U8, "a\0b", 3, "a NUL after"},
        {"{'name': 's', 'only': 1}", AKIN_U8, "", 0, "fewer ids"},
    };
    akin_client *client = add_two_rows();
    test_raw raw = test_raw_connect(test_socket());
    ck_assert(
        !akin_find(ask(&raw, "add", "{'name': 's', 'ids': ['a'], 'create': {'dim': 1}}"), "error"));
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_REFUSED(
            search_with_packed(&raw, cases[i].members, cases[i].type, cases[i].ids, cases[i].count),
            "invalid", cases[i].words);
    ASSERT_REFUSED(ask(&raw, "search", "{'name': 'c', 'ids': [1], 'exclude': 2}"), "invalid",
                   "must be a list, or a count");
    test_raw_close(&raw);
    akin_close(client);
}

TEST(get_and_export_return_the_chosen_fields_and_by_default_all, .on = ON_CPU) {
    static const struct {
        const char *op, *members;
        bool has_p, has_q;
    } cases[] = {
        {"get", "{'name': 'f', 'ids': [0]}", true, true},
        {"get", "{'name': 'f', 'ids': [0], 'fields': ['q']}", false, true},
        {"export", "{'name': 'f'}", true, true},
        {"export", "{'name': 'f', 'fields': true}", true, true},
        {"export", "{'name': 'f', 'fields': ['p']}", true, false},
        {"export", "{'name': 'f', 'fields': []}", false, false},
    };
    test_raw raw = test_raw_connect(test_socket());
    ASSERT_ACCEPTED(
        ask(&raw, "create",
            "{'name': 'f', 'fields': [{'name': 'p', 'dim': 1}, {'name': 'q', 'dim': 2}]}"));
    akin_writer *add = test_raw_request(&raw, "add");
    akin_put_text(add, "name", "f");
    akin_open_map(add, "fields");
    test_put_floats(add, "p", FLOATS(1), 1, 1);
    test_put_floats(add, "q", FLOATS(2, 3), 1, 2);
    akin_close_container(add);
    ASSERT_ACCEPTED(test_raw_ask(&raw));
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        const msgpack_object *fields =
            test_reply_map(ask(&raw, cases[i].op, cases[i].members), "fields");
        ck_assert_msg(!!akin_find(fields, "p") == cases[i].has_p &&
                          !!akin_find(fields, "q") == cases[i].has_q,
                      "case %zu", i);
        akin_tensor q = {0};
        akin_error err;
        if (!cases[i].has_q)
            continue;
        ASSERT_OK(akin_get_tensor(fields, "q", &q, &err));
        float values[2];
        ck_assert(q.rows == 1 && q.bytes == sizeof values);
        memcpy(values, q.data, sizeof values);
        ck_assert(values[0] == 2 && values[1] == 3);
    }
    ASSERT_REFUSED(ask(&raw, "export", "{'name': 'f', 'fields': ['r']}"), "invalid",
                   "no field \"r\"; it has p, q");
    test_raw_close(&raw);
}

TEST(a_part_that_names_no_write_fails_the_open_ones, .on = ON_CPU) {
    akin_client *client = add_two_rows();
    test_raw raw = test_raw_connect(test_socket());
    ASSERT_ACCEPTED(ask(&raw, "begin", "{'name': 'c'}"));
    ASSERT_ACCEPTED(ask(&raw, "delete", "{'write': 1, 'ids': [1]}"));
    ASSERT_REFUSED(ask(&raw, "delete", "{'wirte': 1, 'ids': [2]}"), "invalid", "wirte");
    ASSERT_REFUSED(ask(&raw, "commit", "{'write': 1}"), "invalid", "wirte");
    ck_assert_uint_eq(small_count(client, NULL), 2);
    test_raw_close(&raw);
    akin_close(client);
}

/* The writes arrive together, so all but the first are waiting when the second commit begins. */
TEST(writes_share_commits_and_a_bad_one_fails_alone, .on = ON_EVERY_BACKEND) {
    enum { WRITES = 40, BAD = 17 };
    static char frames[WRITES * 128];
    size_t size = 0;
    akin_client *client = add_two_rows();
    int64_t before = small_status(client, "store", "commits");
    test_raw raw = test_raw_connect(test_socket());
    for (int i = 1; i <= WRITES; i++) {
        char members[96];
        snprintf(members, sizeof members, "{'name': 'c', 'ids': [%d], 'attributes': [{'k%d': 1}]}",
                 i == BAD ? 9 : 1, i);
        request_of(&raw, "update", members);
        const akin_writer *frame = test_raw_frame(&raw, 0);
        memcpy(frames + size, frame->bytes, frame->size);
        size += frame->size;
    }
    test_raw_send_bytes(&raw, frames, size, NULL, 0);
    for (int i = 0; i < WRITES; i++) {
        const msgpack_object *reply = test_raw_read(&raw);
        ck_assert_str_eq(test_reply_code(reply),
                         test_reply_uint(reply, "id") == BAD ? "not_found" : "");
    }
    ck_assert_int_le(small_status(client, "store", "commits") - before, 4);
    const msgpack_object *attributes =
        akin_find(ask(&raw, "get", "{'name': 'c', 'ids': [1]}"), "attributes");
    ck_assert_uint_eq(attributes->via.array.ptr[0].via.map.size, WRITES - 1);
    test_raw_close(&raw);
    akin_close(client);
}
