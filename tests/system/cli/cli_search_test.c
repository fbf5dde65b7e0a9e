#include "protocol/common.h"
#include "tests/support/shell.h"
#include "tests/unit/vector_files.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

enum { MANY = 10000 };

/* Adds the rows [0], [1] and [-2.5] under l2, and writes the queries [1] and [-2]. */
static void prepare(void) {
    write_npy("rows.npy", "<f4", "(3, 1)", VALUES(float, 0, 1, -2.5f));
    append_vecs_row("q.fvecs", 1, VALUES(float, 1));
    append_vecs_row("q.fvecs", 1, VALUES(float, -2));
    RUN("akin add line rows.npy --metric l2");
}

/* Writes more queries than one batch holds. Query i is [i mod 2], except for the last. */
static void write_many_queries(float last) {
    static float values[MANY];
    for (size_t i = 0; i < MANY; i++)
        values[i] = (float)(i % 2);
    values[MANY - 1] = last;
    test_write_file(test_path("many.f32"), values, sizeof values);
}

static void assert_files_match(const char *name, const char *expected_name) {
    size_t size, expected_size;
    void *bytes = read_whole_file(test_path(name), &size);
    void *expected = read_whole_file(test_path(expected_name), &expected_size);
    ck_assert_uint_eq(size, expected_size);
    ck_assert_mem_eq(bytes, expected, size);
    free(bytes);
    free(expected);
}

TEST(hits_come_as_a_table_or_as_json, .on = ON_CPU) {
    prepare();
    ASSERT_PRINTS("akin search line q.fvecs -k 2", "  query   rank         id  distance\n"
                                                   "      0      1          1  0\n"
                                                   "      0      2          0  1\n"
                                                   "      1      1          2  0.5\n"
                                                   "      1      2          0  2\n");
    ASSERT_PRINTS("akin search line q.fvecs -k1 --json",
                  "{\"query\": 0, \"hits\": [{\"id\": 1, \"score\": 0}]}\n"
                  "{\"query\": 1, \"hits\": [{\"id\": 2, \"score\": 0.5}]}\n");
    ASSERT_PRINTS("akin create empty --dim 1 && akin search empty --vector 1 --json",
                  "{\"query\": 0, \"hits\": []}\n");
}

TEST(k_is_ten_unless_given, .on = ON_CPU) {
    write_many_queries(0);
    RUN("akin add line many.f32 --dim 1");
    ASSERT_PRINTS("akin search line --vector 1 | grep -c '^ *0 '", "10\n");
}

TEST(a_vector_may_be_negative_and_pasted, .on = ON_CPU) {
    write_npy("rows.npy", "<f4", "(2,)", VALUES(float, 1, 10));
    RUN("akin add docs rows.npy --metric dot");
    static const char *const scripts[] = {
        "akin search docs --json --vector -1,-0.25",
        "akin search --vector=-1,-2.5e-1 docs --json",
        "akin search docs --json --vector ' [-1, -.25] '",
        "akin search docs --json --vector '[-1.   -0.25 ]'",
    };
    for (size_t i = 0; i < AKIN_COUNT(scripts); i++)
        ASSERT_PRINTS(scripts[i], "{\"query\": 0, \"hits\": [{\"id\": 0, \"score\": -3.5}]}\n");
}

TEST(bad_queries_are_explained, .on = ON_CPU) {
    prepare();
    ASSERT_COMPLAINS("akin search other q.fvecs", 1, "no collection named \"other\"");
    ASSERT_COMPLAINS("akin search line --vector 1,2", 1,
                     "--vector has dimension 2, but collection \"line\" has dimension 1");
    ASSERT_COMPLAINS("akin search line --vector nan", 1, "query 0, column 0");
    ASSERT_COMPLAINS("akin search line missing.npy", 1, "cannot open missing.npy");
    write_npy("wide.npy", "<f4", "(2,)", VALUES(float, 1, 2));
    ASSERT_COMPLAINS("akin search line wide.npy", 1, "wide.npy has dimension 2");
}

TEST(queries_are_counted_from_the_start_of_the_file, .on = ON_CPU) {
    prepare();
    write_many_queries(-2);
    ASSERT_PRINTS("akin search line many.f32 -k 1 --json | sed -n '4098p;$p'",
                  "{\"query\": 4097, \"hits\": [{\"id\": 1, \"score\": 0}]}\n"
                  "{\"query\": 9999, \"hits\": [{\"id\": 2, \"score\": 0.5}]}\n");
    write_many_queries(INFINITY);
    ASSERT_COMPLAINS("akin search line many.f32", 1, "query 9999, column 0");
    ASSERT_COMPLAINS("akin search line many.f32 -k 100000", 1, "query 9999, column 0");
}

