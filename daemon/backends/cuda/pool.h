/* The one pool that all device memory comes from. */
#pragma once

#include "daemon/backends/cuda/card.h"

typedef struct {
    const akin_driver *driver;
    CUmemoryPool handle;
} akin_device_pool;

/* Takes `start` bytes from the card at once, keeps up to `keep` when they are not in use, and never
 * grows far past `limit`. Close it even after a failure. */
CUresult akin_device_pool_open(akin_device_pool *pool, const akin_card *card, size_t start,
                               size_t keep, size_t limit, CUstream stream);
void akin_device_pool_close(akin_device_pool *pool);

/* Memory comes zeroed. Both wait for `stream`, so that their effect holds on every stream. */
CUresult akin_device_pool_take(const akin_device_pool *pool, size_t bytes, CUstream stream,
                               void **out);
CUresult akin_device_pool_give_back(const akin_device_pool *pool, void *memory, CUstream stream);

CUresult akin_device_pool_trim(const akin_device_pool *pool);
size_t akin_device_pool_reserved(const akin_device_pool *pool);
