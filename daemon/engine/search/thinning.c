#include "daemon/engine/search/thinning.h"

#include "daemon/engine/memory/segment_table.h"
#include "daemon/engine/search/sizing.h"

enum {
    LEAST_K = 16, /* Masks are thinned for powers of two, so that similar searches share one. */
    MOST_K = 4096,
    /* A query is heavy if it wants to re-score over HEAVY_ROWS + k * HEAVY_ROWS_PER_HIT rows. */
    HEAVY_ROWS = 1024,
    HEAVY_ROWS_PER_HIT = 32,
    /* Scanning a table for so many queries takes about as long as comparing all its rows. */
    MANY_QUERIES = 128,
    SHARE_OF_COPIES = 32, /* Re-scoring fewer than one row in so many costs less than a mask. */
};

static size_t heavy_rows(size_t k) {
    return HEAVY_ROWS + HEAVY_ROWS_PER_HIT * k;
}

static const akin_mask *original_mask(akin_batch_entry entry) {
    return entry.job->masks ? entry.job->masks[entry.job->mask_of[entry.query]] : entry.job->live;
}

/* The key's k is 0 if the query must see all copies, or has too few rows to gain anything. */
static akin_thinning_key key_of(akin_batch_entry entry) {
    const akin_search_job *job = entry.job;
    const akin_range *range = job->ranges ? &job->ranges[entry.query] : NULL;
    const akin_mask *mask = original_mask(entry);
    size_t k = LEAST_K;
    while (k < job->k)
        k *= 2;
    bool wants_best_k =
        !range || (!range->wants_all && !range->first_slot && range->ceiling == UINT64_MAX);
    bool may_gain =
        wants_best_k && !akin_filter_of_entry(entry) && k <= MOST_K && mask->rows > heavy_rows(k);
    return (akin_thinning_key){job->live->serial, mask->serial, may_gain ? k : 0};
}

static akin_thinned_mask *find(akin_batch_entry entry) {
    akin_thinned_mask *all = entry.job->table->thinning.masks;
    akin_thinning_key key = key_of(entry);
    for (size_t i = 0; key.k && i < AKIN_THINNED_MASKS; i++)
        if (memcmp(&all[i].key, &key, sizeof key) == 0)
            return &all[i];
    return NULL;
}

const akin_mask *akin_mask_for_pass(akin_batch_entry entry) {
    const akin_thinned_mask *thinned = entry.job->table->thinning.drafts ? find(entry) : NULL;
    return thinned && thinned->mask ? thinned->mask : original_mask(entry);
}

/* A thinned mask may be thinned again, since two common rows can share a bucket, and each span
 * keeps some copies. Without memory for a draft, searches go on as they are. */
static void begin_draft(akin_batch_entry entry) {
    akin_thinning *thinning = &entry.job->table->thinning;
    akin_thinned_mask *thinned = find(entry);
    if (!thinned) {
        thinned = &thinning->masks[thinning->oldest++ % AKIN_THINNED_MASKS];
        akin_thinned_mask_clear(thinned);
        thinned->key = key_of(entry);
    }
    if (thinned->draft || thinned->is_final)
        return;
    const akin_mask *from = akin_mask_for_pass(entry);
    akin_error ignored;
    thinned->next_tile = 0;
    thinned->seed = akin_mix_bits(++thinning->drafts);
    akin_mask_new(from->tiles, from, &thinned->draft, &ignored);
}

static void finish_draft(akin_thinned_mask *thinned, akin_batch_entry entry) {
    akin_table *table = entry.job->table;
    akin_mask *draft = thinned->draft;
    akin_mask_seal(draft);
    size_t dropped = akin_mask_for_pass(entry)->rows - draft->rows;
    thinned->draft = NULL;
    thinned->is_final = dropped < heavy_rows(thinned->key.k);
    akin_mask_release(thinned->is_final ? draft : thinned->mask);
    if (!thinned->is_final) {
        thinned->mask = draft;
        /* Queries gave up because of the copies, and not because of the prefix. */
        memset(table->pruning[true].giving_up, 0, sizeof table->pruning->giving_up);
    }
    table->thinning.has_copies = thinned->mask != NULL;
}

void akin_thinning_learn(const akin_batch *batch) {
    akin_thinning *thinning = &akin_batch_leader(batch)->table->thinning;
    size_t most = 0, heaviest = 0;
    for (size_t i = 0; batch->sizing.is_screened && i < batch->shape.queries; i++) {
        size_t wanted = batch->results[i].rescored;
        if (wanted <= heavy_rows(batch->entries[i].job->k))
            continue;
        if (akin_filter_of_entry(batch->entries[i]) &&
            SHARE_OF_COPIES * wanted > akin_pass_slots(batch))
            akin_batch_leader(batch)->table->wants_mask = true;
        if (!key_of(batch->entries[i]).k)
            continue;
        thinning->heavy_query_rows += wanted;
        heaviest = wanted > most ? i : heaviest;
        most = akin_max(most, wanted);
    }
    if (most && 2 * thinning->heavy_query_rows >= batch->masks[batch->mask_of[heaviest]]->rows) {
        thinning->heavy_query_rows = 0;
        begin_draft(batch->entries[heaviest]);
    }
}

