/* The collections, by name. */
#pragma once

#include "daemon/store/collection.h"

/* A file in the folder that could not be loaded. It keeps its name, and is left as it is. */
typedef struct akin_unserved {
    struct akin_unserved *next;
    akin_error why;
    bool loading;       /* Its loss has been accepted, and it is being loaded again. */
    bool admits_loader; /* While that loading begins its write. No other write may join it. */
    char name[];
} akin_unserved;

typedef struct {
    akin_resources *resources;
    size_t limit;
    akin_collection **collections; /* Sorted by name; some may not be visible yet. */
    size_t count, capacity;
    akin_unserved *unserved;
} akin_catalog;

/* Lends a collection; hold it to keep it. */
akin_status akin_catalog_find(akin_catalog *catalog, const char *name, akin_collection **out,
                              akin_error *err);
akin_status akin_catalog_check_free(akin_catalog *catalog, const char *name, akin_error *err);

/* Holds a collection for a write. With `create`, a missing one is made, but stays invisible until
 * a write commits, and goes away again if none does. */
akin_status akin_catalog_enter(akin_catalog *catalog, const char *name, const akin_spec *create,
                               akin_collection **out, akin_error *err);
void akin_catalog_leave(akin_catalog *catalog, akin_collection *collection);

/* Takes a collection out, and hands the catalog's reference to the caller. Its file stays. */
void akin_catalog_remove(akin_catalog *catalog, akin_collection *collection);
/* Lets go of every collection. They are freed in the background. */
void akin_catalog_clear(akin_catalog *catalog);

akin_status akin_catalog_set_aside(akin_catalog *catalog, const char *name, const akin_error *why,
                                   akin_error *err);
/* NULL if no unserved collection has that name. */
akin_unserved *akin_catalog_find_unserved(const akin_catalog *catalog, const char *name);
/* Takes an entry out of the list of the unserved, and frees it. */
void akin_catalog_remove_unserved(akin_catalog *catalog, akin_unserved *unserved);
/* Frees the name of an unserved collection whose file has gone. Returns whether it did. */
bool akin_catalog_forget(akin_catalog *catalog, const char *name);

typedef struct {
    size_t collections, rows, models;
} akin_contents;

akin_contents akin_catalog_contents(const akin_catalog *catalog);

/* The index of the name in `collections`, or of where it belongs. */
size_t akin_catalog_position(const akin_catalog *catalog, const char *name);
