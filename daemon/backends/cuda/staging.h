/* A role's pinned memory, through which its plan's other host memory passes. A copy to or from
 * pageable memory would block the engine's thread. */
#pragma once

#include "daemon/backends/cuda/driver.h"
#include "daemon/backends/plan.h"

typedef struct {
    char *memory;
    size_t size;
    /* For each command of the plan, the host-side copy that goes with it, or 0 bytes. */
    akin_copy relays[AKIN_PLAN_COMMANDS];
} akin_staging;

/* Copies `plan` to `staged`, and redirects to staging memory each copy that needs it. Sets *moved
 * if the staging memory had to grow, and so has a new address. */
CUresult akin_staging_route(akin_staging *staging, const akin_driver *driver, const akin_plan *plan,
                            akin_plan *staged, bool *moved);
/* Enqueues a command's copy, and stages its input on the way. */
CUresult akin_staging_enqueue(const akin_staging *staging, const akin_driver *driver,
                              const akin_plan *staged, size_t command, CUstream stream);
/* Only stages a command's input, if it has any, for a graph or a kernel to copy. */
void akin_staging_fill(const akin_staging *staging, const akin_plan *staged, size_t command);
/* Copies results out of staging, after the staged plan has finished. */
void akin_staging_deliver(const akin_staging *staging, const akin_plan *staged);
void akin_staging_close(akin_staging *staging, const akin_driver *driver);

/* Up to this size even pinned memory is staged, so that the staged plan is the same each time. */
#define AKIN_SMALL_COPY ((size_t)64 << 10)
