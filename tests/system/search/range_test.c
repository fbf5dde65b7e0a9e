/* Searches with a threshold, and graphs. */
#include "protocol/common.h"
#include "tests/support/hard_data.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static float *scores_of(const oracle *reference, const float *query) {
    float *scores = calloc(reference->row_count, sizeof *scores);
    for (size_t row = 0; scores && row < reference->row_count; row++)
        scores[row] = oracle_score(reference->metric, query, reference->rows + row * reference->dim,
                                   reference->dim);
    return scores;
}

/* Returns the exact score of one of the first query's hits, so that the boundary is tested. */
static float threshold_for(const oracle *reference, const float *query, size_t hits) {
    float *scores = scores_of(reference, query);
    ranking best =
        ranking_make(scores, reference->row_count, reference->metric == AKIN_L2, hits, NULL);
    float threshold = best.rows[best.count - 1].score;
    free(best.rows);
    free(scores);
    return threshold;
}

static void check_range(akin_client *client, const oracle *reference, float threshold, size_t k) {
    akin_error err;
    akin_hits *hits;
    akin_matrix queries = {AKIN_F32, reference->query_count, reference->dim, reference->queries};
    ASSERT_OK(
        akin_search(client, "c", &queries, SEARCH(.k = k, .threshold = &threshold), &hits, &err));
    for (size_t query = 0; query < reference->query_count; query++) {
        float *scores = scores_of(reference, reference->queries + query * reference->dim);
        ranking_check(ranking_make(scores, reference->row_count, reference->metric == AKIN_L2,
                                   k ? k : SIZE_MAX, &threshold),
                      hits, query);
        free(scores);
    }
    akin_hits_free(hits);
}

TEST(every_hit_past_a_threshold_comes_best_first, .on = ON_EVERY_BACKEND, .loops = DATA_KINDS) {
    akin_client *client = test_connect();
    akin_error err;
    for (size_t metric = 0; metric < METRICS; metric++) {
        hard_data data = hard_data_make((data_shape){1500, 24, 20, 0}, (data_kind)_i,
                                        metric * STORED_TYPES + (size_t)_i % STORED_TYPES, 900);
        hard_data_add(&data, client, "c", 0, data.reference.row_count);
        check_range(client, &data.reference,
                    threshold_for(&data.reference, data.reference.queries, 3), 0);
        check_range(client, &data.reference,
                    threshold_for(&data.reference, data.reference.queries, 700), 0);
        check_range(client, &data.reference,
                    threshold_for(&data.reference, data.reference.queries, 5), 9);
        ASSERT_OK(akin_drop(client, "c", &err));
        hard_data_free(&data);
    }
    akin_close(client);
}

TEST(a_copy_is_found_at_a_threshold_of_one, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_COSINE, STRING_IDS("a", "b"), 3, FLOATS(1, 1, 4, 1, 1, 1), NULL);
    ck_assert_str_eq(small_find(client, 3, FLOATS(1, 1, 4), SEARCH(.threshold = FLOATS(1))), "a=1");
    ck_assert_str_eq(small_find(client, 3, FLOATS(1, 1, 1), SEARCH(.threshold = FLOATS(1))), "b=1");
    akin_close(client);
}

TEST(a_threshold_works_with_filters_groups_and_stored_queries, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    akin_hits *hits;
    small_upsert(client, AKIN_L2, STRING_IDS("a", "b", "c", "d"), 1, FLOATS(0, 1, 2, 3),
                 TEXTS("{\"g\": 1}", "{\"g\": 1}", "{\"g\": 2}", "{\"g\": 3}"));
    const float *two = FLOATS(2);
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.threshold = two)), "a=0 b=1 c=2");
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.threshold = FLOATS(-0.0f))), "a=0");
    ck_assert_str_eq(small_find(client, 1, FLOATS(0), SEARCH(.threshold = FLOATS(-1))), "");
    ck_assert_str_eq(small_find(client, 1, FLOATS(0),
                                SEARCH(.threshold = FLOATS(3.4e38f),
                                       .filter = FILTER(.exclude = STRING_IDS("b")))),
                     "a=0 c=2 d=3");
    ck_assert_str_eq(
        small_find(client, 1, NULL, SEARCH(.threshold = two, .query_ids = STRING_IDS("d"))),
        "c=1 b=2");
    ck_assert_str_eq(
        small_find(client, 1, FLOATS(0), SEARCH(.threshold = two, .group_by = "g", .k = 5)),
        "a=0 c=2");
    const akin_matrix query = {AKIN_F32, 1, 1, two};
    ASSERT_FAILS(
        akin_search(client, "c", &query, SEARCH(.threshold = two, .group_by = "g"), &hits, &err),
        AKIN_INVALID, "needs a k");
    ASSERT_FAILS(akin_search(client, "c", &query, SEARCH(.threshold = FLOATS(NAN)), &hits, &err),
                 AKIN_INVALID, "\"threshold\" must be a number");
    akin_close(client);
}

