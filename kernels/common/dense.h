/* Dense products, for matrix, fuse and hopfield. docs/architecture.md has their accuracy.
 *
 * Tensor cores take f16. So a vector is divided by a power of two that brings its length to about
 * 2^13, and split into halves: a near f16, and the f16 nearest to what that misses. */
#pragma once

#include "kernels/common/layout.h"
#include "kernels/common/values.h"

/* The accepted error is half of what is promised, since errors are estimated and not bounded. */
#define AKIN_ACCEPTED_ERROR 5e-4
/* The error of a product of halves, relative to the product of the vectors' lengths. */
#define AKIN_SPLIT_ERROR 0x1p-20

/* The product works in blocks of this shape. */
enum { AKIN_PRODUCT_ROWS = 128, AKIN_PRODUCT_COLUMNS = 256, AKIN_PRODUCT_DEPTH = 64 };

/* Lengths count as at least 2^-100, which keeps scales and their inverses in float32. */
AKIN_INLINE float akin_length_of(double square) {
    return (float)fmax(sqrt(square), 0x1p-100);
}

AKIN_INLINE float akin_scale_of(float length) {
    return akin_bits_float(akin_float_bits(length) & 0x7F800000u) * 0x1p-13f;
}

/* Rounds to 11 bits, up or down by chance. Otherwise equal values, such as a query's of +1 and -1
 * or the weights of copies, would all err the same way, where their errors should average out. */
AKIN_INLINE float akin_dither(float value, uint32_t place) {
    return akin_bits_float((akin_float_bits(value) + (place * 0x9E3779B1u >> 19)) & ~0x1FFFu);
}

/* Stores the high half of a scaled value, which is the f16 nearest to `rough`; and `low_at` further
 * on its low half, unless that is 0. */
AKIN_INLINE void akin_put_halves(uint16_t *to, size_t low_at, float value, float rough) {
    uint16_t high = *to = akin_f16_bits(rough);
    if (low_at)
        to[low_at] = akin_f16_bits(value - akin_f16_value(high));
}

typedef struct {
    double square;
    float length, peak;  /* The peak is its largest magnitude. */
    float missed;        /* The sum of the squares of its low halves, if it has halves. */
    uint32_t validation; /* Its column counts as in `exact`. */
} akin_query_facts;

/* Queries, with their fields side by side, each padded with zeros to its code pitch. */
typedef struct {
    uint32_t count, pitch;
    double *exact;    /* [count][pitch]: rounded to f32, then widened. */
    uint16_t *halves; /* Optional: [count][2][pitch] */
    akin_query_facts *facts;
} akin_dense_queries;

/* One field's values in the input. */
typedef struct {
    const void *values;
    akin_type type;
    uint32_t dim, stride; /* In values. */
} akin_piece;

typedef struct {
    akin_dense_queries queries;
    uint32_t piece_count;
    akin_piece pieces[AKIN_MAX_FIELDS];
} akin_take_args;

AKIN_INLINE uint32_t akin_piece_pitch(const akin_piece *piece) {
    return (piece->dim + AKIN_CODE_STEP - 1) / AKIN_CODE_STEP * AKIN_CODE_STEP;
}

/* Some rows of a table. */
typedef struct {
    akin_fields fields;
    uint32_t first, count;
    const uint32_t *slots; /* [count], or NULL for those from `first` on. */
    const uint64_t *mask;  /* Optional. */
} akin_dense_rows;

AKIN_INLINE uint32_t akin_slot_of_row(const akin_dense_rows *rows, uint32_t row) {
    return rows->slots ? rows->slots[row] : rows->first + row;
}

AKIN_INLINE akin_place akin_place_of_row(const akin_dense_rows *rows, uint32_t row) {
    return akin_locate(rows->fields.layouts, rows->fields.segments, akin_slot_of_row(rows, row));
}

/* Returns a row's squared length, or AKIN_MISSING if it is masked or lacks its one field. */
AKIN_INLINE double akin_square_of_row(const akin_dense_rows *rows, uint32_t row) {
    if (rows->mask && !akin_mask_shows(rows->mask, akin_slot_of_row(rows, row)))
        return AKIN_MISSING;
    akin_place place = akin_place_of_row(rows, row);
    double square = *akin_square_at(rows->fields.layouts, place);
    for (uint32_t field = 1; field < rows->fields.count; field++)
        square += *akin_square_at(&rows->fields.layouts[field], place);
    return square;
}

/* Where a field begins among a query's columns. */
AKIN_INLINE uint32_t akin_column_of_field(const akin_fields *fields, uint32_t field) {
    return fields->layouts[field].column_at - fields->layouts[0].column_at;
}

typedef struct {
    akin_dense_rows rows;
    float *lengths;   /* [count]; AKIN_MISSING as above. */
    uint16_t *halves; /* Optional: [count][pitch] */
    uint32_t pitch;
    uint32_t low_at; /* 0 for types whose high half holds all. */
} akin_split_args;

/* Lines of f16: in an array, or a table's own rows from a slot that begins a tile. */
typedef struct {
    const uint16_t *array;
    char *const *segments;
    uint32_t first_slot, segment_shift, rows_at;
    uint32_t pitch, low_at; /* In values. */
} akin_operand;

