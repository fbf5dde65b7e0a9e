/* The stages that make the codes and terms of rows and of queries. */
#include "kernels/cpu/stages.h"

#include "kernels/cpu/codes.h"
#include "protocol/common.h"

/* The rows of one task share each strip of the axes while it is in the cache. */
enum { TASK_ROWS = 4 * AKIN_STRIP_ROWS };
_Static_assert((int)AKIN_STRIP_COLUMNS == AKIN_AXES_STRIP, "a strip of axes is one of a product");

/* Centred vectors lie as [vectors / 4][pitch / 64][4][64], as akin_isa's multiply wants them. */
static size_t centred_at(size_t pitch, size_t vector, size_t column) {
    size_t step = vector / AKIN_STRIP_ROWS * (pitch / AKIN_CODE_STEP) + column / AKIN_CODE_STEP;
    return (step * AKIN_STRIP_ROWS + vector % AKIN_STRIP_ROWS) * AKIN_CODE_STEP +
           column % AKIN_CODE_STEP;
}

/* Stores factor * values - centre as one of the centred vectors, and measures it. */
static akin_measures centre_vector(const double *values, double factor, const float *centre,
                                   size_t pitch, float *centred, size_t vector) {
    akin_measures whole = {0};
    for (size_t column = 0; column < pitch; column++) {
        double value = values[column] * factor - centre[column];
        akin_measure(value, centre[column], &whole);
        centred[centred_at(pitch, vector, column)] = (float)value;
    }
    return whole;
}

/* Gives up to 4 centred vectors their coordinates on the strip that begins with `axis`. Each step
 * is summed by itself, which keeps within the roundings that akin_head_error allows. */
static void project_strip(const akin_isa *isa, const akin_basis *basis, uint32_t pitch,
                          uint32_t axis, const float *centred, size_t count, float *heads,
                          size_t head_pitch) {
    const float *strip = akin_strip_at(basis, pitch, axis);
    float totals[AKIN_STRIP_ROWS * AKIN_AXES_STRIP] = {0};
    for (size_t column = 0; column < pitch; column += AKIN_CODE_STEP) {
        float sums[AKIN_COUNT(totals)] = {0};
        isa->multiply(centred + column * AKIN_STRIP_ROWS, strip + column * AKIN_AXES_STRIP,
                      AKIN_CODE_STEP, sums);
        for (size_t i = 0; i < AKIN_COUNT(totals); i++)
            totals[i] += sums[i];
    }
    for (size_t i = 0; i < akin_min(count, AKIN_STRIP_ROWS); i++)
        memcpy(heads + i * head_pitch + axis, totals + i * AKIN_AXES_STRIP,
               AKIN_AXES_STRIP * sizeof *heads);
}

static float scale_of(const float *head, size_t width) {
    float peak = 0;
    for (size_t i = 0; i < width; i++)
        peak = fabsf(head[i]) > peak ? fabsf(head[i]) : peak;
    return akin_code_scale(peak);
}

/* Encodes a row's head from `first` to `end`. */
static void encode_span(const float *head, size_t first, size_t end, double scale, int8_t *codes,
                        akin_measures *measures) {
    akin_measures sums = *measures;
    double per_scale = 1 / scale;
    for (size_t i = first; i < end; i++)
        codes[i] = akin_encode(head[i], 0, scale, per_scale, &sums);
    *measures = sums;
}

/* ---- Rows ---- */

static void put_row_codes(const akin_isa *isa, const akin_encode_args *args, akin_place place,
                          const int8_t *codes) {
    const akin_layout *layout = &args->layout;
    akin_place group = akin_first_of_block(place, AKIN_GROUP_ROWS);
    size_t quads = akin_axes_count(&args->basis) / AKIN_QUAD;
    size_t own = (size_t)(place.index % AKIN_GROUP_ROWS) * AKIN_QUAD;
    uint32_t added = isa->rows_are_unsigned ? 0x80808080 : 0;
    for (size_t quad = 0; quad < quads; quad++) {
        uint32_t four = (uint32_t)akin_quad_of(codes, quad) ^ added;
        memcpy(akin_group_codes(layout, group, quad * AKIN_QUAD) + own, &four, sizeof four);
    }
}

