#include "client/json/scan.h"
#include "client/lib/value.h"
#include "protocol/common.h"
#include "protocol/reader.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

/* Converts JSON to msgpack and back. Returns NULL if the text is refused. */
static char *round_trip(const char *text, akin_error *err) {
    akin_writer writer;
    akin_writer_begin(&writer);
    char *printed = NULL;
    if (akin_json_copy_map(text, &writer, "v", err) == AKIN_OK) {
        msgpack_unpacked parsed;
        if (akin_writer_end(&writer, 0, err) != AKIN_OK ||
            akin_body_parse(writer.bytes + AKIN_HEADER_BYTES, writer.size - AKIN_HEADER_BYTES,
                            &parsed, NULL, err) != AKIN_OK)
            ck_abort_msg("%s makes a broken frame: %s", text, err->message);
        akin_value *value = akin__value_new(akin_find(&parsed.data, "v"), NULL);
        printed = akin_value_json(value);
        akin_value_free(value);
        msgpack_unpacked_destroy(&parsed);
    }
    free(writer.bytes);
    return printed;
}

static const char *const sound[][2] = {
    {" {\t}\r\n", "{}"},
    {"{\"\":[[],{},null,true,false]}", "{\"\": [[], {}, null, true, false]}"},
    {"{\"n\":[0,-1,9223372036854775807,-9223372036854775808]}",
     "{\"n\": [0, -1, 9223372036854775807, -9223372036854775808]}"},
    {"{\"n\":[1.0,-0.0,0.1,1E2,25e-1,1e+300]}", "{\"n\": [1.0, -0.0, 0.1, 100.0, 2.5, 1e+300]}"},
    {"{\"s\":\"\\\"\\\\\\/\\b\\n\\u00e9\\u20AC\\ud83d\\ude00\xC3\xA9\"}",
     "{\"s\": \"\\\"\\\\/\\u0008\\n\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80\xC3\xA9\"}"},
};

TEST(json_keeps_its_meaning) {
    akin_error err;
    for (size_t i = 0; i < AKIN_COUNT(sound); i++) {
        char *printed = round_trip(sound[i][0], &err);
        ck_assert_msg(printed, "%s: %s", sound[i][0], err.message);
        ck_assert_str_eq(printed, sound[i][1]);
        free(printed);
    }
}

TEST(what_is_not_json_is_refused) {
    static const char *const values[] = {"",
                                         "01",
                                         "1.",
                                         ".5",
                                         "+1",
                                         "1e",
                                         "-",
                                         "0x1",
                                         "1e999",
                                         "-9223372036854775809",
                                         "tru",
                                         "None",
                                         "NaN",
                                         "-Infinity",
                                         "[1,]",
                                         "[,1]",
                                         "[1 2]",
                                         "{a:1}",
                                         "{\"a\"}",
                                         "{\"a\":1,}",
                                         "\"a",
                                         "\"\\",
                                         "\"\\x\"",
                                         "\"\\u12\"",
                                         "\"\\ud83d\"",
                                         "\"\\ude00\\ud83d\"",
                                         "\"\n\"",
                                         "\"\xC3\"",
                                         "1}{",
                                         "[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]"};
    akin_error err;
    for (size_t i = 0; i < AKIN_COUNT(values); i++) {
        char text[128];
        snprintf(text, sizeof text, "{\"v\": %s}", values[i]);
        ck_assert_msg(!round_trip(text, &err) && err.status == AKIN_INVALID, "%s", text);
    }
}

TEST(mangled_json_is_refused_or_makes_a_sound_frame) {
    static const char parts[] = "{}[],:\"\\u0123456789deE+-. \n\xC3\xA9";
    test_random random = {4};
    akin_error err;
    size_t accepted = 0;
    for (int i = 0; i < 100000; i++) {
        const char *original = sound[random_below(&random, AKIN_COUNT(sound))][0];
        size_t length = strlen(original) - (i % 4 ? 0 : random_below(&random, strlen(original)));
        char *text = strndup(original, length);
        text[random_below(&random, length)] = parts[random_below(&random, sizeof parts - 1)];
        char *printed = round_trip(text, &err);
        accepted += printed != NULL;
        free(printed);
        free(text);
    }
    ck_assert(accepted > 1000 && accepted < 50000);
}

