/* The Hopfield update's own stages. kernels/common/hopfield.h has the scheme. */
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

typedef struct {
    uint32_t query, first, end;
} part;

/* A task's number is also its index in `of_parts`. */
static part part_of(const akin_hopfield_args *args, size_t task) {
    uint32_t first = (uint32_t)(task / args->queries.count) * args->part_rows;
    return (part){(uint32_t)(task % args->queries.count), first,
                  (uint32_t)akin_min(first + args->part_rows, args->slab.count)};
}

static size_t parts_of_queries(const akin_kernel_args *args) {
    return (size_t)args->hopfield.parts * args->hopfield.queries.count;
}

static void align_weights(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_hopfield_args *args = &any->hopfield;
    const akin_softmax_epilogue *how = &args->softmax;
    part p = part_of(args, task);
    const akin_tile_weights *tiles =
        how->tiles + (size_t)p.query * (args->slab.count / AKIN_TILE_ROWS);
    float rate = akin_rate_of(how->beta, &how->facts[p.query]);
    akin_tile_weights all = akin_no_weights();
    for (size_t row = p.first; row < p.end; row += AKIN_TILE_ROWS)
        all = akin_join_weights(all, tiles[row / AKIN_TILE_ROWS], rate);
    args->of_parts[task] = akin_attention_of(&all, &how->facts[p.query], akin_unit_of(&all, rate));

    uint16_t *weights = how->weights + (size_t)p.query * how->pitch;
    for (size_t row = p.first; row < p.end; row += AKIN_TILE_ROWS) {
        float factor = akin_alignment(&tiles[row / AKIN_TILE_ROWS], &all);
        for (size_t first = row; factor != 1 && first < how->pitch; first += args->slab.count)
            for (size_t at = first; at < first + AKIN_TILE_ROWS; at++)
                weights[at] = akin_f16_bits(akin_f16_value(weights[at]) * factor);
    }
}

const akin_stage akin_cpu_align_weights = {parts_of_queries, align_weights};

static void attend(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_hopfield_args *args = &any->hopfield;
    const akin_layout *layout = args->slab.fields.layouts;
    part p = part_of(args, task);
    size_t pitch = args->queries.pitch;
    double *sums = (double *)args->part_sums + task * pitch, values[AKIN_MAX_DIM];
    akin_attention so_far = {.unit = 1};
    memset(sums, 0, pitch * sizeof *sums);
    for (uint32_t row = p.first; row < p.end; row++) {
        if (akin_square_of_row(&args->slab, row) == AKIN_MISSING)
            continue;
        akin_widen_row(isa, layout, akin_place_of_row(&args->slab, row), values);
        double product =
            akin_ordered_sum(isa, false, args->queries.exact + p.query * pitch, values, pitch);
        if (so_far.total == 0 || product > so_far.peak) {
            double fade = akin_peak_rescaling(args->beta, &so_far, product);
            for (size_t column = 0; column < pitch; column++)
                sums[column] *= fade;
            so_far.total *= fade;
            so_far.peak = product;
        }
        double weight = exp(args->beta * (product - so_far.peak));
        so_far.total += weight;
        isa->add_row(weight, values, pitch, sums);
    }
    args->of_parts[task] = so_far;
}

const akin_stage akin_cpu_attend = {parts_of_queries, attend};

static size_t task_per_query(const akin_kernel_args *args) {
    return args->hopfield.queries.count;
}

/* After the parts come the running sums. */
static akin_attention attention_of(const akin_hopfield_args *args, size_t nth, size_t query) {
    if (nth < args->parts)
        return args->of_parts[nth * args->queries.count + query];
    return args->before ? args->before[query] : (akin_attention){0};
}

static void merge_parts(const akin_isa *isa, const akin_kernel_args *any, size_t query) {
    (void)isa;
    const akin_hopfield_args *args = &any->hopfield;
    akin_attention all = {.peak = -DBL_MAX, .unit = 1};
    for (size_t nth = 0; nth <= args->parts; nth++) {
        akin_attention own = attention_of(args, nth, query);
        all.peak = own.total > 0 ? fmax(all.peak, own.peak) : all.peak;
        all.longest = fmax(all.longest, own.longest);
    }
    double *sums = args->sums + query * args->queries.pitch;
    for (size_t nth = args->parts + 1; nth--;) {
        akin_attention own = attention_of(args, nth, query);
        double fade = akin_peak_rescaling(args->beta, &own, all.peak), factor = fade * own.unit;
        all.total += fade * own.total;
        all.squares += fade * fade * own.squares;
        size_t at = (nth * args->queries.count + query) * args->queries.pitch;
        for (size_t column = 0; column < args->dim; column++) {
            if (nth == args->parts)
                sums[column] = args->before ? factor * sums[column] : 0;
            else if (!akin_is_on_tensor_cores(args->precision))
                sums[column] += factor * ((const double *)args->part_sums)[at + column];
            else
                sums[column] += factor * ((const float *)args->part_sums)[at + column];
        }
    }
    args->after[query] = all;
}

const akin_stage akin_cpu_merge_parts = {task_per_query, merge_parts};

static void conclude(const akin_isa *isa, const akin_kernel_args *any, size_t query) {
    (void)isa;
    const akin_hopfield_args *args = &any->hopfield;
    size_t first = query * args->queries.pitch;
    double total = args->after[query].total, per_total = total > 0 ? 1 / total : 0;
    double square = 0, moved = 0;
    for (size_t column = 0; column < args->dim; column++) {
        float value = akin_hopfield_value(args->sums[first + column] * per_total);
        double step = value - args->queries.exact[first + column];
        args->out[query * args->dim + column] = value;
        square += (double)value * value;
        moved += step * step;
    }
    args->outcomes[query] = akin_make_outcome(args, (uint32_t)query, square, moved);
}

const akin_stage akin_cpu_conclude = {task_per_query, conclude};
