/* Checks what no reply shows: the screen's upper bounds, and a table that is paused between two
 * centres. The engine and the back end under test run inside this process. */
#include "tests/support/fixture.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { GROUPS = 8, ROWS = GROUPS * AKIN_GROUP_ROWS, QUERIES = 5 };

typedef struct {
    akin_search_job pass;
    akin_group_bounds upper_bounds[QUERIES][GROUPS];
    akin_query_terms terms[QUERIES];
    bool has_thirds;
    float thirds[QUERIES][GROUPS];
} spy;

/* Plans an ordinary pass, which also copies its upper bounds to the host. */
static akin_status plan_spy(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    spy *self = AKIN_CONTAINER(job, spy, pass.job);
    AKIN_TRY(akin_search_kind.plan(job, memory, plan, err));
    const akin_search_args *args = &plan->commands[plan->count - 2].args.search;
    akin_plan_copy(plan, akin_on_host(self->upper_bounds), akin_on_device(args->upper_bounds),
                   sizeof self->upper_bounds);
    akin_plan_copy(plan, akin_on_host(self->terms), akin_on_device(args->generations[0].terms),
                   sizeof self->terms);
    self->has_thirds = args->thirds != NULL;
    if (args->thirds)
        akin_plan_copy(plan, akin_on_host(self->thirds), akin_on_device(args->thirds),
                       sizeof self->thirds);
    return AKIN_OK;
}

static void screen(fixture *f, const oracle *reference, uint64_t live, spy *out) {
    static akin_job_kind kind;
    kind = akin_search_kind;
    kind.plan = plan_spy;
    akin_mask *mask;
    ck_assert_int_eq(akin_mask_new(GROUPS / AKIN_TILE_GROUPS, NULL, &mask, NULL), AKIN_OK);
    for (size_t group = 0; group < GROUPS; group++)
        mask->words[group] = live;
    akin_mask_seal(mask);
    out->pass = (akin_search_job){
        .job.kind = &kind,
        .counts = &f->resources.searches,
        .table = &f->collection->table,
        .live = mask,
        .queries = {AKIN_F32, QUERIES, reference->dim, akin_on_host(reference->queries)},
        .k = 1};
    ck_assert_int_eq(akin_search_submit(f->resources.engine, &out->pass, fixture_expect_job, NULL),
                     AKIN_OK);
    fixture_finish_jobs(f);
    free(out->pass.states);
    akin_mask_release(mask);
}

static long double merit_of(const oracle *reference, const float *q, const float *x) {
    long double dot = 0, qq = 0, xx = 0, apart = 0;
    for (size_t c = 0; c < reference->dim; c++) {
        long double a = q[c], b = x[c];
        dot += a * b, qq += a * a, xx += b * b, apart += (a - b) * (a - b);
    }
    if (reference->metric == AKIN_COSINE)
        return qq * xx > 0 ? dot / sqrtl(qq * xx) : 0;
    return reference->metric == AKIN_L2 ? -apart / 2 : dot;
}

static void check_upper_bound(const oracle *reference, size_t query, size_t row, float upper_bound,
                              const akin_query_terms *terms) {
    const float *q = reference->queries + query * reference->dim,
                *x = reference->rows + row * reference->dim;
    long double merit = terms->gain * merit_of(reference, q, x);
    long double bound =
        (long double)akin_unordered(akin_bound_ceiling(upper_bound)) + terms->offset;
    if (!isfinite(upper_bound) || !(merit <= bound))
        ck_abort_msg("query %zu, row %zu: a merit of %La is bounded by %La", query, row, merit,
                     bound);
    /* Were this row's own score the threshold, the row would have to be re-scored. */
    akin_hit hit =
        akin_make_hit(reference->metric, oracle_score(reference->metric, q, x, reference->dim), 0);
    if (akin_bound_ceiling(upper_bound) < akin_bound_cutoff(reference->metric, terms, hit))
        ck_abort_msg("query %zu, row %zu is below the threshold of its own score", query, row);
}

/* Checks the upper bounds of a group whose only live rows are at the positions a and b. */
static void check_pair(const oracle *reference, const spy *two, size_t query, size_t group,
                       uint32_t a, uint32_t b, uint32_t ceilings[AKIN_GROUP_ROWS]) {
    akin_group_bounds upper_bounds = two->upper_bounds[query][group];
    bool tied = akin_bound_ceiling(upper_bounds.best) == akin_bound_ceiling(upper_bounds.second);
    uint32_t best = tied ? a : akin_bound_position(upper_bounds.best), second = a + b - best;
    if (best != a && best != b)
        ck_abort_msg("the best key of group %zu names the masked position %u", group, best);
    check_upper_bound(reference, query, group * AKIN_GROUP_ROWS + best, upper_bounds.best,
                      &two->terms[query]);
    check_upper_bound(reference, query, group * AKIN_GROUP_ROWS + second, upper_bounds.second,
                      &two->terms[query]);
    ceilings[best] = akin_bound_ceiling(upper_bounds.best);
    ceilings[second] = akin_bound_ceiling(upper_bounds.second);
}

