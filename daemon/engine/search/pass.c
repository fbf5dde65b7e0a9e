#include "daemon/engine/search/pass.h"

#include "daemon/engine/memory/segment_table.h"
#include "daemon/engine/search/filtering.h"
#include "daemon/engine/search/prefix.h"
#include "daemon/engine/search/sizing.h"

static size_t input_bytes(const akin_batch *batch) {
    return batch->shape.queries * akin_input_row_bytes(&akin_batch_leader(batch)->queries);
}

/* Returns the prefetch buffer that holds exactly these queries, or NULL. */
static akin_prefetch_buffer *find_prefetched(const akin_batch *batch, akin_memory *memory,
                                             const akin_input *run) {
    const akin_search_job *job = akin_batch_leader(batch);
    if (job->prefetched.from != akin_address(run->values) ||
        job->prefetched.bytes < input_bytes(batch))
        return NULL;
    for (size_t i = 0; i < AKIN_COUNT(memory->prefetch_buffers); i++)
        if (job->prefetched.serial && memory->prefetch_buffers[i].serial == job->prefetched.serial)
            return &memory->prefetch_buffers[i];
    return NULL;
}

/* The card reads a large batch of queries straight from pinned memory, so that encoding overlaps
 * the transfer. A client that changes them meanwhile spoils only its own answers, since the encoder
 * validates each value as it copies it. Stored queries and those with fields hold slots or weights,
 * which the kernels trust, so they are copied first. */
static void plan_input(akin_search_args *args, const akin_batch *batch, akin_buffer_ref from,
                       akin_plan *plan) {
    size_t bytes = input_bytes(batch);
    if (batch->backend->reads_pinned && from.space == AKIN_SPACE_PINNED && !args->fields &&
        args->input_type != AKIN_STORED && bytes > AKIN_LARGE_COPY &&
        from.offset % sizeof(double) == 0)
        args->input = akin_address(from);
    else
        akin_plan_copy(plan, akin_on_device(args->input), from, bytes);
}

static void plan_queries(akin_search_args *args, const akin_batch *batch, akin_memory *memory,
                         akin_buffer_ref gathered, akin_plan *plan) {
    if (!akin_batch_is_one_run(batch)) {
        akin_batch_copy_queries(batch, akin_address(gathered));
        plan_input(args, batch, gathered, plan);
        return;
    }
    akin_input run =
        akin_input_slice(&akin_batch_leader(batch)->queries, batch->entries[0].query, 0);
    akin_prefetch_buffer *prefetched = find_prefetched(batch, memory, &run);
    if (prefetched) {
        args->input = prefetched->memory;
        prefetched->serial = 0;
    } else {
        plan_input(args, batch, run.values, plan);
    }
}

/* Picks a buffer that this pass does not read: an empty one, or else the oldest. */
static akin_prefetch_buffer *choose_prefetch_buffer(const akin_search_args *args,
                                                    akin_memory *memory) {
    akin_prefetch_buffer *best = NULL;
    for (akin_prefetch_buffer *l = memory->prefetch_buffers;
         l < memory->prefetch_buffers + AKIN_PREFETCH_BUFFERS; l++)
        if (l->memory && l->memory != args->input && (!best || l->serial < best->serial))
            best = l;
    return best;
}

/* Prefetches the queries that the leader's next job will have. */
static void plan_next_queries(const akin_search_args *args, akin_batch *batch, akin_memory *memory,
                              akin_plan *plan) {
    akin_search_job *job = akin_batch_leader(batch);
    size_t count = akin_min(job->answered, job->queries.rows - job->answered + job->following);
    akin_input next = akin_input_slice(&job->queries, job->answered, count);
    size_t bytes = count * akin_input_row_bytes(&next);
    akin_prefetch_buffer *prefetch = choose_prefetch_buffer(args, memory);
    bool is_first_try = batch->shape.queries >= job->answered;
    if (!prefetch || next.values.space != AKIN_SPACE_PINNED || bytes <= AKIN_LARGE_COPY ||
        !is_first_try)
        return;
    batch->prefetch_serial = prefetch->serial = ++memory->last_prefetch;
    job->prefetched.serial = 0; /* It stays 0 until the copy has started. */
    job->prefetched.from = akin_address(next.values);
    job->prefetched.bytes = bytes;
    akin_plan_prefetch(plan, akin_on_device(prefetch->memory), next.values, bytes);
}

/* A batch's only mask lies in the segment table. */
static size_t mask_bytes(const akin_batch_shape *shape) {
    return shape->masks > 1 ? shape->masks * akin_mask_bytes(shape->live) : 0;
}

static void plan_masks(akin_batch *batch, const uint64_t *masks, akin_buffer_ref host_masks,
                       akin_buffer_ref host_filters, akin_plan *plan) {
    akin_search_args *args = &batch->encoding.args;
    if (batch->shape.masks > 1) {
        masks = batch->sizing.masks;
        akin_batch_copy_masks(batch, akin_address(host_masks));
        akin_plan_copy(plan, akin_on_device(masks), host_masks, mask_bytes(&batch->shape));
    }
    if (args->filters) {
        akin_filtering_plan(batch, masks, host_filters, plan);
        return;
    }
    args->masks = masks;
    if (args->mask_of)
        akin_plan_copy(plan, akin_on_device(args->mask_of), akin_on_host(batch->mask_of),
                       args->queries * sizeof *args->mask_of);
}

