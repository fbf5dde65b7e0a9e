#include "daemon/engine/memory/table.h"

/* Larger segments would mean fewer allocations, but even a collection of one row holds a whole
 * segment. */
#define SEGMENT_BYTES (16 * AKIN_MIB)
enum { LEAST_SHIFT = 8, MOST_SHIFT = 14 };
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

float *akin_table_centre(const akin_table *table, size_t field, bool newer) {
    return table->centres + (size_t)(table->newer ^ !newer) * akin_table_pitch(table) +
           table->layouts[field].column_at;
}
