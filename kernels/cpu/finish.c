/* The last stages of a search, from a query's list to its exact hits. A task is a query, except in
 * rescore, where it is a few rows. */
#include "kernels/cpu/select.h"
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

enum { LEAD_BYTES = 4096 }; /* So many bytes of rows are on their way while one is scored. */

/* NaN if the row lacks the field. */
static double wide_score(const akin_isa *isa, const akin_layout *layout, akin_place place,
                         const double *query, double query_square) {
    double row_square = *akin_square_at(layout, place);
    if (row_square == AKIN_MISSING)
        return NAN;
    double sum = akin_row_sum(isa, layout, layout->metric == AKIN_L2, place, query);
    return akin_wide_score(layout->metric, sum, query_square, row_square);
}

static double field_score(const akin_isa *isa, const akin_search_field *field, size_t query,
                          akin_place place) {
    return wide_score(isa, &field->layout, place, field->exact + query * field->layout.code_pitch,
                      field->states[query].square);
}

/* Returns 0 if the row's hit is outside the query's range. */
static akin_hit score_slot(const akin_isa *isa, const akin_search_args *args, uint32_t query,
                           uint32_t slot) {
    const akin_layout *layout = &args->layout;
    akin_place place = akin_locate(layout, args->segments, slot);
    double total = 0;
    if (!args->fields)
        total = wide_score(isa, layout, place, args->exact + (size_t)query * layout->code_pitch,
                           args->states[query].square);
    for (size_t i = 0; args->fields && i < args->field_count; i++) {
        const akin_search_field *field = &args->fields[i];
        double weight = field->weights[query].exact;
        double score = weight > 0 ? field_score(isa, field, query, place) : NAN;
        total = isnan(score) ? total : akin_add_field(total, weight, field->layout.metric, score);
    }
    return akin_hit_in_range(args, query, slot, total, *akin_ordinal_at(layout, place));
}

/* This must be inlined: GCC takes a function that only prefetches to have no effect, and drops the
 * calls. */
__attribute__((always_inline)) static inline void prefetch_row(const akin_search_args *args,
                                                               uint32_t slot) {
    akin_place place = akin_locate(&args->layout, args->segments, slot);
    const char *row = akin_row_at(&args->layout, place);
    __builtin_prefetch(akin_square_at(&args->layout, place));
    __builtin_prefetch(akin_ordinal_at(&args->layout, place));
    for (size_t at = 0; at < args->layout.row_bytes; at += AKIN_LINE_BYTES)
        __builtin_prefetch(row + at);
}

static void score_entries(const akin_isa *isa, const akin_search_args *args, uint32_t query,
                          uint64_t *entries, uint32_t count) {
    size_t lead = akin_ceil_div(LEAD_BYTES, args->layout.row_bytes);
    for (size_t i = 0, fetched = 0; i < count; i++) {
        for (; fetched < count && fetched <= i + lead; fetched++)
            prefetch_row(args, akin_entry_slot(entries[fetched]));
        entries[i] = score_slot(isa, args, query, akin_entry_slot(entries[i]));
    }
}

static void enqueue(const akin_search_args *args, uint32_t round, uint32_t query, uint32_t first,
                    uint32_t end) {
    uint32_t items = akin_items_for(end - first);
    uint32_t at = akin_atomic_add(&args->pass->items[round], items);
    for (uint32_t i = 0; i < items; i++)
        args->queue[at + i] = akin_nth_item(query, first, end, i);
}

/* Copies the most promising entries to the front of the query's work. */
static void pick(const akin_search_args *args, uint32_t query) {
    akin_query_state *state = &args->states[query];
    const uint64_t *list = akin_list_of(args, query);
    uint64_t *work = akin_work_of(args, query);
    akin_picking picking = akin_picking_of(args, query);
    state->least_pick = picking.count < picking.among
                            ? akin_threshold_of_greatest(list, picking.among, picking.count)
                            : 0;
    uint64_t least = state->least_pick;
    for (size_t i = 0, picked = 0; picked < picking.count; i++) {
        work[picked] = list[i];
        picked += list[i] >= least;
    }
}