/* The reader accepts plain strings without Jansson, so the two must never disagree. */
TEST(skipping_a_string_accepts_what_parsing_accepts) {
    static const char *const pieces[] = {
        "a",   "\\",  "\"",   "\\n",  "\\u00e9", "\\u0000", "\\ud83d", "\\ude00",
        "\\u", "\\x", "\xC3", "\xA9", "\t",      "\x7F",    "12",      "\xED\xA0\x80"};
    test_random random = {5};
    size_t accepted = 0;
    for (int i = 0; i < 20000; i++) {
        char text[64] = "\"", *end = text + 1;
        for (size_t left = random_below(&random, 5); left--;)
            end = stpcpy(end, pieces[random_below(&random, AKIN_COUNT(pieces))]);
        stpcpy(end, "\"");
        akin_json skipped = {text}, parsed = {text};
        akin_status status = akin_json_skip(&skipped, NULL);
        ck_assert_msg(status == akin_json_copy(&parsed, NULL, NULL, NULL), "%s", text);
        ck_assert_msg(skipped.at == parsed.at && status != AKIN_EXHAUSTED, "%s", text);
        accepted += status == AKIN_OK;
    }
    ck_assert(accepted > 2000 && accepted < 18000);
}

/* A plain object is copied without Jansson, so the two must never disagree. */
TEST(a_plain_object_is_copied_as_parsing_copies_it) {
    static const char *const keys[] = {"\"a\":",
                                       " \"b\" : ",
                                       "\"\":",
                                       "\"\\u0061\":",
                                       "\"\xC3\xA9\":",
                                       "\"\xC3\":",
                                       "\"c\"",
                                       "d:",
                                       "\"a key of 46 bytes, the most for the short way.\":",
                                       "\"a key of 47 bytes, too many for the short way..\":"};
    static const char *const values[] = {"0",
                                         "-0",
                                         "-0.0",
                                         "17 ",
                                         "01",
                                         "1.",
                                         "2.5e-3",
                                         "1E2",
                                         "1e999",
                                         "1e-999",
                                         "true",
                                         "false",
                                         "null",
                                         "nul",
                                         "truex",
                                         "NaN",
                                         "\"\"",
                                         "\"t\"",
                                         "\"\\n\"",
                                         "\"\t\"",
                                         "[1]",
                                         "[]",
                                         "[1,]",
                                         "[1 2]",
                                         "[null,\"a\", [2.5,{}]]",
                                         "[1,\"\\n\"]",
                                         "[1}",
                                         "[9223372036854775808]",
                                         "{\"a\":{\"a\":[true]}}",
                                         "{\"a\":1,\"a\":2}",
                                         "{\"a\":1,\"\\u0061\":2}",
                                         "{\"a\":[{\"b\":\"\\t\"}],\"b\":0}",
                                         "{}",
                                         "",
                                         "9223372036854775807",
                                         "9223372036854775808",
                                         "-9223372036854775808",
                                         "92233720368547758080.0"};
    static const char *const ends[] = {"}", "}", "}", "} ", ",}", "}1", ""};
    test_random random = {6};
    size_t accepted = 0;
    for (int i = 0; i < 50000; i++) {
        char text[1024] = "{", *end = text + 1;
        for (size_t n = i % 8 ? 0 : 13 + random_below(&random, 5); n--;)
            end += snprintf(end, 16, "\"k%zu\":%zu,", n, n);
        for (size_t left = random_below(&random, 4); left--;) {
            end = stpcpy(end, keys[random_below(&random, AKIN_COUNT(keys))]);
            end = stpcpy(end, values[random_below(&random, AKIN_COUNT(values))]);
            end = stpcpy(end, left ? "," : "");
        }
        stpcpy(end, ends[random_below(&random, AKIN_COUNT(ends))]);
        akin_writer copied, parsed;
        akin_writer_begin(&copied);
        akin_writer_begin(&parsed);
        akin_json json = {text};
        bool is_sound = akin_json_copy(&json, &parsed, "v", NULL) == AKIN_OK &&
                        akin_json_end(&json, NULL) == AKIN_OK;
        bool agrees = is_sound == (akin_json_copy_map(text, &copied, "v", NULL) == AKIN_OK);
        agrees &= is_sound == (akin_json_copy_map(text, NULL, NULL, NULL) == AKIN_OK);
        agrees &= akin_writer_end(&copied, 0, NULL) == AKIN_OK &&
                  akin_writer_end(&parsed, 0, NULL) == AKIN_OK;
        if (!agrees || copied.size != parsed.size ||
            memcmp(copied.bytes, parsed.bytes, copied.size) != 0)
            ck_abort_msg("%s", text);
        accepted += is_sound;
        free(copied.bytes);
        free(parsed.bytes);
    }
    ck_assert(accepted > 5000 && accepted < 45000);
}

TEST(plain_values_may_nest_as_deeply_as_others) {
    for (size_t depth = AKIN_JSON_DEPTH - 1; depth <= AKIN_JSON_DEPTH + 1; depth++) {
        char text[128] = "";
        memset(text, '[', depth);
        text[depth] = '1';
        memset(text + depth + 1, ']', depth);
        const bool fits = depth <= AKIN_JSON_DEPTH;
        ck_assert(fits == (akin_json_skip(&(akin_json){text}, NULL) == AKIN_OK));
        ck_assert(fits == (akin_json_copy(&(akin_json){text}, NULL, NULL, NULL) == AKIN_OK));
    }
}
