#include "daemon/backends/cuda/launchers.h"

#include "protocol/common.h"

#include <stdio.h>

enum {
    AMPERE = 80,
    HOPPER = 90,
    MOST_FLOAT64_SLOWNESS = 4,
    EARLY_LAUNCHES_IN_GRAPHS = 12030, /* The first driver that allows early launches in graphs. */
    /* The narrowest portable screen reads memory faster than the Hopper one does. */
    FEW_QUERIES = 16,
};

static const struct {
    const char *name;
    akin_kernel stage;
    akin_builtin module;
    bool awaits; /* The kernel begins with await_earlier_kernels(). */
} entries[AKIN_ENTRY_COUNT] = {
    [AKIN_ENTRY_COPY_BYTES] = {"copy_bytes", AKIN_COPY_BYTES, AKIN_MODULE_VECTORS, true},
    [AKIN_ENTRY_STORE_ROWS] = {"store_rows", AKIN_STORE_ROWS, AKIN_MODULE_VECTORS},
    [AKIN_ENTRY_FETCH_ROWS] = {"fetch_rows", AKIN_FETCH_ROWS, AKIN_MODULE_VECTORS},
    [AKIN_ENTRY_AVERAGE_ROWS] = {"average_rows", AKIN_AVERAGE_ROWS, AKIN_MODULE_VECTORS},
    [AKIN_ENTRY_ENCODE_ROWS] = {"encode_rows", AKIN_ENCODE_ROWS, AKIN_MODULE_VECTORS},
    [AKIN_ENTRY_ENCODE_QUERIES] = {"encode_queries", AKIN_ENCODE_QUERIES, AKIN_MODULE_VECTORS,
                                   true},
    [AKIN_ENTRY_WEIGH_FIELDS] = {"weigh_fields", AKIN_WEIGH_FIELDS, AKIN_MODULE_VECTORS},
    [AKIN_ENTRY_SCREEN_HOPPER] = {"screen_hopper", AKIN_SCREEN, AKIN_MODULE_SCREEN_HOPPER, true},
    [AKIN_ENTRY_SCREEN_PORTABLE_16] = {"screen_portable_16", AKIN_SCREEN,
                                       AKIN_MODULE_SCREEN_PORTABLE, true},
    [AKIN_ENTRY_SCREEN_PORTABLE_64] = {"screen_portable_64", AKIN_SCREEN,
                                       AKIN_MODULE_SCREEN_PORTABLE, true},
    [AKIN_ENTRY_SCREEN_PORTABLE_128] = {"screen_portable_128", AKIN_SCREEN,
                                        AKIN_MODULE_SCREEN_PORTABLE, true},
    [AKIN_ENTRY_SCREEN_FIELDS] = {"screen_fields", AKIN_SCREEN_FIELDS, AKIN_MODULE_SCREEN_PORTABLE,
                                  true},
    [AKIN_ENTRY_SCREEN_FLOAT64] = {"screen_float64", AKIN_SCREEN_FLOAT64,
                                   AKIN_MODULE_SCREEN_FLOAT64},
    [AKIN_ENTRY_FIND_FLOOR] = {"find_floor", AKIN_FIND_FLOOR, AKIN_MODULE_FLOOR, true},
    [AKIN_ENTRY_FIND_FLOOR_OF_FIELDS] = {"find_floor_of_fields", AKIN_FIND_FLOOR, AKIN_MODULE_FLOOR,
                                         true},
    [AKIN_ENTRY_RESCORE] = {"rescore", AKIN_RESCORE, AKIN_MODULE_FINISH, true},
    [AKIN_ENTRY_RESCORE_OF_FIELDS] = {"rescore_of_fields", AKIN_RESCORE, AKIN_MODULE_FINISH, true},
    [AKIN_ENTRY_EXPLAIN_HITS] = {"explain_hits", AKIN_EXPLAIN_HITS, AKIN_MODULE_FINISH},
    [AKIN_ENTRY_CLEAR_INDEX] = {"clear_index", AKIN_CLEAR_INDEX, AKIN_MODULE_PAIRS},
    [AKIN_ENTRY_INDEX_IDS] = {"index_ids", AKIN_INDEX_IDS, AKIN_MODULE_PAIRS},
    [AKIN_ENTRY_RESOLVE_IDS] = {"resolve_ids", AKIN_RESOLVE_IDS, AKIN_MODULE_PAIRS},
    [AKIN_ENTRY_SCORE_PAIRS] = {"score_pairs", AKIN_SCORE_PAIRS, AKIN_MODULE_PAIRS},
    [AKIN_ENTRY_TAKE_QUERIES] = {"take_queries", AKIN_TAKE_QUERIES, AKIN_MODULE_DENSE},
    [AKIN_ENTRY_SPLIT_ROWS] = {"split_rows", AKIN_SPLIT_ROWS, AKIN_MODULE_DENSE},
    [AKIN_ENTRY_FINISH_MATRIX] = {"finish_matrix", AKIN_FINISH_MATRIX, AKIN_MODULE_DENSE},
    [AKIN_ENTRY_MULTIPLY_HOPPER] = {"multiply_hopper", AKIN_MULTIPLY, AKIN_MODULE_PRODUCT_HOPPER},
    [AKIN_ENTRY_MULTIPLY_PORTABLE] = {"multiply_portable", AKIN_MULTIPLY,
                                      AKIN_MODULE_PRODUCT_PORTABLE},
    [AKIN_ENTRY_ALIGN_WEIGHTS] = {"align_weights", AKIN_ALIGN_WEIGHTS, AKIN_MODULE_HOPFIELD},
    [AKIN_ENTRY_ATTEND] = {"attend", AKIN_ATTEND, AKIN_MODULE_ATTEND},
    [AKIN_ENTRY_ATTEND_IN_FLOAT32] = {"attend_in_float32", AKIN_ATTEND, AKIN_MODULE_ATTEND},
    [AKIN_ENTRY_MERGE_PARTS] = {"merge_parts", AKIN_MERGE_PARTS, AKIN_MODULE_HOPFIELD},
    [AKIN_ENTRY_CONCLUDE] = {"conclude", AKIN_CONCLUDE, AKIN_MODULE_HOPFIELD},
};

