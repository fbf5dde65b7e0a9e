#include "protocol/common.h"
#include "tests/support/dedupe_reader.h"
#include "tests/support/field_data.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEDUPE(...) (&(akin_dedupe_options)AKIN_INIT(akin_dedupe_options, __VA_ARGS__))

/* scores[a * rows + b], for a before b, is the pair's expected score, or NaN if the pair must not
 * be returned. The scores are overwritten. */
static void check_pairs(akin_client *client, float threshold, const akin_dedupe_options *options,
                        float *scores, size_t rows) {
    dedupe_reader reader = dedupe_reader_open(client, threshold, options);
    for (const akin_part *part; (part = dedupe_reader_next(&reader));) {
        for (size_t i = 0; i < part->ids.count; i++) {
            size_t a = (size_t)part->ids.integers[i], b = (size_t)part->others.integers[i];
            if (a >= b || b >= rows || scores[a * rows + b] != part->scores[i])
                ck_abort_msg("the pair %zu, %zu at %a is wrong, or came twice", a, b,
                             part->scores[i]);
            scores[a * rows + b] = NAN;
        }
    }
    for (size_t a = 0; a < rows; a++)
        for (size_t b = a + 1; b < rows; b++)
            if (!isnan(scores[a * rows + b]))
                ck_abort_msg("the pair %zu, %zu at %a is missing", a, b, scores[a * rows + b]);
}

/* Takes the threshold from row 0's pairs, and strikes out those that miss it. */
static float keep_closest(float *scores, size_t rows, bool lower_is_better) {
    ranking best = ranking_make(scores + 1, rows - 1, lower_is_better, 4, NULL);
    float threshold = best.rows[best.count - 1].score;
    free(best.rows);
    for (size_t i = 0; i < rows * rows; i++)
        if (lower_is_better ? scores[i] > threshold : scores[i] < threshold)
            scores[i] = NAN;
    return threshold;
}

/* Early rows move to late slots and late rows to early ones, so slots do not follow ordinals. */
TEST(every_pair_comes_once_with_the_earlier_row_first, .on = ON_EVERY_BACKEND,
     .loops = DATA_KINDS) {
    enum { ROWS = 1300, MOVED = 300 };
    akin_client *client = test_connect();
    hard_data data =
        hard_data_make((data_shape){ROWS, 12, 1, 0}, (data_kind)_i, (size_t)_i * 7, 920);
    const oracle *reference = &data.reference;
    hard_data_add(&data, client, "c", 0, ROWS);
    int64_t ids[MOVED];
    akin_error err;
    for (size_t first = 0; first < ROWS; first += ROWS - MOVED) {
        for (size_t i = 0; i < MOVED; i++)
            ids[i] = (int64_t)(first + i);
        akin_rows rows = AKIN_INIT(
            akin_rows, .ids = &(akin_ids){MOVED, ids, NULL},
            .vectors = {AKIN_F64, MOVED, reference->dim, data.unrounded + first * reference->dim});
        ASSERT_OK(akin_upsert(client, "c", &rows, NULL, NULL, &err));
    }
    float *scores = calloc((size_t)ROWS * ROWS, sizeof *scores);
    for (size_t a = 0; a < ROWS; a++)
        for (size_t b = a + 1; b < ROWS; b++)
            scores[a * ROWS + b] =
                a == 5 || b == 5
                    ? NAN
                    : oracle_score(reference->metric, reference->rows + a * reference->dim,
                                   reference->rows + b * reference->dim, reference->dim);
    check_pairs(client, keep_closest(scores, ROWS, reference->metric == AKIN_L2),
                DEDUPE(.filter = FILTER(.exclude = INTEGER_IDS(5))), scores, ROWS);
    free(scores);
    hard_data_free(&data);
    akin_close(client);
}

TEST(pairs_of_rows_with_fields_have_weighted_scores, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 1100 };
    akin_client *client = test_connect();
    field_data *data = field_data_make((data_shape){ROWS, 12, 1, 0}, 3, DATA_NORMAL, 9, 921);
    field_data_add(data, client, "c");
    float *scores = calloc((size_t)ROWS * ROWS, sizeof *scores);
    for (size_t a = 0; a < ROWS; a++)
        for (size_t b = a + 1; b < ROWS; b++)
            scores[a * ROWS + b] = field_data_copy_score(data, a, b);
    check_pairs(client, keep_closest(scores, ROWS, false),
                DEDUPE(.weights = data->weights, .weight_count = 3), scores, ROWS);
    free(scores);
    field_data_free(data);
    akin_close(client);
}

