/* A collection: a name, a table of vectors, and which of its slots hold rows. Like all of the
 * store it belongs to the loop's thread. It lives for as long as anything refers to it, so a drop
 * takes nothing from under a running request. */
#pragma once

#include "daemon/engine/ingest.h"
#include "daemon/engine/search.h"
#include "daemon/store/slots.h"

enum { AKIN_NAME_BYTES = 129 };

/* A member at zero has not been given. */
typedef struct {
    uint32_t dim;
    akin_metric metric;
    akin_type type;
    bool ephemeral;
} akin_spec;

typedef struct {
    char name[AKIN_NAME_BYTES];
    akin_spec spec;
    akin_engine *engine;
    size_t references;

    bool visible; /* Not until the write that creates it commits. */
    bool dropped;
    size_t writers;

    akin_table table;
    akin_slots slots;
    size_t rows;
    size_t next_rank; /* A row's rank is its id as well. */
    uint64_t version;
    akin_view *view; /* Of this version, if a search has asked for it. */

    size_t centred_rows; /* How many rows there were when the centre was taken. */
    bool moving;

    akin_trim_job trim;
    bool trimming, trim_again;
} akin_collection;

/* The caller holds the one reference. Defaults fill in what `spec` leaves out, except dim. */
akin_status akin_collection_new(akin_engine *engine, const char *name, const akin_spec *spec,
                                akin_collection **out, akin_error *err);
akin_collection *akin_collection_hold(akin_collection *collection);
/* Accepts NULL. */
void akin_collection_release(akin_collection *collection);

/* Refuses a spec that disagrees with the collection in anything that it gives. */
akin_status akin_collection_check_spec(const akin_collection *collection, const akin_spec *spec,
                                       akin_error *err);
/* `what` is "vectors" or "queries". */
akin_status akin_collection_check_dim(const akin_collection *collection, size_t dim,
                                      const char *what, akin_error *err);

/* The committed state, for as long as the caller holds it. */
akin_status akin_collection_view(akin_collection *collection, akin_view **out, akin_error *err);
/* Accepts NULL. */
void akin_view_release(akin_view *view);

/* Makes encoded runs part of the committed state, all at once. */
void akin_collection_publish(akin_collection *collection, const akin_run *runs, size_t count);
/* Frees runs that were never published, and the segments that only they needed. */
void akin_collection_discard(akin_collection *collection, const akin_run *runs, size_t count);

size_t akin_collection_segments(const akin_collection *collection);
