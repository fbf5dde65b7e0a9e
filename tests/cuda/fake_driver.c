#include "tests/cuda/fake_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Most functions here ignore most of what they are given. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,performance-no-int-to-ptr,clang-analyzer-unix.Malloc)

fake_card fake;

#define MAY_FAIL()                             \
    do {                                       \
        if (++fake.calls == fake.failing_call) \
            return fake.failure;               \
        if (fake.interfere)                    \
            AKIN_CUDA_TRY(fake.interfere());   \
    } while (0)

static void *make(size_t bytes) {
    fake.outstanding++;
    return memset(aligned_alloc(256, (bytes + 255) / 256 * 256), 0, bytes);
}

static CUresult unmake(void *object) {
    fake.outstanding--;
    free(object);
    return CUDA_SUCCESS;
}

static CUresult note(const char *what, CUstream stream) {
    MAY_FAIL();
    size_t at = strlen(fake.trace);
    snprintf(fake.trace + at, sizeof fake.trace - at, "%s%s%d", at ? " " : "", what,
             *(int *)stream);
    return CUDA_SUCCESS;
}

/* A call that can fail, and otherwise has that effect. */
#define CALL(name, effect, ...)         \
    static CUresult name(__VA_ARGS__) { \
        MAY_FAIL();                     \
        effect;                         \
        return CUDA_SUCCESS;            \
    }

#define DESTROY(name, type)             \
    static CUresult name(type object) { \
        return unmake((void *)object);  \
    }

// clang-format off
CALL(Init, (void)0, unsigned flags)
CALL(DriverGetVersion, *out = fake.version, int *out)
CALL(DeviceGetCount, *out = 1, int *out)
CALL(DeviceGet, *out = ordinal, CUdevice *out, int ordinal)
CALL(DeviceGetName, snprintf(out, (size_t)size, "fake card"), char *out, int size, CUdevice device)
CALL(DeviceGetUuid, memset(out, 0xAB, sizeof *out), CUuuid *out, CUdevice device)
CALL(MemPoolTrimTo, fake.trims++, CUmemoryPool pool, size_t kept)
CALL(MemHostRegister, fake.outstanding++, void *memory, size_t bytes, unsigned flags)
CALL(DeviceGetDevResource, out->sm.smCount = 132, CUdevice d, CUdevResource *out, CUdevResourceType type)
CALL(GreenCtxGetDevResource, out->sm.smCount = *(unsigned *)context,
     CUgreenCtx context, CUdevResource *out, CUdevResourceType type)
CALL(DevSmResourceSplitByCount, out->sm.smCount = (least + 7) / 8 * 8, CUdevResource *out, unsigned *count,
     const CUdevResource *whole, CUdevResource *rest, unsigned flags, unsigned least)
CALL(DevResourceGenerateDesc, *out = (CUdevResourceDesc)parts,
     CUdevResourceDesc *out, CUdevResource *parts, unsigned count)
CALL(GreenCtxCreate, *(unsigned *)(*out = make(sizeof(unsigned))) = ((CUdevResource *)part)->sm.smCount,
     CUgreenCtx *out, CUdevResourceDesc part, CUdevice device, unsigned flags)
CALL(DevicePrimaryCtxRetain, *out = (CUcontext)&fake; fake.outstanding++, CUcontext *out, CUdevice d)
CALL(CtxGetStreamPriorityRange, (*least = 0, *greatest = -5), int *least, int *greatest)
CALL(MemGetInfo, *left = *total = (size_t)1 << 30, size_t *left, size_t *total)
CALL(MemPoolCreate, (*out = make(1), fake.pool_limit = *akin_pool_max_size((CUmemPoolProps *)properties)),
     CUmemoryPool *out, const CUmemPoolProps *properties)
