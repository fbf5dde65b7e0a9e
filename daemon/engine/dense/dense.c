#include "daemon/engine/dense/dense.h"

#include "daemon/engine/memory/validation.h"

enum {
    FEW_QUERIES = 2,
    LITTLE_WORK = 1 << 22,
    STEPS_TO_START_AND_STORE = 8, /* A block's fixed cost, counted in steps. */
};

bool akin_is_little_work(size_t queries, size_t rows, size_t pitch) {
    return rows * pitch <= LITTLE_WORK / queries;
}

bool akin_suits_float64(size_t queries, size_t rows, size_t pitch) {
    return queries <= FEW_QUERIES || akin_is_little_work(queries, rows, pitch);
}

size_t akin_dense_query_bytes(const akin_vectors *queries, size_t pitch) {
    return akin_vectors_row_bytes(queries) + pitch * (sizeof(double) + 2 * sizeof(uint16_t)) +
           sizeof(akin_query_facts);
}

void akin_dense_place_queries(const akin_vectors *queries, size_t count, const akin_layout *fields,
                              size_t field_count, bool in_float64, akin_arena *scratch,
                              akin_take_args *out) {
    memset(out, 0, sizeof *out);
    akin_dense_queries *dense = &out->queries;
    out->piece_count = (uint32_t)field_count;
    const char *values = NULL;
    for (size_t i = 0; i < field_count; i++) {
        const akin_input *input = &queries->of[i < queries->count ? i : 0];
        if (i < queries->count)
            values = akin_arena_take(scratch, count, akin_input_row_bytes(input));
        akin_piece *piece = &out->pieces[i];
        piece->values = values;
        piece->type = input->type;
        piece->dim = fields[i].dim;
        piece->stride = (uint32_t)input->dim;
        values += fields[i].dim * akin_type_size(input->type);
        dense->pitch += fields[i].code_pitch;
    }
    dense->count = (uint32_t)count;
    dense->exact = akin_arena_take(scratch, count * dense->pitch, sizeof *dense->exact);
    if (!in_float64)
        dense->halves = akin_arena_take(scratch, 2 * count * dense->pitch, sizeof *dense->halves);
    dense->facts = akin_arena_take(scratch, count, sizeof *dense->facts);
}

akin_status akin_dense_plan_queries(const akin_vectors *queries, const akin_take_args *take,
                                    akin_memory *memory, akin_plan *plan, akin_error *err) {
    char *start = (char *)take->pieces[0].values;
    size_t count = take->queries.count, span = (size_t)((char *)take->queries.exact - start);
    bool gathers = queries->count > 1 && span <= AKIN_LARGE_COPY; /* One copy in place of many. */
    const akin_host_buffer *host_buffer = &memory->host_buffers[plan->role];
    if (gathers)
        AKIN_TRY(akin_memory_size_host_buffer(memory, plan->role, span, err));
    for (size_t i = 0; i < queries->count; i++) {
        const akin_input *input = &queries->of[i];
        char *to = (char *)take->pieces[i].values;
        size_t bytes = count * akin_input_row_bytes(input);
        if (gathers)
            akin_copy_by_host((akin_copy){akin_buffer_at(host_buffer->memory, (size_t)(to - start)),
                                          input->values, bytes});
        else
            akin_plan_copy(plan, akin_on_device(to), input->values, bytes);
    }
    if (gathers)
        akin_plan_copy(plan, akin_on_device(start), host_buffer->memory, span);
    memcpy(&akin_plan_kernel(plan, AKIN_TAKE_QUERIES)->take, take, sizeof *take);
    return AKIN_OK;
}

bool akin_needs_low_halves(const akin_layout *fields, size_t count) {
    bool needs = false;
    for (size_t i = 0; i < count; i++)
        needs |= fields[i].type == AKIN_F32;
    return needs;
}

void akin_choose_parts(akin_product_args *product, size_t most, size_t grain,
                       const akin_backend *backend) {
    size_t blocks = akin_ceil_div(product->rows, AKIN_PRODUCT_ROWS) *
                    akin_ceil_div(product->columns, AKIN_PRODUCT_COLUMNS);
    size_t grains = akin_ceil_div(product->depth, grain), least_time = SIZE_MAX;
    size_t terms = 1 + (product->a.low_at != 0) + (product->b.low_at != 0);
    for (size_t parts = 1; parts <= akin_min(akin_max(most, 1), grains); parts++) {
        size_t depth = akin_ceil_div(grains, parts) * grain;
        size_t time = akin_ceil_div(blocks * parts, backend->processors) *
                      (terms * depth / AKIN_PRODUCT_DEPTH + STEPS_TO_START_AND_STORE);
        if (time < least_time) {
            least_time = time;
            product->parts = (uint32_t)akin_ceil_div(product->depth, depth);
            product->part_depth = (uint32_t)depth;
        }
    }
}

akin_status akin_dense_fail(const akin_vectors *queries, size_t query, uint32_t validation,
                            const akin_layout *fields, const char *noun, size_t number,
                            akin_error *err) {
    uint32_t column = akin_validation_column(validation), before = 0;
    size_t field = 0;
    for (; column >= fields[field].code_pitch; field++) {
        column -= fields[field].code_pitch;
        before += fields[field].dim;
    }
    bool apart = queries->count > 1;
    akin_input flawed = akin_input_slice(&queries->of[apart ? field : 0], query, 1);
    validation =
        akin_validation(apart ? column : before + column, akin_validation_flaw(validation));
    akin_validation_fail(validation, noun, number, &flawed, AKIN_F32, err);
    return apart ? akin_fail(err, err->status, "input %zu: %s", field, err->message) : err->status;
}
