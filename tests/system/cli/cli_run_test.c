/* akin run and akin kernels, through the daemon. */
#include "protocol/common.h"
#include "tests/support/shell.h"
#include "tests/unit/vector_files.h"

#include <math.h>
#include <stdio.h>

#define EMBED \
    "akin run masked_mean_pool tokens.npy mask.npy --then gemm w.npy --param trans_b=true "

/* On these inputs, EMBED gives [4, 4] and [1, 10]. */
static void write_inputs(void) {
    write_npy("x.npy", "<f4", "(2, 3)", VALUES(float, 1, -2, 3, -4, 5, -60));
    write_npy("tokens.npy", "<f4", "(2, 2, 2)", VALUES(float, 1, 2, 3, 6, 5, 1, 99, 99));
    write_npy("mask.npy", "<i4", "(2, 2)", VALUES(int32_t, 1, 1, 1, 0));
    write_npy("w.npy", "<f4", "(2, 2)", VALUES(float, 0, 1, 2, 0));
}

TEST(steps_take_files_results_and_their_own_parameters, .on = ON_EVERY_BACKEND) {
    write_inputs();
    ASSERT_PRINTS(EMBED "--json",
                  "{\"type\": \"f32\", \"shape\": [2, 2], \"values\": [[4, 4], [1, 10]]}\n");
    ASSERT_PRINTS("akin run relu x.npy --then sub x.npy",
                  "f32 [2, 3]\n[[ 0,  2,  0],\n [ 4,  0, 60]]\n");
    ASSERT_PRINTS("akin run relu - --then sub - @1 --then sum <x.npy", "f32 []\n-66\n");
    ASSERT_PRINTS("cp x.npy @x; akin run mul --param other=.5 @@x --then sum --param axis=0 --then "
                  "max @1 --param axis=-1 --then sum @2 --then add @3 @4",
                  "f32 [2]\n[-27, -26]\n");
    ASSERT_PRINTS(EMBED "--dry", "f32 [2, 2]\n");
    ASSERT_PRINTS("akin run fill --param 'shape=(2, 0, 3)' --param type=i8 --dry --json",
                  "{\"type\": \"i8\", \"shape\": [2, 0, 3]}\n");
    ASSERT_MENTIONS(EMBED "--profile -n 2", "\n   2  gemm ");
    ASSERT_MENTIONS(EMBED "--profile --json -o out.npy", "[2, 2], \"seconds\": [");
}

TEST(a_number_is_a_file_only_if_there_is_one, .on = ON_CPU) {
    write_inputs();
    ASSERT_COMPLAINS("akin run mul x.npy 2", 1, "such as --param other=2\n");
    ASSERT_COMPLAINS("akin run mul x.npy 2.npy", 1, "cannot open 2.npy");
    ASSERT_PRINTS("cp x.npy 2; akin run mul x.npy 2 --dry", "f32 [2, 3]\n");
}

