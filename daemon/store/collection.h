/* A collection: a name, a table of vectors, and the view that says which rows it has. It lives for
 * as long as anything refers to it, so a drop takes nothing from under a running request. */
#pragma once

#include "daemon/engine/dense/likeness.h"
#include "daemon/engine/memory/rows.h"
#include "daemon/store/filter/filter_cache.h"
#include "daemon/store/resources.h"
#include "daemon/store/spec.h"
#include "daemon/store/state/index.h"
#include "storage/file.h"

typedef struct akin_waiter {
    void (*done)(struct akin_waiter *waiter);
} akin_waiter;

/* What the last sample of patterns showed, and of which mask and field. */
typedef struct {
    uint64_t serial;
    size_t field;
    akin_likeness likeness;
} akin_sampled;

typedef struct {
    char name[AKIN_NAME_BYTES];
    akin_spec spec;
    akin_resources *resources;
    size_t references;
    size_t readers, writers; /* Those of the references that clients can draw out. */
    bool visible;            /* Not until the write that creates it commits. */
    bool dropped;
    akin_waiter *on_freed; /* Optional. */

    akin_table table;
    akin_heap heap;
    akin_view *view; /* The committed state. */
    akin_index index;
    akin_filter_cache filter_cache;
    akin_sampled sampled;
    akin_file *file; /* Its disk jobs'. NULL before the first commit, and if ephemeral. */

    struct {
        struct akin_proposal *first, *last; /* Waiting. */
        bool running;
    } commits;

    struct {
        size_t rows;    /* How many there were when it was taken. */
        size_t changes; /* Rows written and deleted since. */
        bool moving;
    } centre;

    struct {
        akin_loop_task sweep;
        akin_trim_job trim;
        akin_task close;
        bool sweeping, trimming;
        size_t reach; /* The table may have segments for this many slots. */
    } upkeep;
} akin_collection;

/* The caller holds the one reference. */
akin_status akin_collection_new(akin_resources *resources, const char *name, const akin_spec *spec,
                                akin_collection **out, akin_error *err);
akin_collection *akin_collection_hold(akin_collection *collection);
/* Accepts NULL. */
void akin_collection_release(akin_collection *collection);

/* Why a write to the collection cannot go on, if it cannot. */
akin_status akin_check_writable(const akin_collection *collection, akin_error *err);

/* Call after letting go of views or slots. Frees dead pages, and then unused segments. */
void akin_collection_tidy(akin_collection *collection);
size_t akin_collection_segments(const akin_collection *collection);
/* The part of memory.limit that so many of its slots take. */
double akin_collection_share(const akin_collection *collection, size_t slots);

/* One committed state, for as long as a request holds it. */
typedef struct {
    akin_collection *collection;
    akin_view *view;
} akin_snapshot;

akin_snapshot akin_snapshot_take(akin_collection *collection);
/* About how many rows it keeps in memory that the collection no longer has in that form. */
size_t akin_snapshot_stale_rows(const akin_snapshot *snapshot);
/* Accepts one that is zero. */
void akin_snapshot_release(akin_snapshot *snapshot);
