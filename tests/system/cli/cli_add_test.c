#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/shell.h"
#include "tests/unit/vector_files.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void write_two_rows(void) {
    write_npy("a.npy", "<f4", "(2, 2)", VALUES(float, 1, 2, 3, 4));
}

TEST(add_creates_and_then_appends, .on = ON_CPU) {
    write_two_rows();
    ASSERT_COMPLAINS("akin add docs a.npy --metric dot --ephemeral", 0,
                     "Added 2 rows to docs, a new collection: dimension 2, dot, f32.\n");
    ASSERT_PRINTS("akin add docs - --json <a.npy",
                  "{\"name\": \"docs\", \"added\": 2, \"first_id\": 2, \"replaced\": 0, "
                  "\"deleted\": 0, \"rows\": 4}\n");
    ASSERT_COMPLAINS("cat a.npy | akin add docs -", 0, "from id 4; it now has 6.\n");
    ASSERT_MENTIONS("akin info docs --json", "\"ephemeral\": true");
}

TEST(a_new_collection_takes_the_files_type, .on = ON_CPU) {
    static const struct {
        const char *descr;
        size_t size;
        const char *stored;
    } cases[] = {{"<f2", 2, "f16"}, {"<f4", 4, "f32"}, {"<f8", 8, "f32"}, {"|i1", 1, "i8"},
                 {"|u1", 1, "u8"},  {"<i8", 8, "f32"}, {"|b1", 1, "f32"}};
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        char expected[32];
        snprintf(expected, sizeof expected, "type     %s\n", cases[i].stored);
        write_npy("a.npy", cases[i].descr, "(1,)", &(uint64_t){0}, cases[i].size);
        ASSERT_MENTIONS("akin add docs a.npy && akin info docs && akin drop docs", expected);
    }
    ASSERT_MENTIONS("akin add docs a.npy --type bf16 && akin info docs", "type     bf16\n");
}

TEST(an_existing_collection_need_only_match_what_was_asked, .on = ON_CPU) {
    write_two_rows();
    RUN("akin create docs --dim 2 --type f16 --metric l2 && akin add docs a.npy");
    RUN("akin add docs a.npy --type f16 --metric l2");
    ASSERT_COMPLAINS("akin add docs a.npy --type f32", 1, "f16");
    ASSERT_COMPLAINS("akin add docs a.npy --metric cosine", 1, "l2");
    write_npy("b.npy", "<f4", "(3,)", VALUES(float, 1, 2, 3));
    ASSERT_COMPLAINS("akin add docs b.npy", 1,
                     "b.npy has dimension 3, but collection \"docs\" has dimension 2");
    ASSERT_MENTIONS("akin info docs", "rows     4\n");
}

TEST(a_file_of_no_rows_makes_an_empty_collection, .on = ON_CPU) {
    write_npy("a.npy", "<f4", "(0, 7)", "", 0);
    ASSERT_MENTIONS("akin add docs a.npy && akin info docs", "rows     0\ndim      7\n");
}

TEST(layout_is_not_misread, .on = ON_EVERY_BACKEND) {
    write_npy_with_header("fortran.npy", 1,
                          "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 2), }",
                          VALUES(float, 1, 3, 2, 4));
    write_npy("f64.npy", "<f8", "(2, 2)", VALUES(double, 1, 2, 3, 4));
    write_npy("big.npy", ">f4", "(2, 2)", "\x3F\x80\0\0\x40\0\0\0\x40\x40\0\0\x40\x80\0\0", 16);
    test_write_file(test_path("raw.f32"), VALUES(float, 1, 2, 3, 4));
    /* These formats put the dimension before each row, so their rows are strided. */
    for (int row = 0; row < 2; row++) {
        append_vecs_row("a.fvecs", 2, VALUES(float, row ? 3 : 1, row ? 4 : 2));
        append_vecs_row("a.bvecs", 2, VALUES(uint8_t, row ? 3 : 1, row ? 4 : 2));
        append_vecs_row("a.ivecs", 2, VALUES(int32_t, row ? 3 : 1, row ? 4 : 2));
    }
    static const char *const files[] = {"fortran.npy", "f64.npy", "big.npy", "raw.f32 --dim 2",
                                        "a.fvecs",     "a.bvecs", "a.ivecs"};
    for (size_t i = 0; i < AKIN_COUNT(files); i++) {
        char script[256];
        snprintf(script, sizeof script,
                 "akin add docs %s --metric dot && akin search docs --vector 0,1 --json && "
                 "akin drop docs",
                 files[i]);
        ASSERT_PRINTS(script, "{\"query\": 0, \"hits\": [{\"id\": 1, \"score\": 4}, "
                              "{\"id\": 0, \"score\": 2}]}\n");
    }
}

