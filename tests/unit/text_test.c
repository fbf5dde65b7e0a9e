/* Text that is safe to show, errors, and the names of enums. */
#include "protocol/common.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "tests/support/test.h"

TEST(utf8_is_checked_at_every_boundary) {
    static const char *const good[] = {"",
                                       "\x7F",
                                       "\xC2\x80",
                                       "\xDF\xBF",
                                       "\xE0\xA0\x80",
                                       "\xED\x9F\xBF",
                                       "\xEE\x80\x80",
                                       "\xF0\x90\x80\x80",
                                       "\xF4\x8F\xBF\xBF"};
    /* Stray, cut, overlong, surrogates, and beyond U+10FFFF. */
    static const char *const bad[] = {"\x80",
                                      "\xC2",
                                      "\xC2x",
                                      "\xE2\x82",
                                      "\xC1\xBF",
                                      "\xE0\x9F\xBF",
                                      "\xF0\x8F\xBF\xBF",
                                      "\xED\xA0\x80",
                                      "\xED\xBF\xBF",
                                      "\xF4\x90\x80\x80",
                                      "\xF8\x88\x80\x80\x80"};
    for (size_t i = 0; i < AKIN_COUNT(good); i++)
        ck_assert_msg(akin_text_is_utf8(good[i], strlen(good[i])), "good[%zu]", i);
    for (size_t i = 0; i < AKIN_COUNT(bad); i++)
        ck_assert_msg(!akin_text_is_utf8(bad[i], strlen(bad[i])), "bad[%zu]", i);
    ck_assert(!akin_text_is_utf8("\xE2\x82\xAC", 2));
}

TEST(defused_text_keeps_only_what_prints) {
    char text[] = "\xC3\xA9\n\x1B[2J\x7F\xC2\x9B\xFF.";
    akin_text_defuse(text);
    ck_assert_str_eq(text, "\xC3\xA9??[2J????.");
}

TEST(sizes_read_in_binary_units) {
    ck_assert_str_eq(akin_text_bytes(1023).text, "1023 B");
    ck_assert_str_eq(akin_text_bytes(1024).text, "1.0 KiB");
    ck_assert_str_eq(akin_text_bytes(3 * AKIN_GIB / 2).text, "1.5 GiB");
    ck_assert_str_eq(akin_text_bytes(SIZE_MAX).text, "16.0 EiB");
}

TEST(a_message_cut_inside_a_character_is_still_utf8) {
    akin_error err;
    akin_error_set(&err, AKIN_INVALID, "%*s\xE2\x82\xAC", (int)sizeof err.message - 2, "");
    ck_assert_uint_eq(strlen(err.message), sizeof err.message - 1);
    ck_assert(akin_text_is_utf8(err.message, strlen(err.message)));
}

TEST(a_message_may_quote_the_one_it_replaces) {
    akin_error err;
    akin_error_set(&err, AKIN_INVALID, "inner");
    akin_error_set(&err, AKIN_UNAVAILABLE, "outer: %s", err.message);
    ck_assert_str_eq(err.message, "outer: inner");
    ck_assert(err.status == AKIN_UNAVAILABLE && err.retryable);
}

TEST(names_read_back_and_unknown_ones_get_a_default) {
    for (akin_status status = AKIN_INVALID; status <= AKIN_INTERNAL; status++)
        ck_assert_int_eq(akin_status_from_name(akin_status_name(status)), status);
    for (akin_type type = AKIN_F32; type <= AKIN_I64; type++)
        ck_assert_int_eq(akin_type_from_name(akin_type_name(type)), type);
    for (akin_metric metric = AKIN_COSINE; metric <= AKIN_L2; metric++)
        ck_assert_int_eq(akin_metric_from_name(akin_metric_name(metric)), metric);
    ck_assert_int_eq(akin_status_from_name("ok"), AKIN_INTERNAL);
    ck_assert_str_eq(akin_status_category((akin_status)99), "internal");
    ck_assert_int_eq(akin_type_from_name(NULL), AKIN_TYPE_DEFAULT);
    ck_assert_uint_eq(akin_type_size((akin_type)99), 0);
    ck_assert_str_eq(akin_metric_name((akin_metric)99), "unknown");
}
