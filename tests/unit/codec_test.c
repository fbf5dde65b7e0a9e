/* The writer, and the readers of what it writes: keys, values and tensors. */
#include "protocol/common.h"
#include "protocol/tensor.h"
#include "tests/support/test.h"

#include <stdlib.h>

static akin_writer writer;
static msgpack_unpacked parsed;

static akin_writer *begin(void) {
    free(writer.bytes);
    akin_writer_begin(&writer);
    return &writer;
}

static const msgpack_object *finish(void) {
    akin_error err;
    ASSERT_OK(akin_writer_end(&writer, 0, &err));
    msgpack_unpacked_destroy(&parsed);
    ASSERT_OK(akin_body_parse(writer.bytes + AKIN_HEADER_BYTES, writer.size - AKIN_HEADER_BYTES,
                              &parsed, NULL, &err));
    return &parsed.data;
}

TEST(the_writer_makes_these_bytes) {
    static const char expected[] = "\x18\0\0\0\1\0\0\0"
                                   "\xDF\0\0\0\2"
                                   "\xA1n\xCD\1\x2C"
                                   "\xA1l\xDD\0\0\0\3\xC0\xC3\xC4\3xyz";
    akin_error err;
    akin_put_uint(begin(), "n", 300);
    akin_open_array(&writer, "l");
    akin_put_nil(&writer, NULL);
    akin_put_bool(&writer, NULL, true);
    memcpy(akin_put_bin(&writer, NULL, 3), (char[]){'x', 'y', 'z'}, 3);
    akin_close_container(&writer);
    ASSERT_OK(akin_writer_end(&writer, 1, &err));
    ck_assert_uint_eq(writer.size, sizeof expected - 1);
    ck_assert_mem_eq(writer.bytes, expected, writer.size);
}

TEST(containers_count_their_items_while_the_frame_grows) {
    akin_open_array(begin(), "maps");
    for (int i = 0; i < 70000; i++) {
        akin_open_map(&writer, NULL);
        akin_put_float(&writer, "half", i / 2.0);
        akin_close_container(&writer);
    }
    akin_close_container(&writer);
    msgpack_object_array maps = akin_find(finish(), "maps")->via.array;
    ck_assert_uint_eq(maps.size, 70000);
    ck_assert_double_eq(akin_find(&maps.ptr[69999], "half")->via.f64, 34999.5);
}

TEST(a_failed_writer_takes_more_calls_and_reports_at_the_end) {
    akin_error err;
    ck_assert_ptr_null(akin_put_bin(begin(), "data", 5 * AKIN_GIB));
    akin_open_map(&writer, "more");
    akin_put_text(&writer, "key", "value");
    akin_close_container(&writer);
    ASSERT_FAILS(akin_writer_end(&writer, 0, &err), AKIN_EXHAUSTED, "frame");

    akin_open_array(begin(), "deep");
    for (int depth = 2; depth <= AKIN_MAX_DEPTH; depth++)
        akin_open_array(&writer, NULL);
    ASSERT_FAILS(akin_writer_end(&writer, 0, &err), AKIN_EXHAUSTED, "frame");
}

static akin_status check_keys(const char *first, const char *second, akin_error *err) {
    static const akin_key keys[] = {{"name", .required = true}, {.name = "k"}, {0}};
    static const akin_key shared[] = {{.name = "id"}, {0}};
    akin_put_uint(begin(), first, 1);
    akin_put_uint(&writer, second, 2);
    return akin_check_keys(finish(), "search", keys, shared, err);
}

TEST(unknown_repeated_and_missing_keys_are_refused) {
    akin_error err;
    ASSERT_OK(check_keys("k", "name", &err));
    ASSERT_OK(check_keys("name", "id", &err));
    ASSERT_FAILS(check_keys("name", "nam", &err), AKIN_INVALID,
                 "\"nam\" in search, which takes name, k");
    ASSERT_FAILS(check_keys("name", "names", &err), AKIN_INVALID, "unknown key \"names\"");
    ASSERT_FAILS(check_keys("name", "name", &err), AKIN_INVALID, "\"name\" appears twice");
    ASSERT_FAILS(check_keys("k", "id", &err), AKIN_INVALID, "needs the key \"name\"");
}

TEST(an_absent_or_nil_key_leaves_the_default) {
    uint64_t k = 10;
    akin_type type = AKIN_F16;
    akin_error err;
    akin_put_nil(begin(), "k");
    const msgpack_object *map = finish();
    ASSERT_OK(akin_get_uint(map, "k", 1, 5, &k, &err));
    ASSERT_OK(akin_get_type(map, "type", &type, &err));
    ck_assert(k == 10 && type == AKIN_F16);
}

