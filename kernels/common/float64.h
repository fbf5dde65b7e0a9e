/* What the float64 screen knows of a row's hit. Its sums are not in the order that defines a score,
 * but so near that nearly always both bounds round to the same float32, which settles ties too. */
#pragma once

#include "kernels/common/search.h"

AKIN_INLINE akin_hit_bounds akin_better_bounds(akin_hit_bounds a, akin_hit_bounds b) {
    akin_hit_bounds best = {a.least > b.least ? a.least : b.least,
                            a.most > b.most ? a.most : b.most};
    return best;
}

/* What the bounds need of a query, and of a row. */
typedef struct {
    akin_metric metric;
    double square, error;
    akin_range range;
} akin_bounded_query;

typedef struct {
    double square;
    uint32_t slot, ordinal;
} akin_bounded_row;

/* Each of n additions errs by at most 2^-53 of the sum of magnitudes, and the ordered sums of the
 * score and the squares have n / 64 + 9 at most. So 2 n + 32 such errors cover them all. */
AKIN_INLINE akin_bounded_query akin_query_to_bound(const akin_search_args *args, uint32_t query) {
    akin_bounded_query out = {args->layout.metric, args->states[query].square,
                              (args->layout.row_pitch + 16) * 0x1p-52, akin_range_of(args, query)};
    return out;
}

AKIN_INLINE akin_bounded_row akin_row_to_bound(const akin_search_args *args, uint32_t slot) {
    akin_place place = akin_locate(&args->layout, args->segments, slot);
    akin_bounded_row out = {*akin_square_at(&args->layout, place), slot,
                            *akin_ordinal_at(&args->layout, place)};
    return out;
}

/* `product` is q.x, summed in any order. `least` is 0 unless the row is surely in the query's
 * range, and `most` is 0 if it is surely not. */
AKIN_INLINE akin_hit_bounds akin_bounds_of_product(akin_bounded_query query, akin_bounded_row row,
                                                   double product) {
    double qq = query.square, xx = row.square;
    bool l2 = query.metric == AKIN_L2;
    double error = query.error * (l2 ? qq + xx : sqrt(qq * xx));
    double sum = l2 ? qq + xx - 2 * product : product;
    double worst = akin_wide_score(query.metric, l2 ? sum + error : sum - error, qq, xx);
    double best = akin_wide_score(query.metric, l2 ? fmax(sum - error, 0.0) : sum + error, qq, xx);

    akin_hit least = akin_make_hit(query.metric, akin_round_score(worst), row.ordinal);
    akin_hit most = akin_make_hit(query.metric, akin_round_score(best), row.ordinal);
    akin_range range = query.range;
    bool late = row.slot >= range.first_slot;
    akin_hit_bounds bounds = {late && least >= range.threshold && most < range.ceiling ? least : 0,
                              late && most >= range.threshold && least < range.ceiling ? most : 0};
    return bounds;
}
