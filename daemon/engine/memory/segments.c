#include "daemon/engine/memory/segments.h"

#include <stdlib.h>

enum { SEGMENTS_FREED_AT_ONCE = 16 };

typedef struct {
    char *core, *rows;
    bool is_split;
} segment;

static segment segment_at(const akin_table *table, size_t index) {
    char *const *parts = table->segments + index * AKIN_SEGMENT_PARTS;
    return (segment){parts[AKIN_SEGMENT_CORE], parts[AKIN_SEGMENT_ROWS], table->is_split[index]};
}

static void install(akin_table *table, size_t index, segment s) {
    char **parts = table->segments + index * AKIN_SEGMENT_PARTS;
    parts[AKIN_SEGMENT_CORE] = s.core;
    parts[AKIN_SEGMENT_FAR] = s.core + table->core_bytes;
    parts[AKIN_SEGMENT_ROWS] = s.rows;
    table->is_split[index] = s.is_split;
    table->split_count += s.is_split;
}

/* What a segment takes of the back end's memory. */
static size_t block_bytes(const akin_table *table, bool is_split) {
    return is_split ? table->core_bytes + table->far_bytes : table->layout.segment_bytes;
}

typedef akin_status taker(akin_memory *memory, akin_role role, size_t bytes, void **out,
                          akin_error *err);

static akin_status allocate(const akin_table *table, akin_memory *memory, bool is_split,
                            taker *take, segment *out, akin_error *err) {
    void *block, *rows = NULL;
    AKIN_TRY(take(memory, AKIN_ROLE_UPLOAD, block_bytes(table, is_split), &block, err));
    akin_status status =
        is_split ? akin_memory_take_host(memory, table->rows_bytes, &rows, err) : AKIN_OK;
    if (status != AKIN_OK) {
        akin_memory_give_back(memory, block, block_bytes(table, true));
        return status;
    }
    *out = (segment){block, is_split ? rows : (char *)block + block_bytes(table, true), is_split};
    return AKIN_OK;
}

static void release(const akin_table *table, akin_memory *memory, segment s) {
    akin_memory_give_back(memory, s.core, block_bytes(table, s.is_split));
    if (s.is_split)
        akin_memory_give_back_host(memory, s.rows, table->rows_bytes);
}

/* Splits a whole segment, or rejoins a split one. A failure changes nothing. The copies wait for
 * all plans that know the old addresses, and no other starts before the new ones are in place. */
static akin_status move(akin_table *table, akin_memory *memory, size_t index, akin_error *err) {
    akin_backend *backend = memory->backend;
    segment from = segment_at(table, index), to;
    AKIN_TRY(allocate(table, memory, !from.is_split, akin_memory_overdraw, &to, err));
    if (backend->ops->copy(backend, to.core, from.core, block_bytes(table, true), err) != AKIN_OK ||
        backend->ops->copy(backend, to.rows, from.rows, table->rows_bytes, err) != AKIN_OK) {
        release(table, memory, to);
        return err->status;
    }
    table->split_count -= from.is_split;
    install(table, index, to);
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        table->segment_tables[role].serial = 0;
    release(table, memory, from);
    return AKIN_OK;
}

static size_t size_of(const akin_table *table) {
    return table->segment_count * table->layout.segment_bytes;
}

static bool has_whole_segments(const akin_table *table) {
    return table->split_count < table->segment_count;
}

/* Returns the largest table with a whole segment whose rows the host has room for, beyond
 * `host_bytes`; or NULL. */
static akin_table *next_to_split(const akin_memory *memory, size_t host_bytes) {
    akin_table *largest = NULL;
    for (akin_table *table = memory->tables; table; table = table->next)
        if (has_whole_segments(table) && (!largest || size_of(table) > size_of(largest)) &&
            akin_memory_has_host_room(memory, host_bytes + table->rows_bytes))
            largest = table;
    return largest;
}

static akin_status split_one(akin_table *table, akin_memory *memory, akin_error *err) {
    /* Segments are split in the order of their allocation, so that the holes join up. */
    size_t index = 0;
    while (table->is_split[index])
        index++;
    return move(table, memory, index, err);
}

/* Splits one segment if the limit has no room for `bytes`, and the host has some beyond
 * `host_bytes`. Sets *moved if it did. */
