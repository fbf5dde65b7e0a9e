/* Writes a file. The first transaction fills a file under a temporary name, with no log, and
 * renames it, which halves what a large load writes. Later ones go through SQLite's write-ahead
 * log. The file enters WAL mode only then, so a restored backup never takes another file's log for
 * its own. */
#include "daemon/store/disk/database.h"
#include "daemon/store/disk/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGE_LOG (32 * AKIN_MIB) /* Twice the size at which SQLite begins to reuse it. */
#define WRITEBACK_BYTES (8 * AKIN_MIB)

#define SCHEMA(more_columns)                                                                   \
    "PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; BEGIN;"                               \
    "PRAGMA application_id = 1634429294; PRAGMA user_version = 3;"                             \
    "CREATE TABLE collection (dim INTEGER, metric TEXT, type TEXT, ids TEXT, next_id INTEGER," \
    " next_number INTEGER, rows INTEGER, digest INTEGER, checksum INTEGER" more_columns ");"   \
    "CREATE TABLE runs (first INTEGER PRIMARY KEY, rows BLOB)"
#define PUT_HEADER(more_columns, more_values)                                                   \
    "INSERT OR REPLACE INTO collection (rowid, dim, metric, type, ids, next_id, next_number,"   \
    " rows, digest, checksum" more_columns ") VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?" more_values \
    ")"
_Static_assert(AKIN_APPLICATION_ID == 1634429294 && AKIN_FILE_FORMAT == 3 &&
                   AKIN_PAGE_BYTES == 4096,
               "as in the SQL");

static akin_status cannot_write(const akin_file *file, int cause, akin_error *err) {
    bool full = akin_means_no_room(cause);
    akin_error_set(err, AKIN_STORAGE, "cannot write %s: %s%s", file->path, strerror(cause),
                   full ? "; nothing was changed, so make room on that disk and try again" : "");
    if (err)
        err->retryable = full;
    return AKIN_STORAGE;
}

static akin_status cannot_sync(const akin_file *file, int cause, akin_error *err) {
    return akin_fail(err, AKIN_STORAGE,
                     "cannot sync %s: %s; the change may or may not be there after a restart",
                     file->path, strerror(cause));
}

akin_status akin_file_check_write(const akin_file *file, int result, akin_error *err) {
    if (result == SQLITE_OK || result == SQLITE_DONE)
        return AKIN_OK;
    if (result == SQLITE_NOMEM || result == SQLITE_IOERR_NOMEM)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to write %s", file->path);
    int cause = result == SQLITE_FULL ? ENOSPC : errno;
    /* The log may hold the whole transaction, and a restart would then find it. */
    if (result == SQLITE_IOERR_FSYNC && !file->unfinished)
        return cannot_sync(file, cause, err);
    if (cause && (result == SQLITE_FULL || result == SQLITE_IOERR_WRITE ||
                  (result & 0xFF) == SQLITE_CANTOPEN))
        return cannot_write(file, cause, err);
    return akin_fail(err, AKIN_STORAGE, "cannot write %s: %s", file->path, sqlite3_errstr(result));
}

static akin_status run(const akin_file *file, const char *sql, akin_error *err) {
    errno = 0;
    return akin_file_check_write(file, sqlite3_exec(file->database, sql, NULL, NULL, NULL), err);
}

static akin_status begin_unfinished(akin_file *file, akin_error *err) {
    akin_path path = akin_file_path(file, AKIN_UNFINISHED_SUFFIX);
    file->writeback = open(path.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file->writeback < 0)
        return cannot_write(file, errno, err);
    file->unfinished = file->has_commits_column = true;
    AKIN_TRY(akin_file_check_write(file, akin_file_connect(file, path.text), err));
    return run(file, SCHEMA(", commits INTEGER"), err);
}

static akin_status begin_backup(akin_file *file, akin_error *err) {
    file->unfinished = true;
    AKIN_TRY(akin_file_check_write(file, akin_file_connect(file, NULL), err));
    return run(file, SCHEMA(""), err);
}

