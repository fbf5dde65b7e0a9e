#include "daemon/engine/table.h"

#include <stdlib.h>

/* Larger ones would mean fewer allocations, but even a collection of one row holds one. */
#define SEGMENT_BYTES (16 * AKIN_MIB)
enum { LEAST_SHIFT = 8, MOST_SHIFT = 14, SEGMENTS_FREED_AT_ONCE = 16 };
_Static_assert(1 << MOST_SHIFT <= AKIN_JOB_ROWS, "one job encodes a segment");
_Static_assert(1 << LEAST_SHIFT == AKIN_TILE_ROWS, "a segment holds whole tiles");

void akin_table_init(akin_table *table, uint32_t dim, akin_type type, akin_metric metric) {
    akin_layout layout = {.type = type, .metric = metric, .dim = dim, .segment_shift = MOST_SHIFT};
    layout.row_pitch = (uint32_t)akin_round_up(dim, AKIN_ROW_STEP);
    layout.row_bytes = layout.row_pitch * (uint32_t)akin_type_size(type);
    layout.code_pitch = (uint32_t)akin_round_up(dim, AKIN_CODE_STEP);
    size_t slot_bytes = layout.code_pitch + layout.row_bytes + sizeof(akin_row_terms) +
                        sizeof(double) + sizeof(uint32_t);
    while (layout.segment_shift > LEAST_SHIFT && slot_bytes << layout.segment_shift > SEGMENT_BYTES)
        layout.segment_shift--;

    uint32_t slots = (uint32_t)akin_segment_slots(&layout);
    layout.rows_at = slots * layout.code_pitch;
    layout.terms_at = layout.rows_at + slots * layout.row_bytes;
    layout.squares_at = layout.terms_at + slots * (uint32_t)sizeof(akin_row_terms);
    layout.ranks_at = layout.squares_at + slots * (uint32_t)sizeof(double);
    layout.segment_bytes = layout.ranks_at + slots * (uint32_t)sizeof(uint32_t);
    *table = (akin_table){.layout = layout, .moved = SIZE_MAX};
}

static size_t centres_bytes(const akin_table *table) {
    return 2 * sizeof(float) * table->layout.code_pitch;
}

float *akin_table_centre(const akin_table *table, bool newer) {
    return table->centres + (size_t)(table->newer ^ !newer) * table->layout.code_pitch;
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
    akin_memory_give_back(memory, table->directory, table->directory_bytes);
    free(table->segments);
    /* The layout is left alone, because other threads read it. */
    memset(&table->segments, 0, sizeof *table - offsetof(akin_table, segments));
    table->moved = SIZE_MAX;
    return AKIN_OK;
}

const akin_job_kind akin_trim_kind = {.role = AKIN_ROLE_UPLOAD, .plan = trim};
