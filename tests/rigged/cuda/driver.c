/* Stands between akind and its driver, real or emulated. */
#include "daemon/backends/plan.h"
#include "protocol/common.h"
#include "tests/rigged/cuda/emulator.h"
#include "tests/rigged/faults.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* It ends by itself after 10 s, so that no test can take the card from others for good. */
static const char spin_ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                               ".visible .entry spin() {\n"
                               "  .reg .u64 end, now;\n"
                               "  .reg .pred early;\n"
                               "  mov.u64 end, %globaltimer;\n"
                               "  add.u64 end, end, 10000000000;\n"
                               "again:\n"
                               "  mov.u64 now, %globaltimer;\n"
                               "  setp.lt.u64 early, now, end;\n"
                               "  @early bra again;\n"
                               "  ret;\n"
                               "}\n";

static akin_driver inner;
static CUfunction scoring; /* A kernel that reads rows even in the smallest search. */
static atomic_bool faulted, hung;

static CUresult interfere(void) {
    if (should_inject(INJECT_FAULT_DRIVER_CALL) || faulted) {
        faulted = true;
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    return should_inject(INJECT_FAIL_DRIVER_CALL) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static CUresult get_function(CUfunction *out, CUmodule module, const char *name) {
    AKIN_CUDA_TRY(inner.ModuleGetFunction(out, module, name));
    scoring = strcmp(name, "find_threshold") == 0 ? *out : scoring;
    return CUDA_SUCCESS;
}

static CUresult spin(CUstream stream) {
    CUmodule module;
    CUfunction function;
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, stream, NULL, 0};
    AKIN_CUDA_TRY(inner.ModuleLoadDataEx(&module, spin_ptx, 0, NULL, NULL));
    AKIN_CUDA_TRY(inner.ModuleGetFunction(&function, module, "spin"));
    return inner.LaunchKernelEx(&config, function, NULL, NULL);
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                       void **extra) {
    if (should_inject(INJECT_HANG_DRIVER))
        while (true)
            pause();
    if (should_inject(INJECT_HANG_KERNEL)) {
        hung = shared_faults->emulates;
        AKIN_CUDA_TRY(hung ? CUDA_SUCCESS : spin(config->hStream));
    }
    if (function != scoring || !should_inject(INJECT_ILLEGAL_ACCESS))
        return inner.LaunchKernelEx(config, function, parameters, extra);
    faulted = shared_faults->emulates;
    akin_kernel_args wild = *(akin_kernel_args *)parameters[0];
    wild.search.states = NULL;
    return faulted ? CUDA_SUCCESS
                   : inner.LaunchKernelEx(config, function, (void *[]){&wild}, extra);
}

static CUresult query_event(CUevent event) {
    return hung ? CUDA_ERROR_NOT_READY : inner.EventQuery(event);
}

static size_t free_on_card(void) {
    size_t taken = shared_faults->daemons_bytes + shared_faults->neighbours_bytes;
    return EMULATED_CARD_BYTES - akin_min(taken, EMULATED_CARD_BYTES);
}

static CUresult measure_card(size_t *left, size_t *total) {
    AKIN_CUDA_TRY(inner.MemGetInfo(left, total));
    *left = free_on_card();
    *total = EMULATED_CARD_BYTES;
    return CUDA_SUCCESS;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static CUresult allocate(CUdeviceptr *out, size_t bytes, CUmemoryPool pool, CUstream stream) {
    if (bytes > free_on_card())
        return CUDA_ERROR_OUT_OF_MEMORY;
    AKIN_CUDA_TRY(inner.MemAllocFromPoolAsync(out, bytes, pool, stream));
    shared_faults->daemons_bytes += malloc_usable_size((void *)*out);
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr memory, CUstream stream) {
    shared_faults->daemons_bytes -= malloc_usable_size((void *)memory);
    return inner.MemFreeAsync(memory, stream);
}
// NOLINTEND(performance-no-int-to-ptr)

static void report_leaks(void) {
    if (fake.outstanding)
        fprintf(stderr, "Sanitizer of the emulated card: %ld objects leak\n", fake.outstanding);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
akin_status __real_akin_driver_load(akin_driver *driver, akin_error *err);
akin_status __wrap_akin_driver_load(akin_driver *driver, akin_error *err);

akin_status __wrap_akin_driver_load(akin_driver *driver, akin_error *err) {
    if (shared_faults->emulates) {
        inner = emulated_driver();
        fake.interfere = interfere;
        atexit(report_leaks);
    } else {
        AKIN_TRY(__real_akin_driver_load(&inner, err));
    }
    *driver = inner;
    driver->ModuleGetFunction = get_function;
    driver->LaunchKernelEx = launch;
    driver->EventQuery = query_event;
    if (shared_faults->emulates) {
        shared_faults->daemons_bytes = 0;
        driver->MemGetInfo = measure_card;
        driver->MemAllocFromPoolAsync = allocate;
        driver->MemFreeAsync = release;
    }
    return AKIN_OK;
}
// NOLINTEND(bugprone-reserved-identifier)