static akin_status make_room(akin_memory *memory, size_t bytes, size_t host_bytes, bool *moved,
                             akin_error *err) {
    akin_table *table =
        akin_memory_has_room(memory, bytes) ? NULL : next_to_split(memory, host_bytes);
    *moved = table != NULL;
    return table ? split_one(table, memory, err) : AKIN_OK;
}

/* The card may refuse what the limit allows. Splits a segment if that can help, and sets *moved.
 * Else fails with the refusal. */
static akin_status split_after_refusal(akin_memory *memory, size_t host_bytes,
                                       const akin_error *refusal, bool *moved, akin_error *err) {
    akin_table *table =
        refusal->status == AKIN_EXHAUSTED ? next_to_split(memory, host_bytes) : NULL;
    *moved = table != NULL;
    if (table)
        return split_one(table, memory, err);
    *err = *refusal;
    return err->status;
}

/* Whether so many bytes of rows stay within the limit, and leave the card's headroom free. */
static bool has_room_for_rows(const akin_memory *memory, size_t bytes) {
    return akin_memory_has_room(memory, bytes) &&
           akin_memory_free_on_card(memory) >= memory->backend->headroom + bytes;
}

static bool starts_split(const akin_table *table, const akin_memory *memory) {
    if (table->host_rows)
        return true;
    if (!akin_memory_has_host_room(memory, table->rows_bytes) ||
        has_room_for_rows(memory, table->layout.segment_bytes))
        return false;
    const akin_table *other = next_to_split(memory, 0);
    return !other || size_of(other) <= size_of(table);
}

static akin_status lengthen_list(akin_table *table, akin_error *err) {
    size_t capacity = 2 * table->segment_capacity + 2;
    char **segments = reallocarray(table->segments, capacity * AKIN_SEGMENT_PARTS, sizeof(char *));
    table->segments = segments ? segments : table->segments;
    bool *is_split = segments ? reallocarray(table->is_split, capacity, sizeof *is_split) : NULL;
    if (!is_split)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a list of %zu segments", capacity);
    table->is_split = is_split;
    table->segment_capacity = capacity;
    return AKIN_OK;
}

static bool could_use_more_host(const akin_table *growing, const akin_memory *memory) {
    bool could = !akin_memory_has_host_room(memory, growing->rows_bytes);
    for (const akin_table *table = memory->tables; table; table = table->next)
        could |= has_whole_segments(table);
    return could;
}

/* Adds to a refusal's message how more host memory could help. */
static akin_status advise_on_host_limit(const akin_table *table, const akin_memory *memory,
                                        akin_error *err) {
    bool has_card = memory->backend->ops->allocate_host != NULL;
    if (!memory->host_limit && has_card)
        akin_error_set(err, err->status, "%s; or set memory.host_limit, to move rows off the card",
                       err->message);
    else if (memory->host_limit && could_use_more_host(table, memory))
        akin_error_set(err, err->status, "%s; or raise memory.host_limit, which is reached too",
                       err->message);
    return err->status;
}

/* Adds a segment to the table, or else moves rows to make room for it and sets *moved. */
static akin_status add_segment(akin_table *table, akin_memory *memory, bool *moved,
                               akin_error *err) {
    bool is_split = starts_split(table, memory);
    size_t bytes = block_bytes(table, is_split), host_bytes = is_split ? table->rows_bytes : 0;
    if (is_split)
        AKIN_TRY(akin_memory_check_host_room(memory, host_bytes, err));
    if (table->segment_count == table->segment_capacity)
        AKIN_TRY(lengthen_list(table, err));
    AKIN_TRY(make_room(memory, bytes, host_bytes, moved, err));
    if (*moved)
        return AKIN_OK;

    segment added;
    akin_error refusal;
    if (allocate(table, memory, is_split, akin_memory_take, &added, &refusal) != AKIN_OK) {
        akin_status status = split_after_refusal(memory, host_bytes, &refusal, moved, err);
        return status == AKIN_EXHAUSTED && !*moved ? advise_on_host_limit(table, memory, err)
                                                   : status;
    }
    install(table, table->segment_count++, added);
    if (table->link)
        return AKIN_OK;
    table->next = memory->tables;
    if (table->next)
        table->next->link = &table->next;
    table->link = &memory->tables;
    memory->tables = table;
    return AKIN_OK;
}

static void remove_last_segment(akin_table *table, akin_memory *memory) {
    segment last = segment_at(table, --table->segment_count);
    table->split_count -= last.is_split;
    release(table, memory, last);
    if (table->segment_count)
        return;
    *table->link = table->next;
    if (table->next)
        table->next->link = table->link;
    table->link = NULL;
}

