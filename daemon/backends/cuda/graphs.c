#include "daemon/backends/cuda/graphs.h"

static bool is_same(const akin_plan *a, const akin_plan *b) {
    /* Padding that differed would only cost a miss. */
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
    return a->count == b->count &&
           !memcmp(a->commands, b->commands, a->count * sizeof *a->commands);
}

static void forget(akin_graph *slot, const akin_driver *driver) {
    if (slot->graph)
        driver->GraphExecDestroy(slot->graph);
    slot->graph = NULL;
    slot->plan.count = slot->uses = slot->last_seen = 0;
}

akin_graph *akin_graphs_use(akin_graphs *graphs, const akin_driver *driver, const akin_plan *plan) {
    akin_graph *found = NULL, *oldest = graphs->slots;
    for (akin_graph *slot = graphs->slots; !found && slot < graphs->slots + AKIN_GRAPH_SLOTS;
         slot++) {
        found = is_same(&slot->plan, plan) ? slot : NULL;
        oldest = slot->last_seen < oldest->last_seen ? slot : oldest;
    }
    if (!found) {
        found = oldest;
        forget(found, driver);
        found->plan.count = plan->count;
        memcpy(found->plan.commands, plan->commands, plan->count * sizeof *plan->commands);
    }
    found->last_seen = ++graphs->clock;
    found->uses++;
    return found;
}

void akin_graphs_clear(akin_graphs *graphs, const akin_driver *driver) {
    for (size_t i = 0; i < AKIN_GRAPH_SLOTS; i++)
        forget(&graphs->slots[i], driver);
}
