#include "daemon/engine/search/encoding.h"

enum { FIELDS_SCREEN_SLOWNESS = 4, COLUMNS_IN_A_BOUND = 128 };

void akin_encoding_begin(akin_encoding *encoding, const akin_table *table, const akin_input *input,
                         size_t queries) {
    akin_search_args *args = &encoding->args;
    encoding->table = table;
    encoding->prefix = AKIN_PREFIXES - 1;
    memset(args, 0, sizeof *args);
    args->layout = table->layout;
    if (table->weighted)
        args->layout.metric = AKIN_DOT;
    args->queries = (uint32_t)queries;
    args->input_type = input->type;
    args->input_pitch = (uint32_t)akin_input_row_bytes(input);
}

static double *place_codes(akin_generation generations[2], size_t queries, size_t pitch,
                           akin_arena *scratch) {
    for (akin_generation *generation = generations; generation < generations + 2; generation++) {
        generation->codes =
            akin_arena_take(scratch, akin_round_up(queries, AKIN_QUERY_STEP), pitch);
        generation->terms = akin_arena_take(scratch, queries, sizeof *generation->terms);
    }
    return akin_arena_take(scratch, queries * pitch, sizeof(double));
}

/* All fields and both generations use these arrays in turn. */
static void place_heads(akin_search_args *args, const akin_table *table, akin_arena *scratch) {
    size_t queries = akin_round_up(args->queries, AKIN_PROJECTED_QUERIES), pitch = 0;
    for (size_t i = 0; i < table->field_count; i++)
        if (table->axes[0][i].matrix || table->axes[1][i].matrix)
            pitch = akin_max(pitch, table->layouts[i].code_pitch);
    args->centred = akin_arena_take(scratch, queries * pitch, sizeof *args->centred);
    args->heads =
        akin_arena_take(scratch, queries * akin_min(pitch, AKIN_MOST_AXES), sizeof *args->heads);
    args->measures = akin_arena_take(scratch, queries, sizeof *args->measures);
}

void akin_encoding_place(akin_encoding *encoding, unsigned fields, bool needs_codes,
                         akin_arena *scratch) {
    const akin_table *table = encoding->table;
    akin_search_args *args = &encoding->args;
    size_t queries = args->queries;
    args->input = akin_arena_take(scratch, queries, args->input_pitch);
    size_t pitch = table->weighted ? 0 : args->layout.code_pitch,
           narrow = args->weeds ? queries : 0;
    args->exact = place_codes(args->generations, queries, pitch, scratch);
    args->narrow = akin_arena_take(scratch, narrow * pitch, sizeof *args->narrow);
    encoding->needs_codes = needs_codes;
    if (needs_codes)
        place_heads(args, table, scratch);
    args->field_count = 0;
    for (uint32_t i = 0; table->weighted && i < table->field_count; i++) {
        if (!akin_field_is_screened(fields, i))
            continue;
        akin_search_field *field = &encoding->fields[args->field_count++];
        *field = (akin_search_field){table->layouts[i], .index = i};
        field->exact = place_codes(field->generations, queries, field->layout.code_pitch, scratch);
        field->narrow =
            akin_arena_take(scratch, narrow * field->layout.code_pitch, sizeof *field->narrow);
        field->states = akin_arena_take(scratch, queries, sizeof *field->states);
        field->weights = akin_arena_take(scratch, queries, sizeof *field->weights);
    }
    if (table->weighted)
        args->fields = akin_arena_take(scratch, args->field_count, sizeof *args->fields);
}

void akin_plan_search_kernel(akin_plan *plan, akin_kernel kernel, const akin_search_args *args) {
    memcpy(&akin_plan_kernel(plan, kernel)->search, args, sizeof *args);
}

static void plan_generations(const akin_encoding *encoding, size_t field, akin_search_args *args,
                             akin_plan *plan) {
    for (uint32_t i = 0; i < AKIN_COUNT(args->generations); i++) {
        akin_generation *generation = &args->generations[i];
        generation->basis = akin_table_basis(encoding->table, field, i == 0);
        if (!encoding->needs_codes)
            generation->basis.axes = NULL;
        generation->prefix = encoding->prefix;
        generation->width = generation->basis.widths[encoding->prefix];
        generation->code_count = (uint32_t)akin_min(generation->width, args->layout.dim);
        generation->rounding_noise = akin_rounding_noise(generation->code_count);
        /* Kernels may read the terms of a generation without tiles, so those must be real too. */
        if (!akin_tiles_of(generation))
            generation->terms = args->generations[!i].terms;
    }
    for (args->generation = 0; args->generation < AKIN_COUNT(args->generations);
         args->generation++) {
        const akin_generation *generation = &args->generations[args->generation];
        if (akin_tiles_of(generation))
            akin_plan_search_kernel(plan, AKIN_ENCODE_QUERIES, args);
        if (akin_tiles_of(generation) && generation->basis.axes) {
            akin_plan_search_kernel(plan, AKIN_PROJECT_QUERIES, args);
            akin_plan_search_kernel(plan, AKIN_ENCODE_HEADS, args);
        }
    }
    args->generation = 0;
}

size_t akin_input_offset(const akin_table *table, size_t field) {
    size_t offset = table->field_count * sizeof(double);
    for (size_t i = 0; i < field; i++)
        offset += table->layouts[i].dim * sizeof(float);
    return offset;
}

void akin_encoding_plan(akin_encoding *encoding, akin_plan *plan) {
    const akin_table *table = encoding->table;
    akin_search_args *args = &encoding->args, own;
    if (!table->weighted) {
        plan_generations(encoding, 0, args, plan);
        return;
    }
    for (akin_search_field *field = encoding->fields; field < encoding->fields + args->field_count;
         field++) {
        memcpy(&own, args, sizeof own);
        own.layout = field->layout;
        own.input += akin_input_offset(table, args->input_type == AKIN_STORED ? 0 : field->index);
        own.exact = field->exact;
        own.narrow = field->narrow;
        own.states = field->states;
        for (size_t i = 0; i < AKIN_COUNT(own.generations); i++) {
            own.generations[i].codes = field->generations[i].codes;
            own.generations[i].terms = field->generations[i].terms;
        }
        plan_generations(encoding, field->index, &own, plan);
        memcpy(field->generations, own.generations, sizeof own.generations);
    }
    akin_plan_copy(plan, akin_on_device(args->fields), akin_on_host(encoding->fields),
                   args->field_count * sizeof *args->fields);
    if (args->states)
        akin_plan_search_kernel(plan, AKIN_WEIGH_FIELDS, args);
}

size_t akin_encoding_width(const akin_encoding *encoding) {
    size_t width = encoding->args.generations[0].width;
    for (size_t i = 0; i < encoding->args.field_count; i++)
        width += encoding->fields[i].generations[0].width;
    return encoding->needs_codes ? width : 0;
}

size_t akin_screen_cost(const akin_table *table, unsigned fields) {
    if (!table->weighted)
        return table->layout.code_pitch;
    size_t cost = 0;
    for (size_t i = 0; i < table->field_count; i++)
        cost += akin_field_is_screened(fields, i)
                    ? table->layouts[i].code_pitch + COLUMNS_IN_A_BOUND
                    : 0;
    return FIELDS_SCREEN_SLOWNESS * cost;
}
