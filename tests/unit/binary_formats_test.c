/* .npz, .safetensors, DiskANN's files and word2vec's binary form. */
#include "protocol/common.h"
#include "tests/support/shell.h"
#include "tests/unit/rows_read.h"
#include "tests/unit/vector_files.h"

#include <stdlib.h>

#define MATRIX VALUES(float, 0.5f, -2, 1.25f, 3, 4, 5)
#define ROWS "[0.5 -2]; [1.25 3]; [4 5]"

static void assert_rows(const char *name, cli_reader_options options, const char *expected) {
    ck_assert_str_eq(rows_read(name, options), expected);
    ck_assert_str_eq(rows_piped(name, options), expected);
}

static void assert_every_cut_is_refused(const char *name, const char *format, size_t spare) {
    size_t size;
    char *bytes = read_whole_file(test_path(name), &size);
    for (size_t length = 0; length + spare < size; length++) {
        test_write_file(test_path("cut"), bytes, length);
        ASSERT_REFUSED(rows_read("cut", OPTIONS(.format = cli_format_from_name(format))), "cut");
    }
    free(bytes);
}

TEST(npz_has_vectors_and_ids_among_its_arrays) {
    write_npy("ids.npy", "<U3", "(3,)", U"007é\0\0😀b", 9 * sizeof(uint32_t));
    write_npy("keys.npy", ">i2", "(3,)", "\0\7\xFF\xFF\1\0", 6);
    write_npy("x.npy", "<f4", "(3, 2)", MATRIX);
    ZIP("ZIP_DEFLATED", "keys.npy x.npy ids.npy");
    assert_rows("a.npz", NO_OPTIONS, "\"007\" [0.5 -2]; \"é\" [1.25 3]; \"😀b\" [4 5]");
    assert_rows("a.npz", OPTIONS(.id_name = "keys"), "7 [0.5 -2]; -1 [1.25 3]; 256 [4 5]");
    assert_rows("a.npz", OPTIONS(.no_ids = true), ROWS);
    assert_every_cut_is_refused("a.npz", "npz", 0);

    write_npy_with_header("y.npy", 1, "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3)}",
                          MATRIX);
    ZIP("ZIP_STORED", "x.npy y.npy ids.npy");
    ASSERT_REFUSED(rows_read("a.npz", NO_OPTIONS), "--vector-column: x, y");
    ASSERT_REFUSED(rows_read("a.npz", OPTIONS(.vector_name = "y")), "one id for each of the 2");
    assert_rows("a.npz", OPTIONS(.vector_name = "y", .no_ids = true), "[0.5 1.25 4]; [-2 3 5]");
}

TEST(npz_with_a_changed_value_is_refused) {
    write_npy("arr_0.npy", "|u1", "(1, 5)", "value", 5);
    ZIP("ZIP_STORED", "arr_0.npy");
    assert_rows("a.npz", NO_OPTIONS, "[118 97 108 117 101]");
    RUN("LC_ALL=C sed -i s/value/valve/ a.npz");
    ASSERT_REFUSED(rows_read("a.npz", NO_OPTIONS), "damaged (CRC error)");
}

static void write_safetensors(const char *header) {
    test_write_file(test_path("a"), &(uint64_t){strlen(header)}, sizeof(uint64_t));
    append_bytes("a", header, strlen(header));
    append_bytes("a", "\x80\x3F\0\xC0", 4);
    append_bytes("a", MATRIX);
}

#define TENSORS(first_shape)                                                       \
    "{\"__metadata__\":{\"format\":\"pt\"},"                                       \
    "\"a\":{\"dtype\":\"BF16\",\"shape\":" first_shape ",\"data_offsets\":[0,4]}," \
    "\"b\":{\"dtype\":\"F32\",\"shape\":[3,2],\"data_offsets\":[4,28]}}"

TEST(safetensors_gives_its_only_matrix_or_the_named_one) {
    write_safetensors(TENSORS("[2]"));
    assert_rows("a", NO_OPTIONS, ROWS);
    assert_rows("a", OPTIONS(.vector_name = "a"), "[1 -2]");
    assert_every_cut_is_refused("a", "safetensors", 0);
    write_safetensors(TENSORS("[2,2]"));
    ASSERT_REFUSED(rows_read("a", NO_OPTIONS), "--vector-column: a, b");
    ASSERT_REFUSED(rows_read("a", OPTIONS(.vector_name = "a")), "does not fit its bytes");
}

TEST(diskann_files_take_their_type_from_their_name) {
    append_bytes("a.fbin", VALUES(uint32_t, 3, 2));
    append_bytes("a.fbin", MATRIX);
    ck_assert_str_eq(rows_read("a.fbin", NO_OPTIONS), ROWS);
    assert_rows("a.fbin", OPTIONS(.format = cli_format_from_name("fbin")), ROWS);
    assert_every_cut_is_refused("a.fbin", "fbin", 0);
    RUN("gzip -k a.fbin; printf '\\1\\0\\0\\0\\2\\0\\0\\0\\7\\377' | tee a.u8bin >a.I8BIN");
    ck_assert_str_eq(rows_read("a.fbin.gz", NO_OPTIONS), ROWS);
    ck_assert_str_eq(rows_read("a.u8bin", NO_OPTIONS), "[7 255]");
    ck_assert_str_eq(rows_read("a.I8BIN", NO_OPTIONS), "[7 -1]");
    append_bytes("a.u8bin", "", 1);
    ASSERT_REFUSED(rows_read("a.u8bin", NO_OPTIONS), "trailing bytes");
}

TEST(word2vec_may_end_its_rows_with_a_newline, .loops = 2) {
    const size_t newline = (size_t)_i;
    append_bytes("a.bin", "2 2\n007 ", 8);
    append_bytes("a.bin", VALUES(float, 0.5f, -2));
    append_bytes("a.bin", "\n", newline);
    append_bytes("a.bin", "é ", 3);
    append_bytes("a.bin", VALUES(float, 1.25f, 3));
    append_bytes("a.bin", "\n", newline);
    assert_rows("a.bin", NO_OPTIONS, "\"007\" [0.5 -2]; \"é\" [1.25 3]");
    assert_every_cut_is_refused("a.bin", "word2vec", newline);
    append_bytes("a.bin", "more", 4);
    ASSERT_REFUSED(rows_read("a.bin", NO_OPTIONS), "goes on after the 2 rows");
}

TEST(word2vec_may_start_with_a_value_whose_first_byte_is_a_digit) {
    append_bytes("a.bin", "1 1\nthe 7\0\x80\x3F", 12);
    assert_rows("a.bin", NO_OPTIONS, "\"the\" [1.00001]");
}
