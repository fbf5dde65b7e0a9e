/* Which searches share a pass. The engine's thread is held up while they are submitted. */
#include "daemon/engine/search/batch.h"
#include "tests/support/fixture.h"
#include "tests/support/test.h"

#include <semaphore.h>
#include <stdlib.h>

static sem_t gate;

static akin_status wait_at_gate(akin_job *job, akin_memory *memory, akin_plan *plan,
                                akin_error *err) {
    (void)job, (void)memory, (void)plan, (void)err;
    sem_wait(&gate);
    return AKIN_OK;
}

static void run_together(fixture *f, akin_search_job *searches, size_t count) {
    static const akin_job_kind kind = {.role = AKIN_ROLE_SIMILARITY, .plan = wait_at_gate};
    akin_job holdup = {.kind = &kind};
    sem_init(&gate, 0, 0);
    akin_engine_submit(f->resources.engine, &holdup, fixture_expect_job);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(
            akin_search_submit(f->resources.engine, &searches[i], fixture_expect_job, NULL),
            AKIN_OK);
    sem_post(&gate);
    fixture_finish_jobs(f);
}

static akin_mask *first_rows_among(size_t rows, size_t slots) {
    akin_mask *mask;
    ck_assert(!akin_mask_new((uint32_t)akin_ceil_div(slots, AKIN_TILE_ROWS), NULL, &mask, NULL));
    for (uint32_t slot = 0; slot < rows; slot++)
        akin_mask_set(mask, slot, true);
    akin_mask_seal(mask);
    return mask;
}

/* Returns the mask of an earlier state of the collection, which has fewer tiles. */
static akin_mask *first_rows(size_t rows) {
    return first_rows_among(rows, rows);
}

static akin_search_job search_of(fixture *f, const oracle *reference, size_t first, size_t queries,
                                 size_t k, const akin_mask *live) {
    return (akin_search_job){
        .job.kind = &akin_search_kind,
        .counts = &f->resources.searches,
        .table = &f->collection->table,
        .live = live,
        .queries = {AKIN_F32, queries, reference->dim,
                    akin_on_host(reference->queries + first * reference->dim)},
        .k = akin_min(k, live->rows),
    };
}

static uint64_t passes(const fixture *f) {
    uint64_t count = 0;
    for (size_t i = 0; i < AKIN_HISTOGRAM_BUCKETS; i++)
        count += f->resources.searches.pass_queries.counts[i];
    return count;
}

TEST(one_pass_serves_any_mixture_of_k_and_states, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 3000, SEARCHES = 24 };
    static const size_t ks[] = {1, 10, 3, 200, 64}, sizes[] = {700, ROWS, 1, 257, 2049, 70};
    fixture f;
    fixture_open(&f);
    f.backend->pass_values = (size_t)1 << 36;
    for (data_kind kind = 0; kind < DATA_KINDS; kind++) {
        hard_data data = hard_data_make((data_shape){ROWS, 40, 2 * (size_t)SEARCHES, 0}, kind,
                                        7 * (size_t)kind, kind);
        akin_search_job searches[SEARCHES];
        fixture_load(&f, &data);
        for (size_t i = 0; i < SEARCHES; i++)
            searches[i] = search_of(&f, &data.reference, 2 * i, 1 + i % 2, ks[i % AKIN_COUNT(ks)],
                                    first_rows(sizes[i % AKIN_COUNT(sizes)]));
        uint64_t before = passes(&f);
        run_together(&f, searches, SEARCHES);
        ck_assert_uint_eq(passes(&f) - before, 1);
        for (size_t i = 0; i < SEARCHES; i++) {
            oracle earlier = data.reference;
            earlier.row_count = searches[i].live->rows;
            fixture_check_hits(&searches[i], &earlier, 2 * i);
            akin_mask_release((akin_mask *)searches[i].live);
        }
        fixture_empty(&f);
        hard_data_free(&data);
    }
    fixture_close(&f);
}

TEST(a_bad_query_spoils_no_other_in_its_pass, .on = ON_EVERY_BACKEND) {
    fixture f;
    fixture_open(&f);
    hard_data data = hard_data_make((data_shape){2000, 9, 3, 0}, DATA_NORMAL, 0, 1);
    akin_search_job searches[3];
    fixture_load(&f, &data);
    data.reference.queries[9 + 4] = NAN;
    for (size_t i = 0; i < 3; i++)
        searches[i] = search_of(&f, &data.reference, i, 1, 5 + i, f.collection->view->live);
    run_together(&f, searches, 3);
    ck_assert_uint_eq(passes(&f), 1);
    ck_assert_uint_eq(akin_validation_column(searches[1].states->validation), 4);
    free(searches[1].states);
    fixture_check_hits(&searches[0], &data.reference, 0);
    fixture_check_hits(&searches[2], &data.reference, 2);
    fixture_empty(&f);
    hard_data_free(&data);
    fixture_close(&f);
}

