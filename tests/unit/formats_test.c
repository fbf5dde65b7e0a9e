#include "client/cli/read/element.h"
#include "client/cli/read/reader.h"
#include "protocol/common.h"
#include "tests/support/run.h"
#include "tests/support/test.h"
#include "tests/unit/rows_read.h"
#include "tests/unit/vector_files.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_VALUES = 1 << 15 };

static struct {
    akin_type type;
    size_t rows, dim;
    float values[MOST_VALUES];
} got;
static akin_error err;

static akin_status read_batches(cli_reader *reader, size_t batch) {
    static double stored[MOST_VALUES];
    got.type = cli_reader_contents(reader)->type;
    got.dim = cli_reader_contents(reader)->dim;
    got.rows = 0;
    for (size_t rows = 1; rows; got.rows += rows) {
        AKIN_TRY(cli_reader_read(reader, stored, batch, &rows, &err));
        ck_assert_uint_le((got.rows + rows) * got.dim, MOST_VALUES);
        cli_values_to_f32(got.type, stored, rows * got.dim, got.values + got.rows * got.dim);
    }
    return AKIN_OK;
}

static akin_status read_path(const char *path, cli_reader_options options, size_t batch) {
    cli_reader *reader = NULL;
    AKIN_TRY(cli_reader_open(path, &options, &reader, &err));
    akin_status status = read_batches(reader, batch);
    cli_reader_close(reader);
    return status;
}

static akin_status read_file(const char *name, cli_reader_options options) {
    return read_path(test_path(name), options, 2);
}

static akin_status open_only(const char *name, cli_reader_options options) {
    cli_reader *reader = NULL;
    akin_status status = cli_reader_open(test_path(name), &options, &reader, &err);
    cli_reader_close(reader);
    return status;
}

/* Reads the same bytes from standard input, as a pipe. */
static akin_status read_piped(const char *name, cli_reader_options options) {
    pid_t cat = pipe_into_standard_input(name);
    akin_status status = read_path("-", options, 2);
    test_wait(cat, true);
    return status;
}

static cli_reader_options as(const char *format) {
    return (cli_reader_options){.format = cli_format_from_name(format)};
}

static void assert_got(akin_type type, size_t dim, const float *values, size_t size) {
    ck_assert_int_eq(got.type, type);
    ck_assert_uint_eq(got.dim, dim);
    ck_assert_uint_eq(got.rows * dim * sizeof *values, size);
    ck_assert_msg(memcmp(got.values, (const void *)values, size) == 0, "other values: %g, ...",
                  got.values[0]);
}

static const struct {
    const char *descr, *bytes;
    size_t size;
    akin_type type;
    float values[2];
} dtypes[] = {
    {"<f2", "\x00\x3C\x00\xC1", 4, AKIN_F16, {1, -2.5f}},
    {">f2", "\x3C\x00\xC1\x00", 4, AKIN_F16, {1, -2.5f}},
    {"<f4", "\0\0\x80\x3F\0\0\x20\xC0", 8, AKIN_F32, {1, -2.5f}},
    {">f4", "\x3F\x80\0\0\xC0\x20\0\0", 8, AKIN_F32, {1, -2.5f}},
    {"<f8", "\0\0\0\0\0\0\xF0\x3F\0\0\0\0\0\0\x04\xC0", 16, AKIN_F64, {1, -2.5f}},
    {">f8", "\x3F\xF0\0\0\0\0\0\0\xC0\x04\0\0\0\0\0\0", 16, AKIN_F64, {1, -2.5f}},
    {"|i1", "\x7F\x80", 2, AKIN_I8, {127, -128}},
    {"|u1", "\x7F\x80", 2, AKIN_U8, {127, 128}},
    {"|b1", "\x01\x00", 2, AKIN_F32, {1, 0}},
    {"<i2", "\x01\x02\x00\x80", 4, AKIN_F32, {513, -32768}},
    {">u2", "\x01\x02\xFF\xFF", 4, AKIN_F32, {258, 65535}},
    {">i4", "\x01\0\0\0\xFF\xFF\xFF\xFD", 8, AKIN_F32, {16777216, -3}},
    {"<u4", "\0\0\0\x80\xFF\xFF\xFF\0", 8, AKIN_F32, {0x1p31f, 16777215}},
    {"<i8", "\0\0\0\0\0\0\0\x80\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF", 16, AKIN_F32, {-0x1p63f, -2}},
    {"<u8", "\0\0\0\0\0\0\0\x80\x07\0\0\0\0\0\0\0", 16, AKIN_F32, {0x1p63f, 7}},
};

