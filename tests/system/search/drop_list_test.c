/* dedupe's drop list, against the greedy rule applied by brute force. */
#include "protocol/common.h"
#include "tests/support/dedupe_reader.h"
#include "tests/support/field_data.h"
#include "tests/support/random.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

#define DROP_LIST(...)                                                                    \
    (&(akin_dedupe_options)AKIN_INIT(akin_dedupe_options, .flags = AKIN_DEDUPE_DROP_LIST, \
                                     __VA_ARGS__))

/* Rows whose ids are their places in the order of insertion. */
typedef struct {
    size_t count;
    const bool *is_absent; /* Optional: deleted or filtered out. */
    bool lower_is_better;
    float (*score)(const void *data, size_t a, size_t b);
    const void *data;
} row_set;

typedef struct {
    int64_t kept, dropped;
    float score;
} entry;

/* Returns how many entries it has put in `out`. */
static size_t drop_greedily(const row_set *rows, float threshold, entry *out) {
    size_t *kept = calloc(rows->count + 1, sizeof *kept), kept_count = 0, count = 0;
    for (size_t row = 0; kept && row < rows->count; row++) {
        if (rows->is_absent && rows->is_absent[row])
            continue;
        size_t before = count;
        for (size_t i = 0; i < kept_count && count == before; i++) {
            float score = rows->score(rows->data, kept[i], row);
            if (rows->lower_is_better ? score <= threshold : score >= threshold)
                out[count++] = (entry){(int64_t)kept[i], (int64_t)row, score};
        }
        if (count == before)
            kept[kept_count++] = row;
    }
    free(kept);
    return count;
}

/* Returns how many rows are dropped. */
static size_t check_list(akin_client *client, const row_set *rows, float threshold,
                         const akin_dedupe_options *options) {
    entry *expected = calloc(rows->count + 1, sizeof *expected);
    size_t count = drop_greedily(rows, threshold, expected), seen = 0;
    dedupe_reader reader = dedupe_reader_open(client, threshold, options);
    for (const akin_part *part; (part = dedupe_reader_next(&reader));) {
        ck_assert_uint_le(seen + part->others.count, count);
        for (size_t i = 0; i < part->others.count; i++, seen++) {
            entry own = {part->ids.integers[i], part->others.integers[i], part->scores[i]};
            entry right = expected[seen];
            if (own.kept != right.kept || own.dropped != right.dropped || own.score != right.score)
                ck_abort_msg("%ld goes for %ld at %a, not %ld for %ld at %a", own.dropped, own.kept,
                             own.score, right.dropped, right.kept, right.score);
        }
    }
    ck_assert_uint_eq(seen, count);
    free(expected);
    return count;
}

/* Returns the score that `neighbours` rows reach against one of the first rows. */
static float threshold_for(const row_set *rows, size_t neighbours) {
    float *scores = calloc(rows->count, sizeof *scores), threshold = NAN;
    for (size_t first = 0; scores && isnan(threshold); first++) {
        for (size_t row = 0; row < rows->count; row++)
            scores[row] = row == first ? NAN : rows->score(rows->data, first, row);
        ranking best = ranking_make(scores, rows->count, rows->lower_is_better, neighbours, NULL);
        threshold = best.count ? best.rows[best.count - 1].score : NAN;
        free(best.rows);
    }
    free(scores);
    return threshold;
}

static float plain_score(const void *data, size_t a, size_t b) {
    const oracle *reference = data;
    return oracle_score(reference->metric, reference->rows + a * reference->dim,
                        reference->rows + b * reference->dim, reference->dim);
}

static float weighted_score(const void *data, size_t a, size_t b) {
    return field_data_copy_score(data, a, b);
}

TEST(the_end_of_a_chain_stays, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    const akin_part *part;
    small_upsert(client, AKIN_L2, STRING_IDS("a", "b", "c"), 1, FLOATS(0, 1, 2), NULL);
    ASSERT_OK(akin_dedupe_begin(client, "c", 1, DROP_LIST(), &stream, &err));
    size_t count = 0;
    while (akin_stream_next(stream, &part, &err) == AKIN_OK && part) {
        for (size_t i = 0; i < part->others.count; i++, count++) {
            ck_assert_str_eq(part->ids.strings[i], "a");
            ck_assert_str_eq(part->others.strings[i], "b");
        }
    }
    ck_assert(!part && count == 1);
    akin_stream_free(stream);

    check_list(client, &(row_set){0}, 1, DROP_LIST(.filter = FILTER(.where = "{\"id\": \"z\"}")));
    akin_dedupe_options both =
        AKIN_INIT(akin_dedupe_options, .flags = AKIN_DEDUPE_DROP_LIST | AKIN_DEDUPE_CLUSTERS);
    ASSERT_FAILS(akin_dedupe_begin(client, "c", 1, &both, &stream, &err), AKIN_INVALID, "either");
    akin_close(client);
}

