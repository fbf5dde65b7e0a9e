#include "daemon/cuda/launchers.h"

#include "kernels/cuda/shapes.h"
#include "protocol/common.h"

enum {
    HOPPER = 90,
    AMPERE = 80,
    /* With fewer, copies no longer run far enough ahead, and streaming the queries is faster. */
    LEAST_RESIDENT_STAGES = 5,
    /* The narrowest portable screen reads memory faster than the Hopper one does. */
    FEW_QUERIES = 16,
};

static const struct {
    const char *name;
    akin_builtin module;
    unsigned queries; /* In a block of a portable screen. */
} entries[AKIN_ENTRY_COUNT] = {
    [AKIN_ENTRY_STORE_ROWS] = {"store_rows", AKIN_MODULE_VECTORS, 0},
    [AKIN_ENTRY_FETCH_ROWS] = {"fetch_rows", AKIN_MODULE_VECTORS, 0},
    [AKIN_ENTRY_AVERAGE_ROWS] = {"average_rows", AKIN_MODULE_VECTORS, 0},
    [AKIN_ENTRY_ENCODE_ROWS] = {"encode_rows", AKIN_MODULE_VECTORS, 0},
    [AKIN_ENTRY_ENCODE_QUERIES] = {"encode_queries", AKIN_MODULE_VECTORS, 0},
    [AKIN_ENTRY_SCREEN_HOPPER] = {"screen_hopper", AKIN_MODULE_SCREEN_HOPPER, 0},
    [AKIN_ENTRY_SCREEN_PORTABLE_16] = {"screen_portable_16", AKIN_MODULE_SCREEN_PORTABLE, 16},
    [AKIN_ENTRY_SCREEN_PORTABLE_64] = {"screen_portable_64", AKIN_MODULE_SCREEN_PORTABLE, 64},
    [AKIN_ENTRY_SCREEN_PORTABLE_128] = {"screen_portable_128", AKIN_MODULE_SCREEN_PORTABLE, 128},
    [AKIN_ENTRY_FIND_FLOOR] = {"find_floor", AKIN_MODULE_FINISH, 0},
    [AKIN_ENTRY_RESCORE] = {"rescore", AKIN_MODULE_FINISH, 0},
};

static size_t shared_bytes(const akin_card *card, akin_entry entry) {
    if (entry == AKIN_ENTRY_SCREEN_HOPPER)
        return (size_t)card->shared_bytes - AKIN_HOPPER_STATIC_BYTES;
    size_t queries = entries[entry].queries;
    size_t stages = card->capability >= AMPERE ? AKIN_PORTABLE_STAGES : AKIN_TURING_STAGES;
    return queries ? stages * (AKIN_TILE_STEP_BYTES + queries * AKIN_CODE_STEP) : 0;
}

static akin_status load_entry(akin_launchers *self, akin_entry entry, bool only_ptx,
                              akin_facts *loaded, akin_error *err) {
    const akin_card *card = self->card;
    akin_module *module = &self->modules[entries[entry].module];
    if (!module->handle)
        AKIN_TRY(akin_module_load(card, akin_builtin_source(entries[entry].module), only_ptx,
                                  module, err));
    AKIN_TRY(akin_module_entry(card, module, entries[entry].name, &self->functions[entry], err));
    akin_facts_add(loaded, entries[entry].name, "%s", module->code.target);
    CUresult result = card->driver.FuncSetAttribute(self->functions[entry],
                                                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                    (int)shared_bytes(card, entry));
    return akin_cuda_check(&card->driver, result, "giving a kernel its shared memory", err);
}

akin_status akin_launchers_open(akin_launchers *launchers, const akin_card *card,
                                const akin_cuda_options *options, akin_facts *loaded,
                                akin_error *err) {
    launchers->card = card;
    if (options->screen == AKIN_SCREEN_AUTO && card->capability == HOPPER)
        launchers->portable_queries = FEW_QUERIES;
    else
        launchers->portable_queries = options->screen == AKIN_SCREEN_HOPPER ? 0 : SIZE_MAX;
    for (akin_entry entry = 0; entry < AKIN_ENTRY_COUNT; entry++)
        if (entry == AKIN_ENTRY_SCREEN_HOPPER
                ? launchers->portable_queries != SIZE_MAX
                : entries[entry].queries <= launchers->portable_queries)
            AKIN_TRY(load_entry(launchers, entry, options->code == AKIN_CODE_PTX, loaded, err));
    return AKIN_OK;
}

void akin_launchers_close(akin_launchers *launchers) {
    for (size_t i = 0; i < AKIN_MODULE_COUNT; i++)
        akin_module_unload(launchers->card, &launchers->modules[i]);
}

typedef struct {
    akin_entry entry;
    size_t across, down, threads, cluster;
    akin_hopper_shape hopper;
} launch;

