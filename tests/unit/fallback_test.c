/* A back end that lacks some kernels, whose plans must be shared with its CPU fallback. */
#include "daemon/backends/cpu/cpu.h"
#include "tests/support/rig.h"
#include "tests/support/test.h"

#define BIT(kernel) ((uint32_t)1 << (kernel))

static const akin_backend_ops *cpu_ops;
static uint32_t ran_on_device, ran_on_fallback;

static akin_status start_and_record(akin_backend *self, const akin_plan *plan, akin_error *err) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->commands[i].kind == AKIN_RUN_KERNEL)
            *(self->fallback ? &ran_on_device : &ran_on_fallback) |= BIT(plan->commands[i].kernel);
    return cpu_ops->start(self, plan, err);
}

static const uint32_t supported[] = {
    BIT(AKIN_SCREEN),
    AKIN_ALL_KERNELS & ~BIT(AKIN_SCREEN),
    AKIN_ALL_KERNELS & ~(BIT(AKIN_ENCODE_ROWS) | BIT(AKIN_RESCORE)),
};

TEST(kernels_that_a_back_end_lacks_run_on_the_cpu, .on = ON_CPU, .loops = AKIN_COUNT(supported)) {
    enum { K = 4 };
    akin_error err;
    rig r;
    rig_open(&r);
    ASSERT_OK(akin_cpu_open(&(akin_cpu_options){.threads = 2}, &r.backend->fallback, &err));
    cpu_ops = r.backend->ops;
    akin_backend_ops recording = *cpu_ops;
    recording.start = start_and_record;
    r.backend->ops = r.backend->fallback->ops = &recording;
    r.backend->supported_kernels = supported[_i];

    hard_data data = hard_data_make((data_shape){5000, 96, 3, 0}, DATA_BELL, 0, 1000);
    rig_load(&r, &data);
    akin_search_job pass = {
        .job.kind = &akin_search_kind,
        .counts = &r.resources.searches,
        .table = &r.collection->table,
        .live = r.collection->view->live,
        .queries = {AKIN_F32, data.truth.query_count, data.truth.dim, data.truth.queries, false},
        .k = K,
    };
    ck_assert_int_eq(akin_search_submit(r.resources.engine, &pass, rig_expect_job, NULL), AKIN_OK);
    rig_finish_jobs(&r);
    rig_check_hits(&pass, &data.truth, 0);

    uint32_t needed =
        BIT(AKIN_STORE_ROWS) | BIT(AKIN_ENCODE_ROWS) | BIT(AKIN_SCREEN) | BIT(AKIN_RESCORE);
    ck_assert_uint_eq((ran_on_device | ran_on_fallback) & needed, needed);
    ck_assert_uint_eq(ran_on_device & ~supported[_i], 0);
    ck_assert_uint_eq(ran_on_fallback & supported[_i], 0);

    rig_empty(&r);
    hard_data_free(&data);
    akin_resources_close(&r.resources);
    akin_backend_close(r.backend);
}
