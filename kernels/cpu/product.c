/* The dense product. A task is one block of one part. It adds each value's halves up first, so it
 * multiplies only once, in float32. */
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

enum {
    ROWS = AKIN_PRODUCT_ROWS,
    COLUMNS = AKIN_PRODUCT_COLUMNS,
    DEPTH = AKIN_PRODUCT_DEPTH,
    STRIPS = COLUMNS / AKIN_STRIP_COLUMNS,
};

typedef struct {
    size_t first_row, rows, first_column, columns;
    float a[ROWS * DEPTH];
    float b[STRIPS][DEPTH][AKIN_STRIP_COLUMNS];
    float sums[ROWS / AKIN_STRIP_ROWS][STRIPS][AKIN_STRIP_ROWS * AKIN_STRIP_COLUMNS];
} block;

static void read_line(const akin_isa *isa, const akin_operand *operand, size_t line, size_t first,
                      size_t count, float *out) {
    const uint16_t *halves = akin_line_of(operand, (uint32_t)line) + first;
    memset(out, 0, count * sizeof *out);
    isa->add_halves(halves, count, out);
    if (operand->low_at)
        isa->add_halves(halves + operand->low_at, count, out);
}

static void read_b(const akin_isa *isa, const akin_product_args *args, size_t first, size_t depth,
                   block *own) {
    float line[COLUMNS] = {0};
    for (size_t k = 0; args->b_runs_down && k < depth; k++) {
        read_line(isa, &args->b, first + k, own->first_column, own->columns, line);
        for (size_t strip = 0; strip * AKIN_STRIP_COLUMNS < own->columns; strip++)
            memcpy(own->b[strip][k], line + strip * AKIN_STRIP_COLUMNS, sizeof own->b[0][0]);
    }
    for (size_t column = 0; !args->b_runs_down && column < own->columns; column++) {
        read_line(isa, &args->b, own->first_column + column, first, depth, line);
        for (size_t k = 0; k < depth; k++)
            own->b[column / AKIN_STRIP_COLUMNS][k][column % AKIN_STRIP_COLUMNS] = line[k];
    }
}

static void add_step(const akin_isa *isa, const akin_product_args *args, size_t first, size_t depth,
                     block *own) {
    read_b(isa, args, first, depth, own);
    for (size_t row = 0; row < own->rows; row++)
        read_line(isa, &args->a, own->first_row + row, first, depth, own->a + row * depth);
    for (size_t strip = 0; strip * AKIN_STRIP_COLUMNS < own->columns; strip++)
        for (size_t row = 0; row < own->rows; row += AKIN_STRIP_ROWS)
            isa->multiply(own->a + row * depth, own->b[strip][0], depth,
                          own->sums[row / AKIN_STRIP_ROWS][strip]);
}

static void apply_softmax(const akin_product_args *args, size_t query, size_t first, float *line) {
    const akin_softmax_epilogue *how = &args->softmax;
    const float *lengths = how->lengths + first;
    float rate = akin_rate_of(how->beta, &how->facts[query]), top = 0;
    akin_tile_weights tile = akin_no_weights();
    for (size_t i = 0; i < COLUMNS; i++) {
        line[i] *= how->rows_are_split ? akin_scale_of(lengths[i]) : 1;
        line[i] = lengths[i] == AKIN_MISSING ? -INFINITY : line[i];
        tile.peak = line[i] > tile.peak ? line[i] : tile.peak;
        tile.longest = lengths[i] > tile.longest ? lengths[i] : tile.longest;
    }
    for (size_t i = 0; i < COLUMNS; i++) {
        line[i] = akin_soft_weight(line[i], tile.peak, rate);
        tile.total += line[i];
        tile.squares += line[i] * line[i];
        line[i] *= how->rows_are_split ? akin_scale_of(lengths[i]) : 1;
        top = line[i] > top ? line[i] : top;
    }
    float factor = akin_choose_exponent(&tile, rate, top), stored = 0;
    for (uint32_t i = 0; i < COLUMNS; i++) {
        float weight = line[i] * factor;
        stored += weight = how->low_at ? weight : akin_dither(weight, (uint32_t)first + i);
        akin_put_halves(how->weights + query * how->pitch + first + i, how->low_at, weight, weight);
    }
    /* With the total of the weights as they are stored, a dominant one's error cancels. */
    tile.total = how->low_at ? tile.total : stored / factor;
    how->tiles[(query * args->columns + first) / COLUMNS] = tile;
}

static size_t blocks(const akin_kernel_args *any) {
    const akin_product_args *args = &any->product;
    return akin_ceil_div(args->rows, ROWS) * akin_ceil_div(args->columns, COLUMNS) * args->parts;
}

static void multiply(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_product_args *args = &any->product;
    size_t down = akin_ceil_div(args->rows, ROWS), across = akin_ceil_div(args->columns, COLUMNS);
    size_t part = task / down / across, begin = part * args->part_depth;
    size_t end = akin_min(begin + args->part_depth, args->depth);
    block own = {.first_row = task % down * ROWS, .first_column = task / down % across * COLUMNS};
    own.rows = akin_min(ROWS, args->rows - own.first_row);
    own.columns = akin_min(COLUMNS, args->columns - own.first_column);
    for (size_t first = begin; first < end; first += DEPTH)
        add_step(isa, args, first, akin_min(DEPTH, end - first), &own);

    for (size_t row = 0; row < own.rows; row++) {
        float line[COLUMNS];
        for (size_t column = 0; column < COLUMNS; column++)
            line[column] =
                own.sums[row / AKIN_STRIP_ROWS][column / AKIN_STRIP_COLUMNS]
                        [row % AKIN_STRIP_ROWS * AKIN_STRIP_COLUMNS + column % AKIN_STRIP_COLUMNS];
        size_t at = (part * args->rows + own.first_row + row) * args->out_pitch + own.first_column;
        if (args->out)
            memcpy(args->out + at, line, own.columns * sizeof *line);
        else
            apply_softmax(args, own.first_row + row, own.first_column, line);
    }
}

const akin_stage akin_cpu_multiply = {blocks, multiply};