/* With so small an allowance, no two queries that prune nothing can share a pass. The tiny rows are
 * stored as f32, since a narrower type would make them all copies. */
TEST(queries_that_prune_little_go_on_to_other_passes, .on = ON_EVERY_BACKEND, .loops = 2) {
    enum { ROWS = 20000, SEARCHES = 10, EACH = 7 };
    fixture f;
    fixture_open(&f);
    f.backend->pass_values = (size_t)ROWS * 256;
    f.backend->float64_gain = _i && f.backend->float64_gain ? 2 : 0;
    for (data_kind kind = 0; kind < DATA_KINDS; kind++) {
        hard_data data = hard_data_make((data_shape){ROWS, 5, (size_t)SEARCHES * EACH, 0}, kind,
                                        5 * (size_t)kind + 7, 9);
        akin_search_job searches[SEARCHES];
        fixture_load(&f, &data);
        for (size_t i = 0; i < SEARCHES; i++)
            searches[i] =
                search_of(&f, &data.reference, EACH * i, EACH, 1 + i, f.collection->view->live);
        uint64_t before = f.resources.searches.put_off;
        run_together(&f, searches, SEARCHES);
        if (kind == DATA_TINY)
            ck_assert_uint_ge(f.resources.searches.put_off - before, (size_t)SEARCHES * EACH);
        for (size_t i = 0; i < SEARCHES; i++)
            fixture_check_hits(&searches[i], &data.reference, EACH * i);
        fixture_empty(&f);
        hard_data_free(&data);
    }
    ck_assert_int_eq(f.resources.searches.float64_passes > 0, f.backend->float64_gain > 0);
    fixture_close(&f);
}

/* Every fifth row is the same. The first searches leave a mask with only the earliest copies. */
TEST(a_ceiling_or_a_first_slot_reaches_past_a_thinned_mask, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 20000, K = 16, PERIOD = 5, SKIPPED = ROWS / 2 };
    fixture f;
    fixture_open(&f);
    hard_data data = hard_data_make((data_shape){ROWS, 9, 1, 0}, DATA_DUPLICATES, 0, 33);
    fixture_load(&f, &data);
    akin_hit best = 0;
    for (int i = 0; i < 5; i++) {
        akin_search_job search = search_of(&f, &data.reference, 0, 1, K, f.collection->view->live);
        run_together(&f, &search, 1);
        best = search.hits[0];
        ck_assert(i < 4 || search.states->rescored < ROWS / PERIOD / 10);
        fixture_check_hits(&search, &data.reference, 0);
    }
    /* A later copy's hit is less by the difference of their ordinals. */
    const akin_range ranges[] = {{.ceiling = best - SKIPPED + 1},
                                 {.ceiling = UINT64_MAX, .first_slot = SKIPPED}};
    for (size_t i = 0; i < AKIN_COUNT(ranges); i++) {
        akin_search_job search = search_of(&f, &data.reference, 0, 1, K, f.collection->view->live);
        search.ranges = &ranges[i];
        run_together(&f, &search, 1);
        ck_assert_uint_eq(search.states->hits, K);
        for (size_t hit = 0; hit < K; hit++)
            ck_assert_uint_eq(search.hits[hit], best - SKIPPED - PERIOD * hit);
        free(search.states);
    }
    fixture_empty(&f);
    hard_data_free(&data);
    fixture_close(&f);
}

static size_t longest_stretch;

static akin_status plan_and_measure(akin_job *job, akin_memory *memory, akin_plan *plan,
                                    akin_error *err) {
    AKIN_TRY(akin_search_kind.plan(job, memory, plan, err));
    const akin_batch *batch = AKIN_CONTAINER(job, akin_search_job, job)->batch;
    const akin_search_args *args = &batch->encoding.args;
    if (!batch->thins && (args->bests || args->allowance == UINT32_MAX))
        longest_stretch = akin_max(longest_stretch,
                                   args->generations[1].end_tile - args->generations[0].first_tile);
    return AKIN_OK;
}

