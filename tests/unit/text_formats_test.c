/* JSON in its layouts, and word vectors as text. */
#include "protocol/common.h"
#include "tests/support/test.h"
#include "tests/unit/rows_read.h"

typedef struct {
    const char *text, *expected;
    cli_reader_options options;
} example;

/* The file has no extension, so the reader must detect the format. */
static void assert_read(const example *examples, size_t count) {
    for (const example *each = examples; each < examples + count; each++) {
        const char *rows = rows_of_text("a", each->text, each->options);
        ck_assert_msg(strcmp(rows, each->expected) == 0, "%s\ngave %s", each->text, rows);
        ck_assert_str_eq(rows_piped("a", each->options), each->expected);
    }
}

static void assert_refused(const example *examples, size_t count) {
    for (const example *each = examples; each < examples + count; each++)
        ASSERT_REFUSED(rows_of_text("a", each->text, each->options), each->expected);
}

#define READS(text, rows, ...)          \
    {                                   \
        text, rows, {                   \
            .format = NULL, __VA_ARGS__ \
        }                               \
    }

TEST(json_may_be_laid_out_in_any_way) {
    static const example examples[] = {
        READS("[[1, 2], [3, 4], [5, 6]]", "[1 2]; [3 4]; [5 6]"),
        READS("[1, 2]\n[3, 4]\n", "[1 2]; [3 4]"),
        READS("[1, 2]\r[3, 4]\r", "[1 2]; [3 4]"),
        READS("[\n  1,\n  2\n]\n", "[1 2]"),
        READS("\xEF\xBB\xBF[\r\n {\"id\": \"]}\\\"\",\r\n  \"vector\": [1]}\r\n]\r\n",
              "\"]}\"\" [1]"),
        READS("{\n \"vector\": [1]\n}\n{\n \"vector\": [2]\n}\n", "[1]; [2]"),
        READS("[]", "", .default_dim = 3),
    };
    assert_read(examples, AKIN_COUNT(examples));
}

TEST(json_keys_are_found_by_their_usual_names_or_by_options) {
    static const example examples[] = {
        READS("{\"ID\": \"007\", \"Vector\": [1]}", "\"007\" [1]"),
        READS("{\"qid\": 7, \"vector\": [1]}", "7 [1]"),
        READS("{\"qid\": 7, \"vector\": [1]}", "[1] {\"qid\": 7}", .no_ids = true),
        READS("{\"_id\": 7, \"embedding\": \"[1,2]\", \"n\": [3]}", "7 [1 2] {\"n\": [3]}"),
        READS("{\"uuid\": 1, \"id\": 2, \"emb\": [3], \"vector\": [4]}",
              "2 [4] {\"uuid\": 1,\"emb\": [3]}"),
        READS("{\"id\": 1, \"sku\": \"a\", \"v\": [3], \"vector\": [4]}", "\"a\" [3]",
              .id_name = "SKU", .vector_name = "v"),
        READS("{\"id\": 18446744073709551615, \"vector\": [1]}", "\"18446744073709551615\" [1]",
              .string_ids = true),
    };
    assert_read(examples, AKIN_COUNT(examples));
}

TEST(broken_json_is_explained) {
    static const example examples[] = {
        READS("[[1],\n[2]\n[3]]", "line 3: a comma is missing"),
        READS("[[1],\n[2]", "line 2: the file ends within its array"),
        READS("[[1],\n[2,\n3", "line 2: the row that starts here is not closed"),
        READS("[[1]]\n[[2]]", "line 2: there is more after the end"),
        READS("[[1],\n\n[2, 3]]", "line 3 has dimension 2, but line 1 has 1"),
        READS("[[1],\n7]", "line 2: a row of JSON must be an object or a list"),
        READS("{\"data\": [{\"embedding\": [1]}, {\"embedding\": [2]}]}", "jq '.[\"data\"]'"),
        READS("{\"id\": {\"0\": 7}, \"vector\": {\"0\": [1]}}", "orient=\"records\""),
        READS("{\"columns\":[\"vector\"],\"index\":[0],\"data\":[[[1]]]}", "orient=\"records\""),
        READS("{\"0\":{\"vector\":[1]},\"1\":{\"vector\":[2]}}", "--format json-map"),
        READS("[[1],\n]", "line 2: a comma follows the last row"),
        READS("{\"a\": [1], \"b\": [2]}", "(a, b) with --vector-column"),
        READS("{\"vector\": [1]}", "has no key \"sku\"", .id_name = "sku"),
    };
    assert_refused(examples, AKIN_COUNT(examples));
}

