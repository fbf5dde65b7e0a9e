#include "daemon/engine/table.h"

#include <stdlib.h>

/* Larger ones would mean fewer allocations, but even a collection of one row holds one. */
#define SEGMENT_BYTES (16 * AKIN_MIB)
enum { LEAST_SHIFT = 8, MOST_SHIFT = 14, SEGMENTS_FREED_AT_ONCE = 16 };
_Static_assert(1 << MOST_SHIFT <= AKIN_JOB_ROWS, "one job encodes a segment");
_Static_assert(1 << LEAST_SHIFT == AKIN_TILE_ROWS, "a segment holds whole tiles");

static size_t slot_bytes(const akin_layout *layout) {
    return layout->code_pitch + layout->row_bytes + sizeof(akin_row_terms) + sizeof(double);
}

void akin_table_init(akin_table *table, const akin_field *fields, size_t count, bool weighted) {
    *table = (akin_table){.field_count = (uint32_t)count, .weighted = weighted, .moved = SIZE_MAX};
    size_t bytes = sizeof(int64_t) + sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) {
        akin_layout *layout = &table->layouts[i];
        *layout = (akin_layout){fields[i].type, fields[i].metric, .dim = fields[i].dim};
        layout->row_pitch = (uint32_t)akin_round_up(layout->dim, AKIN_ROW_STEP);
        layout->row_bytes = layout->row_pitch * (uint32_t)akin_type_size(layout->type);
        layout->code_pitch = (uint32_t)akin_round_up(layout->dim, AKIN_CODE_STEP);
        layout->column_at = i ? akin_pitch_of(table, 0, i) : 0;
        bytes += slot_bytes(layout);
    }
    uint32_t shift = MOST_SHIFT, at = 0;
    while (shift > LEAST_SHIFT && bytes << shift > SEGMENT_BYTES)
        shift--;
    for (akin_layout *layout = table->layouts; layout < table->layouts + count; layout++) {
        layout->segment_shift = shift;
        layout->codes_at = at;
        layout->rows_at = layout->codes_at + (layout->code_pitch << shift);
        layout->terms_at = layout->rows_at + (layout->row_bytes << shift);
        layout->squares_at = layout->terms_at + (uint32_t)(sizeof(akin_row_terms) << shift);
        at += (uint32_t)(slot_bytes(layout) << shift);
        layout->segment_bytes = (uint32_t)(bytes << shift);
        layout->ranks_at = layout->segment_bytes - (uint32_t)(sizeof(uint32_t) << shift);
        layout->ids_at = layout->ranks_at - (uint32_t)(sizeof(int64_t) << shift);
    }
}

size_t akin_stored_bytes(const akin_table *table) {
    size_t bytes = table->weighted ? table->field_count : 0;
    for (size_t i = 0; i < table->field_count; i++)
        bytes += table->layouts[i].dim * akin_type_size(table->layouts[i].type);
    return bytes;
}

static size_t centres_bytes(const akin_table *table) {
    return 2 * sizeof(float) * akin_table_pitch(table);
}

float *akin_table_centre(const akin_table *table, size_t field, bool newer) {
    return table->centres + (size_t)(table->newer ^ !newer) * akin_table_pitch(table) +
           table->layouts[field].column_at;
}

akin_status akin_table_grow(akin_table *table, akin_memory *memory, size_t segments,
                            akin_error *err) {
    void *block;
    if (!table->centres) {
        AKIN_TRY(akin_memory_take(memory, AKIN_ROLE_UPLOAD, centres_bytes(table), &block, err));
        table->centres = block;
    }
    if (segments > table->segment_capacity) {
        char **grown = reallocarray(table->segments, 2 * segments, sizeof *grown);
        if (!grown)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for a list of %zu segments", segments);
        table->segments = grown;
        table->segment_capacity = 2 * segments;
    }
    while (table->segment_count < segments) {
        AKIN_TRY(
            akin_memory_take(memory, AKIN_ROLE_UPLOAD, table->layout.segment_bytes, &block, err));
        table->segments[table->segment_count++] = block;
    }
    return AKIN_OK;
}

static akin_status trim(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)plan, (void)err;
    akin_trim_job *self = AKIN_CONTAINER(job, akin_trim_job, job);
    akin_table *table = self->table;
    size_t keep = akin_ceil_div(self->slots, akin_segment_slots(&table->layout));
    for (int i = 0; i < SEGMENTS_FREED_AT_ONCE && table->segment_count > keep; i++)
        akin_memory_give_back(memory, table->segments[--table->segment_count],
                              table->layout.segment_bytes);
    table->used = akin_min(table->used, self->slots);
    self->finished = table->segment_count <= keep;
    if (table->segment_count > 0 || keep > 0)
        return AKIN_OK;

    akin_memory_give_back(memory, table->centres, centres_bytes(table));
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        akin_memory_give_back(memory, table->directories[role].memory,
                              table->directories[role].bytes);
    free(table->segments);
    /* The layouts are left alone, because other threads read them. */
    memset(&table->segments, 0, sizeof *table - offsetof(akin_table, segments));
    table->moved = SIZE_MAX;
    return AKIN_OK;
}

const akin_job_kind akin_trim_kind = {.role = AKIN_ROLE_UPLOAD, .plan = trim};
