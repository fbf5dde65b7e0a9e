#include "daemon/engine/search/attempt.h"

#include "daemon/engine/search/sizing.h"

/* Merges two sorted lists of hits, and keeps the best k in the first. Returns how many it kept. */
static size_t merge(akin_hit *hits, size_t count, const akin_hit *more, size_t more_count,
                    size_t k) {
    size_t total = akin_min(count + more_count, k);
    while (count && more_count) {
        size_t at = count + more_count - 1;
        akin_hit least =
            hits[count - 1] < more[more_count - 1] ? hits[--count] : more[--more_count];
        if (at < k)
            hits[at] = least;
    }
    memcpy(hits, more, more_count * sizeof *hits);
    return total;
}

/* Shortens the span of the table that the query's next pass covers. It never lengthens it. */
static void shorten(akin_attempt *attempt, size_t slots, size_t rows) {
    if (rows < slots)
        attempt->strategy.tiles = (uint32_t)akin_max(rows / AKIN_TILE_ROWS, 1);
}

static void choose_next(const akin_batch *batch, const akin_search_job *job,
                        const akin_query_state *result, akin_attempt *attempt) {
    const akin_backend *backend = batch->backend;
    size_t allowance = akin_pass_allowance(job->table, job->live, backend);
    size_t slots = akin_pass_slots(batch), queries = batch->shape.queries,
           wanted = result->rescored;
    /* The float64 screen reads whole tiles of rows. */
    bool may_screen = !job->table->weighted && job->table->capacity >= AKIN_TILE_ROWS;
    size_t gain = may_screen && queries > 1 ? backend->float64_gain : 0;
    attempt->has_given_up = true;
    attempt->resists_float64 |= attempt->strategy.in_float64;
    /* The float64 screen leaves k groups to re-score. */
    attempt->strategy.in_float64 =
        gain && !attempt->resists_float64 && wanted >= slots / gain + AKIN_GROUP_ROWS * job->k;
    if (attempt->strategy.in_float64) {
        size_t block = backend->float64_block, rows = gain * allowance / block;
        attempt->most_queries = (uint32_t)(akin_max(rows / slots, 1) * block);
        shorten(attempt, slots, rows);
        return;
    }
    size_t with_margin = 2 * wanted + 1, room = batch->encoding.args.list_capacity;
    attempt->least_list_length = result->listed;
    attempt->most_queries = (uint32_t)akin_max(akin_min(allowance / with_margin, queries / 2), 1);
    size_t rows = slots;
    if (queries == 1 ? result->outcome == AKIN_TOO_MUCH_TO_RESCORE : wanted > allowance)
        rows = akin_max(akin_min(slots * allowance / with_margin, slots / 2), allowance);
    /* A lone query has had all the room for a list that there is. */
    if (queries == 1 && result->outcome == AKIN_LIST_OVERFLOWED)
        rows = akin_max(slots * room / result->listed / 2, room);
    shorten(attempt, slots, rows);
}

bool akin_attempt_conclude(const akin_batch *batch, size_t entry, const akin_hit *found) {
    akin_search_job *job = batch->entries[entry].job;
    size_t query = batch->entries[entry].query;
    const akin_query_state *result = &batch->results[entry];
    akin_attempt *attempt = &job->attempts[query];
    attempt->proved = akin_max(attempt->proved, result->proved);
    attempt->least_list_length = 0;
    attempt->has_misguessed |= result->outcome == AKIN_GUESSED_TOO_HIGH;
    if (result->outcome == AKIN_LIST_OVERFLOWED || result->outcome == AKIN_TOO_MUCH_TO_RESCORE) {
        if (!attempt->has_given_up)
            attempt->restart_below_rows =
                (uint32_t)batch->masks[batch->mask_of[entry]]->rows - result->listed / 2;
        choose_next(batch, job, result, attempt);
    }
    if (result->outcome != AKIN_ANSWERED)
        return false;
    akin_query_summary *state = &job->states[query], before = {0};
    if (attempt->strategy.first_tile)
        before = *state;
    *state = (akin_query_summary){result->validation, result->hits, result->listed,
                                  result->rescored + before.rescored};
    if (batch->encoding.args.unpacked) {
        attempt->most_queries = 0;
        return true;
    }
    akin_hit *hits = job->hits + query * job->k;
    state->hits = (uint32_t)merge(hits, before.hits, found, result->hits, job->k);
    if (state->hits == job->k)
        attempt->proved = hits[job->k - 1];
    attempt->strategy.first_tile += attempt->strategy.tiles;
    if (attempt->strategy.tiles &&
        attempt->strategy.first_tile < batch->masks[batch->mask_of[entry]]->tiles)
        return false;
    for (size_t i = 0; job->unpacked.handle && i < state->hits; i++)
        akin_unpack_hit(batch->encoding.args.layout.metric, hits[i], akin_address(job->unpacked),
                        query * job->k + i, job->answered * job->k);
    attempt->most_queries = 0;
    return true;
}

void akin_attempt_restart_if_thinned(akin_attempt *attempt, const akin_mask *mask) {
    if (mask->rows >= attempt->restart_below_rows || attempt->strategy.first_tile)
        return;
    attempt->restart_below_rows = (uint32_t)(mask->rows - mask->rows / 4);
    attempt->most_queries = AKIN_PASS_QUERIES;
    attempt->strategy = (akin_strategy){0};
    attempt->least_list_length = 0;
}