TEST(the_smaller_batches_of_a_terminal_give_the_same_hits, .on = ON_CPU) {
    prepare();
    write_many_queries(-2);
    shell_on_terminal("akin search line many.f32 -o watched.npy", 80);
    RUN("akin search line many.f32 -o unwatched.npy");
    assert_files_match("watched.npy", "unwatched.npy");
}

TEST(id_files_are_as_wide_as_the_hits, .on = ON_CPU) {
    prepare();
    append_vecs_row("expected.ivecs", 3, VALUES(int32_t, 1, 0, 2));
    append_vecs_row("expected.ivecs", 3, VALUES(int32_t, 2, 0, 1));
    write_npy("expected.npy", "<i8", "(2, 3)", VALUES(int64_t, 1, 0, 2, 2, 0, 1));
    ASSERT_PRINTS("akin search line q.fvecs -k 7 -o hits.ivecs", "");
    assert_files_match("hits.ivecs", "expected.ivecs");
    RUN("akin search line q.fvecs -k 7 --output hits.NPY");
    assert_files_match("hits.NPY", "expected.npy");
    RUN("cat q.fvecs | akin search line - --format fvecs -o piped.npy");
    assert_files_match("piped.npy", "expected.npy");

    write_npy("expected.npy", "<i8", "(2, 0)", "", 0);
    RUN("akin create empty --dim 1 && akin search empty q.fvecs -o hits.npy");
    assert_files_match("hits.npy", "expected.npy");
    write_npy("none.npy", "<f4", "(0, 1)", "", 0);
    write_npy("expected.npy", "<i8", "(0, 0)", "", 0);
    RUN("akin search line none.npy -o hits.npy");
    assert_files_match("hits.npy", "expected.npy");
}

TEST(text_files_hold_what_would_be_printed, .on = ON_CPU) {
    prepare();
    RUN("akin search line q.fvecs >table && akin search line q.fvecs --json >json");
    RUN("akin search line q.fvecs -o a.txt && cmp a.txt table");
    RUN("akin search line q.fvecs -o a.jsonl && cmp a.jsonl json");
    RUN("akin search line q.fvecs -o a.json && cmp a.json json");
    RUN("akin search line q.fvecs -o a.txt --json && cmp a.txt json");
    RUN("akin search line q.fvecs -o - | cmp - table");
    RUN("akin search line q.fvecs -o /dev/stdout | cmp - table");
}

TEST(a_replaced_file_keeps_its_mode_and_its_links, .on = ON_CPU) {
    prepare();
    RUN("echo old >real && chmod 640 real && ln -s real link");
    RUN("akin search line q.fvecs -o link && test -L link && grep -q distance real");
    RUN("umask 022 && akin search line q.fvecs -o new");
    ASSERT_PRINTS("stat -c %a real new", "640\n644\n");
}

TEST(a_failed_search_leaves_the_older_file, .on = ON_CPU) {
    prepare();
    write_many_queries(NAN);
    RUN("mkdir out && echo old >out/old.ivecs");
    shell_expect("akin search line many.f32 -o out/old.ivecs", 1);
    shell_expect("akin search line many.f32 -o out/new.ivecs", 1);
    ASSERT_COMPLAINS("ulimit -f 64; akin search line many.f32 -o out/old.ivecs", 1,
                     "cannot write out/old.ivecs: File too large");
    ASSERT_PRINTS("ls -A out; cat out/old.ivecs", "old.ivecs\nold\n");
    ASSERT_COMPLAINS("akin search line q.fvecs -o nowhere/a.npy", 1, "cannot write nowhere/a.npy");
    ASSERT_COMPLAINS("akin search line q.fvecs -o /dev/full", 1, "No space left");
}

TEST(an_interrupted_search_leaves_no_file, .on = ON_CPU) {
    prepare();
    RUN("mkdir out && mkfifo silent");
    pid_t akin = shell_start("exec akin search line silent -o out/hits.npy");
    shell_until("ls -A out | grep -q .");
    kill(akin, SIGINT);
    ck_assert_int_eq(test_wait(akin, true), 128 + SIGINT);
    ASSERT_PRINTS("ls -A out", "");
}

TEST(a_closed_pipe_ends_quietly, .on = ON_CPU) {
    prepare();
    write_many_queries(0);
    const test_output *output = RUN("(akin search line many.f32; echo $? >status) | head -n 1");
    ASSERT_CONTAINS(output->out, "query");
    ck_assert_str_eq(output->err, "");
    ASSERT_PRINTS("cat status", "0\n");
}

TEST(the_queries_are_never_overwritten, .on = ON_CPU) {
    prepare();
    RUN("cp q.fvecs q.txt && ln -s q.txt link.txt");
    ASSERT_COMPLAINS("akin search line q.txt --format fvecs -o link.txt", 2,
                     "overwrite the queries");
    RUN("cmp q.fvecs q.txt");
    ASSERT_COMPLAINS("akin search line q.fvecs -o hits.parquet", 2, "cannot write .parquet");
}