static akin_status create(const char *folder, const char *name, akin_writer *pages, akin_file **out,
                          akin_error *err) {
    akin_file *file;
    AKIN_TRY(akin_file_new(folder, name, &file, err));
    file->pages = pages;
    file->format = AKIN_FILE_FORMAT;
    file->last_number = -1;
    akin_status status = pages ? begin_backup(file, err) : begin_unfinished(file, err);
    if (status == AKIN_OK)
        *out = file;
    else
        akin_file_close(file);
    return status;
}

akin_status akin_file_create(const char *folder, const char *name, akin_file **out,
                             akin_error *err) {
    return create(folder, name, NULL, out, err);
}

akin_status akin_file_create_private(const char *folder, const char *name, akin_file **out,
                                     akin_error *err) {
    AKIN_TRY(akin_file_create(folder, name, out, err));
    (*out)->is_private = true;
    return AKIN_OK;
}

/* The log must be gone for good before the rename, or it would be taken for the new file's. */
akin_status akin_file_create_successor(akin_file *file, akin_file **out, akin_error *err) {
    if (!file->database && akin_has_log(file->folder, file->name))
        AKIN_TRY(akin_file_resume(file, err));
    AKIN_TRY(akin_file_empty_log(file, err));
    akin_file_suspend(file);
    if (!akin_sync_folder(file->folder))
        return cannot_write(file, errno, err);
    AKIN_TRY(akin_file_create(file->folder, file->name, out, err));
    (*out)->is_successor = true;
    (*out)->commits = file->commits;
    (*out)->acknowledged = file->acknowledged;
    return AKIN_OK;
}

akin_status akin_file_start_over(akin_file **file, akin_error *err) {
    akin_file *old = *file;
    if (!old->database) /* This checks that the file is still the collection's. */
        AKIN_TRY(akin_file_resume(old, err));
    AKIN_TRY(akin_file_create_successor(old, file, err));
    (*file)->predecessor = old;
    return AKIN_OK;
}

akin_status akin_file_create_backup(const char *name, akin_writer *pages, akin_file **out,
                                    akin_error *err) {
    return create("backup", name, pages, out, err);
}

/* Pages are at least half full, and the commit sends all that the cache still has. */
akin_backup_cost akin_backup_cost_of(size_t rows, size_t bytes) {
    enum { ROW_OVERHEAD = 48, LEAVES_PER_KEPT_PAGE = 256 };
    size_t in_pages = 2 * (bytes + rows * ROW_OVERHEAD);
    return (akin_backup_cost){in_pages / LEAVES_PER_KEPT_PAGE,
                              2 * bytes + in_pages + AKIN_BACKUP_BYTES};
}

static int note_mode(void *uses_wal, int count, char **values, char **names) {
    (void)count, (void)names;
    *(bool *)uses_wal = strcmp(values[0], "wal") == 0;
    return 0;
}

/* This changes only bytes of the file's first sector, and so needs no journal. */
static akin_status enter_wal_mode(akin_file *file, akin_error *err) {
    static const char sql[] = "PRAGMA journal_mode = OFF; PRAGMA journal_mode = WAL";
    bool uses_wal = false;
    errno = 0;
    AKIN_TRY(akin_file_check_write(
        file, sqlite3_exec(file->database, sql, note_mode, &uses_wal, NULL), err));
    file->uses_wal = uses_wal;
    return uses_wal ? AKIN_OK : cannot_write(file, ENOTSUP, err);
}

/* A rollback can itself fail, and what it leaves must not become part of the next commit. */
static akin_status finish_rollback(akin_file *file, akin_error *err) {
    if (file->needs_rollback && !sqlite3_get_autocommit(file->database))
        AKIN_TRY(run(file, "ROLLBACK", err));
    file->needs_rollback = false;
    return AKIN_OK;
}

/* The count file is created before the commit, so that a full disk can still refuse the write. */
static akin_status prepare_count(akin_file *file, akin_error *err) {
    if (file->has_count)
        return AKIN_OK;
    file->has_count = akin_commit_count_reset(file->folder, file->name, file->acknowledged);
    return file->has_count ? AKIN_OK : cannot_write(file, errno, err);
}

