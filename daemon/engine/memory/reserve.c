#include "daemon/engine/memory/reserve.h"

enum { LIMIT_PER_RESERVE = 32 };

void akin_reserve_init(akin_reserve *reserve, const akin_backend *backend) {
    size_t pieces = backend->memory_limit / LIMIT_PER_RESERVE / AKIN_RESERVE_PIECE_BYTES;
    *reserve = (akin_reserve){
        .wanted = backend->ops->free_bytes ? akin_min(pieces, AKIN_MOST_RESERVE_PIECES) : 0};
}

void akin_reserve_refill(akin_reserve *reserve, akin_backend *backend) {
    while (reserve->count < reserve->wanted &&
           backend->ops->free_bytes(backend) >= AKIN_RESERVE_PIECE_BYTES &&
           backend->ops->allocate(backend, AKIN_ROLE_UPLOAD, AKIN_RESERVE_PIECE_BYTES,
                                  &reserve->pieces[reserve->count], NULL) == AKIN_OK)
        reserve->count++;
}

bool akin_reserve_spend(akin_reserve *reserve, akin_backend *backend, size_t keep) {
    if (reserve->count <= keep)
        return false;
    backend->ops->release(backend, reserve->pieces[--reserve->count], AKIN_RESERVE_PIECE_BYTES);
    return true;
}
