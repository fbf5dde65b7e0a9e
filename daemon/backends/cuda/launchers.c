#include "daemon/backends/cuda/launchers.h"

#include "protocol/common.h"

#include <stdio.h>

enum {
    EARLY_LAUNCHES_IN_GRAPHS = 12030, /* The first driver that allows early launches in graphs. */
    /* The narrowest portable screen reads memory faster than the Hopper one does. */
    FEW_QUERIES = 16,
};

#define ROW(NAME, name, KERNEL, MODULE, awaits) \
    {#name, AKIN_##KERNEL, AKIN_MODULE_##MODULE, awaits},
static const struct {
    const char *name;
    akin_kernel stage;
    akin_builtin module;
    bool awaits;
} entries[] = {AKIN_ENTRIES(ROW)};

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
        AKIN_TRY(akin_module_load(card, entries[entry].module, only_ptx, module, err));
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
    if (options->screen == AKIN_SCREEN_AUTO && card->capability == AKIN_HOPPER)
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

bool akin_launchers_can_screen_in_float64(const akin_launchers *launchers) {
    return launchers->modules[AKIN_MODULE_SCREEN_FLOAT64].code.capability >= AKIN_AMPERE;
}

static bool can_start_early(const akin_launchers *self, akin_entry entry) {
    return entries[entry].awaits &&
           self->modules[entries[entry].module].code.capability >= AKIN_HOPPER &&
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
