#include "daemon/backends/cuda/shares.h"

/* The driver rounds the count up, on Hopper to a multiple of 8. */
static CUresult narrow(const akin_card *card, akin_share *share, size_t percent) {
    const akin_driver *cu = &card->driver;
    size_t wanted = (size_t)card->multiprocessors * percent / 100;
    if (wanted >= (size_t)share->multiprocessors)
        return CUDA_SUCCESS;
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx context;
    unsigned parts = 1;
    AKIN_CUDA_TRY(share->context
                      ? cu->GreenCtxGetDevResource(share->context, &whole, CU_DEV_RESOURCE_TYPE_SM)
                      : cu->DeviceGetDevResource(card->device, &whole, CU_DEV_RESOURCE_TYPE_SM));
    AKIN_CUDA_TRY(cu->DevSmResourceSplitByCount(&part, &parts, &whole, NULL, 0, (unsigned)wanted));
    if (parts == 0)
        return CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION;
    AKIN_CUDA_TRY(cu->DevResourceGenerateDesc(&description, &part, 1));
    AKIN_CUDA_TRY(
        cu->GreenCtxCreate(&context, description, card->device, CU_GREEN_CTX_DEFAULT_STREAM));
    *share = (akin_share){context, (int)part.sm.smCount};
    return CUDA_SUCCESS;
}

akin_status akin_shares_open(akin_shares *shares, const akin_card *card,
                             const akin_cuda_options *options, akin_error *err) {
    const akin_share all = {NULL, card->multiprocessors};
    const akin_shares unconfined = *shares = (akin_shares){&card->driver, all, all};
    if (options->share == 100 && options->background_share == 100)
        return AKIN_OK;
    if (!card->driver.GreenCtxCreate)
        return akin_fail(err, AKIN_UNSUPPORTED, "the NVIDIA driver has no green contexts");
    CUresult result = narrow(card, &shares->daemon, options->share);
    shares->background = shares->daemon;
    if (result == CUDA_SUCCESS)
        result = narrow(card, &shares->background, options->background_share);
    if (result != CUDA_SUCCESS) {
        akin_shares_close(shares);
        *shares = unconfined;
    }
    return akin_cuda_check(&card->driver, result, "making a green context", err);
}

void akin_shares_close(akin_shares *shares) {
    if (shares->background.context != shares->daemon.context)
        shares->driver->GreenCtxDestroy(shares->background.context);
    if (shares->daemon.context)
        shares->driver->GreenCtxDestroy(shares->daemon.context);
}