AKIN_INLINE const uint16_t *akin_line_of(const akin_operand *operand, uint32_t line) {
    if (operand->array)
        return operand->array + (size_t)line * operand->pitch;
    uint32_t slot = operand->first_slot + line, index = slot & ((1u << operand->segment_shift) - 1);
    size_t parts = (size_t)(slot >> operand->segment_shift) * AKIN_SEGMENT_PARTS;
    const char *rows = operand->segments[parts + AKIN_SEGMENT_ROWS] + operand->rows_at;
    return (const uint16_t *)(const void *)rows + (size_t)index * operand->pitch;
}

/* Describes one query's attention weights for one tile of patterns. */
typedef struct {
    float peak; /* The product whose weight is 1. */
    float total, squares, longest;
    int32_t exponent; /* A stored weight is 2^(rate * product - exponent) times its row's scale. */
} akin_tile_weights;

/* The arguments of the epilogue that turns a product of queries and patterns into attention
 * weights. See kernels/common/hopfield.h. */
typedef struct {
    double beta;
    const akin_query_facts *facts;
    const float *lengths;     /* The patterns' lengths. */
    bool rows_are_split;      /* Split rows have been divided by their scales. */
    uint16_t *weights;        /* [queries][pitch] */
    uint32_t pitch, low_at;   /* As in an operand. */
    akin_tile_weights *tiles; /* [queries][tiles] */
} akin_softmax_epilogue;

/* out[part][i][j] is the sum of a[i][k] b[j][k], or of a[i][k] b[k][j], over that part's k. Each
 * value is the sum of its halves, though the product of two low ones may be left out. */
typedef struct {
    akin_operand a, b;
    bool b_runs_down;
    uint32_t rows, columns, depth; /* The length of a line is a multiple of 8. */
    uint32_t parts, part_depth;    /* The latter is a multiple of AKIN_PRODUCT_DEPTH. */
    uint32_t out_pitch;            /* Even. */
    float *out; /* If NULL, there is one part, which ends in the softmax epilogue. */
    akin_softmax_epilogue softmax;
} akin_product_args;

/* Makes attention weights of dot products. */
typedef struct {
    double peak, log_total;
} akin_normaliser;

enum { AKIN_MATRIX_PIECE = 256 };

/* A task takes one query and `piece` of the rows. It computes all of their scores in float64 if
 * there are no products, or if those are too uncertain; and else only such short distances. */
typedef struct {
    akin_dense_queries queries;
    akin_dense_rows rows;
    akin_metric metric; /* With several fields, dot. */
    uint32_t piece;

    const float *products; /* [parts][queries][product_pitch] */
    const float *lengths;
    uint32_t parts, part_depth, product_pitch;

    const akin_normaliser *normalisers; /* Optional: [queries] */
    double beta;
    bool logarithms; /* Return the weights' logarithms. */

    float *out; /* [queries][out_pitch] */
    uint32_t out_pitch;
} akin_matrix_args;

typedef struct {
    double value, error;
} akin_estimate;

AKIN_INLINE akin_estimate akin_estimate_score(const akin_matrix_args *args, uint32_t query,
                                              uint32_t row) {
    const akin_query_facts *facts = &args->queries.facts[query];
    akin_estimate score = {0, 0};
    float length = args->lengths[row];
    if (length == AKIN_MISSING)
        return score;
    for (size_t part = 0; part < args->parts; part++)
        score.value +=
            args->products[(part * args->queries.count + query) * args->product_pitch + row];
    score.value *= (double)akin_scale_of(facts->length) * akin_scale_of(length);
    /* Tensor cores cut each sum of 16 products short, where they might round it. */
    score.error = AKIN_SPLIT_ERROR * facts->length * length +
                  0x1p-24 / 16 * args->part_depth * fabs(score.value);
    if (args->metric == AKIN_DOT)
        return score;

    double square = akin_square_of_row(&args->rows, row);
    if (args->metric == AKIN_COSINE) {
        double factor = akin_wide_score(AKIN_COSINE, 1, facts->square, square);
        score.value *= factor;
        score.error *= factor;
    } else {
        score.value = sqrt(fmax(facts->square + square - 2 * score.value, 0.0));
        score.error = 2 * score.error / fmax(score.value, sqrt(2 * score.error));
    }
    return score;
}

/* `all` has the sums of the squares of the piece's estimates. */
AKIN_INLINE bool akin_is_uncertain(akin_metric metric, akin_estimate own, akin_estimate all) {
    return all.error > AKIN_ACCEPTED_ERROR * AKIN_ACCEPTED_ERROR * all.value ||
           (metric == AKIN_L2 && own.error > AKIN_ACCEPTED_ERROR * own.value);
}

AKIN_INLINE double akin_score_of_sum(const akin_matrix_args *args, uint32_t query, uint32_t row,
                                     double sum) {
    double square = akin_square_of_row(&args->rows, row);
    const akin_normaliser *by = args->normalisers ? &args->normalisers[query] : NULL;
    if (square == AKIN_MISSING)
        return by && args->logarithms ? NAN : 0;
    if (!by)
        return akin_wide_score(args->metric, sum, args->queries.facts[query].square, square);
    double logarithm = args->beta * (sum - by->peak) - by->log_total;
    return args->logarithms ? logarithm : exp(logarithm);
}

/* A row that lacks the field is at the greatest distance, since 0 would be a perfect match. */
AKIN_INLINE void akin_put_score(const akin_matrix_args *args, uint32_t query, uint32_t row,
                                double score) {
    if (args->metric == AKIN_L2 && akin_square_of_row(&args->rows, row) == AKIN_MISSING)
        score = FLT_MAX;
    args->out[(size_t)query * args->out_pitch + row] = isnan(score) ? NAN : akin_round_score(score);
}
