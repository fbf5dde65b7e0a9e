/* A collection has a name, a table of vectors, and the view that says which rows it has. It is
 * reference counted, so dropping it does not disturb a running request. */
#pragma once

#include "daemon/engine/dense/overlap.h"
#include "daemon/store/disk/file.h"
#include "daemon/store/fields/spec.h"
#include "daemon/store/filter/filter_cache.h"
#include "daemon/store/resources.h"
#include "daemon/store/state/index.h"

typedef struct akin_free_listener {
    void (*done)(struct akin_free_listener *waiter);
} akin_free_listener;

/* While a collection has one of these, it starts no commit. */
typedef struct akin_commit_pause {
    void (*is_idle)(struct akin_commit_pause *pause); /* Called when a running commit has ended. */
} akin_commit_pause;

/* Caches how alike a sample of Hopfield patterns was, with the mask and field that it came from. */
typedef struct {
    uint64_t serial;
    size_t field;
    akin_pattern_overlap overlap;
} akin_overlap_cache;

/* When the basis of the dense fields is next due to move. */
typedef struct {
    size_t rows;    /* The number of rows when the centre was computed. */
    size_t changes; /* Rows written and deleted since then. */
    bool moving, has_been_fitted, has_axes;
    bool replaces_poor_axes;       /* The last move was made because of them. */
    akin_collection *next_waiting; /* In the queue for fitting axes. */
} akin_basis_state;

/* The requests that have named a collection since the daemon started. */
typedef struct {
    size_t requests, errors, slow_requests, queries;
    akin_histogram reads, writes; /* Their times, in microseconds. */
} akin_collection_counts;

/* The columns that are being built. filter/column_builds.h has the functions. */
typedef struct {
    LIST_HEAD(, akin_column_build) running;
    size_t count;
    struct akin_build_waiter *waiters;
    double retry_times[16]; /* By a path's hash: when a column that was too large is tried again. */
} akin_column_builds;

struct akin_collection {
    char name[AKIN_NAME_BYTES];
    uint64_t serial; /* It stays through a rename, so a backup can tell who has a name. */
    akin_spec spec;
    unsigned kinds; /* Bit k is set if it has a field of kind k. */
    akin_resources *resources;
    size_t references;
    size_t readers, writers; /* References held by requests, which a slow client can prolong. */
    bool visible;            /* False until the write that creates it has committed. */
    bool dropped, replaced;  /* One that another has replaced counts as dropped too. */
    akin_free_listener *on_freed; /* If set, it is notified when the collection has been freed. */

    akin_table table;
    akin_page_pool pool;
    akin_view *view; /* The committed state. */
    akin_index index;
    akin_filter_cache filter_cache;
    akin_column_builds column_builds;
    akin_overlap_cache sampled;
    /* Only disk tasks use the file. It is NULL before the first commit, and if ephemeral. */
    akin_file *file;

    struct {
        TAILQ_HEAD(, akin_pending_write) queue; /* The running commit's writes come first. */
        struct akin_running_commit *running;
        akin_commit_pause *pause;
    } commits;

    akin_basis_state basis;
    akin_collection_counts counts;

    struct {
        akin_loop_task sweep;
        akin_trim_job trim;
        akin_task close;
        bool sweeping, trimming;
        size_t allocated_slots; /* The table may have segments for this many slots. */
    } cleanup;
};

/* The caller gets the only reference. */
akin_status akin_collection_new(akin_resources *resources, const char *name, const akin_spec *spec,
                                akin_collection **out, akin_error *err);
akin_collection *akin_collection_hold(akin_collection *collection);
/* Accepts NULL. */
void akin_collection_release(akin_collection *collection);

/* Fails if the collection has been dropped or the daemon is stopping. */
akin_status akin_check_writable(const akin_collection *collection, akin_error *err);

/* Call after releasing views or slots. Frees dead pages and then unused segments, continuing in the
 * background if they are many. */
void akin_collection_clean_up(akin_collection *collection);
size_t akin_collection_segments(const akin_collection *collection);
/* Returns the fraction of memory.limit that so many slots of this collection take. */
double akin_collection_share(const akin_collection *collection, size_t slots);

/* Picks evenly spaced rows of the view. */
static inline void akin_sample_view(const akin_view *view, akin_sample *out) {
    out->count = akin_min(view->live->rows, AKIN_SAMPLE_ROWS);
    akin_mask_sample(view->live, out->count, out->slots);
}

/* A snapshot keeps one committed view, and its collection, alive for a request. */
typedef struct {
    akin_collection *collection;
    akin_view *view;
} akin_snapshot;

akin_snapshot akin_snapshot_take(akin_collection *collection);
/* Estimates how many rows the snapshot keeps in memory that have since been changed or deleted. */
size_t akin_snapshot_stale_rows(const akin_snapshot *snapshot);
/* Accepts a zeroed snapshot. */
void akin_snapshot_release(akin_snapshot *snapshot);
