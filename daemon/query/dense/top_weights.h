/* Selects the rows with the greatest attention weights, for each query of a window.
 *
 * A query collects up to twice as many candidates as it needs, and then drops the worse half, which
 * takes constant time for each row on average. */
#pragma once

#include "daemon/query/dense/matrix_scan.h"

typedef struct {
    size_t top;
    struct akin_candidates {
        size_t count;
        akin_hit threshold; /* A worse candidate cannot be among the top. */
    } * of;
    akin_hit *hits; /* [queries][2 * top]: logarithms of weights, with row indices. */
} akin_top_weights;

/* Destroy the selection after a failure too. */
akin_status akin_top_weights_init(akin_top_weights *top_weights, size_t queries, size_t top,
                                  akin_error *err);
void akin_top_weights_destroy(akin_top_weights *top_weights);

/* Takes in a block of logarithms, in which NaN stands for a row that is no pattern. */
void akin_top_weights_add(akin_top_weights *top_weights, const akin_matrix_block *block,
                          const float *logarithms);
/* Returns a query's rows, greatest first, and resets it. They last until the next block. */
const akin_hit *akin_top_weights_take(akin_top_weights *top_weights, size_t query, size_t *count);
