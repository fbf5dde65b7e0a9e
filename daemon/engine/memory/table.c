#include "daemon/engine/memory/table.h"

#include "daemon/engine/memory/segments.h"

#include <stdlib.h>

/* Larger ones would mean fewer allocations, but even a collection of one row holds one. */
#define SEGMENT_BYTES (16 * AKIN_MIB)
enum { LEAST_SHIFT = 8, MOST_SHIFT = 14, SEGMENTS_FREED_AT_ONCE = 16 };
_Static_assert(1 << MOST_SHIFT <= AKIN_JOB_ROWS, "one job encodes a segment");
_Static_assert(1 << LEAST_SHIFT == AKIN_TILE_ROWS, "a segment holds whole tiles");

static size_t core_bytes_of_slot(const akin_layout *layout) {
    return layout->code_pitch + sizeof(akin_row_terms) + sizeof(double);
}

void akin_table_init(akin_table *table, const akin_field *fields, size_t count, bool weighted) {
    *table = (akin_table){.field_count = (uint32_t)count, .weighted = weighted, .moved = SIZE_MAX};
    size_t core = sizeof(int64_t) + sizeof(uint32_t), rows = 0;
    for (size_t i = 0; i < count; i++) {
        akin_layout *layout = &table->layouts[i];
        *layout = (akin_layout){fields[i].type, fields[i].metric, .dim = fields[i].dim};
        layout->row_pitch = (uint32_t)akin_round_up(layout->dim, AKIN_ROW_STEP);
        layout->row_bytes = layout->row_pitch * (uint32_t)akin_type_size(layout->type);
        layout->code_pitch = (uint32_t)akin_round_up(layout->dim, AKIN_CODE_STEP);
        layout->column_at = i ? akin_pitch_of(table, 0, i) : 0;
        core += core_bytes_of_slot(layout);
        rows += layout->row_bytes;
    }
    uint32_t shift = MOST_SHIFT, core_at = 0, rows_at = 0;
    while (shift > LEAST_SHIFT && (core + rows) << shift > SEGMENT_BYTES)
        shift--;
    table->core_bytes = core << shift;
    table->rows_bytes = rows << shift;
    for (akin_layout *layout = table->layouts; layout < table->layouts + count; layout++) {
        layout->segment_shift = shift;
        layout->codes_at = core_at;
        layout->terms_at = layout->codes_at + (layout->code_pitch << shift);
        layout->squares_at = layout->terms_at + (uint32_t)(sizeof(akin_row_terms) << shift);
        core_at += (uint32_t)(core_bytes_of_slot(layout) << shift);
        layout->ordinals_at = (uint32_t)(table->core_bytes - (sizeof(uint32_t) << shift));
        layout->ids_at = layout->ordinals_at - (uint32_t)(sizeof(int64_t) << shift);
        layout->rows_at = rows_at;
        rows_at += layout->row_bytes << shift;
        layout->segment_bytes = (uint32_t)(table->core_bytes + table->rows_bytes);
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
    if (!table->centres) {
        void *block;
        bool moved;
        AKIN_TRY(akin_segments_take(memory, centres_bytes(table), &block, &moved, err));
        if (moved)
            return AKIN_OK;
        table->centres = block;
    }
    for (bool moved = false; !moved && table->segment_count < segments;)
        AKIN_TRY(akin_segments_add(table, memory, &moved, err));
    return AKIN_OK;
}

static akin_status trim(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)plan, (void)err;
    akin_trim_job *self = AKIN_CONTAINER(job, akin_trim_job, job);
    akin_table *table = self->table;
    size_t keep = akin_ceil_div(self->slots, akin_segment_slots(&table->layout));
    int most = table->split_count ? 1 : SEGMENTS_FREED_AT_ONCE; /* Unpinning is slow. */
    for (int i = 0; i < most && table->segment_count > keep; i++)
        akin_segments_remove_last(table, memory);
    table->used = akin_min(table->used, self->slots);
    self->finished = table->segment_count <= keep;
    table->shrinking = !self->finished;
    if (table->segment_count > 0 || keep > 0)
        return AKIN_OK;

    akin_memory_give_back(memory, table->centres, centres_bytes(table));
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        akin_memory_give_back(memory, table->directories[role].memory,
                              table->directories[role].bytes);
    free(table->segments);
    free(table->is_split);
    /* The layouts are left alone, because other threads read them. */
    memset(&table->segments, 0, sizeof *table - offsetof(akin_table, segments));
    table->moved = SIZE_MAX;
    return AKIN_OK;
}

const akin_job_kind akin_trim_kind = {.role = AKIN_ROLE_UPLOAD, .plan = trim};
