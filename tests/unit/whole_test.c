/* Files as the tensors that akin run sends. */
#include "client/cli/read/reader.h"
#include "protocol/common.h"
#include "tests/support/run.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/unit/vector_files.h"

#include <stdio.h>
#include <stdlib.h>

static cli_whole whole;

static akin_status read_file(const char *path, akin_error *err) {
    cli_reader *reader;
    cli_whole_free(&whole);
    whole = (cli_whole){0};
    AKIN_TRY(cli_reader_open(path, &(cli_reader_options){.any_tensor = true}, &reader, err));
    akin_status status = cli_whole_read(reader, true, &whole, err);
    cli_reader_close(reader);
    return status;
}

static void expect(const char *name, akin_type type, const char *shape, const void *values,
                   size_t bytes) {
    akin_error err;
    ASSERT_OK(read_file(strcmp(name, "-") ? test_path(name) : name, &err));
    akin_shape found = {.rank = whole.array.rank};
    memcpy(found.of, whole.array.shape, sizeof found.of);
    const akin_shape_text text = akin_describe_shape(&found);
    ck_assert_str_eq(text.text, shape);
    ck_assert_int_eq(whole.array.type, type);
    ck_assert(memcmp(whole.array.data, values, bytes) == 0);
}

TEST(every_rank_keeps_its_shape) {
    write_npy("a.npy", "<f4", "()", VALUES(float, 7));
    expect("a.npy", AKIN_F32, "[]", VALUES(float, 7));
    write_npy("a.npy", "<f8", "(2,)", VALUES(double, 1, 2));
    expect("a.npy", AKIN_F64, "[2]", VALUES(double, 1, 2));
    write_npy("a.npy", "|u1", "(1, 1, 2, 1, 1, 1, 1, 1)", "ab", 2);
    expect("a.npy", AKIN_U8, "[1, 1, 2, 1, 1, 1, 1, 1]", "ab", 2);
    write_npy("a.npy", "<f2", "(3, 0, 20000)", "", 0);
    expect("a.npy", AKIN_F16, "[3, 0, 20000]", "", 0);
}

TEST(types_are_kept_or_widened_in_either_byte_order) {
    static const struct {
        const char *descr, *stored;
        size_t size;
        int64_t value;
    } integers[] = {
        {"<i2", "\xFE\xFF", 2, -2},
        {">i2", "\x80\x00", 2, -32768},
        {"<u2", "\xFE\xFF", 2, 65534},
        {">i4", "\xFF\xFF\xFE\xFF", 4, -257},
        {"<u4", "\x01\x00\x00\xFF", 4, 4278190081},
        {">i8", "\x80\0\0\0\0\0\0\1", 8, INT64_MIN + 1},
        {">u8", "\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF", 8, INT64_MAX},
    };
    for (size_t i = 0; i < AKIN_COUNT(integers); i++) {
        write_npy("a.npy", integers[i].descr, "(1,)", integers[i].stored, integers[i].size);
        expect("a.npy", AKIN_I64, "[1]", &integers[i].value, 8);
    }
    write_npy("a.npy", "|b1", "(2,)", "\1\0", 2);
    expect("a.npy", AKIN_BOOL, "[2]", "\1\0", 2);
    write_npy("a.npy", "|i1", "(1,)", "\xFF", 1);
    expect("a.npy", AKIN_I8, "[1]", VALUES(int8_t, -1));
    write_npy("a.npy", ">c8", "()", "\x3F\x80\0\0\xC0\0\0\0", 8);
    expect("a.npy", AKIN_C64, "[]", VALUES(float, 1, -2));
    write_npy("a.npy", ">c16", "()", "\x3F\xF0\0\0\0\0\0\0\xC0\0\0\0\0\0\0\0", 16);
    expect("a.npy", AKIN_C128, "[]", VALUES(double, 1, -2));
}

/* The array is large enough for the reader's buffer to grow several times. */
TEST(fortran_order_is_undone_from_a_file_or_a_pipe, .loops = 2) {
    enum { A = 31, B = 50, C = 1, D = 101, COUNT = A * B * C * D };
    static int32_t stored[D][C][B][A];
    static int64_t expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        expected[i] = i - 1000;
        stored[i % D][0][i / D % B][i / D / B] = i - 1000;
    }
    write_npy_with_header("a.npy", 2,
                          "{'descr': '<i4', 'fortran_order': True, 'shape': (31, 50, 1, 101)}",
                          stored, sizeof stored);
    pid_t cat = _i ? pipe_into_standard_input("a.npy") : 0;
    expect(_i ? "-" : "a.npy", AKIN_I64, "[31, 50, 1, 101]", expected, sizeof expected);
    if (cat)
        test_wait(cat, true);
}

