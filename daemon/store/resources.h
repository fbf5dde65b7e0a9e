/* What all collections draw on. It belongs to the loop's thread, as all of the store does. */
#pragma once

#include "daemon/engine/memory/segments.h"
#include "daemon/engine/search/search.h"
#include "daemon/store/data/budget.h"
#include "daemon/store/disk/open_files.h"
#include "daemon/store/shortage.h"
#include "daemon/util/loop_tasks.h"

typedef struct {
    akin_engine *engine;
    akin_workers *disk;
    akin_open_files open_files;
    akin_workers *workers; /* For long work of the processor's, such as parsing a large request. */
    akin_loop_tasks loop_tasks;
    akin_budget budget;
    akin_shortage shortage;
    size_t siftings; /* Filters that are running, and hold request memory for that. */
    akin_search_counts searches;
    const char *folder;
    size_t collections;     /* Dropped ones too, until they have been freed. */
    size_t writes, commits; /* That have changed something. Writes that come together share one. */
    bool stopping;          /* Commits give up at their next step. */

    struct {
        akin_rebalance_job step;
        bool running, is_due; /* Due: room has come free since the step was submitted. */
    } rejoining;
} akin_resources;

typedef struct {
    size_t scratch, attribute_bytes;
    const char *folder; /* Absolute, and locked. */
    /* Called on any thread when akin_resources_serve has something to do. */
    void (*wake)(void *context);
    void *context;
    size_t host_limit; /* For rows in host memory. */
} akin_resource_options;

/* Close them even after a failure, and otherwise once they are no longer in use. */
akin_status akin_resources_open(akin_resources *resources, akin_backend *backend,
                                const akin_resource_options *options, akin_error *err);
void akin_resources_close(akin_resources *resources);

static inline bool akin_resources_are_in_use(const akin_resources *resources) {
    return resources->collections || resources->rejoining.running ||
           akin_workers_outstanding(resources->workers);
}

/* The workers' queue for jobs that free memory, which no other job may hold up. */
#define AKIN_FREEING "freeing"

/* As free(), but a large block goes to a worker, since unmapping takes 0.1 ms for each MiB. */
void akin_resources_free(akin_resources *resources, void *block);

/* Brings rows that had to go to host memory back, in the background, as far as they fit. */
void akin_resources_use_freed_room(akin_resources *resources);

/* Takes in the jobs that are done, and gives the loop tasks a turn. */
void akin_resources_serve(akin_resources *resources);
