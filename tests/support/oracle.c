#include "tests/support/oracle.h"

#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    int digits, least_step; /* Significant bits; the exponent of the smallest positive value. */
    double largest;
} formats[] = {
    [AKIN_F32] = {24, -149, 1e15}, [AKIN_F16] = {11, -24, 65504}, [AKIN_BF16] = {8, -133, 1e15},
    [AKIN_F8] = {4, -9, 448},      [AKIN_I8] = {53, 0, 127},      [AKIN_U8] = {53, 0, 255},
};

double oracle_round(akin_type type, double value) {
    int exponent;
    frexp(value, &exponent);
    int step = exponent - formats[type].digits;
    step = step < formats[type].least_step ? formats[type].least_step : step;
    double unit = ldexp(1, step);
    return nearbyint(value / unit) * unit;
}

double oracle_largest(akin_type type) {
    return formats[type].largest;
}

/* The fma instruction, where the processor has it, saves most of the tests' time. */
#if defined(__x86_64__)
__attribute__((target_clones("fma", "default")))
#endif
static double
sum(const float *q, const float *x, size_t dim, bool differences) {
    double lanes[64];
    size_t used = 1; /* Lanes that stay 0 add nothing. */
    while (used < dim && used < 64)
        used *= 2;
    memset(lanes, 0, used * sizeof *lanes);
    for (size_t first = 0; first < dim; first += 64, q += 64, x += 64) {
        size_t end = dim - first < 64 ? dim - first : 64;
        for (size_t lane = 0; lane < end; lane++) {
            double a = q[lane], b = x[lane];
            if (differences)
                a = b = a - b;
            lanes[lane] = fma(a, b, lanes[lane]);
        }
    }
    for (size_t apart = 1; apart < used; apart *= 2)
        for (size_t lane = 0; lane < used; lane += 2 * apart)
            lanes[lane] += lanes[lane + apart];
    return lanes[0];
}

static double score_of(akin_metric metric, const float *query, double query_square,
                       const float *row, size_t dim) {
    double score = sum(query, row, dim, metric == AKIN_L2);
    if (metric == AKIN_L2)
        score = sqrt(score);
    if (metric == AKIN_COSINE) {
        double squares = query_square * sum(row, row, dim, false);
        score = squares > 0 ? score / sqrt(squares) : 0;
    }
    return score;
}

double oracle_wide_score(akin_metric metric, const float *query, const float *row, size_t dim) {
    double square = metric == AKIN_COSINE ? sum(query, query, dim, false) : 0;
    return score_of(metric, query, square, row, dim);
}

float oracle_score(akin_metric metric, const float *query, const float *row, size_t dim) {
    return (float)oracle_wide_score(metric, query, row, dim) + 0.0f;
}

static bool comes_before(akin_metric metric, float a, int64_t a_id, float b, int64_t b_id) {
    return a == b ? a_id < b_id : (metric == AKIN_L2) == (a < b);
}

/* If the hits have their true scores, are in order, and no other row beats the last, they are the
 * best k. So the check needs no sort. */
void oracle_check(const oracle *reference, size_t query, size_t k, size_t count, const int64_t *ids,
                  const float *scores) {
    akin_metric metric = reference->metric;
    size_t dim = reference->dim, better = 0;
    const float *q = reference->queries + query * dim;
    if (count != (k < reference->row_count ? k : reference->row_count))
        ck_abort_msg("query %zu has %zu hits of %zu rows, for k = %zu", query, count,
                     reference->row_count, k);
    for (size_t i = 0; i < count; i++) {
        if (ids[i] < 0 || (size_t)ids[i] >= reference->row_count)
            ck_abort_msg("query %zu, hit %zu: there is no row %ld", query, i, ids[i]);
        float expected = oracle_score(metric, q, reference->rows + (size_t)ids[i] * dim, dim);
        if (expected != scores[i] || signbit(expected) != signbit(scores[i]))
            ck_abort_msg("query %zu, hit %zu: row %ld scores %a, not %a", query, i, ids[i],
                         expected, scores[i]);
        if (i && !comes_before(metric, scores[i - 1], ids[i - 1], scores[i], ids[i]))
            ck_abort_msg("query %zu: hits %zu and %zu are out of order", query, i - 1, i);
    }
    double square = sum(q, q, dim, false);
    for (size_t row = 0; count && row < reference->row_count; row++) {
        float score = (float)score_of(metric, q, square, reference->rows + row * dim, dim);
        better += comes_before(metric, score, (int64_t)row, scores[count - 1], ids[count - 1]);
    }
    if (count && better != count - 1)
        ck_abort_msg("query %zu: %zu rows come before the last of its %zu hits", query, better,
                     count);
}

void oracle_check_search(const oracle *reference, akin_client *client, const char *name, size_t k) {
    akin_error err;
    akin_hits *hits;
    akin_matrix queries = {AKIN_F32, reference->query_count, reference->dim, reference->queries};
    akin_search_options options = AKIN_INIT(akin_search_options, .k = k);
    ASSERT_OK(akin_search(client, name, &queries, &options, &hits, &err));
    ck_assert_uint_eq(akin_hits_queries(hits), reference->query_count);
    for (size_t query = 0; query < reference->query_count; query++)
        oracle_check(reference, query, k, akin_hits_count(hits, query), akin_hits_ids(hits, query),
                     akin_hits_scores(hits, query));
    akin_hits_free(hits);
}

void oracle_hopfield_step(const oracle *reference, const uint8_t *has, double beta, double *state,
                          double *weights) {
    double peak = -INFINITY, total = 0;
    for (size_t row = 0; row < reference->row_count; row++) {
        double product = 0;
        for (size_t c = 0; c < reference->dim; c++)
            product += state[c] * reference->rows[row * reference->dim + c];
        weights[row] = product;
        peak = has && !has[row] ? peak : fmax(peak, product);
    }
    for (size_t row = 0; row < reference->row_count; row++)
        total += weights[row] = has && !has[row] ? 0 : exp(beta * (weights[row] - peak));
    memset(state, 0, reference->dim * sizeof *state);
    for (size_t row = 0; row < reference->row_count; row++) {
        weights[row] /= total;
        for (size_t c = 0; c < reference->dim; c++)
            state[c] += weights[row] * reference->rows[row * reference->dim + c];
    }
}

void oracle_free(oracle *reference) {
    free(reference->rows);
    free(reference->queries);
}