static void put_row_terms(const akin_encode_args *args, akin_place place, uint32_t prefix,
                          uint32_t codes, float scale, const akin_measures *measures) {
    const akin_layout *layout = &args->layout;
    akin_group_terms(layout, &args->basis, prefix,
                     akin_first_of_block(place, AKIN_GROUP_ROWS))[place.index % AKIN_GROUP_ROWS] =
        *akin_square_at(layout, place) == AKIN_MISSING
            ? (akin_row_terms){0}
            : akin_make_row_terms(layout->metric, codes, scale, measures);
}

/* Fills `row` with a stored row, and returns the factor that its metric applies. */
static double load_row(const akin_isa *isa, const akin_layout *layout, akin_place place,
                       double *row) {
    akin_widen_row(isa, layout, place, row);
    return akin_unit_factor(layout->metric, *akin_square_at(layout, place));
}

static void encode_columns(const akin_isa *isa, const akin_encode_args *args, akin_place place) {
    const akin_layout *layout = &args->layout;
    double row[AKIN_MAX_DIM], factor = load_row(isa, layout, place, row);
    akin_measures measures;
    int8_t codes[AKIN_MAX_DIM];
    float scale =
        isa->encode(row, factor, args->basis.centre, layout->code_pitch, 0, codes, &measures);
    put_row_codes(isa, args, place, codes);
    put_row_terms(args, place, 0, layout->dim, scale, &measures);
}

static void encode_row_head(const akin_isa *isa, const akin_encode_args *args, akin_place place,
                            const float *head, akin_measures whole) {
    float scale = scale_of(head, akin_axes_count(&args->basis));
    akin_measures sums = {0};
    int8_t codes[AKIN_MOST_AXES];
    for (uint32_t prefix = 0, first = 0; prefix < AKIN_PREFIXES; prefix++) {
        uint32_t width = args->basis.widths[prefix];
        encode_span(head, first, width, scale, codes, &sums);
        akin_measures measures = akin_prefix_measures(whole, &sums, args->layout.code_pitch, width);
        put_row_terms(args, place, prefix, width, scale, &measures);
        first = width;
    }
    put_row_codes(isa, args, place, codes);
}

static void encode_on_axes(const akin_isa *isa, const akin_encode_args *args,
                           const akin_place *places, size_t count) {
    uint32_t pitch = args->layout.code_pitch;
    float centred[TASK_ROWS * AKIN_MOST_DIM_FOR_AXES], heads[TASK_ROWS][AKIN_MOST_AXES] = {0};
    akin_measures wholes[TASK_ROWS];
    /* The last row fills up its strip. */
    for (size_t i = 0; i < akin_round_up(count, AKIN_STRIP_ROWS); i++) {
        double row[AKIN_MOST_DIM_FOR_AXES];
        double factor = load_row(isa, &args->layout, places[akin_min(i, count - 1)], row);
        wholes[i] = centre_vector(row, factor, args->basis.centre, pitch, centred, i);
    }
    for (uint32_t axis = 0; axis < akin_axes_count(&args->basis); axis += AKIN_AXES_STRIP)
        for (size_t i = 0; i < count; i += AKIN_STRIP_ROWS)
            project_strip(isa, &args->basis, pitch, axis, centred + i * pitch, count - i, heads[i],
                          AKIN_MOST_AXES);
    for (size_t i = 0; i < count; i++)
        encode_row_head(isa, args, places[i], heads[i], wholes[i]);
}

static size_t row_tasks(const akin_kernel_args *args) {
    return akin_ceil_div(args->encode.count, TASK_ROWS);
}

static void encode_rows(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_encode_args *args = &any->encode;
    const akin_layout *layout = &args->layout;
    size_t first = task * TASK_ROWS, end = akin_min(first + TASK_ROWS, args->count);
    if (args->basis.axes)
        encode_on_axes(isa, args, args->places + first, end - first);
    for (size_t i = first; i < end; i++) {
        akin_place place = args->places[i];
        if (!args->basis.axes && !args->only_labels)
            encode_columns(isa, args, place);
        if (args->ordinals) {
            *akin_ordinal_at(layout, place) = args->ordinals[i];
            *akin_id_of_place(layout, place) = args->ids[i];
        }
    }
}

