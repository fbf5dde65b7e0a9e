/* Loads the folder's collections, one after another. Each goes in as one write, so that it is
 * either served whole or set aside. */
#pragma once

#include "daemon/store/catalog.h"

typedef struct akin_loading akin_loading;

akin_status akin_loading_start(akin_catalog *catalog, akin_loading **out, akin_error *err);
/* It ends early once the resources are stopping. */
bool akin_loading_has_ended(const akin_loading *loading);
/* Frees a loading that has ended. A collection that is set aside is no failure. */
akin_status akin_loading_finish(akin_loading *loading, akin_error *err);

typedef struct akin_accepted_loss {
    /* Called exactly once, and never at once. `error` is NULL on success. */
    void (*done)(struct akin_accepted_loss *loss, const akin_error *error);
    int64_t commits;
    bool served; /* Else nothing was left of the collection, and its name is free. */
} akin_accepted_loss;

/* Gives up the commits that an unserved collection has lost, and loads what is left of it. */
akin_status akin_load_despite_loss(akin_catalog *catalog, const char *name,
                                   akin_accepted_loss *loss, akin_error *err);
