/* Keeping a collection's rows in host memory must change no bit of any answer. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/field_data.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <xxhash.h>

static test_daemon akind;
static akin_client *client;

static void start(void) {
    test_daemon_start_on_backend(&akind, "memory.host_limit=256MiB");
    client = test_daemon_connect(&akind);
}

static void expect_segments_on_host(const char *name) {
    akin_error err;
    akin_value *info;
    ASSERT_OK(akin_info(client, name, &info, &err));
    ck_assert_int_ge(akin_value_int(akin_value_get(info, "segments")), 2);
    ck_assert_int_gt(akin_value_int(akin_value_get(info, "host_bytes")), 0);
    ck_assert_int_eq(akin_value_int(akin_value_get(info, "host_bytes")),
                     small_status(client, "memory", "host"));
    akin_value_free(info);
}

static uint64_t digest_hits(const akin_hits *hits, uint64_t digest) {
    for (size_t query = 0; query < akin_hits_queries(hits); query++) {
        size_t count = akin_hits_count(hits, query);
        digest = XXH3_64bits_withSeed(akin_hits_ids(hits, query), count * sizeof(int64_t), digest);
        digest = XXH3_64bits_withSeed(akin_hits_scores(hits, query), count * sizeof(float), digest);
    }
    return digest;
}

static uint64_t digest_matrix(akin_matrix matrix, uint64_t digest) {
    size_t values = matrix.rows * matrix.dim;
    return values ? XXH3_64bits_withSeed(matrix.data, values * akin_type_size(matrix.type), digest)
                  : digest;
}

static uint64_t digest_stream(akin_stream *stream) {
    akin_error err;
    uint64_t digest = 0;
    while (true) {
        const akin_part *part;
        ASSERT_OK(akin_stream_next(stream, &part, &err));
        if (!part)
            break;
        digest = digest_hits(part->hits, digest);
        digest = digest_matrix(part->vectors, digest_matrix(part->values, digest));
        for (size_t i = 0; i < part->others.count; i++) /* Pairs come in no set order. */
            digest += XXH3_64bits_withSeed(&part->scores[i], sizeof(float),
                                           part->ids.integers[i] << 32 | part->others.integers[i]);
    }
    akin_stream_free(stream);
    ck_assert_uint_ne(digest, 0);
    return digest;
}

static uint64_t digest_export(const char *name) {
    akin_error err;
    akin_export *cursor;
    uint64_t digest = 0;
    ASSERT_OK(akin_export_begin(client, name, NULL, NULL, &cursor, &err));
    while (true) {
        akin_records *part;
        ASSERT_OK(akin_export_next(cursor, &part, &err));
        if (!part)
            break;
        digest = digest_matrix(akin_records_vectors(part), digest);
        akin_records_free(part);
    }
    akin_export_free(cursor);
    return digest;
}

enum { REQUESTS = 10 };

/* One query and many take different kernels. */
static void ask_everything(const char *name, const oracle *reference, uint64_t digests[REQUESTS]) {
    const akin_ids *some = INTEGER_IDS(0, 2299, 7, 2048, 2047, 1024);
    const akin_hopfield_options recall = AKIN_INIT(akin_hopfield_options, .beta = 0.01);
    akin_error err;
    akin_stream *stream;
    uint64_t *digest = digests;
    for (size_t count = 1; count <= reference->query_count; count += reference->query_count - 1) {
        akin_matrix queries = {AKIN_F32, count, reference->dim, reference->queries};
        ASSERT_OK(akin_matrix_begin(client, name, &queries, NULL, &stream, &err));
        *digest++ = digest_stream(stream);
        ASSERT_OK(akin_hopfield_begin(client, name, &queries, &recall, &stream, &err));
        *digest++ = digest_stream(stream);
    }
    ASSERT_OK(akin_search_begin(client, name, NULL, SEARCH(.query_ids = some), &stream, &err));
    *digest++ = digest_stream(stream);
    ASSERT_OK(
        akin_graph_begin(client, name, SEARCH(.filter = FILTER(.only = some)), &stream, &err));
    *digest++ = digest_stream(stream);
    ASSERT_OK(akin_dedupe_begin(
        client, name, -1,
        &(akin_dedupe_options)AKIN_INIT(akin_dedupe_options, .filter = FILTER(.only = some)),
        &stream, &err));
    *digest++ = digest_stream(stream);

    float scores[3];
    ASSERT_OK(akin_pairs(client, name, some, NULL, scores, &err));
    *digest++ = XXH3_64bits(scores, sizeof scores);
    akin_records *records;
    ASSERT_OK(akin_get(client, name, some, NULL, &records, &err));
    *digest++ = digest_matrix(akin_records_vectors(records), 0);
    akin_records_free(records);
    *digest++ = digest_export(name);
    ck_assert_int_eq(digest - digests, REQUESTS);
}

