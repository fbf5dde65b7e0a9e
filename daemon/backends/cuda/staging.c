#include "daemon/backends/cuda/staging.h"

#include "protocol/common.h"

#include <sys/mman.h>

enum { ALIGNMENT = 256 };
/* The card fetches one chunk while the next is being staged. */
#define CHUNK_BYTES AKIN_MIB
#define PIECE_BYTES (32 * AKIN_MIB)

static size_t first_piece(const void *memory, size_t bytes) {
    return akin_min(bytes, PIECE_BYTES - (uintptr_t)memory % PIECE_BYTES);
}

akin_copy akin_next_piece(const akin_copy *copy, size_t at, size_t most) {
    const char *host = akin_address(akin_host_side(copy));
    return akin_copy_part(copy, at, first_piece(host + at, akin_min(copy->bytes - at, most)));
}

CUresult akin_enqueue_piece(const akin_driver *driver, const akin_copy *piece, CUstream stream) {
    void *to = akin_address(piece->to), *from = akin_address(piece->from);
    return akin_is_upload(piece)
               ? driver->MemcpyHtoDAsync((CUdeviceptr)to, from, piece->bytes, stream)
               : driver->MemcpyDtoHAsync(to, (CUdeviceptr)from, piece->bytes, stream);
}

bool akin_pin(const akin_driver *driver, char *memory, size_t bytes) {
    for (size_t at = 0, piece; at < bytes; at += piece) {
        piece = first_piece(memory + at, bytes - at);
#ifdef MADV_POPULATE_WRITE
        /* Otherwise the driver would fault the pages in, which takes far longer than pinning
         * them. */
        madvise(memory + at, piece, MADV_POPULATE_WRITE);
#endif
        if (driver->MemHostRegister(memory + at, piece, 0) != CUDA_SUCCESS) {
            akin_unpin(driver, memory, at);
            return false;
        }
    }
    return true;
}

void akin_unpin(const akin_driver *driver, char *memory, size_t bytes) {
    for (size_t at = 0; at < bytes; at += first_piece(memory + at, bytes - at))
        driver->MemHostUnregister(memory + at);
}

static size_t room_for(const akin_command *command) {
    const akin_copy *copy = &command->copy;
    bool is_direct =
        akin_host_side(copy).space == AKIN_SPACE_PINNED && copy->bytes > AKIN_SMALL_COPY;
    return is_direct ? 0 : akin_round_up(copy->bytes, ALIGNMENT);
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
    akin_buffer_ref next = {AKIN_SPACE_PINNED, staging->memory, 0};
    for (size_t i = 0; i < plan->count; i++) {
        akin_copy *copy = &staged->commands[i].copy, *relay = &staging->relays[i];
        size_t room = room_for(&plan->commands[i]);
        *relay = room ? *copy : (akin_copy){0};
        if (!room)
            continue;
        if (akin_is_upload(copy))
            copy->from = relay->to = next;
        else
            relay->from = copy->to = next;
        next.offset += room;
    }
    return CUDA_SUCCESS;
}

CUresult akin_staging_enqueue(const akin_staging *staging, const akin_driver *driver,
                              const akin_plan *staged, size_t command, CUstream stream) {
    const akin_copy *copy = &staged->commands[command].copy, *relay = &staging->relays[command];
    size_t chunk = akin_is_upload(copy) ? CHUNK_BYTES : SIZE_MAX;
    for (size_t at = 0; at < copy->bytes;) {
        akin_copy piece = relay->bytes ? akin_copy_part(copy, at, akin_min(chunk, copy->bytes - at))
                                       : akin_next_piece(copy, at, SIZE_MAX);
        if (relay->bytes && akin_is_upload(copy))
            akin_copy_by_host(akin_copy_part(relay, at, piece.bytes));
        AKIN_CUDA_TRY(akin_enqueue_piece(driver, &piece, stream));
        at += piece.bytes;
    }
    return CUDA_SUCCESS;
}

void akin_staging_fill(const akin_staging *staging, const akin_plan *staged, size_t command) {
    if (akin_is_upload(&staged->commands[command].copy))
        akin_copy_by_host(staging->relays[command]);
}

void akin_staging_deliver(const akin_staging *staging, const akin_plan *staged) {
    for (size_t i = 0; i < staged->count; i++)
        if (!akin_is_upload(&staged->commands[i].copy))
            akin_copy_by_host(staging->relays[i]);
}

void akin_staging_close(akin_staging *staging, const akin_driver *driver) {
    if (staging->memory)
        driver->MemFreeHost(staging->memory);
}