static akin_status begin(akin_file *file, akin_error *err) {
    if (!file->database)
        AKIN_TRY(akin_file_resume(file, err));
    AKIN_TRY(finish_rollback(file, err));
    if (!file->unfinished)
        AKIN_TRY(prepare_count(file, err));
    if (!file->uses_wal && !file->unfinished)
        AKIN_TRY(enter_wal_mode(file, err));
    return sqlite3_get_autocommit(file->database) ? run(file, "BEGIN", err) : AKIN_OK;
}

akin_status akin_file_prepare(const akin_file *file, sqlite3_stmt **statement, const char *sql,
                              akin_error *err) {
    if (*statement)
        return AKIN_OK;
    return akin_file_check_write(file, sqlite3_prepare_v2(file->database, sql, -1, statement, NULL),
                                 err);
}

akin_status akin_file_step(const akin_file *file, sqlite3_stmt *statement, akin_error *err) {
    errno = 0;
    akin_status status = akin_file_check_write(file, sqlite3_step(statement), err);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status;
}

void akin_file_note_deletion(akin_file *file) {
    /* The old log may have the row too. */
    if (!file->has_deleted_rows)
        unlink(akin_file_path(file, AKIN_OLD_LOG_SUFFIX).text);
    file->has_deleted_rows = true;
}

/* Has the disk write a new file while it is being filled, so that little is left for the commit's
 * sync. This waits for nothing, and that sync still reports any failure. */
static void start_writeback(akin_file *file, const akin_file_row *row) {
    file->dirty_bytes += row->text_id_size + row->attributes_size + row->vector_size;
    if (file->writeback < 0 || file->dirty_bytes < WRITEBACK_BYTES)
        return;
    file->dirty_bytes = 0;
    sync_file_range(file->writeback, 0, 0, SYNC_FILE_RANGE_WRITE);
}

static akin_status change(akin_file *file, int64_t number, const akin_file_row *row,
                          akin_error *err) {
    if (file->format < AKIN_FILE_FORMAT)
        AKIN_TRY(akin_file_convert(file, err));
    AKIN_TRY(begin(file, err));
    return akin_runs_change(file, number, row, err);
}

akin_status akin_file_put(akin_file *file, const akin_file_row *row, akin_error *err) {
    start_writeback(file, row);
    return change(file, row->number, row, err);
}

akin_status akin_file_remove(akin_file *file, int64_t number, akin_error *err) {
    return change(file, number, NULL, err);
}

/* Fields' names need no quoting. */
static akin_status put_fields(const akin_file *file, const akin_field_list *fields,
                              akin_error *err) {
    char sql[128 + sizeof(akin_fields_text)];
    snprintf(sql, sizeof sql, "CREATE TABLE fields (list TEXT); INSERT INTO fields VALUES ('%s')",
             akin_fields_describe(fields).text);
    return run(file, sql, err);
}

static akin_status put_header(akin_file *file, const akin_file_header *header, akin_error *err) {
    if (file->unfinished && header->fields.count)
        AKIN_TRY(put_fields(file, &header->fields, err));
    if (file->unfinished && header->host_rows)
        AKIN_TRY(run(file, "CREATE TABLE hints (name TEXT); INSERT INTO hints VALUES ('host_rows')",
                     err));
    bool counts = !file->pages;
    AKIN_TRY(begin(file, err));
    if (counts && !file->has_commits_column)
        AKIN_TRY(run(file, "ALTER TABLE collection ADD COLUMN commits INTEGER", err));
    AKIN_TRY(akin_file_prepare(file, &file->write_header,
                               counts ? PUT_HEADER(", commits", ", ?") : PUT_HEADER("", ""), err));
    sqlite3_stmt *write_header = file->write_header;
    sqlite3_bind_int64(write_header, 1, header->dim);
    sqlite3_bind_text(write_header, 2, akin_metric_name(header->metric), -1, SQLITE_STATIC);
    sqlite3_bind_text(write_header, 3, akin_type_name(header->type), -1, SQLITE_STATIC);
    sqlite3_bind_text(write_header, 4, akin_id_kind_name(header->ids), -1, SQLITE_STATIC);
    sqlite3_bind_int64(write_header, 5, header->next_id);
    sqlite3_bind_int64(write_header, 6, header->next_number);
    sqlite3_bind_int64(write_header, 7, header->rows);
    sqlite3_bind_int64(write_header, 8, file->running_digest);
    sqlite3_bind_int64(write_header, 9, akin_header_checksum(header, file->running_digest));
    if (counts)
        sqlite3_bind_int64(write_header, 10, file->commits + 1);
    return akin_file_step(file, write_header, err);
}

