/* Totals are kept in f64. The cut into parts depends on the shape alone, so the same request gives
 * the same bits every time. */
#include "kernels/tensor/routines/routines.h"
#include "kernels/tensor/scalar.h"
#include "protocol/common.h"

enum {
    WARP = 32,
    SOME_BLOCKS = 256,
    ENOUGH_BLOCKS = 2048,
    LEAST_PACKS = 16,  /* For a thread, before an axis is cut any further. */
    MOST_PACKS = 4096, /* For a thread, however many tasks there are. */
    CPU_COLUMNS = 64,
};

/* Returns how many neighbouring columns a GPU thread reads at once. */
static size_t pack_of(const akin_fold_args *args) {
    size_t pack = args->is_wide ? 2 : 4;
    return args->inner % pack ? 1 : pack;
}

static size_t blocks_for_a_part(const akin_fold_args *args) {
    if (!args->across)
        return akin_ceil_div((size_t)args->outer * args->lanes, AKIN_FOLD_BLOCK);
    size_t tiles = akin_ceil_div(args->inner, args->across * pack_of(args));
    return akin_ceil_div(args->outer * tiles * args->across * args->lanes, AKIN_FOLD_BLOCK);
}

static void fold_range(char *base, const void *untyped, size_t first, size_t end) {
    const akin_fold_args *args = untyped;
    akin_type type = args->is_wide ? AKIN_F64 : AKIN_F32;
    for (size_t width; first < end; first += width) {
        size_t column = first % args->inner, task = first / args->inner;
        size_t line = task / args->parts * args->length,
               from = task % args->parts * args->part_length;
        size_t to = akin_min(from + args->part_length, args->length);
        double totals[CPU_COLUMNS];
        width = akin_min(akin_min(CPU_COLUMNS, args->inner - column), end - first);
        for (size_t i = 0; i < width; i++)
            totals[i] = akin_fold_start(args->op);
        for (size_t row = line + from; row < line + to; row++) {
            double weight = args->has_weights ? akin_load(type, base + args->weights, row) : 1;
            for (size_t i = 0; i < width; i++) {
                double value = akin_load(type, base + args->x, row * args->inner + column + i);
                totals[i] =
                    akin_fold_join(args->op, totals[i], weight * akin_fold_term(args->op, value));
            }
        }
        for (size_t i = 0; i < width; i++)
            akin_put_real(args->gives_wide ? AKIN_F64 : AKIN_F32, base + args->out, first + i,
                          akin_fold_end(args->ending, totals[i]));
    }
}

static akin_status run(akin_exec *exec, const void *untyped, akin_error *err) {
    static const char *const entries[2][2] = {{"fold_rows_f32", "fold_rows_f64"},
                                              {"fold_columns_f32", "fold_columns_f64"}};
    const akin_fold_args *args = untyped;
    size_t outputs = (size_t)args->outer * args->parts * args->inner;
    if (!exec->is_gpu)
        return akin_exec_parallel(exec, fold_range, args, outputs,
                                  args->part_length / akin_min(args->inner, CPU_COLUMNS / 4), err);
    akin_fold_args whole = *args;
    whole.outer *= args->parts;
    AKIN_TRY(akin_exec_pace(exec, outputs * args->part_length, err));
    return exec->ops->launch(exec, entries[args->across != 0][args->is_wide], args, 0,
                             blocks_for_a_part(&whole) * AKIN_FOLD_BLOCK, AKIN_FOLD_BLOCK, err);
}

uint32_t akin_power_of_two_for(size_t count, uint32_t most) {
    uint32_t power = 1;
    while (power < count && power < most)
        power *= 2;
    return power;
}

static uint32_t lanes_for_a_row(size_t packs, bool may_cut) {
    size_t each = may_cut ? LEAST_PACKS : 4;
    if (packs > WARP * each)
        return akin_power_of_two_for(akin_ceil_div(packs, each), AKIN_FOLD_BLOCK);
    return akin_power_of_two_for(akin_ceil_div(packs, 4), WARP);
}

