#include "daemon/engine/memory/table.h"

/* Larger segments would mean fewer allocations, but more room that no row uses. */
#define SEGMENT_BYTES (16 * AKIN_MIB)
/* The sensitivity that a new table assumes. Real embeddings have half of it or less, so the first
 * passes read too much of the codes rather than too little. */
#define FIRST_SENSITIVITY 80
enum { LEAST_SHIFT = 8, MOST_SHIFT = 14, HOST_ROW_SLOWNESS = 32, HOST_CODE_SLOWNESS = 64 };
enum { LEAST_CAPACITY = 32 }; /* An array of so many slots ends where the next can be aligned. */
_Static_assert(1 << MOST_SHIFT <= AKIN_JOB_ROWS, "one job encodes a segment");
_Static_assert(1 << LEAST_SHIFT == AKIN_TILE_ROWS, "a segment holds whole tiles");

static size_t core_bytes_of_slot(const akin_layout *layout) {
    return layout->near_pitch + sizeof(akin_row_terms) + sizeof(double);
}

/* Half of the codes hold the prefixes that real embeddings need. Without axes, every search reads
 * all the codes, so none are far if there can be no axes. */
static uint32_t near_pitch_of(const akin_layout *layout) {
    if (!akin_may_have_axes(layout))
        return layout->code_pitch;
    return (uint32_t)akin_min(akin_round_up(layout->code_pitch / 2, AKIN_CODE_STEP),
                              AKIN_MOST_AXES + AKIN_CODE_STEP);
}

void akin_table_init(akin_table *table, const akin_field *fields, size_t count, bool weighted) {
    *table = (akin_table){.field_count = (uint32_t)count, .weighted = weighted};
    akin_table_reset(table);
    size_t core = sizeof(int64_t) + sizeof(uint32_t), far = 0, rows = 0;
    for (size_t i = 0; i < count; i++) {
        akin_layout *layout = &table->layouts[i];
        *layout = (akin_layout){fields[i].type, fields[i].metric, .dim = fields[i].dim};
        layout->row_pitch = (uint32_t)akin_round_up(layout->dim, AKIN_ROW_STEP);
        layout->row_bytes = layout->row_pitch * (uint32_t)akin_type_size(layout->type);
        layout->code_pitch = (uint32_t)akin_round_up(layout->dim, AKIN_CODE_STEP);
        layout->near_pitch = near_pitch_of(layout);
        layout->column_at = i ? akin_pitch_of(table, 0, i) : 0;
        core += core_bytes_of_slot(layout);
        far += layout->code_pitch - layout->near_pitch;
        rows += layout->row_bytes;
    }
    uint32_t shift = MOST_SHIFT;
    while (shift > LEAST_SHIFT && (core + far + rows) << shift > SEGMENT_BYTES)
        shift--;
    for (size_t i = 0; i < count; i++) {
        table->layouts[i].segment_shift = shift;
        table->layouts[i].segment_bytes = (uint32_t)((core + far + rows) << shift);
    }
    akin_table_lay_out(table, akin_segment_slots(&table->layout));
}

/* Steps of a third to a half keep both the spare room and the copying small. */
size_t akin_table_capacity_for(const akin_table *table, size_t slots) {
    size_t capacity = LEAST_CAPACITY, whole = akin_segment_slots(&table->layout);
    while (capacity < slots)
        capacity *= 2;
    size_t step = capacity > AKIN_TILE_ROWS ? AKIN_TILE_ROWS : LEAST_CAPACITY;
    if (slots <= capacity / 4 * 3)
        capacity = akin_round_up(capacity / 4 * 3, step);
    return capacity > whole / 2 ? whole : capacity;
}

/* Returns *end, and moves that past so many bytes. */
static uint32_t place(size_t *end, size_t bytes) {
    *end += bytes;
    return (uint32_t)(*end - bytes);
}

/* The CPU fills a segment's near run before it uses the far one. A small segment has room for the
 * codes in either order, so that each of its arrays is the beginning of a larger segment's. */
