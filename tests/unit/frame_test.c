/* Frame headers, and the validation of a body before msgpack-c parses it. */
#include "protocol/common.h"
#include "protocol/reader.h"
#include "tests/support/test.h"

#include <stdlib.h>

/* Parses a copy of the exact size, so that a sanitizer sees any read past its end. */
static akin_status parse(const void *body, size_t size, akin_error *err) {
    void *copy = malloc(akin_max(size, 1));
    ck_assert(copy);
    msgpack_unpacked parsed;
    akin_status status = akin_body_parse(memcpy(copy, body, size), size, &parsed, NULL, err);
    ck_assert(status != AKIN_OK || parsed.data.type == MSGPACK_OBJECT_MAP);
    msgpack_unpacked_destroy(&parsed);
    free(copy);
    return status;
}

TEST(a_header_is_little_endian) {
    uint8_t bytes[AKIN_HEADER_BYTES];
    akin_header header;
    akin_error err;
    akin_header_pack((akin_header){0xF4030201, 0x8605}, bytes);
    ck_assert_mem_eq(bytes, "\x01\x02\x03\xF4\x05\x86\0\0", sizeof bytes);
    ASSERT_OK(akin_header_unpack(bytes, &header, &err));
    ck_assert_uint_eq(header.length, 0xF4030201);
    ck_assert_uint_eq(header.descriptors, 0x8605);
}

TEST(a_header_needs_a_length_and_two_zeros) {
    static const uint8_t broken[][AKIN_HEADER_BYTES] = {{0}, {1, [6] = 1}, {1, [7] = 0x80}};
    akin_header header;
    akin_error err;
    for (size_t i = 0; i < AKIN_COUNT(broken); i++)
        ASSERT_FAILS(akin_header_unpack(broken[i], &header, &err), AKIN_PROTOCOL, "header");
}

/* {"v": [one value in each of msgpack's 28 allowed encodings]} */
static const char every_encoding[] = "\x81\xA1v\xDC\0\x1C"
                                     "\x07\xFF\xC0\xC2\xC3"
                                     "\xCC\1\xCD\0\1\xCE\0\0\0\1\xCF\0\0\0\0\0\0\0\1"
                                     "\xD0\1\xD1\0\1\xD2\0\0\0\1\xD3\0\0\0\0\0\0\0\1"
                                     "\xCA\x3F\x80\0\0\xCB\x3F\xF0\0\0\0\0\0\0"
                                     "\xA1x\xD9\1x\xDA\0\1x\xDB\0\0\0\1x"
                                     "\xC4\1\xFF\xC5\0\1\xFF\xC6\0\0\0\1\xFF"
                                     "\x91\1\xDC\0\1\1\xDD\0\0\0\1\1"
                                     "\x81\xA1k\1\xDE\0\1\xA1k\1\xDF\0\0\0\1\xA1k\1";

TEST(every_encoding_is_accepted) {
    msgpack_unpacked parsed;
    akin_error err;
    ASSERT_OK(akin_body_parse(BODY(every_encoding), &parsed, NULL, &err));
    ck_assert_uint_eq(akin_find(&parsed.data, "v")->via.array.size, 28);
    msgpack_unpacked_destroy(&parsed);
}

TEST(an_outline_finds_the_id_and_the_timeout_in_steps_of_any_size, .loops = 4) {
    /* {"v": {"id": 1, "timeout_ms": 2}, "id": 300, "t": ["abc"], "timeout_ms": 7} */
    static const char body[] = "\x84\xA1v\x82\xA2id\1\xAAtimeout_ms\2\xA2id\xCD\1\x2C"
                               "\xA1t\x91\xA3"
                               "abc\xAAtimeout_ms\7";
    akin_outline outline = akin_outline_begin(BODY(body));
    while (!akin_outline_step(&outline, (size_t)1 << 2 * _i))
        continue;
    ck_assert(outline.has_id && outline.id == 300 && outline.timeout_ms == 7);
    akin_extent extent;
    msgpack_unpacked parsed;
    akin_error err;
    ASSERT_OK(akin_body_parse(BODY(body), &parsed, &extent, &err));
    ck_assert_uint_eq(outline.values, extent.values);
    msgpack_unpacked_destroy(&parsed);
}

