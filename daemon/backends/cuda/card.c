#include "daemon/backends/cuda/card.h"

#include "daemon/util/log.h"

static CUresult describe(akin_card *card, int ordinal, int *has_pools) {
    const akin_driver *cu = &card->driver;
    int major, minor;
    AKIN_CUDA_TRY(cu->DriverGetVersion(&card->driver_version));
    AKIN_CUDA_TRY(cu->DeviceGet(&card->device, ordinal));
    AKIN_CUDA_TRY(cu->DeviceGetName(card->name, sizeof card->name, card->device));
    AKIN_CUDA_TRY(cu->DeviceGetUuid(&card->uuid, card->device));
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } wanted[] = {
        {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&card->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&card->shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {&card->float64_slowness, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
        {&card->shares_addresses, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM},
        {has_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED},
    };
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        AKIN_CUDA_TRY(cu->DeviceGetAttribute(wanted[i].value, wanted[i].attribute, card->device));
    card->capability = 10 * major + minor;
    return CUDA_SUCCESS;
}

static CUresult enter(akin_card *card) {
    const akin_driver *cu = &card->driver;
    AKIN_CUDA_TRY(cu->DevicePrimaryCtxRetain(&card->context, card->device));
    AKIN_CUDA_TRY(cu->CtxSetCurrent(card->context));
    return cu->MemGetInfo(&card->free_bytes, &card->total_bytes);
}

akin_status akin_card_open(akin_card *card, size_t ordinal, akin_error *err) {
    const akin_driver *cu = &card->driver;
    int count = 0, has_pools = 0;
    card->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    AKIN_TRY(akin_cuda_check(cu, cu->Init(0), "starting the NVIDIA driver", err));
    AKIN_TRY(akin_cuda_check(cu, cu->DeviceGetCount(&count), "counting the cards", err));
    if (ordinal >= (size_t)count)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "cuda.device is %zu, but CUDA sees %d card%s, numbered from 0", ordinal,
                         count, count == 1 ? "" : "s");
    AKIN_TRY(akin_cuda_check(cu, describe(card, (int)ordinal, &has_pools), "asking the card", err));
    if (card->driver_version / 1000 < CUDA_VERSION / 1000)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "the NVIDIA driver is for CUDA %d, but akind was built with CUDA %d; "
                         "update the driver, or build with an older toolkit",
                         card->driver_version / 1000, CUDA_VERSION / 1000);
    if (!has_pools)
        return akin_fail(err, AKIN_UNSUPPORTED, "the driver offers no memory pools on the %s",
                         card->name);
    return akin_cuda_check(cu, enter(card), "making a context on the card", err);
}

void akin_card_close(akin_card *card) {
    if (card->context)
        card->driver.DevicePrimaryCtxRelease(card->device);
}

akin_status akin_card_check_usable(const akin_card *card, akin_error *err) {
    if (!*card->lost)
        return AKIN_OK;
    return akin_fail(err, AKIN_DEVICE, "the GPU has faulted while %s", card->fault.message);
}

akin_status akin_card_require(akin_card *card, CUresult result, const char *doing,
                              akin_error *err) {
    if (result == CUDA_SUCCESS)
        return AKIN_OK;
    pthread_mutex_lock(&card->lock);
    if (!*card->lost) {
        akin_cuda_fail(&card->driver, result, doing, &card->fault);
        akin_log_event(AKIN_LOG_ERROR, (akin_event){"gpu_fault", .error = AKIN_DEVICE}, "%s",
                       card->fault.message);
        *card->lost = true;
    }
    pthread_mutex_unlock(&card->lock);
    return akin_card_check_usable(card, err);
}

akin_status akin_card_check(akin_card *card, CUresult result, const char *doing, akin_error *err) {
    if (akin_cuda_classify(result).sticky)
        return akin_card_require(card, result, doing, err);
    return akin_cuda_check(&card->driver, result, doing, err);
}
