#include "daemon/engine/search/search.h"

#include "daemon/engine/memory/segment_table.h"
#include "daemon/engine/memory/validation.h"
#include "daemon/engine/schedule/queue.h"
#include "daemon/engine/search/attempt.h"
#include "daemon/engine/search/encoding.h"
#include "daemon/engine/search/filtering.h"
#include "daemon/engine/search/pass.h"
#include "daemon/engine/search/prefix.h"
#include "daemon/engine/search/sizing.h"
#include "daemon/engine/search/thinning.h"
#include "daemon/util/free_list.h"
#include "daemon/util/prefetch.h"
#include "protocol/text.h"

#include <stdlib.h>

enum {
    RESCORED_PER_HIT = 8, /* On data that the screen suits. */
    QUICK_HITS_PER_QUERY = 128,
};

static size_t rescored_per_query(const akin_search_job *job) {
    bool has_codes = akin_table_has_room_for_codes(job->table);
    return akin_min(has_codes ? RESCORED_PER_HIT * job->k : SIZE_MAX, job->live->rows);
}

/* Returns the most queries, its own included, that the job may share a pass with. */
static size_t widest_pass(const akin_search_job *job, const akin_backend *backend) {
    size_t most =
        akin_min(AKIN_PASS_QUERIES, AKIN_UPLOAD_BYTES / akin_input_row_bytes(&job->queries));
    if (job->k == 0)
        return most;
    size_t products =
        (size_t)job->live->tiles * AKIN_TILE_ROWS * akin_screen_cost(job->table, job->fields);
    size_t least = job->table->weighted ? 1 : backend->least_blocks;
    size_t blocks = akin_max(backend->pass_products / products / backend->query_block, least);
    /* A power of two cuts a window into equal passes, whose blocks can share fetches in pairs. */
    while (blocks & (blocks - 1))
        blocks &= blocks - 1;
    size_t rescored = rescored_per_query(job);
    size_t affordable = akin_max(akin_pass_allowance(job->table, job->live, backend) / rescored, 1);
    return akin_min(akin_min(most, affordable),
                    akin_min(blocks * backend->query_block, AKIN_PASS_HITS / job->k));
}

size_t akin_search_width(const akin_search_job *job, const akin_backend *backend) {
    return akin_min(job->queries.rows, widest_pass(job, backend));
}

static bool rescores_much(const akin_search_job *job, const akin_backend *backend, size_t queries) {
    size_t rescored = queries * rescored_per_query(job);
    return AKIN_QUICK_PASS_SHARE * rescored > akin_pass_allowance(job->table, job->live, backend);
}

/* Whether its pass should take over half as long as the longest may. */
static bool is_long(const akin_search_job *job, const akin_backend *backend, size_t queries) {
    size_t slots = (size_t)job->live->tiles * AKIN_TILE_ROWS;
    size_t products = slots * akin_screen_cost(job->table, job->fields) *
                      akin_round_up(queries, backend->query_block);
    return job->k &&
           (2 * products > backend->pass_products || rescores_much(job, backend, queries));
}

akin_status akin_search_submit(akin_engine *engine, akin_search_job *job,
                               void (*done)(akin_job *job), akin_error *err) {
    const akin_backend *backend = akin_engine_memory(engine)->backend;
    size_t block = backend->query_block, queries = akin_search_width(job, backend);
    size_t each = sizeof *job->states + job->k * sizeof *job->hits + sizeof *job->attempts;
    job->states = akin_free_list_take(sizeof *job->states + queries * each);
    if (!job->states)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the hits of %zu queries", queries);
    job->hits = (akin_hit *)(void *)(job->states + queries);
    job->attempts = (akin_attempt *)(void *)(job->hits + queries * job->k);
    /* This is fixed now, because the widest pass may change as rows move while the job waits. */
    job->room = queries;
    job->job.results = job->states;
    job->job.bulky = queries > block || queries * job->k > block * QUICK_HITS_PER_QUERY;
    job->has_begun = job->alone = false;
    if (job->kind_if_long && is_long(job, backend, queries))
        job->job.kind = job->kind_if_long;
    if (job->k >= AKIN_BACKGROUND_K)
        job->job.kind = &akin_background_search_kind;
    akin_engine_submit(engine, &job->job, done);
    return AKIN_OK;
}

static akin_search_job *search_of(akin_job *job) {
    return AKIN_CONTAINER(job, akin_search_job, job);
}

/* A card stands idle while a pass is gathered from a crowd of jobs, which other cores have written.
 * So their memory is fetched while they wait for the pass before. */
static void admitted(akin_job *waiting) {
    const akin_search_job *job = search_of(waiting);
    akin_prefetch(waiting + 1, sizeof *job - sizeof *waiting);
    __builtin_prefetch(waiting->requester);
    __builtin_prefetch(job->masks);
    __builtin_prefetch(job->mask_of);
    __builtin_prefetch(job->attempts);
    __builtin_prefetch(job->filters);
    if (job->queries.rows == 1)
        akin_prefetch(akin_address(job->queries.values),
                      akin_min(akin_input_row_bytes(&job->queries), 8 * AKIN_KIB));
}