TEST(every_kind_of_value_is_printed, .on = ON_CPU) {
    write_npy("odd.npy", "<f4", "(4,)", VALUES(float, -NAN, -INFINITY, 0.1f, 1e30f));
    write_npy("z.npy", "<c16", "(1,)", VALUES(double, 0.1, -2));
    write_npy("i.npy", "<i8", "(1,)", VALUES(int64_t, INT64_MAX));
    static const char *const cases[][2] = {
        {"reshape odd.npy --param shape=4", "f32 [4]\n[  nan,  -inf,   0.1, 1e+30]\n"},
        {"cast odd.npy --param type=f16 --json", "[\"nan\", \"-inf\", 0.099975586, \"inf\"]}"},
        {"gt odd.npy --param other=-inf --json", "[false, false, true, true]}"},
        {"reshape z.npy --param 'shape=[]'", "c128 []\n0.1-2i\n"},
        {"transpose z.npy --json", "[[0.1, -2.0]]}"},
        {"transpose i.npy --json", "[9223372036854775807]}"},
        {"fill --param shape=2000000000,0 --json", "\"values\": []}"},
        {"fill --param shape=2,1,2", "[[[0, 0]],\n\n [[0, 0]]]\n"},
        {"fill --param shape=7,200 | tail -4", " ...,\n [0, 0, 0, ..., 0, 0, 0],\n"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        char script[128];
        snprintf(script, sizeof script, "akin run %s", cases[i][0]);
        ASSERT_MENTIONS(script, cases[i][1]);
    }
}

TEST(a_result_is_written_as_numpy_would, .on = ON_CPU) {
    static const struct {
        const char *params, *descr, *shape, *bytes;
        size_t size;
    } cases[] = {
        {"type=f16 --param 'shape=[]'", "<f2", "()", "\0\x3C", 2},
        {"type=bool --param shape=2", "|b1", "(2,)", "\1\1", 2},
        {"type=bf16 --param shape=1,1,1", "<f4", "(1, 1, 1)", "\0\0\x80\x3F", 4},
        {"type=c64 --param shape=1,1,1,1,1,1,1,1", "<c8", "(1, 1, 1, 1, 1, 1, 1, 1)",
         "\0\0\x80\x3F\0\0\0\0", 8},
        {"type=i64 --param shape=0,3", "<i8", "(0, 3)", "", 0},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        char script[256];
        write_npy("expected.npy", cases[i].descr, cases[i].shape, cases[i].bytes, cases[i].size);
        snprintf(script, sizeof script,
                 "f() { akin run fill --param value=1 --param %s \"$@\"; }\n"
                 "f -o out.npy && cmp out.npy expected.npy && f -o - --json | cmp - expected.npy",
                 cases[i].params);
        RUN(script);
    }
    ASSERT_COMPLAINS("akin run reul -o out.npy", 1, "reul");
    RUN("cmp out.npy expected.npy");
}

TEST(a_result_is_added_and_searched_for, .on = ON_EVERY_BACKEND) {
    write_inputs();
    test_write_text(test_path("meta.csv"), "id,lang\na,en\nb,de\n");
    ASSERT_COMPLAINS(EMBED "--into docs --meta meta.csv --metric l2", 0,
                     "Added 2 rows to docs, a new collection: dimension 2, l2, f32.");
    ASSERT_PRINTS("akin get docs b --json",
                  "{\"id\": \"b\", \"vector\": [1, 10], \"attributes\": {\"lang\": \"de\"}}\n");
    ASSERT_PRINTS(EMBED "--search docs -k 1 --json --no-attributes",
                  "{\"query\": 0, \"hits\": [{\"id\": \"a\", \"score\": 0}]}\n"
                  "{\"query\": 1, \"hits\": [{\"id\": \"b\", \"score\": 0}]}\n");
    RUN(EMBED "-o q.npy; for how in '--exclude a' '--threshold 1'; do akin search docs q.npy $how "
              "-o a.csv && " EMBED
              "--search docs $how -o b.csv && cmp a.csv b.csv || exit 1; done");
    ASSERT_MENTIONS(EMBED "--into docs --meta meta.csv --replace-where '{}' --json",
                    "\"rows\": 2}");
    ASSERT_COMPLAINS(EMBED "--then cast --param type=f16 --into halves", 0, "cosine, f16.");

    RUN("akin create clips --field image:3 --field text:2:dot");
    ASSERT_COMPLAINS(EMBED "--into clips", 1, "give one --field");
    ASSERT_MENTIONS(EMBED "--into clips --field text --json", "\"added\": 2, \"first_id\": 0");
    ASSERT_MENTIONS(EMBED "--search clips --field text --weight text=2 -k 1 --json",
                    "{\"id\": 1, \"score\": 202}");
}

TEST(a_new_collection_gets_the_field_that_is_named, .on = ON_CPU) {
    write_inputs();
    ASSERT_COMPLAINS("akin run cast x.npy --param type=f16 --into ours --field img --metric l2", 0,
                     "a new collection with the fields img.");
    RUN("akin add added img=x.npy --type f16 --metric l2");
    RUN("f() { akin info $1 --json | grep -o '\"fields\": [^]]*'; }; f ours >a && f added | cmp - "
        "a");
    ASSERT_COMPLAINS("akin run relu x.npy --into new --field a --field b", 1, "give one --field");
    ASSERT_COMPLAINS("akin run relu x.npy --into new --field 'a b'", 1, "field");
    ASSERT_COMPLAINS("akin info new", 1, "no collection");
}

TEST(the_first_file_gives_its_ids, .on = ON_CPU) {
    test_write_text(test_path("rows.jsonl"), "{\"id\": \"a\", \"vector\": [-1, 2], \"n\": 1}\n"
                                             "{\"id\": \"b\", \"vector\": [3, -4]}\n");
    RUN("akin run relu rows.jsonl --into docs");
    ASSERT_PRINTS("akin get docs a --json",
                  "{\"id\": \"a\", \"vector\": [0, 2], \"attributes\": {\"n\": 1}}\n");
    ASSERT_MENTIONS("akin run relu rows.jsonl --search docs -k 1 --json",
                    "{\"query\": \"b\", \"hits\": [{\"id\": \"b\"");
    ASSERT_MENTIONS("akin run mean rows.jsonl --param axis=0 --search docs --json",
                    "{\"query\": 0,");
    ASSERT_COMPLAINS("akin run mean rows.jsonl --param axis=0 --into docs", 1,
                     "rows.jsonl has ids or attributes for 2 rows, but the result has 1");
    ASSERT_COMPLAINS("echo '{\"id\": \"c\"}' | akin run relu rows.jsonl --into new --meta -", 1,
                     "row for row. No rows were stored");
    ASSERT_COMPLAINS(
        "echo '{\"vector\": [1, 2], \"only\": [\"a\"]}' | akin run relu - --search docs", 1,
        "a query's own \"only\"");
    ASSERT_COMPLAINS("akin run sum rows.jsonl --into new", 1, "the result is f64 [], but --into");
    ASSERT_COMPLAINS("akin info new", 1, "no collection");
}

TEST(an_archives_arrays_are_named_after_a_colon, .on = ON_CPU) {
    write_inputs();
    write_npy("ids.npy", "<i8", "(2,)", VALUES(int64_t, 7, 9));
    write_npy("b:0.npy", "<f4", "(3, 1)", VALUES(float, 1, 2, 3));
    ZIP("ZIP_STORED", "tokens.npy mask.npy ids.npy b:0.npy");
    ASSERT_COMPLAINS("akin run relu a.npz", 1, ": tokens [2, 2, 2], mask [2, 2], b:0 [3, 1]\n");
    ASSERT_COMPLAINS("akin run relu a.npz:tokns", 1, "no array \"tokns\"; there are tokens [2,");
    ASSERT_COMPLAINS("akin run relu b.npz:tokens", 1, "cannot open b.npz:tokens");
    ASSERT_COMPLAINS("akin run relu x.npy:tokens", 1, "x.npy is read as npy, which has no name");
    ASSERT_PRINTS("akin run masked_mean_pool a.npz:tokens a.npz:mask 2>&1",
                  "f32 [2, 2]\n[[2, 4],\n [5, 1]]\n");
    RUN("akin run masked_mean_pool a.npz a.npz:mask --vector-column tokens --into docs");
    ASSERT_MENTIONS("akin get docs 9 --json", "\"vector\": [5, 1]");
    ASSERT_PRINTS("akin run transpose a.npz:b:0", "f32 [1, 3]\n[[1, 2, 3]]\n");
    ASSERT_COMPLAINS("akin run relu a.npz:b:0 --into new", 1, "one id for each of the 3 rows");
    ASSERT_PRINTS("cp x.npy a.npz:mask; akin run relu a.npz:mask --dry", "f32 [2, 3]\n");

    static const char header[] =
        "{\"tokens\":{\"dtype\":\"F32\",\"shape\":[1,2,1],\"data_offsets\":[0,8]},"
        "\"mask\":{\"dtype\":\"BOOL\",\"shape\":[1,2],\"data_offsets\":[8,10]}}";
    append_bytes("m.safetensors", VALUES(uint64_t, sizeof header - 1));
    append_bytes("m.safetensors", header, sizeof header - 1);
    append_bytes("m.safetensors", VALUES(float, 3, 5));
    append_bytes("m.safetensors", "\0\1", 2);
    ASSERT_COMPLAINS("akin run relu m.safetensors", 1, ": tokens [1, 2, 1], mask [1, 2]\n");
    ASSERT_PRINTS("akin run masked_mean_pool m.safetensors:tokens m.safetensors:mask",
                  "f32 [1, 1]\n[[5]]\n");
}

TEST(the_daemons_kernels_are_listed, .on = ON_EVERY_BACKEND) {
    ASSERT_MENTIONS("akin kernels | tr -s ' '", "\ngemm builtin a b [c] ");
    ASSERT_MENTIONS("akin kernels gemm", "trans_b: switch (default: false)");
    ASSERT_MENTIONS("akin kernels --json", "\"warnings\": [");
}

TEST(wrong_usage_is_explained_before_connecting) {
    static const char *const cases[][2] = {
        {"akin run", "run needs KERNEL"},
        {"akin run --then relu add a", "--then goes after the first KERNEL"},
        {"akin run relu a --then", "--then needs a value"},
        {"akin run relu @1", "step 1 cannot take @1"},
        {"akin run relu a --then add @0", "they count from 1"},
        {"akin run relu a --then add @2", "step 2 cannot take @2"},
        {"akin run relu @a", "write @@a"},
        {"akin run sum a --param axis", "such as axis=0"},
        {"akin run sum a --param axis=", "such as axis=0"},
        {"akin run sum a --param axis=0 --param axis=1", "axis is given twice"},
        {"akin run fill --param shape=2,x", "integers between commas"},
        {"akin run fill --param 'shape=[2'", "integers between commas"},
        {"akin run fill --param value=0,5.5", "integers between commas"},
        {"akin run add $(seq 17)", "up to 16 inputs"},
        {"akin run add $(seq 16) --then add 17", "up to 16 files"},
        {"akin run relu a $(yes -- '--then relu' | head -32)", "up to 31 times"},
        {"akin run relu a -o b.csv", "writes .npy here"},
        {"touch a.npy; akin run relu a.npy -o ./a.npy", "would overwrite the inputs"},
        {"akin run relu a --into b --search c", "either --into or --search"},
        {"akin run relu a --dry -o b.npy", "either --dry or --output"},
        {"akin run relu a -k 3", "-k goes with --search"},
        {"akin run relu a --search b --type f16", "--type goes with --into"},
        {"akin run relu a -n 3", "--times goes with --profile"},
        {"akin run relu a --profile -n 1001", "up to 1000"},
        {"akin run relu - --into b --meta -", "standard input"},
    };
    for (size_t i = 0; i < AKIN_COUNT(cases); i++)
        ASSERT_COMPLAINS(cases[i][0], 2, cases[i][1]);
}
