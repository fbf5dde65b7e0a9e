/* A missing l2 field must never look like a perfect match. */
#include "protocol/common.h"
#include "tests/support/field_data.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define HAS(...) ((const uint8_t[]){__VA_ARGS__})
#define WEIGHT(name, value) .weights = &(akin_field_weight){name, value}, .weight_count = 1

/* The rows x and w have both fields, y and v only a, z only b, and n neither. */
static akin_client *connect_with_rows(akin_metric metric) {
    akin_client *client = test_connect();
    akin_error err;
    const akin_field_options fields[] = {{"a", 1, metric, 0, 0}, {"b", 1, metric, 0, 0}};
    const akin_create_options create =
        AKIN_INIT(akin_create_options, .fields = fields, .field_count = 2);
    const akin_field_vectors vectors[] = {
        {"a", {AKIN_F32, 6, 1, FLOATS(1, 1, 0, 3, 5, 0)}, HAS(1, 1, 0, 1, 1, 0)},
        {"b", {AKIN_F32, 6, 1, FLOATS(1, 0, 1, 2, 0, 0)}, HAS(1, 0, 1, 1, 0, 0)}};
    const akin_rows rows = AKIN_INIT(akin_rows, .ids = STRING_IDS("x", "y", "z", "w", "v", "n"),
                                     .fields = vectors, .field_count = 2);
    ASSERT_OK(akin_upsert(client, "c", &rows,
                          &(akin_write_options)AKIN_INIT(akin_write_options, .create = &create),
                          NULL, &err));
    return client;
}

TEST(each_query_of_a_batch_needs_its_own_fields, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_with_rows(AKIN_L2);
    akin_error err;
    akin_hits *hits;
    const akin_field_vectors queries[] = {
        {"a", {AKIN_F32, 4, 1, FLOATS(0, 0, 0, 0)}, HAS(1, 1, 0, 0)},
        {"b", {AKIN_F32, 4, 1, FLOATS(0, 0, 0, 0)}, HAS(1, 0, 1, 0)}};
    ASSERT_OK(
        akin_search(client, "c", NULL, SEARCH(.fields = queries, .field_count = 2), &hits, &err));
    ck_assert_str_eq(small_format_hits(hits, 0), "x=-2 w=-5");
    ck_assert_str_eq(small_format_hits(hits, 1), "x=-1 y=-1 w=-3 v=-5");
    ck_assert_str_eq(small_format_hits(hits, 2), "x=-1 z=-1 w=-2");
    ck_assert_str_eq(small_format_hits(hits, 3), "");
    akin_hits_free(hits);
    ck_assert_str_eq(small_find(client, 0, NULL, SEARCH(.query_ids = STRING_IDS("x"), .k = 1)),
                     "w=-3");
    ck_assert_str_eq(
        small_find(client, 0, NULL, SEARCH(.query_ids = STRING_IDS("x"), WEIGHT("b", 0))),
        "y=0 w=-2 v=-4");
    ck_assert_str_eq(
        small_find(client, 0, NULL, SEARCH(.query_ids = STRING_IDS("z"), WEIGHT("b", 0))), "");
    akin_close(client);
}

/* Pairs come in no set order, so this formats them sorted. */
static const char *format_duplicates(akin_client *client, const akin_dedupe_options *options) {
    static char text[64];
    bool is_pair[128][128] = {0};
    akin_error err;
    akin_stream *stream;
    ASSERT_OK(akin_dedupe_begin(client, "c", -100, options, &stream, &err));
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part;)
        for (size_t i = 0; i < part->ids.count; i++)
            is_pair[*part->ids.strings[i] & 127][*part->others.strings[i] & 127] = true;
    akin_stream_free(stream);
    text[0] = 0;
    for (int a = 'a', at = 0; a <= 'z'; a++)
        for (int b = 'a'; b <= 'z'; b++)
            if (is_pair[a][b])
                at += snprintf(text + at, sizeof text - (size_t)at, "%c%c ", a, b);
    return text;
}

TEST(copies_have_the_same_distances, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_with_rows(AKIN_L2);
    ck_assert_str_eq(format_duplicates(client, NULL), "xw yv ");
    ck_assert_str_eq(format_duplicates(client, &(akin_dedupe_options)AKIN_INIT(akin_dedupe_options,
                                                                               WEIGHT("a", 0))),
                     "xw xz zw ");
    akin_close(client);
}

TEST(copies_share_a_field_under_any_metric, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_with_rows(AKIN_DOT);
    ck_assert_str_eq(format_duplicates(client, NULL), "wv xv xw xy xz yv yw zw ");
    akin_close(client);
}