/* Rows that are written again take the slots of deleted ones, so slots are in no order. */
TEST(it_follows_the_order_of_insertion_through_deletes_upserts_and_filters, .on = ON_EVERY_BACKEND,
     .loops = DATA_KINDS) {
    enum { ROWS = 1500, SOME = 250 };
    static bool is_absent[ROWS];
    int64_t ids[SOME];
    akin_client *client = test_connect();
    akin_error err;
    test_random random = {1400 + (uint64_t)_i};
    hard_data data =
        hard_data_make((data_shape){ROWS, 5, 1, 0}, (data_kind)_i, (size_t)_i * 7, 1401);
    const oracle *reference = &data.reference;
    hard_data_add(&data, client, "c", 0, ROWS);
    memset(is_absent, 0, sizeof is_absent);
    for (size_t first = 0; first < ROWS; first += ROWS - SOME) {
        for (size_t i = 0; i < SOME; i++)
            is_absent[ids[i] = (int64_t)(SOME + random_below(&random, ROWS - 2 * SOME))] = true;
        ASSERT_OK(akin_delete(client, "c", &(akin_ids){SOME, ids, NULL}, NULL, &err));
        for (size_t i = 0; i < SOME; i++)
            ids[i] = (int64_t)(first + i);
        akin_rows rows = AKIN_INIT(
            akin_rows, .ids = &(akin_ids){SOME, ids, NULL},
            .vectors = {AKIN_F64, SOME, reference->dim, data.unrounded + first * reference->dim});
        ASSERT_OK(akin_upsert(client, "c", &rows, NULL, NULL, &err));
    }
    const row_set rows = {ROWS, is_absent, reference->metric == AKIN_L2, plain_score, reference};
    ck_assert_uint_gt(check_list(client, &rows, threshold_for(&rows, 200), DROP_LIST()), 0);
    is_absent[0] = is_absent[1] = is_absent[9] = true;
    check_list(
        client, &rows, threshold_for(&rows, 3),
        DROP_LIST(.filter = FILTER(.where = "{\"id\": {\"$gt\": 1}}", .exclude = INTEGER_IDS(9))));
    hard_data_free(&data);
    akin_close(client);
}

TEST(rows_may_lack_fields, .on = ON_EVERY_BACKEND, .loops = 6) {
    enum { ROWS = 600 };
    akin_client *client = test_connect();
    size_t fields = 2 + (size_t)_i;
    field_data *data = field_data_make((data_shape){ROWS, 4, 1, 0}, fields,
                                       _i % 2 ? DATA_KINDS : DATA_NORMAL, 3, 1410 + (uint64_t)_i);
    field_data_add(data, client, "c");
    const row_set rows = {ROWS, NULL, false, weighted_score, data};
    const akin_dedupe_options *options =
        DROP_LIST(.weights = data->weights, .weight_count = fields);
    ck_assert_uint_gt(check_list(client, &rows, threshold_for(&rows, 3), options), 0);
    check_list(client, &rows, -1e30f, options);
    field_data_free(data);
    akin_close(client);
}

/* These rows have over 7 billion pairs. One group has more rows than a page of hits. */
TEST(large_groups_of_copies_are_not_scored_pair_by_pair, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 150000 };
    static float values[ROWS];
    akin_client *client = test_connect();
    for (size_t row = 0; row < ROWS; row++)
        values[row] = row % 5 ? 0 : (float)(row % 3 + 1);
    small_add(client, "c", AKIN_L2, AKIN_F32, ROWS, 1, values);
    const oracle reference = {AKIN_L2, 1, ROWS, .rows = values};
    int64_t before = small_status(client, "search", "rescored_rows");
    ck_assert_uint_eq(check_list(client, &(row_set){ROWS, NULL, true, plain_score, &reference},
                                 0.5f, DROP_LIST()),
                      ROWS - 4);
    ck_assert_int_lt(small_status(client, "search", "rescored_rows") - before, (int64_t)50 * ROWS);
    akin_close(client);
}
