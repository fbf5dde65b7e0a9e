/* A back end that lacks some kernels, whose plans must be shared with its CPU fallback. */
#include "daemon/backends/cpu/cpu.h"
#include "tests/support/fixture.h"
#include "tests/support/test.h"

#define BIT(kernel) ((uint64_t)1 << (kernel))

static const akin_backend_ops *cpu_ops;
static uint64_t ran_on_device, ran_on_fallback;

static akin_status start_and_record(akin_backend *self, const akin_plan *plan, akin_error *err) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->commands[i].kind == AKIN_RUN_KERNEL)
            *(self->fallback ? &ran_on_device : &ran_on_fallback) |= BIT(plan->commands[i].kernel);
    return cpu_ops->start(self, plan, err);
}

static const uint64_t supported[] = {
    BIT(AKIN_SCREEN),
    AKIN_ALL_KERNELS & ~BIT(AKIN_SCREEN),
    AKIN_ALL_KERNELS & ~(BIT(AKIN_ENCODE_ROWS) | BIT(AKIN_RESCORE)),
};

TEST(kernels_that_a_back_end_lacks_run_on_the_cpu, .on = ON_CPU, .loops = AKIN_COUNT(supported)) {
    enum { K = 4 };
    akin_error err;
    fixture f;
    fixture_open(&f);
    ASSERT_OK(akin_cpu_type.open(&(akin_cpu_options){.threads = 2}, 0, &f.backend->fallback, &err));
    cpu_ops = f.backend->ops;
    akin_backend_ops recording = *cpu_ops;
    recording.start = start_and_record;
    f.backend->ops = f.backend->fallback->ops = &recording;
    f.backend->supported_kernels = supported[_i];

    hard_data data = hard_data_make((data_shape){5000, 96, 3, 0}, DATA_NORMAL, 0, 1000);
    fixture_load(&f, &data);
    akin_search_job pass = {
        .job.kind = &akin_search_kind,
        .counts = &f.resources.searches,
        .table = &f.collection->table,
        .live = f.collection->view->live,
        .queries = {AKIN_F32, data.reference.query_count, data.reference.dim,
                    akin_on_host(data.reference.queries)},
        .k = K,
    };
    ck_assert_int_eq(akin_search_submit(f.resources.engine, &pass, fixture_expect_job, NULL),
                     AKIN_OK);
    fixture_finish_jobs(&f);
    fixture_check_hits(&pass, &data.reference, 0);

    uint32_t needed =
        BIT(AKIN_STORE_ROWS) | BIT(AKIN_ENCODE_ROWS) | BIT(AKIN_SCREEN) | BIT(AKIN_RESCORE);
    ck_assert_uint_eq((ran_on_device | ran_on_fallback) & needed, needed);
    ck_assert_uint_eq(ran_on_device & ~supported[_i], 0);
    ck_assert_uint_eq(ran_on_fallback & supported[_i], 0);

    fixture_empty(&f);
    hard_data_free(&data);
    akin_resources_close(&f.resources);
    akin_backend_close(f.backend);
}
