/* Exact search by brute force, written from docs/architecture.md, and the Hopfield update. It
 * shares no code with akin. */
#pragma once

#include "akin.h"

/* Rows as they are stored and queries as they are sent, each value exact in a float. */
typedef struct {
    akin_metric metric;
    size_t dim, row_count, query_count;
    float *rows, *queries;
} oracle;

/* Returns the value of `type` nearest to `value`, ties to even, as if its range had no end. */
double oracle_round(akin_type type, double value);
double oracle_largest(akin_type type);

double oracle_wide_score(akin_metric metric, const float *query, const float *row, size_t dim);
float oracle_score(akin_metric metric, const float *query, const float *row, size_t dim);

/* Fails the test unless these are the best k rows of a query, in order, with the very bits of their
 * scores. A row's id is its number. */
void oracle_check(const oracle *reference, size_t query, size_t k, size_t count, const int64_t *ids,
                  const float *scores);
/* Sends the queries, and checks every answer. */
void oracle_check_search(const oracle *reference, akin_client *client, const char *name, size_t k);

/* Makes one Hopfield step in float64, in place. `has` may be NULL. `weights` receives one weight
 * for each row. */
void oracle_hopfield_step(const oracle *reference, const uint8_t *has, double beta, double *state,
                          double *weights);

void oracle_free(oracle *reference);