/* An axis that is not cut gets its blocks from narrower tiles. */
static void shape_column_thread_groups(akin_fold_args *args, bool may_cut) {
    size_t packs = args->inner / pack_of(args), lanes = args->length / (may_cut ? LEAST_PACKS : 4);
    size_t widest = may_cut ? WARP : akin_min(args->outer * packs / SOME_BLOCKS, WARP);
    args->across = akin_power_of_two_for(packs, (uint32_t)widest);
    args->lanes = akin_power_of_two_for(lanes, AKIN_FOLD_BLOCK / args->across);
}

static void divide_up(akin_fold_args *args, bool may_cut) {
    size_t row_pack = args->is_wide ? 2 : 4;
    size_t step; /* What a thread group reads of the axis at a time. */
    if (args->inner == 1 && !args->has_weights) {
        args->across = 0;
        args->lanes = lanes_for_a_row(args->length / row_pack, may_cut);
        step = args->lanes * row_pack;
    } else {
        shape_column_thread_groups(args, may_cut);
        step = args->lanes;
    }
    size_t steps = akin_max(akin_ceil_div(args->length, step), 1);
    size_t wanted = akin_ceil_div(ENOUGH_BLOCKS, akin_max(blocks_for_a_part(args), 1));
    size_t part = akin_min(akin_max(steps / wanted, LEAST_PACKS), MOST_PACKS);
    args->parts = may_cut && steps >= 2 * part ? (uint32_t)akin_ceil_div(steps, part) : 1;
    args->part_length = args->parts > 1 ? (uint32_t)(part * step) : args->length;
}

akin_var akin_fold(akin_program *program, akin_var x, size_t first, size_t end,
                   akin_folding folding) {
    end = akin_min(end, x.shape.rank);
    akin_shape shape = x.shape;
    for (size_t axis = first; axis < end; axis++)
        shape.of[axis] = 1;
    akin_var out = akin_program_var(program, x.type, shape);
    akin_fold_args args = {
        .op = folding.op,
        .is_wide = x.type == AKIN_F64,
        .has_weights = folding.weights != NULL,
        .outer = (uint32_t)akin_shape_span(&x.shape, 0, first),
        .length = (uint32_t)akin_shape_span(&x.shape, first, end),
        .inner = (uint32_t)akin_shape_span(&x.shape, end, x.shape.rank),
        .x = x.at,
        .weights = folding.weights ? folding.weights->at : 0,
    };
    divide_up(&args, true);
    if (args.parts > 1) {
        akin_var parts = akin_program_var(program, AKIN_F64,
                                          (akin_shape){3, {args.outer, args.parts, args.inner}});
        args.ending = akin_plain_folding(args.op).ending;
        args.gives_wide = true;
        args.out = parts.at;
        AKIN_EMIT(program, &parts, run, args);
        args.op = args.op < AKIN_FOLD_MIN ? AKIN_FOLD_SUM : args.op;
        args.is_wide = true;
        args.has_weights = false;
        args.length = args.parts;
        args.x = parts.at;
        divide_up(&args, false);
    }
    args.ending = folding.ending;
    args.gives_wide = x.type == AKIN_F64;
    args.out = out.at;
    AKIN_EMIT(program, &out, run, args);
    return out;
}

akin_folding akin_plain_folding(akin_fold_op op) {
    return (akin_folding){op, {false, 1, -INFINITY}, NULL};
}

akin_status akin_norm_folding(double p, akin_folding *out, akin_error *err) {
    if (p != 1 && p != 2 && p != INFINITY)
        return akin_fail(err, AKIN_INVALID, "p is %g, but must be 1, 2 or inf", p);
    *out = akin_plain_folding(p == 1   ? AKIN_FOLD_ABSOLUTES
                              : p == 2 ? AKIN_FOLD_SQUARES
                                       : AKIN_FOLD_MAX_ABSOLUTE);
    out->ending.takes_root = p == 2;
    return AKIN_OK;
}