/* Runs with f32 rows, and with f16 rows, which tensor cores read in place. */
TEST(every_request_gives_the_same_bits, .on = ON_EVERY_BACKEND, .loops = 2) {
    const data_shape shape = {2300, 1401, 12, 10};
    akin_error err;
    uint64_t expected[REQUESTS], got[REQUESTS];
    hard_data data = hard_data_make(shape, DATA_NORMAL, (size_t)_i, 900);
    ck_assert(data.type == (_i ? AKIN_F16 : AKIN_F32) && data.reference.metric == AKIN_COSINE);
    start();
    ASSERT_OK(akin_create(
        client, "host",
        &(akin_create_options)AKIN_INIT(akin_create_options, .dim = shape.dim, .type = data.type,
                                        .flags = AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL),
        &err));
    hard_data_add(&data, client, "host", 0, shape.rows);
    hard_data_add(&data, client, "card", 0, shape.rows);
    expect_segments_on_host("host");

    oracle_check_search(&data.reference, client, "host", shape.k);
    ask_everything("card", &data.reference, expected);
    ask_everything("host", &data.reference, got);
    for (size_t i = 0; i < REQUESTS; i++)
        ck_assert_msg(got[i] == expected[i], "request %zu has another answer", i);
    hard_data_free(&data);
    test_daemon_finish(&akind, client);
}

TEST(fields_are_scored_from_the_host, .on = ON_EVERY_BACKEND) {
    enum { FIELDS = 3, ROWS = 17000, QUERIES = 3, K = 10 };
    akin_error err;
    akin_hits *hits;
    akin_field_options fields[FIELDS];
    field_data *data =
        field_data_make((data_shape){ROWS, 200, QUERIES, K}, FIELDS, DATA_NORMAL, 5, 901);
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = (akin_field_options){data->names[i], data->of[i].reference.dim,
                                         data->of[i].reference.metric, data->of[i].type, 0};
    start();
    ASSERT_OK(akin_create(client, "c",
                          &(akin_create_options)AKIN_INIT(
                              akin_create_options, .fields = fields, .field_count = FIELDS,
                              .flags = AKIN_CREATE_HOST_ROWS | AKIN_CREATE_EPHEMERAL),
                          &err));
    field_data_add(data, client, "c");
    expect_segments_on_host("c");

    ASSERT_OK(akin_search(client, "c", NULL,
                          SEARCH(.k = K, .fields = data->query_vectors, .field_count = FIELDS,
                                 .weights = data->weights, .weight_count = FIELDS),
                          &hits, &err));
    static float scores[ROWS];
    for (size_t query = 0; query < QUERIES; query++) {
        for (size_t row = 0; row < ROWS; row++)
            scores[row] = field_data_score(data, false, query, row, NULL);
        ranking_check(ranking_make(scores, ROWS, false, K, NULL), hits, query);
    }
    akin_hits_free(hits);
    field_data_free(data);
    test_daemon_finish(&akind, client);
}
