#include "daemon/store/disk/move.h"

#include "daemon/store/disk/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A count that outlived its file's name would report a loss, so its removal must be certain. */
static akin_status remove_side_files(const char *folder, const char *name, akin_error *err) {
    AKIN_TRY(akin_file_delete_side_files(folder, name, err));
    if (!akin_commit_count_remove(folder, name))
        return akin_fail(err, AKIN_STORAGE, "cannot delete %s/%s" AKIN_COUNT_SUFFIX ": %m", folder,
                         name);
    return AKIN_OK;
}

static akin_status reduce_to_one_file(akin_file *file, akin_error *err) {
    if (!file)
        return AKIN_OK;
    if (!file->database)
        AKIN_TRY(akin_file_resume(file, err));
    AKIN_TRY(akin_file_empty_log(file, err));
    akin_file_suspend(file);
    file->has_count = false;
    return remove_side_files(file->folder, file->name, err);
}

/* Prepares a name that no served collection's file has. If files lie under it, this deletes them
 * if it `deletes`, and otherwise fails. */
static akin_status clear_name(const char *folder, const char *name, bool deletes, akin_error *err) {
    if (!deletes && !akin_folder_lacks(folder, name))
        return akin_fail(err, AKIN_STORAGE,
                         "files of \"%s\" have been put into %s while akind ran; move them away, "
                         "or restart to load them",
                         name, folder);
    if (deletes)
        AKIN_TRY(akin_file_delete(folder, name, err));
    return remove_side_files(folder, name, err);
}

static akin_status change_names(const akin_file_move *move, bool has_target, akin_error *err) {
    akin_path to = akin_path_of(move->folder, move->to, AKIN_FILE_SUFFIX);
    akin_path from = akin_path_of(move->folder, move->from, AKIN_FILE_SUFFIX);
    bool exchanges = move->source && has_target && move->swaps;
    int result = 0;
    if (exchanges)
        result = renameat2(AT_FDCWD, from.text, AT_FDCWD, to.text, RENAME_EXCHANGE);
    else if (move->source)
        result = rename(move->source->path, to.text);
    else if (has_target)
        result = move->swaps ? rename(to.text, from.text) : unlink(to.text);
    if (result == 0)
        return AKIN_OK;
    if (exchanges && errno == EINVAL)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "the file system of %s cannot swap two files in one step; rename with "
                         "replace instead",
                         move->folder);
    return akin_fail(err, AKIN_STORAGE, "cannot put %s in place: %m; nothing was changed", to.text);
}

static akin_status move_on_disk(const akin_file_move *move, akin_error *err) {
    /* A collection whose file has been lost can still be replaced, as by its own backup. */
    bool is_lost =
        move->target && !move->swaps && akin_is_absent(move->folder, move->to, AKIN_FILE_SUFFIX);
    bool has_target = move->target && !is_lost;
    /* A restore's file has had no log, and its count goes with its private folder. */
    if (move->source && strcmp(move->source->folder, move->folder) != 0)
        move->source->has_count = false;
    else
        AKIN_TRY(reduce_to_one_file(move->source, err));
    if (is_lost)
        akin_file_suspend(move->target);
    if (has_target)
        AKIN_TRY(reduce_to_one_file(move->target, err));
    else if (move->source || is_lost || move->is_unserved)
        AKIN_TRY(clear_name(move->folder, move->to, is_lost || move->is_unserved, err));
    if (has_target && move->swaps && !move->source)
        AKIN_TRY(clear_name(move->folder, move->from, false, err));
    return change_names(move, has_target, err);
}

/* Frees a suspended file. Unless `renamed` is NULL, that gets all of its state but its name. */
static akin_file *hand_over(akin_file *file, akin_file *renamed) {
    if (!file)
        return NULL;
    if (renamed) {
        akin_file named = *renamed;
        memcpy(renamed, file, offsetof(akin_file, path));
        renamed->folder = named.folder;
        memcpy(renamed->name, named.name, sizeof named.name);
    }
    file->accepted = false; /* So that closing it leaves the count of its old name alone. */
    akin_file_close(file);
    return renamed;
}

static void rewrite_count(akin_file *file) {
    if (file && !file->has_count && !akin_is_absent(file->folder, file->name, AKIN_FILE_SUFFIX))
        file->has_count = akin_commit_count_reset(file->folder, file->name, file->acknowledged);
}

/* The files have left akin_open_files, so after a failure nothing else would empty their logs of
 * deleted rows, or close them. */
static void suspend(akin_file *file) {
    if (file)
        akin_file_suspend(file);
}

akin_status akin_move_files(akin_file_move *move, akin_error *err) {
    akin_file *source = NULL, *target = NULL;
    akin_status status =
        move->source ? akin_file_new(move->folder, move->to, &source, err) : AKIN_OK;
    if (status == AKIN_OK && move->target && move->swaps)
        status = akin_file_new(move->folder, move->from, &target, err);
    if (status == AKIN_OK)
        status = move_on_disk(move, err);
    move->has_moved = status == AKIN_OK;
    if (move->has_moved) {
        move->source = hand_over(move->source, source);
        move->target = hand_over(move->target, target);
    } else {
        akin_file_close(source);
        akin_file_close(target);
        suspend(move->source);
        suspend(move->target);
    }
    /* A count must not reach the disk before the name of its file. */
    if (move->has_moved && !akin_sync_folder(move->folder))
        return akin_fail(err, AKIN_STORAGE,
                         "cannot sync the folder %s: %m; the change may or may not be there after "
                         "a restart",
                         move->folder);
    rewrite_count(move->source);
    rewrite_count(move->target);
    return status;
}
