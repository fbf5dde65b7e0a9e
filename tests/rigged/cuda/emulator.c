#include "tests/rigged/cuda/emulator.h"

#include "daemon/backends/plan.h"
#include "kernels/common/kernels.h"
#include "kernels/cpu/stages.h"
#include "kernels/tensor/kernel.h"
#include "protocol/common.h"

#include <stdlib.h>

// NOLINTBEGIN(performance-no-int-to-ptr)

typedef struct {
    size_t count;
    struct action {
        const akin_stage *stage; /* NULL for a copy. */
        akin_kernel_args args;
        akin_copy copy;
    } actions[AKIN_PLAN_COMMANDS];
} recording;

static akin_driver plain;
static recording captured;
static bool capturing;

static void perform(const struct action *action) {
    if (!action->stage)
        akin_copy_by_host(action->copy);
    for (size_t task = 0; action->stage && task < action->stage->tasks(&action->args); task++)
        action->stage->run(&akin_isa_plain, &action->args, task);
}

static CUresult submit(CUresult result, struct action action) {
    if (result == CUDA_SUCCESS && capturing)
        captured.actions[captured.count++] = action;
    else if (result == CUDA_SUCCESS)
        perform(&action);
    return result;
}

/* An entry's name begins with that of its kernel, and of no later one. */
static const akin_stage *stage_of(const char *entry) {
    const akin_stage *stage = NULL;
    for (size_t i = 0; i < AKIN_KERNEL_COUNT; i++)
        if (strncmp(entry, akin_stages[i].name, strlen(akin_stages[i].name)) == 0)
            stage = akin_cpu_stages[i];
    return stage;
}

static CUresult get_function(CUfunction *out, CUmodule module, const char *name) {
    return plain.ModuleGetFunction(out, module, stage_of(name) ? name : "library");
}

/* The library's kernels and modules do nothing, and take longer the further from the best block. */
static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra) {
    enum { BEST_BLOCK = 512 };
    const akin_stage *stage = stage_of((const char *)function);
    CUresult result = plain.LaunchKernelEx(config, function, parameters, extra);
    if (stage)
        return submit(result, (struct action){stage, .args = *(akin_kernel_args *)parameters[0]});
    fake.milliseconds = (float)(1 + abs((int)config->blockDimX - BEST_BLOCK));
    return result;
}

static CUresult copy_in(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return submit(plain.MemcpyHtoDAsync(to, from, 0, stream),
                  (struct action){.copy = {akin_on_device((void *)to), akin_on_host(from), bytes}});
}

static CUresult copy_out(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return submit(plain.MemcpyDtoHAsync(to, from, 0, stream),
                  (struct action){.copy = {akin_on_host(to), akin_on_device((void *)from), bytes}});
}

static CUresult begin_capture(CUstream stream, CUstreamCaptureMode mode) {
    AKIN_CUDA_TRY(plain.StreamBeginCapture(stream, mode));
    captured.count = 0;
    capturing = true;
    return CUDA_SUCCESS;
}

static CUresult end_capture(CUstream stream, CUgraph *out) {
    capturing = false;
    return plain.StreamEndCapture(stream, out);
}

static CUresult instantiate(CUgraphExec *out, CUgraph graph, unsigned long long flags) {
    (void)graph, (void)flags;
    CUdeviceptr memory;
    AKIN_CUDA_TRY(plain.MemAllocFromPoolAsync(&memory, sizeof captured, NULL, NULL));
    *out = memcpy((void *)memory, &captured, sizeof captured);
    return CUDA_SUCCESS;
}

static CUresult replay(CUgraphExec graph, CUstream stream) {
    const recording *r = (const void *)graph;
    AKIN_CUDA_TRY(plain.GraphLaunch(graph, stream));
    for (size_t i = 0; i < r->count; i++)
        perform(&r->actions[i]);
    return CUDA_SUCCESS;
}

akin_driver emulated_driver(void) {
    akin_driver driver = plain = *fake_driver();
    driver.ModuleGetFunction = get_function;
    driver.LaunchKernelEx = launch;
    driver.MemcpyHtoDAsync = copy_in;
    driver.MemcpyDtoHAsync = copy_out;
    driver.StreamBeginCapture = begin_capture;
    driver.StreamEndCapture = end_capture;
    driver.GraphInstantiateWithFlags = instantiate;
    driver.GraphLaunch = replay;
    return driver;
}
// NOLINTEND(performance-no-int-to-ptr)
