/* The arguments of a search's kernels. docs/exact-search.md describes the steps.
 *
 * The screen multiplies int8 codes. It first runs on a sample of the tiles, from which
 * guess_threshold takes a score that k rows almost surely reach. It then lists every row whose
 * upper bound reaches that guess. pick_rows chooses the most promising of those, and the k-th best
 * of their exact scores is the top-k threshold. find_threshold keeps the listed rows that may still
 * reach it, rescore scores them, and sort_hits checks the guess and sorts the best k. */
#pragma once

#include "kernels/common/basis.h"
#include "kernels/common/values.h"

typedef struct __attribute__((aligned(16))) {
    akin_hit least, most;
} akin_hit_bounds;

/* A generation is the run of tiles whose codes share a basis. A table has two generations while it
 * moves to a new basis. A pass leaves out the tiles before the first and after the second. */
typedef struct {
    uint32_t first_tile, end_tile;
    akin_basis basis;
    uint32_t prefix, width;  /* The prefix of the codes that the pass reads, and its width. */
    uint32_t code_count;     /* The width, less any padding. */
    float rounding_noise;    /* As akin_rounding_noise gives it. */
    int8_t *codes;           /* [queries][width], in the back end's order */
    akin_query_terms *terms; /* [queries] */
} akin_generation;

AKIN_INLINE uint32_t akin_tiles_of(const akin_generation *generation) {
    return generation->end_tile - generation->first_tile;
}

typedef enum {
    AKIN_ANSWERED,
    AKIN_GUESSED_TOO_HIGH, /* Fewer than k rows reach the guess. */
    AKIN_LIST_OVERFLOWED,
    AKIN_TOO_MUCH_TO_RESCORE,
} akin_outcome;

typedef struct {
    double square;       /* q.q */
    akin_hit threshold;  /* No hit below this is looked for. It may be a guess. */
    akin_hit proved;     /* The k-th best hit is at least this; 0 if nothing is known. */
    uint64_t least_pick; /* The least entry of the list that has been picked. */
    uint32_t validation;
    uint32_t outcome; /* Unless it is AKIN_ANSWERED, the query has no hits. */
    uint32_t hits;
    uint32_t listed;    /* The rows that the screen found, even if the list had no room for them. */
    uint32_t survivors; /* How many of those have upper bounds that reach the top-k threshold. */
    uint32_t work_length; /* How many entries of its work get or have scores. */
    uint32_t rescored;    /* Rows re-scored or, if it has no hits, about as many as it needed. */
    float tail; /* The share of the centred query's squared length that its prefix leaves out. */
} akin_query_state;

/* A run of one query's entries that rescore replaces by their hits. */
typedef struct __attribute__((aligned(8))) {
    uint16_t query, count;
    uint32_t first;
} akin_work_item;

typedef struct {
    uint32_t items[2]; /* The length of the queue in each round: for the picks, and for the rest. */
    uint32_t borrowed; /* Of spare_allowance. */
} akin_pass_state;

/* The hits that a query wants: from `threshold` up to below `ceiling`, in slots from `first_slot`.
 */
typedef struct {
    akin_hit threshold, ceiling;
    uint32_t first_slot;
    bool wants_all;      /* The query will want every hit in range, a page at a time. */
    bool has_misguessed; /* An earlier pass guessed too high a threshold for it. */
} akin_range;

/* What encoding leaves of one field of the queries. */
typedef struct {
    akin_layout layout;
    uint32_t index; /* Among all the table's fields. */
    double *exact;
    float *narrow;
    akin_query_state *states;
    akin_generation generations[2];
    akin_weight *weights; /* [queries] */
} akin_search_field;

/* The type of an input whose rows hold the slot of a stored row in place of values. */
#define AKIN_STORED AKIN_I64

enum {
    AKIN_ITEM_ROWS = 32,
    AKIN_MOST_PICKS_OF_A_TASK = 256, /* With more, a pass shares out its picks. */
    AKIN_PROJECTED_QUERIES = 16, /* `centred` and `heads` have room for a multiple of so many. */
};

/* The tiles of one generation that a screen reads. With a stride of 1, they are `count` tiles from
 * `first` on. A sample has a longer stride, a power of two, and makes up its `count` tiles of
 * pieces of all the generation's. Real rows come in the order of their documents, so a sample of
 * whole tiles would have many of a query's best rows or none. */
typedef struct {
    uint32_t first, count, stride;
} akin_tile_run;

