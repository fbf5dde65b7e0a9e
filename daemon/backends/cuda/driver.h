/* The CUDA driver, loaded at run time, as a table of functions. Tests fill it with their own. */
#pragma once

#include "daemon/backends/cuda/newer_api.h"
#include "protocol/error.h"

/* Each is asked for at the version of its typedef: the same name may mean another signature at
 * another version, and dlsym would find the oldest. */
#define AKIN_DRIVER_FUNCTIONS(X)                       \
    X(Init, 2000)                                      \
    X(DriverGetVersion, 2020)                          \
    X(GetErrorName, 6000)                              \
    X(GetErrorString, 6000)                            \
    X(DeviceGetCount, 2000)                            \
    X(DeviceGet, 2000)                                 \
    X(DeviceGetName, 2000)                             \
    X(DeviceGetUuid, 11040)                            \
    X(DeviceGetAttribute, 2000)                        \
    X(DevicePrimaryCtxRetain, 7000)                    \
    X(DevicePrimaryCtxRelease, 11000)                  \
    X(CtxSetCurrent, 4000)                             \
    X(CtxGetStreamPriorityRange, 5050)                 \
    X(MemGetInfo, 3020)                                \
    X(MemPoolCreate, 11020)                            \
    X(MemPoolDestroy, 11020)                           \
    X(MemPoolTrimTo, 11020)                            \
    X(MemPoolSetAttribute, 11020)                      \
    X(MemPoolGetAttribute, 11020)                      \
    X(MemAllocFromPoolAsync, 11020)                    \
    X(MemFreeAsync, 11020)                             \
    X(MemsetD8Async, 3020)                             \
    X(MemHostAlloc, 2020)                              \
    X(MemFreeHost, 2000)                               \
    X(MemHostRegister, 6050)                           \
    X(MemHostUnregister, 4000)                         \
    X(MemcpyAsync, 4000)                               \
    X(MemcpyHtoDAsync, 3020)                           \
    X(MemcpyDtoHAsync, 3020)                           \
    X(StreamCreateWithPriority, 5050)                  \
    X(StreamDestroy, 4000)                             \
    X(StreamSynchronize, 2000)                         \
    X(StreamWaitEvent, 3020)                           \
    X(StreamBeginCapture, 10010)                       \
    X(StreamEndCapture, 10000)                         \
    X(EventCreate, 2000)                               \
    X(EventDestroy, 4000)                              \
    X(EventRecord, 2000)                               \
    X(EventQuery, 2000)                                \
    X(EventElapsedTime, 2000)                          \
    X(ModuleLoadDataEx, 2010)                          \
    X(ModuleUnload, 2000)                              \
    X(ModuleGetFunction, 2000)                         \
    X(FuncSetAttribute, 9000)                          \
    X(FuncGetAttribute, 2020)                          \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
    X(LaunchKernelEx, 11060)                           \
    X(GraphInstantiateWithFlags, 11040)                \
    X(GraphLaunch, 10000)                              \
    X(GraphDestroy, 10000)                             \
    X(GraphExecDestroy, 10000)

/* Functions that came after CUDA 12.0. Each is NULL if the driver lacks it. */
#define AKIN_OPTIONAL_FUNCTIONS(X) X(FuncGetParamInfo, 12040)

/* Green contexts need all of these, so all are NULL where the driver lacks one. */
#define AKIN_GREEN_FUNCTIONS(X)         \
    X(DeviceGetDevResource, 12040)      \
    X(GreenCtxGetDevResource, 12040)    \
    X(DevSmResourceSplitByCount, 12040) \
    X(DevResourceGenerateDesc, 12040)   \
    X(GreenCtxCreate, 12040)            \
    X(GreenCtxDestroy, 12040)           \
    X(GreenCtxStreamCreate, 12050)

typedef struct akin_driver {
#define AKIN_DRIVER_MEMBER(name, version) PFN_cu##name##_v##version name;
    AKIN_DRIVER_FUNCTIONS(AKIN_DRIVER_MEMBER)
    AKIN_OPTIONAL_FUNCTIONS(AKIN_DRIVER_MEMBER)
    AKIN_GREEN_FUNCTIONS(AKIN_DRIVER_MEMBER)
} akin_driver;

/* The library stays loaded: it has threads and exit handlers of its own. */
akin_status akin_driver_load(akin_driver *driver, akin_error *err);
/* Fills the table through the driver's cuGetProcAddress, which is NULL before CUDA 12. */
akin_status akin_driver_bind(PFN_cuGetProcAddress_v12000 find, akin_driver *driver,
                             akin_error *err);

/* Classifies a failure, and words it as "DOING: the driver's text (its name); the cure". A sticky
 * failure has ended all GPU work in this process. */
typedef struct {
    akin_status status;
    bool sticky;
    const char *cure;
} akin_cuda_failure;

akin_cuda_failure akin_cuda_classify(CUresult result);
akin_status akin_cuda_fail(const akin_driver *driver, CUresult result, const char *doing,
                           akin_error *err);

/* Returns from a function that returns CUresult if `call` fails. */
#define AKIN_CUDA_TRY(call)         \
    do {                            \
        CUresult tried_ = (call);   \
        if (tried_ != CUDA_SUCCESS) \
            return tried_;          \
    } while (0)

static inline akin_status akin_cuda_check(const akin_driver *driver, CUresult result,
                                          const char *doing, akin_error *err) {
    return result == CUDA_SUCCESS ? AKIN_OK : akin_cuda_fail(driver, result, doing, err);
}
