/* The matcher's steps: each does a bounded amount of work, and a pause changes no answer. */
#include "client/json/scan.h"
#include "daemon/store/data/attributes.h"
#include "daemon/store/filter/match.h"
#include "protocol/reader.h"
#include "tests/support/json_text.h"
#include "tests/support/test.h"

#include <stdlib.h>

typedef struct {
    akin_writer writer;
    msgpack_unpacked parsed;
} parsed_json;

static const msgpack_object *parse(parsed_json *out, const char *json) {
    akin_error err;
    akin_writer_begin(&out->writer);
    ASSERT_OK(akin_json_copy_map(json, &out->writer, "value", &err));
    ASSERT_OK(akin_writer_end(&out->writer, 0, &err));
    ASSERT_OK(akin_reply_parse(out->writer.bytes + AKIN_HEADER_BYTES,
                               out->writer.size - AKIN_HEADER_BYTES, &out->parsed, &err));
    return akin_find(&out->parsed.data, "value");
}

static void free_parsed(parsed_json *json) {
    msgpack_unpacked_destroy(&json->parsed);
    free(json->writer.bytes);
}

static akin_budget budget = {.limit = AKIN_GIB};

/* Returns a page of one row. */
static akin_page *page_of(const char *attributes) {
    akin_error err;
    parsed_json json;
    msgpack_sbuffer packed = {0};
    akin_page *page = calloc(1, sizeof *page + sizeof(akin_row));
    ASSERT_OK(akin_attributes_pack(parse(&json, attributes), &packed, &err));
    ASSERT_OK(akin_row_init(&page->rows[page->count++], &(akin_datum){.kind = AKIN_INTEGER},
                            packed.data, packed.size, &budget, AKIN_TO_GROW, &err));
    msgpack_sbuffer_destroy(&packed);
    free_parsed(&json);
    return page;
}

/* With `evicts`, the page loses its columns after each step. */
static size_t steps_to_match(akin_page *page, const char *where, bool passes, bool evicts) {
    akin_error err;
    parsed_json json;
    akin_predicate *condition;
    akin_matcher *matcher;
    ASSERT_OK(akin_predicate_compile(parse(&json, where), NULL, &condition, &err));
    ASSERT_OK(akin_matcher_new(condition, &budget, &matcher, &err));
    size_t steps = 1;
    const akin_page_bits *bits;
    for (; !(bits = akin_matcher_step(matcher, page)); steps++)
        if (evicts)
            akin_columns_free(&page->columns, &budget);
    ck_assert_msg(akin_page_bit(bits, 0) == passes, "%.60s", where);
    free(matcher);
    akin_predicate_free(condition);
    free_parsed(&json);
    return steps;
}

static void free_page(akin_page *page) {
    akin_columns_free(&page->columns, &budget);
    akin_record_release(page->rows[0].record, &budget);
    free(page);
}

TEST(a_step_reads_a_small_part_of_a_large_row) {
    enum { VALUES = 200000, MOST_IN_A_STEP = 20000 };
    akin_page *page = page_of(test_repeat("{'a': [[", 1, "0,", VALUES, "1]], 'z': 1}", 1, NULL));
    const struct {
        const char *where;
        bool passes;
    } cases[] = {
        {"{\"z\": 1}", true},
        {"{\"a.0.200000\": 1}", true},
        {"{\"a.0.k\": {\"$exists\": true}}", false},
        {test_repeat("{'a': {'$in': [[2], [", 1, "0,", VALUES, "1.0], 'x']}}", 1, NULL), true},
        {test_repeat("{'a': [", 1, "0,", VALUES, "2]}", 1, NULL), false},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ck_assert_uint_ge(steps_to_match(page, cases[i].where, cases[i].passes, false),
                          VALUES / MOST_IN_A_STEP);
    free_page(page);
}

TEST(a_column_takes_several_steps_and_may_be_evicted_between_them) {
    akin_page *page = page_of(test_repeat("{'a': [", 1, "'#',", 16000, "'last']}", 1, NULL));
    const char *where = test_repeat("{'a': {'$in': [", 1, "'#x',", 1000, "'last']}}", 1, NULL);
    steps_to_match(page, where, true, false);
    ck_assert_ptr_nonnull(page->columns);
    ck_assert_uint_ge(steps_to_match(page, where, true, true), 10);
    free_page(page);
}