static akin_status rename_into_place(akin_file *file, akin_error *err) {
    AKIN_TRY(akin_file_check_write(file, akin_file_disconnect(file), err));
    /* SQLite would replay the log of another file of this name into this one. */
    if ((!file->is_successor && access(file->path, F_OK) == 0) ||
        akin_has_log(file->folder, file->name))
        return akin_fail(err, AKIN_STORAGE,
                         "cannot make %s, since that or its -wal file has been put there while "
                         "akind ran; move it away, or restart to load it",
                         file->path);
    AKIN_TRY(prepare_count(file, err));
    if (rename(akin_file_path(file, AKIN_UNFINISHED_SUFFIX).text, file->path) != 0)
        return cannot_write(file, errno, err);
    if (!file->is_private && !akin_sync_folder(file->folder)) {
        int cause = errno;
        if (file->is_successor) /* The old file is gone, so this cannot be undone. */
            return cannot_sync(file, cause, err);
        unlink(file->path);
        return cannot_write(file, cause, err);
    }
    file->unfinished = false;
    file->accepted = true;
    if (file->predecessor) {
        unlink(akin_file_path(file, AKIN_OLD_LOG_SUFFIX).text);
        file->predecessor->accepted = false; /* So that closing it does not release the count. */
        akin_file_close(file->predecessor);
        file->predecessor = NULL;
    }
    return AKIN_OK;
}

static void count_commit(akin_file *file) {
    file->has_commits_column = true;
    file->acknowledged = ++file->commits;
    file->has_count = akin_commit_count_write(file->folder, file->name, file->commits);
}

akin_status akin_file_commit(akin_file *file, const akin_file_header *header, akin_error *err) {
    struct stat log;
    AKIN_TRY(akin_runs_finish(file, err));
    akin_run_editor_reset(&file->editor);
    AKIN_TRY(put_header(file, header, err));
    if (file->pages)
        return run(file, "COMMIT", err);
    AKIN_TRY(akin_file_check_in_place(file, !file->unfinished, err));
    AKIN_TRY(run(file, "COMMIT", err));
    file->digest = file->running_digest;
    file->last_committed = file->last_number;
    if (file->unfinished)
        AKIN_TRY(rename_into_place(file, err));
    count_commit(file);
    /* The transaction is durable by now. The rest only frees disk space and memory. */
    if (stat(akin_file_path(file, AKIN_LOG_SUFFIX).text, &log) == 0 &&
        (size_t)log.st_size > LARGE_LOG)
        akin_file_empty_log(file, NULL);
    if (file->database)
        sqlite3_db_release_memory(file->database);
    return AKIN_OK;
}

void akin_file_roll_back(akin_file **file) {
    if (*file && (*file)->unfinished) {
        akin_file *unfinished = *file;
        *file = unfinished->predecessor;
        unfinished->predecessor = NULL;
        akin_file_close(unfinished);
    } else if (*file) {
        (*file)->running_digest = (*file)->digest;
        (*file)->last_number = (*file)->last_committed;
        akin_run_editor_reset(&(*file)->editor);
        (*file)->needs_rollback = (*file)->database != NULL;
        akin_file_empty_log(*file, NULL);
    }
}

bool akin_file_has_deleted_rows(const akin_file *file) {
    return file->has_deleted_rows;
}

akin_status akin_file_empty_log(akin_file *file, akin_error *err) {
    if (!file->database)
        return AKIN_OK;
    AKIN_TRY(finish_rollback(file, err));
    /* If the file has been removed, its log is all that is left. */
    AKIN_TRY(akin_file_check_in_place(file, false, err));
    errno = 0;
    int result =
        sqlite3_wal_checkpoint_v2(file->database, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    file->has_deleted_rows &= result != SQLITE_OK;
    return akin_file_check_write(file, result, err);
}
