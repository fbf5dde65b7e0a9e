#include "daemon/backends/cuda/pinning.h"

#include "protocol/common.h"

#include <sys/mman.h>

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
