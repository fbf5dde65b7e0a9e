/* The arguments of a search's kernels.
 *
 * The screen multiplies int8 codes, and keeps the highest upper bounds on the scores in each group
 * of 64 rows. find_floor scores the most promising rows exactly; the k-th best of those is the
 * top-k threshold, which the true k-th best cannot be below. rescore then scores every row whose
 * upper bound reaches the threshold. */
#pragma once

#include "kernels/common/layout.h"
#include "kernels/common/values.h"

/* The two highest upper bounds of a group's live rows, with AKIN_NO_BOUND for rows that it lacks.
 * `best` has its row's position if its ceiling is above that of `second`. Where a third upper bound
 * is kept, `second` has a position too: see akin_crossings. */
typedef struct __attribute__((aligned(8))) {
    float best, second;
} akin_group_bounds;

typedef struct __attribute__((aligned(16))) {
    akin_hit least, most;
} akin_hit_bounds;

/* A generation is the run of tiles whose codes share a centre. A table has two generations while it
 * moves to a new centre. A pass leaves out the tiles before the first and after the second. */
typedef struct {
    uint32_t first_tile, end_tile;
    const float *centre;
    int8_t *codes;           /* [queries][code_pitch], in the back end's order */
    akin_query_terms *terms; /* [queries] */
} akin_generation;

typedef struct {
    double square;      /* q.q */
    akin_hit threshold; /* The top-k threshold: no better than the k-th best hit, or 0 for none. */
    uint32_t validation;
    uint32_t hits;
    uint32_t rescored; /* Rows re-scored or, if the query gave up, about as many as it needed. */
    uint32_t merged, parts_done;
    uint32_t gave_up;  /* Not 0 if it needed more re-scoring than is allowed, and has no hits. */
    uint32_t borrowed; /* Only the first query's is used, for the whole pass. */
} akin_query_state;

/* The hits that a query wants: from `threshold` up to below `ceiling`, in slots from `first_slot`.
 */
typedef struct {
    akin_hit threshold, ceiling;
    uint32_t first_slot;
    /* The query will want every hit in range, so promising rows give no threshold. */
    bool wants_all;
} akin_range;

/* What encoding leaves of one field of the queries. */
typedef struct {
    akin_layout layout;
    uint32_t index; /* Among all the table's fields. */
    double *exact;
    akin_query_state *states;
    akin_generation generations[2];
    akin_weight *weights; /* [queries] */
} akin_search_field;

/* The type of an input whose rows hold the slot of a stored row in place of values. */
#define AKIN_STORED AKIN_I64

enum {
    AKIN_THRESHOLD_BUCKETS = 256,
    AKIN_THRESHOLD_PICKS = 32,
    AKIN_MOST_BORROWED = 3,
    /* A part re-scores at most this many rows between two looks at whether its list is full. */
    AKIN_RESCORE_BATCH = 1024,
};

typedef struct {
    akin_layout layout;
    char *const *segments;
    const uint64_t *masks;   /* [][tiles * 4]: bit i of word g stands for slot 64 g + i. */
    const uint32_t *mask_of; /* [queries], or NULL if all have the first mask. */
    uint32_t tiles;
    uint32_t generation; /* The generation to encode for, or to screen. */
    akin_generation generations[2];

    uint32_t queries, k; /* `k` is the greatest, if the queries' differ. */
    /* [queries + 1]: where each query's hits begin. NULL if all have the same k. */
    const uint32_t *hits_at;
    const akin_range *ranges; /* [queries], or NULL if they want any hit. */

    /* With these, each row of the input begins with a float64 weight for each of the table's
     * fields, `layout` has the metric dot, and `exact` and the generations' codes are the fields'
     * own. */
    const akin_search_field *fields;
    uint32_t field_count;

    akin_type input_type;
    uint32_t input_pitch; /* In bytes. */
    const char *input;    /* [queries] */
    double *exact;        /* [queries][code_pitch], by way of f32, in the back end's order. */
    /* [queries][tiles * 4], or NULL to re-score all rows without a screen. */
    akin_group_bounds *upper_bounds;
    float *thirds;          /* Optional, beside those: each group's third highest. */
    akin_hit_bounds *bests; /* Optional, in their place: bounds on each group's best hit. */

    /* Part p of n takes the tiles p, p + n, ... Each part of the threshold stage deals its groups
     * into buckets, and scores the best rows of up to k of the most promising. The threshold is the
     * k-th best of them all. Then each part of the re-scoring fills a list of `part_capacity`,
     * which it cuts back to k when a batch might not fit. Finally the parts merge their best. A
     * query's picks, and later its lists and their merge, share its `work`. */
    uint32_t threshold_parts, parts, part_capacity;
    /* A part may re-score so many rows, and then borrow up to AKIN_MOST_BORROWED times as many from
     * what the whole pass has to spare. If that is not enough, it gives up. */
    uint32_t part_allowance, spare_allowance;
    size_t work_pitch;
    uint64_t *work; /* [queries][work_pitch] */

    akin_query_state *states; /* [queries] */
    akin_hit *hits;           /* [queries][its k] */
} akin_search_args;