static void check_highest_two(akin_group_bounds upper_bounds,
                              const uint32_t ceilings[AKIN_GROUP_ROWS]) {
    uint32_t best = 0, second = 0;
    for (uint32_t i = 1; i < AKIN_GROUP_ROWS; i++)
        best = ceilings[i] > ceilings[best] ? i : best;
    for (uint32_t i = 0; i < AKIN_GROUP_ROWS; i++)
        second = i != best && ceilings[i] > second ? ceilings[i] : second;
    if (akin_bound_ceiling(upper_bounds.best) != ceilings[best] ||
        akin_bound_ceiling(upper_bounds.second) != second ||
        (ceilings[best] > second && akin_bound_position(upper_bounds.best) != best))
        ck_abort_msg("a whole group's keys are not the highest two of its rows'");
}

static void check_third(akin_group_bounds upper_bounds, float third,
                        const uint32_t ceilings[AKIN_GROUP_ROWS]) {
    size_t reaching = 0;
    for (uint32_t i = 0; i < AKIN_GROUP_ROWS; i++) {
        reaching += ceilings[i] >= akin_bound_ceiling(third);
        if (ceilings[i] > akin_bound_ceiling(third) && !(akin_crossings(upper_bounds) >> i & 1))
            ck_abort_msg("row %u is above its group's third key, but at no crossing", i);
    }
    if (reaching < 3)
        ck_abort_msg("a third key is above the third highest");
}

/* With two live rows in each group, the two kept upper bounds are theirs, so every row's upper
 * bound is seen. */
static void check_upper_bounds(fixture *f, const oracle *reference) {
    spy seen;
    uint32_t ceilings[QUERIES * GROUPS][AKIN_GROUP_ROWS];
    for (uint32_t a = 0, b = AKIN_GROUP_ROWS - 1; a < b; a++, b--) {
        screen(f, reference, (uint64_t)1 << a | (uint64_t)1 << b, &seen);
        for (size_t i = 0; i < AKIN_COUNT(ceilings); i++)
            check_pair(reference, &seen, i / GROUPS, i % GROUPS, a, b, ceilings[i]);
    }
    screen(f, reference, UINT64_MAX, &seen);
    for (size_t i = 0; i < AKIN_COUNT(ceilings); i++) {
        akin_group_bounds upper_bounds = seen.upper_bounds[i / GROUPS][i % GROUPS];
        check_highest_two(upper_bounds, ceilings[i]);
        if (seen.has_thirds)
            check_third(upper_bounds, seen.thirds[i / GROUPS][i % GROUPS], ceilings[i]);
    }
}

TEST(the_bound_is_never_below_the_score, .on = ON_EVERY_BACKEND) {
    static const size_t dims[] = {1, 2, 5, 33, 64, 130, 7};
    fixture f;
    fixture_open(&f);
    bool keeps_thirds = f.backend->keeps_thirds;
    for (size_t i = 0; i < (size_t)DATA_KINDS * FORMS; i++) {
        f.backend->keeps_thirds = keeps_thirds && i % 2;
        size_t dim = i % 39 == 0 ? 1500 : dims[i % AKIN_COUNT(dims)];
        hard_data data = hard_data_make((data_shape){ROWS, dim, QUERIES, 1}, (data_kind)(i / FORMS),
                                        i % FORMS, 900 + i);
        fixture_load(&f, &data);
        check_upper_bounds(&f, &data.reference);
        fixture_empty(&f);
        hard_data_free(&data);
    }
    fixture_close(&f);
}

static void check_answers(fixture *f, const oracle *reference) {
    enum { K = 4 };
    akin_search_job pass = {
        .job.kind = &akin_search_kind,
        .counts = &f->resources.searches,
        .table = &f->collection->table,
        .live = f->collection->view->live,
        .queries = {AKIN_F32, reference->query_count, reference->dim,
                    akin_on_host(reference->queries)},
        .k = K,
    };
    ck_assert_int_eq(akin_search_submit(f->resources.engine, &pass, fixture_expect_job, NULL),
                     AKIN_OK);
    fixture_finish_jobs(f);
    fixture_check_hits(&pass, reference, 0);
}

TEST(a_search_is_exact_at_every_step_between_two_centres, .on = ON_EVERY_BACKEND) {
    static akin_sample far_from_the_mean = {.count = 1};
    fixture f;
    fixture_open(&f);
    for (size_t metric = 0; metric < METRICS; metric++) {
        hard_data data = hard_data_make((data_shape){2100, 2000, 3, 0}, DATA_NORMAL,
                                        STORED_TYPES * metric, 1000);
        fixture_load(&f, &data);
        akin_move_job step = {.job.kind = &akin_move_kind,
                              .table = &f.collection->table,
                              .sample = &far_from_the_mean};
        size_t steps = 0;
        for (; !step.arrived; steps++) {
            akin_engine_submit(f.resources.engine, &step.job, fixture_expect_job);
            fixture_finish_jobs(&f);
            check_answers(&f, &data.reference);
        }
        ck_assert_uint_eq(akin_collection_segments(f.collection), 3);
        ck_assert_uint_eq(steps, 5);
        fixture_empty(&f);
        hard_data_free(&data);
    }
    fixture_close(&f);
}