typedef struct {
    akin_layout layout;
    char *const *segments;
    const uint64_t *masks;   /* [][tiles * 4]: bit i of word g stands for slot 64 g + i. */
    const uint32_t *mask_of; /* [queries], or NULL if all have the first mask. */
    /* Optional: [filter_count], from which the masks are made (filtering.h). A kernel shares out
     * each one's slots in so many pieces. */
    const struct akin_pass_filter *filters;
    uint32_t filter_count, slot_pieces;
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
    /* If this is set, rescore rules out what it can in float32 first, for which `narrow` has the
     * queries. */
    bool weeds;
    float *narrow; /* [queries][code_pitch] */
    /* Where the basis has axes, encoding goes by way of these. */
    float *centred;          /* [queries][code_pitch], in the back end's order */
    akin_measures *measures; /* [queries], of those */
    float *heads;            /* [queries][width] */

    akin_tile_run scan;
    /* [queries][scan.count * 4]. If this is set, the screen lists nothing, and gives each group's
     * highest estimate. The guess is the guess_rank-th highest of those. */
    float *estimates;
    uint32_t guess_rank;
    akin_hit_bounds *bests; /* [queries][tiles * 4]: what the float64 screen leaves. */

    /* A query's work has room for `pick_capacity` entries, and then for its list. Rows that are
     * chosen for re-scoring move to the front, where their hits replace them. */
    uint32_t pick_capacity, list_capacity;
    uint64_t *work;           /* [queries][pick_capacity + list_capacity] */
    bool picks_in_own_kernel; /* Else find_threshold picks and scores them. */
    uint32_t round;           /* Which of the pass's two queues rescore takes. */
    akin_work_item *queue;    /* Both rounds use it in turn. */
    /* A query may re-score so many rows besides its picks, and borrow more from what the whole pass
     * has to spare. */
    uint32_t allowance, spare_allowance;

    akin_pass_state *pass;
    akin_query_state *states; /* [queries] */
    akin_hit *hits;           /* [queries][its k] */
    int64_t *unpacked;        /* Optional: [queries][k], for sort_hits to unpack those into. */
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

AKIN_INLINE akin_range akin_range_of(const akin_search_args *args, uint32_t query) {
    akin_range any = {0, UINT64_MAX, 0, false, false};
    return args->ranges ? args->ranges[query] : any;
}

/* Resets a query's state, and with the first query the pass's. */
AKIN_INLINE void akin_begin_query(const akin_search_args *args, uint32_t query, double square,
                                  uint32_t validation) {
    akin_hit threshold = akin_range_of(args, query).threshold;
    akin_query_state state = {square, threshold, 0, 0, validation, AKIN_ANSWERED, 0, 0, 0, 0, 0, 0};
    akin_pass_state pass = {{0, 0}, 0};
    args->states[query] = state;
    if (query == 0 && args->pass)
        *args->pass = pass;
}

/* Stores a query's terms for a generation, with the cutoff for the threshold in its state. */
AKIN_INLINE void akin_put_terms(const akin_search_args *args, const akin_generation *generation,
                                uint32_t query, akin_query_terms terms) {
    const akin_query_state *state = &args->states[query];
    terms.cutoff = state->validation == AKIN_VALID
                       ? akin_bound_cutoff(args->layout.metric, &terms, state->threshold)
                       : NAN;
    generation->terms[query] = terms;
}

/* Stores the terms of a query whose head has been encoded with these measures. */
AKIN_INLINE void akin_put_head_terms(const akin_search_args *args, uint32_t query, float scale,
                                     const akin_measures *head) {
    const akin_generation *generation = &args->generations[args->generation];
    akin_measures measures = akin_prefix_measures(args->measures[query], head,
                                                  args->layout.code_pitch, generation->width);
    args->states[query].tail = (float)measures.tail / fmaxf((float)measures.length, FLT_MIN);
    akin_put_terms(args, generation, query,
                   akin_make_query_terms(args->layout.metric, generation->width, scale,
                                         generation->terms[query].gain, &measures));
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
    akin_query_terms terms = {0, 0, 0, 0, 1 / total, 0};
    akin_begin_query(args, query, 0, AKIN_VALID);
    for (const akin_search_field *field = args->fields; field < end; field++)
        args->states[query].tail = fmaxf(args->states[query].tail, field->states[query].tail);
    akin_put_terms(args, &args->generations[0], query, terms);
    akin_put_terms(args, &args->generations[1], query, terms);
}

AKIN_INLINE uint32_t akin_k_of(const akin_search_args *args, uint32_t query) {
    return args->hits_at ? args->hits_at[query + 1] - args->hits_at[query] : args->k;
}

AKIN_INLINE akin_hit *akin_hits_of(const akin_search_args *args, uint32_t query) {
    return args->hits + (args->hits_at ? args->hits_at[query] : (size_t)query * args->k);
}

AKIN_INLINE const uint64_t *akin_mask_of(const akin_search_args *args, uint32_t query) {
    size_t nth = args->mask_of ? args->mask_of[query] : 0;
    return args->masks + nth * args->tiles * AKIN_TILE_GROUPS;
}

AKIN_INLINE uint32_t akin_end_group(const akin_search_args *args) {
    return args->generations[1].end_tile * AKIN_TILE_GROUPS;
}