typedef struct {
    uint32_t query, slot;
} akin_listed_hit;

typedef struct {
    akin_search_args search; /* With all the fields. */
    uint32_t count;
    const akin_listed_hit *hits;
    float *scores; /* [count][fields]; NaN where the query or the row lacks the field. */
} akin_explain_args;

/* A query's values, and what is known of them if they are a stored row's. */
typedef struct {
    akin_type type;
    const void *values;
    bool missing;
} akin_query_source;

AKIN_INLINE const char *akin_input_of(const akin_search_args *args, uint32_t query) {
    return args->input + (size_t)query * args->input_pitch;
}

AKIN_INLINE akin_query_source akin_source_of(const akin_search_args *args, uint32_t query) {
    const akin_layout *layout = &args->layout;
    akin_query_source source = {args->input_type, akin_input_of(args, query), false};
    if (source.type != AKIN_STORED)
        return source;
    akin_place place =
        akin_locate(layout, args->segments, (uint32_t)((const int64_t *)source.values)[0]);
    source.type = layout->type;
    source.values = akin_row_at(layout, place);
    source.missing = *akin_square_at(layout, place) == AKIN_MISSING;
    return source;
}

/* AKIN_MISSING if the query lacks the field. */
AKIN_INLINE double akin_given_weight(const akin_search_args *args, const akin_search_field *field,
                                     uint32_t query) {
    const double *weights = (const double *)(const void *)akin_input_of(args, query);
    return field->states[query].square == AKIN_MISSING ? AKIN_MISSING : weights[field->index];
}

/* All of AKIN_WEIGH_FIELDS, for one query. */
AKIN_INLINE void akin_weigh_query(const akin_search_args *args, uint32_t query) {
    const akin_search_field *end = args->fields + args->field_count;
    double total = 0x1p-200;
    for (const akin_search_field *field = args->fields; field < end; field++)
        total += fmax(akin_given_weight(args, field, query), 0.0);
    for (const akin_search_field *field = args->fields; field < end; field++) {
        double exact = fmax(akin_given_weight(args, field, query), 0.0);
        akin_weight weight = {exact, akin_round_up_f32(exact / total),
                              -akin_round_up_f32(-exact / total)};
        field->weights[query] = weight;
    }
    akin_query_terms terms = {0, 0, 0, 1 / total, 0};
    akin_query_state state = {0, 0, AKIN_VALID, 0, 0, 0, 0, 0, 0};
    args->generations[0].terms[query] = args->generations[1].terms[query] = terms;
    args->states[query] = state;
}

AKIN_INLINE akin_range akin_range_of(const akin_search_args *args, uint32_t query) {
    akin_range any = {0, UINT64_MAX, 0, false};
    return args->ranges ? args->ranges[query] : any;
}

AKIN_INLINE uint32_t akin_k_of(const akin_search_args *args, uint32_t query) {
    return args->hits_at ? args->hits_at[query + 1] - args->hits_at[query] : args->k;
}

AKIN_INLINE akin_hit *akin_hits_of(const akin_search_args *args, uint32_t query) {
    return args->hits + (args->hits_at ? args->hits_at[query] : (size_t)query * args->k);
}

AKIN_INLINE uint32_t akin_generation_of(const akin_search_args *args, uint32_t group) {
    return group >= args->generations[0].end_tile * AKIN_TILE_GROUPS;
}

AKIN_INLINE const uint64_t *akin_mask_of(const akin_search_args *args, uint32_t query) {
    size_t nth = args->mask_of ? args->mask_of[query] : 0;
    return args->masks + nth * args->tiles * AKIN_TILE_GROUPS;
}

AKIN_INLINE uint32_t akin_end_group(const akin_search_args *args) {
    return args->generations[1].end_tile * AKIN_TILE_GROUPS;
}

AKIN_INLINE uint32_t akin_group_of_part(uint32_t first_tile, uint32_t part, uint32_t parts,
                                        uint32_t nth) {
    uint32_t tile = first_tile + nth / AKIN_TILE_GROUPS * parts + part;
    return tile * AKIN_TILE_GROUPS + nth % AKIN_TILE_GROUPS;
}

/* Take a group as a square of 8 by 8 rows. All whose upper bounds are above the third lie where the
 * lines through the two positions cross. */
AKIN_INLINE uint64_t akin_crossings(akin_group_bounds upper_bounds) {
    uint32_t a = akin_bound_position(upper_bounds.best),
             b = akin_bound_position(upper_bounds.second);
    uint64_t columns = 1u << a % 8 | 1u << b % 8;
    return columns << a / 8 * 8 | columns << b / 8 * 8;
}
