#include "tests/support/small.h"

#include "tests/support/test.h"

#include <math.h>

akin_status small_try_add(akin_client *client, const char *name, akin_metric metric, akin_type type,
                          akin_matrix rows, akin_error *err) {
    akin_create_options create = AKIN_INIT(akin_create_options, .metric = metric, .type = type);
    akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    return akin_add(client, name, &rows, &options, NULL, err);
}

void small_add(akin_client *client, const char *name, akin_metric metric, akin_type type,
               size_t rows, size_t dim, const float *values) {
    akin_error err;
    akin_matrix matrix = {AKIN_F32, rows, dim, values};
    ASSERT_OK(small_try_add(client, name, metric, type, matrix, &err));
}

akin_hits *small_search(akin_client *client, const char *name, akin_matrix queries, size_t k) {
    akin_error err;
    akin_hits *hits;
    akin_search_options options = AKIN_INIT(akin_search_options, .k = k);
    ASSERT_OK(akin_search(client, name, &queries, &options, &hits, &err));
    ck_assert_uint_eq(akin_hits_queries(hits), queries.rows);
    return hits;
}

void small_expect_hits(const akin_hits *hits, size_t query, size_t count, const int64_t *ids,
                       const float *scores) {
    if (akin_hits_count(hits, query) != count)
        ck_abort_msg("query %zu has %zu hits, not %zu", query, akin_hits_count(hits, query), count);
    for (size_t i = 0; i < count; i++) {
        int64_t id = akin_hits_ids(hits, query)[i];
        float score = akin_hits_scores(hits, query)[i];
        if (id != ids[i] || score != scores[i] || signbit(score) != signbit(scores[i]))
            ck_abort_msg("query %zu, hit %zu is row %ld at %.9g, not row %ld at %.9g", query, i, id,
                         score, ids[i], scores[i]);
    }
}

void small_expect(akin_client *client, const char *name, size_t dim, const float *query, size_t k,
                  size_t count, const int64_t *ids, const float *scores) {
    akin_hits *hits = small_search(client, name, (akin_matrix){AKIN_F32, 1, dim, query}, k);
    small_expect_hits(hits, 0, count, ids, scores);
    akin_hits_free(hits);
}

int64_t small_status(akin_client *client, const char *map, const char *key) {
    akin_error err;
    akin_value *status;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    const akin_value *value = akin_value_get(akin_value_get(status, map), key);
    ck_assert_int_eq(akin_value_kind_of(value), AKIN_VALUE_INT);
    int64_t number = akin_value_int(value);
    akin_value_free(status);
    return number;
}
