/* A query's list of rows, and the steps on it that every back end takes in the same way. */
#pragma once

#include "kernels/common/search.h"

/* Returns the value before. */
AKIN_INLINE uint32_t akin_atomic_add(uint32_t *counter, uint32_t more) {
#ifdef AKIN_ON_DEVICE
    return atomicAdd(counter, more);
#else
    return __atomic_fetch_add(counter, more, __ATOMIC_RELAXED);
#endif
}

/* An entry of a list is a row's upper bound and its slot. The greater entry is the more promising,
 * and no entry is 0. */
AKIN_INLINE uint64_t akin_make_entry(float upper_bound, uint32_t slot) {
    return (uint64_t)akin_ordered(upper_bound) << 32 | (uint32_t)~slot;
}

AKIN_INLINE float akin_entry_bound(uint64_t entry) {
    return akin_unordered((uint32_t)(entry >> 32));
}

AKIN_INLINE uint32_t akin_entry_slot(uint64_t entry) {
    return ~(uint32_t)entry;
}

AKIN_INLINE uint64_t *akin_work_of(const akin_search_args *args, uint32_t query) {
    return args->work + query * ((size_t)args->pick_capacity + args->list_capacity);
}

AKIN_INLINE uint64_t *akin_list_of(const akin_search_args *args, uint32_t query) {
    return akin_work_of(args, query) + args->pick_capacity;
}

AKIN_INLINE uint32_t akin_list_length(const akin_search_args *args, uint32_t query) {
    uint32_t listed = args->states[query].listed;
    return listed < args->list_capacity ? listed : args->list_capacity;
}

/* ---- Listing ---- */

/* The terms with which the screen bounds scores, or in a sample estimates them. */
AKIN_INLINE akin_query_terms akin_screening_terms(const akin_search_args *args,
                                                  const akin_generation *generation,
                                                  uint32_t query) {
    akin_query_terms terms = generation->terms[query];
    return args->estimates ? akin_estimating_terms(terms, generation->rounding_noise) : terms;
}

/* Returns the place in the query's list for the first of some rows, which have a bit each. */
AKIN_INLINE uint32_t akin_list_reserve(const akin_search_args *args, uint32_t query,
                                       uint64_t rows) {
    return akin_atomic_add(&args->states[query].listed, akin_bit_count(rows));
}

/* Lists a group's rows, which have a bit each. Without `upper_bounds`, they have none. */
AKIN_INLINE void akin_list_group(const akin_search_args *args, uint32_t query, uint32_t group,
                                 uint64_t rows, const float *upper_bounds) {
    uint64_t *list = akin_list_of(args, query);
    uint32_t place = akin_list_reserve(args, query, rows);
    for (; rows && place < args->list_capacity; rows &= rows - 1) {
        uint32_t i = akin_lowest_bit(rows);
        list[place++] =
            akin_make_entry(upper_bounds ? upper_bounds[i] : INFINITY, group * AKIN_GROUP_ROWS + i);
    }
}

/* All of AKIN_LIST_ROWS, for one query and group. */
AKIN_INLINE void akin_list_unscreened(const akin_search_args *args, uint32_t query,
                                      uint32_t group) {
    uint64_t rows = akin_mask_of(args, query)[group];
    size_t at = (size_t)query * args->tiles * AKIN_TILE_GROUPS + group;
    if (rows && args->states[query].validation == AKIN_VALID &&
        (!args->bests || akin_hit_reaches(args->bests[at].most, args->states[query].threshold)))
        akin_list_group(args, query, group, rows, NULL);
}

/* ---- Guessing the threshold ----
 *
 * The guess is the guess_rank-th greatest of some distinct keys. After a sample, a key is a
 * group's highest estimate. After the float64 screen it is a hit that a group surely reaches, and
 * the k-th of those is no guess but a proof. */

/* Returns 0 if the query takes no guess, because rows outside its range could mislead it. */
AKIN_INLINE uint32_t akin_guess_keys(const akin_search_args *args, uint32_t query) {
    if (args->bests)
        return akin_end_group(args) - args->generations[0].first_tile * AKIN_TILE_GROUPS;
    akin_range range = akin_range_of(args, query);
    bool guesses = args->states[query].validation == AKIN_VALID && !range.wants_all &&
                   !range.has_misguessed && !range.first_slot;
    return guesses ? args->scan.count * AKIN_TILE_GROUPS : 0;
}

AKIN_INLINE uint32_t akin_guess_rank(const akin_search_args *args, uint32_t query) {
    uint32_t k = akin_k_of(args, query);
    return args->bests || k < args->guess_rank ? k : args->guess_rank;
}

/* A key that stands for no row is below 2^32. */
AKIN_INLINE uint64_t akin_guess_key(const akin_search_args *args, uint32_t query, uint32_t nth) {
    if (args->bests) {
        size_t tile = (size_t)query * args->tiles + args->generations[0].first_tile;
        akin_hit least = args->bests[tile * AKIN_TILE_GROUPS + nth].least;
        return least ? least : nth + 1;
    }
    float highest = args->estimates[(size_t)query * args->scan.count * AKIN_TILE_GROUPS + nth];
    return highest > AKIN_LEAST_BOUND ? akin_make_entry(highest, nth) : nth + 1;
}

