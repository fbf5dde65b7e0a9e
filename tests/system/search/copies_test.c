/* Collections that are mostly copies of a few rows, whose masks the daemon thins. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/dedupe_reader.h"
#include "tests/support/field_data.h"
#include "tests/support/random.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

enum { DIM = 12, COMMON = 4, GROUP_ROWS = 100 };

/* A row's id is its place in the order of insertion, and its group is its id over GROUP_ROWS. */
typedef struct {
    akin_client *client;
    akin_metric metric;
    akin_type type;
    size_t count;
    float (*rows)[DIM], common[COMMON][DIM];
    bool *is_hidden; /* Deleted, or left out by the filter in use. */
    test_random random;
} collection;

/* Every stored type holds these values exactly. */
static void draw(collection *c, float *row) {
    for (size_t i = 0; i < DIM; i++)
        row[i] = (float)random_below(&c->random, 16);
}

/* Nine rows in ten are copies. Each common row comes at a regular interval. */
static void rewrite(collection *c, size_t first, size_t count) {
    int64_t *ids = calloc(count, sizeof *ids);
    char(*texts)[32] = calloc(count, sizeof *texts);
    const char **attributes = calloc(count, sizeof *attributes);
    size_t shift = random_below(&c->random, COMMON);
    for (size_t i = 0, id = first; i < count; i++, id++) {
        memcpy(c->rows[id], c->common[(id + shift) % COMMON], sizeof c->rows[id]);
        if (random_below(&c->random, 10) == 0)
            draw(c, c->rows[id]);
        ids[i] = (int64_t)id;
        snprintf(texts[i], sizeof texts[i], "{\"g\": %zu}", id / GROUP_ROWS);
        attributes[i] = texts[i];
    }
    small_upsert(c->client, c->metric, &(akin_ids){count, ids, NULL}, DIM, c->rows[first],
                 attributes);
    free(attributes);
    free(texts);
    free(ids);
}

static collection open_collection(akin_client *client, size_t form, size_t count) {
    static const akin_type types[] = {AKIN_F16, AKIN_F32, AKIN_U8};
    collection c = {client, (akin_metric)(AKIN_COSINE + form % METRICS),
                    types[form % AKIN_COUNT(types)], count, .random = {1600 + form}};
    c.rows = calloc(count, sizeof *c.rows);
    c.is_hidden = calloc(count, sizeof *c.is_hidden);
    for (size_t i = 0; i < COMMON; i++)
        draw(&c, c.common[i]);
    akin_error err;
    ASSERT_OK(akin_create(client, "c",
                          &(akin_create_options)AKIN_INIT(akin_create_options, .dim = DIM,
                                                          .metric = c.metric, .type = c.type,
                                                          .flags = AKIN_CREATE_EPHEMERAL),
                          &err));
    return c;
}

static void close_collection(collection *c) {
    free(c->rows);
    free(c->is_hidden);
}

/* In a grouped search, only the best row of each group has a score. */
static ranking expected_hits(const collection *c, const float *query,
                             const akin_search_options *options) {
    float *scores = calloc(c->count, sizeof *scores);
    bool is_l2 = c->metric == AKIN_L2;
    for (size_t id = 0, best = 0; id < c->count; id++) {
        scores[id] = c->is_hidden[id] ? NAN : oracle_score(c->metric, query, c->rows[id], DIM);
        if (!options->group_by || id % GROUP_ROWS == 0) {
            best = id;
            continue;
        }
        bool wins =
            isnan(scores[best]) || (is_l2 ? scores[id] < scores[best] : scores[id] > scores[best]);
        scores[wins ? best : id] = NAN;
        best = wins ? id : best;
    }
    ranking expected = ranking_make(scores, c->count, is_l2, options->k ? options->k : SIZE_MAX,
                                    options->threshold);
    free(scores);
    return expected;
}

/* Searches for the common rows in turn. Returns how many rows a query re-scored, on average. */
static size_t check(const collection *c, size_t count, const akin_search_options *options) {
    float(*queries)[DIM] = calloc(count, sizeof *queries);
    for (size_t i = 0; i < count; i++)
        memcpy(queries[i], c->common[i % COMMON], sizeof queries[i]);
    akin_error err;
    akin_hits *hits;
    int64_t before = small_status(c->client, "search", "rescored_rows");
    ASSERT_OK(akin_search(c->client, "c", &(akin_matrix){AKIN_F32, count, DIM, queries}, options,
                          &hits, &err));
    for (size_t first = 0; first < akin_min(count, COMMON); first++) {
        ranking expected = expected_hits(c, queries[first], options);
        for (size_t query = first; query < count; query += COMMON)
            ck_assert_uint_eq(ranking_check_part(&expected, 0, hits, query), expected.count);
        free(expected.rows);
    }
    akin_hits_free(hits);
    free(queries);
    return (size_t)(small_status(c->client, "search", "rescored_rows") - before) / count;
}

