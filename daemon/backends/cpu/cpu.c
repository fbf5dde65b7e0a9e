#include "daemon/backends/cpu/cpu.h"

#include "daemon/backends/cpu/exec.h"
#include "daemon/util/host.h"
#include "kernels/cpu/stages.h"
#include "kernels/tensor/kernel.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { QUERY_BLOCK = 8 };
#define THREAD_PRODUCTS ((size_t)1 << 30)      /* About 20 ms of one thread's screening. */
#define THREAD_VALUES ((size_t)32 << 20)       /* About 20 ms of its re-scoring. */
#define THREAD_MOVE_PRODUCTS ((size_t)1 << 26) /* About 2 ms of its re-encoding. */
#define SLICE_SECONDS 0.002
#define HUGE_PAGE (2 * AKIN_MIB)
#define LEAST_MAPPED \
    (2 * AKIN_KIB) /* Each small collection has blocks that are far less than a page. */
enum { ALIGNMENT = 256 };

typedef struct {
    size_t command, task; /* The next command to run, and its next task. */
    akin_plan plan;
} plan_run;

typedef struct pending_release {
    struct pending_release *next;
    void *memory;
    size_t bytes;
    unsigned awaited; /* The roles whose plans may still use the memory. */
} pending_release;

typedef struct {
    akin_backend base;
    akin_cpu_toolchain toolchain;
    const akin_isa *isa;
    akin_pool *pool;
    unsigned running; /* Bit r: role r has a plan that has not ended. */
    plan_run runs[AKIN_ROLE_COUNT];
    pending_release *releases;
} cpu_backend;

static cpu_backend *self_of(akin_backend *base) {
    return AKIN_CONTAINER(base, cpu_backend, base);
}

typedef struct {
    const akin_isa *isa;
    const akin_command *command;
} launch;

/* Memory is mapped, so that untouched pages cost nothing and released ones go straight back. A
 * segment begins with its codes, so it should begin with a whole huge page. */
static void *map_pages(size_t bytes) {
    size_t kept = akin_round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    size_t spare = bytes < HUGE_PAGE ? 0 : HUGE_PAGE;
    char *all =
        mmap(NULL, kept + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED)
        return NULL;
    size_t before = spare ? -(uintptr_t)all % HUGE_PAGE : 0;
    if (before)
        munmap(all, before);
    if (spare)
        munmap(all + before + kept, spare - before);
    return all + before;
}

static void *take_block(size_t bytes) {
    if (bytes >= LEAST_MAPPED)
        return map_pages(bytes);
    void *block = aligned_alloc(ALIGNMENT, akin_round_up(bytes, ALIGNMENT));
    return block ? memset(block, 0, bytes) : NULL;
}

static void free_block(void *block, size_t bytes) {
    if (bytes >= LEAST_MAPPED)
        munmap(block, bytes);
    else
        free(block);
}

/* Rows that arrive in bulk get huge pages at once. If rows trickle in, the system merges the pages
 * of a full segment later. It may also refuse, which costs only speed. A small collection gets
 * none, because its first row would occupy several. */
static void ask_for_huge_pages(const akin_store_args *rows) {
    const akin_layout *layout = &rows->layout;
    if (layout->ordinals_at - layout->ids_at < sizeof(int64_t) << layout->segment_shift)
        return; /* The segment is not of full size. */
    bool in_bulk = (size_t)rows->count * layout->row_bytes >= HUGE_PAGE / 2;
    size_t core_bytes = layout->ordinals_at + (sizeof(uint32_t) << layout->segment_shift);
    const char *advised = NULL;
    for (const akin_place *place = rows->places; place < rows->places + rows->count; place++) {
        bool is_last = place->index + 1 == 1u << layout->segment_shift;
        if ((in_bulk || is_last) && place->segment != advised) {
            bool is_whole =
                (uintptr_t)place->rows - (uintptr_t)place->segment < layout->segment_bytes;
            madvise(place->segment, is_whole ? layout->segment_bytes : core_bytes, MADV_HUGEPAGE);
            advised = place->segment;
        }
    }
}

static void run_task(const void *context, size_t task) {
    const launch *l = context;
    akin_cpu_stages[l->command->kernel]->run(l->isa, &l->command->args, task);
}

/* Runs the commands before `end`. Returns false if the deadline comes first. */
static bool run_commands(const cpu_backend *self, plan_run *run, size_t end, double deadline) {
    for (; run->command < end; run->command++, run->task = 0) {
        const akin_command *command = &run->plan.commands[run->command];
        if (command->kind != AKIN_RUN_KERNEL) {
            akin_copy_by_host(command->copy);
            continue;
        }
        if (command->kernel == AKIN_STORE_ROWS && run->task == 0)
            ask_for_huge_pages(&command->args.store);
        size_t tasks = akin_cpu_stages[command->kernel]->tasks(&command->args);
        run->task = akin_pool_run_until(self->pool, run->task, tasks, deadline, run_task,
                                        &(launch){self->isa, command});
        if (run->task < tasks)
            return false;
    }
    return true;
}