static void describe(const akin_card *card, akin_entry entry, const char *target,
                     akin_backend *backend) {
    akin_kernel stage = entries[entry].stage;
    akin_stage_facts *facts = &backend->stages[stage];
    size_t at = strlen(facts->code);
    akin_facts_add(&backend->kernels, entries[entry].name, "%s", target);
    snprintf(facts->code + at, sizeof facts->code - at, "%s%s (%s)", at ? ", " : "",
             entries[entry].name, target);
    facts->block = stage == AKIN_SCREEN || stage == AKIN_SCREEN_FIELDS ? 0 : AKIN_BLOCK;
    facts->shared_bytes = akin_max(facts->shared_bytes, akin_entry_shared_bytes(card, entry));
}

static akin_status load_entry(akin_launchers *self, akin_entry entry, bool only_ptx,
                              akin_backend *backend, akin_error *err) {
    const akin_card *card = self->rules.card;
    akin_module *module = &self->modules[entries[entry].module];
    if (!module->handle)
        AKIN_TRY(akin_module_load(card, akin_builtin_source(entries[entry].module), only_ptx,
                                  module, err));
    AKIN_TRY(akin_module_entry(card, module, entries[entry].name, &self->functions[entry], err));
    describe(card, entry, module->code.target, backend);
    CUresult result = card->driver.FuncSetAttribute(self->functions[entry],
                                                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                    (int)akin_entry_shared_bytes(card, entry));
    return akin_cuda_check(&card->driver, result, "giving a kernel its shared memory", err);
}

akin_status akin_launchers_open(akin_launchers *launchers, const akin_card *card,
                                const akin_cuda_options *options, akin_backend *backend,
                                akin_error *err) {
    size_t portable_queries = options->screen == AKIN_SCREEN_HOPPER ? 0 : SIZE_MAX;
    if (options->screen == AKIN_SCREEN_AUTO && card->capability == HOPPER)
        portable_queries = FEW_QUERIES;
    launchers->rules = (akin_grid_rules){card, portable_queries};
    for (akin_entry entry = 0; entry < AKIN_ENTRY_COUNT; entry++)
        if (akin_entry_is_used(&launchers->rules, entry))
            AKIN_TRY(load_entry(launchers, entry, options->code == AKIN_CODE_PTX, backend, err));
    return AKIN_OK;
}

void akin_launchers_close(akin_launchers *launchers) {
    for (size_t i = 0; i < AKIN_MODULE_COUNT; i++)
        akin_module_unload(launchers->rules.card, &launchers->modules[i]);
}

bool akin_launchers_have_fast_float64(const akin_launchers *launchers) {
    return launchers->rules.card->float64_slowness <= MOST_FLOAT64_SLOWNESS &&
           launchers->modules[AKIN_MODULE_SCREEN_FLOAT64].code.capability >= AMPERE;
}

static bool can_start_early(const akin_launchers *self, akin_entry entry) {
    return entries[entry].awaits &&
           self->modules[entries[entry].module].code.capability >= HOPPER &&
           self->rules.card->driver_version >= EARLY_LAUNCHES_IN_GRAPHS;
}

CUresult akin_launch(const akin_launchers *launchers, const akin_grid *grid,
                     const akin_kernel_args *args, CUstream stream, bool early) {
    const akin_card *card = launchers->rules.card;
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {
        .gridDimX = (unsigned)grid->across,
        .gridDimY = (unsigned)grid->down,
        .gridDimZ = (unsigned)grid->deep,
        .blockDimX = (unsigned)grid->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = (unsigned)akin_entry_shared_bytes(card, grid->entry),
        .hStream = stream,
        .attrs = attributes,
    };
    if (grid->entry == AKIN_ENTRY_SCREEN_HOPPER)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {(unsigned)grid->cluster, 1, 1}};
    if (early && can_start_early(launchers, grid->entry))
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    /* The driver reads as many parameters as the kernel has. */
    void *parameters[] = {(void *)args, (void *)&grid->hopper};
    return card->driver.LaunchKernelEx(&config, launchers->functions[grid->entry], parameters,
                                       NULL);
}
