/* The last two stages of a search: finding the top-k threshold, and re-scoring every row whose
 * upper bound reaches it. */
#include "kernels/cpu/select.h"
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

#define NOT_LAST UINT32_MAX

typedef struct {
    const akin_isa *isa;
    const akin_search_args *args;
    size_t index;
    uint32_t k;
    akin_query_state *state;
    const uint64_t *mask;
    uint64_t *work;
    akin_range range;
} query_arrays;

static query_arrays arrays_of(const akin_isa *isa, const akin_search_args *args, size_t query) {
    return (query_arrays){isa,
                          args,
                          query,
                          akin_k_of(args, (uint32_t)query),
                          &args->states[query],
                          akin_mask_of(args, (uint32_t)query),
                          args->work + query * args->work_pitch,
                          akin_range_of(args, (uint32_t)query)};
}

static size_t index_of_bounds(const query_arrays *query, uint32_t group) {
    return query->index * query->args->tiles * AKIN_TILE_GROUPS + group;
}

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

static akin_hit score_slot(const query_arrays *query, uint32_t slot) {
    const akin_search_args *args = query->args;
    const akin_layout *layout = &args->layout;
    akin_place place = akin_locate(layout, args->segments, slot);
    double total = 0;
    if (!args->fields)
        total = wide_score(query->isa, layout, place,
                           args->exact + query->index * layout->code_pitch, query->state->square);
    for (size_t i = 0; args->fields && i < args->field_count; i++) {
        const akin_search_field *field = &args->fields[i];
        double weight = field->weights[query->index].exact;
        double score = weight > 0 ? field_score(query->isa, field, query->index, place) : NAN;
        total = isnan(score) ? total : akin_add_field(total, weight, field->layout.metric, score);
    }
    return akin_make_hit(layout->metric, akin_round_score(total), *akin_ordinal_at(layout, place));
}

/* Adds a part's hits to the query's. The part that finishes last gets the total number. */
static uint32_t submit_hits(akin_query_state *state, uint32_t parts, const akin_hit *list,
                            uint32_t count, akin_hit *merged) {
    uint32_t at = __atomic_fetch_add(&state->merged, count, __ATOMIC_RELAXED);
    memcpy(merged + at, list, count * sizeof *merged);
    if (__atomic_add_fetch(&state->parts_done, 1, __ATOMIC_ACQ_REL) < parts)
        return NOT_LAST;
    uint32_t total = state->merged;
    state->merged = state->parts_done = 0;
    return total;
}

/* Returns a sort key for the group's best row or, after the float64 screen, a hit that the group
 * surely reaches. It is 0 if the group has neither. */
static uint64_t priority_of(const query_arrays *query, uint32_t group) {
    const akin_search_args *args = query->args;
    if (args->bests)
        return args->bests[index_of_bounds(query, group)].least;
    float upper_bound = args->upper_bounds[index_of_bounds(query, group)].best;
    const akin_generation *generation = &args->generations[akin_generation_of(args, group)];
    return upper_bound > AKIN_LEAST_BOUND
               ? akin_group_priority(&generation->terms[query->index], upper_bound, group)
               : 0;
}

/* Leaves the best of each bucket that has one at the front, and returns how many. */
static uint32_t fill_buckets(const query_arrays *query, uint32_t part,
                             uint64_t buckets[AKIN_THRESHOLD_BUCKETS]) {
    const akin_search_args *args = query->args;
    uint32_t count = 0;
    for (uint32_t nth = 0;; nth++) {
        uint32_t group =
            akin_group_of_part(args->generations[0].first_tile, part, args->threshold_parts, nth);
        if (group >= akin_end_group(args))
            break;
        uint64_t *bucket = &buckets[nth % AKIN_THRESHOLD_BUCKETS];
        *bucket = akin_max(*bucket, priority_of(query, group));
    }
    for (size_t bucket = 0; bucket < AKIN_THRESHOLD_BUCKETS; bucket++)
        if (buckets[bucket])
            buckets[count++] = buckets[bucket];
    return count;
}

static size_t parts_of_thresholds(const akin_kernel_args *args) {
    return (size_t)args->search.queries * args->search.threshold_parts;
}

static void find_floor(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    query_arrays query = arrays_of(isa, args, task / args->threshold_parts);
    if (!args->bests && query.range.wants_all)
        return;
    uint64_t picks[AKIN_THRESHOLD_BUCKETS] = {0};
    uint32_t filled = fill_buckets(&query, (uint32_t)(task % args->threshold_parts), picks);
    uint32_t count = (uint32_t)akin_min(filled, akin_min(query.k, AKIN_THRESHOLD_PICKS));
    if (filled > count)
        akin_keep_greatest(picks, filled, count);
    for (size_t i = 0; !args->bests && i < count; i++)
        picks[i] = score_slot(&query, (uint32_t)picks[i]);

    count = submit_hits(query.state, args->threshold_parts, picks, count, query.work);
    if (count == NOT_LAST || count < query.k)
        return;
    query.state->threshold = akin_keep_greatest(query.work, count, query.k);
    query.state->rescored = count;
}

