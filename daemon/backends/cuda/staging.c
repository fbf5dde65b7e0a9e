#include "daemon/backends/cuda/staging.h"

#include "protocol/common.h"

enum { ALIGNMENT = 256 };

static size_t room_for(const akin_command *command) {
    const akin_copy *copy = &command->copy;
    return copy->pinned && copy->bytes > AKIN_SMALL_COPY ? 0
                                                         : akin_round_up(copy->bytes, ALIGNMENT);
}

static CUresult grow(akin_staging *staging, const akin_driver *driver, size_t needed) {
    size_t size = akin_round_up(akin_max(needed, staging->size * 3 / 2), AKIN_MIB);
    void *memory;
    AKIN_CUDA_TRY(driver->MemHostAlloc(&memory, size, 0));
    akin_staging_close(staging, driver);
    staging->memory = memory;
    staging->size = size;
    return CUDA_SUCCESS;
}

CUresult akin_staging_route(akin_staging *staging, const akin_driver *driver, const akin_plan *plan,
                            akin_plan *staged, bool *moved) {
    size_t needed = 0;
    for (size_t i = 0; i < plan->count; i++)
        needed += room_for(&plan->commands[i]);
    *moved = needed > staging->size;
    if (*moved)
        AKIN_CUDA_TRY(grow(staging, driver, needed));

    memcpy(staged, plan, offsetof(akin_plan, commands) + plan->count * sizeof *plan->commands);
    char *next = staging->memory;
    for (size_t i = 0; i < plan->count; i++) {
        akin_copy *copy = &staged->commands[i].copy, *relay = &staging->relays[i];
        size_t room = room_for(&plan->commands[i]);
        *relay = room ? *copy : (akin_copy){0};
        if (!room)
            continue;
        if (plan->commands[i].kind == AKIN_COPY_IN)
            copy->from = relay->to = next;
        else
            relay->from = copy->to = next;
        copy->pinned = true;
        next += room;
    }
    return CUDA_SUCCESS;
}

void akin_staging_fill(const akin_staging *staging, size_t command, size_t offset, size_t bytes) {
    const akin_copy *relay = &staging->relays[command];
    if (relay->bytes)
        memcpy((char *)relay->to + offset, (const char *)relay->from + offset, bytes);
}

void akin_staging_deliver(const akin_staging *staging, const akin_plan *staged) {
    for (size_t i = 0; i < staged->count; i++)
        if (staged->commands[i].kind == AKIN_COPY_OUT)
            akin_staging_fill(staging, i, 0, staging->relays[i].bytes);
}

void akin_staging_close(akin_staging *staging, const akin_driver *driver) {
    if (staging->memory)
        driver->MemFreeHost(staging->memory);
}
