/* What this process may use of the machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

size_t akin_host_processors(void);
size_t akin_descriptor_limit(void);
/* Physical memory, or the limit of the process's control group if that is lower. */
size_t akin_host_memory(void);
void akin_host_processor_name(char *name, size_t capacity);

/* The defaults of the limits on main memory. Together they make 90% of it, since the daemon's size
 * may pass their sum by a tenth. */
typedef struct {
    size_t rows; /* memory.limit on the CPU, and memory.host_limit on a GPU. */
    size_t attributes, requests, buffers;
} akin_memory_shares;

akin_memory_shares akin_share_memory(size_t memory, bool has_card);

static inline akin_memory_shares akin_host_shares(bool has_card) {
    return akin_share_memory(akin_host_memory(), has_card);
}
