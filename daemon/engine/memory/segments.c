#include "daemon/engine/memory/segments.h"

#include "daemon/engine/memory/key_cache.h"

#include <stdlib.h>

enum { SEGMENTS_FREED_AT_ONCE = 16 };

typedef struct {
    char *parts[AKIN_SEGMENT_PARTS];
    akin_placement placement;
} segment;

static segment segment_at(const akin_table *table, size_t index) {
    segment s = {.placement = table->placements[index]};
    memcpy(s.parts, table->segments + index * AKIN_SEGMENT_PARTS, sizeof s.parts);
    return s;
}

static void install(akin_table *table, size_t index, const segment *s) {
    memcpy(table->segments + index * AKIN_SEGMENT_PARTS, s->parts, sizeof s->parts);
    table->placements[index] = s->placement;
}

/* Each count changes in one step, because other threads read them. */
static void recount(akin_table *table, akin_placement from, akin_placement to) {
    table->host_row_segments += (size_t)((to != AKIN_ALL_ON_DEVICE) - (from != AKIN_ALL_ON_DEVICE));
    table->host_far_segments +=
        (size_t)((to == AKIN_ONLY_CORE_ON_DEVICE) - (from == AKIN_ONLY_CORE_ON_DEVICE));
}

static void replace(akin_table *table, size_t index, const segment *s) {
    recount(table, table->placements[index], s->placement);
    install(table, index, s);
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        table->segment_tables[role].serial = 0;
}

static size_t count_of(const akin_table *table, akin_placement placement) {
    size_t at_least[] = {table->segment_count, table->host_row_segments, table->host_far_segments,
                         0};
    return at_least[placement] - at_least[placement + 1];
}

static size_t part_bytes(const akin_table *table, size_t part) {
    return (size_t[]){table->core_bytes, table->far_bytes, table->rows_bytes}[part];
}

/* A placement's value is the number of parts, counted from the last, that lie on the host. */
static bool is_on_host(akin_placement placement, size_t part) {
    return part + placement >= AKIN_SEGMENT_PARTS;
}

static size_t host_bytes_of(const akin_table *table, akin_placement placement) {
    size_t bytes = 0;
    for (size_t part = 0; part < AKIN_SEGMENT_PARTS; part++)
        bytes += is_on_host(placement, part) ? part_bytes(table, part) : 0;
    return bytes;
}

/* What a segment takes of the back end's memory. */
static size_t block_bytes(const akin_table *table, akin_placement placement) {
    return akin_table_segment_bytes(table) - host_bytes_of(table, placement);
}

/* Frees the segment, except for the parts that it shares with `kept`. Host parts may be NULL. */
static void release(const akin_table *table, akin_memory *memory, const segment *s,
                    const segment *kept) {
    akin_memory_give_back(memory, s->parts[AKIN_SEGMENT_CORE], block_bytes(table, s->placement));
    for (size_t part = 0; part < AKIN_SEGMENT_PARTS; part++)
        if (is_on_host(s->placement, part) && !is_on_host(kept->placement, part) && s->parts[part])
            akin_memory_give_back_host(memory, s->parts[part], part_bytes(table, part));
}

static const segment NO_SEGMENT = {.placement = AKIN_ALL_ON_DEVICE};

typedef akin_status taker(akin_memory *memory, akin_role role, size_t bytes, void **out,
                          akin_error *err);

/* Allocates the parts of `to`, whose placement is set. Parts that stay on the host are shared with
 * `from`. */
static akin_status allocate(const akin_table *table, akin_memory *memory, taker *take,
                            akin_role role, const segment *from, segment *to, akin_error *err) {
    void *block;
    AKIN_TRY(take(memory, role, block_bytes(table, to->placement), &block, err));
    for (size_t part = 0, at = 0; part < AKIN_SEGMENT_PARTS; at += part_bytes(table, part++)) {
        void *own = is_on_host(to->placement, part) ? from->parts[part] : (char *)block + at;
        if (is_on_host(to->placement, part) && !is_on_host(from->placement, part) &&
            akin_memory_take_host(memory, part_bytes(table, part), &own, err) != AKIN_OK) {
            release(table, memory, to, from);
            return err->status;
        }
        to->parts[part] = own;
    }
    return AKIN_OK;
}

