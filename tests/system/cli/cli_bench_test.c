#include "tests/support/shell.h"
#include "tests/unit/vector_files.h"

#include <signal.h>
#include <stdlib.h>

#define QUICK " --seconds 0 --batch 1,5"

static double number_after(const char *json, const char *key) {
    const char *at = strstr(json, key);
    ck_assert_msg(at, "%s is not in %s", key, json);
    return strtod(at + strlen(key), NULL);
}

TEST(bench_reports_each_batch_and_cleans_up, .on = ON_EVERY_BACKEND) {
    const char *json = RUN("akin bench --rows 300 --dim 33 --metric l2 -k 4 --json" QUICK)->out;
    ASSERT_CONTAINS(json, "{\"batch\": 1, \"k\": 4, \"rows\": 300, \"dim\": 33, \"type\": \"f16\", "
                          "\"metric\": \"l2\", \"backend\": \"");
    ASSERT_CONTAINS(json, "}\n{\"batch\": 5, ");
    ASSERT_CONTAINS(json, "\"device\": \"");
    double median = number_after(json, "\"median_ms\": ");
    ck_assert_double_gt(median, 0);
    ck_assert_double_ge(number_after(json, "\"p99_ms\": "), median);
    ck_assert_double_gt(number_after(json, "\"queries_per_second\": "), 0);
    ASSERT_PRINTS("akin list --json", "");
}

TEST(bench_generates_rows_that_every_type_can_hold, .on = ON_CPU) {
    ASSERT_PRINTS("for type in f32 f16 bf16 f8 i8 u8; do akin bench --rows 2000 --dim 64 "
                  "--type $type" QUICK " | sed -n 's/, cosine.*//p'; done",
                  "2,000 x 64 f32\n2,000 x 64 f16\n2,000 x 64 bf16\n"
                  "2,000 x 64 f8\n2,000 x 64 i8\n2,000 x 64 u8\n");
}

TEST(bench_takes_a_collection_and_real_queries, .on = ON_CPU) {
    write_npy("a.npy", "|u1", "(3, 2)", "\1\2\3\4\5\6", 6);
    RUN("akin add docs a.npy");
    ASSERT_MENTIONS("akin bench docs --queries a.npy" QUICK, "3 x 2 u8, cosine, k = 10, on cpu");
    ASSERT_MENTIONS("akin info docs", "rows     3\n");
    ASSERT_MENTIONS("akin bench --rows 9 --queries a.npy" QUICK, "9 x 2 f16");

    write_npy("huge.npy", "<f4", "(2,)", VALUES(float, 1, 1e20f));
    ASSERT_COMPLAINS("akin bench --rows 9 --queries huge.npy" QUICK, 1, "column 1");
    ASSERT_PRINTS("akin list --json | cut -d, -f1", "{\"name\": \"docs\"\n");
    write_npy("none.npy", "<f4", "(0, 2)", "", 0);
    ASSERT_COMPLAINS("akin bench docs --queries none.npy", 1, "has no rows");
    write_npy("narrow.npy", "<f4", "(1,)", VALUES(float, 1));
    ASSERT_COMPLAINS("akin bench docs --queries narrow.npy", 1, "has dimension 1");
    ASSERT_COMPLAINS("akin bench other", 1, "no collection named \"other\"");
}

TEST(bench_gives_the_queries_their_filters_in_turn, .on = ON_CPU) {
    write_npy("a.npy", "|u1", "(3, 2)", "\1\2\3\4\5\6", 6);
    RUN("akin add docs a.npy");
    RUN("printf '{\"n\": 1}\\r\\n\\n{\"n\": 2}' > two.jsonl");
    ASSERT_MENTIONS("akin bench docs --filters two.jsonl --clients 3 --json" QUICK, "\"batch\": 5");

    /* Five calls are made, so the filter that the daemon refuses shows how far they get. */
    RUN("(yes '{}' | head -9; echo '{\"n\": {\"$odd\": 1}}') > ten.jsonl");
    RUN("akin bench docs --filters ten.jsonl --seconds 0 --batch 1");
    ASSERT_COMPLAINS("akin bench docs --filters ten.jsonl --seconds 0 --batch 2", 1, "$odd");
    ASSERT_COMPLAINS("akin bench docs --filters ten.jsonl --seconds 0 --batch 1 --clients 2", 1,
                     "$odd");

    ASSERT_COMPLAINS("printf '{}\\n{n' | akin bench docs --filters -", 1, "line 2");
    ASSERT_COMPLAINS("akin bench docs --filters /dev/null", 1, "has no filters");
    ASSERT_COMPLAINS("akin bench docs --filters two.jsonl --where {}", 2, "--filters");
}

TEST(an_interrupted_bench_drops_its_collection, .on = ON_CPU) {
    pid_t akin = shell_start("exec akin bench --rows 100 --dim 8 --seconds 1000");
    shell_until("akin list --json | grep -q '\"ephemeral\": true'");
    kill(akin, SIGINT);
    ck_assert_int_eq(test_wait(akin, true), 128 + SIGINT);
    ASSERT_PRINTS("akin list --json", "");
}
