/* What a test and akind-rigged share, in the file that $AKIN_FAULT_STATE names. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    INJECT_NOTHING,
    INJECT_FAIL_OWN_ALLOCATION, /* Also the start of a thread. */
    INJECT_FAIL_ANY_ALLOCATION, /* SQLite's too. */
    INJECT_FAIL_DRIVER_CALL,    /* For want of memory. */
    INJECT_FAULT_DRIVER_CALL,   /* As do all that follow. */
    INJECT_ILLEGAL_ACCESS,      /* In a search's kernel. */
    INJECT_HANG_KERNEL,
    INJECT_HANG_DRIVER, /* A launch never returns. */
} fault_kind;

typedef struct {
    bool emulates; /* The card is one that runs the CPU's kernels. Else it is real, if there is one.
                    */
    _Atomic fault_kind fault;
    atomic_long countdown; /* The call that takes this to 0 gets the fault. */
    /* Of the emulated card's EMULATED_CARD_BYTES: what the daemon holds, and what another process
     * does.
     */
    atomic_size_t daemons_bytes, neighbours_bytes;
} fault_state;

#define EMULATED_CARD_BYTES ((size_t)4 << 30)

/* In the daemon. */
extern fault_state *shared_faults;

static inline bool should_inject(fault_kind fault) {
    return shared_faults && shared_faults->fault == fault && --shared_faults->countdown == 0;
}
