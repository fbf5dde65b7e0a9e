/* What akin uses of CUDA 12.1 to 12.5, declared for the toolkits whose headers lack it. So the
 * driver alone decides what a daemon can do, whichever toolkit has built it. */
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

/* From 12.2 on, a pool's properties have maxSize where their reserved bytes began. Older drivers
 * want those bytes to be zero. */
enum { AKIN_FIRST_DRIVER_WITH_POOL_LIMITS = 12020 };

static inline size_t *akin_pool_max_size(CUmemPoolProps *properties) {
#if CUDA_VERSION < 12020
    return (size_t *)(void *)properties->reserved;
#else
    return &properties->maxSize;
#endif
}

#if CUDA_VERSION < 12040
typedef struct CUgreenCtx_st *CUgreenCtx;
typedef struct CUdevResourceDesc_st *CUdevResourceDesc;
typedef enum { CU_DEV_RESOURCE_TYPE_SM = 1 } CUdevResourceType;
enum { CU_GREEN_CTX_DEFAULT_STREAM = 1 };
#define CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION ((CUresult)915)

typedef struct {
    CUdevResourceType type;
    char drivers_own[92];
    struct {
        unsigned smCount;
        char later_members[44];
    } sm;
} CUdevResource;

typedef CUresult (*PFN_cuFuncGetParamInfo_v12040)(CUfunction, size_t, size_t *, size_t *);
typedef CUresult (*PFN_cuDeviceGetDevResource_v12040)(CUdevice, CUdevResource *, CUdevResourceType);
typedef CUresult (*PFN_cuGreenCtxGetDevResource_v12040)(CUgreenCtx, CUdevResource *,
                                                        CUdevResourceType);
typedef CUresult (*PFN_cuDevSmResourceSplitByCount_v12040)(CUdevResource *, unsigned *,
                                                           const CUdevResource *, CUdevResource *,
                                                           unsigned, unsigned);
typedef CUresult (*PFN_cuDevResourceGenerateDesc_v12040)(CUdevResourceDesc *, CUdevResource *,
                                                         unsigned);
typedef CUresult (*PFN_cuGreenCtxCreate_v12040)(CUgreenCtx *, CUdevResourceDesc, CUdevice,
                                                unsigned);
typedef CUresult (*PFN_cuGreenCtxDestroy_v12040)(CUgreenCtx);
#endif

#if CUDA_VERSION < 12050
typedef CUresult (*PFN_cuGreenCtxStreamCreate_v12050)(CUstream *, CUgreenCtx, unsigned, int);
#endif
