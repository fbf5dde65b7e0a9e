/* The collections, by name. */
#pragma once

#include "daemon/store/collection.h"

typedef struct {
    akin_engine *engine;
    size_t limit;
    akin_collection **collections; /* Sorted by name; some may not be visible yet. */
    size_t count, capacity;
} akin_catalog;

/* These lend a collection; hold it to keep it. */
akin_status akin_catalog_find(const akin_catalog *catalog, const char *name, akin_collection **out,
                              akin_error *err);
akin_status akin_catalog_create(akin_catalog *catalog, const char *name, const akin_spec *spec,
                                akin_collection **out, akin_error *err);

/* Holds a collection for a write. With `create`, a missing one is made, but stays invisible until
 * a write commits, and goes away again if none does. */
akin_status akin_catalog_enter(akin_catalog *catalog, const char *name, const akin_spec *create,
                               akin_collection **out, akin_error *err);
void akin_catalog_leave(akin_catalog *catalog, akin_collection *collection);

void akin_catalog_drop(akin_catalog *catalog, akin_collection *collection);
/* Drops every collection. The engine is left with jobs that free them. */
void akin_catalog_clear(akin_catalog *catalog);
