/* From a screen's keys to exact hits: the floor, then the re-scoring of all that reaches it. */
#include "kernels/cpu/select.h"
#include "kernels/cpu/stages.h"
#include "protocol/common.h"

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

static akin_group_keys keys_of(const query_arrays *query, uint32_t group) {
    const akin_search_args *args = query->args;
    return args->keys ? args->keys[query->index * args->tiles * AKIN_TILE_GROUPS + group]
                      : akin_unscreened_keys(query->mask[group]);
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
    return akin_make_hit(layout->metric, akin_round_score(total), *akin_rank_at(layout, place));
}

/* Leaves the most promising row of each bucket that has one in `work`, and returns how many. */
static size_t fill_buckets(const query_arrays *query) {
    const akin_search_args *args = query->args;
    memset(query->work, 0, args->buckets * sizeof *query->work);
    for (uint32_t group = 0; group < args->tiles * AKIN_TILE_GROUPS; group++) {
        const akin_side *side = &args->sides[akin_side_of(args, group)];
        float key = keys_of(query, group).best;
        uint64_t *bucket = &query->work[group % args->buckets];
        if (key > AKIN_LEAST_KEY)
            *bucket = akin_max(*bucket, akin_promise(&side->terms[query->index], key, group));
    }
    size_t count = 0;
    for (size_t bucket = 0; bucket < args->buckets; bucket++)
        if (query->work[bucket])
            query->work[count++] = query->work[bucket];
    return count;
}

static void find_floor(const akin_isa *isa, const akin_kernel_args *args, size_t index) {
    query_arrays query = arrays_of(isa, &args->search, index);
    uint32_t k = query.k;
    size_t count = query.range.wants_all ? 0 : fill_buckets(&query);
    if (count < k)
        return;
    akin_keep_greatest(query.work, count, k);
    akin_hit floor = UINT64_MAX;
    for (size_t i = 0; i < k; i++)
        floor = akin_min(floor, score_slot(&query, (uint32_t)query.work[i]));
    query.state->floor = floor;
    query.state->rescored = k;
}

const akin_stage akin_cpu_find_floor = {"find_floor", akin_task_per_query, find_floor};

/* One task's share of a query: the best hits found so far in every `parts`-th tile. */
typedef struct {
    query_arrays query;
    akin_hit *list;
    uint32_t count, rescored;
    akin_hit floor;
    uint32_t thresholds[2];
} part;

static void raise_floor(part *p, akin_hit floor) {
    const akin_search_args *args = p->query.args;
    p->floor = floor;
    for (size_t side = 0; side < AKIN_COUNT(args->sides); side++)
        p->thresholds[side] = akin_key_threshold(args->layout.metric,
                                                 &args->sides[side].terms[p->query.index], floor);
}

static void cut_back(part *p) {
    raise_floor(p, akin_keep_greatest(p->list, p->count, p->query.k));
    p->count = p->query.k;
}

static void search_group(part *p, uint32_t group) {
    const akin_search_args *args = p->query.args;
    akin_group_keys keys = keys_of(&p->query, group);
    uint32_t threshold = p->thresholds[akin_side_of(args, group)];
    if (akin_key_ceiling(keys.best) < threshold)
        return;
    uint64_t rows = akin_key_ceiling(keys.second) < threshold
                        ? (uint64_t)1 << akin_key_position(keys.best)
                        : p->query.mask[group];
    for (; rows; rows &= rows - 1, p->rescored++) {
        if (p->count == args->part_capacity)
            cut_back(p);
        uint32_t slot = group * AKIN_GROUP_ROWS + akin_lowest_bit(rows);
        if (slot < p->query.range.first_slot)
            continue;
        akin_hit hit = score_slot(&p->query, slot);
        if (hit >= p->floor && hit < p->query.range.ceiling)
            p->list[p->count++] = hit;
    }
}

/* Adds a part's hits to the query's. The part that comes last sorts them. */
static void hand_in(const part *p) {
    const akin_search_args *args = p->query.args;
    akin_query_state *state = p->query.state;
    akin_hit *merged = p->query.work + (size_t)args->parts * args->part_capacity;
    uint32_t at = __atomic_fetch_add(&state->merged, p->count, __ATOMIC_RELAXED);
    memcpy(merged + at, p->list, p->count * sizeof *merged);
    __atomic_fetch_add(&state->rescored, p->rescored, __ATOMIC_RELAXED);
    if (__atomic_add_fetch(&state->parts_done, 1, __ATOMIC_ACQ_REL) < args->parts)
        return;

    if (state->merged > p->query.k)
        akin_keep_greatest(merged, state->merged, p->query.k);
    state->hits = (uint32_t)akin_min(state->merged, p->query.k);
    akin_sort_greatest_first(merged, state->hits);
    memcpy(akin_hits_of(args, (uint32_t)p->query.index), merged, state->hits * sizeof *merged);
}

static size_t parts_of_queries(const akin_kernel_args *args) {
    return (size_t)args->search.queries * args->search.parts;
}

static void rescore(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    uint32_t nth = (uint32_t)(task % args->parts);
    part p = {.query = arrays_of(isa, args, task / args->parts)};
    if (p.query.state->verdict != AKIN_SOUND)
        return;
    p.list = p.query.work + (size_t)nth * args->part_capacity;
    raise_floor(&p, akin_max(p.query.state->floor, p.query.range.floor));
    for (uint32_t tile = args->sides[0].first_tile + nth; tile < args->tiles; tile += args->parts) {
        if (p.rescored > args->part_allowance) {
            __atomic_store_n(&p.query.state->gave_up, 1, __ATOMIC_RELAXED);
            return;
        }
        for (uint32_t group = 0; group < AKIN_TILE_GROUPS; group++)
            search_group(&p, tile * AKIN_TILE_GROUPS + group);
    }
    if (p.count > p.query.k)
        cut_back(&p);
    hand_in(&p);
}

const akin_stage akin_cpu_rescore = {"rescore", parts_of_queries, rescore};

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

const akin_stage akin_cpu_explain_hits = {"explain_hits", task_per_hit, explain_hit};
