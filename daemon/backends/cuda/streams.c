#include "daemon/backends/cuda/streams.h"

CUresult akin_streams_open(akin_streams *streams, const akin_card *card,
                           const akin_shares *shares) {
    const akin_driver *cu = streams->driver = &card->driver;
    AKIN_CUDA_TRY(
        cu->CtxGetStreamPriorityRange(&streams->least_priority, &streams->greatest_priority));
    const int priorities[] = {
        [AKIN_PRIORITY_LOW] = streams->least_priority,
        [AKIN_PRIORITY_NORMAL] = (streams->least_priority + streams->greatest_priority) / 2,
        [AKIN_PRIORITY_HIGH] = streams->greatest_priority,
    };
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        akin_priority priority = akin_role_priority(role);
        akin_share share = priority == AKIN_PRIORITY_LOW ? shares->background : shares->daemon;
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
