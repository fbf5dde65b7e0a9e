#include "daemon/query/dense/top_weights.h"

#include "kernels/cpu/select.h"

#include <stdlib.h>

akin_status akin_top_weights_init(akin_top_weights *top_weights, size_t queries, size_t top,
                                  akin_error *err) {
    *top_weights = (akin_top_weights){top, calloc(queries, sizeof *top_weights->of),
                                      calloc(queries * 2 * top, sizeof *top_weights->hits)};
    return top_weights->of && top_weights->hits
               ? AKIN_OK
               : akin_fail(err, AKIN_EXHAUSTED, "no memory for weights");
}

void akin_top_weights_destroy(akin_top_weights *top_weights) {
    free(top_weights->of);
    free(top_weights->hits);
}

void akin_top_weights_add(akin_top_weights *top_weights, const akin_matrix_block *block,
                          const float *logarithms) {
    for (size_t query = block->query; query < block->query + block->queries; query++) {
        struct akin_candidates *candidates = &top_weights->of[query];
        akin_hit *list = top_weights->hits + query * 2 * top_weights->top;
        for (size_t row = block->row; row < block->row + block->rows; row++, logarithms++) {
            akin_hit hit = akin_make_hit(AKIN_DOT, *logarithms, (uint32_t)row);
            if (hit < candidates->threshold || isnan(*logarithms))
                continue;
            list[candidates->count++] = hit;
            if (candidates->count == 2 * top_weights->top)
                *candidates = (struct akin_candidates){
                    top_weights->top,
                    akin_keep_greatest(list, candidates->count, top_weights->top)};
        }
    }
}

const akin_hit *akin_top_weights_take(akin_top_weights *top_weights, size_t query, size_t *count) {
    akin_hit *list = top_weights->hits + query * 2 * top_weights->top;
    akin_sort_greatest_first(list, top_weights->of[query].count);
    *count = akin_min(top_weights->of[query].count, top_weights->top);
    top_weights->of[query] = (struct akin_candidates){0};
    return list;
}
