/* The commands of docs/similarity.md. */
#include "protocol/common.h"
#include "tests/support/shell.h"
#include "tests/unit/vector_files.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TENSOR(name, shape, offsets) \
    "\"" name "\": {\"dtype\": \"F32\", \"shape\": " shape ", \"data_offsets\": " offsets "}"
#define GATE TENSOR("gate", "[2, 2]", "[0, 16]")
#define FIRST_EXPERT TENSOR("expert.0", "[1, 2]", "[16, 24]")
#define BLEND "{" TENSOR("expert.1", "[2, 2]", "[24, 40]") ", " GATE ", " FIRST_EXPERT "}  "

/* With BLEND as the header, this writes the model of the manual. */
static void write_model(const char *header) {
    uint64_t length = strlen(header);
    test_write_file(test_path("blend.safetensors"), &length, sizeof length);
    append_bytes("blend.safetensors", header, length);
    append_bytes("blend.safetensors", VALUES(float, 0, 0, 0, logf(3), 4, 4, 1, 0, 0, 1));
}

/* Rows 0 to 3 lie at 0, 1, 3 and 10. */
static void add_line(void) {
    write_npy("rows.npy", "<f4", "(4, 1)", VALUES(float, 0, 1, 3, 10));
    RUN("akin add line rows.npy --metric l2");
}

static void expect_array(const char *name, const char *shape, const float *values, size_t bytes) {
    size_t size;
    char *file = read_whole_file(test_path(name), &size);
    ck_assert(size > bytes && memmem(file, size - bytes, shape, strlen(shape)));
    ck_assert_uint_eq(size - bytes, 10 + (uint8_t)file[8]);
    const float *found = (const void *)(file + size - bytes);
    for (size_t i = 0; i < bytes / sizeof *values; i++)
        ck_assert_float_eq_tol(found[i], values[i], 1e-5f);
    free(file);
}

/* In a console block, each command, with its here-document if any, is followed by its output. */
TEST(the_manuals_examples_print_what_it_says, .on = ON_CPU) {
    size_t size, commands = 0;
    char *bytes = read_whole_file(test_source_path("docs/similarity.md"), &size);
    char *page = strndup(bytes, size);
    write_model(BLEND);
    for (char *at = page; (at = strstr(at, "\n$ ")); commands++) {
        char *end = strchr(at + 1, '\n');
        if (memcmp(end - strlen("'END'"), "'END'", strlen("'END'")) == 0)
            end = strstr(end, "\nEND\n") + strlen("\nEND");
        char *command = strndup(at + strlen("\n$ "), (size_t)(end - at) - 2);
        for (at = end; at[1] != '$' && at[1] != '`';)
            at = strchr(at + 1, '\n');
        char *expected = strndup(end + 1, (size_t)(at - end));
        ASSERT_PRINTS(command, expected);
        free(expected);
        free(command);
    }
    ck_assert_uint_gt(commands, 15);
    expect_array("scores.npy", "(1, 4)", VALUES(float, 0.993884f, 0.970143f, 0.911322f, 0));
    expect_array("recalled.npy", "(1, 3)", VALUES(float, 0, 0.3f, 0.9f));
    free(page);
    free(bytes);
}

TEST(pairs_are_read_as_people_write_them, .on = ON_CPU) {
    add_line();
    ASSERT_PRINTS("printf '\\357\\273\\2770,2\\r\\n\\r\\n\"3\",1' | akin pairs line - --json",
                  "{\"a\": 0, \"b\": 2, \"score\": 3}\n{\"a\": 3, \"b\": 1, \"score\": 9}\n");
    ASSERT_PRINTS("echo 2,3 | akin pairs line - --metric dot --json",
                  "{\"a\": 2, \"b\": 3, \"score\": 30}\n");
    ASSERT_PRINTS("yes 1,2 | head -200000 | akin pairs line - --json | uniq -c",
                  " 200000 {\"a\": 1, \"b\": 2, \"score\": 2}\n");
    ASSERT_COMPLAINS("printf '0,1\\n1,77\\n' | akin pairs line -", 1, "77");
    ASSERT_COMPLAINS("printf '0,1\\n1,2,3\\n' | akin pairs line -", 1, "line 2");
    RUN("echo '{\"id\": \"a,\\\"b\", \"vector\": [2]}' | akin add named - --metric dot");
    ASSERT_MENTIONS("echo '\"a,\"\"b\",\"a,\"\"b\"' | akin pairs named - --json", "\"score\": 4}");
}

