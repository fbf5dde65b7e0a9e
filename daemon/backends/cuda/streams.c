#include "daemon/backends/cuda/streams.h"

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

static void close_shares(const akin_streams *streams) {
    if (streams->background.context != streams->daemon.context)
        streams->driver->GreenCtxDestroy(streams->background.context);
    if (streams->daemon.context)
        streams->driver->GreenCtxDestroy(streams->daemon.context);
}

akin_status akin_streams_confine(akin_streams *streams, const akin_card *card,
                                 const akin_cuda_options *options, akin_error *err) {
    const akin_share all = {NULL, card->multiprocessors};
    *streams = (akin_streams){&card->driver, .daemon = all, .background = all};
    if (options->share == 100 && options->background_share == 100)
        return AKIN_OK;
    if (!card->driver.GreenCtxCreate)
        return akin_fail(err, AKIN_UNSUPPORTED, "the NVIDIA driver has no green contexts");
    CUresult result = narrow(card, &streams->daemon, options->share);
    streams->background = streams->daemon;
    if (result == CUDA_SUCCESS)
        result = narrow(card, &streams->background, options->background_share);
    if (result != CUDA_SUCCESS) {
        close_shares(streams);
        streams->daemon = streams->background = all;
    }
    return akin_cuda_check(&card->driver, result, "making a green context", err);
}

CUresult akin_streams_open(akin_streams *streams) {
    const akin_driver *cu = streams->driver;
    AKIN_CUDA_TRY(
        cu->CtxGetStreamPriorityRange(&streams->least_priority, &streams->greatest_priority));
    const int priorities[] = {
        [AKIN_PRIORITY_LOW] = streams->least_priority,
        [AKIN_PRIORITY_NORMAL] = (streams->least_priority + streams->greatest_priority) / 2,
        [AKIN_PRIORITY_HIGH] = streams->greatest_priority,
    };
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        akin_priority priority = akin_roles[role].priority;
        akin_share share = priority == AKIN_PRIORITY_LOW ? streams->background : streams->daemon;
        CUstream *stream = &streams->of[role];
        /* A quick chain, such as a search's, goes ahead of a long one. */
        int number = priorities[priority] -
                     (role == AKIN_ROLE_GRAPH && priorities[priority] > streams->greatest_priority);
        streams->multiprocessors[role] = share.multiprocessors;
        AKIN_CUDA_TRY(
            share.context
                ? cu->GreenCtxStreamCreate(stream, share.context, CU_STREAM_NON_BLOCKING, number)
                : cu->StreamCreateWithPriority(stream, CU_STREAM_NON_BLOCKING, number));
        AKIN_CUDA_TRY(cu->EventCreate(&streams->finished[role], CU_EVENT_DISABLE_TIMING));
    }
    return cu->EventCreate(&streams->handover, CU_EVENT_DISABLE_TIMING);
}

void akin_streams_close(akin_streams *streams) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        if (streams->of[role])
            streams->driver->StreamDestroy(streams->of[role]);
        if (streams->finished[role])
            streams->driver->EventDestroy(streams->finished[role]);
    }
    if (streams->handover)
        streams->driver->EventDestroy(streams->handover);
    close_shares(streams);
}

/* One event serves for all, because a wait refers to the record that came just before it. */
CUresult akin_streams_hand_over(const akin_streams *streams, akin_role from, akin_role to) {
    if (from == to)
        return CUDA_SUCCESS;
    AKIN_CUDA_TRY(streams->driver->EventRecord(streams->handover, streams->of[from]));
    return streams->driver->StreamWaitEvent(streams->of[to], streams->handover, 0);
}

CUresult akin_streams_drain(const akin_streams *streams) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (!akin_role_has_worker(role))
            AKIN_CUDA_TRY(streams->driver->StreamSynchronize(streams->of[role]));
    return CUDA_SUCCESS;
}
