/* The rows that survive for each hit grow about as exp(sensitivity * looseness), where the
 * looseness is what the bound adds to a score, relative to the vectors' lengths. The sensitivity
 * depends on the rows and the queries, but hardly on k. */
#include "daemon/engine/search/prefix.h"

#define ROUNDING_LOOSENESS (2 / AKIN_TAIL_RATIO)
/* A query that has copies by the thousand says nothing of the width. */
#define MOST_SURVIVORS_PER_HIT 1000.0
enum {
    QUERIES_TO_REMEMBER = 512,
    /* A prefix at which queries have given up is tried again after a few times this many. */
    QUERIES_TO_FORGIVE = 64 * AKIN_PASS_QUERIES,
    SCANS_IN_A_REENCODING = 1024, /* Of one query. */
    PROJECTION_SLOWNESS = 8, /* Of a query's products with the axes, against those of the screen. */
};

static const akin_table *table_of(const akin_batch *batch) {
    return akin_batch_leader(batch)->table;
}

static double looseness_of(const akin_batch *batch, uint32_t prefix) {
    const akin_table *table = table_of(batch);
    double tails = 0, fields = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        if (!akin_field_is_screened(batch->shape.fields, i))
            continue;
        tails += table->axes[table->newer][i].tails[prefix];
        fields++;
    }
    return tails / fields + ROUNDING_LOOSENESS;
}

/* Searches for all the hits past a threshold prune quite unlike those for the best k. */
static akin_pruning *pruning_of(const akin_batch *batch) {
    return &akin_batch_leader(batch)->table->pruning[batch->shape.wants_best_k];
}

/* All costs are times, in products of the screen. AKIN_PREFIXES stands for codes without axes. */
static double cost_of_scan(const akin_batch *batch, double queries, uint32_t prefix) {
    const akin_table *table = table_of(batch);
    const akin_search_costs *costs = &batch->backend->costs;
    double slots = (double)akin_pass_slots(batch), cost = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        if (!akin_field_is_screened(batch->shape.fields, i))
            continue;
        double pitch = table->layouts[i].code_pitch;
        double width =
            prefix < AKIN_PREFIXES ? akin_table_basis(table, i, true).widths[prefix] : pitch;
        cost += slots * fmax(costs->read_byte * width, queries * fmax(width, costs->least_width));
        cost += width < pitch ? PROJECTION_SLOWNESS * queries * pitch * width : 0;
    }
    return cost;
}

/* Returns the extra cost of a scan for reading far codes from host memory. */
static double cost_of_far_codes(const akin_batch *batch, uint32_t prefix) {
    const akin_table *table = table_of(batch);
    size_t bytes = 0;
    for (size_t i = 0; table->host_far_segments && i < table->field_count; i++) {
        if (!akin_field_is_screened(batch->shape.fields, i))
            continue;
        akin_basis basis = akin_table_basis(table, i, true);
        bool has_axes = basis.axes && prefix < AKIN_PREFIXES;
        size_t width = has_axes ? basis.widths[prefix] : table->layouts[i].code_pitch;
        bytes += width - akin_min(akin_near_width(&table->layouts[i], has_axes), width);
    }
    return (double)(akin_pass_slots(batch) * bytes) * batch->backend->costs.read_byte *
           akin_table_far_code_penalty(table, batch->shape.live, batch->backend);
}

static double cost_of_rescored_row(const akin_batch *batch) {
    const akin_table *table = table_of(batch);
    size_t bytes = 0;
    for (size_t i = 0; i < table->field_count; i++)
        bytes += akin_field_is_screened(batch->shape.fields, i) ? table->layouts[i].row_bytes : 0;
    bytes *= akin_table_row_slowness(table, batch->shape.live, batch->backend);
    return (double)bytes * batch->backend->costs.rescored_byte;
}

static double cost_of_pass(const akin_batch *batch, uint32_t prefix) {
    const akin_search_costs *costs = &batch->backend->costs;
    const akin_pruning *pruning = pruning_of(batch);
    double queries = (double)batch->shape.queries, slots = (double)akin_pass_slots(batch);
    double hits =
        batch->shape.wants_best_k ? (double)batch->shape.hits / queries : 1 + pruning->hits;
    double per_hit = exp(pruning->sensitivity * looseness_of(batch, prefix));
    double survivors = fmin(hits * per_hit, slots);
    /* A guess is about as high as the hit of this rank. */
    double rank = (double)batch->encoding.args.guess_rank * batch->sizing.sample.stride;
    double listed = fmin(fmax(rank, hits) * per_hit, slots);
    /* The lengths of real queries' lists have a long tail. */
    double longest = fmin(listed * (1 + sqrt(queries)), slots);
    double retries = fmin(queries * pruning->giving_up[prefix], 1);
    return cost_of_scan(batch, queries, prefix) + cost_of_far_codes(batch, prefix) +
           retries * cost_of_scan(batch, 1, AKIN_PREFIXES) + queries * listed * costs->listed_row +
           longest * costs->longest_list_row +
           fmax(queries, costs->least_queries) * survivors * cost_of_rescored_row(batch);
}