TEST(a_raw_array_takes_the_collections_dimension, .on = ON_CPU) {
    test_write_file(test_path("a.bin"), VALUES(float, 1, 2, 3, 4, 5, 6));
    ASSERT_COMPLAINS("akin add docs a.bin --format raw --dim 3", 1, "--input-type");
    ASSERT_COMPLAINS("akin add docs a.bin --format raw --input-type f32", 1, "--dim");
    RUN("akin add docs a.bin --format raw --input-type f32 --dim 3");
    ASSERT_MENTIONS("cat a.bin | akin add docs - --input-type f32 --json", "\"rows\": 4}");
}

TEST(wide_integers_are_rounded_only_on_request, .on = ON_CPU) {
    write_npy("a.npy", "<i4", "(2, 1)", VALUES(int32_t, 1, 16777217));
    ASSERT_COMPLAINS("akin add docs a.npy", 1, "row 1, column 0");
    ASSERT_PRINTS("akin list --json", "");
    ASSERT_MENTIONS("akin add docs a.npy --type f32 --json", "\"rows\": 2}");
}

TEST(a_failure_after_several_batches_stores_nothing, .on = ON_CPU) {
    const size_t rows = 9000, dim = 1024;
    float *values = calloc(rows * dim, sizeof *values);
    ck_assert_ptr_nonnull(values);
    values[8999 * dim + 7] = NAN;
    write_npy("a.npy", "<f4", "(9000, 1024)", values, rows * dim * sizeof *values);
    free(values);

    ASSERT_COMPLAINS("akin add docs a.npy", 1, "row 8999, column 7");
    ASSERT_COMPLAINS("head -c 20000000 a.npy | akin add docs -", 1, "standard input is cut short");
    ASSERT_PRINTS("akin list --json", "");
    ASSERT_COMPLAINS("akin create docs --dim 1024 && akin add docs a.npy", 1, "a.npy: ");
    ASSERT_MENTIONS("akin info docs", "rows     0\n");
}

TEST(add_and_search_work_without_shared_memory) {
    test_daemon daemon;
    shell_start_daemon(&daemon, TEST_LIST("--set", "limits.buffer_bytes=1"));
    write_two_rows();
    ASSERT_MENTIONS("akin add docs a.npy && akin search docs a.npy -k 1 --json",
                    "{\"query\": 1, \"hits\": [{\"id\": 1, \"score\": 1}]}");
    test_daemon_finish(&daemon, NULL);
}

/* The pause comes after more bytes than a pipe holds, so akin has started its progress timer by
 * then. */
#define SLOW_ADD                                                                         \
    "(head -c 2000000 /dev/zero; sleep 0.7; head -c 48000 /dev/zero) | akin add docs - " \
    "--input-type u8 --dim 1000"

TEST(progress_is_shown_on_a_terminal_only, .on = ON_CPU) {
    const char *shown = shell_on_terminal(SLOW_ADD, 80);
    ASSERT_CONTAINS(shown, "\rAdding 2,048 rows");
    ASSERT_CONTAINS(shown, "  \rAdded 2,048 rows");
    ck_assert_str_eq(RUN(SLOW_ADD)->err,
                     "Reading standard input as a raw array of u8.\n"
                     "Added 2,048 rows to docs, from id 2048; it now has 4,096.\n");
}
