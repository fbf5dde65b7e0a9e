/* A stream for each role, at the role's priority, and the events that order work among them. */
#pragma once

#include "daemon/backends/cuda/card.h"
#include "daemon/backends/cuda/options.h"
#include "daemon/backends/plan.h"

/* A green context confines streams to some of the card's multiprocessors. It sets nothing aside:
 * other processes may use the same ones. */
typedef struct {
    CUgreenCtx context; /* NULL for the whole card. */
    int multiprocessors;
} akin_share;

typedef struct {
    const akin_driver *driver;
    akin_share daemon,
        background; /* The background share lies within the daemon's, or equals it. */
    CUstream of[AKIN_ROLE_COUNT];
    int multiprocessors[AKIN_ROLE_COUNT]; /* How many each stream may use. */
    CUevent finished[AKIN_ROLE_COUNT];    /* Follows the role's latest plan, on whichever stream. */
    CUevent handover;
    int least_priority, greatest_priority; /* In CUDA, the lower number is the more urgent. */
} akin_streams;

/* Call this first. After a failure, both shares are the whole card. */
akin_status akin_streams_confine(akin_streams *streams, const akin_card *card,
                                 const akin_cuda_options *options, akin_error *err);
/* Close them even after a failure. */
CUresult akin_streams_open(akin_streams *streams);
void akin_streams_close(akin_streams *streams);

/* Makes what comes next on `to` wait for what `from` has been given so far. */
CUresult akin_streams_hand_over(const akin_streams *streams, akin_role from, akin_role to);
/* Blocks until the engine's streams are idle. It skips the workers' streams, which use only their
 * own loans. */
CUresult akin_streams_drain(const akin_streams *streams);
