#include "daemon/backends/cuda/graphs.h"

#include <stdlib.h>
#include <string.h>

static void forget(akin_graph *slot, const akin_driver *driver) {
    if (slot->graph)
        driver->GraphExecDestroy(slot->graph);
    free(slot->key);
    *slot = (akin_graph){0};
}

akin_graph *akin_graphs_use(akin_graphs *graphs, const akin_driver *driver, const void *key,
                            size_t key_bytes) {
    akin_graph *found = NULL, *oldest = graphs->slots;
    for (akin_graph *slot = graphs->slots; !found && slot < graphs->slots + AKIN_GRAPH_SLOTS;
         slot++) {
        if (slot->key && slot->key_bytes == key_bytes && memcmp(slot->key, key, key_bytes) == 0)
            found = slot;
        oldest = slot->last_seen < oldest->last_seen ? slot : oldest;
    }
    if (!found) {
        forget(found = oldest, driver);
        found->key = malloc(key_bytes);
        if (!found->key)
            return NULL;
        memcpy(found->key, key, found->key_bytes = key_bytes);
    }
    found->last_seen = ++graphs->clock;
    found->uses++;
    return found;
}

void akin_graphs_clear(akin_graphs *graphs, const akin_driver *driver) {
    for (size_t i = 0; i < AKIN_GRAPH_SLOTS; i++)
        forget(&graphs->slots[i], driver);
}

/* The capture is thread-local, because other threads use the driver at any time. */
bool akin_graph_begin_capture(const akin_driver *driver, CUstream stream) {
    return driver->StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) == CUDA_SUCCESS;
}

void akin_graph_end_capture(akin_graph *slot, const akin_driver *driver, CUstream stream,
                            bool is_whole) {
    CUgraph graph = NULL;
    if (driver->StreamEndCapture(stream, &graph) != CUDA_SUCCESS || !is_whole ||
        driver->GraphInstantiateWithFlags(&slot->graph, graph, 0) != CUDA_SUCCESS)
        slot->graph = NULL;
    if (graph)
        driver->GraphDestroy(graph);
}