CALL(MemPoolSetAttribute, fake.pool_threshold = *(cuuint64_t *)value,
     CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
CALL(MemAllocFromPoolAsync, *out = (CUdeviceptr)make(bytes),
     CUdeviceptr *out, size_t bytes, CUmemoryPool pool, CUstream stream)
CALL(MemsetD8Async, (void)0, CUdeviceptr at, unsigned char value, size_t bytes, CUstream stream)
CALL(MemHostAlloc, *out = memset(make(bytes), 0xFF, bytes), void **out, size_t bytes, unsigned flags)
CALL(StreamSynchronize, (void)0, CUstream stream)
CALL(EventCreate, *out = make(1), CUevent *out, unsigned flags)
CALL(EventQuery, (void)0, CUevent event)
CALL(EventElapsedTime, *out = fake.milliseconds, float *out, CUevent began, CUevent ended)
CALL(ModuleLoadDataEx, *out = make(1),
     CUmodule *out, const void *image, unsigned count, CUjit_option *options, void **values)
CALL(FuncSetAttribute, (void)0, CUfunction function, CUfunction_attribute attribute, int value)
CALL(FuncGetAttribute, *out = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0,
     int *out, CUfunction_attribute attribute, CUfunction function)
CALL(OccupancyMaxActiveBlocksPerMultiprocessor, *out = 2048 / block,
     int *out, CUfunction function, int block, size_t shared_bytes)
CALL(StreamEndCapture, *out = make(1), CUstream stream, CUgraph *out)
CALL(GraphInstantiateWithFlags, *out = make(1), CUgraphExec *out, CUgraph g, unsigned long long flags)
DESTROY(MemPoolDestroy, CUmemoryPool)
DESTROY(GreenCtxDestroy, CUgreenCtx)
DESTROY(MemFreeHost, void *)
DESTROY(StreamDestroy, CUstream)
DESTROY(EventDestroy, CUevent)
DESTROY(ModuleUnload, CUmodule)
DESTROY(GraphDestroy, CUgraph)
DESTROY(GraphExecDestroy, CUgraphExec)
// clang-format on

static CUresult name_error(CUresult error, const char **out) {
    *out = "fake failure";
    return CUDA_SUCCESS;
}

static CUresult DeviceGetAttribute(int *out, CUdevice_attribute attribute, CUdevice device) {
    MAY_FAIL();
    *out = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? fake.capability / 10
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? fake.capability % 10
           : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT     ? 132
           : attribute == CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO ? 2
                                                                                    : 227 << 10;
    return CUDA_SUCCESS;
}

static CUresult DevicePrimaryCtxRelease(CUdevice device) {
    return unmake(NULL);
}

static CUresult CtxSetCurrent(CUcontext context) {
    return CUDA_SUCCESS;
}

static CUresult MemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    return CUDA_SUCCESS;
}

static CUresult MemFreeAsync(CUdeviceptr memory, CUstream stream) {
    return unmake((void *)memory);
}

static CUresult MemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    AKIN_CUDA_TRY(note("copy", stream));
    memcpy((void *)to, (void *)from, bytes);
    return CUDA_SUCCESS;
}

static CUresult MemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    AKIN_CUDA_TRY(note("in", stream));
    memcpy((void *)to, from, bytes);
    return CUDA_SUCCESS;
}

static CUresult MemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    AKIN_CUDA_TRY(note("out", stream));
    memcpy(to, (void *)from, bytes);
    return CUDA_SUCCESS;
}

static CUresult StreamCreateWithPriority(CUstream *out, unsigned flags, int priority) {
    MAY_FAIL();
    int *number = make(sizeof *number);
    *number = fake.streams;
    fake.priorities[fake.streams++] = priority;
    *out = (CUstream)number;
    return CUDA_SUCCESS;
}

static CUresult GreenCtxStreamCreate(CUstream *out, CUgreenCtx context, unsigned flags,
                                     int priority) {
    fake.multiprocessors[fake.streams] = *(unsigned *)context;
    return StreamCreateWithPriority(out, flags, priority);
}

static CUresult MemHostUnregister(void *memory) {
    return unmake(NULL);
}

static CUresult StreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    return note("wait", stream);
}

static CUresult EventRecord(CUevent event, CUstream stream) {
    return note("record", stream);
}

static CUresult StreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    return note("capture", stream);
}

static CUresult GraphLaunch(CUgraphExec graph, CUstream stream) {
    return note("graph", stream);
}

static CUresult ModuleGetFunction(CUfunction *out, CUmodule module, const char *name) {
    MAY_FAIL();
    *out = (CUfunction)name;
    bool missing = fake.missing_entry && strcmp(name, fake.missing_entry) == 0;
    return missing ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

static CUresult FuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult LaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                               void **extra) {
    return note((const char *)function, config->hStream);
}

#define GetErrorName name_error
#define GetErrorString name_error

const akin_driver *fake_driver(void) {
#define ENTRY(name, version) name,
    static const akin_driver driver = {AKIN_DRIVER_FUNCTIONS(ENTRY) AKIN_OPTIONAL_FUNCTIONS(ENTRY)
                                           AKIN_GREEN_FUNCTIONS(ENTRY)};
    fake = (fake_card){.capability = 90, .version = 13000};
    return &driver;
}
// NOLINTEND(misc-unused-parameters,performance-no-int-to-ptr,clang-analyzer-unix.Malloc)
