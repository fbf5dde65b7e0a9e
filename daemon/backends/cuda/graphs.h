/* Work that recurs, kept as CUDA graphs: one launch in place of several. A graph is found by bytes
 * that say all that it does, such as a plan's commands with their addresses. Its owner clears the
 * cache when memory that a graph may use is freed. */
#pragma once

#include "daemon/backends/cuda/driver.h"

/* Building a graph costs what some tens of launches save, so only work that recurs gets one. */
enum { AKIN_GRAPH_SLOTS = 32, AKIN_USES_FOR_A_GRAPH = 3 };

typedef struct {
    char *key;
    size_t key_bytes, uses;
    uint64_t last_seen;
    CUgraphExec graph; /* NULL until it has been captured. */
    size_t kernels;    /* For a chain: how many kernels the graph has. */
    bool is_unfit;     /* For a chain: it pauses, so it cannot be captured. */
} akin_graph;

typedef struct {
    akin_graph slots[AKIN_GRAPH_SLOTS];
    uint64_t clock;
} akin_graphs;

/* Counts a use of the key. A new key replaces the least recently used one. Returns NULL if there is
 * no memory for it. */
akin_graph *akin_graphs_use(akin_graphs *graphs, const akin_driver *driver, const void *key,
                            size_t key_bytes);
void akin_graphs_clear(akin_graphs *graphs, const akin_driver *driver);

bool akin_graph_begin_capture(const akin_driver *driver, CUstream stream);
/* Leaves the slot without a graph unless the work `is_whole` and the driver can build one. */
void akin_graph_end_capture(akin_graph *slot, const akin_driver *driver, CUstream stream,
                            bool is_whole);
