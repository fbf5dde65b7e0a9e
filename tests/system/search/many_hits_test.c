/* Searches with so many hits that the back end writes them straight to the client's buffer. */
#include "protocol/common.h"
#include "tests/support/field_data.h"
#include "tests/support/hard_data.h"
#include "tests/support/ranking.h"
#include "tests/support/small.h"
#include "tests/support/test.h"

TEST(many_hits_arrive_whole_from_every_window_and_attempt, .on = ON_EVERY_BACKEND, .loops = 4) {
    static const struct {
        data_shape shape;
        data_kind kind;
    } cases[] = {
        {{500, 8, 2100, 21}, DATA_NORMAL},    /* Three windows. */
        {{1500, 8, 300, 1001}, DATA_NORMAL},  /* Windows that their hits cut short. */
        {{40, 8, 301, 100}, DATA_NORMAL},     /* Fewer rows than k. */
        {{70000, 8, 90, 99}, DATA_NEAR_TIES}, /* Queries that may need several passes. */
    };
    akin_client *client = test_connect();
    hard_data data = hard_data_make(cases[_i].shape, cases[_i].kind, (size_t)_i * 7, 31);
    hard_data_add(&data, client, "c", 0, cases[_i].shape.rows);
    oracle_check_search(&data.reference, client, "c", cases[_i].shape.k);
    hard_data_free(&data);
    akin_close(client);
}

/* A query that has the l2 field sees only the rows that have it too, which are fewer than k. */
TEST(short_lists_among_unpacked_hits_leave_no_gaps, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 150, QUERIES = 201, K = 141 };
    akin_client *client = test_connect();
    field_data *data = field_data_make((data_shape){ROWS, 8, QUERIES, K}, 2, DATA_NORMAL, 3, 33);
    data->of[0].reference.metric = AKIN_L2;
    data->of[1].reference.metric = AKIN_DOT;
    field_data_add(data, client, "c");
    akin_hits *hits;
    akin_error err;
    ASSERT_OK(akin_search(client, "c", NULL,
                          SEARCH(.k = K, .weights = data->weights, .weight_count = data->count,
                                 .fields = data->query_vectors, .field_count = data->count),
                          &hits, &err));
    for (size_t query = 0; query < QUERIES; query++) {
        float scores[ROWS];
        for (size_t row = 0; row < ROWS; row++)
            scores[row] = field_data_score(data, false, query, row, NULL);
        ranking_check(ranking_make(scores, ROWS, false, K, NULL), hits, query);
    }
    akin_hits_free(hits);
    field_data_free(data);
    akin_close(client);
}

/* With a filter for each query, the loop writes the hits. */
TEST(short_lists_among_many_hits_leave_no_gaps, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 150, DIM = 4, QUERIES = 201, K = 101 };
    akin_client *client = test_connect();
    hard_data data = hard_data_make((data_shape){ROWS, DIM, QUERIES, K}, DATA_NORMAL, 0, 32);
    const oracle *reference = &data.reference;
    hard_data_add(&data, client, "c", 0, ROWS);

    int64_t numbers[ROWS];
    akin_ids only[QUERIES];
    akin_filter filters[QUERIES];
    const akin_filter *filter_of[QUERIES];
    for (size_t row = 0; row < ROWS; row++)
        numbers[row] = (int64_t)row;
    for (size_t query = 0; query < QUERIES; query++) {
        only[query] = (akin_ids){query * 37 % ROWS, numbers, NULL};
        filters[query] = (akin_filter)AKIN_INIT(akin_filter, .only = &only[query]);
        filter_of[query] = &filters[query];
    }
    akin_hits *hits;
    akin_error err;
    ASSERT_OK(akin_search(client, "c", &(akin_matrix){AKIN_F32, QUERIES, DIM, reference->queries},
                          SEARCH(.k = K, .filters = filter_of), &hits, &err));
    for (size_t query = 0; query < QUERIES; query++) {
        float scores[ROWS];
        for (size_t row = 0; row < ROWS; row++)
            scores[row] = oracle_score(reference->metric, reference->queries + query * DIM,
                                       reference->rows + row * DIM, DIM);
        ranking_check(
            ranking_make(scores, only[query].count, reference->metric == AKIN_L2, K, NULL), hits,
            query);
    }
    akin_hits_free(hits);
    hard_data_free(&data);
    akin_close(client);
}