/* Repeats the search until it re-scores under a quarter of a common row's copies. */
static void check_until_thinned(const collection *c, size_t count,
                                const akin_search_options *options) {
    for (int searches = 0; check(c, count, options) > c->count / COMMON / 4; searches++)
        ck_assert_int_lt(searches, 20);
}

static void delete_range(collection *c, size_t first, size_t end) {
    akin_error err;
    int64_t *ids = calloc(end - first, sizeof *ids);
    for (size_t id = first; id < end; id++) {
        ids[id - first] = (int64_t)id;
        c->is_hidden[id] = true;
    }
    ASSERT_OK(akin_delete(c->client, "c", &(akin_ids){end - first, ids, NULL}, NULL, &err));
    free(ids);
}

/* The earliest copies are deleted or changed. Early rows move to late slots, and late rows to the
 * slots that they leave. */
TEST(the_earliest_copies_are_found_after_every_write, .on = ON_EVERY_BACKEND, .loops = METRICS) {
    enum { ROWS = 30000, PART = 1500 };
    collection c = open_collection(test_connect(), (size_t)_i, ROWS);
    rewrite(&c, 0, ROWS);
    for (size_t first = 0; first < (size_t)3 * PART; first += PART) {
        check_until_thinned(&c, 1, SEARCH(.k = 16));
        rewrite(&c, first, (size_t)2 * PART);
        rewrite(&c, ROWS - PART, PART);
        check_until_thinned(&c, 40, SEARCH(.k = 16));
        delete_range(&c, first, first + PART);
    }
    akin_close(c.client);
    close_collection(&c);
}

TEST(many_queries_do_not_give_up_again_after_a_write, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 30000, QUERIES = 1024 };
    collection c = open_collection(test_connect(), 0, ROWS);
    rewrite(&c, 0, ROWS);
    int64_t float64_passes = small_status(c.client, "search", "float64_passes");
    check_until_thinned(&c, QUERIES, SEARCH(.k = 10));
    ck_assert_int_eq(small_status(c.client, "search", "float64_passes"), float64_passes);
    delete_range(&c, 0, 500);
    int64_t put_off = small_status(c.client, "search", "put_off");
    ck_assert_uint_lt(check(&c, QUERIES, SEARCH(.k = 10)), 500);
    ck_assert_int_eq(small_status(c.client, "search", "put_off"), put_off);
    akin_close(c.client);
    close_collection(&c);
}

/* On one thread of the CPU, this table is thinned in several spans. */
TEST(each_k_and_filter_keeps_the_copies_that_it_needs, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 150000 };
    static const size_t ks[] = {1, 16, 17, 300, 5000, 2};
    test_daemon daemon;
    test_daemon_start_on_backend(&daemon, "cpu.threads=1");
    collection c = open_collection(test_daemon_connect(&daemon), 2, ROWS);
    rewrite(&c, 0, ROWS);
    for (size_t i = 0; i < AKIN_COUNT(ks); i++)
        if (ks[i] < 1000)
            check_until_thinned(&c, 1 + i, SEARCH(.k = ks[i]));
        else
            check(&c, 1, SEARCH(.k = ks[i]));
    for (size_t group = 20; group <= 120; group += 20) {
        char where[64];
        snprintf(where, sizeof where, "{\"g\": {\"$gte\": %zu}}", group);
        memset(c.is_hidden, true, group * GROUP_ROWS);
        check_until_thinned(&c, COMMON, SEARCH(.k = 10, .filter = FILTER(.where = where)));
    }
    memset(c.is_hidden, false, ROWS);
    check(&c, COMMON, SEARCH(.k = 10));
    test_daemon_finish(&daemon, c.client);
    close_collection(&c);
}

TEST(thresholds_groups_and_exclusions_reach_later_copies, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 20000, EXCLUDED = 60 };
    collection c = open_collection(test_connect(), 2, ROWS);
    rewrite(&c, 0, ROWS);
    for (size_t k = 16; k <= 64; k *= 2)
        check_until_thinned(&c, COMMON, SEARCH(.k = k));
    check(&c, 40, SEARCH(.threshold = FLOATS(0)));
    check(&c, COMMON, SEARCH(.k = 16, .threshold = FLOATS(0)));
    check(&c, COMMON, SEARCH(.k = 4, .group_by = "g"));
    check(&c, COMMON, SEARCH(.k = 150, .group_by = "g"));
    int64_t ids[EXCLUDED];
    for (size_t i = 0; i < EXCLUDED; i++) {
        ids[i] = (int64_t)i;
        c.is_hidden[i] = true;
    }
    const akin_filter *own = FILTER(.exclude = &(akin_ids){EXCLUDED, ids, NULL});
    check(&c, 2, SEARCH(.k = 4, .filters = (const akin_filter *[]){own, own}));
    akin_close(c.client);
    close_collection(&c);
}