/* Gives one of a table's segments another placement. Without a table, there is nothing to move. */
typedef struct {
    akin_table *table;
    akin_placement from, to;
} move;

/* Segments leave in the order of their allocation, so that the holes join up, and come back in the
 * opposite order. */
static size_t index_to_move(move m) {
    size_t index = m.to > m.from ? 0 : m.table->segment_count - 1;
    while (m.table->placements[index] != m.from)
        index = m.to > m.from ? index + 1 : index - 1;
    return index;
}

/* A failure changes nothing. The copies wait for all plans that know the old addresses, and no
 * other starts before the new ones are in place. */
static akin_status carry_out(move m, akin_memory *memory, akin_error *err) {
    akin_table *table = m.table;
    akin_backend *backend = memory->backend;
    size_t index = index_to_move(m);
    segment from = segment_at(table, index), to = {.placement = m.to};
    if (m.to < m.from && memory->used + block_bytes(table, m.to) >
                             backend->memory_limit + block_bytes(table, m.from))
        akin_memory_reclaim_loans(memory);
    AKIN_TRY(allocate(table, memory, akin_memory_overdraw, AKIN_ROLE_UPLOAD, &from, &to, err));
    for (size_t part = 0; part < AKIN_SEGMENT_PARTS; part++) {
        size_t bytes = to.parts[part] == from.parts[part] ? 0 : part_bytes(table, part);
        if (bytes &&
            backend->ops->copy(backend, to.parts[part], from.parts[part], bytes, err) != AKIN_OK) {
            release(table, memory, &to, &from);
            return err->status;
        }
    }
    replace(table, index, &to);
    release(table, memory, &from, &to);
    return AKIN_OK;
}

/* Copies the arrays of a small table's segment to the beginnings of those in a larger one. */
static akin_status copy_arrays(akin_backend *backend, const akin_table *table,
                               const akin_table *larger, const segment *to, akin_error *err) {
    segment from = segment_at(table, 0);
    size_t slots = table->capacity, coded = akin_table_has_room_for_codes(table) ? slots : 0;
    for (size_t field = 0; field < table->field_count; field++) {
        const akin_layout *old = &table->layouts[field], *new = &larger->layouts[field];
        size_t labelled = field ? 0 : slots;
        const struct {
            size_t part, from, to, bytes;
        } arrays[] = {
            {AKIN_SEGMENT_CORE, old->codes_at, new->codes_at, old->terms_at - old->codes_at},
            {AKIN_SEGMENT_CORE, old->terms_at, new->terms_at, old->squares_at - old->terms_at},
            {AKIN_SEGMENT_CORE, old->squares_at, new->squares_at, slots * sizeof(double)},
            {AKIN_SEGMENT_CORE, old->ids_at, new->ids_at, labelled * sizeof(int64_t)},
            {AKIN_SEGMENT_CORE, old->ordinals_at, new->ordinals_at, labelled * sizeof(uint32_t)},
            {AKIN_SEGMENT_FAR, old->far_at, new->far_at,
             coded *(old->code_pitch - old->near_pitch)},
            {AKIN_SEGMENT_ROWS, old->rows_at, new->rows_at, slots * old->row_bytes},
        };
        for (size_t i = 0; i < AKIN_COUNT(arrays); i++)
            if (arrays[i].bytes)
                AKIN_TRY(backend->ops->copy(backend, to->parts[arrays[i].part] + arrays[i].to,
                                            from.parts[arrays[i].part] + arrays[i].from,
                                            arrays[i].bytes, err));
    }
    return AKIN_OK;
}