TEST(a_flaw_in_a_row_of_labels_is_named) {
    static const char *const cases[][2] = {
        {"{\"x\": NaN}", "no NaN, so write null"},
        {"{\"x\": {\"y\": [1, NaN]}}", "no NaN, so write null"},
        {"{\"x\": Infinity}", "no infinity, so write null"},
        {"{\"x\": [-Infinity]}", "no infinity, so write null"},
        {"{\"x\": None}", "JSON has null, true and false"},
        {"{\"x\": 9223372036854775808}", "beyond signed 64 bits"},
        {"{\"id\": 9223372036854775808}", "is 9223372036854775808, but must be a signed 64-bit"},
        {"{\"qid\": true\n}", "its \"qid\" is true, but"},
        {"{\"id\":[1,2]}", "its \"id\" is a list"},
        {"{\"id\": \"a\\u0000b\"}", "NUL character (\\u0000) after \"a\""},
        {"{\"id\": \"\"}", "its id has 0 bytes"},
        {"{\"vector\":\"svg\"}", "\"vector\", a name that is reserved"},
        {"id,vector\n1,svg\n", "\"vector\", a name that is reserved"},
        {"{}\nnull", "line 2: a row of ids and attributes must be an object"},
        {"[{}, [1]]", "must be an object, such as"},
        {"[\"a\", \"b\"]", "must be an object, such as"},
        {"{\"id\":1},{\"id\":2}", "a comma stands outside any array"},
        {"[{},,{}]", "a comma stands where a row should be"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_REFUSED(rows_of_text("m", cases[i][0], OPTIONS(.no_vectors = true)), cases[i][1]);
    ASSERT_REFUSED(rows_of_text("m.json", "[1],\n[2]", NO_OPTIONS),
                   "line 1: a comma stands outside");
}

TEST(words_are_ids_whatever_they_look_like) {
    static const example examples[] = {
        READS("the 0.5 1\n, 2 3\n007 4 5\n# 6 7\n\" 8 9\n. . . 1 2.5\n",
              "\"the\" [0.5 1]; \",\" [2 3]; \"007\" [4 5]; \"#\" [6 7]; \"\"\" [8 9]; "
              "\". . .\" [1 2.5]"),
        READS("2 3\r\n1 0.5 1 2 \r\n\r\nnan 3 4 5 \r\n", "\"1\" [0.5 1 2]; \"nan\" [3 4 5]"),
        READS("the 0.5 1\nof 2 3\n", "[0.5 1]; [2 3]", .no_ids = true),
        READS("# x y\n5.0e-01 1.0e+00\n2.0e+00 3.0e+00\n", "[0.5 1]; [2 3]"),
        READS("2 3\n4 5\n", "[2 3]; [4 5]"),
        READS("17 0.5 1\n4 2 3\n", "\"17\" [0.5 1]; \"4\" [2 3]", .default_dim = 2),
    };
    assert_read(examples, AKIN_COUNT(examples));
}

TEST(broken_word_vectors_are_explained) {
    static const example examples[] = {
        READS("a 1 2\nb 3\nc 4 5\n", "line 2: it must have a word and 2 numbers"),
        READS("a 0,5 1,5\nb 2,5 3,5\n", "line 1: it is unlike the lines of numbers"),
        READS("a 1 2\nb 3 4 5\n", "line 2: it has more than 2 numbers"),
        READS("a 1 2\nb inf 4\n", "line 2: it has an infinity"),
        READS("a 1 2\ncaf\xE9 3 4\n", "line 2: its id"),
        READS("3 2\na 1 2\nb 3 4\n", "fewer rows than the 3"),
        READS("1 2\na 1 2\nb 3 4\n", "more rows than the 1"),
        READS("17 0.5 1\n4 2 3\n", "line 1: its first number could be an id or a value"),
        READS("a 1 2\n", "which has no named columns", .id_name = "a"),
    };
    assert_refused(examples, AKIN_COUNT(examples));
}