TEST(a_graph_and_a_dedupe_have_every_copy, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 2400, K = 15 };
    akin_error err;
    akin_stream *stream;
    collection c = open_collection(test_connect(), 2, ROWS);
    for (size_t i = 1; i < COMMON; i++)
        memcpy(c.common[i], c.common[0], sizeof c.common[i]);
    rewrite(&c, 0, ROWS);
    rewrite(&c, 0, ROWS / 2);
    ASSERT_OK(akin_graph_begin(c.client, "c", SEARCH(.k = K), &stream, &err));
    size_t id = 0, copies = 0, pairs = 0;
    for (const akin_part *part; akin_stream_next(stream, &part, &err) == AKIN_OK && part;)
        for (size_t i = 0; i < part->ids.count; i++, id++) {
            c.is_hidden[id] = true;
            ranking_check(expected_hits(&c, c.rows[id], SEARCH(.k = K)), part->hits, i);
            c.is_hidden[id] = false;
            copies += oracle_score(AKIN_L2, c.rows[id], c.common[0], DIM) == 0;
        }
    ck_assert_uint_eq(id, ROWS);
    akin_stream_free(stream);
    check_until_thinned(&c, 1, SEARCH(.k = K));
    dedupe_reader reader = dedupe_reader_open(c.client, 0, NULL);
    for (const akin_part *part; (part = dedupe_reader_next(&reader));)
        pairs += part->ids.count;
    ck_assert_uint_eq(pairs, copies * (copies - 1) / 2);
    akin_close(c.client);
    close_collection(&c);
}

/* All four share a bucket. Two differ only in the sign of a zero, and so they tie. The others have
 * two values swapped, within one word of the row or across two. */
TEST(rows_with_equal_squares_are_not_taken_for_copies, .on = ON_EVERY_BACKEND, .loops = 2) {
    enum { ROWS = 40000, RARE = 39990 };
    collection c = open_collection(test_connect(), (size_t)_i, ROWS);
    static const float common[COMMON][DIM] = {{1, 1, 1, 1, 0, 15, 0, 0, 0, 0, 0, 14},
                                              {1, 1, 1, 1, -0.0f, 15, 0, 0, 0, 0, 0, 14},
                                              {1, 1, 1, 1, 0, 15, 0, 0, 0, 0, 14, 0},
                                              {1, 1, 1, 1, 0, 0, 0, 0, 15, 0, 0, 14}};
    memcpy(c.common, common, sizeof common);
    for (size_t id = 0; id < ROWS; id++)
        memcpy(c.rows[id], c.common[id < RARE ? id % 2 : 2 + id % 2], sizeof c.rows[id]);
    small_add(c.client, "c", c.metric, c.type, ROWS, DIM, c.rows[0]);
    check_until_thinned(&c, COMMON, SEARCH(.k = 16));
    akin_close(c.client);
    close_collection(&c);
}

/* The last rows differ from the copies only in their second field. */
TEST(a_copy_is_alike_in_every_field, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 8000, RARE = 7990, K = 16 };
    akin_error err;
    akin_client *client = test_connect();
    field_data *data = field_data_make((data_shape){ROWS, 40, 8, K}, 2, DATA_NORMAL, 0, 1601);
    for (size_t field = 0; field < data->count; field++) {
        hard_data *own = &data->of[field];
        size_t dim = own->reference.dim;
        for (size_t at = dim; at < (field ? RARE : ROWS) * dim; at++) {
            own->reference.rows[at] = own->reference.rows[at % dim];
            own->unrounded[at] = own->unrounded[at % dim];
        }
    }
    field_data_add(data, client, "c");
    static float scores[ROWS];
    for (int searches = 0; searches < 2; searches++) {
        akin_hits *hits;
        int64_t before = small_status(client, "search", "rescored_rows");
        ASSERT_OK(akin_search(client, "c", NULL,
                              SEARCH(.k = K, .weights = data->weights, .weight_count = data->count,
                                     .fields = data->query_vectors, .field_count = data->count),
                              &hits, &err));
        for (size_t query = 0; query < data->queries; query++) {
            for (size_t row = 0; row < ROWS; row++)
                scores[row] = field_data_score(data, false, query, row, NULL);
            ranking_check(ranking_make(scores, ROWS, false, K, NULL), hits, query);
        }
        akin_hits_free(hits);
        if (searches)
            ck_assert_int_lt(small_status(client, "search", "rescored_rows") - before, ROWS / 2);
    }
    field_data_free(data);
    akin_close(client);
}