const akin_stage akin_cpu_find_floor = {parts_of_thresholds, find_floor};

/* One task's share of a query: the best hits found so far in every `parts`-th tile. */
typedef struct {
    query_arrays query;
    akin_hit *list;
    uint32_t count, rescored, allowance;
    bool gave_up;
    akin_hit threshold;
    uint32_t cutoffs[2];
} part;

static void raise_threshold(part *p, akin_hit threshold) {
    const akin_search_args *args = p->query.args;
    p->threshold = threshold;
    for (size_t generation = 0; generation < AKIN_COUNT(args->generations); generation++)
        p->cutoffs[generation] = akin_bound_cutoff(
            args->layout.metric, &args->generations[generation].terms[p->query.index], threshold);
}

static void cut_back(part *p) {
    raise_threshold(p, akin_keep_greatest(p->list, p->count, p->query.k));
    p->count = p->query.k;
}

static uint64_t rows_that_reach(const part *p, uint32_t group) {
    const akin_search_args *args = p->query.args;
    size_t at = index_of_bounds(&p->query, group);
    if (!args->upper_bounds)
        return !args->bests || akin_hit_reaches(args->bests[at].most, p->threshold)
                   ? p->query.mask[group]
                   : 0;
    akin_group_bounds upper_bounds = args->upper_bounds[at];
    uint32_t cutoff = p->cutoffs[akin_generation_of(args, group)];
    if (akin_bound_ceiling(upper_bounds.best) < cutoff)
        return 0;
    return akin_bound_ceiling(upper_bounds.second) < cutoff
               ? (uint64_t)1 << akin_bound_position(upper_bounds.best)
               : p->query.mask[group];
}

static bool is_allowed(part *p) {
    const akin_search_args *args = p->query.args;
    if (p->rescored <= p->allowance)
        return true;
    uint32_t more = p->rescored - p->allowance;
    p->allowance = p->rescored;
    return p->rescored / (1 + AKIN_MOST_BORROWED) <= args->part_allowance &&
           __atomic_add_fetch(&args->states->borrowed, more, __ATOMIC_RELAXED) <=
               args->spare_allowance;
}

/* Beyond the allowance, rows are only counted. */
static void search_group(part *p, uint32_t group) {
    const akin_search_args *args = p->query.args;
    uint64_t rows = rows_that_reach(p, group);
    if (!rows)
        return;
    p->rescored += (uint32_t)__builtin_popcountll(rows);
    p->gave_up = p->gave_up || !is_allowed(p);
    if (p->gave_up)
        return;
    for (; rows; rows &= rows - 1) {
        if (p->count == args->part_capacity)
            cut_back(p);
        uint32_t slot = group * AKIN_GROUP_ROWS + akin_lowest_bit(rows);
        if (slot < p->query.range.first_slot)
            continue;
        akin_hit hit = score_slot(&p->query, slot);
        if (hit >= p->threshold && hit < p->query.range.ceiling)
            p->list[p->count++] = hit;
    }
}

static void merge(const part *p) {
    const query_arrays *query = &p->query;
    const akin_search_args *args = query->args;
    akin_hit *merged = query->work + (size_t)args->parts * args->part_capacity;
    uint32_t total = submit_hits(query->state, args->parts, p->list, p->count, merged);
    if (total == NOT_LAST)
        return;
    if (total > query->k)
        akin_keep_greatest(merged, total, query->k);
    uint32_t hits = query->state->hits = (uint32_t)akin_min(total, query->k);
    akin_sort_greatest_first(merged, hits);
    memcpy(akin_hits_of(args, (uint32_t)query->index), merged, hits * sizeof *merged);
}

static size_t parts_of_queries(const akin_kernel_args *args) {
    return (size_t)args->search.queries * args->search.parts;
}

static void rescore(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    uint32_t nth = (uint32_t)(task % args->parts);
    part p = {.query = arrays_of(isa, args, task / args->parts), .allowance = args->part_allowance};
    if (p.query.state->validation != AKIN_VALID)
        return;
    p.list = p.query.work + (size_t)nth * args->part_capacity;
    raise_threshold(&p, akin_max(p.query.state->threshold, p.query.range.threshold));
    for (uint32_t tile = args->generations[0].first_tile + nth;
         tile < args->generations[1].end_tile; tile += args->parts)
        for (uint32_t group = 0; group < AKIN_TILE_GROUPS; group++)
            search_group(&p, tile * AKIN_TILE_GROUPS + group);
    __atomic_fetch_add(&p.query.state->rescored, p.rescored, __ATOMIC_RELAXED);
    if (p.gave_up) {
        __atomic_store_n(&p.query.state->gave_up, 1, __ATOMIC_RELAXED);
        return;
    }
    if (p.count > p.query.k)
        cut_back(&p);
    merge(&p);
}

const akin_stage akin_cpu_rescore = {parts_of_queries, rescore};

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
