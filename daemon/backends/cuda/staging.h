/* Host memory as the card sees it. A client's buffer is pinned, and then copied directly. While the
 * driver pins or unpins, it launches nothing, so a large buffer is pinned in pieces, and no copy
 * may reach across two of them. Other memory passes through a role's pinned staging memory, because
 * a copy to or from pageable memory would block the engine's thread. */
#pragma once

#include "daemon/backends/cuda/driver.h"
#include "daemon/backends/plan.h"

/* Returns up to `most` bytes of a copy from `at` on, within one piece. */
akin_copy akin_next_piece(const akin_copy *copy, size_t at, size_t most);
CUresult akin_enqueue_piece(const akin_driver *driver, const akin_copy *piece, CUstream stream);

/* Pins all of the memory or none of it. */
bool akin_pin(const akin_driver *driver, char *memory, size_t bytes);
void akin_unpin(const akin_driver *driver, char *memory, size_t bytes);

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