static bool scans_nothing(const akin_search_job *job) {
    return job->k == 0 || job->queries.rows == 0;
}

static void begin(akin_search_job *job, size_t queries, size_t widest) {
    job->has_begun = true;
    job->answered = queries;
    for (size_t i = 0; i < queries; i++)
        job->attempts[i] = (akin_attempt){.most_queries = (uint32_t)widest};
}

/* Answers a job that scans nothing. Bad queries are still refused; those with fields have been
 * validated already. */
static void answer_nothing(akin_search_job *job) {
    begin(job, job->room, 0);
    bool are_values = !job->table->weighted && job->queries.type != AKIN_STORED;
    for (size_t query = 0; query < job->answered; query++) {
        akin_input one = akin_input_slice(&job->queries, query, 1);
        job->states[query] = (akin_query_summary){
            .validation = are_values ? akin_validation_on_host(&one) : AKIN_VALID};
    }
}

static bool is_same_strategy(akin_strategy a, akin_strategy b) {
    return a.first_tile == b.first_tile && a.tiles == b.tiles && a.in_float64 == b.in_float64;
}

/* Adds up to `most` of the job's unanswered queries to the batch. Returns the widest pass that they
 * accept. */
static size_t add_queries(akin_batch *batch, akin_search_job *job, size_t most, size_t widest) {
    akin_attempt first = {.most_queries = (uint32_t)widest};
    size_t end = job->has_begun ? job->answered : job->room;
    for (size_t query = 0, added = 0; query < end && added < most; query++) {
        akin_attempt *attempt = job->has_begun ? &job->attempts[query] : &first;
        if (!attempt->most_queries)
            continue;
        if (batch->shape.columns > AKIN_PASS_COLUMNS - AKIN_PROGRAM_COLUMNS)
            break;
        const akin_mask *mask = akin_mask_for_pass((akin_batch_entry){job, query});
        akin_attempt_restart_if_thinned(attempt, mask);
        if (batch->shape.queries >= akin_min(widest, attempt->most_queries) ||
            (batch->shape.queries && !is_same_strategy(attempt->strategy, batch->shape.strategy)))
            continue;
        widest = akin_min(widest, attempt->most_queries);
        akin_batch_add(batch, job, query, mask, attempt);
        added++;
    }
    return widest;
}

static akin_status add_leader(akin_batch *batch, akin_search_job *job, const akin_memory *memory,
                              akin_error *err) {
    const akin_backend *backend = memory->backend;
    size_t widest = widest_pass(job, backend);
    for (size_t most = widest; most;) {
        batch->shape = (akin_batch_shape){0};
        batch->widest = add_queries(batch, job, most, widest);
        size_t queries = batch->shape.queries;
        if (akin_pass_fits(batch, memory)) {
            if (!job->has_begun)
                begin(job, queries, widest);
            return AKIN_OK;
        }
        size_t step = queries > backend->query_block ? backend->query_block : 1;
        most = (queries - 1) / step * step;
    }
    return akin_fail(err, AKIN_LIMIT,
                     "one query with k = %zu does not fit in %s of scratch; raise memory.scratch",
                     job->k, akin_text_bytes(memory->scratch[job->job.kind->role].size).text);
}

/* A query that would fit the scratch of searches gets as much as it needs, even in a full store. */
static akin_status borrow_and_add_leader(akin_batch *batch, akin_search_job *job,
                                         akin_memory *memory, akin_error *err) {
    akin_role role = job->job.kind->role;
    size_t most = memory->own[AKIN_ROLE_SIMILARITY].size;
    for (size_t least = AKIN_LEAST_SCRATCH;; least = akin_min(2 * least, most)) {
        akin_error refusal;
        AKIN_TRY(akin_memory_borrow(memory, role, least, SIZE_MAX, err));
        akin_status status = add_leader(batch, job, memory, least < most ? &refusal : err);
        if (status == AKIN_OK || least >= most)
            return status;
    }
}

typedef struct {
    akin_batch *batch;
    const akin_memory *memory;
} gathering;

/* A job's first pass takes all of its queries or none, so that sharing never narrows its later
 * windows. */