enum { COPIES = 3000 };

static void add_copies(akin_client *client) {
    static float values[COPIES][2];
    for (size_t row = 0; row < COPIES; row++)
        values[row][0] = 1;
    small_add(client, "c", AKIN_COSINE, AKIN_F32, COPIES, 2, *values);
}

TEST(one_big_cluster_is_streamed, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    float *scores = malloc(sizeof(float[COPIES][COPIES]));
    for (size_t i = 0; i < (size_t)COPIES * COPIES; i++)
        scores[i] = 1;
    add_copies(client);
    check_pairs(client, 0.9f, NULL, scores, COPIES);
    free(scores);
    akin_close(client);
}

TEST(an_unread_dedupe_holds_little_and_can_be_cancelled, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect(), *other = test_connect();
    akin_error err;
    akin_stream *stream;
    add_copies(client);
    ASSERT_OK(akin_dedupe_begin(client, "c", 0.9f, NULL, &stream, &err));
    small_expect(other, "c", 2, FLOATS(1, 0), 1, 1, IDS(0), FLOATS(1));
    ck_assert_int_eq(small_status(other, "requests", "in_flight"), 2);
    ck_assert_int_lt(small_status(other, "memory", "requests"), 32 << 20);
    akin_stream_free(stream);
    for (int tries = 0; small_status(client, "requests", "in_flight") > 1; usleep(1000))
        ck_assert_int_lt(++tries, 60000);
    akin_close(other);
    akin_close(client);
}

static const char *format_clusters(akin_client *client, float threshold, const char *where) {
    static char text[256];
    akin_error err;
    akin_stream *stream;
    size_t at = 0;
    text[0] = 0;
    ASSERT_OK(akin_dedupe_begin(
        client, "c", threshold,
        DEDUPE(.flags = AKIN_DEDUPE_CLUSTERS, .filter = FILTER(.where = where)), &stream, &err));
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part;)
        for (size_t i = 0; i < part->ids.count; i++)
            at += (size_t)snprintf(text + at, sizeof text - at, "%s%ld ", part->ids.strings[i],
                                   part->clusters[i]);
    akin_stream_free(stream);
    return text;
}

TEST(clusters_are_connected_groups_in_the_order_of_insertion, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    small_upsert(client, AKIN_L2, STRING_IDS("a", "b", "c", "d", "e", "f", "g"), 1,
                 FLOATS(99, 0, 20, 50, 2, 21, 1), NULL);
    small_upsert(client, AKIN_L2, STRING_IDS("a", "b"), 1, FLOATS(22, 0), NULL);
    ck_assert_str_eq(format_clusters(client, 1, NULL), "a0 c0 f0 b1 e1 g1 ");
    ck_assert_str_eq(format_clusters(client, 1, "{\"id\": {\"$ne\": \"f\"}}"), "b0 e0 g0 ");
    ck_assert_str_eq(format_clusters(client, 0.5f, NULL), "");
    ck_assert_str_eq(format_clusters(client, 1, "{\"id\": \"z\"}"), "");
    akin_close(client);
}

/* Row i lies at i / 3 on the line number i % 3, so each line is one chain. */
TEST(long_chains_are_clusters_too, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 4500 };
    static float values[ROWS][2];
    akin_client *client = test_connect();
    akin_error err;
    akin_stream *stream;
    for (int row = 0; row < ROWS; row++)
        values[row][0] = floorf((float)row / 3), values[row][1] = (float)(row % 3 * 5);
    small_add(client, "c", AKIN_L2, AKIN_F32, ROWS, 2, *values);
    ASSERT_OK(
        akin_dedupe_begin(client, "c", 1, DEDUPE(.flags = AKIN_DEDUPE_CLUSTERS), &stream, &err));
    int64_t seen = 0;
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part;)
        for (size_t i = 0; i < part->ids.count; i++, seen++)
            if (part->clusters[i] != seen / (ROWS / 3) ||
                part->ids.integers[i] != seen % (ROWS / 3) * 3 + seen / (ROWS / 3))
                ck_abort_msg("member %ld is %ld", seen, part->ids.integers[i]);
    ck_assert_int_eq(seen, ROWS);
    akin_stream_free(stream);
    akin_close(client);
}
