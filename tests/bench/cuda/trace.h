/* A driver that puts two events around each copy and kernel, and times its own calls. */
#pragma once

#include "daemon/backends/cuda/driver.h"

/* Seconds in which the card did each, however many at once. */
typedef struct {
    double copying, computing, both;
    double two_streams;        /* Seconds in which two streams had work at once. */
    double launch, allocation; /* The median call, on the host. */
} trace_summary;

akin_status trace_driver(akin_driver *out, akin_error *err);
/* Call these two while the card is idle. */
void trace_begin(void);
trace_summary trace_end(void);

/* Of the last trace: its kernels and copies in the order in which they first ran, and then NULL. */
const char *trace_name(size_t nth);
double trace_seconds_of(const char *name);