static launch blocks(akin_entry entry, size_t across, size_t down) {
    return (launch){entry, across, down, AKIN_BLOCK, 1, {0}};
}

static size_t tiles_to_screen(const akin_search_args *args) {
    return args->sides[args->side].end_tile - args->sides[args->side].first_tile;
}

/* One block for each multiprocessor, which stays for the whole scan. */
static launch screen_hopper(const akin_card *card, size_t multiprocessors,
                            const akin_search_args *args) {
    size_t panels = args->queries > AKIN_PANEL_QUERIES ? 2 : 1;
    size_t across = akin_ceil_div(args->queries, panels * AKIN_PANEL_QUERIES);
    size_t room = shared_bytes(card, AKIN_ENTRY_SCREEN_HOPPER) - AKIN_HOPPER_ALIGNMENT;
    size_t query_bytes = panels * AKIN_PANEL_QUERIES * args->layout.code_pitch;
    bool resident = query_bytes + (size_t)LEAST_RESIDENT_STAGES * AKIN_TILE_STEP_BYTES <= room;
    size_t stages = resident ? (room - query_bytes) / AKIN_TILE_STEP_BYTES
                             : room / (AKIN_TILE_STEP_BYTES + panels * AKIN_PANEL_STEP_BYTES);
    return (launch){
        .entry = AKIN_ENTRY_SCREEN_HOPPER,
        .across = across,
        .down = akin_min(akin_max(multiprocessors / across, 1), tiles_to_screen(args)),
        .threads = AKIN_HOPPER_THREADS,
        .cluster = across % 2 ? 1 : 2,
        .hopper = {(uint32_t)panels, (uint32_t)akin_min(stages, AKIN_HOPPER_MAX_STAGES), resident},
    };
}

static launch screen_portable(const akin_search_args *args) {
    akin_entry entry = AKIN_ENTRY_SCREEN_PORTABLE_16;
    while (entry < AKIN_ENTRY_SCREEN_PORTABLE_128 && entries[entry].queries < args->queries)
        entry++;
    size_t queries = entries[entry].queries;
    launch l = blocks(entry, tiles_to_screen(args) * akin_ceil_div(args->queries, queries), 1);
    l.threads = akin_ceil_div(queries, AKIN_PANEL_QUERIES) * AKIN_PORTABLE_PANEL_THREADS;
    return l;
}

static launch choose(const akin_launchers *self, const akin_command *command,
                     size_t multiprocessors) {
    const akin_kernel_args *args = &command->args;
    switch (command->kernel) {
    case AKIN_STORE_ROWS:
        return blocks(AKIN_ENTRY_STORE_ROWS, akin_ceil_div(args->store.count, AKIN_BLOCK_WARPS), 1);
    case AKIN_FETCH_ROWS:
        return blocks(AKIN_ENTRY_FETCH_ROWS, akin_ceil_div(args->fetch.count, AKIN_BLOCK_WARPS), 1);
    case AKIN_AVERAGE_ROWS:
        return blocks(AKIN_ENTRY_AVERAGE_ROWS, args->average.layout.code_pitch / AKIN_OCTET, 1);
    case AKIN_ENCODE_ROWS:
        return blocks(AKIN_ENTRY_ENCODE_ROWS, akin_ceil_div(args->encode.count, AKIN_BLOCK_WARPS),
                      1);
    case AKIN_ENCODE_QUERIES:
        return blocks(AKIN_ENTRY_ENCODE_QUERIES, args->search.queries, 1);
    case AKIN_SCREEN:
        return args->search.queries > self->portable_queries
                   ? screen_hopper(self->card, multiprocessors, &args->search)
                   : screen_portable(&args->search);
    case AKIN_FIND_FLOOR:
        return blocks(AKIN_ENTRY_FIND_FLOOR, args->search.queries, 1);
    default:
        return blocks(AKIN_ENTRY_RESCORE, args->search.queries, args->search.parts);
    }
}

CUresult akin_launch(const akin_launchers *launchers, const akin_command *command, CUstream stream,
                     size_t multiprocessors) {
    launch l = choose(launchers, command, multiprocessors);
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {(unsigned)l.cluster, 1, 1}};
    CUlaunchConfig config = {
        .gridDimX = (unsigned)l.across,
        .gridDimY = (unsigned)l.down,
        .gridDimZ = 1,
        .blockDimX = (unsigned)l.threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)shared_bytes(launchers->card, l.entry),
        .hStream = stream,
        .attrs = &cluster,
        .numAttrs = l.entry == AKIN_ENTRY_SCREEN_HOPPER,
    };
    /* The driver reads as many parameters as the kernel has. */
    void *parameters[] = {(void *)&command->args, &l.hopper};
    return launchers->card->driver.LaunchKernelEx(&config, launchers->functions[l.entry],
                                                  parameters, NULL);
}