/* A retry takes the widest prefix, unless its far codes cost more than re-scoring whole lists. */
static uint32_t prefix_of_retry(const akin_batch *batch) {
    double rows = (double)(batch->shape.queries * batch->shape.longest_list);
    return cost_of_far_codes(batch, AKIN_PREFIXES - 1) > rows * cost_of_rescored_row(batch)
               ? akin_table_near_prefix(table_of(batch))
               : AKIN_PREFIXES - 1;
}

uint32_t akin_choose_prefix(const akin_batch *batch) {
    uint32_t best = AKIN_PREFIXES - 1;
    if (!akin_table_has_axes(table_of(batch)))
        return best;
    if (batch->shape.has_retries)
        return prefix_of_retry(batch);
    double least = INFINITY;
    for (uint32_t prefix = AKIN_PREFIXES; prefix--;) {
        double cost = cost_of_pass(batch, prefix);
        best = cost < least ? prefix : best;
        least = fmin(cost, least);
    }
    return best;
}

/* A query that gives up at one prefix would do so at the narrower ones too. If it does at all of
 * them, as one with many copies does, then none is worse than the others. */
static void learn_giving_up(const akin_batch *batch) {
    double *shares = pruning_of(batch)->giving_up, seen = 0;
    for (size_t i = 0; i < batch->shape.queries; i++)
        seen += batch->results[i].outcome == AKIN_LIST_OVERFLOWED ||
                batch->results[i].outcome == AKIN_TOO_MUCH_TO_RESCORE;
    for (size_t prefix = 0; prefix < AKIN_PREFIXES; prefix++) {
        shares[prefix] *= 1 - (double)batch->shape.queries / QUERIES_TO_FORGIVE;
        if (prefix <= batch->encoding.prefix)
            shares[prefix] = fmax(shares[prefix], seen / AKIN_PASS_QUERIES);
    }
}

/* If rows and queries both lie off the axes, even the widest prefix prunes little. Once that has
 * cost as much more than the axes have saved as a re-encoding would, the store is told. Queries
 * with usual tails are left out, since other axes would not help them.
 *
 * While far codes are on the host because searches seldom read them, every query's loss counts, and
 * the first remedy is to bring those codes back. */
static void judge_axes(const akin_batch *batch) {
    akin_table *table = akin_batch_leader(batch)->table;
    uint32_t prefix = batch->encoding.prefix;
    double queries = (double)batch->shape.queries, rows = 0, usual = looseness_of(batch, prefix);
    double far = cost_of_far_codes(batch, AKIN_PREFIXES);
    bool could_fetch_far_codes = table->seldom_reads_far_codes && far > 0;
    bool is_widest = usual == looseness_of(batch, AKIN_PREFIXES - 1);
    for (size_t i = 0; i < batch->shape.queries; i++) {
        const akin_query_state *result = &batch->results[i];
        double needed = akin_picks_for((uint32_t)batch->entries[i].job->k);
        if (could_fetch_far_codes || (is_widest && result->tail > 2 * usual))
            rows += fmax(result->rescored - needed, 0);
    }
    double saved = cost_of_scan(batch, queries, AKIN_PREFIXES) + (could_fetch_far_codes ? 0 : far) -
                   cost_of_scan(batch, queries, prefix) - cost_of_far_codes(batch, prefix);
    table->lost_by_axes = fmax(table->lost_by_axes + rows * cost_of_rescored_row(batch) - saved, 0);
    double bytes = (double)batch->shape.live->tiles * AKIN_TILE_ROWS * akin_table_pitch(table);
    if (table->lost_by_axes <= SCANS_IN_A_REENCODING * bytes * batch->backend->costs.read_byte)
        return;
    if (could_fetch_far_codes) {
        table->seldom_reads_far_codes = false;
        table->lost_by_axes = 0;
    } else {
        table->has_poor_axes = true;
    }
}

void akin_learn_pruning(const akin_batch *batch) {
    const akin_batch_shape *shape = &batch->shape;
    if (!batch->sizing.is_screened || !akin_table_has_axes(table_of(batch)))
        return;
    judge_axes(batch);
    if (shape->has_retries)
        return;
    learn_giving_up(batch);
    double survivors = 0, hits = 0, queries = (double)shape->queries;
    for (size_t i = 0; i < shape->queries; i++) {
        const akin_query_state *result = &batch->results[i];
        double own =
            result->outcome == AKIN_ANSWERED ? result->hits : (double)batch->entries[i].job->k;
        hits += own;
        survivors += fmin(fmax(result->survivors, own), MOST_SURVIVORS_PER_HIT * (own + 1));
    }
    /* A few heavy queries cost the most, so the mean is of the survivors, not of their logarithm.
     */
    akin_pruning *pruning = pruning_of(batch);
    pruning->queries = fmin(pruning->queries, QUERIES_TO_REMEMBER) + queries;
    double weight = queries / pruning->queries,
           looseness = looseness_of(batch, batch->encoding.prefix);
    double expected = fmin(exp(pruning->sensitivity * looseness), MOST_SURVIVORS_PER_HIT);
    double seen = (survivors + queries) / (hits + queries);
    pruning->sensitivity = log(expected + weight * (seen - expected)) / looseness;
    pruning->hits += weight * (hits / queries - pruning->hits);
}
