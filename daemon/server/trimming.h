/* Keeps what malloc holds close to what the limits count. Left alone, it keeps freed memory in the
 * arena of each thread that took it, so the daemon's size would be the sum of their peaks. */
#pragma once

#include "daemon/request/service.h"

typedef struct {
    akin_service *service;
    size_t peak; /* The most memory that was counted since the last trim. */
    bool is_trimming;
    akin_task trim;
} akin_trimmer;

/* Makes malloc map blocks that are large beside the limit on their own, so that freeing one returns
 * it to the system at once. */
void akin_configure_malloc(size_t request_memory);
/* Call it once in each turn of the loop. When much has been freed, a worker gives that back. */
void akin_trimmer_check(akin_trimmer *trimmer);