/* Moves a small table into `to`, which is laid out as `larger` says. A failure only frees that. */
static akin_status enlarge(akin_table *table, akin_memory *memory, const akin_table *larger,
                           const segment *to, akin_error *err) {
    segment from = segment_at(table, 0);
    if (copy_arrays(memory->backend, table, larger, to, err) != AKIN_OK) {
        release(larger, memory, to, &NO_SEGMENT);
        return err->status;
    }
    release(table, memory, &from, &NO_SEGMENT);
    akin_table_lay_out(table, larger->capacity);
    replace(table, 0, to);
    return AKIN_OK;
}

/* ---- Which segment moves ---- */

static size_t size_of(const akin_table *table) {
    return table->segment_count * akin_table_segment_bytes(table);
}

static bool has_rows_on_device(const akin_memory *memory) {
    for (const akin_table *table = memory->tables; table; table = table->next)
        if (count_of(table, AKIN_ALL_ON_DEVICE))
            return true;
    return false;
}

/* Whether so many bytes of rows stay within the limit, and leave the card's headroom free. */
static bool has_room_for_rows(const akin_memory *memory, size_t bytes) {
    return akin_memory_has_room(memory, bytes) &&
           akin_memory_free_on_card(memory) >= memory->backend->headroom + bytes;
}

/* Returns the placement for a segment whose rows go to the host. Its far codes go too only if that
 * leaves `host_bytes` free there. */
static akin_placement placement_on_host(const akin_table *table, const akin_memory *memory,
                                        size_t host_bytes) {
    bool fits = akin_memory_has_host_room(
        memory, host_bytes + host_bytes_of(table, AKIN_ONLY_CORE_ON_DEVICE));
    return table->seldom_reads_far_codes && fits ? AKIN_ONLY_CORE_ON_DEVICE : AKIN_ROWS_ON_HOST;
}

/* Takes the rows of the largest table for which the host has room beyond `host_bytes`. */
static move rows_to_host(const akin_memory *memory, size_t host_bytes) {
    move m = {0};
    for (akin_table *table = memory->tables; table; table = table->next)
        if (count_of(table, AKIN_ALL_ON_DEVICE) &&
            (!m.table || size_of(table) > size_of(m.table)) &&
            akin_memory_has_host_room(memory, host_bytes + table->rows_bytes))
            m = (move){table, AKIN_ALL_ON_DEVICE, placement_on_host(table, memory, host_bytes)};
    return m;
}

/* Does the same for the far codes of segments whose rows are on the host. Unless `even_if_needed`,
 * it takes only those that searches seldom read. */
static move far_codes_to_host(const akin_memory *memory, size_t host_bytes, bool even_if_needed) {
    move m = {NULL, AKIN_ROWS_ON_HOST, AKIN_ONLY_CORE_ON_DEVICE};
    for (akin_table *table = memory->tables; table; table = table->next)
        if (count_of(table, AKIN_ROWS_ON_HOST) && table->far_bytes &&
            (even_if_needed || (table->seldom_reads_far_codes && !table->shrinking)) &&
            (!m.table || size_of(table) > size_of(m.table)) &&
            akin_memory_has_host_room(memory, host_bytes + table->far_bytes))
            m.table = table;
    return m;
}

/* Returns the move that frees some of the card and costs the least speed. */
static move next_to_leave(const akin_memory *memory, size_t host_bytes) {
    move m = far_codes_to_host(memory, host_bytes, false);
    if (!m.table)
        m = rows_to_host(memory, host_bytes);
    if (!m.table && !has_rows_on_device(memory))
        m = far_codes_to_host(memory, host_bytes, true);
    return m;
}

