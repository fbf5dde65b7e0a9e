/* A rename runs these functions in order: locked, move_when_idle, queue_is_clear, moved and end.
 * Read this file from the bottom up. */
#include "daemon/store/rename.h"

#include "daemon/store/write/commit.h"

#include <stdio.h>

static void resume_and_release(akin_collection *collection) {
    if (collection)
        akin_commits_resume(collection);
    akin_collection_release(collection);
}

static void end(akin_renaming *self, const akin_error *error) {
    self->catalog->reserved -= self->has_reserved_place;
    if (self->unserved)
        self->unserved->loading = false;
    self->is_past_waiting = true;
    resume_and_release(self->source);
    resume_and_release(self->target);
    akin_catalog_unlock(self->catalog, &self->lock);
    self->done(self, error);
}

static void put_under_name(akin_catalog *catalog, akin_collection *collection, const char *name) {
    snprintf(collection->name, sizeof collection->name, "%s", name);
    akin_catalog_put(catalog, collection);
}

static void change_catalog(akin_renaming *self) {
    akin_collection *source = self->source, *target = self->target;
    if (self->unserved)
        akin_catalog_remove_unserved(self->catalog, self->unserved);
    self->unserved = NULL;
    akin_catalog_remove(self->origin, source);
    if (target)
        akin_catalog_remove(self->catalog, target);
    source->file = self->move.source;
    put_under_name(self->catalog, source, self->to);
    if (!target)
        return;
    target->file = self->move.target;
    if (self->mode == AKIN_RENAME_AND_SWAP) {
        put_under_name(self->catalog, target, self->from);
        return;
    }
    target->dropped = target->replaced = true;
    akin_collection_release(target);
}

static void moved(akin_task *task) {
    akin_renaming *self = AKIN_CONTAINER(task, akin_renaming, task);
    if (self->move.has_moved)
        change_catalog(self);
    end(self, task->error.status == AKIN_OK ? NULL : &task->error);
}

static akin_status move(akin_task *task, akin_error *err) {
    akin_renaming *self = AKIN_CONTAINER(task, akin_renaming, task);
    self->move = (akin_file_move){self->catalog->resources->folder,
                                  self->from,
                                  self->to,
                                  self->source->file,
                                  self->target ? self->target->file : NULL,
                                  .swaps = self->mode == AKIN_RENAME_AND_SWAP,
                                  .is_unserved = self->unserved != NULL};
    return akin_move_files(&self->move, err);
}

static void queue_is_clear(akin_task *task) {
    akin_renaming *self = AKIN_CONTAINER(task, akin_renaming, task);
    akin_workers_submit(self->catalog->resources->disk, self->from, task, move, moved);
}

static akin_status do_nothing(akin_task *task, akin_error *err) {
    (void)task, (void)err;
    return AKIN_OK;
}

/* A disk task waits for the earlier ones of one name only. So an empty task first waits for those
 * of `to`, and nothing can queue more while the names are locked and the commits paused. */
static void move_when_idle(akin_commit_pause *pause) {
    akin_renaming *self = AKIN_CONTAINER(pause, akin_renaming, pause);
    akin_resources *resources = self->catalog->resources;
    if (self->is_past_waiting || self->source->commits.running ||
        (self->target && self->target->commits.running))
        return;
    self->is_past_waiting = true;
    akin_open_files_forget(&resources->open_files, self->source);
    if (self->target)
        akin_open_files_forget(&resources->open_files, self->target);
    akin_workers_submit(resources->disk, self->to, &self->task, do_nothing, queue_is_clear);
}

akin_status akin_rename_check_target(akin_catalog *catalog, const char *name, akin_rename_mode mode,
                                     akin_collection **target, akin_error *err) {
    *target = NULL;
    AKIN_TRY(akin_check_name(akin_without_model_prefix(name), err));
    akin_status status = akin_catalog_find(catalog, name, target, err);
    if (mode == AKIN_RENAME_AND_SWAP)
        return status;
    if (status == AKIN_NOT_FOUND)
        return akin_catalog_check_free(catalog, name, err);
    if (mode == AKIN_RENAME_IF_FREE)
        return akin_fail(err, AKIN_EXISTS,
                         "a collection named \"%s\" already exists%s; use another name, or ask to "
                         "replace it (--replace)",
                         name, status == AKIN_OK ? "" : ", though it is not served");
    return status == AKIN_OK || !akin_catalog_find_unserved(catalog, name)->loading ? AKIN_OK
                                                                                    : status;
}

static akin_status take_collections(akin_renaming *self, akin_error *err) {
    akin_collection *source, *target;
    AKIN_TRY(akin_catalog_find(self->origin, self->from, &source, err));
    AKIN_TRY(akin_check_writable(source, err));
    if (self->origin == self->catalog && strcmp(self->from, self->to) == 0)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has that name already", self->from);
    if (akin_names_a_model(self->from) != akin_names_a_model(self->to))
        return akin_fail(err, AKIN_INVALID,
                         "only a model's name starts with \"" AKIN_MODEL_PREFIX
                         "\", so give that to both names or to neither");
    AKIN_TRY(akin_rename_check_target(self->catalog, self->to, self->mode, &target, err));
    if (self->origin != self->catalog && !target) {
        AKIN_TRY(akin_catalog_make_room(self->catalog, err));
        self->catalog->reserved += self->has_reserved_place = true;
    }
    self->unserved = akin_catalog_find_unserved(self->catalog, self->to);
    if (self->unserved)
        self->unserved->loading = true; /* This keeps accept_loss away from its files. */
    self->source = akin_collection_hold(source);
    source->commits.pause = &self->pause;
    if (target) {
        self->target = akin_collection_hold(target);
        target->commits.pause = &self->pause;
    }
    return AKIN_OK;
}

static void locked(akin_name_lock *lock) {
    akin_renaming *self = AKIN_CONTAINER(lock, akin_renaming, lock);
    if (take_collections(self, &self->task.error) == AKIN_OK)
        move_when_idle(&self->pause);
    else
        end(self, &self->task.error);
}

void akin_rename_start(akin_renaming *renaming) {
    renaming->pause.is_idle = move_when_idle;
    renaming->lock = (akin_name_lock){{renaming->from, renaming->to}, .granted = locked};
    akin_catalog_lock(renaming->catalog, &renaming->lock);
}

bool akin_rename_cancel(akin_renaming *renaming, const akin_error *why) {
    if (renaming->is_past_waiting)
        return false;
    end(renaming, why);
    return true;
}
