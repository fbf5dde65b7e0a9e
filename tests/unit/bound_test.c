/* Checks what no reply shows: the screen's upper bounds, with any axes, and a table that is paused
 * between two bases. The engine and the back end under test run inside this process. */
#include "daemon/engine/memory/rebasing.h"
#include "daemon/store/fields/dense/axes.h"
#include "tests/support/fixture.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { ROWS = 2 * AKIN_TILE_ROWS - 9, QUERIES = 9 };

typedef struct {
    akin_search_job pass;
    uint32_t prefix;
    uint64_t lists[QUERIES][ROWS];
    akin_query_terms terms[QUERIES];
} spy;

/* Plans a pass as far as its screen, with the spy's prefix, and fetches the lists. */
static akin_status plan_spy(akin_job *job, akin_memory *memory, akin_plan *plan, akin_error *err) {
    spy *self = AKIN_CONTAINER(job, spy, pass.job);
    AKIN_TRY(akin_search_kind.plan(job, memory, plan, err));
    akin_command results = plan->commands[plan->count - 1];
    while (plan->commands[plan->count - 1].kernel != AKIN_SCREEN)
        plan->count--;
    for (akin_command *command = plan->commands; command < plan->commands + plan->count;
         command++) {
        akin_generation *generation = &command->args.search.generations[0];
        if (command->kind != AKIN_RUN_KERNEL)
            continue;
        generation->prefix = self->prefix;
        generation->width = generation->basis.widths[self->prefix];
        generation->code_count =
            (uint32_t)akin_min(generation->width, command->args.search.layout.dim);
    }
    const akin_search_args *args = &plan->commands[plan->count - 1].args.search;
    for (uint32_t query = 0; query < args->queries; query++)
        akin_plan_copy(plan, akin_on_host(self->lists[query]),
                       akin_on_device(akin_list_of(args, query)), sizeof self->lists[query]);
    akin_plan_copy(plan, akin_on_host(self->terms), akin_on_device(args->generations[0].terms),
                   args->queries * sizeof *self->terms);
    plan->commands[plan->count++] = results;
    return AKIN_OK;
}

/* Queries that want all hits take no guess, so they list all rows that may reach their ranges. */
static void screen(fixture *f, const oracle *reference, const akin_range *ranges, spy *out) {
    static akin_job_kind kind;
    kind = akin_search_kind;
    kind.plan = plan_spy;
    out->pass = (akin_search_job){.job.kind = &kind,
                                  .counts = &f->resources.searches,
                                  .table = &f->collection->table,
                                  .live = f->collection->view->live,
                                  .queries = {AKIN_F32, reference->query_count, reference->dim,
                                              akin_on_host(reference->queries)},
                                  .ranges = ranges,
                                  .k = 1};
    ck_assert_int_eq(akin_search_submit(f->resources.engine, &out->pass, fixture_expect_job, NULL),
                     AKIN_OK);
    fixture_finish_jobs(f);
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
    long double bound = (long double)upper_bound + terms->offset;
    if (!isfinite(upper_bound) || !(merit <= bound))
        ck_abort_msg("query %zu, row %zu: a merit of %La is bounded by %La", query, row, merit,
                     bound);
    /* Were this row's own score the threshold, the row would have to be re-scored. */
    akin_hit hit =
        akin_make_hit(reference->metric, oracle_score(reference->metric, q, x, reference->dim), 0);
    if (upper_bound < akin_bound_cutoff(reference->metric, terms, hit))
        ck_abort_msg("query %zu, row %zu is below the threshold of its own score", query, row);
}

static akin_hit hit_of(const oracle *reference, size_t query, size_t row) {
    float score = oracle_score(reference->metric, reference->queries + query * reference->dim,
                               reference->rows + row * reference->dim, reference->dim);
    return akin_make_hit(reference->metric, score, (uint32_t)row);
}