/* Takes the smallest table that gains by the move, if there is room for that. */
static move next_to_return(const akin_memory *memory, akin_placement from, akin_placement to) {
    move m = {NULL, from, to};
    size_t bytes = 0;
    for (akin_table *table = memory->tables; table; table = table->next) {
        size_t more = block_bytes(table, to) - block_bytes(table, from);
        bool gains = to == AKIN_ALL_ON_DEVICE ? !table->host_rows : !table->seldom_reads_far_codes;
        if (gains && count_of(table, from) && !table->shrinking &&
            (!m.table || size_of(table) < size_of(m.table)) && akin_memory_has_room(memory, more)) {
            m.table = table;
            bytes = more;
        }
    }
    return m.table && has_room_for_rows(memory, bytes) ? m : (move){0};
}

/* ---- Growing ---- */

typedef move chooser(const akin_memory *memory, size_t host_bytes);

/* Moves one segment out if the limit has no room for `bytes`, and the host has some beyond
 * `host_bytes`. Sets *moved if it did. */
static akin_status make_room(akin_memory *memory, chooser *choose, size_t bytes, size_t host_bytes,
                             bool *moved, akin_error *err) {
    move m = akin_memory_has_room(memory, bytes) ? (move){0} : choose(memory, host_bytes);
    *moved = m.table != NULL;
    return m.table ? carry_out(m, memory, err) : AKIN_OK;
}

/* The card may refuse what the limit allows. Makes the move if there is one and it can help, and
 * sets *moved. Else fails with the refusal. */
static akin_status move_after_refusal(akin_memory *memory, move m, const akin_error *refusal,
                                      bool *moved, akin_error *err) {
    *moved = m.table && refusal->status == AKIN_EXHAUSTED;
    if (*moved)
        return carry_out(m, memory, err);
    *err = *refusal;
    return err->status;
}

/* Makes room on the host for rows, by bringing far codes back while the card has room. */
static akin_status make_host_room(akin_memory *memory, size_t bytes, akin_error *err) {
    for (akin_table *table = memory->tables; table; table = table->next)
        while (table->host_far_segments && !akin_memory_has_host_room(memory, bytes) &&
               akin_memory_may_take(memory, table->far_bytes))
            AKIN_TRY(
                carry_out((move){table, AKIN_ONLY_CORE_ON_DEVICE, AKIN_ROWS_ON_HOST}, memory, err));
    return AKIN_OK;
}

static bool is_larger(const akin_table *other, const akin_table *table) {
    return other && size_of(other) > size_of(table);
}

/* Returns the placement that a new segment would end up with, so that it need not move at once. */
static akin_placement first_placement(const akin_table *table, const akin_memory *memory) {
    if (!table->host_rows && (!akin_memory_has_host_room(memory, table->rows_bytes) ||
                              has_room_for_rows(memory, akin_table_segment_bytes(table)) ||
                              is_larger(rows_to_host(memory, 0).table, table)))
        return AKIN_ALL_ON_DEVICE;
    bool far_codes_must_leave =
        table->far_bytes && !akin_memory_has_room(memory, block_bytes(table, AKIN_ROWS_ON_HOST)) &&
        !has_rows_on_device(memory) &&
        akin_memory_has_host_room(memory, host_bytes_of(table, AKIN_ONLY_CORE_ON_DEVICE)) &&
        !far_codes_to_host(memory, 0, false).table &&
        !is_larger(far_codes_to_host(memory, 0, true).table, table);
    return far_codes_must_leave ? AKIN_ONLY_CORE_ON_DEVICE : placement_on_host(table, memory, 0);
}

static akin_status lengthen_list(akin_table *table, akin_error *err) {
    size_t capacity = 2 * table->segment_capacity + 2;
    char **segments = reallocarray(table->segments, capacity * AKIN_SEGMENT_PARTS, sizeof(char *));
    table->segments = segments ? segments : table->segments;
    akin_placement *placements =
        segments ? reallocarray(table->placements, capacity, sizeof *placements) : NULL;
    if (!placements)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a list of %zu segments", capacity);
    table->placements = placements;
    table->segment_capacity = capacity;
    return AKIN_OK;
}

