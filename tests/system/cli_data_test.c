/* Real, published data through the command line. */
#include "protocol/common.h"
#include "tests/system/shell.h"
#include "tests/unit/vector_files.h"

#include <stdio.h>
#include <stdlib.h>

/* Scripts run in another folder, where a relative $AKIN_TEST_DATA would lead nowhere. */
static void export_data_path(const char *name) {
    char *path = realpath(test_data_path(name), NULL);
    ck_assert_msg(path, "%s is missing", test_data_path(name));
    setenv("DATA", path, true);
    free(path);
}

TEST(sift_gives_the_published_neighbours, .on = ON_EVERY_BACKEND, .needs_data = true) {
    const size_t queries = 100, k = 10, published_k = 100;
    export_data_path("sift");
    RUN("akin add sift \"$DATA/siftsmall_base.bvecs\" --metric l2");
    RUN("akin search sift \"$DATA/siftsmall_query.fvecs\" -k 10 -o hits.ivecs");

    size_t size, published_size;
    int32_t *hits = read_whole_file(test_path("hits.ivecs"), &size);
    int32_t *published =
        read_whole_file(test_data_path("sift/siftsmall_groundtruth.ivecs"), &published_size);
    ck_assert_uint_eq(size, queries * (1 + k) * sizeof *hits);
    ck_assert_uint_eq(published_size, queries * (1 + published_k) * sizeof *hits);
    for (size_t query = 0; query < queries; query++)
        ck_assert_mem_eq(hits + query * (1 + k) + 1, published + query * (1 + published_k) + 1,
                         k * sizeof *hits);
    free(hits);
    free(published);
}

static const struct {
    const char *name;
    size_t rows, row_bytes;
} embeddings[] = {
    {"embeddings/bge_m3_1024_novels.npy", 1000, 4096},
    {"embeddings/clip_text_512_lvis.npy", 1203, 1024},
    {"embeddings/minilm_384_emoji.npy", 1874, 1536},
};

/* Where a row has copies, the earliest wins the tie. */
TEST(embeddings_find_their_own_rows_first, .on = ON_EVERY_BACKEND, .needs_data = true,
     .loops = AKIN_COUNT(embeddings)) {
    const size_t count = embeddings[_i].rows, row_bytes = embeddings[_i].row_bytes;
    size_t size;
    char *file = read_whole_file(test_data_path(embeddings[_i].name), &size);
    const char *rows = file + size - count * row_bytes;
    export_data_path(embeddings[_i].name);
    const char *line =
        RUN("akin add docs \"$DATA\" && akin search docs \"$DATA\" -k 1 --json")->out;

    for (size_t query = 0; query < count; query++) {
        size_t first = 0;
        while (memcmp(rows + first * row_bytes, rows + query * row_bytes, row_bytes) != 0)
            first++;
        char expected[128];
        int length =
            snprintf(expected, sizeof expected,
                     "{\"query\": %zu, \"hits\": [{\"id\": %zu, \"score\": 1}]}\n", query, first);
        ck_assert_msg(strncmp(line, expected, (size_t)length) == 0, "%.70s is not %s", line,
                      expected);
        line += length;
    }
    ck_assert_str_eq(line, "");
    free(file);
}

TEST(files_of_other_tools_are_read_or_explained, .on = ON_EVERY_BACKEND, .needs_data = true) {
    export_data_path("");
    ASSERT_PRINTS("akin add old \"$DATA/formats/win64python2.npy\" --metric dot && "
                  "akin search old --vector 1,10 --json",
                  "{\"query\": 0, \"hits\": [{\"id\": 0, \"score\": 11}]}\n");
    ASSERT_MENTIONS(
        "akin add ada \"$DATA/formats/anserini_ada002_queries.jsonl\" && akin get ada 1 --json",
        "\"qid\": ");
    static const char *const refused[][2] = {
        {"formats/py3-objarr.npy", "pickled"},
        {"formats/openai_cookbook_style.csv", "CSV"},
        {"formats/model2vec_float16.safetensors", "a safetensors file"},
        {"formats/test_glove.txt", "text"},
        {"formats/euclidean_vectors.bin", "--format"},
        {"sift/siftsmall_learn_256pts.fbin", "DiskANN"},
    };
    for (size_t i = 0; i < AKIN_COUNT(refused); i++) {
        export_data_path(refused[i][0]);
        ASSERT_COMPLAINS("akin add docs \"$DATA\"", 1, refused[i][1]);
    }
}