TEST(getters_check_kind_and_range) {
    akin_put_uint(begin(), "five", 5);
    akin_put_float(&writer, "real", 5);
    akin_put_text(&writer, "word", "dot");
    const msgpack_object *map = finish(), *inner = NULL;
    uint64_t number = 0;
    char text[4];
    akin_metric metric;
    akin_error err;
    ASSERT_FAILS(akin_get_uint(map, "five", 6, 9, &number, &err), AKIN_INVALID, "from 6 to 9");
    ASSERT_FAILS(akin_get_uint(map, "five", 1, 4, &number, &err), AKIN_INVALID, "from 1 to 4");
    ASSERT_FAILS(akin_get_uint(map, "real", 1, 9, &number, &err), AKIN_INVALID, "integer");
    ASSERT_FAILS(akin_get_bool(map, "five", &(bool){0}, &err), AKIN_INVALID, "true or false");
    ASSERT_FAILS(akin_get_map(map, "word", &inner, &err), AKIN_INVALID, "map");
    ASSERT_FAILS(akin_get_text(map, "five", text, 4, &err), AKIN_INVALID, "string");
    ASSERT_FAILS(akin_get_text(map, "word", text, 3, &err), AKIN_INVALID, "at most 2");
    ASSERT_FAILS(akin_get_type(map, "word", &(akin_type){0}, &err), AKIN_INVALID, "use f32");
    ASSERT_OK(akin_get_uint(map, "five", 5, 5, &number, &err));
    ASSERT_OK(akin_get_text(map, "word", text, 4, &err));
    ASSERT_OK(akin_get_metric(map, "word", &metric, &err));
    ck_assert(number == 5 && strcmp(text, "dot") == 0 && metric == AKIN_DOT);
}

TEST(text_with_a_nul_is_refused) {
    char text[8];
    akin_error err;
    akin_put_text(begin(), "name", "a-b");
    writer.bytes[writer.size - 2] = 0;
    ASSERT_FAILS(akin_get_text(finish(), "name", text, sizeof text, &err), AKIN_INVALID, "NUL");
}

enum { NO_DATA = -1 };

static akin_status read_tensor(const size_t *shape, size_t rank, int data_bytes, bool in_buffer,
                               akin_tensor *out, akin_error *err) {
    akin_open_tensor(begin(), "t", AKIN_F16, shape, rank);
    if (data_bytes != NO_DATA)
        memset(akin_put_bin(&writer, "data", data_bytes), 7, data_bytes);
    if (in_buffer) {
        akin_put_uint(&writer, "buffer", 3);
        akin_put_uint(&writer, "offset", 64);
    }
    akin_close_container(&writer);
    return akin_get_tensor(finish(), "t", out, err);
}

TEST(a_tensor_is_inline_or_in_a_buffer) {
    akin_tensor t;
    akin_error err;
    ASSERT_OK(read_tensor((size_t[]){2, 3}, 2, 12, false, &t, &err));
    ck_assert(t.type == AKIN_F16 && t.rows == 2 && t.dim == 3 && t.bytes == 12);
    ck_assert_int_eq(((const char *)t.data)[11], 7);
    ASSERT_OK(read_tensor((size_t[]){5}, 1, NO_DATA, true, &t, &err));
    ck_assert(t.rows == 1 && t.dim == 5 && !t.data && t.buffer == 3 && t.offset == 64);
    ASSERT_OK(read_tensor((size_t[]){0, 3}, 2, 0, false, &t, &err));
    ck_assert(t.bytes == 0 && t.data);
}

TEST(a_tensor_that_contradicts_itself_is_refused) {
    const size_t shape[] = {2, 3, 1}, wraps[] = {(size_t)1 << 62, 2};
    akin_tensor t;
    akin_error err;
    ASSERT_FAILS(read_tensor(shape, 2, 11, false, &t, &err), AKIN_INVALID, "2 x 3 f16 takes 12");
    ASSERT_FAILS(read_tensor(shape, 2, 12, true, &t, &err), AKIN_INVALID, "either");
    ASSERT_FAILS(read_tensor(shape, 2, NO_DATA, false, &t, &err), AKIN_INVALID, "either");
    ASSERT_FAILS(read_tensor(shape, 0, 2, false, &t, &err), AKIN_INVALID, "shape");
    ASSERT_FAILS(read_tensor(shape, 3, 12, false, &t, &err), AKIN_INVALID, "shape");
    ASSERT_FAILS(read_tensor(wraps, 2, 0, false, &t, &err), AKIN_INVALID, "too large");
}
