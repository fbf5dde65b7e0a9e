#include "daemon/store/catalog.h"

#include <stdlib.h>

size_t akin_catalog_position(const akin_catalog *catalog, const char *name) {
    size_t low = 0, high = catalog->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(catalog->collections[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static akin_collection *lookup(const akin_catalog *catalog, const char *name) {
    size_t at = akin_catalog_position(catalog, name);
    bool found = at < catalog->count && strcmp(catalog->collections[at]->name, name) == 0;
    return found ? catalog->collections[at] : NULL;
}

static bool locks_name(const akin_name_lock *lock, const char *name) {
    return strcmp(lock->names[0], name) == 0 || strcmp(lock->names[1], name) == 0;
}

static akin_name_lock *first_lock_of(const akin_catalog *catalog, const char *name) {
    akin_name_lock *lock = catalog->locks;
    while (lock && !locks_name(lock, name))
        lock = lock->next;
    return lock;
}

/* A holder may unlock within `granted`, so the search begins anew after each. */
static void grant_locks(akin_catalog *catalog) {
    if (catalog->is_granting)
        return;
    catalog->is_granting = true;
    for (akin_name_lock *lock = catalog->locks; lock;) {
        if (lock->is_held || first_lock_of(catalog, lock->names[0]) != lock ||
            first_lock_of(catalog, lock->names[1]) != lock) {
            lock = lock->next;
            continue;
        }
        lock->is_held = true;
        lock->granted(lock);
        lock = catalog->locks;
    }
    catalog->is_granting = false;
}

static akin_name_lock **link_to(akin_catalog *catalog, const akin_name_lock *lock) {
    akin_name_lock **link = &catalog->locks;
    while (*link != lock)
        link = &(*link)->next;
    return link;
}

void akin_catalog_lock(akin_catalog *catalog, akin_name_lock *lock) {
    *link_to(catalog, NULL) = lock;
    grant_locks(catalog);
}

void akin_catalog_unlock(akin_catalog *catalog, akin_name_lock *lock) {
    *link_to(catalog, lock) = lock->next;
    grant_locks(catalog);
}

akin_status akin_catalog_make_room(akin_catalog *catalog, akin_error *err) {
    size_t taken = catalog->count + catalog->reserved;
    if (taken >= catalog->limit)
        return akin_fail(err, AKIN_LIMIT,
                         "there are %zu collections already; drop one, or raise limits.collections",
                         taken);
    if (taken < catalog->capacity)
        return AKIN_OK;
    size_t capacity = 2 * catalog->capacity + 8;
    akin_collection **grown =
        reallocarray(catalog->collections, capacity, sizeof(akin_collection *));
    if (!grown)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a longer list of collections");
    catalog->collections = grown;
    catalog->capacity = capacity;
    return AKIN_OK;
}

void akin_catalog_put(akin_catalog *catalog, akin_collection *collection) {
    size_t at = akin_catalog_position(catalog, collection->name);
    memmove(&catalog->collections[at + 1], &catalog->collections[at],
            (catalog->count++ - at) * sizeof(akin_collection *));
    catalog->collections[at] = collection;
}

void akin_catalog_remove(akin_catalog *catalog, const akin_collection *collection) {
    size_t at = akin_catalog_position(catalog, collection->name);
    memmove(&catalog->collections[at], &catalog->collections[at + 1],
            (--catalog->count - at) * sizeof(akin_collection *));
}

static akin_status insert(akin_catalog *catalog, const char *name, const akin_spec *spec,
                          akin_collection **out, akin_error *err) {
    const akin_name_lock *lock = first_lock_of(catalog, name);
    AKIN_TRY(akin_check_name(akin_without_model_prefix(name), err));
    if (lock && lock->is_held) {
        akin_error_set(err, AKIN_EXISTS,
                       "another collection is just taking the name \"%s\"; nothing was stored, so "
                       "try again",
                       name);
        err->retryable = true;
        return AKIN_EXISTS;
    }
    AKIN_TRY(akin_catalog_make_room(catalog, err));
    AKIN_TRY(akin_collection_new(catalog->resources, name, spec, out, err));
    akin_catalog_put(catalog, *out);
    return AKIN_OK;
}

/* Leaves the collection's file alone, and hands the catalog's reference to the caller. */
static void take_out(akin_catalog *catalog, akin_collection *collection) {
    akin_catalog_remove(catalog, collection);
    collection->dropped = true;
}

static akin_status check_served(akin_catalog *catalog, const char *name, akin_error *err) {
    akin_catalog_forget_if_gone(catalog, name);
    const akin_unserved *unserved = akin_catalog_find_unserved(catalog, name);
    if (!unserved || unserved->allows_loader)
        return AKIN_OK;
    return akin_fail(err, unserved->why.status, "\"%s\" is not served: %s", name,
                     unserved->loading ? "it is being loaded or replaced; wait for that to end"
                                       : unserved->why.message);
}

akin_status akin_catalog_find(akin_catalog *catalog, const char *name, akin_collection **out,
                              akin_error *err) {
    akin_collection *found = lookup(catalog, name);
    AKIN_TRY(check_served(catalog, name, err));
    if (!found)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no collection named \"%s\"; `akin list` shows those that exist", name);
    if (!found->visible)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no collection named \"%s\" yet; wait for the write that is creating it",
                         name);
    *out = found;
    return AKIN_OK;
}

akin_status akin_catalog_check_free(akin_catalog *catalog, const char *name, akin_error *err) {
    const akin_collection *found = lookup(catalog, name);
    if (found)
        return akin_fail(err, AKIN_EXISTS, "a collection named \"%s\" %s, or use another name",
                         name,
                         found->visible ? "already exists; drop it first"
                                        : "is being created by a write; wait for that");
    return check_served(catalog, name, err);
}

static akin_status check_agreement(const akin_collection *found, const akin_spec *spec,
                                   akin_error *err) {
    akin_status status = akin_spec_check(found->name, &found->spec, spec, err);
    if (status == AKIN_OK || found->visible)
        return status;
    return akin_fail(err, AKIN_EXISTS, "another write is creating \"%s\" in another form: %s",
                     found->name, err->message);
}

akin_status akin_catalog_begin_write(akin_catalog *catalog, const char *name,
                                     const akin_spec *create, akin_collection **out,
                                     akin_error *err) {
    akin_collection *found = lookup(catalog, name);
    AKIN_TRY(check_served(catalog, name, err));
    if (!create && !found)
        return akin_fail(err, AKIN_NOT_FOUND,
                         "no collection named \"%s\"; create it first, or see `akin list` for "
                         "those that exist",
                         name);
    if (!create)
        AKIN_TRY(akin_catalog_find(catalog, name, &found, err));
    else if (found)
        AKIN_TRY(check_agreement(found, create, err));
    else
        AKIN_TRY(insert(catalog, name, create, &found, err));
    found->writers++;
    *out = akin_collection_hold(found);
    return AKIN_OK;
}

void akin_catalog_end_write(akin_catalog *catalog, akin_collection *collection) {
    if (--collection->writers == 0 && !collection->visible && !collection->dropped) {
        take_out(catalog, collection);
        collection->references--; /* Drops the catalog's reference. The caller's remains. */
    }
    akin_collection_release(collection);
}

static void end_drop(akin_free_listener *waiter) {
    akin_dropping *self = AKIN_CONTAINER(waiter, akin_dropping, freed);
    self->done(self, self->deletion.error.status == AKIN_OK ? NULL : &self->deletion.error);
}

static void release_collection(akin_task *task) {
    akin_dropping *self = AKIN_CONTAINER(task, akin_dropping, deletion);
    akin_collection *collection = self->collection;
    bool waits = collection->readers == 0 && collection->writers == 0;
    self->freed.done = end_drop;
    collection->on_freed = waits ? &self->freed : NULL;
    akin_collection_release(collection);
    if (!waits)
        end_drop(&self->freed);
}

/* Disk tasks with the same name run in order, so this deletion comes before the first write of any
 * new collection that reuses the name. */
static akin_status delete_file(akin_task *task, akin_error *err) {
    akin_collection *collection = AKIN_CONTAINER(task, akin_dropping, deletion)->collection;
    akin_file_close(collection->file);
    collection->file = NULL;
    return akin_file_delete(collection->resources->folder, collection->name, err);
}

void akin_drop_collection(akin_catalog *catalog, akin_collection *collection,
                          akin_dropping *dropping) {
    take_out(catalog, collection);
    dropping->collection = collection;
    akin_open_files_forget(&collection->resources->open_files, collection);
    if (collection->spec.durability == AKIN_DURABLE)
        akin_workers_submit(collection->resources->disk, collection->name, &dropping->deletion,
                            delete_file, release_collection);
    else
        release_collection(&dropping->deletion);
}

void akin_catalog_clear(akin_catalog *catalog) {
    while (catalog->count) {
        akin_collection *last = catalog->collections[catalog->count - 1];
        take_out(catalog, last);
        akin_collection_release(last);
    }
    free(catalog->collections);
    catalog->collections = NULL;
    catalog->capacity = 0;
    for (akin_unserved *unserved; (unserved = catalog->unserved); free(unserved))
        catalog->unserved = unserved->next;
}

akin_status akin_catalog_add_unserved(akin_catalog *catalog, const char *name,
                                      const akin_error *why, akin_error *err) {
    size_t size = strlen(name) + 1;
    akin_unserved *unserved = malloc(sizeof *unserved + size), **end = &catalog->unserved;
    if (!unserved)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to note that \"%s\" is not served", name);
    *unserved = (akin_unserved){.why = *why};
    memcpy(unserved->name, name, size);
    while (*end)
        end = &(*end)->next;
    *end = unserved;
    return AKIN_OK;
}

