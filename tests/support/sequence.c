#include "tests/support/sequence.h"

#include <stdlib.h>

static const akin_create_options l2 = AKIN_INIT(akin_create_options, .metric = AKIN_L2);
const akin_write_options test_create_l2 = AKIN_INIT(akin_write_options, .create = &l2);

akin_matrix test_sequence_in(void *memory, size_t first, size_t rows, size_t dim) {
    float *values = memset(memory, 0, rows * dim * sizeof *values);
    for (size_t i = 0; i < rows; i++)
        values[i * dim] = values[i * dim + dim - 1] = (float)(first + i);
    return (akin_matrix){AKIN_F32, rows, dim, values};
}

akin_matrix test_sequence(size_t first, size_t rows, size_t dim) {
    void *memory = malloc(rows * dim * sizeof(float) + 1);
    ck_assert(memory);
    return test_sequence_in(memory, first, rows, dim);
}

void test_sequence_free(akin_matrix *sequence) {
    free((void *)sequence->data);
    sequence->data = NULL;
}

void test_add_sequence(akin_client *client, size_t rows, size_t dim) {
    akin_matrix sequence = test_sequence(0, rows, dim);
    akin_write_result result = {.size = sizeof result};
    akin_error err;
    ASSERT_OK(akin_add(client, "sequence", &sequence, &test_create_l2, &result, &err));
    ck_assert(result.first_id == 0 && result.added == rows && result.rows == rows);
    test_sequence_free(&sequence);
}

bool test_found_themselves(akin_hits *hits, size_t first, size_t rows, size_t k) {
    bool found = akin_hits_queries(hits) == rows;
    for (size_t i = 0; found && i < rows; i++) {
        const float *scores = akin_hits_scores(hits, i);
        found = akin_hits_count(hits, i) == k && scores[0] == 0 &&
                akin_hits_ids(hits, i)[0] == (int64_t)(first + i);
        for (size_t j = 1; found && j < k; j++)
            found = scores[j] > 0 && scores[j] >= scores[j - 1];
    }
    akin_hits_free(hits);
    return found;
}

void test_search_sequence(akin_client *client, size_t first, size_t rows, size_t dim) {
    akin_search_options options = AKIN_INIT(akin_search_options, .k = 1);
    akin_matrix queries = test_sequence(first, rows, dim);
    akin_hits *hits = NULL;
    akin_error err;
    ASSERT_OK(akin_search(client, "sequence", &queries, &options, &hits, &err));
    ck_assert_msg(test_found_themselves(hits, first, rows, 1), "%zu rows from %zu", rows, first);
    test_sequence_free(&queries);
}

int64_t test_rows_in(akin_client *client, const char *name) {
    akin_value *info = NULL;
    akin_error err;
    akin_status status = akin_info(client, name, &info, &err);
    if (status == AKIN_NOT_FOUND)
        return -1;
    ASSERT_OK(status);
    int64_t rows = akin_value_int(akin_value_get(info, "rows"));
    akin_value_free(info);
    return rows;
}

size_t test_shared_bytes(akin_client *client) {
    akin_value *status = NULL;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    int64_t bytes = akin_value_int(akin_value_get(akin_value_get(status, "memory"), "shared"));
    akin_value_free(status);
    return (size_t)bytes;
}
