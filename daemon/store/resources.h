/* The threads, budgets and counters that all collections share. They belong to the event loop's
 * thread. */
#pragma once

#include "daemon/engine/memory/segments.h"
#include "daemon/engine/search/search.h"
#include "daemon/store/data/budget.h"
#include "daemon/store/disk/open_files.h"
#include "daemon/store/memory_waiters.h"
#include "daemon/util/loop_tasks.h"

typedef struct {
    akin_engine *engine;
    akin_workers *disk;
    akin_open_files open_files;
    akin_workers *workers;    /* For long CPU work, such as parsing a large request. */
    akin_workers *background; /* For slow calls to the driver, a compiler or the system. */
    akin_workers *filtering;  /* For reading many rows' attributes, a few milliseconds at a time. */
    akin_loop_tasks loop_tasks;
    akin_budget budget;
    akin_memory_waiters memory_waiters;
    size_t filter_scans; /* Running filter scans, each of which holds request memory. */
    akin_search_counts searches;
    const char *folder;
    size_t collections; /* Includes dropped collections until they have been freed. */
    /* Counts only those that changed something. Writes can share a commit. */
    size_t writes, commits;
    uint64_t last_serial; /* That of the newest collection. */
    bool stopping;        /* When set, commits fail at their next step. */

    struct {
        akin_rebalance_job step;
        /* `is_due` means that memory was freed after the step was submitted. */
        bool running, is_due;
    } rebalancing;

    struct {
        bool running;
        struct akin_collection *waiting;
    } fitting;         /* Of principal axes. */
    size_t reencoding; /* The collections that are moving to a new basis. */
} akin_resources;

typedef struct {
    size_t scratch, attribute_bytes;
    const char *folder; /* The data folder's absolute path. The caller has locked it. */
    /* Called on any thread when akin_resources_serve has something to do. */
    void (*wake)(void *context);
    void *context;
    size_t host_limit; /* The limit for rows in host memory. */
} akin_resource_options;

/* Call akin_resources_close if this fails, and otherwise once the resources are no longer in
 * use. */
akin_status akin_resources_open(akin_resources *resources, akin_backend *backend,
                                const akin_resource_options *options, akin_error *err);
void akin_resources_close(akin_resources *resources);

static inline bool akin_resources_are_in_use(const akin_resources *resources) {
    return resources->collections || resources->rebalancing.running ||
           akin_workers_outstanding(resources->workers) ||
           akin_workers_outstanding(resources->background);
}

/* The name of the workers' queue for tasks that free memory, which must not wait behind others. */
#define AKIN_FREEING "freeing"

/* As free(), but a large block goes to a worker, since unmapping takes 0.1 ms for each MiB. */
void akin_resources_free(akin_resources *resources, void *block);

/* Moves rows from host memory back to the GPU in the background, as far as they fit. */
void akin_resources_rebalance(akin_resources *resources);

/* Runs the callbacks of finished jobs and tasks, and gives the loop tasks one turn. */
void akin_resources_serve(akin_resources *resources);
/* The same without the jobs, for a caller that collects those itself. */
void akin_resources_serve_tasks(akin_resources *resources);
