/* How an update treats keys with dots, operators and vectors. mongodb_test.c covers plain paths. */
#include "protocol/common.h"
#include "tests/support/json_text.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdlib.h>

static void expect_attributes(akin_client *client, const char *expected) {
    akin_error err;
    akin_records *records;
    ASSERT_OK(
        akin_get(client, "c", STRING_IDS("a"),
                 &(akin_read_options)AKIN_INIT(akin_read_options, .flags = AKIN_WITHOUT_VECTORS),
                 &records, &err));
    char *got = akin_value_json(akin_records_attributes(records, 0));
    ck_assert_str_eq(got, expected);
    free(got);
    akin_records_free(records);
}

static akin_status update(akin_client *client, const char *json, uint64_t flags, akin_error *err) {
    return akin_update(client, "c", STRING_IDS("a"), &json, flags, NULL, err);
}

static void put_row(akin_client *client, const char *json) {
    small_upsert(client, AKIN_L2, STRING_IDS("a"), 2, FLOATS(1, 0), &json);
}

TEST(a_row_that_is_made_private_no_longer_passes_as_public, .on = ON_CPU) {
    static const char *const rows[] = {
        "{'acl': {'group': 'public'}}",
        "{'acl.group': 'public'}",
        "{'acl': {'group': 'public'}, 'acl.group': 'stray'}",
        "{'acl.group': 'public', 'acl': {'group': ['public']}}",
    };
    static const char *const updates[] = {"{'acl.group': 'private'}",
                                          "{'acl': {'group': 'private'}}", "{'acl.group': null}"};
    akin_error err;
    akin_client *client = test_connect();
    for (size_t i = 0; i < AKIN_COUNT(rows) * AKIN_COUNT(updates); i++) {
        const char *given = updates[i % AKIN_COUNT(updates)];
        put_row(client, test_json(rows[i / AKIN_COUNT(updates)]));
        ck_assert_uint_eq(small_count(client, test_json("{'acl.group': 'public'}")), 1);
        ASSERT_OK(update(client, test_json(given), 0, &err));
        ck_assert_uint_eq(
            small_count(client, test_json("{'acl.group': {'$in': ['public', 'stray']}}")), 0);
        ck_assert_uint_eq(small_count(client, test_json("{'acl.group': 'private'}")),
                          !strstr(given, "null"));
    }
    akin_close(client);
}

TEST(keys_with_dots_or_dollars_and_lists_that_are_no_vectors_are_updated, .on = ON_CPU) {
    static const char *const cases[][3] = {
        {"{'p': 1, 'p.1': 2}", "{'p': 3}", "{'p': 3, 'p.1': 2}"},
        {"{'p': 1, 'p.1': 2}", "{'p.1': 3}", "{'p': 1, 'p.1': 3}"},
        {"{'p': 1, 'p.1': 2}", "{'p': 3, 'p.1': 4}", "{'p': 3, 'p.1': 4}"},
        {"{'t': [{}], 't.n': 1}", "{'t.n': 2}", "{'t': [{}], 't.n': 2}"},
        {"{'a.b': 1}", "{'a': {'c': 2}}", "{'a.b': 1, 'a': {'c': 2}}"},
        {"{'a.b': {'c': 1}}", "{'a.b.d': 2}", "{'a.b': {'c': 1, 'd': 2}}"},
        {"{'l': {'k8s.io/x': 1}}", "{'l.k8s.io/x': 2}", "{'l': {'k8s.io/x': 2}}"},
        {"{'No.': 1}", "{'No.': 2, '': 3}", "{'No.': 2, '': 3}"},
        {"{}", "{'a.b': 1, 'a-b': 2, 'a.c.d': 3}", "{'a': {'b': 1, 'c': {'d': 3}}, 'a-b': 2}"},
        {"{'$set': {'n': 1}, 'n': 0}", "{'$set': null}", "{'n': 0}"},
        {"{}", "{'ref': {'$oid': '65a'}, 'a$': 1}", "{'a$': 1, 'ref': {'$oid': '65a'}}"},
        {"{}", "{'tags': [0, 1]}", "{'tags': [0, 1]}"},
        {"{}", "{'box': [0.5, 1, 2]}", "{'box': [0.5, 1, 2]}"},
        {"{'place': null}", "{'place': [0.5, 1]}", "{'place': [0.5, 1]}"},
    };
    akin_error err;
    akin_client *client = test_connect();
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        put_row(client, test_json(cases[i][0]));
        ASSERT_OK(update(client, test_json(cases[i][1]), 0, &err));
        expect_attributes(client, test_json(cases[i][2]));
    }
    akin_close(client);
}

TEST(a_path_that_cannot_be_followed_is_refused, .on = ON_CPU) {
    static const char row[] = "{'n': 1, 'm': {'k': 1}, 'l': [{'k': 1}], 'l.k': 2}";
    static const char *const cases[][2] = {
        {"{'n.k': 1}", "neither an object nor a list"},
        {"{'l.k': 3}", "a list of objects"},
        {"{'l.k': null}", "a list of objects"},
        {"{'l.x': 1}", "give a position"},
        {"{'l.00': 1}", "give a position"},
        {"{'m': {}, 'm-': 1, 'm.k': 2}", "both \"m\" and \"m.k\""},
        {"{'x': null, 'x.k': 2}", "both \"x\" and \"x.k\""},
        {"{'x..k': 1}", "an empty part"},
        {"{'m.': 1}", "an empty part"},
        {"{'id.k': 1}", "the row's own"},
        {"{'vector.0': 1}", "the row's own"},
    };
    akin_error err;
    akin_client *client = test_connect();
    put_row(client, test_json(row));
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_FAILS(update(client, test_json(cases[i][0]), 0, &err), AKIN_INVALID, cases[i][1]);
    expect_attributes(client, test_json(row));
    akin_close(client);
}

