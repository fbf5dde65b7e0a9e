#include "daemon/store/drop.h"

static void finish(akin_free_listener *waiter) {
    akin_dropping *self = AKIN_CONTAINER(waiter, akin_dropping, freed);
    self->done(self, self->deletion.error.status == AKIN_OK ? NULL : &self->deletion.error);
}

static void release_collection(akin_task *job) {
    akin_dropping *self = AKIN_CONTAINER(job, akin_dropping, deletion);
    akin_collection *collection = self->collection;
    bool waits = collection->readers == 0 && collection->writers == 0;
    self->freed.done = finish;
    collection->on_freed = waits ? &self->freed : NULL;
    akin_collection_release(collection);
    if (!waits)
        finish(&self->freed);
}

/* Disk jobs with the same name run in order, so this deletion comes before the first write of any
 * new collection that reuses the name. */
static akin_status delete_file(akin_task *job, akin_error *err) {
    akin_collection *collection = AKIN_CONTAINER(job, akin_dropping, deletion)->collection;
    akin_file_close(collection->file);
    collection->file = NULL;
    return akin_file_delete(collection->resources->folder, collection->name, err);
}

void akin_drop_collection(akin_catalog *catalog, akin_collection *collection,
                          akin_dropping *dropping) {
    akin_catalog_remove(catalog, collection);
    dropping->collection = collection;
    akin_open_files_forget(&collection->resources->open_files, collection);
    if (collection->spec.durability == AKIN_DURABLE)
        akin_workers_submit(collection->resources->disk, collection->name, &dropping->deletion,
                            delete_file, release_collection);
    else
        release_collection(&dropping->deletion);
}