TEST(npy_reads_every_dtype, .loops = AKIN_COUNT(dtypes)) {
    write_npy("a.npy", dtypes[_i].descr, "(2, 1)", dtypes[_i].bytes, dtypes[_i].size);
    ASSERT_OK(read_file("a.npy", NO_OPTIONS));
    assert_got(dtypes[_i].type, 1, dtypes[_i].values, sizeof dtypes[_i].values);
    ASSERT_OK(read_piped("a.npy", NO_OPTIONS));
    assert_got(dtypes[_i].type, 1, dtypes[_i].values, sizeof dtypes[_i].values);
}

TEST(npy_reads_every_version_and_spelling) {
    static const char *const headers[] = {
        "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 3), }",
        "{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }",
        "{'descr': '|u1', 'fortran_order': True, 'shape': (3,), }",
        "{u'descr': u'|u1', u'fortran_order': False, u'shape': (1L, 3L), }",
        "{\"shape\":(1,3,),\"fortran_order\":False,\"descr\":\"u1\"}",
    };
    for (int version = 1; version <= 3; version++)
        for (size_t i = 0; i < AKIN_COUNT(headers); i++) {
            write_npy_with_header("a.npy", version, headers[i], "\1\2\3", 3);
            ASSERT_OK(read_file("a.npy", NO_OPTIONS));
            assert_got(AKIN_U8, 3, VALUES(float, 1, 2, 3));
        }
    write_npy_with_header("a.npy", 4, headers[0], "\1\2\3", 3);
    ASSERT_FAILS(open_only("a.npy", NO_OPTIONS), AKIN_UNSUPPORTED, "version 4.0");
}

TEST(npy_turns_columns_into_rows) {
    enum { ROWS = 9001, DIM = 3 };
    static int32_t by_column[DIM][ROWS];
    static float by_row[ROWS][DIM];
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < DIM; column++)
            by_row[row][column] = (float)(by_column[column][row] = 10 * row + column);
    write_npy_with_header("a.npy", 1, "{'descr': '<i4', 'fortran_order': True, 'shape': (9001, 3)}",
                          by_column, sizeof by_column);
    ASSERT_OK(read_path(test_path("a.npy"), NO_OPTIONS, 5000));
    assert_got(AKIN_F32, DIM, (const float *)by_row, sizeof by_row);
    ASSERT_OK(read_piped("a.npy", NO_OPTIONS));
    assert_got(AKIN_F32, DIM, (const float *)by_row, sizeof by_row);
}

TEST(npy_may_have_no_rows) {
    write_npy("a.npy", "<f4", "(0, 5)", "", 0);
    ASSERT_OK(read_file("a.npy", NO_OPTIONS));
    ck_assert_uint_eq(got.rows, 0);
    ck_assert_uint_eq(got.dim, 5);
}