static size_t centres_bytes(const akin_table *table) {
    return 2 * sizeof(float) * akin_table_pitch(table);
}

/* Allocates the table's centres, or else moves rows to make room for them and sets *moved. */
static akin_status add_centres(akin_table *table, akin_memory *memory, bool *moved,
                               akin_error *err) {
    void *block;
    akin_error refusal;
    AKIN_TRY(make_room(memory, centres_bytes(table), 0, moved, err));
    if (*moved)
        return AKIN_OK;
    if (akin_memory_take(memory, AKIN_ROLE_UPLOAD, centres_bytes(table), &block, &refusal) !=
        AKIN_OK)
        return split_after_refusal(memory, 0, &refusal, moved, err);
    table->centres = block;
    return AKIN_OK;
}

akin_status akin_table_grow(akin_table *table, akin_memory *memory, size_t segments,
                            akin_error *err) {
    bool moved = false;
    if (!table->centres)
        AKIN_TRY(add_centres(table, memory, &moved, err));
    while (!moved && table->segment_count < segments)
        AKIN_TRY(add_segment(table, memory, &moved, err));
    return AKIN_OK;
}

static akin_status trim(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)plan, (void)err;
    akin_trim_job *self = AKIN_CONTAINER(job, akin_trim_job, job);
    akin_table *table = self->table;
    size_t keep = akin_ceil_div(self->slots, akin_segment_slots(&table->layout));
    int most = table->split_count ? 1 : SEGMENTS_FREED_AT_ONCE; /* Unpinning is slow. */
    for (int i = 0; i < most && table->segment_count > keep; i++)
        remove_last_segment(table, memory);
    table->used = akin_min(table->used, self->slots);
    self->finished = table->segment_count <= keep;
    table->shrinking = !self->finished;
    if (table->segment_count > 0 || keep > 0)
        return AKIN_OK;

    akin_memory_give_back(memory, table->centres, centres_bytes(table));
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        akin_memory_give_back(memory, table->segment_tables[role].memory,
                              table->segment_tables[role].bytes);
    for (size_t i = 0; i < AKIN_THINNED_MASKS; i++)
        akin_thinned_mask_clear(&table->thinning.masks[i]);
    free(table->segments);
    free(table->is_split);
    akin_table_drop_axes(table, memory, true);
    akin_table_drop_axes(table, memory, false);
    akin_table_reset(table);
    return AKIN_OK;
}

const akin_job_kind akin_trim_kind = {.role = AKIN_ROLE_UPLOAD, .plan = trim};

/* Returns a table whose rows can make room that the card's other users need, or NULL. */
static akin_table *next_to_yield(const akin_memory *memory) {
    akin_table *table = next_to_split(memory, 0);
    return table && akin_memory_free_on_card(memory) < memory->backend->headroom / 2 ? table : NULL;
}

static akin_table *next_to_rejoin(const akin_memory *memory) {
    akin_table *smallest = NULL;
    for (akin_table *table = memory->tables; table; table = table->next)
        if (table->split_count && !table->host_rows && !table->shrinking &&
            (!smallest || size_of(table) < size_of(smallest)) &&
            akin_memory_has_room(memory, table->rows_bytes))
            smallest = table;
    return smallest && has_room_for_rows(memory, smallest->rows_bytes) ? smallest : NULL;
}

bool akin_segments_need_rebalancing(const akin_memory *memory) {
    return next_to_yield(memory) || next_to_rejoin(memory);
}

static akin_status rejoin_one(akin_table *table, akin_memory *memory, akin_error *err) {
    if (memory->used + table->rows_bytes > memory->backend->memory_limit)
        akin_memory_reclaim_loans(memory);
    size_t index = table->segment_count - 1;
    while (!table->is_split[index])
        index--;
    return move(table, memory, index, err);
}

static akin_status rebalance(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)plan;
    akin_table *yielding = next_to_yield(memory);
    akin_table *table = yielding ? yielding : next_to_rejoin(memory);
    if (table)
        AKIN_TRY((yielding ? split_one : rejoin_one)(table, memory, err));
    AKIN_CONTAINER(job, akin_rebalance_job, job)->moved = table != NULL;
    return AKIN_OK;
}

const akin_job_kind akin_rebalance_kind = {.role = AKIN_ROLE_UPLOAD, .plan = rebalance};
