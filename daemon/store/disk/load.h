/* Collections are loaded one after another, before the daemon serves requests. A disk thread reads
 * and checks one batch of rows while the engine stores the previous one. The event loop's thread
 * coordinates the two.
 *
 * Each collection is loaded as one ordinary transaction that skips the save, so it is either served
 * whole or listed as unserved. A separate path for loading would have to repeat the validation, the
 * indexing and the encoding of rows. */
#pragma once

#include "daemon/store/catalog.h"

typedef struct akin_loading akin_loading;

akin_status akin_loading_start(akin_catalog *catalog, akin_loading **out, akin_error *err);
/* Loading ends early if the daemon is stopping. */
bool akin_loading_has_ended(const akin_loading *loading);
/* Frees a load that has ended, and restores the memory limits. An unserved collection is not an
 * error. */
akin_status akin_loading_finish(akin_loading *loading, akin_error *err);

typedef struct akin_accepted_loss {
    /* Called exactly once, in a later turn of the loop. `error` is NULL on success. */
    void (*done)(struct akin_accepted_loss *loss, const akin_error *error);
    int64_t commits;
    bool served; /* False if nothing was left of the collection, so that its name is now free. */
} akin_accepted_loss;

akin_status akin_load_despite_loss(akin_catalog *catalog, const char *name,
                                   akin_accepted_loss *loss, akin_error *err);

/* Loads one file from another folder into a catalog of its own, within the limits of a write. */
typedef struct akin_private_load {
    const char *folder, *name;
    /* Called exactly once, in a later turn of the loop. `error` is NULL on success. */
    void (*done)(struct akin_private_load *load, const akin_error *error);
    const akin_error *cancellation; /* Once its status is set, the load ends at its next batch. */
} akin_private_load;

akin_status akin_load_privately(akin_catalog *catalog, akin_private_load *load, akin_error *err);