static akin_job_choice offer_room(akin_job *waiting, void *context) {
    const gathering *on = context;
    akin_batch *batch = on->batch;
    akin_search_job *job = search_of(waiting);
    const akin_search_job *leader = batch->entries[0].job;
    const akin_batch_shape before = batch->shape;
    if (before.queries >= batch->widest)
        return AKIN_STOP_LOOKING;
    if (job->table != leader->table || job->queries.type != leader->queries.type || job->alone ||
        scans_nothing(job) || !akin_filtering_is_ready(job, on->memory))
        return AKIN_LEAVE_JOB;
    size_t own_widest = widest_pass(job, on->memory->backend);
    size_t widest = akin_min(batch->widest, own_widest);
    if (!job->has_begun && before.queries + job->room > widest)
        return AKIN_LEAVE_JOB;
    if (akin_search_must_be_short(job) &&
        rescores_much(job, on->memory->backend, before.queries + job->room))
        return AKIN_LEAVE_JOB;

    widest = add_queries(batch, job, SIZE_MAX, widest);
    const akin_batch_shape *after = &batch->shape;
    bool fits = after->queries > before.queries &&
                (after->masks == before.masks ||
                 (after->masks - 1) * akin_mask_bytes(after->live) < AKIN_PASS_MASK_BYTES) &&
                akin_pass_fits(batch, on->memory);
    if (!fits) {
        batch->shape = before;
        return AKIN_LEAVE_JOB;
    }
    if (!job->has_begun)
        begin(job, job->room, own_widest);
    batch->widest = widest;
    return AKIN_TAKE_JOB;
}

static akin_status gather(akin_job *first, akin_queue *waiting, akin_memory *memory,
                          akin_error *err) {
    akin_search_job *job = search_of(first);
    job->batch = NULL;
    if (scans_nothing(job)) {
        answer_nothing(job);
        return AKIN_OK;
    }
    akin_batch *batch = malloc(sizeof *batch);
    if (!batch)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a search");
    memset(batch, 0, offsetof(akin_batch, entries));
    bool borrows = first->kind == &akin_background_search_kind, is_first_turn = !job->has_begun;
    if ((borrows ? borrow_and_add_leader(batch, job, memory, err)
                 : add_leader(batch, job, memory, err)) != AKIN_OK) {
        free(batch);
        return err->status;
    }
    job->batch = batch;
    akin_thinning_hold(batch);
    if (!akin_thinning_takes_turn(batch, is_first_turn) && !job->alone &&
        akin_filtering_is_ready(job, memory))
        akin_queue_gather(waiting, first, offer_room, &(gathering){batch, memory});
    return AKIN_OK;
}

static akin_status plan(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    akin_batch *batch = search_of(job)->batch;
    if (!batch)
        return AKIN_OK;
    return (batch->thins ? akin_thinning_plan : akin_pass_plan)(batch, memory, plan, err);
}

static void started(akin_job *job) {
    const akin_search_job *leader = search_of(job);
    akin_segment_table_started(leader->table, job);
    if (!leader->batch->thins)
        akin_pass_started(leader->batch);
}

static void hand_out_results(const akin_batch *batch, akin_search_counts *counts) {
    size_t queries = batch->shape.queries, answered = 0;
    const akin_hit *hits = (const akin_hit *)(const void *)(batch->results + queries);
    for (size_t i = 0; i < queries; i++) {
        akin_batch_entry entry = batch->entries[i];
        akin_counter_add(&counts->put_off, batch->results[i].outcome != AKIN_ANSWERED);
        if (!akin_attempt_conclude(batch, i, hits + batch->hits_at[i]))
            continue;
        akin_histogram_add(&counts->rescored_rows, entry.job->states[entry.query].rescored);
        answered++;
    }
    akin_counter_add(&counts->screened_columns, answered * akin_encoding_width(&batch->encoding));
}

static bool has_unanswered(const akin_search_job *job) {
    for (size_t i = 0; i < job->answered; i++)
        if (job->attempts[i].most_queries)
            return true;
    return false;
}

/* If a shared pass fails, there is no telling which job caused it, so each tries again by
 * itself. */
static void ended(akin_job *first) {
    akin_search_job *leader = search_of(first);
    akin_batch *batch = leader->batch;
    if (!batch)
        return;
    bool failed = first->error.status != AKIN_OK, shared = first->next != NULL;
    if (!failed && batch->thins) {
        akin_thinning_conclude(batch);
    } else if (!failed && !batch->only_uploads) {
        hand_out_results(batch, leader->counts);
        akin_learn_pruning(batch);
        akin_thinning_learn(batch);
    }
    size_t requests = 0;
    for (akin_job *job = first; job; job = job->next, requests++) {
        job->unfinished = failed ? shared : has_unanswered(search_of(job));
        job->bulky |= job->unfinished && !failed;
        search_of(job)->alone |= failed;
        if (job->unfinished && !failed && search_of(job)->kind_if_long)
            job->kind = search_of(job)->kind_if_long;
        if (job->unfinished)
            job->error.status = AKIN_OK;
    }
    if (!batch->thins && !batch->only_uploads) {
        akin_counter_add(&leader->counts->float64_passes, batch->shape.strategy.in_float64);
        akin_histogram_add(&leader->counts->pass_queries, batch->shape.queries);
        akin_histogram_add(&leader->counts->pass_requests, requests);
    }
    akin_thinning_release(batch);
    akin_filtering_release(batch, failed);
    free(batch);
}

const akin_job_kind akin_search_kind = {AKIN_ROLE_SIMILARITY, gather, plan, started, .ended = ended,
                                        .admitted = admitted};
const akin_job_kind akin_background_search_kind = {AKIN_ROLE_GENERAL, gather, plan, started,
                                                   .ended = ended};