static void check_lists(fixture *f, const oracle *reference, uint32_t prefix,
                        const akin_range *ranges) {
    spy seen = {.prefix = prefix};
    screen(f, reference, ranges, &seen);
    for (size_t query = 0; query < reference->query_count; query++) {
        bool is_listed[ROWS] = {0};
        ck_assert_uint_le(seen.pass.states[query].listed, ROWS);
        for (size_t i = 0; i < seen.pass.states[query].listed; i++) {
            uint32_t row = akin_entry_slot(seen.lists[query][i]);
            if (row >= ROWS || is_listed[row])
                ck_abort_msg("query %zu lists the slot %u, which it should not", query, row);
            is_listed[row] = true;
            check_upper_bound(reference, query, row, akin_entry_bound(seen.lists[query][i]),
                              &seen.terms[query]);
        }
        for (size_t row = 0; row < ROWS; row++)
            if (!is_listed[row] && hit_of(reference, query, row) >= ranges[query].threshold)
                ck_abort_msg("query %zu does not list row %zu, which is a hit", query, row);
    }
    free(seen.pass.states);
}

/* Without a threshold every row's bound is seen. With one, a screen may compare in another way. */
static void check_upper_bounds(fixture *f, const oracle *reference, uint32_t prefix) {
    akin_range ranges[QUERIES];
    for (int has_threshold = 0; has_threshold < 2; has_threshold++) {
        for (size_t i = 0; i < reference->query_count; i++)
            ranges[i] = (akin_range){has_threshold ? hit_of(reference, i, 50 * i) : 0, UINT64_MAX,
                                     .wants_all = true};
        check_lists(f, reference, prefix, ranges);
    }
}

TEST(the_bound_is_never_below_the_score, .on = ON_EVERY_BACKEND) {
    static const size_t dims[] = {1, 2, 5, 33, 64, 130, 7};
    fixture f;
    fixture_open(&f);
    for (size_t i = 0; i < (size_t)DATA_KINDS * FORMS; i++) {
        size_t dim = i % 39 == 0 ? 1500 : dims[i % AKIN_COUNT(dims)];
        hard_data data = hard_data_make((data_shape){ROWS, dim, 5, 1}, (data_kind)(i / FORMS),
                                        i % FORMS, 900 + i);
        fixture_load(&f, &data);
        check_upper_bounds(&f, &data.reference, 0);
        fixture_empty(&f);
        hard_data_free(&data);
    }
    fixture_close(&f);
}

typedef enum {
    AXES_OF_COLUMNS, /* Orthonormal, and exactly so. */
    AXES_MIXED,      /* Orthonormal but for rounding, and each mixes all the columns. */
    AXES_RANDOM,
    AXES_ALL_ALIKE,
    AXES_OF_ROWS,
    AXES_OF_ANY_SIZE,
    AXES_OF_ZEROS,
    AXES_KINDS,
} axes_kind;

static double axis_value(axes_kind kind, const oracle *reference, size_t axis, size_t column,
                         test_random *random) {
    size_t dim = reference->dim;
    double angle = 2 * M_PI * (double)(axis * column % dim) / (double)dim;
    switch (kind) {
    case AXES_OF_COLUMNS:
        return axis == column;
    case AXES_MIXED:
        return (cos(angle) + sin(angle)) / sqrt((double)dim);
    case AXES_RANDOM:
        return random_normal(random);
    case AXES_ALL_ALIKE:
        return 3;
    case AXES_OF_ROWS:
        return reference->rows[axis % reference->row_count * dim + column];
    case AXES_OF_ANY_SIZE:
        return random_normal(random) * pow(10, 15 - (double)(axis % 50));
    default:
        return 0;
    }
}

static void run_job(fixture *f, akin_job *job) {
    akin_engine_submit(f->resources.engine, job, fixture_expect_job);
    fixture_finish_jobs(f);
}

