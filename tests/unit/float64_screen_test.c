/* The float64 screen, forced on data of every kind, with its results read back. */
#include "daemon/engine/search/batch.h"
#include "tests/support/fixture.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { GROUPS = 12, ROWS = GROUPS * AKIN_GROUP_ROWS - 11, QUERIES = 19, K = 3 };

typedef struct {
    akin_search_job pass;
    akin_hit_bounds bests[QUERIES][GROUPS];
} spy;

static akin_status plan_spy(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    spy *self = AKIN_CONTAINER(job, spy, pass.job);
    self->pass.batch->shape.strategy.in_float64 = true;
    AKIN_TRY(akin_search_kind.plan(job, memory, plan, err));
    akin_plan_copy(plan, akin_on_host(self->bests),
                   akin_on_device(self->pass.batch->encoding.args.bests), sizeof self->bests);
    return AKIN_OK;
}

/* `masks` and `ranges` have one entry for each query, or are NULL. */
static void screen(fixture *f, const oracle *reference, akin_mask *const *masks,
                   const akin_range *ranges, spy *out) {
    static akin_job_kind kind;
    static uint32_t own[QUERIES];
    kind = akin_search_kind;
    kind.plan = plan_spy;
    for (uint32_t i = 0; i < QUERIES; i++)
        own[i] = i;
    out->pass = (akin_search_job){
        .job.kind = &kind,
        .counts = &f->resources.searches,
        .table = &f->collection->table,
        .live = f->collection->view->live,
        .queries = {AKIN_F32, QUERIES, reference->dim, akin_on_host(reference->queries)},
        .k = K,
        .masks = masks,
        .mask_of = own,
        .ranges = ranges};
    ck_assert_int_eq(akin_search_submit(f->resources.engine, &out->pass, fixture_expect_job, NULL),
                     AKIN_OK);
    fixture_finish_jobs(f);
}

static akin_hit hit_of(const oracle *reference, size_t query, uint32_t row) {
    float score = oracle_score(reference->metric, reference->queries + query * reference->dim,
                               reference->rows + row * reference->dim, reference->dim);
    return akin_make_hit(reference->metric, score, row);
}

/* Puts a hit in its place among the best K so far. */
static void insert_hit(akin_hit best[K], akin_hit hit) {
    for (size_t i = 0; i < K; i++) {
        akin_hit lesser = akin_min(best[i], hit);
        best[i] = akin_max(best[i], hit);
        hit = lesser;
    }
}

/* Returns how many of the query's groups have bounds that differ. */
static size_t check_query(const oracle *reference, const spy *seen, size_t query,
                          const akin_mask *mask, akin_range range) {
    akin_hit bests[GROUPS] = {0}, hits[K] = {0};
    for (uint32_t row = range.first_slot; row < ROWS; row++) {
        akin_hit hit = hit_of(reference, query, row);
        if (!akin_mask_shows(mask->words, row) || hit < range.threshold || hit >= range.ceiling)
            continue;
        bests[row / AKIN_GROUP_ROWS] = akin_max(bests[row / AKIN_GROUP_ROWS], hit);
        insert_hit(hits, hit);
    }
    size_t count = 0;
    while (count < K && hits[count])
        count++;
    size_t unsettled = 0;
    for (size_t group = 0; group < GROUPS; group++) {
        akin_hit_bounds bounds = seen->bests[query][group];
        if (bests[group] < bounds.least || bests[group] > bounds.most)
            ck_abort_msg("the best hit of query %zu in group %zu is out of bounds", query, group);
        unsettled += bounds.least != bounds.most;
    }
    ck_assert_uint_eq(seen->pass.states[query].hits, count);
    ck_assert_mem_eq(seen->pass.hits + query * K, hits, count * sizeof *hits);
    return unsettled;
}

static void open_fixture(fixture *f) {
    fixture_open(f);
    if (f->backend->float64_gain)
        return;
    fixture_close(f);
    test_skip("this card, or its code, has no float64 screen");
}

TEST(each_best_hit_is_bounded_and_nearly_always_settled, .on = ON_EVERY_BACKEND) {
    static const size_t dims[] = {1, 7, 33, 64, 130, 257, 40};
    fixture f;
    open_fixture(&f);
    for (size_t i = 0; i < (size_t)3 * FORMS; i++) {
        data_shape shape = {ROWS, dims[i % AKIN_COUNT(dims)], QUERIES, K};
        hard_data data = hard_data_make(shape, (data_kind)(i % DATA_KINDS), i % FORMS, 1700 + i);
        spy seen;
        fixture_load(&f, &data);
        screen(&f, &data.reference, NULL, NULL, &seen);
        size_t unsettled = 0;
        for (size_t query = 0; query < QUERIES; query++)
            unsettled += check_query(&data.reference, &seen, query, seen.pass.live,
                                     (akin_range){.ceiling = UINT64_MAX});
        if (i % DATA_KINDS == DATA_NORMAL && shape.dim > 7)
            ck_assert_uint_le(unsettled, 2);
        fixture_check_hits(&seen.pass, &data.reference, 0);
        fixture_empty(&f);
        hard_data_free(&data);
    }
    fixture_close(&f);
}

TEST(each_query_keeps_to_its_own_mask_and_range, .on = ON_EVERY_BACKEND) {
    fixture f;
    open_fixture(&f);
    for (data_kind kind = 0; kind < DATA_KINDS; kind++) {
        hard_data data =
            hard_data_make((data_shape){ROWS, 70, QUERIES, K}, kind, 5 * (size_t)kind, 18);
        akin_mask *masks[QUERIES];
        akin_range ranges[QUERIES];
        fixture_load(&f, &data);
        for (uint32_t i = 0; i < QUERIES; i++) {
            ck_assert_int_eq(akin_mask_new(GROUPS / AKIN_TILE_GROUPS, NULL, &masks[i], NULL), 0);
            for (uint32_t row = i; row < ROWS; row += i * i + 1)
                akin_mask_set(masks[i], row, true);
            akin_mask_seal(masks[i]);
            ranges[i] = (akin_range){i % 2 ? hit_of(&data.reference, i, 1) : 0,
                                     i % 3 ? hit_of(&data.reference, i, 2) : UINT64_MAX,
                                     i % 4 * 100, .wants_all = i % 5 == 0};
        }
        spy seen;
        screen(&f, &data.reference, masks, ranges, &seen);
        for (size_t query = 0; query < QUERIES; query++) {
            check_query(&data.reference, &seen, query, masks[query], ranges[query]);
            akin_mask_release(masks[query]);
        }
        free(seen.pass.states);
        fixture_empty(&f);
        hard_data_free(&data);
    }
    fixture_close(&f);
}
