#include "daemon/engine/search/filtering.h"

#include "kernels/common/filtering.h"

enum {
    /* Small sizes are rounded to a power of two, so that similar passes have the same plan. */
    LEAST_PACKET_BYTES = 1024,
    MOST_ROUNDED_BYTES = 64 << 10,
    SLOTS_IN_A_PIECE = 1024,
};

bool akin_filtering_is_ready(const akin_search_job *job, const akin_memory *memory) {
    for (size_t query = 0; job->filters && query < job->room; query++) {
        const akin_deferred_filter *filter = job->filters[query];
        for (size_t i = 0; filter && !memory->backend->uses_main_memory && i < filter->column_count;
             i++)
            if (!akin_key_cache_has(memory, job->job.kind->role, filter->columns[i]))
                return false;
    }
    return true;
}

/* If only some queries have filters, the others use empty filters, one for each of the batch's
 * masks, which just copy it. These come first in the packet. */
static size_t empty_filters(const akin_batch_shape *shape) {
    return shape->filtered_queries < shape->queries ? shape->masks : 0;
}

/* The packet has a pass's filters and all that they point to, so that one copy uploads it. */
static size_t packet_bytes(const akin_batch_shape *shape) {
    size_t bytes = (empty_filters(shape) + shape->filters) * sizeof(akin_pass_filter) +
                   akin_round_up(shape->queries, 2) * sizeof(uint32_t) + shape->filter_bytes;
    size_t rounded = LEAST_PACKET_BYTES;
    while (rounded < akin_min(bytes, MOST_ROUNDED_BYTES))
        rounded *= 2;
    return akin_max(bytes, rounded);
}

void akin_filtering_place(akin_search_args *args, const akin_batch_shape *shape, bool needs_masks,
                          akin_arena *scratch) {
    args->filter_count = (uint32_t)(empty_filters(shape) + shape->filters);
    args->slot_pieces = (uint32_t)akin_ceil_div(shape->most_slots, SLOTS_IN_A_PIECE);
    args->filters = akin_arena_take(scratch, packet_bytes(shape), 1);
    if (args->filters && args->filter_count > 1)
        args->mask_of = (const uint32_t *)(const void *)(args->filters + args->filter_count);
    if (needs_masks)
        args->masks =
            akin_arena_take(scratch, (size_t)args->filter_count * args->tiles, AKIN_TILE_ROWS / 8);
}

size_t akin_filtering_host_bytes(const akin_batch_shape *shape) {
    return !shape->filters
               ? 0
               : packet_bytes(shape) +
                     (shape->columns ? AKIN_KEY_UPLOAD_BLOCKS * AKIN_KEY_BLOCK_BYTES : 0);
}

akin_status akin_filtering_plan_columns(akin_batch *batch, akin_memory *memory,
                                        akin_buffer_ref host, akin_plan *plan, akin_error *err) {
    akin_key_upload upload = {plan, akin_buffer_at(host, packet_bytes(&batch->shape)),
                              AKIN_KEY_UPLOAD_BLOCKS, AKIN_KEY_UPLOAD_COPIES};
    for (size_t i = 0; !memory->backend->uses_main_memory && i < batch->shape.columns; i++) {
        AKIN_TRY(akin_key_cache_hold(memory, plan->role, akin_batch_leader(batch)->table,
                                     batch->columns[i], &batch->cached_keys[i], err));
        batch->held_columns++;
        batch->only_uploads |=
            !akin_key_cache_update(batch->cached_keys[i], batch->columns[i], &upload);
    }
    return AKIN_OK;
}

/* The packet is written on the host, with the addresses that it will have in scratch. */
typedef struct {
    char *host;
    const char *device;
    size_t used;
} packet;

static void *reserve(packet *to, size_t bytes, const void **on_device) {
    void *room = to->host + to->used;
    *on_device = to->device + to->used;
    to->used += akin_round_up(bytes, sizeof(uint64_t));
    return room;
}

