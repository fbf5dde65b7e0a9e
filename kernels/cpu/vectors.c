/* The stages that take vectors in and out: storing, fetching and averaging. */
#include "kernels/cpu/stages.h"

#include "protocol/common.h"

enum { TASK_ROWS = 64, TASK_COLUMNS = 64 };

/* A row that comes in its stored type, as at every start, needs no rounding, and its square shows
 * whether all its values are in range. Widening f8 does not keep a NaN. Returns whether the row
 * was stored. */
static bool copy_row(const akin_isa *isa, const akin_store_args *args, uint32_t index) {
    const akin_layout *layout = &args->layout;
    if (args->input_type != layout->type || layout->type == AKIN_F8 ||
        layout->dim != layout->row_pitch || !akin_has_input(args, index))
        return false;
    const char *input = (const char *)args->input + (size_t)index * layout->row_bytes;
    double values[AKIN_MAX_DIM];
    isa->widen(layout->type, input, layout->dim, values);
    memset(values + layout->dim, 0, (layout->code_pitch - layout->dim) * sizeof *values);
    double square = akin_ordered_sum(isa, false, values, values, layout->code_pitch);
    if (!(square < AKIN_MAX_MAGNITUDE * AKIN_MAX_MAGNITUDE / 2))
        return false;
    memcpy(akin_row_at(layout, args->places[index]), input, layout->row_bytes);
    *akin_square_at(layout, args->places[index]) = square;
    return true;
}

static uint32_t store_row(const akin_isa *isa, const akin_store_args *args, uint32_t index) {
    const akin_layout *layout = &args->layout;
    akin_place place = args->places[index];
    void *row = akin_row_at(layout, place);
    uint32_t validation = AKIN_VALID;
    bool nonzero = false, present = akin_has_input(args, index);
    for (uint32_t column = 0; column < layout->row_pitch; column++) {
        size_t at = (size_t)index * layout->dim + column;
        double value =
            present && column < layout->dim ? akin_load(args->input_type, args->input, at) : 0;
        akin_flaw flaw = akin_store(layout->type, row, column, value);
        if (flaw && validation == AKIN_VALID)
            validation = akin_validation(column, flaw);
        nonzero |= value != 0;
    }
    double stored[AKIN_MAX_DIM];
    akin_widen_row(isa, layout, place, stored);
    double square = akin_ordered_sum(isa, false, stored, stored, layout->code_pitch);
    *akin_square_at(layout, place) = present ? square : AKIN_MISSING;
    bool vanishes = nonzero && square == 0 && validation == AKIN_VALID;
    return vanishes ? akin_validation(0, AKIN_FLAW_VANISHES) : validation;
}

static size_t store_tasks(const akin_kernel_args *args) {
    return akin_ceil_div(args->store.count, TASK_ROWS);
}

static void store_rows(const akin_isa *isa, const akin_kernel_args *args, size_t task) {
    for (size_t i = task * TASK_ROWS; i < akin_min((task + 1) * TASK_ROWS, args->store.count); i++)
        args->store.validations[i] = copy_row(isa, &args->store, (uint32_t)i)
                                         ? AKIN_VALID
                                         : store_row(isa, &args->store, (uint32_t)i);
}

const akin_stage akin_cpu_store_rows = {store_tasks, store_rows};

static size_t fetch_tasks(const akin_kernel_args *args) {
    return akin_ceil_div(args->fetch.count, TASK_ROWS);
}

static void fetch_rows(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_fetch_args *args = &any->fetch;
    for (size_t i = task * TASK_ROWS; i < akin_min((task + 1) * TASK_ROWS, args->count); i++) {
        akin_place place = args->places[i];
        memcpy(args->output + i * args->pitch, akin_row_at(&args->layout, place), args->bytes);
        if (args->present)
            args->present[i * args->pitch] = *akin_square_at(&args->layout, place) != AKIN_MISSING;
    }
}

const akin_stage akin_cpu_fetch_rows = {fetch_tasks, fetch_rows};

static size_t average_tasks(const akin_kernel_args *args) {
    return args->average.layout.code_pitch / TASK_COLUMNS;
}

static double outlier_square(const akin_average_args *args) {
    akin_sizes sizes = {0};
    for (size_t i = 0; i < args->count; i++) {
        akin_sizes one = akin_size_of(*akin_square_at(&args->layout, args->sample[i]));
        sizes = (akin_sizes){sizes.exponents + one.exponents, sizes.rows + one.rows};
    }
    return akin_outlier_square(args->layout.metric, sizes);
}

static void average_rows(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_average_args *args = &any->average;
    const akin_layout *layout = &args->layout;
    size_t first = task * TASK_COLUMNS, count = akin_min(TASK_COLUMNS, layout->row_pitch - first);
    double sums[TASK_COLUMNS] = {0}, values[TASK_COLUMNS] = {0};
    double outlier = outlier_square(args), rows = 0;
    for (size_t i = 0; i < args->count; i++) {
        double square = *akin_square_at(layout, args->sample[i]);
        if (square == AKIN_MISSING || square >= outlier)
            continue;
        rows++;
        const char *row = akin_row_at(layout, args->sample[i]);
        isa->widen(layout->type, row + first * akin_type_size(layout->type), count, values);
        double factor = akin_unit_factor(layout->metric, square);
        for (size_t column = 0; column < TASK_COLUMNS; column++)
            sums[column] += values[column] * factor;
    }
    for (size_t column = 0; column < TASK_COLUMNS; column++)
        args->centre[first + column] = (float)(sums[column] / fmax(rows, 1));
}

const akin_stage akin_cpu_average_rows = {average_tasks, average_rows};

static size_t one_task(const akin_kernel_args *args) {
    (void)args;
    return 1;
}

static void copy_bytes(const akin_isa *isa, const akin_kernel_args *args, size_t task) {
    (void)isa, (void)task;
    memcpy(args->copy.to, args->copy.from, args->copy.bytes);
}

const akin_stage akin_cpu_copy_bytes = {one_task, copy_bytes};
