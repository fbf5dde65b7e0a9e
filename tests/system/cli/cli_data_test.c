/* Real, published data through the command line. */
#include "protocol/common.h"
#include "tests/support/shell.h"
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

/* The sizes, the last rows and the sums are as NumPy, pandas and safetensors read them. */
static const struct {
    const char *name, *reading;
    size_t rows, dim;
    const char *last_row;
    double sum;
} samples[] = {
    {"formats/win64python2.npy", "as npy", 1, 2, "{\"id\": 0, \"vector\": [1, 1]}", 2},
    {"formats/anserini_ada002_queries.jsonl", "ids in \"qid\"", 2, 1536,
     "{\"id\": 867490, \"vector\": [", -2.177557360130777},
    {"formats/anserini_cosdpr_queries.jsonl", "JSON Lines", 2, 768, "{\"id\": \"2\", \"vector\": [",
     0.04549974328256212},
    {"formats/openai_cookbook_style.csv", "vectors in \"embeddings\"; no ids", 50, 1536,
     "\"n_tokens\": 497}", -53.94800869657915},
    {"formats/model2vec_float16.safetensors", "safetensors", 29528, 2, "[-9.03125, -18.65625]",
     -822.1952894330025},
    {"formats/model2vec_vocab-quantized.safetensors", "the other tensors left out", 128, 64,
     "[-0.19071537, -2.2479618, ", 4.6645467591588385e-05},
    {"formats/test_glove.txt", "GloVe", 76, 50, "\"into\", \"vector\": [0.66749, -0.41321, ",
     63.163756277717766},
    {"formats/lee_fasttext.vec", "fastText", 1762, 10, "\"hundred\", \"vector\": [-0.57144, ",
     -2523.5123581186454},
    {"formats/euclidean_vectors.bin", "binary word2vec", 2747, 10,
     "\"fly\", \"vector\": [0.700036, 0.83025765, ", 2030.2751170008687},
    {"sift/siftsmall_learn_256pts.fbin", "as fbin", 256, 128, "[48, 30, ", 916008},
};

TEST(files_of_other_tools_are_read, .on = ON_CPU, .needs_data = true,
     .loops = AKIN_COUNT(samples)) {
    const size_t rows = samples[_i].rows, dim = samples[_i].dim;
    export_data_path(samples[_i].name);
    ASSERT_COMPLAINS("akin add docs \"$DATA\"", 0, samples[_i].reading);
    ASSERT_MENTIONS("akin export docs a.fvecs && akin export docs - | tail -1",
                    samples[_i].last_row);
    size_t size;
    float *values = read_whole_file(test_path("a.fvecs"), &size);
    ck_assert_uint_eq(size, rows * (1 + dim) * sizeof *values);
    double sum = 0;
    for (size_t i = 0; i < size / sizeof *values; i++)
        sum += i % (1 + dim) ? values[i] : 0;
    ck_assert_double_eq_tol(sum, samples[_i].sum, 1e-9);
    free(values);
    if (!strstr(samples[_i].name, ".fbin"))
        RUN("gzip -1 <\"$DATA\" | akin add piped - && akin export piped b.fvecs && "
            "cmp a.fvecs b.fvecs");
}

TEST(a_pickled_array_is_explained, .on = ON_CPU, .needs_data = true) {
    export_data_path("formats/py3-objarr.npy");
    ASSERT_COMPLAINS("akin add docs \"$DATA\"", 1, "pickled");
}