/* Raises the query's threshold to what the chosen key says. */
AKIN_INLINE void akin_take_guess(const akin_search_args *args, uint32_t query, uint64_t key) {
    akin_query_state *state = &args->states[query];
    if (key >> 32 == 0)
        return;
    const akin_query_terms *terms = &args->generations[args->generation].terms[query];
    akin_hit guess =
        args->bests ? key : akin_hit_of_estimate(args->layout.metric, terms, akin_entry_bound(key));
    if (guess > state->threshold)
        state->threshold = guess;
    for (uint32_t i = 0; i < 2; i++)
        akin_put_terms(args, &args->generations[i], query, args->generations[i].terms[query]);
}

/* ---- From the list to the hits ---- */

/* Somewhat more than k rows are picked, because upper bounds are not quite in the scores' order. */
AKIN_INLINE uint32_t akin_picks_for(uint32_t k) {
    return k + k / 2 + 17;
}

/* A query picks `count` rows from the first `among` of its list. */
typedef struct {
    uint32_t count, among;
} akin_picking;

/* A list that is far longer than usual is full of ties, so its beginning is as good as all. */
AKIN_INLINE akin_picking akin_picking_of(const akin_search_args *args, uint32_t query) {
    uint32_t wanted = akin_picks_for(akin_k_of(args, query));
    uint32_t listed = akin_list_length(args, query), enough = 32768 + 16 * wanted;
    uint32_t among = !args->pick_capacity ? 0 : listed < enough ? listed : enough;
    akin_picking picking = {wanted < among ? wanted : among, among};
    return picking;
}

/* A threshold, as a cutoff for the upper bounds of each generation. */
typedef struct {
    float first, second;
    uint32_t boundary; /* The second generation's first slot. */
} akin_cutoffs;

AKIN_INLINE akin_cutoffs akin_cutoffs_for(const akin_search_args *args, uint32_t query,
                                          akin_hit threshold) {
    akin_metric metric = args->layout.metric;
    akin_cutoffs cutoffs = {
        akin_bound_cutoff(metric, &args->generations[0].terms[query], threshold),
        akin_bound_cutoff(metric, &args->generations[1].terms[query], threshold),
        args->generations[1].first_tile * AKIN_TILE_ROWS};
    return cutoffs;
}

AKIN_INLINE bool akin_entry_survives(const akin_cutoffs *cutoffs, uint64_t entry) {
    return akin_entry_bound(entry) >=
           (akin_entry_slot(entry) < cutoffs->boundary ? cutoffs->first : cutoffs->second);
}

/* The query's work holds hits before `first`, and from there to `end` the entries that still need
 * scores. Returns whether it may have them. If not, its outcome says why. */
AKIN_INLINE bool akin_admit_survivors(const akin_search_args *args, uint32_t query,
                                      uint32_t survivors, uint32_t first, uint32_t end) {
    akin_query_state *state = &args->states[query];
    uint32_t wanted = end - first;
    state->work_length = end;
    state->survivors = survivors;
    state->rescored = akin_picking_of(args, query).count + wanted;
    if (state->listed > args->list_capacity) {
        state->outcome = AKIN_LIST_OVERFLOWED;
        state->rescored = state->survivors =
            (uint32_t)((double)survivors * state->listed / args->list_capacity);
    } else if (wanted > args->allowance) {
        uint32_t more = wanted - args->allowance;
        if (more > args->spare_allowance ||
            akin_atomic_add(&args->pass->borrowed, more) > args->spare_allowance - more)
            state->outcome = AKIN_TOO_MUCH_TO_RESCORE;
    }
    return state->outcome == AKIN_ANSWERED && wanted;
}

AKIN_INLINE uint32_t akin_items_for(uint32_t entries) {
    return (entries + AKIN_ITEM_ROWS - 1) / AKIN_ITEM_ROWS;
}

/* Returns one of the items that cover a query's entries from `first` to `end`. */
AKIN_INLINE akin_work_item akin_nth_item(uint32_t query, uint32_t first, uint32_t end,
                                         uint32_t nth) {
    uint32_t own = first + nth * AKIN_ITEM_ROWS, most = AKIN_ITEM_ROWS;
    akin_work_item item = {(uint16_t)query, (uint16_t)(end - own < most ? end - own : most), own};
    return item;
}

/* Returns a row's hit, or 0 if it is outside the query's range. */
AKIN_INLINE akin_hit akin_hit_in_range(const akin_search_args *args, uint32_t query, uint32_t slot,
                                       double score, uint32_t ordinal) {
    akin_range range = akin_range_of(args, query);
    akin_hit hit = akin_make_hit(args->layout.metric, akin_round_score(score), ordinal);
    return slot >= range.first_slot && hit >= range.threshold && hit < range.ceiling ? hit : 0;
}

/* Records that `found` hits reach the query's threshold, which are all that do. Fewer than k are
 * the answer only if the threshold is the one that the query came with. */
AKIN_INLINE void akin_count_hits(const akin_search_args *args, uint32_t query, uint32_t found) {
    akin_query_state *state = &args->states[query];
    uint32_t k = akin_k_of(args, query);
    if (found < k && state->threshold > akin_range_of(args, query).threshold)
        state->outcome = AKIN_GUESSED_TOO_HIGH;
    else
        state->hits = found < k ? found : k;
}

/* Unpacks a query's nth hit. Past its last hit this writes a dummy, since the client gets all k
 * places, and scratch may hold other clients' data. */
AKIN_INLINE void akin_unpack_place(const akin_search_args *args, uint32_t query, uint32_t nth) {
    size_t at = (size_t)query * args->k + nth;
    akin_unpack_hit(args->layout.metric, nth < args->states[query].hits ? args->hits[at] : 0,
                    args->unpacked, at, (size_t)args->queries * args->k);
}
