#include "daemon/engine/memory/segment_table.h"

akin_status akin_segment_table_plan(akin_table *table, const akin_mask *mask, akin_memory *memory,
                                    akin_plan *plan, akin_table_on_device *out, akin_error *err) {
    akin_segment_table *segment_table = &table->segment_tables[plan->role];
    size_t slots = (size_t)mask->tiles * AKIN_TILE_ROWS, mask_bytes = akin_mask_bytes(mask);
    size_t segments = akin_ceil_div(slots, akin_segment_slots(&table->layout));
    size_t list_bytes = segments * AKIN_SEGMENT_PARTS * sizeof *table->segments;
    size_t layout_bytes = table->field_count * sizeof table->layout;
    size_t bytes = mask_bytes + list_bytes + layout_bytes;
    if (segment_table->bytes < bytes) {
        void *grown;
        AKIN_TRY(akin_memory_overdraw(memory, plan->role, 2 * bytes, &grown, err));
        akin_memory_give_back(memory, segment_table->memory, segment_table->bytes);
        *segment_table = (akin_segment_table){.memory = grown, .bytes = 2 * bytes};
    }
    void *words = segment_table->memory, *list = segment_table->memory + mask_bytes;
    void *layouts = segment_table->memory + mask_bytes + list_bytes;
    *out = (akin_table_on_device){{layouts, table->field_count, list}, words};
    segment_table->planned = mask->serial;
    if (segment_table->serial == mask->serial)
        return AKIN_OK;

    segment_table->serial = 0;
    akin_plan_copy(plan, akin_on_device(words), akin_on_host(mask->words), mask_bytes);
    akin_plan_copy(plan, akin_on_device(list), akin_on_host(table->segments), list_bytes);
    akin_plan_copy(plan, akin_on_device(layouts), akin_on_host(table->layouts), layout_bytes);
    return AKIN_OK;
}
