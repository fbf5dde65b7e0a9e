/* What comes before and after a dense product. */
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

enum { TASK_ROWS = 16 };

static size_t task_per_query(const akin_kernel_args *args) {
    return args->take.queries.count;
}

static void take_query(const akin_isa *isa, const akin_kernel_args *any, size_t query) {
    (void)isa;
    const akin_take_args *args = &any->take;
    size_t pitch = args->queries.pitch;
    double *exact = args->queries.exact + query * pitch;
    akin_query_facts facts = {.validation = AKIN_VALID};
    uint32_t at = 0;
    for (const akin_piece *piece = args->pieces; piece < args->pieces + args->piece_count;
         piece++) {
        for (uint32_t column = 0; column < akin_piece_pitch(piece); column++, at++) {
            double value = column < piece->dim ? akin_load(piece->type, piece->values,
                                                           query * piece->stride + column)
                                               : 0;
            akin_flaw flaw = akin_validate_value(value);
            if (flaw && facts.validation == AKIN_VALID)
                facts.validation = akin_validation(at, flaw);
            exact[at] = flaw ? 0 : (float)value;
            facts.square += exact[at] * exact[at];
            facts.peak = fabs(exact[at]) > facts.peak ? (float)fabs(exact[at]) : facts.peak;
        }
    }
    facts.length = akin_length_of(facts.square);
    float per_scale = 1 / akin_scale_of(facts.length);
    for (size_t column = 0; args->queries.halves && column < pitch; column++) {
        float value = (float)exact[column] * per_scale;
        akin_put_halves(args->queries.halves + 2 * query * pitch + column, pitch, value,
                        akin_dither(value, (uint32_t)column));
        float low = value - akin_dither(value, (uint32_t)column);
        facts.missed += low * low;
    }
    args->queries.facts[query] = facts;
}

const akin_stage akin_cpu_take_queries = {task_per_query, take_query};

static void split_row(const akin_isa *isa, const akin_split_args *args, uint32_t row) {
    const akin_fields *fields = &args->rows.fields;
    double square = akin_square_of_row(&args->rows, row), values[AKIN_MAX_DIM];
    float length = args->lengths[row] =
        square == AKIN_MISSING ? (float)AKIN_MISSING : akin_length_of(square);
    float per_scale = square == AKIN_MISSING ? 0 : 1 / akin_scale_of(length);
    for (uint32_t field = 0; args->halves && field < fields->count; field++) {
        const akin_layout *layout = &fields->layouts[field];
        uint16_t *to =
            args->halves + (size_t)row * args->pitch + akin_column_of_field(fields, field);
        akin_widen_row(isa, layout, akin_place_of_row(&args->rows, row), values);
        for (size_t column = 0; column < layout->code_pitch; column++) {
            float value = (float)values[column] * per_scale;
            akin_put_halves(to + column, args->low_at, value, value);
        }
    }
}

static size_t split_tasks(const akin_kernel_args *args) {
    return akin_ceil_div(args->split.rows.count, TASK_ROWS);
}

static void split_rows(const akin_isa *isa, const akin_kernel_args *args, size_t task) {
    size_t end = akin_min((task + 1) * TASK_ROWS, args->split.rows.count);
    for (size_t row = task * TASK_ROWS; row < end; row++)
        split_row(isa, &args->split, (uint32_t)row);
}

const akin_stage akin_cpu_split_rows = {split_tasks, split_rows};

static double compute_score(const akin_isa *isa, const akin_matrix_args *args, uint32_t query,
                            uint32_t row) {
    const akin_fields *fields = &args->rows.fields;
    const double *exact = args->queries.exact + (size_t)query * args->queries.pitch;
    double sum = 0;
    for (uint32_t field = 0; field < fields->count; field++)
        sum += akin_row_sum(isa, &fields->layouts[field], args->metric == AKIN_L2,
                            akin_place_of_row(&args->rows, row),
                            exact + akin_column_of_field(fields, field));
    return akin_score_of_sum(args, query, row, sum);
}

static size_t pieces(const akin_kernel_args *args) {
    return akin_ceil_div(args->matrix.rows.count, args->matrix.piece) * args->matrix.queries.count;
}

static void finish_piece(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_matrix_args *args = &any->matrix;
    uint32_t query = (uint32_t)(task % args->queries.count);
    uint32_t first = (uint32_t)(task / args->queries.count) * args->piece;
    size_t count = akin_min(args->piece, args->rows.count - first);
    akin_estimate own[AKIN_MATRIX_PIECE] = {0}, all = {0, args->products ? 0 : 1};
    for (uint32_t i = 0; args->products && i < count; i++) {
        own[i] = akin_estimate_score(args, query, first + i);
        all.value += own[i].value * own[i].value;
        all.error += own[i].error * own[i].error;
    }
    for (uint32_t i = 0; i < count; i++)
        akin_put_score(args, query, first + i,
                       akin_is_uncertain(args->metric, own[i], all)
                           ? compute_score(isa, args, query, first + i)
                           : own[i].value);
}

const akin_stage akin_cpu_finish_matrix = {pieces, finish_piece};