/* Gives the table's next basis as many axes as it can have, in prefixes of all sorts of widths. */
static void install_axes(fixture *f, const oracle *reference, axes_kind kind) {
    akin_error err;
    akin_table *table = &f->collection->table;
    size_t pitch = table->layout.code_pitch,
           count = akin_min(pitch - AKIN_CODE_STEP, AKIN_MOST_AXES);
    float *vectors = malloc(count * pitch * sizeof *vectors);
    akin_axes_job job = {
        {.kind = &akin_axes_kind}, table, .axes.bytes = count * pitch * sizeof *vectors};
    job.axes.matrix = malloc(job.axes.bytes);
    test_random random = {kind};
    for (size_t i = 0; i < count * reference->dim; i++)
        vectors[i] =
            (float)axis_value(kind, reference, i / reference->dim, i % reference->dim, &random);
    ASSERT_OK(akin_axes_pack(vectors, count, &table->layout, job.axes.matrix, &err));
    for (size_t i = 0; i < AKIN_PREFIXES; i++)
        job.axes.widths[i] =
            (uint32_t)akin_round_up(count * (i + 1) / AKIN_PREFIXES, AKIN_CODE_STEP);
    run_job(f, &job.job);
    free(job.axes.matrix);
    free(vectors);
}

static akin_move_job begin_move(fixture *f, const akin_sample *sample) {
    akin_centre_job centre = {{.kind = &akin_centre_kind}, &f->collection->table, .sample = sample};
    run_job(f, &centre.job);
    return (akin_move_job){{.kind = &akin_move_kind}, .table = &f->collection->table};
}

/* Where only the head has values other than 0, the tail's length is all rounding. */
TEST(the_bound_holds_with_any_axes_and_prefix, .on = ON_EVERY_BACKEND) {
    static const size_t dims[] = {65, 130, 128, 200};
    static akin_sample sample;
    fixture f;
    fixture_open(&f);
    for (size_t i = 0; i < (size_t)DATA_KINDS * AXES_KINDS * METRICS; i++) {
        size_t dim = i % 100 == 1 ? 1100 : dims[i % AKIN_COUNT(dims)];
        size_t form = i / AXES_KINDS % METRICS * STORED_TYPES + (i % 5 ? 0 : i / 5 % STORED_TYPES);
        data_shape shape = {ROWS, dim, i % 11 ? 2 : QUERIES, 1};
        hard_data data =
            hard_data_make(shape, (data_kind)(i / AXES_KINDS / METRICS), form, 2900 + i);
        for (size_t at = 0; i % 3 == 0 && at < ROWS * dim; at++)
            if (at % dim >= AKIN_CODE_STEP)
                data.unrounded[at] = data.reference.rows[at] = 0;
        fixture_load(&f, &data);
        akin_sample_view(f.collection->view, &sample);
        akin_move_job step = begin_move(&f, &sample);
        install_axes(&f, &data.reference, (axes_kind)(i % AXES_KINDS));
        while (!step.arrived)
            run_job(&f, &step.job);
        check_upper_bounds(&f, &data.reference, (uint32_t)i % (AKIN_PREFIXES - 1));
        check_upper_bounds(&f, &data.reference, AKIN_PREFIXES - 1);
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

/* The table goes from no axes to some, to others, and back to none. */
TEST(a_search_is_exact_at_every_step_between_two_bases, .on = ON_EVERY_BACKEND) {
    enum { TILES = 9 };
    static akin_sample far_from_the_mean = {.count = 1};
    fixture f;
    fixture_open(&f);
    f.backend->move_products = 0;
    for (size_t metric = 0; metric < METRICS; metric++) {
        data_shape shape = {TILES * AKIN_TILE_ROWS - 200, 200, 3, 0};
        hard_data data = hard_data_lifelike(shape, STORED_TYPES * metric, 1000);
        fixture_load(&f, &data);
        for (size_t move = 0; move < 3; move++) {
            akin_move_job step = begin_move(&f, &far_from_the_mean);
            if (move < 2)
                install_axes(&f, &data.reference, move ? AXES_OF_COLUMNS : AXES_MIXED);
            size_t steps = 0;
            for (; !step.arrived; steps++) {
                run_job(&f, &step.job);
                check_answers(&f, &data.reference);
            }
            ck_assert_uint_eq(steps, TILES + 1);
        }
        fixture_empty(&f);
        hard_data_free(&data);
    }
    fixture_close(&f);
}