akin_unserved *akin_catalog_find_unserved(const akin_catalog *catalog, const char *name) {
    akin_unserved *unserved = catalog->unserved;
    while (unserved && strcmp(unserved->name, name) != 0)
        unserved = unserved->next;
    return unserved;
}

void akin_catalog_remove_unserved(akin_catalog *catalog, akin_unserved *unserved) {
    akin_unserved **link = &catalog->unserved;
    while (*link != unserved)
        link = &(*link)->next;
    *link = unserved->next;
    free(unserved);
}

bool akin_catalog_forget_if_gone(akin_catalog *catalog, const char *name) {
    akin_unserved *unserved = akin_catalog_find_unserved(catalog, name);
    if (!unserved || unserved->loading || !akin_folder_lacks(catalog->resources->folder, name))
        return false;
    akin_catalog_remove_unserved(catalog, unserved);
    return true;
}

akin_contents akin_catalog_contents(const akin_catalog *catalog) {
    akin_contents contents = {0};
    for (size_t i = 0; i < catalog->count; i++) {
        const akin_collection *collection = catalog->collections[i];
        bool is_model = akin_names_a_model(collection->name);
        *(is_model ? &contents.models : &contents.collections) += collection->visible;
        contents.rows += is_model ? 0 : collection->view->live->rows;
    }
    return contents;
}
