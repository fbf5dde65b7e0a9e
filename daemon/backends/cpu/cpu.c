#include "daemon/backends/cpu/cpu.h"

#include "daemon/backends/cpu/exec.h"
#include "daemon/backends/cpu/pages.h"
#include "daemon/backends/cpu/runner.h"
#include "daemon/backends/cpu/vendors.h"
#include "daemon/util/host.h"
#include "kernels/tensor/stages.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { QUERY_BLOCK = 8, TASKS_PER_THREAD = 2 };
#define THREAD_PRODUCTS ((size_t)1 << 30) /* About 20 ms of one thread's screening. */
#define THREAD_VALUES ((size_t)32 << 20)  /* About 20 ms of its re-scoring. */

typedef struct {
    akin_backend base;
    akin_cpu_runner runner;
    akin_cpu_toolchain toolchain;
} cpu_backend;

static akin_cpu_runner *runner_of(akin_backend *base) {
    return &AKIN_CONTAINER(base, cpu_backend, base)->runner;
}

static akin_status allocate(akin_backend *self, akin_role role, size_t bytes, void **out,
                            akin_error *err) {
    (void)role;
    void *memory = akin_pages_map(bytes);
    if (!memory)
        return akin_fail(err, AKIN_EXHAUSTED, "the system has no room for %s more: %m",
                         akin_text_bytes(bytes).text);
    self->reserved += bytes;
    *out = memory;
    return AKIN_OK;
}

static void release(akin_backend *self, void *memory, size_t bytes) {
    akin_cpu_runner_release(runner_of(self), memory, bytes);
    self->reserved -= bytes;
}

static akin_status start(akin_backend *self, const akin_plan *plan, akin_error *err) {
    (void)err;
    akin_cpu_runner_start(runner_of(self), plan);
    return AKIN_OK;
}

static akin_status poll_plan(akin_backend *self, akin_role role, bool *finished, akin_error *err) {
    (void)err;
    *finished = akin_cpu_runner_poll(runner_of(self), role);
    return AKIN_OK;
}

static akin_status copy(akin_backend *self, void *to, const void *from, size_t bytes,
                        akin_error *err) {
    (void)err;
    akin_cpu_runner_finish(runner_of(self), runner_of(self)->running);
    memcpy(to, from, bytes);
    return AKIN_OK;
}

static void close_backend(akin_backend *base) {
    cpu_backend *self = AKIN_CONTAINER(base, cpu_backend, base);
    akin_pool_free(self->runner.pool);
    free(self);
}

static const akin_backend_ops ops = {.allocate = allocate,
                                     .release = release,
                                     .start = start,
                                     .poll = poll_plan,
                                     .close = close_backend,
                                     .copy = copy};

static akin_status choose_isa(akin_instructions wanted, const akin_isa **out, akin_error *err) {
    static const struct {
        akin_instructions setting;
        const akin_isa *isa;
        const char *needs;
    } best_first[] = {
        {AKIN_INSTRUCTIONS_AVX512, &akin_isa_avx512, "AVX-512 VNNI"},
        {AKIN_INSTRUCTIONS_AVX2, &akin_isa_avx2, "AVX2, FMA or F16C"},
    };
    *out = &akin_isa_plain;
    for (size_t i = 0; i < AKIN_COUNT(best_first); i++) {
        bool is_forced = wanted == best_first[i].setting;
        if ((is_forced || wanted == AKIN_INSTRUCTIONS_AUTO) && best_first[i].isa->is_usable()) {
            *out = best_first[i].isa;
            break;
        }
        if (is_forced)
            return akin_fail(err, AKIN_UNSUPPORTED,
                             "this processor lacks %s; set cpu.instructions to auto",
                             best_first[i].needs);
    }
    return AKIN_OK;
}

akin_status akin_cpu_open(const akin_cpu_options *options, akin_backend **out, akin_error *err) {
    const akin_isa *isa;
    AKIN_TRY(choose_isa(options->instructions, &isa, err));
    size_t threads = options->threads ? options->threads : akin_host_processors();
    akin_pool *pool;
    AKIN_TRY(akin_pool_new(threads, &pool, err));
    cpu_backend *self = calloc(1, sizeof *self);
    if (!self) {
        akin_pool_free(pool);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the CPU back end");
    }
    self->runner.isa = isa;
    self->runner.pool = pool;

    akin_backend *base = &self->base;
    base->ops = &ops;
    base->name = "cpu";
    base->supported_kernels = AKIN_ALL_KERNELS;
    base->runs_when_polled = base->uses_main_memory = base->has_slow_plans = true;
    base->memory_limit =
        options->memory_limit ? options->memory_limit : akin_host_shares(false).rows;
    base->load_limit = options->memory_limit ? 0 : akin_host_memory() / 4 * 3;
    base->processors = threads;
    base->tasks = TASKS_PER_THREAD * threads;
    base->query_block = QUERY_BLOCK;
    /* With fewer query blocks, the SIMD screens would wait for memory. */
    base->least_blocks = isa == &akin_isa_plain ? 1 : 3;
    base->pass_products = THREAD_PRODUCTS * threads;
    base->pass_values = THREAD_VALUES * threads;
    base->float64_gain = 2;
    base->float64_block = 4;
    akin_host_processor_name(base->device, sizeof base->device);
    akin_facts_add(&base->details, "threads", "%zu", threads);
    akin_facts_add(&base->details, "instructions", "%s", isa->name);
    for (size_t i = 0; i < AKIN_KERNEL_COUNT; i++) {
        akin_facts_add(&base->kernels, akin_stages[i].name, "%s", isa->name);
        snprintf(base->stages[i].code, sizeof base->stages[i].code, "%s", isa->name);
    }
    akin_cpu_toolchain_init(&self->toolchain, threads);
    base->toolchain = &self->toolchain.base;
    *out = base;
    return AKIN_OK;
}

#define AT(member) offsetof(akin_cpu_options, member)

static const akin_setting settings[] = {
    {"cpu.threads", "auto", AKIN_SETTING_COUNT, AT(threads), 1, 4096, NULL},
    {"cpu.instructions", "auto", AKIN_SETTING_CHOICE, AT(instructions),
     .choices = "auto, avx2, avx512, plain"},
    {0},
};

static akin_status open_backend(const void *options, size_t memory_limit, akin_backend **out,
                                akin_error *err) {
    akin_cpu_options own = *(const akin_cpu_options *)options;
    own.memory_limit = memory_limit;
    return akin_cpu_open(&own, out, err);
}

const akin_backend_type akin_cpu_type = {settings, open_backend, .prepare = akin_cblas_prepare};
