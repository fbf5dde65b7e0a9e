/* The store keeps the daemon's collections. This is its entry point: the catalog, which maps names
 * to collections.
 *
 * A collection (collection.h) has a table of vectors in the back end's memory, and a view, which is
 * an immutable list of its rows with their ids and attributes. A read holds a snapshot of the view
 * that it began with. A write builds the next view, saves the difference and then publishes it.
 * What all collections share, such as the engine and the disk threads, is in resources.h.
 *
 * - rename.h and restore.h put a collection under a name.
 * - data/ has rows, attribute values and the memory budget.
 * - fields/ has the schema, and what depends on the kind of a field.
 * - state/ has views, their pages, and the index of ids.
 * - columns/ has the values of attributes as keys, which filters test quickly.
 * - filter/ turns a filter into a mask of rows.
 * - write/ has transactions and commits.
 * - disk/ loads collections and limits how many files are open.
 *
 * The store belongs to the event loop's thread, except where a function says "any thread", so it
 * has no locks. Long work runs in short steps between other requests, as jobs of the engine, or
 * as tasks of a disk thread. The store calls the engine and util/, and knows nothing of requests.
 *
 * Rows could be changed in place under a reader-writer lock. But a reply may wait for a slow client
 * for minutes, and would hold up every write meanwhile. */
#pragma once

#include "daemon/store/collection.h"

/* A stored collection that could not be loaded. Its name stays taken, and its files untouched. */
typedef struct akin_unserved {
    struct akin_unserved *next;
    akin_error why;
    bool loading;       /* `akin accept-loss` is loading it again, or it is being replaced. */
    bool allows_loader; /* Set while that load begins its write, which no other write may join. */
    char name[];
} akin_unserved;

/* A lock keeps a rename from overlapping a drop or another rename of the same names, and keeps new
 * collections from taking them. Locks are granted in the order in which they were asked for. */
typedef struct akin_name_lock {
    const char *names[2]; /* They may be the same. */
    void (*granted)(struct akin_name_lock *lock);
    bool is_held;
    struct akin_name_lock *next;
} akin_name_lock;

typedef struct {
    akin_resources *resources;
    size_t limit;
    akin_collection **collections; /* Sorted by name; some may not be visible yet. */
    size_t count, capacity;
    size_t reserved; /* Places that are kept for collections which are being restored. */
    akin_unserved *unserved;
    akin_name_lock *locks;
    bool is_granting;
} akin_catalog;

/* The result is borrowed. Call akin_collection_hold to keep it. */
akin_status akin_catalog_find(akin_catalog *catalog, const char *name, akin_collection **out,
                              akin_error *err);
akin_status akin_catalog_check_free(akin_catalog *catalog, const char *name, akin_error *err);

/* Takes a reference to a collection for a write. With `create`, a missing collection is created,
 * but stays invisible until a write commits, and is removed again if none does. */
akin_status akin_catalog_begin_write(akin_catalog *catalog, const char *name,
                                     const akin_spec *create, akin_collection **out,
                                     akin_error *err);
void akin_catalog_end_write(akin_catalog *catalog, akin_collection *collection);

/* Zero the lock's other members first. `granted` may be called before this returns. */
void akin_catalog_lock(akin_catalog *catalog, akin_name_lock *lock);
/* This also withdraws a lock that is still waiting. */
void akin_catalog_unlock(akin_catalog *catalog, akin_name_lock *lock);

/* These three are for a rename. They move the catalog's reference, and touch no file. */
akin_status akin_catalog_make_room(akin_catalog *catalog, akin_error *err);
void akin_catalog_put(akin_catalog *catalog, akin_collection *collection);
void akin_catalog_remove(akin_catalog *catalog, const akin_collection *collection);

typedef struct akin_dropping {
    /* Called once the file is deleted and, unless a request still holds the collection, its memory
     * is free. */
    void (*done)(struct akin_dropping *dropping, const akin_error *error);
    akin_collection *collection;
    akin_task deletion;
    akin_free_listener freed;
} akin_dropping;

/* Drops a collection that is in no rename. Its name is free at once, then its file is deleted, and
 * then its memory is freed. Zero `dropping` except for `done`, which may be called before this
 * returns. */
void akin_drop_collection(akin_catalog *catalog, akin_collection *collection,
                          akin_dropping *dropping);

/* Releases every collection. They are freed in the background. */
void akin_catalog_clear(akin_catalog *catalog);

akin_status akin_catalog_add_unserved(akin_catalog *catalog, const char *name,
                                      const akin_error *why, akin_error *err);
/* Returns NULL if no unserved collection has that name. */
akin_unserved *akin_catalog_find_unserved(const akin_catalog *catalog, const char *name);
void akin_catalog_remove_unserved(akin_catalog *catalog, akin_unserved *unserved);
/* Frees the name of an unserved collection whose file has gone. Returns whether it did. */
bool akin_catalog_forget_if_gone(akin_catalog *catalog, const char *name);

typedef struct {
    size_t collections, rows, models;
} akin_contents;

akin_contents akin_catalog_contents(const akin_catalog *catalog);

/* Returns the index of the name in `collections`, or the index at which it would be inserted. */
size_t akin_catalog_position(const akin_catalog *catalog, const char *name);