TEST(every_row_of_the_drop_list_has_a_copy_that_stays, .on = ON_CPU) {
    add_line();
    ASSERT_PRINTS("akin dedupe line --threshold 2 --exclude 1 --json", "");
    ASSERT_PRINTS("akin dedupe line --threshold 2 --drop-list --json",
                  "{\"id\": 1, \"kept\": 0, \"score\": 1}\n");
    RUN("akin dedupe line --threshold 2 --drop-list -o copies && akin delete line @copies");
    ASSERT_PRINTS("akin export line - --no-vectors --no-attributes",
                  "{\"id\": 0}\n{\"id\": 2}\n{\"id\": 3}\n");
    RUN("printf '{\"id\": \"%s\", \"vector\": [1]}\\n' a @b ' c ' 007 | akin add named -");
    RUN("akin dedupe named --threshold 1 --drop-list | akin delete named @-");
    ASSERT_PRINTS("akin count named", "1\n");
    /* A table cuts so long an id, but the list must not. */
    RUN("printf '{\"id\": \"x%0900d\", \"vector\": [1]}\\n' 1 | akin add named -");
    ASSERT_PRINTS("akin dedupe named --threshold 1 --drop-list | wc -c", "902\n");
    ASSERT_COMPLAINS("akin dedupe named --threshold 95", 0, "no pair of these can score above 1");
    ASSERT_COMPLAINS("akin dedupe line", 2, "--threshold");
    ASSERT_COMPLAINS("akin dedupe line --threshold 1 --clusters --drop-list", 2, "--drop-list");
}

TEST(a_graph_goes_to_an_array, .on = ON_CPU) {
    add_line();
    RUN("akin graph line -k 2 -o graph.ivecs");
    ASSERT_PRINTS("od -An -v -td4 graph.ivecs | xargs", "2 1 2 2 0 2 2 1 0 2 2 1\n");
}

TEST(a_matrix_has_the_columns_that_pass, .on = ON_CPU) {
    add_line();
    RUN("printf '[2]\\n[-1]\\n' | akin matrix line - --exclude 1 -o out.npy --meta columns.jsonl");
    expect_array("out.npy", "(2, 3)", VALUES(float, 2, 1, 8, 1, 4, 11));
    ASSERT_PRINTS("cat columns.jsonl", "{\"id\": 0}\n{\"id\": 2}\n{\"id\": 3}\n");
    ASSERT_COMPLAINS("printf '[2]\\n[1, 1]\\n' | akin matrix line - -o out.npy", 1, "line 2");
    expect_array("out.npy", "(2, 3)", VALUES(float, 2, 1, 8, 1, 4, 11));
}

TEST(hopfield_writes_its_weights_too, .on = ON_CPU) {
    add_line();
    RUN("echo '[1]' | akin hopfield line - --beta 1.0986123 --only 0,1 -o out.npy "
        "--attention weights.npy --meta columns.jsonl");
    expect_array("out.npy", "(1, 1)", VALUES(float, 0.75f));
    expect_array("weights.npy", "(1, 2)", VALUES(float, 0.25f, 0.75f));
    ASSERT_PRINTS("cat columns.jsonl", "{\"id\": 0}\n{\"id\": 1}\n");
    ASSERT_COMPLAINS("akin hopfield line rows.npy -o out.npy", 2, "--beta");
    ASSERT_COMPLAINS("akin hopfield line rows.npy --beta 1 -o new.npy --attention ./new.npy", 2,
                     "the same file");
    ASSERT_MENTIONS("akin hopfield line rows.npy --beta 1 --settle --steps 1 -o out.npy --json",
                    "\"steps\": 1, \"settled\": false}");
}

TEST(a_reader_that_stops_early_still_gets_the_array, .on = ON_CPU) {
    add_line();
    RUN("yes '[1]' | head -20000 >many.jsonl && akin hopfield line many.jsonl --beta 1 -o all.npy "
        "--top 4");
    RUN("akin hopfield line many.jsonl --beta 1 --top 4 -o out.npy | head -1 && cmp out.npy "
        "all.npy");
    ASSERT_PRINTS("akin matrix line many.jsonl -o - | wc -c", "0\n");
}

TEST(fields_that_go_missing_are_pointed_out, .on = ON_CPU) {
    RUN("akin create c --field image:2 --field text:1");
    ASSERT_COMPLAINS("echo '{\"imgae\": [1, 0], \"text\": [1]}' | akin add c -", 1,
                     "lacks the field \"image\", but has another list as long");
    RUN("echo '{\"text\": [1]}' | akin add c -");
    ASSERT_COMPLAINS("echo '{\"id\": 0, \"image\": [0, 1]}' | akin update c -", 1, "is a field");
    ASSERT_COMPLAINS("echo '{\"id\": 0, \"vector\": [0, 1]}' | akin add c image=-", 1,
                     "replaced whole");
    RUN("echo '{\"id\": 0, \"text\": null}' | akin add c -");
    ASSERT_PRINTS("akin export c - | tee all.jsonl && akin add c all.jsonl",
                  "{\"id\": 0, \"image\": null, \"text\": null}\n");
}