const akin_stage akin_cpu_encode_rows = {row_tasks, encode_rows};

/* ---- Queries ---- */

/* Writes the query's codes for factor * values - centre, and returns their scale. */
static float put_codes(const akin_isa *isa, const akin_generation *generation, size_t query,
                       const double *values, double factor, const float *centre,
                       akin_measures *measures) {
    size_t width = generation->width;
    double least_peak = isa->sums_runs ? akin_peak_for_runs(values, factor, centre, width) : 0;
    return isa->encode(values, factor, centre, width, least_peak, generation->codes + query * width,
                       measures);
}

static void encode_query(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    const akin_layout *layout = &args->layout;
    const akin_generation *generation = &args->generations[args->generation];
    const float *centre = generation->basis.centre;
    uint32_t query = (uint32_t)task, pitch = layout->code_pitch;
    double *exact = args->exact + task * pitch;

    akin_query_source source = akin_source_of(args, query);
    uint32_t validation = AKIN_VALID;
    double along = 0, centre_square = 0;
    for (uint32_t column = 0; column < pitch; column++) {
        double value = column < layout->dim ? akin_load(source.type, source.values, column) : 0;
        double middle = centre[column];
        akin_flaw flaw =
            args->input_type == AKIN_STORED ? AKIN_FLAW_NONE : akin_validate_value(value);
        if (flaw && validation == AKIN_VALID)
            validation = akin_validation(column, flaw);
        exact[column] = flaw ? 0 : (float)value;
        along += exact[column] * middle;
        centre_square += middle * middle;
    }
    double square = akin_ordered_sum(isa, false, exact, exact, pitch);
    double gain =
        args->field_count ? 1 : akin_query_gain(layout->metric, square, along, centre_square);
    double factor = gain * akin_unit_factor(layout->metric, square);
    akin_begin_query(args, query, source.missing ? AKIN_MISSING : square, validation);

    if (generation->basis.axes) {
        generation->terms[query].gain = gain;
        args->measures[query] = centre_vector(exact, factor, centre, pitch, args->centred, query);
        /* The last query fills up its strip. */
        for (size_t i = task + 1; task + 1 == args->queries && i % AKIN_STRIP_ROWS; i++)
            centre_vector(exact, factor, centre, pitch, args->centred, i);
        return;
    }
    akin_measures measures;
    float scale = put_codes(isa, generation, query, exact, factor, centre, &measures);
    akin_put_terms(args, generation, query,
                   akin_make_query_terms(layout->metric, layout->dim, scale, gain, &measures));
}

const akin_stage akin_cpu_encode_queries = {akin_task_per_query, encode_query};

/* A task is one strip of the axes, for all the queries. */
static size_t task_per_strip(const akin_kernel_args *args) {
    return args->search.generations[args->search.generation].width / AKIN_AXES_STRIP;
}

static void project_queries(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    const akin_generation *generation = &args->generations[args->generation];
    uint32_t pitch = args->layout.code_pitch;
    for (size_t query = 0; query < args->queries; query += AKIN_STRIP_ROWS)
        project_strip(isa, &generation->basis, pitch, (uint32_t)task * AKIN_AXES_STRIP,
                      args->centred + query * pitch, args->queries - query,
                      args->heads + query * generation->width, generation->width);
}

const akin_stage akin_cpu_project_queries = {task_per_strip, project_queries};

static void encode_head(const akin_isa *isa, const akin_kernel_args *any, size_t query) {
    static const float origin[AKIN_MOST_AXES];
    const akin_search_args *args = &any->search;
    const akin_generation *generation = &args->generations[args->generation];
    double head[AKIN_MOST_AXES];
    isa->widen(AKIN_F32, args->heads + query * generation->width, generation->width, head);
    akin_measures sums;
    float scale = put_codes(isa, generation, query, head, 1, origin, &sums);
    akin_put_head_terms(args, (uint32_t)query, scale, &sums);
}

const akin_stage akin_cpu_encode_heads = {akin_task_per_query, encode_head};

static void weigh_query(const akin_isa *isa, const akin_kernel_args *args, size_t query) {
    (void)isa;
    akin_weigh_query(&args->search, (uint32_t)query);
}

const akin_stage akin_cpu_weigh_fields = {akin_task_per_query, weigh_query};
