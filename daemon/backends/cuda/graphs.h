/* Small plans that recur, kept as CUDA graphs: one launch in place of six. A graph is found by its
 * plan's very bytes, addresses included, so it does what the plan says for as long as the staging
 * memory that it names stays allocated. */
#pragma once

#include "daemon/backends/cuda/driver.h"
#include "daemon/backends/plan.h"

/* Building a graph costs as much as some tens of launches save, so only a plan that recurs gets
 * one. */
enum { AKIN_GRAPH_SLOTS = 32, AKIN_USES_FOR_A_GRAPH = 3 };

typedef struct {
    akin_plan plan;
    uint64_t last_seen;
    size_t uses;
    CUgraphExec graph; /* NULL until the caller has built it. */
} akin_graph;

typedef struct {
    akin_graph slots[AKIN_GRAPH_SLOTS];
    uint64_t clock;
} akin_graphs;

/* Counts a use of the plan. A new plan replaces the least recently used one. */
akin_graph *akin_graphs_use(akin_graphs *graphs, const akin_driver *driver, const akin_plan *plan);
void akin_graphs_clear(akin_graphs *graphs, const akin_driver *driver);