TEST(every_truncation_is_refused) {
    akin_error err;
    ASSERT_FAILS(parse("", 0, &err), AKIN_PROTOCOL, "not a map");
    for (size_t size = 1; size < sizeof every_encoding - 1; size++)
        ASSERT_FAILS(parse(every_encoding, size, &err), AKIN_PROTOCOL, "ends in the middle");
}

/* AKIN_EXHAUSTED would mean that validation passed something that msgpack-c then failed on. */
TEST(any_one_changed_byte_is_parsed_or_refused) {
    size_t accepted = 0, refused = 0, size = sizeof every_encoding - 1;
    for (size_t i = 0; i < size * 256; i++) {
        char body[sizeof every_encoding];
        memcpy(body, every_encoding, size);
        body[i / 256] = (char)i;
        akin_status status = parse(body, size, NULL);
        accepted += status == AKIN_OK;
        refused += status == AKIN_PROTOCOL;
    }
    ck_assert_uint_eq(accepted + refused, size * 256);
    ck_assert(accepted > size && refused > size);
}

static const struct {
    const char *body;
    size_t size;
    const char *words;
} broken[] = {
    {BODY("\x90"), "not a map"},
    {BODY("\xC0"), "not a map"},
    {BODY("\x80\x80"), "bytes follow"},
    {BODY("\x81\x01\x01"), "key that is not a string"},
    {BODY("\x81\xC4\1k\x01"), "key that is not a string"},
    {BODY("\x81\xA1k\x81\x90\x01"), "key that is not a string"},
    {BODY("\x81\xA1\xFF\x01"), "not UTF-8"},
    {BODY("\x81\xA1k\xA2\xC0\x80"), "not UTF-8"},
    {BODY("\x81\xA1k\xC1"), "not msgpack"},
    {BODY("\x81\xA1k\xD4\1\1"), "extension"},
    {BODY("\x81\xA1k\xC7\1\1\1"), "extension"},
    /* For these msgpack-c would ask for 128 GiB, 192 GiB and 512 MiB. */
    {BODY("\x81\xA1k\xDD\xFF\xFF\xFF\xFF"), "ends in the middle"},
    {BODY("\xDF\xFF\xFF\xFF\xFF"), "ends in the middle"},
    {BODY("\x81\xA1k\xDD\1\0\0\0"), "ends in the middle"},
    {BODY("\x81\xA1k\xC6\xFF\xFF\xFF\xFF"), "ends in the middle"},
    {BODY("\x81\xA1k\xDB\xFF\xFF\xFF\xFF"), "ends in the middle"},
};

TEST(a_broken_body_is_refused_with_its_flaw) {
    akin_error err;
    for (size_t i = 0; i < AKIN_COUNT(broken); i++)
        ASSERT_FAILS(parse(broken[i].body, broken[i].size, &err), AKIN_PROTOCOL, broken[i].words);
}

static akin_status parse_nested(size_t depth, akin_error *err) {
    static uint8_t body[100003] = {0x81, 0xA1, 'k'};
    memset(body + 3, 0x91, depth - 2);
    body[depth + 1] = 0x90;
    return parse(body, depth + 2, err);
}

TEST(nesting_ends_at_32) {
    akin_error err;
    ASSERT_OK(parse_nested(32, &err));
    ASSERT_FAILS(parse_nested(33, &err), AKIN_PROTOCOL, "32 deep");
    ASSERT_FAILS(parse_nested(100000, &err), AKIN_PROTOCOL, "32 deep");
}

/* The map, its key and the array are values too. */
static akin_status parse_values(uint32_t values, akin_error *err) {
    static uint8_t body[AKIN_MAX_VALUES + 8] = {0x81, 0xA1, 'k', 0xDD};
    uint32_t items = values - 3;
    for (int i = 0; i < 4; i++)
        body[7 - i] = (uint8_t)(items >> 8 * i);
    return parse(body, 8 + (size_t)items, err);
}

TEST(values_end_at_1048576) {
    akin_error err;
    ASSERT_OK(parse_values(1048576, &err));
    ASSERT_FAILS(parse_values(1048577, &err), AKIN_PROTOCOL, "send vectors as bin");
}
