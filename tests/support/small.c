#include "tests/support/small.h"

#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>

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

akin_status small_try_upsert(akin_client *client, akin_metric metric, const akin_ids *ids,
                             size_t dim, const float *values, const char *const *attributes,
                             akin_error *err) {
    akin_create_options create = AKIN_INIT(akin_create_options, .metric = metric);
    akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    akin_rows rows = AKIN_INIT(akin_rows, .vectors = {AKIN_F32, ids->count, dim, values},
                               .ids = ids, .attributes = attributes);
    return akin_upsert(client, "c", &rows, &options, NULL, err);
}

void small_upsert(akin_client *client, akin_metric metric, const akin_ids *ids, size_t dim,
                  const float *values, const char *const *attributes) {
    akin_error err;
    ASSERT_OK(small_try_upsert(client, metric, ids, dim, values, attributes, &err));
}

const char *small_format_hits(const akin_hits *hits, size_t query) {
    static char text[4096];
    text[0] = 0;
    FILE *stream = fmemopen(text, sizeof text, "w");
    for (size_t i = 0; i < akin_hits_count(hits, query); i++) {
        fputs(i ? " " : "", stream);
        if (akin_hits_ids(hits, query))
            fprintf(stream, "%ld", akin_hits_ids(hits, query)[i]);
        else
            fputs(akin_hits_string_id(hits, query, i), stream);
        fprintf(stream, "=%g", akin_hits_scores(hits, query)[i]);
    }
    fclose(stream);
    return text;
}

const char *small_find(akin_client *client, size_t dim, const float *query,
                       const akin_search_options *options) {
    akin_error err;
    akin_hits *hits;
    akin_matrix one = {AKIN_F32, 1, dim, query};
    ASSERT_OK(akin_search(client, "c", query ? &one : NULL, options, &hits, &err));
    const char *text = small_format_hits(hits, 0);
    akin_hits_free(hits);
    return text;
}

uint64_t small_count(akin_client *client, const char *where) {
    akin_error err;
    uint64_t count;
    ASSERT_OK(akin_count(client, "c", FILTER(.where = where), &count, &err));
    return count;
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