TEST(an_operator_or_a_vector_is_never_stored_as_an_attribute, .on = ON_CPU) {
    static const char *const cases[][2] = {
        {"{'$set': {'n': 2}}", "no operators"},
        {"{'$unset': ['n']}", "no operators"},
        {"{'n': {'$inc': 1}}", "no operators"},
        {"{'l.$[].k': 1}", "no operators"},
        {"{'vector': [0, 1]}", "the row's own"},
        {"{'embedding': [0, 1]}", "looks like the row's vector"},
        {"{'n': 2, 'Title_Vec': [0, 1]}", "looks like the row's vector"},
        {"{'features': [0.6, 0.8]}", "looks like the row's vector"},
    };
    akin_error err;
    akin_client *client = test_connect();
    put_row(client, test_json("{'n': 1}"));
    for (size_t i = 0; i < 2 * AKIN_COUNT(cases); i++)
        ASSERT_FAILS(
            update(client, test_json(cases[i / 2][0]), i % 2 ? AKIN_UPDATE_REPLACE : 0, &err),
            AKIN_INVALID, cases[i / 2][1]);
    expect_attributes(client, test_json("{'n': 1}"));
    akin_close(client);
}

TEST(a_fields_name_is_refused_unless_it_is_an_attribute_of_the_row_too, .on = ON_CPU) {
    const akin_field_options fields[] = {{.name = "text", .dim = 1}, {.name = "image", .dim = 8}};
    const akin_field_vectors text = {"text", {AKIN_F32, 1, 1, FLOATS(1)}, NULL};
    akin_error err;
    akin_client *client = test_connect();
    ASSERT_OK(akin_create(
        client, "c",
        &(akin_create_options)AKIN_INIT(akin_create_options, .fields = fields, .field_count = 2),
        &err));
    ASSERT_OK(akin_upsert(client, "c",
                          &(akin_rows)AKIN_INIT(akin_rows, .fields = &text, .field_count = 1,
                                                .ids = STRING_IDS("a"),
                                                .attributes = TEXTS("{\"text\": \"old\"}")),
                          NULL, NULL, &err));
    static const char *const refused[] = {"{'image': [1]}", "{'image': null}", "{'image': 'x'}",
                                          "{'text': [1]}"};
    for (size_t i = 0; i < AKIN_COUNT(refused); i++)
        ASSERT_FAILS(update(client, test_json(refused[i]), 0, &err), AKIN_INVALID, "is a field");
    ASSERT_FAILS(update(client, test_json("{'x': [1, 2, 3, 4, 5, 6, 7, 8]}"), 0, &err),
                 AKIN_INVALID, "looks like");
    ASSERT_OK(update(client, test_json("{'text': 'new'}"), 0, &err));
    expect_attributes(client, test_json("{'text': 'new'}"));
    akin_close(client);
}

TEST(paths_keep_a_row_within_its_limits, .on = ON_CPU) {
    akin_error err;
    akin_client *client = test_connect();
    put_row(client, test_repeat("{'l': []", 1, ", 'k#': 1", 1022, "}", 1, NULL));
    ASSERT_FAILS(update(client, test_repeat("{'", 1, "a.", 24, "a': 1}", 1, NULL), 0, &err),
                 AKIN_INVALID, "nest over 24");
    ASSERT_FAILS(update(client, test_repeat("{'", 1, "a.", 100000, "a': 1}", 1, NULL), 0, &err),
                 AKIN_INVALID, "nest over 24");
    ASSERT_FAILS(update(client, test_repeat("{'", 1, "a.", 23, "a': [1]}", 1, NULL), 0, &err),
                 AKIN_INVALID, "nest over 24");
    ASSERT_FAILS(update(client, test_json("{'l.999999999': 1}"), 0, &err), AKIN_LIMIT, "1.0 MiB");
    ASSERT_FAILS(update(client, test_json("{'l.1048576': 1}"), 0, &err), AKIN_LIMIT, "1.0 MiB");
    ASSERT_FAILS(update(client, test_json("{'x.k': 1, 'y.k': 1}"), 0, &err), AKIN_LIMIT, "1025");
    const char *deepest = test_repeat("{'", 1, "a.", 23, "a': 1}", 1, NULL);
    ASSERT_OK(update(client, deepest, 0, &err));
    ck_assert_uint_eq(small_count(client, deepest), 1);
    akin_close(client);
}

TEST(a_thousand_paths_into_a_large_object_are_each_applied, .on = ON_CPU) {
    akin_error err;
    akin_client *client = test_connect();
    put_row(client, test_repeat("{'m': {", 1, "'k#': 1, ", 2000, "'z': 1}}", 1, NULL));
    ASSERT_OK(
        update(client,
               test_repeat("{", 1, "'m.k#': 2, ", 500, "'m.n#': 3, ", 500, "'m.z': null}", 1, NULL),
               0, &err));
    const char *where = test_repeat("{", 1, "'m.k#': 2, ", 500, "'m.n#': 3, ", 500,
                                    "'m.k500': 1, 'm.k1999': 1, 'm.z': null}", 1, NULL);
    ck_assert_uint_eq(small_count(client, where), 1);
    akin_close(client);
}
