/* A little of the card's memory that is held back for the time when another process has taken all
 * the rest. Moving rows to the host needs some room before it frees any, and so does a request's
 * scratch. The reserve does not count against the memory limit. Engine thread only. */
#pragma once

#include "daemon/backends/backend.h"
#include "protocol/common.h"

#define AKIN_RESERVE_PIECE_BYTES (16 * AKIN_MIB)
enum { AKIN_MOST_RESERVE_PIECES = 8 };

typedef struct {
    void *pieces[AKIN_MOST_RESERVE_PIECES];
    size_t count, wanted;
} akin_reserve;

/* The reserve starts empty. It wants no pieces on a back end whose memory is the host's. */
void akin_reserve_init(akin_reserve *reserve, const akin_backend *backend);
/* Takes the pieces that it lacks, as far as the card has them to spare. The upload role must have
 * no plan running. */
void akin_reserve_refill(akin_reserve *reserve, akin_backend *backend);
/* Frees one piece, unless there are only `keep`. Returns whether it did. */
bool akin_reserve_spend(akin_reserve *reserve, akin_backend *backend, size_t keep);