/* A search of few queries may be nowhere near the copies, so it thins for only one turn, unless a
 * query has given up. A search of many thins until the draft is finished. If the last thinned mask
 * had copies, it even begins a draft itself, before any query has proved heavy. */
bool akin_thinning_takes_turn(akin_batch *batch, bool is_first_turn) {
    akin_batch_entry first = batch->entries[0];
    bool has_many = first.job->queries.rows + first.job->following >= MANY_QUERIES;
    if (is_first_turn && has_many && batch->shape.masks == 1 &&
        first.job->table->thinning.has_copies && key_of(first).k && !find(first))
        begin_draft(first);
    const akin_thinned_mask *thinned = find(first);
    batch->thins =
        thinned && thinned->draft && (is_first_turn || has_many || batch->shape.has_retries);
    return batch->thins;
}

/* Comparing a row costs no more than re-scoring it, so a span has as many rows as a pass may
 * re-score. Half of the scratch is for its slots, and a quarter for the buckets. */
static void choose_span(akin_thinning_args *args, const akin_thinned_mask *thinned,
                        size_t allowance, size_t scratch) {
    const akin_mask *draft = thinned->draft;
    size_t tile_bytes = AKIN_TILE_ROWS * sizeof *args->bucket_of + AKIN_TILE_ROWS / 8;
    size_t end = akin_min(draft->tiles, thinned->next_tile + scratch / 2 / tile_bytes);
    size_t tile = thinned->next_tile, rows = 0;
    do
        for (size_t i = 0; i < AKIN_TILE_GROUPS; i++)
            rows += akin_bit_count(draft->words[tile * AKIN_TILE_GROUPS + i]);
    while (++tile < end && rows < allowance);
    size_t k = thinned->key.k, room = scratch / 4 / ((k + 1) * sizeof *args->cells);
    args->k = (uint32_t)k;
    args->buckets = (uint32_t)akin_min(akin_min(rows / k + 1, room), AKIN_NO_BUCKET);
    args->first_slot = thinned->next_tile * AKIN_TILE_ROWS;
    args->slots = (uint32_t)(tile * AKIN_TILE_ROWS - args->first_slot);
}

akin_status akin_thinning_plan(akin_batch *batch, akin_memory *memory, akin_plan *plan,
                               akin_error *err) {
    const akin_search_job *job = akin_batch_leader(batch);
    const akin_thinned_mask *thinned = find(batch->entries[0]);
    akin_arena scratch = memory->scratch[plan->role];
    akin_table_on_device on_device;
    AKIN_TRY(akin_segment_table_plan(job->table, akin_batch_main_mask(batch), memory, plan,
                                     &on_device, err));
    akin_thinning_args *args = &batch->thinning;
    *args = (akin_thinning_args){on_device.fields, .seed = thinned->seed};
    choose_span(args, thinned, akin_batch_allowance(batch, memory->backend),
                scratch.size - scratch.used);
    size_t bytes = args->slots / 8;
    args->mask = akin_arena_take(&scratch, bytes, 1);
    args->bucket_of = akin_arena_take(&scratch, args->slots, sizeof *args->bucket_of);
    args->ballots = akin_arena_take(&scratch, args->buckets, sizeof *args->ballots);
    args->cells = akin_arena_take(&scratch, (size_t)args->buckets * args->k, sizeof *args->cells);
    AKIN_TRY(akin_memory_size_host_buffer(memory, plan->role, bytes, err));
    akin_buffer_ref result = memory->host_buffers[plan->role].memory;
    batch->thinned_words = akin_address(result);

    akin_plan_copy(plan, akin_on_device(args->mask),
                   akin_on_host(thinned->draft->words + args->first_slot / AKIN_GROUP_ROWS), bytes);
    for (args->step = 0; args->step < AKIN_THINNING_STEPS; args->step++)
        akin_plan_kernel(plan, AKIN_THIN_MASK)->thinning = *args;
    akin_plan_copy(plan, result, akin_on_device(args->mask), bytes);
    return AKIN_OK;
}

/* Meanwhile another role may have thinned the same span, or replaced the draft. */
void akin_thinning_conclude(const akin_batch *batch) {
    const akin_thinning_args *args = &batch->thinning;
    akin_thinned_mask *thinned = find(batch->entries[0]);
    if (!thinned || !thinned->draft || thinned->seed != args->seed ||
        thinned->next_tile != args->first_slot / AKIN_TILE_ROWS)
        return;
    memcpy(thinned->draft->words + args->first_slot / AKIN_GROUP_ROWS, batch->thinned_words,
           args->slots / 8);
    thinned->next_tile += args->slots / AKIN_TILE_ROWS;
    if (thinned->next_tile == thinned->draft->tiles)
        finish_draft(thinned, batch->entries[0]);
}

void akin_thinning_hold(akin_batch *batch) {
    const akin_thinned_mask *all = akin_batch_leader(batch)->table->thinning.masks;
    for (size_t i = 0; i < AKIN_THINNED_MASKS; i++)
        batch->thinned_masks[i] = all[i].mask ? akin_mask_hold(all[i].mask) : NULL;
}

void akin_thinning_release(akin_batch *batch) {
    for (size_t i = 0; i < AKIN_THINNED_MASKS; i++)
        akin_mask_release(batch->thinned_masks[i]);
}
