/* Rows and filters that are large or awkward. No test is timed, but at a cost that is quadratic or
 * exponential they would not end. */
#include "tests/support/json_text.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

TEST(a_large_operand_among_many_small_ones_is_not_read_for_each, .on = ON_CPU) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, INTEGER_IDS(0, 1), 1, FLOATS(0, 1),
                 TEXTS("{\"x\": [1]}", "{\"x\": [[0]]}"));
    const char *where =
        test_repeat("{'x': {'$in': [[[0", 1, ",0", 400000, "]]", 1, ",[1]", 40000, "]}}", 1, NULL);
    ck_assert_uint_eq(small_count(client, where), 1);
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