TEST(pairs_that_lack_a_distance_have_the_lowest_score, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_with_rows(AKIN_DOT);
    akin_error err;
    float scores[6];
    const akin_ids *ids = STRING_IDS("x", "w", "y", "v", "x", "y", "y", "x", "y", "z", "n", "n");
    akin_pairs_options options = AKIN_INIT(akin_pairs_options, .metric = AKIN_L2);
    ASSERT_OK(akin_pairs(client, "c", ids, &options, scores, &err));
    for (size_t i = 0; i < AKIN_COUNT(scores); i++)
        ck_assert_float_eq(scores[i], FLOATS(-3, -4, -FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX)[i]);
    ASSERT_OK(akin_pairs(client, "c", ids, NULL, scores, &err));
    for (size_t i = 0; i < AKIN_COUNT(scores); i++)
        ck_assert_float_eq(scores[i], FLOATS(5, 5, 1, 1, 0, 0)[i]);
    akin_close(client);
}

enum { ROWS = 900, QUERIES = 150, GROUPS = 40, K = 6 };

/* Row i is in group i % GROUPS. Later fields have a distance, and one has no weight. */
static field_data *add_random_rows(akin_client *client, size_t fields, uint64_t seed) {
    static char texts[ROWS][16];
    static const char *attributes[ROWS];
    static int64_t ids[ROWS];
    akin_error err;
    field_data *data =
        field_data_make((data_shape){ROWS, 6, QUERIES, 0}, fields, DATA_NORMAL, 4, seed);
    for (size_t i = 1; i < fields; i++)
        data->of[i].reference.metric = AKIN_L2;
    data->weights[fields - 1].weight = 0;
    field_data_add(data, client, "c");
    for (int row = 0; row < ROWS; row++) {
        snprintf(texts[row], sizeof texts[row], "{\"g\": %d}", row % GROUPS);
        attributes[row] = texts[row];
        ids[row] = row;
    }
    const akin_rows rows =
        AKIN_INIT(akin_rows, .ids = &(akin_ids){ROWS, ids, NULL}, .attributes = attributes,
                  .fields = data->row_vectors, .field_count = fields);
    ASSERT_OK(akin_upsert(client, "c", &rows, NULL, NULL, &err));
    return data;
}

static void score_rows(const field_data *data, bool stored, size_t query, float *scores) {
    for (size_t row = 0; row < ROWS; row++)
        scores[row] =
            stored && row == query ? NAN : field_data_score(data, stored, query, row, NULL);
}

static void keep_best_of_groups(float *scores) {
    for (size_t group = 0; group < GROUPS; group++) {
        for (size_t best = group, row = group + GROUPS; row < ROWS; row += GROUPS) {
            bool is_better = isnan(scores[best]) || scores[row] > scores[best];
            scores[is_better ? best : row] = NAN;
            best = is_better ? row : best;
        }
    }
}

/* With 10 fields, the queries need more masks than are cached. */
TEST(thresholds_groups_and_own_filters_have_the_oracles_hits, .on = ON_EVERY_BACKEND, .loops = 6) {
    akin_client *client = test_connect();
    akin_error err;
    akin_hits *hits;
    bool groups = _i % 3 == 0, filters = _i % 3 == 1;
    const float *threshold = _i % 3 == 2 ? FLOATS(_i < 3 ? -12 : -60) : NULL;
    field_data *data = add_random_rows(client, _i < 3 ? 3 : 10, 1420 + (uint64_t)_i);
    const akin_filter low = AKIN_INIT(akin_filter, .where = "{\"g\": {\"$lt\": 9}}"), *own[QUERIES];
    for (size_t query = 0; query < QUERIES; query++)
        own[query] = query % 2 ? &low : NULL;
    ASSERT_OK(akin_search(client, "c", NULL,
                          SEARCH(.k = threshold ? 0 : K, .threshold = threshold,
                                 .group_by = groups ? "g" : NULL, .filters = filters ? own : NULL,
                                 .fields = data->query_vectors, .field_count = data->count,
                                 .weights = data->weights, .weight_count = data->count),
                          &hits, &err));
    size_t found = 0;
    for (size_t query = 0; query < QUERIES; query++) {
        float scores[ROWS];
        score_rows(data, false, query, scores);
        if (groups)
            keep_best_of_groups(scores);
        for (size_t row = 0; filters && own[query] && row < ROWS; row++)
            scores[row] = row % GROUPS < 9 ? scores[row] : NAN;
        ranking_check(ranking_make(scores, ROWS, false, threshold ? ROWS : K, threshold), hits,
                      query);
        found += akin_hits_count(hits, query);
    }
    ck_assert_uint_gt(found, QUERIES);
    akin_hits_free(hits);
    field_data_free(data);
    akin_close(client);
}

TEST(a_graph_has_the_oracles_hits, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    field_data *data = add_random_rows(client, 4, 1430);
    ASSERT_OK(akin_graph_begin(
        client, "c", SEARCH(.k = K, .weights = data->weights, .weight_count = data->count), &stream,
        &err));
    size_t query = 0;
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part;) {
        for (size_t i = 0; i < part->ids.count; i++, query++) {
            float scores[ROWS];
            score_rows(data, true, query, scores);
            ranking_check(ranking_make(scores, ROWS, false, K, NULL), part->hits, i);
        }
    }
    ck_assert_uint_eq(query, ROWS);
    akin_stream_free(stream);
    field_data_free(data);
    akin_close(client);
}
