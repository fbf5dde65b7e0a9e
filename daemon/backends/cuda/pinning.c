#include "daemon/backends/cuda/pinning.h"

#include "protocol/common.h"

#include <sys/mman.h>

#define PIECE_BYTES (32 * AKIN_MIB)

size_t akin_first_piece(const void *memory, size_t bytes) {
    return akin_min(bytes, PIECE_BYTES - (uintptr_t)memory % PIECE_BYTES);
}

bool akin_pin(const akin_driver *driver, char *memory, size_t bytes) {
    for (size_t at = 0, piece; at < bytes; at += piece) {
        piece = akin_first_piece(memory + at, bytes - at);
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
    for (size_t at = 0; at < bytes; at += akin_first_piece(memory + at, bytes - at))
        driver->MemHostUnregister(memory + at);
}
