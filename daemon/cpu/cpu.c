#include "daemon/cpu/cpu.h"

#include "daemon/cpu/host.h"
#include "daemon/cpu/pool.h"
#include "kernels/cpu/stages.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { QUERY_BLOCK = 8, TASKS_PER_THREAD = 2 };
#define THREAD_PRODUCTS ((size_t)1 << 30) /* Some 20 ms of one thread's screening, */
#define THREAD_VALUES ((size_t)32 << 20)  /* and of its re-scoring. */

typedef struct {
    akin_backend base;
    const akin_isa *isa;
    akin_pool *pool;
} cpu_backend;

/* Mapped, so that untouched pages cost nothing and released ones go straight back. */
static akin_status allocate(akin_backend *self, akin_role role, size_t bytes, void **out,
                            akin_error *err) {
    (void)role;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return akin_fail(err, AKIN_EXHAUSTED, "the system has no room for %s more: %m",
                         akin_text_bytes(bytes).text);
    self->reserved += bytes;
    *out = memory;
    return AKIN_OK;
}

static void release(akin_backend *self, void *memory, size_t bytes) {
    munmap(memory, bytes);
    self->reserved -= bytes;
}

typedef struct {
    const akin_isa *isa;
    const akin_command *command;
} launch;

static void run_task(const void *context, size_t task) {
    const launch *l = context;
    akin_cpu_stages[l->command->kernel]->run(l->isa, &l->command->args, task);
}

static akin_status start(akin_backend *base, const akin_plan *plan, akin_error *err) {
    (void)err;
    cpu_backend *self = AKIN_CONTAINER(base, cpu_backend, base);
    for (const akin_command *command = plan->commands; command < plan->commands + plan->count;
         command++) {
        if (command->kind == AKIN_RUN_KERNEL)
            akin_pool_run(self->pool, akin_cpu_stages[command->kernel]->tasks(&command->args),
                          run_task, &(launch){self->isa, command});
        else
            memcpy(command->copy.to, command->copy.from, command->copy.bytes);
    }
    return AKIN_OK;
}

static void close_backend(akin_backend *base) {
    cpu_backend *self = AKIN_CONTAINER(base, cpu_backend, base);
    akin_pool_free(self->pool);
    free(self);
}

static const akin_backend_ops ops = {
    .allocate = allocate, .release = release, .start = start, .close = close_backend};

static const akin_isa *choose_isa(akin_instructions wanted) {
    if (wanted != AKIN_INSTRUCTIONS_PLAIN && akin_isa_avx2.is_usable())
        return &akin_isa_avx2;
    return wanted == AKIN_INSTRUCTIONS_AVX2 ? NULL : &akin_isa_plain;
}

akin_status akin_cpu_open(const akin_cpu_options *options, akin_backend **out, akin_error *err) {
    const akin_isa *isa = choose_isa(options->instructions);
    if (!isa)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "this processor lacks AVX2, FMA or F16C; set cpu.instructions to auto");
    size_t threads = options->threads ? options->threads : akin_host_processors();
    akin_pool *pool;
    AKIN_TRY(akin_pool_new(threads, &pool, err));
    cpu_backend *self = calloc(1, sizeof *self);
    if (!self) {
        akin_pool_free(pool);
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the CPU back end");
    }
    self->isa = isa;
    self->pool = pool;

    akin_backend *base = &self->base;
    base->ops = &ops;
    base->name = "cpu";
    base->memory_limit = options->memory_limit ? options->memory_limit : akin_host_memory() / 4 * 3;
    base->processors = threads;
    base->tasks = TASKS_PER_THREAD * threads;
    base->query_block = QUERY_BLOCK;
    base->least_blocks = 1;
    base->pass_products = THREAD_PRODUCTS * threads;
    base->pass_values = THREAD_VALUES * threads;
    base->exact_gain = 2;
    base->exact_block = 4;
    akin_host_processor_name(base->device, sizeof base->device);
    akin_facts_add(&base->details, "threads", "%zu", threads);
    akin_facts_add(&base->details, "instructions", "%s", isa->name);
    for (size_t i = 0; i < AKIN_KERNEL_COUNT; i++)
        akin_facts_add(&base->kernels, akin_cpu_stages[i]->name, "%s", isa->name);
    *out = base;
    return AKIN_OK;
}