static void plan_screens(akin_search_args *args, const akin_pass_sizing *sizing, akin_plan *plan) {
    akin_kernel screen = args->fields ? AKIN_SCREEN_FIELDS : AKIN_SCREEN;
    if (sizing->sample.count) {
        args->generation = sizing->sampled_generation;
        args->scan = sizing->sample;
        args->estimates = sizing->estimates;
        akin_plan_search_kernel(plan, screen, args);
        akin_plan_search_kernel(plan, AKIN_GUESS_THRESHOLD, args);
        args->estimates = NULL;
    }
    for (args->generation = 0; args->generation < AKIN_COUNT(args->generations);
         args->generation++) {
        const akin_generation *generation = &args->generations[args->generation];
        args->scan = (akin_tile_run){generation->first_tile, akin_tiles_of(generation), 1};
        if (args->scan.count)
            akin_plan_search_kernel(plan, screen, args);
    }
    args->generation = 0;
}

static void plan_kernels(akin_search_args *args, const akin_pass_sizing *sizing, akin_plan *plan) {
    if (args->bests) {
        akin_plan_search_kernel(plan, AKIN_SCREEN_FLOAT64, args);
        akin_plan_search_kernel(plan, AKIN_GUESS_THRESHOLD, args);
    }
    if (sizing->is_screened)
        plan_screens(args, sizing, plan);
    else
        akin_plan_search_kernel(plan, args->masks ? AKIN_LIST_ROWS : AKIN_LIST_SLOTS, args);
    if (args->picks_in_own_kernel) {
        akin_plan_search_kernel(plan, AKIN_PICK_ROWS, args);
        akin_plan_search_kernel(plan, AKIN_RESCORE, args);
    }
    args->round = 1;
    akin_plan_search_kernel(plan, AKIN_FIND_THRESHOLD, args);
    akin_plan_search_kernel(plan, AKIN_RESCORE, args);
    akin_plan_search_kernel(plan, AKIN_SORT_HITS, args);
}

static void plan_results(const akin_batch *batch, akin_buffer_ref results, akin_plan *plan) {
    const akin_search_args *args = &batch->encoding.args;
    size_t bytes =
        args->unpacked ? args->queries * sizeof *args->states : akin_results_bytes(&batch->shape);
    akin_plan_copy(plan, results, akin_on_device(args->states), bytes);
    if (args->unpacked)
        akin_plan_copy(plan, akin_batch_leader(batch)->unpacked, akin_on_device(args->unpacked),
                       batch->shape.hits * AKIN_UNPACKED_HIT_BYTES);
}

akin_status akin_pass_plan(akin_batch *batch, akin_memory *memory, akin_plan *plan,
                           akin_error *err) {
    const akin_batch_shape *shape = &batch->shape;
    akin_table *table = akin_batch_leader(batch)->table;
    akin_search_args *args = &batch->encoding.args;
    batch->backend = memory->backend;
    akin_pass_lay_out(batch, memory);
    batch->encoding.prefix = akin_choose_prefix(batch);

    /* The host buffer holds the results, the masks, the filters, and any gathered queries. */
    size_t masks_at = akin_round_up(akin_results_bytes(shape), AKIN_ARENA_ALIGNMENT);
    size_t filters_at = akin_round_up(masks_at + mask_bytes(shape), AKIN_ARENA_ALIGNMENT);
    size_t queries_at =
        akin_round_up(filters_at + akin_filtering_host_bytes(shape), AKIN_ARENA_ALIGNMENT);
    size_t end = queries_at + (akin_batch_is_one_run(batch) ? 0 : input_bytes(batch));
    AKIN_TRY(akin_memory_size_host_buffer(memory, plan->role, end, err));
    akin_buffer_ref results = memory->host_buffers[plan->role].memory;
    batch->results = akin_address(results);

    plan->recurs = !args->hits_at; /* Passes that mix several k seldom repeat. */
    plan->after =
        table->just_moved && plan->role != AKIN_ROLE_GENERAL ? 1u << AKIN_ROLE_GENERAL : 0;
    akin_table_on_device on_device;
    AKIN_TRY(
        akin_segment_table_plan(table, akin_batch_main_mask(batch), memory, plan, &on_device, err));
    args->segments = on_device.fields.segments;
    akin_buffer_ref filters = akin_buffer_at(results, filters_at);
    if (shape->columns)
        AKIN_TRY(akin_filtering_plan_columns(batch, memory, filters, plan, err));
    if (batch->only_uploads)
        return AKIN_OK;
    plan_masks(batch, on_device.mask, akin_buffer_at(results, masks_at), filters, plan);
    if (args->ranges)
        akin_plan_copy(plan, akin_on_device(args->ranges), akin_on_host(batch->ranges),
                       args->queries * sizeof *args->ranges);
    if (args->hits_at)
        akin_plan_copy(plan, akin_on_device(args->hits_at), akin_on_host(batch->hits_at),
                       (args->queries + 1) * sizeof *args->hits_at);
    plan_queries(args, batch, memory, akin_buffer_at(results, queries_at), plan);
    akin_encoding_plan(&batch->encoding, plan);
    plan_kernels(args, &batch->sizing, plan);
    plan_next_queries(args, batch, memory, plan);
    plan_results(batch, results, plan);
    return AKIN_OK;
}

void akin_pass_started(const akin_batch *batch) {
    akin_search_job *leader = akin_batch_leader(batch);
    leader->table->just_moved &= leader->job.kind->role != AKIN_ROLE_SIMILARITY;
    if (batch->prefetch_serial)
        leader->prefetched.serial = batch->prefetch_serial;
}
