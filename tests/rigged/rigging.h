/* What a test and akind-rigged share, in the file that $AKIN_RIGGING names. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    RIG_FAIL_NOTHING,
    RIG_FAIL_OWN_ALLOCATION, /* Also the start of a thread. */
    RIG_FAIL_ANY_ALLOCATION, /* SQLite's too. */
    RIG_FAIL_DRIVER_CALL,    /* For want of memory. */
    RIG_FAULT_DRIVER_CALL,   /* As do all that follow. */
    RIG_ILLEGAL_ACCESS,      /* In a search's kernel. */
    RIG_HANG_KERNEL,
    RIG_HANG_DRIVER, /* A launch never returns. */
} rig_mishap;

typedef struct {
    bool emulates; /* The card is one that runs the CPU's kernels. Else it is real, if there is one.
                    */
    _Atomic rig_mishap mishap;
    atomic_long countdown; /* It befalls the chance that takes this to 0. */
    /* Of the emulated card's RIG_CARD_BYTES: what the daemon holds, and what another process does.
     */
    atomic_size_t daemons_bytes, neighbours_bytes;
} rigging;

#define RIG_CARD_BYTES ((size_t)4 << 30)

/* In the daemon. */
extern rigging *rig_shared;

static inline bool rig_strikes(rig_mishap mishap) {
    return rig_shared && rig_shared->mishap == mishap && --rig_shared->countdown == 0;
}