/* The table is twenty times what a pass may re-score. */
TEST(a_query_too_heavy_for_any_pass_takes_the_table_in_spans, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 10000, ALLOWED = 500, QUERIES = 6 };
    static akin_job_kind kind;
    kind = akin_search_kind;
    kind.plan = plan_and_measure;
    fixture f;
    fixture_open(&f);
    f.backend->pass_values = (size_t)ALLOWED * 256;
    for (data_kind sort = 0; sort < DATA_KINDS; sort++) {
        hard_data data =
            hard_data_make((data_shape){ROWS, 9, QUERIES, 0}, sort, 7 * (size_t)sort, 31);
        oracle earlier = data.reference;
        earlier.row_count = ROWS / 3;
        fixture_load(&f, &data);
        akin_mask *fewer = first_rows(earlier.row_count), *live = f.collection->view->live;
        akin_search_job searches[] = {search_of(&f, &data.reference, 0, 1, 700, live),
                                      search_of(&f, &data.reference, 1, 2, 3, live),
                                      search_of(&f, &data.reference, 3, 3, 1, fewer)};
        for (size_t i = 0; i < AKIN_COUNT(searches); i++)
            searches[i].job.kind = &kind;
        run_together(&f, searches, AKIN_COUNT(searches));
        fixture_check_hits(&searches[0], &data.reference, 0);
        fixture_check_hits(&searches[1], &data.reference, 1);
        fixture_check_hits(&searches[2], &earlier, 3);
        akin_mask_release(fewer);
        fixture_empty(&f);
        hard_data_free(&data);
    }
    ck_assert_uint_eq(longest_stretch, ALLOWED / AKIN_TILE_ROWS);
    fixture_close(&f);
}

/* This happens when rows come back from host memory while the job waits. */
TEST(a_job_takes_no_more_queries_than_it_had_room_for, .on = ON_EVERY_BACKEND) {
    static const akin_job_kind held = {.role = AKIN_ROLE_SIMILARITY, .plan = wait_at_gate};
    fixture f;
    fixture_open(&f);
    hard_data data = hard_data_make((data_shape){3000, 9, 40, 0}, DATA_NORMAL, 0, 32);
    fixture_load(&f, &data);
    akin_search_job search = search_of(&f, &data.reference, 0, 40, 10, f.collection->view->live);
    akin_job holdup = {.kind = &held};
    size_t usual = f.backend->pass_values;
    sem_init(&gate, 0, 0);
    akin_engine_submit(f.resources.engine, &holdup, fixture_expect_job);
    f.backend->pass_values = (size_t)400 * 256;
    size_t room = akin_search_width(&search, f.backend);
    ck_assert_int_eq(akin_search_submit(f.resources.engine, &search, fixture_expect_job, NULL),
                     AKIN_OK);
    f.backend->pass_values = usual;
    sem_post(&gate);
    fixture_finish_jobs(&f);
    ck_assert_uint_lt(room, 40);
    search.queries.rows = room;
    fixture_check_hits(&search, &data.reference, 0);
    fixture_empty(&f);
    hard_data_free(&data);
    fixture_close(&f);
}

static size_t least_room = SIZE_MAX; /* Of a list, in multiples of the guess's rank. */

static akin_status plan_and_note_room(akin_job *job, akin_memory *memory, akin_plan *plan,
                                      akin_error *err) {
    AKIN_TRY(akin_search_kind.plan(job, memory, plan, err));
    const akin_search_args *args = &AKIN_CONTAINER(job, akin_search_job, job)->batch->encoding.args;
    if (args->guess_rank)
        least_room = akin_min(least_room, args->list_capacity / args->guess_rank);
    return AKIN_OK;
}

/* A query's list is also where the CPU selects its guess, whose rank may exceed the rows that the
 * mask shows. Somewhere among these sizes of scratch, the lists have just their least room. */
TEST(a_mask_of_fewer_than_k_rows_is_searched_in_any_scratch, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 4096, SHOWN = 3, QUERIES = 128, K = 8 };
    static const uint32_t mask_of[QUERIES];
    static akin_job_kind kind;
    kind = akin_search_kind;
    kind.plan = plan_and_note_room;
    fixture f;
    fixture_open(&f);
    hard_data data = hard_data_make((data_shape){ROWS, 9, QUERIES, 0}, DATA_NORMAL, 0, 33);
    fixture_load(&f, &data);
    oracle shown = data.reference;
    shown.row_count = SHOWN;
    akin_mask *mask = first_rows_among(SHOWN, ROWS);
    akin_arena *scratch =
        &((akin_memory *)akin_engine_memory(f.resources.engine))->scratch[AKIN_ROLE_SIMILARITY];
    size_t usual = scratch->size;
    for (size_t room = 128 << 10; room < 256 << 10; room += 8 << 10) {
        scratch->size = scratch->used + room;
        akin_search_job search =
            search_of(&f, &data.reference, 0, QUERIES, K, f.collection->view->live);
        search.job.kind = &kind;
        search.masks = &mask;
        search.mask_of = mask_of;
        run_together(&f, &search, 1);
        search.queries.rows = search.answered;
        fixture_check_hits(&search, &shown, 0);
    }
    scratch->size = usual;
    ck_assert_uint_ge(least_room, 2);
    ck_assert_uint_lt(least_room, 8);
    akin_mask_release(mask);
    fixture_empty(&f);
    hard_data_free(&data);
    fixture_close(&f);
}
