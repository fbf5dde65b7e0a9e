/* Accepts a file that has been verified, suspends and resumes it, and deletes it. */
#include "daemon/store/disk/database.h"
#include "daemon/util/log.h"

#include <errno.h>
#include <unistd.h>

akin_status akin_file_moved_error(const akin_file *file, akin_error *err) {
    return akin_fail(err, AKIN_STORAGE,
                     "%s, or its -wal file, has been changed, moved or removed while in use; put "
                     "it back, or make a backup now and restore that",
                     file->path);
}

akin_status akin_file_check_in_place(const akin_file *file, bool log_too, akin_error *err) {
    int moved = 0;
    sqlite3_file_control(file->database, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved || (log_too && access(akin_file_path(file, AKIN_LOG_SUFFIX).text, F_OK) != 0)
               ? akin_file_moved_error(file, err)
               : AKIN_OK;
}

void akin_file_suspend(akin_file *file) {
    if (!file->database)
        return;
    /* Closing then copies the log into the file and deletes it, unless the file has been moved. */
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    file->created_log = file->needs_rollback = false;
    akin_file_disconnect(file);
    file->has_deleted_rows = akin_has_log(file->folder, file->name);
}

akin_status akin_file_resume(akin_file *file, akin_error *err) {
    if (akin_is_absent(file->folder, file->name, AKIN_FILE_SUFFIX))
        return akin_file_moved_error(file, err);
    int64_t commits = file->commits, digest = file->digest;
    akin_status status = akin_file_read_header(file, err);
    if (status == AKIN_DAMAGED ||
        (status == AKIN_OK && (file->commits != commits || file->digest != digest)))
        status = akin_file_moved_error(file, err);
    file->commits = commits;
    file->digest = digest;
    if (status != AKIN_OK)
        akin_file_disconnect(file);
    file->created_log = false;
    return status;
}

void akin_file_accept(akin_file *file) {
    file->accepted = true;
    akin_file_suspend(file);
    /* A killed daemon may not have synced the log's last commit. Once in the file, it is synced. */
    if (!akin_has_log(file->folder, file->name))
        file->acknowledged = file->commits;
    file->has_count = akin_commit_count_reset(file->folder, file->name, file->acknowledged);
    akin_error error;
    if (file->format < AKIN_FILE_FORMAT && akin_file_convert(file, &error) != AKIN_OK) {
        akin_file_suspend(file);
        akin_log(AKIN_LOG_WARNING,
                 "\"%s\" is served, but takes no writes until its file can be converted: %s",
                 file->name, error.message);
    }
}

void akin_file_release(akin_file *file) {
    if (!file->database && file->has_deleted_rows) /* The disk may have room by now. */
        akin_file_resume(file, NULL);
    akin_file_suspend(file);
    if (!akin_is_absent(file->folder, file->name, AKIN_FILE_SUFFIX))
        akin_commit_count_release(file->folder, file->name);
}

static bool delete_path(const char *folder, const char *name, const char *suffix) {
    return unlink(akin_path_of(folder, name, suffix).text) == 0 ? akin_sync_folder(folder)
                                                                : errno == ENOENT;
}

/* The count goes last, since it tells a log that a drop has left from one whose file was lost. */
akin_status akin_file_delete_side_files(const char *folder, const char *name, akin_error *err) {
    if (!delete_path(folder, name, AKIN_LOG_SUFFIX) ||
        !delete_path(folder, name, AKIN_OLD_LOG_SUFFIX))
        return akin_fail(err, AKIN_STORAGE, "cannot delete the log of %s/%s: %m", folder, name);
    unlink(akin_path_of(folder, name, AKIN_COUNT_SUFFIX).text);
    return AKIN_OK;
}

/* The collection is gone from the catalog by now, so this allocates nothing. */
akin_status akin_file_delete(const char *folder, const char *name, akin_error *err) {
    AKIN_TRY(akin_check_name(akin_without_model_prefix(name), err));
    /* The file is deleted before its log, since a file without its log would load as an older
     * state. */
    if (!akin_commit_count_mark_dropped(folder, name) ||
        !delete_path(folder, name, AKIN_FILE_SUFFIX))
        return akin_fail(err, AKIN_STORAGE,
                         "cannot delete %s/%s" AKIN_FILE_SUFFIX
                         ": %m; it may be back after a restart",
                         folder, name);
    return akin_file_delete_side_files(folder, name, err);
}
