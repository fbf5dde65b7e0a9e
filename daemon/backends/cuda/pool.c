#include "daemon/backends/cuda/pool.h"

#include "protocol/common.h"

#define GROWTH_STEP (32 * AKIN_MIB) /* The driver grows a pool in steps of this size. */

CUresult akin_device_pool_open(akin_device_pool *pool, const akin_card *card, size_t start,
                               size_t keep, size_t limit, CUstream stream) {
    const akin_driver *cu = pool->driver = &card->driver;
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = card->device},
    };
    /* The engine holds collections to the limit. The margin is for fragments and overdrafts. */
    if (card->driver_version >= AKIN_FIRST_DRIVER_WITH_POOL_LIMITS)
        *akin_pool_max_size(&properties) =
            akin_round_up(limit + limit / 32, GROWTH_STEP) + 2 * GROWTH_STEP;
    AKIN_CUDA_TRY(cu->MemPoolCreate(&pool->handle, &properties));
    cuuint64_t threshold = akin_max(start, keep);
    AKIN_CUDA_TRY(
        cu->MemPoolSetAttribute(pool->handle, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    if (start == 0)
        return CUDA_SUCCESS;
    void *first;
    AKIN_CUDA_TRY(akin_device_pool_take(pool, akin_min(start, limit), stream, &first));
    return akin_device_pool_give_back(pool, first, stream);
}

void akin_device_pool_close(akin_device_pool *pool) {
    if (pool->handle)
        pool->driver->MemPoolDestroy(pool->handle);
}

CUresult akin_device_pool_take(const akin_device_pool *pool, size_t bytes, CUstream stream,
                               void **out) {
    const akin_driver *cu = pool->driver;
    CUdeviceptr memory;
    AKIN_CUDA_TRY(cu->MemAllocFromPoolAsync(&memory, bytes, pool->handle, stream));
    CUresult result = cu->MemsetD8Async(memory, 0, bytes, stream);
    if (result == CUDA_SUCCESS)
        result = cu->StreamSynchronize(stream);
    if (result == CUDA_SUCCESS)
        *out = (void *)memory; // NOLINT(performance-no-int-to-ptr): addresses are unified.
    else
        cu->MemFreeAsync(memory, stream);
    return result;
}

CUresult akin_device_pool_give_back(const akin_device_pool *pool, void *memory, CUstream stream) {
    AKIN_CUDA_TRY(pool->driver->MemFreeAsync((CUdeviceptr)memory, stream));
    /* This is also when the pool hands back what it holds beyond its threshold. */
    return pool->driver->StreamSynchronize(stream);
}

CUresult akin_device_pool_trim(const akin_device_pool *pool) {
    return pool->driver->MemPoolTrimTo(pool->handle, 0);
}

size_t akin_device_pool_reserved(const akin_device_pool *pool) {
    cuuint64_t bytes = 0;
    pool->driver->MemPoolGetAttribute(pool->handle, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes);
    return bytes;
}
