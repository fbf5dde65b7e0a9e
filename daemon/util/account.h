/* Counts the memory that requests take against limits.request_memory.
 *
 * Accounts form a tree of three levels: the daemon's, one for each connection, and one for each
 * request. What is added to one is added to those above it. Any thread may use them. */
#pragma once

#include "protocol/common.h"
#include "protocol/error.h"

#include <stdatomic.h>

/* Bytes that a connection may hold even when other connections have spent all request memory. */
#define AKIN_CONNECTION_MINIMUM (32 * AKIN_KIB)

typedef struct akin_account {
    struct akin_account *parent; /* NULL in the daemon's account. */
    /* The bytes in use are the sum of these, modulo SIZE_MAX + 1. Only the loop's thread writes the
     * first, so a small request needs no locked instruction. */
    atomic_size_t by_loop, by_others;
    atomic_size_t limit; /* Set only in the daemon's account. */
} akin_account;

/* Makes the calling thread the one that writes `by_loop`. At most one thread may call it. */
void akin_account_claim_for_loop(void);

/* Another thread may read between two changes that cancel out, and so find a sum below 0. */
static inline size_t akin_account_used(const akin_account *account) {
    size_t used = account->by_loop;
    used += account->by_others;
    return used > SIZE_MAX / 2 ? 0 : used;
}

/* Counts memory that has been taken already, so the limit cannot refuse it. */
void akin_account_add(akin_account *account, size_t bytes);
void akin_account_release(akin_account *account, size_t bytes);

/* Whether a connection may take `more` bytes, for a request that needs `whole` bytes in all. */
akin_status akin_account_check(const akin_account *connection, size_t more, size_t whole,
                               akin_error *err);
/* Counts memory that a request is about to take, or refuses it. */
akin_status akin_account_reserve(akin_account *request, size_t bytes, akin_error *err);

/* Whether over half of the daemon's limit is in use, so that clients who stall must give way. */
static inline bool akin_account_is_low(const akin_account *daemon) {
    return akin_account_used(daemon) > daemon->limit / 2;
}
