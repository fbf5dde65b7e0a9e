/* Rows and filters that are large or awkward. No test is timed, but at a cost that is quadratic or
 * exponential they would not end. */
#include "daemon/store/columns/key.h"
#include "protocol/common.h"
#include "tests/support/json_text.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

TEST(a_large_operand_among_many_small_ones_is_not_read_for_each, .on = ON_CPU) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, INTEGER_IDS(0, 1), 1, FLOATS(0, 1),
                 TEXTS("{\"x\": [1]}", "{\"x\": [[0]]}"));
    const char *where =
        test_repeat("{'x': {'$in': [[[0", 1, ",0", 400000, "]]", 1, ",[1]", 40000, "]}}", 1, NULL);
    ck_assert_uint_eq(small_count(client, where), 1);
    akin_close(client);
}

TEST(operands_cannot_be_chosen_to_collide_in_a_table_of_keys, .on = ON_CPU, .timeout = 30) {
    enum { ROWS = 2000, OPERANDS = 500000, PLACES = 1 << 20, OPERAND_BYTES = 12 };
    static const float zeros[ROWS];
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, ROWS, 1, zeros);
    char *where = malloc((size_t)OPERANDS * OPERAND_BYTES), *end = where;
    end += sprintf(end, "{\"id\": {\"$in\": [7");
    akin_datum id = {AKIN_INTEGER, .integer = ROWS};
    for (uint64_t key, count = 0; count < OPERANDS; id.integer++) {
        if (akin_key_of(&id, &key) && akin_hash_key(key) % PLACES < PLACES / 16) {
            end += sprintf(end, ",%" PRId64, id.integer);
            count++;
        }
    }
    sprintf(end, "]}}");
    ck_assert_uint_eq(small_count(client, where), 1);
    free(where);
    akin_close(client);
}

TEST(a_path_of_positions_that_are_also_keys_is_followed_once, .on = ON_CPU) {
    akin_client *client = test_connect();
    const char *row = test_repeat("{'a': ", 1, "[{'0': ", 11, "[7", 1, ",1", 100000, "]", 1, "}]",
                                  11, "}", 1, NULL);
    small_upsert(client, AKIN_L2, INTEGER_IDS(0), 1, FLOATS(0), &row);
    /* Each of the 11 levels takes one part or two, and the last list perhaps one. */
    for (int parts = 10; parts <= 24; parts++)
        ck_assert_uint_eq(small_count(client, test_repeat("{'a", 1, ".0", parts, "': 7}", 1, NULL)),
                          parts >= 11 && parts <= 23);
    const char *path = test_repeat("a", 1, ".0", 17, NULL);
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.group_by = path)), "0=0");
    akin_close(client);
}

TEST(a_key_with_a_dot_keeps_its_path_from_being_missing, .on = ON_CPU) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, INTEGER_IDS(0, 1, 2), 1, FLOATS(0, 1, 2),
                 TEXTS("{\"p\": 1, \"p.1\": 2}", "{\"p.1\": 2, \"p\": {}}", "{\"p\": 1}"));
    ck_assert_str_eq(
        small_find(client, 1, FLOATS(0), SEARCH(.filter = FILTER(.where = "{\"p.1\": null}"))),
        "2=2");
    akin_close(client);
}

TEST(a_pattern_that_takes_too_much_is_an_error_and_deletes_nothing, .on = ON_CPU) {
    akin_error err;
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, INTEGER_IDS(0, 1), 1, FLOATS(0, 1),
                 TEXTS("{\"s\": \"aa\"}", test_repeat("{'s': '", 1, "a", 900000, "!'}", 1, NULL)));
    const char *const cases[][2] = {
        {"{'s': {'$regex': '^(a+)+$'}}", "limit exceeded"},
        {"{'s': {'$regex': '^(a|b)*$'}}", "limit exceeded"},
        /* PCRE2 counts only a step or two at each place where this could begin. */
        {"{'s': {'$regex': 'a*+$'}}", "time limit exceeded"},
        {test_repeat("{'s': {'$in': [", 1, "{'$regex': '#'},", 65, "1]}}", 1, NULL), "64 patterns"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_FAILS(akin_delete_where(client, "c", test_json(cases[i][0]), NULL, &err), AKIN_LIMIT,
                     cases[i][1]);
    ck_assert_uint_eq(small_count(client, test_json("{'s': {'$regex': '^a+!?$'}}")), 2);
    akin_close(client);
}

TEST(values_are_found_behind_and_inside_a_long_list, .on = ON_CPU) {
    enum { VALUES = 200000 };
    akin_client *client = test_connect();
    const char *row = test_repeat("{'a': [[", 1, "0,", VALUES, "1]], 'z': 1}", 1, NULL);
    small_upsert(client, AKIN_L2, INTEGER_IDS(0), 1, FLOATS(0), &row);
    ck_assert_uint_eq(small_count(client, "{\"z\": 1, \"a.0.200000\": 1}"), 1);
    ck_assert_uint_eq(small_count(client, "{\"a.0.k\": {\"$exists\": true}}"), 0);
    const char *equal =
        test_repeat("{'a': {'$in': [[2], [", 1, "0,", VALUES, "1.0], 'x']}}", 1, NULL);
    ck_assert_uint_eq(small_count(client, equal), 1);
    ck_assert_uint_eq(small_count(client, test_repeat("{'a': [", 1, "0,", VALUES, "2]}", 1, NULL)),
                      0);
    akin_close(client);
}