TEST(fields_come_from_arrays_and_survive_an_export, .on = ON_CPU) {
    write_npy("a.npy", "<f4", "(2, 1)", VALUES(float, 1, 2));
    write_npy("b.npy", "|u1", "(2, 2)", VALUES(uint8_t, 3, 4, 5, 0));
    write_npy("short.npy", "<f4", "(1, 1)", VALUES(float, 1));
    RUN("akin add c a=a.npy b=b.npy --metric dot && echo '{\"b\": [1, 1], \"n\": 1}' | akin add c "
        "-");
    ASSERT_PRINTS("akin search c --vector a=1 --vector b=1,0 --weight a=10 -k 1 --json",
                  "{\"query\": 0, \"hits\": [{\"id\": 1, \"score\": 25}]}\n");
    ASSERT_PRINTS("akin search c a=a.npy b=b.npy -k 1 --json | cut -d' ' -f5,7",
                  "0, 26}]}\n1, 29}]}\n");
    RUN("akin export c all.jsonl && akin add d all.jsonl --field a:1:dot --field b:2:dot:u8");
    RUN("akin export d - | cmp - all.jsonl");
    ASSERT_COMPLAINS("akin add c a=short.npy b=b.npy", 1, "short.npy");
    ASSERT_COMPLAINS("akin search c --vector z=1", 1, "\"z\"");
    ASSERT_PRINTS("akin count c", "3\n");
}

TEST(fused_vectors_go_to_a_file_or_a_collection, .on = ON_CPU) {
    write_model(BLEND);
    write_npy("a.npy", "<f4", "(2, 1)", VALUES(float, 1, 0));
    write_npy("b.npy", "<f8", "(2, 2)", VALUES(double, 2, 8, 4, 4));
    RUN("akin model add mix blend.safetensors && akin fuse mix a.npy b.npy -o out.npy");
    expect_array("out.npy", "(2, 2)", VALUES(float, 3, 7, 2, 3));
    RUN("printf '{\"id\": \"x\"}\\n{\"id\": \"y\", \"n\": 1}\\n' >meta.jsonl");
    ASSERT_PRINTS("akin fuse mix a.npy b.npy --into c --meta meta.jsonl && akin get c y --json",
                  "{\"id\": \"y\", \"vector\": [2, 3], \"attributes\": {\"n\": 1}}\n");
    ASSERT_COMPLAINS("akin fuse mix a.npy b.npy --into new --field img", 0, "the fields img.");
    ASSERT_COMPLAINS("akin fuse mix b.npy a.npy -o out.npy", 1, "in the experts' order");
    ASSERT_MENTIONS("akin model list --json", "{\"name\": \"mix\", \"dims\": [1, 2], \"out\": 2,");
    ASSERT_PRINTS("akin model drop mix && akin model list --json", "");
}

static const char *const broken_models[][2] = {
    {"{" GATE "}", "cut or damaged"},
    {"{" GATE ", " FIRST_EXPERT ", " TENSOR("expert.2", "[2, 2]", "[24, 40]") "}", "expert.1"},
    {"{" GATE ", " FIRST_EXPERT ", " TENSOR("expert.1", "[4, 1]", "[24, 40]") "}", "4 x 1"},
    {"{" GATE ", " FIRST_EXPERT ", " TENSOR("expert.1", "[3, 2]", "[24, 40]") "}", "its bytes"},
    {"{" GATE ", " FIRST_EXPERT ", " TENSOR("expert.1", "[4]", "[24, 40]") "}", "1 dimensions"},
    {"{" GATE ", " FIRST_EXPERT ", " TENSOR("expert.1", "[2, 2]", "[40, 24]") "}", "data_offsets"},
    {"{" GATE, "in the header"},
    {"PK", "not a .safetensors file"},
};

TEST(a_broken_model_is_refused_with_its_cause, .on = ON_CPU, .loops = AKIN_COUNT(broken_models)) {
    write_model(broken_models[_i][0]);
    ASSERT_COMPLAINS("akin model add mix blend.safetensors", 1, broken_models[_i][1]);
    ASSERT_PRINTS("akin model list --json", "");
}