TEST(what_kernels_cannot_take_is_refused_by_its_cause) {
    static const struct {
        const char *descr, *shape;
        akin_status status;
        const char *words;
    } cases[] = {
        {"<f8", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", AKIN_INVALID, "a 9-D array"},
        {"<f4", "(65536, 32768)", AKIN_LIMIT, "under 2^31 values"},
        {"<f4", "(4294967296, 4294967296, 0)", AKIN_LIMIT, "under 2^31 values"},
        {"<f4", "(1, 1, 3)", AKIN_INVALID, "cut short: its header promises the shape [1, 1, 3]"},
        {"<f4", "()", AKIN_INVALID, "trailing bytes"},
        {"<u8", "()", AKIN_INVALID, "18446744073709551615, which is more than i64"},
        {"<c32", "()", AKIN_UNSUPPORTED, "complex128"},
        {"<f16", "()", AKIN_UNSUPPORTED, "dtype '<f16'"},
        {"|O", "()", AKIN_UNSUPPORTED, "pickled"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        akin_error err;
        write_npy("a.npy", cases[i].descr, cases[i].shape, VALUES(int64_t, -1));
        ASSERT_FAILS(read_file(test_path("a.npy"), &err), cases[i].status, cases[i].words);
    }
}

TEST(a_pipe_that_promises_much_and_ends_is_cut_short) {
    akin_error err;
    write_npy("a.npy", "<c16", "(2147483647,)", "", 0);
    pid_t cat = pipe_into_standard_input("a.npy");
    ASSERT_FAILS(read_file("-", &err), AKIN_INVALID, "cut short");
    test_wait(cat, true);
}

static void write_tensor(const char *type, const char *shape, const void *data, size_t size) {
    char header[160];
    uint64_t length = (uint64_t)snprintf(
        header, sizeof header, "{\"t\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[0,%zu]}}",
        type, shape, size);
    test_write_file(test_path("a"), &length, sizeof length);
    append_bytes("a", header, length);
    append_bytes("a", data, size);
}

TEST(a_lone_safetensor_keeps_its_shape_and_type) {
    write_tensor("BF16", "[1,2,1]", "\x80\x3F\0\xC0", 4);
    expect("a", AKIN_BF16, "[1, 2, 1]", "\x80\x3F\0\xC0", 4);
    write_tensor("BOOL", "[2]", "\1\0", 2);
    expect("a", AKIN_BOOL, "[2]", "\1\0", 2);
    write_tensor("C64", "[]", VALUES(float, 1, -2));
    expect("a", AKIN_C64, "[]", VALUES(float, 1, -2));
    write_tensor("I64", "[1]", VALUES(int64_t, INT64_MIN));
    expect("a", AKIN_I64, "[1]", VALUES(int64_t, INT64_MIN));
    write_tensor("I32", "[2]", VALUES(int32_t, -7, 8));
    expect("a", AKIN_I64, "[2]", VALUES(int64_t, -7, 8));
    write_tensor("U16", "[1]", VALUES(uint16_t, 65535));
    expect("a", AKIN_I64, "[1]", VALUES(int64_t, 65535));
    write_tensor("F32", "[2,0,3]", "", 0);
    expect("a", AKIN_F32, "[2, 0, 3]", "", 0);

    akin_error err;
    write_tensor("F8_E5M2", "[1]", "a", 1);
    ASSERT_FAILS(read_file(test_path("a"), &err), AKIN_UNSUPPORTED, "F8_E5M2, which no kernel");
    write_tensor("U8", "[1,1,2]", "a", 1);
    ASSERT_FAILS(read_file(test_path("a"), &err), AKIN_INVALID, "does not fit its bytes");
    write_tensor("U8", "[1,1,1,1,1,1,1,1,1]", "a", 1);
    ASSERT_FAILS(read_file(test_path("a"), &err), AKIN_INVALID, "a 9-D array");
}

/* Each id has more values than are read at once. */
TEST(the_ids_of_an_npz_go_with_its_first_axis) {
    static uint8_t values[3][2][CLI_LABEL_ROWS + 1];
    values[2][1][CLI_LABEL_ROWS] = 9;
    write_npy("x.npy", "|u1", "(3, 2, 16385)", values, sizeof values);
    write_npy("ids.npy", "|S1", "(3,)", "abc", 3);
    ZIP("ZIP_DEFLATED", "ids.npy x.npy");
    expect("a.npz", AKIN_U8, "[3, 2, 16385]", values, sizeof values);
    ck_assert(whole.labels.first.kind && whole.labels.ids.count == 3);
    ck_assert_str_eq(whole.labels.ids.strings[2], "c");
}

TEST(other_formats_are_matrices_with_all_their_labels) {
    enum { ROWS = 2 * CLI_LABEL_ROWS + 1 };
    static double expected[ROWS][2];
    FILE *file = fopen(test_path("a.jsonl"), "w");
    for (int i = 0; i < ROWS; i++) {
        fprintf(file, "{\"id\": \"r%d\", \"vector\": [%d, 0.5], \"n\": %d}\n", i, i, i);
        expected[i][0] = i;
        expected[i][1] = 0.5;
    }
    fclose(file);
    expect("a.jsonl", AKIN_F64, "[32769, 2]", expected, sizeof expected);
    ck_assert(whole.labels.first.kind && whole.labels.ids.count == ROWS);
    ck_assert_str_eq(whole.labels.ids.strings[ROWS - 1], "r32768");
    ASSERT_CONTAINS(whole.labels.attributes[CLI_LABEL_ROWS], "16384");

    append_vecs_row("a.fvecs", 2, VALUES(float, 3, 4));
    expect("a.fvecs", AKIN_F32, "[1, 2]", VALUES(float, 3, 4));
    ck_assert_uint_eq(whole.labels.count, 0);
}
