#include "daemon/query/dense/leaders.h"

#include "kernels/cpu/select.h"

#include <stdlib.h>

akin_status akin_leaders_init(akin_leaders *leaders, size_t queries, size_t top, akin_error *err) {
    *leaders = (akin_leaders){top, calloc(queries, sizeof *leaders->of),
                              calloc(queries * 2 * top, sizeof *leaders->hits)};
    return leaders->of && leaders->hits ? AKIN_OK
                                        : akin_fail(err, AKIN_EXHAUSTED, "no memory for weights");
}

void akin_leaders_destroy(akin_leaders *leaders) {
    free(leaders->of);
    free(leaders->hits);
}

void akin_leaders_add(akin_leaders *leaders, const akin_patch *patch, const float *logarithms) {
    for (size_t query = patch->query; query < patch->query + patch->queries; query++) {
        struct akin_candidates *candidates = &leaders->of[query];
        akin_hit *list = leaders->hits + query * 2 * leaders->top;
        for (size_t row = patch->row; row < patch->row + patch->rows; row++, logarithms++) {
            akin_hit hit = akin_make_hit(AKIN_DOT, *logarithms, (uint32_t)row);
            if (hit < candidates->threshold || isnan(*logarithms))
                continue;
            list[candidates->count++] = hit;
            if (candidates->count == 2 * leaders->top)
                *candidates = (struct akin_candidates){
                    leaders->top, akin_keep_greatest(list, candidates->count, leaders->top)};
        }
    }
}

const akin_hit *akin_leaders_take(akin_leaders *leaders, size_t query, size_t *count) {
    akin_hit *list = leaders->hits + query * 2 * leaders->top;
    akin_sort_greatest_first(list, leaders->of[query].count);
    *count = akin_min(leaders->of[query].count, leaders->top);
    leaders->of[query] = (struct akin_candidates){0};
    return list;
}