static const void *put(packet *to, const void *values, size_t bytes) {
    const void *on_device;
    void *room = reserve(to, bytes, &on_device);
    if (bytes)
        memcpy(room, values, bytes);
    return on_device;
}

/* The CPU reads the store's own blocks. */
static akin_key_blocks put_blocks(packet *to, const akin_batch *batch, size_t nth) {
    const akin_key_column *column = batch->columns[nth];
    if (nth >= batch->held_columns)
        return column->blocks;
    const void *on_device;
    const uint64_t **blocks = reserve(to, column->block_count * sizeof *blocks, &on_device);
    for (size_t i = 0; i < column->block_count; i++)
        blocks[i] = batch->cached_keys[nth]->keys + i * AKIN_BLOCK_KEYS;
    return on_device;
}

static akin_pass_filter put_filter(packet *to, const akin_batch *batch,
                                   const akin_deferred_filter *filter,
                                   const akin_key_blocks *blocks_of) {
    akin_slots_given given = akin_deferred_slots(filter);
    akin_pass_filter out = {.slots = put(to, given.slots, given.count * sizeof *given.slots),
                            .slot_count = (uint32_t)given.count,
                            .is_list = filter->only.slots != NULL};
    if (out.is_list)
        return out;
    akin_key_blocks columns[AKIN_PROGRAM_COLUMNS];
    for (size_t i = 0; i < filter->column_count; i++)
        columns[i] = blocks_of[akin_batch_find_column(batch, filter->columns[i])];
    out.columns = put(to, columns, filter->column_count * sizeof *columns);
    out.steps = put(to, filter->steps, filter->step_count * sizeof *filter->steps);
    out.step_count = (uint32_t)filter->step_count;
    return out;
}

static void write_packet(packet *to, const akin_batch *batch, const uint64_t *masks) {
    const akin_batch_shape *shape = &batch->shape;
    size_t empty = empty_filters(shape), mask_words = akin_mask_words(shape->live);
    const void *unused;
    akin_pass_filter *filters = reserve(to, (empty + shape->filters) * sizeof *filters, &unused);
    uint32_t *mask_of = reserve(to, shape->queries * sizeof *mask_of, &unused);
    for (size_t i = 0; i < shape->queries; i++)
        mask_of[i] = akin_filter_of_entry(batch->entries[i]) ? (uint32_t)empty + batch->filter_of[i]
                                                             : batch->mask_of[i];
    akin_key_blocks blocks_of[AKIN_PASS_COLUMNS];
    for (size_t i = 0; i < shape->columns; i++)
        blocks_of[i] = put_blocks(to, batch, i);
    for (size_t i = 0; i < empty; i++)
        filters[i] = (akin_pass_filter){.within = masks + i * mask_words};
    for (size_t i = 0; i < shape->filters; i++) {
        size_t entry = batch->first_with_filter[i];
        filters[empty + i] =
            put_filter(to, batch, akin_filter_of_entry(batch->entries[entry]), blocks_of);
        filters[empty + i].within = masks + batch->mask_of[entry] * mask_words;
    }
}

void akin_filtering_plan(const akin_batch *batch, const uint64_t *masks, akin_buffer_ref host,
                         akin_plan *plan) {
    const akin_search_args *args = &batch->encoding.args;
    write_packet(&(packet){akin_address(host), (const char *)args->filters, 0}, batch, masks);
    akin_plan_copy(plan, akin_on_device(args->filters), host, packet_bytes(&batch->shape));
    if (args->masks)
        akin_plan_search_kernel(plan, AKIN_MAKE_MASKS, args);
    if (args->masks && args->slot_pieces)
        akin_plan_search_kernel(plan, AKIN_MARK_SLOTS, args);
}

void akin_filtering_release(akin_batch *batch, bool has_failed) {
    for (size_t i = 0; i < batch->held_columns; i++)
        akin_key_cache_release(batch->cached_keys[i], !batch->only_uploads, has_failed);
}
