/* The last part of a restore goes through append, copy_some (many times), loaded, renamed and end.
 * Read this file from the bottom up. */
#include "daemon/store/restore.h"

#include "daemon/store/disk/load.h"
#include "daemon/store/rename.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* All restores share this queue, so together they take one disk thread. No collection has this
 * name. */
#define QUEUE "@restores"

struct akin_restoring {
    akin_catalog own_catalog; /* It has the loaded collection until the rename. */
    char name[AKIN_NAME_BYTES];
    akin_restore_part *part; /* The part that is under way, or NULL. */
    akin_error error;        /* Its status is AKIN_OK until the restore fails or is cancelled. */
    akin_task task;
    akin_upload upload;
    akin_private_load load;
    akin_renaming renaming;
    enum { PREPARING, RENAMING, ENDING } stage;
};

static akin_restoring *restore_of(akin_task *task) {
    return AKIN_CONTAINER(task, akin_restoring, task);
}

static void removed(akin_task *task) {
    akin_restoring *self = restore_of(task);
    if (self->part) {
        self->part->has_ended = true;
        self->part->done(self->part, self->error.status == AKIN_OK ? NULL : &self->error);
    }
    free(self);
}

static akin_status remove_upload(akin_task *task, akin_error *err) {
    (void)err;
    akin_upload_destroy(&restore_of(task)->upload);
    return AKIN_OK;
}

static void end(akin_restoring *self, const akin_error *error) {
    if (error && self->error.status == AKIN_OK)
        self->error = *error;
    self->stage = ENDING;
    if (self->own_catalog.count) { /* Its file must be closed before its folder is removed. */
        self->upload.copy = self->own_catalog.collections[0]->file;
        self->own_catalog.collections[0]->file = NULL;
    }
    akin_catalog_clear(&self->own_catalog);
    akin_workers_submit(self->own_catalog.resources->background, NULL, &self->task, remove_upload,
                        removed);
}

static void renamed(akin_renaming *renaming, const akin_error *error) {
    end(AKIN_CONTAINER(renaming, akin_restoring, renaming), error);
}

static void loaded(akin_private_load *load, const akin_error *error) {
    akin_restoring *self = AKIN_CONTAINER(load, akin_restoring, load);
    if (error || self->error.status != AKIN_OK) {
        end(self, error);
        return;
    }
    self->part->rows = (size_t)self->upload.header.rows;
    self->stage = RENAMING;
    akin_rename_start(&self->renaming);
}

static akin_status copy_some(akin_task *task, akin_error *err) {
    return akin_upload_copy_some(&restore_of(task)->upload, err);
}

static void advance(akin_task *task) {
    static const akin_error stopping = {AKIN_UNAVAILABLE, true,
                                        "akind is stopping; nothing was restored"};
    akin_restoring *self = restore_of(task);
    akin_resources *resources = self->own_catalog.resources;
    akin_restore_part *part = self->part;
    if (task->error.status != AKIN_OK || self->error.status != AKIN_OK) {
        end(self, &task->error);
    } else if (resources->stopping) {
        end(self, &stopping);
    } else if (self->upload.received < akin_upload_size(&self->upload)) {
        self->part = NULL;
        part->done(part, NULL);
    } else if (!self->upload.is_copied) {
        akin_workers_submit(resources->disk, QUEUE, task, copy_some, advance);
    } else {
        self->load = (akin_private_load){self->upload.folder, self->name, loaded, &self->error};
        if (akin_load_privately(&self->own_catalog, &self->load, &self->error) != AKIN_OK)
            end(self, NULL);
    }
}

static akin_status append(akin_task *task, akin_error *err) {
    akin_restoring *self = restore_of(task);
    return akin_upload_append(&self->upload, self->part->bytes, self->part->size, err);
}

void akin_restore_add(akin_restoring *restore, akin_restore_part *part) {
    restore->part = part;
    akin_workers_submit(restore->own_catalog.resources->disk, QUEUE, &restore->task, append,
                        advance);
}

akin_status akin_restore_check(const akin_restoring *restore, const char *name, uint64_t offset,
                               size_t size, size_t *memory, akin_error *err) {
    if (!restore || strcmp(name, restore->name) != 0 || offset != restore->upload.received)
        return akin_fail(err, AKIN_INVALID,
                         "no restore of \"%s\" has come to the offset %" PRIu64
                         " on this connection; begin at 0, and wait for each part's reply",
                         name, offset);
    uint64_t total = akin_upload_size(&restore->upload);
    if (size > total - offset)
        return akin_fail(err, AKIN_INVALID, "the part ends after the backup's %" PRIu64 " bytes",
                         total);
    /* The last part pays for the batches of the load, and for SQLite's buffers. */
    *memory =
        offset + size < total ? 0 : AKIN_BACKUP_BYTES + akin_min(total, 2 * AKIN_UPLOAD_BYTES);
    return AKIN_OK;
}

akin_status akin_restore_begin(akin_catalog *catalog, const char *name, bool replaces,
                               const uint64_t sizes[AKIN_UPLOAD_FILES], akin_restoring **out,
                               akin_error *err) {
    akin_rename_mode mode = replaces ? AKIN_RENAME_AND_REPLACE : AKIN_RENAME_IF_FREE;
    AKIN_TRY(akin_rename_check_target(catalog, name, mode, &(akin_collection *){0}, err));
    akin_restoring *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a restore");
    snprintf(self->name, sizeof self->name, "%s", name);
    self->own_catalog = (akin_catalog){catalog->resources, .limit = 1};
    self->upload.data_folder = catalog->resources->folder;
    self->upload.name = self->name;
    memcpy(self->upload.sizes, sizes, sizeof self->upload.sizes);
    self->renaming =
        (akin_renaming){catalog, &self->own_catalog, self->name, self->name, mode, .done = renamed};
    *out = self;
    return AKIN_OK;
}

bool akin_restore_cancel(akin_restoring *restore, const akin_error *why) {
    if (restore->stage == RENAMING)
        return akin_rename_cancel(&restore->renaming, why);
    if (restore->stage == ENDING)
        return false;
    restore->error = *why;
    return true;
}

void akin_restore_discard(akin_restoring *restore) {
    if (restore)
        end(restore, NULL);
}