static void end_plan(cpu_backend *self, akin_role role) {
    self->running &= ~(1u << role);
    for (pending_release **link = &self->releases, *due; (due = *link);) {
        due->awaited &= self->running;
        if (due->awaited) {
            link = &due->next;
            continue;
        }
        *link = due->next;
        free_block(due->memory, due->bytes);
        free(due);
    }
}

/* Returns whether the role's plan has ended. */
static bool run_until(cpu_backend *self, akin_role role, double deadline) {
    plan_run *run = &self->runs[role];
    if (self->running >> role & 1 && run_commands(self, run, run->plan.count, deadline))
        end_plan(self, role);
    return !(self->running >> role & 1);
}

static void finish_plans(cpu_backend *self, unsigned roles) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (roles >> role & 1)
            run_until(self, role, INFINITY);
}

static akin_status allocate(akin_backend *self, akin_role role, size_t bytes, void **out,
                            akin_error *err) {
    (void)role;
    void *memory = take_block(bytes);
    if (!memory)
        return akin_fail(err, AKIN_EXHAUSTED, "the system has no room for %s more: %m",
                         akin_text_bytes(bytes).text);
    self->reserved += bytes;
    *out = memory;
    return AKIN_OK;
}

static void release(akin_backend *base, void *memory, size_t bytes) {
    cpu_backend *self = self_of(base);
    pending_release *later = self->running ? malloc(sizeof *later) : NULL;
    if (later) {
        *later = (pending_release){self->releases, memory, bytes, self->running};
        self->releases = later;
    } else {
        finish_plans(self, self->running);
        free_block(memory, bytes);
    }
    base->reserved -= bytes;
}

static akin_status start(akin_backend *base, const akin_plan *plan, akin_error *err) {
    (void)err;
    cpu_backend *self = self_of(base);
    finish_plans(self, plan->after);
    plan_run *run = &self->runs[plan->role];
    run->command = run->task = 0;
    memcpy(&run->plan, plan, offsetof(akin_plan, commands) + plan->count * sizeof(akin_command));
    self->running |= 1u << plan->role;
    /* Copies run now, because their sources may change once the plan has started. */
    size_t end = plan->count;
    while (end && !akin_is_upload(&plan->commands[end - 1].copy))
        end--;
    run_commands(self, run, end, INFINITY);
    return AKIN_OK;
}

static akin_status poll_plan(akin_backend *base, akin_role role, bool *finished, akin_error *err) {
    (void)err;
    *finished = run_until(self_of(base), role, akin_now() + SLICE_SECONDS);
    return AKIN_OK;
}

static akin_status copy(akin_backend *base, void *to, const void *from, size_t bytes,
                        akin_error *err) {
    (void)err;
    finish_plans(self_of(base), self_of(base)->running);
    memcpy(to, from, bytes);
    return AKIN_OK;
}

static void close_backend(akin_backend *base) {
    akin_pool_free(self_of(base)->pool);
    free(self_of(base));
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

/* These are times of one Zen 5 core in nanoseconds, multiplied by the products that it screens in
 * one. Plain C screens only 10, but counts as faster because it re-scores slowly too. */
static akin_search_costs costs_for(const akin_isa *isa, size_t threads) {
    double products = isa == &akin_isa_avx512 ? 500 : isa == &akin_isa_avx2 ? 200 : 50;
    return (akin_search_costs){.read_byte = products / 35,
                               .rescored_byte = products / 25,
                               .listed_row = products * 14,
                               .longest_list_row = products * 4 * (double)(threads - 1)};
}

static akin_status open_backend(const void *untyped, size_t memory_limit, akin_backend **out,
                                akin_error *err) {
    const akin_cpu_options *options = untyped;
    const akin_isa *isa;
    AKIN_TRY(choose_isa(options->instructions, &isa, err));
    size_t threads = options->threads ? options->threads : akin_host_processors();
    akin_pool *pool;
    AKIN_TRY(akin_pool_new(&akin_cpu_pool, threads, &pool, err));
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
    base->supported_kernels = AKIN_ALL_KERNELS;
    base->runs_when_polled = base->uses_main_memory = base->has_slow_plans = true;
    base->memory_limit = memory_limit ? memory_limit : akin_host_shares(false).rows;
    base->load_limit = memory_limit ? 0 : akin_host_memory() / 4 * 3;
    base->processors = threads;
    base->query_block = QUERY_BLOCK;
    /* With fewer query blocks, the SIMD screens would wait for memory. */
    base->least_blocks = isa == &akin_isa_plain ? 1 : 3;
    base->pass_products = THREAD_PRODUCTS * threads;
    base->pass_values = THREAD_VALUES * threads;
    base->costs = costs_for(isa, threads);
    base->move_products = THREAD_MOVE_PRODUCTS * threads;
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

const akin_backend_type akin_cpu_type = {settings, open_backend, .prepare = akin_cblas_prepare};