static bool could_use_more_host(const akin_table *growing, const akin_memory *memory) {
    bool could =
        !akin_memory_has_host_room(memory, host_bytes_of(growing, AKIN_ONLY_CORE_ON_DEVICE));
    for (const akin_table *table = memory->tables; table; table = table->next)
        could |= (table->far_bytes ? table->host_far_segments : table->host_row_segments) <
                 table->segment_count;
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

static void append(akin_table *table, akin_memory *memory, const segment *added) {
    install(table, table->segment_count++, added);
    recount(table, AKIN_ALL_ON_DEVICE, added->placement);
    if (table->link)
        return;
    table->next = memory->tables;
    if (table->next)
        table->next->link = &table->next;
    table->link = &memory->tables;
    memory->tables = table;
}

/* Returns how much of the back end's memory growing frees: a small table's only segment. */
static size_t outgrown_bytes(const akin_table *table) {
    bool is_small = table->segment_count && table->capacity < akin_segment_slots(&table->layout);
    return is_small ? block_bytes(table, table->placements[0]) : 0;
}

/* Adds a segment that is laid out as in `grown`, or puts it in the place of a small one. If there
 * is no room, it moves rows to make some instead, and sets *moved. */
static akin_status add_segment(akin_table *table, const akin_table *grown, akin_memory *memory,
                               bool *moved, akin_error *err) {
    if (table->host_rows || !akin_memory_has_room(memory, akin_table_segment_bytes(grown)))
        AKIN_TRY(make_host_room(memory, grown->rows_bytes, err));
    segment added = {.placement = first_placement(grown, memory)};
    size_t bytes = block_bytes(grown, added.placement), outgrown = outgrown_bytes(table),
           host_bytes = host_bytes_of(grown, added.placement);
    bytes -= akin_min(bytes, outgrown);
    if (host_bytes)
        AKIN_TRY(akin_memory_check_host_room(memory, host_bytes, err));
    if (table->segment_count == table->segment_capacity)
        AKIN_TRY(lengthen_list(table, err));
    /* No far codes leave for a segment that will be all on the device, since make_host_room might
     * only fetch them back. */
    chooser *choose = host_bytes ? next_to_leave : rows_to_host;
    AKIN_TRY(make_room(memory, choose, bytes, host_bytes, moved, err));
    if (*moved)
        return AKIN_OK;

    akin_error refusal;
    taker *take =
        outgrown && akin_memory_may_take(memory, bytes) ? akin_memory_overdraw : akin_memory_take;
    if (allocate(grown, memory, take, AKIN_ROLE_UPLOAD, &NO_SEGMENT, &added, &refusal) != AKIN_OK) {
        akin_status status =
            move_after_refusal(memory, choose(memory, host_bytes), &refusal, moved, err);
        return status == AKIN_EXHAUSTED && !*moved ? advise_on_host_limit(grown, memory, err)
                                                   : status;
    }
    if (outgrown)
        return enlarge(table, memory, grown, &added, err);
    akin_table_lay_out(table, grown->capacity);
    append(table, memory, &added);
    return AKIN_OK;
}

static void remove_last_segment(akin_table *table, akin_memory *memory) {
    segment last = segment_at(table, --table->segment_count);
    recount(table, last.placement, AKIN_ALL_ON_DEVICE);
    release(table, memory, &last, &NO_SEGMENT);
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
    AKIN_TRY(make_room(memory, next_to_leave, centres_bytes(table), 0, moved, err));
    if (*moved)
        return AKIN_OK;
    if (akin_memory_take(memory, AKIN_ROLE_UPLOAD, centres_bytes(table), &block, &refusal) !=
        AKIN_OK)
        return move_after_refusal(memory, next_to_leave(memory, 0), &refusal, moved, err);
    table->centres = block;
    return AKIN_OK;
}

akin_status akin_table_grow(akin_table *table, akin_memory *memory, size_t slots, bool *moved,
                            akin_error *err) {
    *moved = false;
    if (!table->centres)
        AKIN_TRY(add_centres(table, memory, moved, err));
    while (!*moved && table->segment_count * table->capacity < slots) {
        akin_table grown = *table;
        akin_table_lay_out(&grown, akin_table_capacity_for(table, slots));
        AKIN_TRY(add_segment(table, &grown, memory, moved, err));
    }
    return AKIN_OK;
}

akin_status akin_table_grow_to_tile(akin_table *table, akin_memory *memory, akin_role role,
                                    akin_error *err) {
    if (!table->segment_count || table->capacity >= AKIN_TILE_ROWS)
        return AKIN_OK;
    akin_table grown = *table;
    akin_table_lay_out(&grown, akin_table_capacity_for(table, AKIN_TILE_ROWS));
    bool stays_on_host =
        table->host_row_segments && akin_memory_has_host_room(memory, grown.rows_bytes);
    segment to = {.placement = stays_on_host ? AKIN_ROWS_ON_HOST : AKIN_ALL_ON_DEVICE};
    taker *take = akin_memory_may_take(memory, 0) ? akin_memory_overdraw : akin_memory_take;
    AKIN_TRY(allocate(&grown, memory, take, role, &NO_SEGMENT, &to, err));
    return enlarge(table, memory, &grown, &to, err);
}

/* ---- Shrinking and rebalancing ---- */

static akin_status trim(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)plan, (void)err;
    akin_trim_job *self = AKIN_CONTAINER(job, akin_trim_job, job);
    akin_table *table = self->table;
    size_t keep = akin_ceil_div(self->slots, akin_segment_slots(&table->layout));
    int most = table->host_row_segments ? 1 : SEGMENTS_FREED_AT_ONCE; /* Unpinning is slow. */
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
    free(table->placements);
    akin_key_cache_forget(memory, table);
    akin_table_drop_axes(table, memory, true);
    akin_table_drop_axes(table, memory, false);
    akin_table_reset(table);
    return AKIN_OK;
}