TEST(npy_says_why_it_refuses_an_array) {
    static const char *const cases[][3] = {
        {"|O", "(2,)", "pickled"},
        {"<c8", "(2,)", "complex"},
        {"<U3", "(2,)", "text, not numbers"},
        {"<f16", "(2,)", "dtype '<f16'"},
        {"|V2", "(2,)", "astype"},
        {"<f4", "(2, 1, 2)", "3-D"},
        {"<f4", "()", "0-D"},
        {"<f4", "(2, 0)", "dimension 0"},
        {"<f4", "(16385,)", "dimension 16385"},
        {"<f4", "(-1, 2)", "broken"},
        {"<f4", "(4611686018427387906, 2)", "broken"},
        {"<f4", "(99999999999999999999, 2)", "broken"},
        {"<f4", "(2, 2), 'shape': (1, 4)", "broken"},
        {"<f4", "(2 2)", "broken"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        write_npy("a.npy", cases[i][0], cases[i][1], VALUES(float, 1, 2, 3, 4));
        ck_assert_int_ne(open_only("a.npy", NO_OPTIONS), AKIN_OK);
        ASSERT_CONTAINS(err.message, cases[i][2]);
    }
    write_npy_with_header("a.npy", 1,
                          "{'descr': [('v', '<f4')], 'fortran_order': False, 'shape': (1,)}",
                          VALUES(float, 1));
    ASSERT_FAILS(open_only("a.npy", NO_OPTIONS), AKIN_UNSUPPORTED, "structured");
    write_npy_with_header("a.npy", 1, "{'descr': '<f4', 'shape': (1,)}", VALUES(float, 1));
    ASSERT_FAILS(open_only("a.npy", NO_OPTIONS), AKIN_INVALID, "broken");
    test_write_file(test_path("a.npy"), VALUES(float, 1, 2, 3, 4));
    ASSERT_FAILS(open_only("a.npy", NO_OPTIONS), AKIN_INVALID, "--format raw");
}

TEST(npy_names_the_sizes_of_a_wrong_length) {
    write_npy("cut.npy", "<f4", "(3, 1)", VALUES(float, 1, 2));
    ASSERT_FAILS(open_only("cut.npy", NO_OPTIONS), AKIN_INVALID, "cut.npy is cut short");
    ASSERT_CONTAINS(err.message, "140 bytes, but there are 136");
    ASSERT_FAILS(read_piped("cut.npy", NO_OPTIONS), AKIN_INVALID, "140 bytes, but there are 136");

    write_npy("long.npy", "<f4", "(2, 1)", VALUES(float, 1, 2, 3));
    ASSERT_FAILS(open_only("long.npy", NO_OPTIONS), AKIN_INVALID, "has trailing bytes");
    ASSERT_FAILS(read_piped("long.npy", NO_OPTIONS), AKIN_INVALID, "136 bytes, but there are 140");
}

TEST(npy_cut_anywhere_is_refused) {
    write_npy("a.npy", "<f4", "(3, 1)", VALUES(float, 1, 2, 3));
    for (off_t size = 139; size > 0; size--) {
        ck_assert_int_eq(truncate(test_path("a.npy"), size), 0);
        ASSERT_FAILS(open_only("a.npy", NO_OPTIONS), AKIN_INVALID, "cut short");
    }
}

TEST(npy_with_any_header_byte_changed_is_read_or_refused) {
    write_npy("a.npy", "<f4", "(3, 1)", VALUES(float, 1, 2, 3));
    size_t size;
    char *bytes = read_whole_file(test_path("a.npy"), &size);
    static const char replacements[] = "\0\xFF'(),9";
    for (size_t at = 0; at < 80; at++)
        for (size_t i = 0; i < sizeof replacements - 1; i++) {
            char original = bytes[at];
            bytes[at] = replacements[i];
            test_write_file(test_path("b.npy"), bytes, size);
            bytes[at] = original;
            if (read_file("b.npy", NO_OPTIONS) == AKIN_OK)
                assert_got(AKIN_F32, 1, VALUES(float, 1, 2, 3));
            else
                ASSERT_CONTAINS(err.message, "b.npy");
        }
    free(bytes);
}

TEST(integers_are_not_rounded_unasked) {
    write_npy("a.npy", "<i8", "(3, 2)", VALUES(int64_t, 1, 2, 3, 4, 5, -16777217));
    ASSERT_FAILS(read_file("a.npy", NO_OPTIONS), AKIN_INVALID, "row 2, column 1");
    ASSERT_CONTAINS(err.message, "--type");
    ASSERT_OK(read_file("a.npy", (cli_reader_options){.may_round = true}));
    assert_got(AKIN_F32, 2, VALUES(float, 1, 2, 3, 4, 5, -16777216));
    write_npy("a.npy", "<u8", "(1,)", VALUES(uint64_t, UINT64_MAX));
    ASSERT_FAILS(read_file("a.npy", NO_OPTIONS), AKIN_INVALID, "row 0, column 0");
}

TEST(vecs_files_are_read_in_any_letter_case) {
    for (int row = 0; row < 3; row++) {
        append_vecs_row("a.fvecs", 2, VALUES(float, (float)row, 0.5f));
        append_vecs_row("a.BVECS", 2, VALUES(uint8_t, (uint8_t)row, 255));
        append_vecs_row("a.Ivecs", 2, VALUES(int32_t, row, -7));
    }
    ASSERT_OK(read_file("a.fvecs", NO_OPTIONS));
    assert_got(AKIN_F32, 2, VALUES(float, 0, 0.5f, 1, 0.5f, 2, 0.5f));
    ASSERT_OK(read_file("a.BVECS", NO_OPTIONS));
    assert_got(AKIN_U8, 2, VALUES(float, 0, 255, 1, 255, 2, 255));
    ASSERT_OK(read_file("a.Ivecs", NO_OPTIONS));
    assert_got(AKIN_F32, 2, VALUES(float, 0, -7, 1, -7, 2, -7));
    ASSERT_OK(read_piped("a.BVECS", as("bvecs")));
    assert_got(AKIN_U8, 2, VALUES(float, 0, 255, 1, 255, 2, 255));
    ASSERT_FAILS(read_piped("a.BVECS", NO_OPTIONS), AKIN_INVALID, "--format");
}

TEST(vecs_names_the_row_whose_dimension_differs) {
    static const int32_t dims[][5] = {{2, 2, 2, 3, 2}, {2, 2, 2, 1}, {2, 2, 2, 4}, {2, 2, 2, 1, 3}};
    for (size_t i = 0; i < AKIN_COUNT(dims); i++) {
        test_write_text(test_path("a.bvecs"), "");
        for (size_t row = 0; row < 5 && dims[i][row]; row++)
            append_vecs_row("a.bvecs", dims[i][row], "\1\2\3\4", (size_t)dims[i][row]);
        ASSERT_FAILS(read_file("a.bvecs", NO_OPTIONS), AKIN_INVALID, "row 3 has dimension");
        ASSERT_FAILS(read_piped("a.bvecs", as("bvecs")), AKIN_INVALID, "row 3 has dimension");
    }
    append_vecs_row("b.fvecs", -1, VALUES(float, 1));
    ASSERT_FAILS(open_only("b.fvecs", NO_OPTIONS), AKIN_INVALID, "row 0 has dimension -1");
}

TEST(vecs_cut_within_a_row_is_refused) {
    for (int row = 0; row < 3; row++)
        append_vecs_row("a.fvecs", 2, VALUES(float, 1, 2));
    for (off_t size = 35; size > 0; size--) {
        char bytes[16];
        snprintf(bytes, sizeof bytes, " %d bytes", (int)size);
        ck_assert_int_eq(truncate(test_path("a.fvecs"), size), 0);
        if (size % 12 == 0)
            continue;
        ASSERT_FAILS(open_only("a.fvecs", NO_OPTIONS), AKIN_INVALID, "cut short");
        ASSERT_CONTAINS(err.message, bytes);
        ASSERT_FAILS(read_piped("a.fvecs", as("fvecs")), AKIN_INVALID, bytes);
    }
}

TEST(raw_arrays_are_never_guessed_at) {
    test_write_file(test_path("a.bin"), VALUES(float, 1, 2, 3, 4, 5, 6));
    cli_reader_options raw = as("raw");
    ASSERT_FAILS(open_only("a.bin", NO_OPTIONS), AKIN_INVALID, "cannot tell the format");
    ASSERT_FAILS(open_only("a.bin", raw), AKIN_INVALID, "--input-type");
    raw.raw_type = AKIN_F32;
    ASSERT_FAILS(open_only("a.bin", raw), AKIN_INVALID, "--dim");
    raw.default_dim = 2;
    ASSERT_OK(read_piped("a.bin", raw));
    assert_got(AKIN_F32, 2, VALUES(float, 1, 2, 3, 4, 5, 6));
    raw.dim = 4;
    ASSERT_FAILS(open_only("a.bin", raw), AKIN_INVALID, "has 24 bytes");
    ASSERT_FAILS(read_piped("a.bin", raw), AKIN_INVALID, "16 bytes (4 x f32) and 8 over");
}

TEST(raw_arrays_take_their_type_from_the_extension) {
    const cli_reader_options pairs = {.dim = 2};
    test_write_file(test_path("a.F16"), VALUES(uint16_t, 0x0001, 0xFBFF, 0x7C00, 0x3555));
    ASSERT_OK(read_file("a.F16", pairs));
    assert_got(AKIN_F16, 2, VALUES(float, 0x1p-24f, -65504, INFINITY, 0x1.554p-2f));
    test_write_file(test_path("a.bf16"), VALUES(uint16_t, 0x3F80, 0xC049));
    ASSERT_OK(read_file("a.bf16", pairs));
    assert_got(AKIN_BF16, 2, VALUES(float, 1, -3.140625f));
    test_write_file(test_path("a.f8"), VALUES(uint8_t, 0x7E, 0x81));
    ASSERT_OK(read_file("a.f8", pairs));
    assert_got(AKIN_F8, 2, VALUES(float, 448, -0x1p-9f));
}

TEST(magic_beats_the_extension_and_format_beats_both) {
    write_npy("a.fvecs", "|u1", "(2,)", "\1\2", 2);
    ASSERT_OK(read_file("a.fvecs", NO_OPTIONS));
    assert_got(AKIN_U8, 2, VALUES(float, 1, 2));
    ASSERT_FAILS(open_only("a.fvecs", (cli_reader_options){.dim = 3}), AKIN_INVALID, "not 3");
    ASSERT_FAILS(open_only("a.fvecs", (cli_reader_options){.raw_type = AKIN_I8}), AKIN_INVALID,
                 "--input-type is for raw arrays");

    cli_reader_options raw = as("raw");
    raw.raw_type = AKIN_U8;
    raw.dim = 1;
    ASSERT_OK(read_file("a.fvecs", raw));
    ck_assert_uint_eq(got.rows, 130);
}

TEST(other_formats_are_named_and_not_misread) {
    static const struct {
        const char *name;
        char bytes[25];
        const char *words;
    } cases[] = {
        {"a.f32", "\x28\xB5\x2F\xFD", "zstdcat"},
        {"a.f16", "\xFF\xFE\x31\0,\0.\0\x35\0,\0.\0\x37\0", "text"},
        {"a.xlsx", "PK\3\4", "save it as CSV"},
        {"a.pt", "PK\3\4", "torch.load"},
        {"a", "\x80\4\x95", "pickle.load"},
        {"a", "PAR1", "pandas.read_parquet"},
        {"a.parquet", "version https://git-lfs", "git lfs pull"},
        {"a.npy", "<!DOCTYPE html>", "web page"},
        {"a", "\x89HDF\r\n", "h5py.File"},
        {"a.pkl", "\x80\4", "pickle"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        test_write_file(test_path(cases[i].name), cases[i].bytes, 24);
        ASSERT_FAILS(open_only(cases[i].name, (cli_reader_options){.dim = 2}), AKIN_UNSUPPORTED,
                     cases[i].words);
    }
}

TEST(numbers_that_happen_to_be_printable_are_read) {
    test_write_text(test_path("a.u8"), "AAAAAAAAAAAAAAAAAAAAAAAA");
    ASSERT_OK(read_file("a.u8", (cli_reader_options){.dim = 2}));
    ck_assert_uint_eq(got.rows, 12);
    test_write_text(test_path("a.u8"), "12 \xF0\xF1 3456789012345");
    ASSERT_OK(read_file("a.u8", (cli_reader_options){.dim = 1}));
    ck_assert_uint_eq(got.rows, 19);
    test_write_text(test_path("a.u8"), "12 13 14\n15 16 17\n");
    ASSERT_FAILS(open_only("a.u8", (cli_reader_options){.dim = 2}), AKIN_UNSUPPORTED, "like text");
}

TEST(what_is_no_file_of_vectors_is_explained) {
    ASSERT_FAILS(open_only("missing.npy", NO_OPTIONS), AKIN_INVALID, "No such file");
    ASSERT_FAILS(open_only(".", NO_OPTIONS), AKIN_INVALID, "is a folder");
    test_write_text(test_path("a.fvecs"), "");
    ASSERT_FAILS(open_only("a.fvecs", NO_OPTIONS), AKIN_INVALID, "is empty");
}

TEST(numpys_own_samples, .needs_data = true) {
    ASSERT_OK(read_path(test_data_path("formats/win64python2.npy"), NO_OPTIONS, 2));
    assert_got(AKIN_F64, 2, VALUES(float, 1, 1));
    ASSERT_FAILS(read_path(test_data_path("formats/py3-objarr.npy"), NO_OPTIONS, 2),
                 AKIN_UNSUPPORTED, "pickled");
}
