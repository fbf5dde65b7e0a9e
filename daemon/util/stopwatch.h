/* Divides a request's time among the phases that it goes through, for the log of slow requests.
 * Only the loop's thread uses it. */
#pragma once

#include "protocol/common.h"

typedef enum {
    AKIN_PHASE_QUEUED, /* It is parsed, or waits behind its connection's earlier requests. */
    AKIN_PHASE_FILTER,
    AKIN_PHASE_WORK,
    AKIN_PHASE_COMMIT, /* Its changes are applied and encoded, with those of its group. */
    AKIN_PHASE_DISK,
    AKIN_PHASE_CLIENT, /* It waits for the client to read a part of the reply. */
    AKIN_PHASES,
} akin_phase;

typedef struct {
    akin_phase phase;
    double since;
    double seconds[AKIN_PHASES];
} akin_stopwatch;

/* Ends the current phase at that time of akin_now, and begins another. */
static inline void akin_stopwatch_switch(akin_stopwatch *watch, akin_phase phase, double time) {
    watch->seconds[watch->phase] += time - watch->since;
    watch->phase = phase;
    watch->since = time;
}