const akin_job_kind akin_trim_kind = {.role = AKIN_ROLE_UPLOAD, .plan = trim};

/* This runs twice a second, so it looks through the tables, which may be thousands, only if it
 * must. */
static move next_to_rebalance(const akin_memory *memory) {
    move m = memory->host_used ? far_codes_to_host(memory, 0, false) : (move){0};
    if (!m.table && memory->host_limit && memory->tables &&
        akin_memory_free_on_card(memory) < memory->backend->headroom / 2)
        m = rows_to_host(memory, 0);
    if (m.table || !memory->host_used)
        return m;
    m = next_to_return(memory, AKIN_ONLY_CORE_ON_DEVICE, AKIN_ROWS_ON_HOST);
    m = m.table ? m : next_to_return(memory, AKIN_ROWS_ON_HOST, AKIN_ALL_ON_DEVICE);
    return m.table ? m : next_to_return(memory, AKIN_ONLY_CORE_ON_DEVICE, AKIN_ALL_ON_DEVICE);
}

bool akin_segments_need_rebalancing(const akin_memory *memory) {
    return next_to_rebalance(memory).table != NULL;
}

static akin_status rebalance(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    (void)plan;
    akin_rebalance_job *self = AKIN_CONTAINER(job, akin_rebalance_job, job);
    if (self->room)
        return make_room(memory, next_to_leave, self->room, 0, &job->continues, err);
    move m = next_to_rebalance(memory);
    if (m.table)
        AKIN_TRY(carry_out(m, memory, err));
    self->moved = m.table != NULL;
    return AKIN_OK;
}

const akin_job_kind akin_rebalance_kind = {.role = AKIN_ROLE_UPLOAD, .plan = rebalance};