static void pick_rows(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    uint32_t query = (uint32_t)task;
    pick(&any->search, query);
    enqueue(&any->search, 0, query, 0, akin_picking_of(&any->search, query).count);
}

const akin_stage akin_cpu_pick_rows = {akin_task_per_query, pick_rows};

/* Moves the hits that reach the threshold to the front, and returns how many there are. */
static uint32_t keep_reaching(akin_hit *hits, uint32_t count, akin_hit threshold) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        hits[kept] = hits[i];
        kept += akin_hit_reaches(hits[kept], threshold);
    }
    return kept;
}

static void find_threshold(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    uint32_t query = (uint32_t)task, k = akin_k_of(args, query);
    akin_query_state *state = &args->states[query];
    uint64_t *work = akin_work_of(args, query);
    akin_picking picking = akin_picking_of(args, query);
    if (!args->picks_in_own_kernel) {
        pick(args, query);
        score_entries(isa, args, query, work, picking.count);
    }
    uint32_t kept = keep_reaching(work, picking.count, 0);
    if (kept >= k) {
        state->proved = akin_keep_greatest(work, kept, k);
        state->threshold = akin_max(state->threshold, state->proved);
        kept = k;
    }

    const uint64_t *list = akin_list_of(args, query);
    akin_cutoffs cutoffs = akin_cutoffs_for(args, query, state->threshold);
    uint32_t end = kept, survivors = 0;
    for (uint32_t i = 0, listed = akin_list_length(args, query); i < listed; i++) {
        if (!akin_entry_survives(&cutoffs, list[i]))
            continue;
        survivors++;
        if (i >= picking.among || list[i] < state->least_pick)
            work[end++] = list[i];
    }
    if (akin_admit_survivors(args, query, survivors, kept, end))
        enqueue(args, 1, query, kept, end);
}

const akin_stage akin_cpu_find_threshold = {akin_task_per_query, find_threshold};

static size_t task_per_item(const akin_kernel_args *args) {
    return args->search.pass->items[args->search.round];
}

static void rescore(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    akin_work_item item = args->queue[task];
    score_entries(isa, args, item.query, akin_work_of(args, item.query) + item.first, item.count);
}

const akin_stage akin_cpu_rescore = {task_per_item, rescore};

static void sort_hits_of(const akin_search_args *args, uint32_t query) {
    const akin_query_state *state = &args->states[query];
    akin_hit *hits = akin_work_of(args, query);
    uint32_t found = keep_reaching(hits, state->work_length, state->threshold);
    akin_count_hits(args, query, found);
    if (state->hits && found > state->hits)
        akin_keep_greatest(hits, found, state->hits);
    akin_sort_greatest_first(hits, state->hits);
    memcpy(akin_hits_of(args, query), hits, state->hits * sizeof *hits);
}

static void sort_hits(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    (void)isa;
    const akin_search_args *args = &any->search;
    uint32_t query = (uint32_t)task;
    if (args->states[query].outcome == AKIN_ANSWERED)
        sort_hits_of(args, query);
    for (uint32_t i = 0; args->unpacked && i < args->k; i++)
        akin_unpack_place(args, query, i);
}

const akin_stage akin_cpu_sort_hits = {akin_task_per_query, sort_hits};

static size_t task_per_hit(const akin_kernel_args *args) {
    return args->explain.count;
}

static void explain_hit(const akin_isa *isa, const akin_kernel_args *any, size_t index) {
    const akin_search_args *args = &any->explain.search;
    akin_listed_hit hit = any->explain.hits[index];
    akin_place place = akin_locate(&args->layout, args->segments, hit.slot);
    for (size_t i = 0; i < args->field_count; i++) {
        bool asked = akin_given_weight(args, &args->fields[i], hit.query) != AKIN_MISSING;
        double score = asked ? field_score(isa, &args->fields[i], hit.query, place) : NAN;
        any->explain.scores[index * args->field_count + i] =
            isnan(score) ? NAN : akin_round_score(score);
    }
}

const akin_stage akin_cpu_explain_hits = {task_per_hit, explain_hit};