/* One query's exclusions make the pass fetch extra hits, which take another query past the end of
 * its page. */
TEST(a_threshold_loses_no_hit_to_the_exclusions_of_other_queries, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 100, QUERIES = 40 };
    const float threshold = 50;
    float values[ROWS], ones[QUERIES];
    int64_t best[ROWS];
    akin_ids excluded[QUERIES];
    akin_filter own[QUERIES];
    const akin_filter *filters[QUERIES];
    for (size_t row = 0; row < ROWS; row++) {
        values[row] = (float)(ROWS - row);
        best[row] = (int64_t)row;
    }
    for (size_t query = 0; query < QUERIES; query++) {
        ones[query] = 1;
        excluded[query] = (akin_ids){query + 1, best, NULL};
        own[query] = *FILTER(.exclude = &excluded[query]);
        filters[query] = &own[query];
    }
    akin_client *client = test_connect();
    akin_error err;
    akin_hits *hits;
    small_add(client, "c", AKIN_DOT, AKIN_F32, ROWS, 1, values);
    ASSERT_OK(akin_search(client, "c", &(akin_matrix){AKIN_F32, QUERIES, 1, ones},
                          SEARCH(.threshold = &threshold, .filters = filters), &hits, &err));
    for (size_t query = 0; query < QUERIES; query++) {
        values[query] = NAN;
        ranking_check(ranking_make(values, ROWS, false, SIZE_MAX, &threshold), hits, query);
    }
    akin_hits_free(hits);
    akin_close(client);
}

TEST(more_hits_than_any_k_are_streamed, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 2 * AKIN_MAX_K + 7 };
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    float *values = calloc(ROWS, sizeof *values);
    for (size_t row = 0; row < ROWS; row++)
        values[row] = (float)(row % 3);
    small_add(client, "c", AKIN_DOT, AKIN_U8, ROWS, 1, values);
    ranking expected = ranking_make(values, ROWS, false, SIZE_MAX, NULL);
    ASSERT_OK(akin_search_begin(client, "c", &(akin_matrix){AKIN_F32, 1, 1, FLOATS(1)},
                                SEARCH(.threshold = FLOATS(0)), &stream, &err));
    size_t seen = 0, parts = 0;
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part; parts++)
        seen += ranking_check_part(&expected, seen, part->hits, 0);
    ck_assert(seen == ROWS && parts > 2);
    akin_stream_free(stream);
    free(expected.rows);
    free(values);
    akin_close(client);
}

/* A third of the rows are filtered out, and some have moved to other slots. */
TEST(a_graph_has_each_rows_nearest_others, .on = ON_EVERY_BACKEND, .loops = METRICS) {
    enum { ROWS = 1700, K = 7 };
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    hard_data data =
        hard_data_make((data_shape){ROWS, 19, 1, 0}, _i ? DATA_NORMAL : DATA_DUPLICATES,
                       (size_t)_i * (STORED_TYPES + 1), 910);
    const oracle *reference = &data.reference;
    int64_t excluded[ROWS / 3 + 1];
    for (size_t row = 0; row < ROWS; row += 3)
        excluded[row / 3] = (int64_t)row;
    hard_data_add(&data, client, "c", 0, ROWS);
    small_upsert(client, reference->metric, INTEGER_IDS(0, 1, 2), reference->dim, reference->rows,
                 NULL);
    ASSERT_OK(akin_graph_begin(
        client, "c",
        SEARCH(.k = K,
               .filter = FILTER(.exclude = &(akin_ids){AKIN_COUNT(excluded), excluded, NULL})),
        &stream, &err));
    size_t row = 0, queries = 0;
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part;) {
        ck_assert(part->first == queries && part->total == ROWS - AKIN_COUNT(excluded));
        for (size_t i = 0; i < part->ids.count; i++, queries++) {
            row += row % 3 == 2 ? 2 : 1;
            ck_assert(part->ids.integers[i] == (int64_t)row);
            float *scores = scores_of(reference, reference->rows + row * reference->dim);
            for (size_t other = 0; other < ROWS; other++)
                scores[other] = other % 3 == 0 || other == row ? NAN : scores[other];
            ranking_check(ranking_make(scores, ROWS, reference->metric == AKIN_L2, K, NULL),
                          part->hits, i);
            free(scores);
        }
        ck_assert_uint_eq(part->done, queries);
    }
    ck_assert_uint_eq(queries, ROWS - AKIN_COUNT(excluded));
    akin_stream_free(stream);
    hard_data_free(&data);
    akin_close(client);
}