void akin_table_lay_out(akin_table *table, size_t capacity) {
    size_t core = 0, far = 0, rows = 0, coded = capacity < AKIN_TILE_ROWS ? 0 : capacity;
    akin_layout *end = table->layouts + table->field_count;
    for (akin_layout *layout = table->layouts; layout < end; layout++) {
        size_t near = akin_segment_slots(layout) * layout->near_pitch;
        layout->codes_at = place(&core, akin_min(coded * layout->code_pitch, near));
        layout->terms_at = place(&core, coded * sizeof(akin_row_terms));
        layout->squares_at = place(&core, capacity * sizeof(double));
        layout->far_at = place(&far, coded * (layout->code_pitch - layout->near_pitch));
        layout->rows_at = place(&rows, capacity * layout->row_bytes);
    }
    uint32_t ids_at = place(&core, capacity * sizeof(int64_t));
    uint32_t ordinals_at = place(&core, capacity * sizeof(uint32_t));
    for (akin_layout *layout = table->layouts; layout < end; layout++) {
        layout->ids_at = ids_at;
        layout->ordinals_at = ordinals_at;
    }
    table->capacity = capacity;
    table->core_bytes = akin_round_up(core, AKIN_ARENA_ALIGNMENT);
    table->far_bytes = far;
    table->rows_bytes = rows;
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

akin_basis akin_table_basis(const akin_table *table, size_t field, bool newer) {
    const akin_axes *axes = &table->axes[table->newer ^ !newer][field];
    akin_basis basis = {akin_table_centre(table, field, newer),
                        .axes = axes->widths[0] ? axes->matrix : NULL};
    for (size_t i = 0; i < AKIN_PREFIXES; i++)
        basis.widths[i] = basis.axes ? axes->widths[i] : table->layouts[field].code_pitch;
    return basis;
}

bool akin_table_has_axes(const akin_table *table) {
    for (size_t i = 0; i < table->field_count; i++)
        if (table->axes[table->newer][i].widths[0])
            return true;
    return false;
}

static bool has_far_codes(const akin_layout *layout) {
    return layout->near_pitch < layout->code_pitch;
}

uint32_t akin_table_near_prefix(const akin_table *table) {
    uint32_t prefix = AKIN_PREFIXES - 1;
    for (size_t i = 0; i < table->field_count; i++)
        while (prefix && table->axes[table->newer][i].widths[prefix] >
                             akin_near_width(&table->layouts[i], true))
            prefix--;
    return prefix;
}

bool akin_table_has_good_near_prefix(const akin_table *table) {
    uint32_t prefix = akin_table_near_prefix(table);
    for (size_t i = 0; i < table->field_count; i++) {
        const akin_axes *axes = &table->axes[table->newer][i];
        bool is_good = axes->widths[0] && axes->tails[prefix] <= AKIN_MOST_NEAR_TAIL &&
                       axes->widths[prefix] <= akin_near_width(&table->layouts[i], true);
        if (has_far_codes(&table->layouts[i]) && !is_good)
            return false;
    }
    return table->far_bytes > 0;
}

void akin_table_drop_axes(akin_table *table, akin_memory *memory, bool newer) {
    akin_axes *axes = table->axes[table->newer ^ !newer];
    for (size_t i = 0; i < table->field_count; i++) {
        akin_memory_give_back(memory, axes[i].matrix, axes[i].bytes);
        axes[i] = (akin_axes){0};
    }
}

/* The layouts are left alone, because other threads read them. */
void akin_table_reset(akin_table *table) {
    memset(&table->segments, 0, sizeof *table - offsetof(akin_table, segments));
    table->moved = SIZE_MAX;
    table->pruning[0].sensitivity = table->pruning[1].sensitivity = FIRST_SENSITIVITY;
}

size_t akin_table_host_bytes(const akin_table *table, size_t segments) {
    return akin_min(table->host_row_segments, segments) * table->rows_bytes +
           akin_min(table->host_far_segments, segments) * table->far_bytes;
}

/* Returns the share of the mask's slots in so many segments, if host memory is slower to read. */
static double slow_share(const akin_table *table, size_t segments, const akin_mask *live,
                         const akin_backend *backend) {
    size_t slots = akin_max((size_t)live->tiles * AKIN_TILE_ROWS, 1);
    size_t slow = backend->ops->allocate_host ? segments * akin_segment_slots(&table->layout) : 0;
    return (double)akin_min(slow, slots) / (double)slots;
}

size_t akin_table_row_slowness(const akin_table *table, const akin_mask *live,
                               const akin_backend *backend) {
    return 1 +
           (size_t)(HOST_ROW_SLOWNESS * slow_share(table, table->host_row_segments, live, backend));
}

double akin_table_far_code_penalty(const akin_table *table, const akin_mask *live,
                                   const akin_backend *backend) {
    return HOST_CODE_SLOWNESS * slow_share(table, table->host_far_segments, live, backend);
}
