/* What all collections draw on. It belongs to the loop's thread, as all of the store does. */
#pragma once

#include "daemon/engine/search.h"
#include "daemon/store/chores.h"
#include "daemon/store/data/budget.h"
#include "daemon/store/disk/threads.h"

typedef struct {
    akin_engine *engine;
    akin_disk *disk;
    akin_chores chores;
    akin_budget budget;
    akin_search_counts searches;
    const char *folder;
    size_t collections;     /* Dropped ones too, until they have been freed. */
    size_t writes, commits; /* That have changed something. Writes that come together share one. */
    bool stopping;          /* Commits give up at their next step. */
} akin_resources;

typedef struct {
    size_t scratch, attribute_bytes;
    const char *folder; /* Absolute, and locked. */
    /* Called on any thread when akin_resources_serve has something to do. */
    void (*wake)(void *context);
    void *context;
} akin_resource_options;

/* Close them even after a failure, and otherwise once no collection is left. */
akin_status akin_resources_open(akin_resources *resources, akin_backend *backend,
                                const akin_resource_options *options, akin_error *err);
void akin_resources_close(akin_resources *resources);

/* Takes in the jobs that are done, and gives the chores a turn. */
void akin_resources_serve(akin_resources *resources);
