/* Reads and verifies a file. Nothing in it is trusted until it has been checked. */
#include "daemon/store/disk/database.h"
#include "daemon/store/disk/runs.h"
#include "protocol/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static akin_status damaged(const akin_file *file, const char *how, akin_error *err) {
    return akin_fail(err, AKIN_DAMAGED,
                     "%s is damaged: %s; move it away, with its -wal file if it has one, and then "
                     "restore it from a backup",
                     file->path, how);
}

static akin_status check(const akin_file *file, int result, akin_error *err) {
    int system = sqlite3_system_errno(file->database);
    switch (result & 0xFF) {
    case SQLITE_OK:
    case SQLITE_ROW:
        return AKIN_OK;
    case SQLITE_NOMEM:
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", file->path);
    case SQLITE_BUSY:
        return akin_fail(err, AKIN_STORAGE, "another program has %s open; close that", file->path);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_PERM:
        return akin_fail(err, AKIN_STORAGE, "cannot read %s: %s", file->path,
                         system ? strerror(system) : sqlite3_errstr(result));
    case SQLITE_DONE:
        return damaged(file, "its header is missing", err);
    default:
        return damaged(file, sqlite3_errmsg(file->database), err);
    }
}

/* Runs a query, and leaves file->select on the first row of its result. */
static akin_status query(akin_file *file, const char *sql, akin_error *err) {
    sqlite3_finalize(file->select);
    AKIN_TRY(check(file, sqlite3_prepare_v2(file->database, sql, -1, &file->select, NULL), err));
    return check(file, sqlite3_step(file->select), err);
}

static const char *text_at(const akin_file *file, int column) {
    const unsigned char *text = sqlite3_column_text(file->select, column);
    return text ? (const char *)text : "";
}

static akin_status check_format(akin_file *file, akin_error *err) {
    AKIN_TRY(query(file, "PRAGMA application_id", err));
    if (sqlite3_column_int(file->select, 0) != AKIN_APPLICATION_ID)
        return damaged(file, "it is not a file of akin's", err);
    AKIN_TRY(query(file, "PRAGMA user_version", err));
    int format = sqlite3_column_int(file->select, 0);
    if (format > AKIN_FILE_FORMAT)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s has the newer format %d, and akind " AKIN_VERSION
                         " reads up to %d; upgrade akind",
                         file->path, format, AKIN_FILE_FORMAT);
    file->format = format;
    return format < 1 ? damaged(file, "it has no format version", err) : AKIN_OK;
}

static akin_status check_mode(akin_file *file, akin_error *err) {
    if (file->ignores_log)
        return AKIN_OK;
    AKIN_TRY(query(file, "PRAGMA journal_mode", err));
    bool agrees = file->uses_wal == (strcmp(text_at(file, 0), "wal") == 0);
    return agrees && sqlite3_db_readonly(file->database, "main") == 0
               ? AKIN_OK
               : damaged(file, "its first page is impossible", err);
}

/* Reading the rows visits every page but the free ones, which later writes would trust. */
static akin_status check_free_pages(akin_file *file, akin_error *err) {
    AKIN_TRY(query(file, "PRAGMA freelist_count", err));
    if (sqlite3_column_int(file->select, 0) == 0)
        return AKIN_OK;
    AKIN_TRY(query(file, "PRAGMA quick_check(1)", err));
    return strcmp(text_at(file, 0), "ok") == 0 ? AKIN_OK
                                               : damaged(file, "its pages do not add up", err);
}

static akin_status read_fields(akin_file *file, akin_field_list *fields, akin_error *err) {
    akin_fields_text list;
    AKIN_TRY(query(file, "SELECT list FROM fields", err));
    snprintf(list.text, sizeof list.text, "%s", text_at(file, 0));
    for (char *rest = list.text; rest;) {
        bool sound = akin_fields_add_text(fields, strsep(&rest, " "), NULL) == AKIN_OK;
        if (!sound || !fields->of[fields->count - 1].metric || !fields->of[fields->count - 1].type)
            return damaged(file, "its fields are impossible", err);
    }
    return AKIN_OK;
}

/* Hints change no answer, so a file of any format may have them, and unknown ones are ignored. */
static akin_status read_hints(akin_file *file, akin_error *err) {
    AKIN_TRY(query(file, "SELECT count(*) FROM sqlite_master WHERE name = 'hints'", err));
    if (sqlite3_column_int(file->select, 0) == 0)
        return AKIN_OK;
    AKIN_TRY(query(file, "SELECT count(*) FROM hints WHERE name = 'host_rows'", err));
    file->header.host_rows = sqlite3_column_int(file->select, 0) > 0;
    return AKIN_OK;
}

/* A file without the column counts as one commit. An earlier release leaves NULL in the column,
 * which says nothing, so `commits` then stays as the caller expects it. */
static akin_status read_commits(akin_file *file, akin_error *err) {
    enum { COLUMN = 2 * 9 }; /* The query selects nine columns by name, and then all. */
    file->has_commits_column = sqlite3_column_count(file->select) > COLUMN;
    if (!file->has_commits_column)
        file->commits = 1;
    else if (sqlite3_column_type(file->select, COLUMN) != SQLITE_NULL)
        file->commits = sqlite3_column_int64(file->select, COLUMN);
    return file->commits >= 1 && file->commits < INT64_MAX / 2
               ? AKIN_OK
               : damaged(file, "its number of commits is impossible", err);
}

static akin_status read_header(akin_file *file, akin_error *err) {
    akin_field_list fields = {0};
    AKIN_TRY(query(file, "SELECT count(*) FROM sqlite_master WHERE name = 'fields'", err));
    if (sqlite3_column_int(file->select, 0))
        AKIN_TRY(read_fields(file, &fields, err));
    AKIN_TRY(query(file,
                   "SELECT dim, metric, type, ids, next_id, next_number, rows, digest, checksum, * "
                   "FROM collection",
                   err));
    akin_file_header *header = &file->header;
    *header = (akin_file_header){
        .dim = (uint32_t)sqlite3_column_int(file->select, 0),
        .metric = akin_metric_from_name(text_at(file, 1)),
        .type = akin_type_from_name(text_at(file, 2)),
        .ids = akin_id_kind_from_name(text_at(file, 3)),
        .next_id = sqlite3_column_int64(file->select, 4),
        .next_number = sqlite3_column_int64(file->select, 5),
        .rows = sqlite3_column_int64(file->select, 6),
        .fields = fields,
    };
    file->digest = sqlite3_column_int64(file->select, 7);
    if (sqlite3_column_int64(file->select, 8) != akin_header_checksum(header, file->digest))
        return damaged(file, "its header fails its checksum", err);
    bool sound = header->dim >= 1 && header->dim <= AKIN_MAX_DIM && header->metric &&
                 header->type >= AKIN_F32 && header->type <= AKIN_U8 && header->next_id >= 0 &&
                 header->next_number >= 0 && header->next_number < AKIN_ROW_NUMBER_LIMIT;
    return sound ? read_commits(file, err) : damaged(file, "its header is impossible", err);
}

/* Reads the journal mode from the file's bytes before SQLite opens it, because SQLite would replay
 * any log into any file. */
static bool is_in_wal_mode(const char *path) {
    enum { WRITE_VERSION_AT = 18, WITHOUT_LOG = 1 };
    uint8_t version = 0;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool known = descriptor >= 0 && pread(descriptor, &version, 1, WRITE_VERSION_AT) == 1;
    if (descriptor >= 0)
        close(descriptor);
    return !known || version != WITHOUT_LOG;
}

akin_status akin_file_read_header(akin_file *file, akin_error *err) {
    struct stat about;
    if (stat(file->path, &about) != 0 || access(file->path, R_OK | W_OK) != 0)
        return akin_fail(err, AKIN_STORAGE, "cannot open %s for writing: %m", file->path);
    /* Beside an empty file, SQLite would delete the log. */
    if (!S_ISREG(about.st_mode) || about.st_size == 0)
        return damaged(file, S_ISREG(about.st_mode) ? "it is empty" : "it is not a file", err);
    bool has_log = stat(akin_file_path(file, AKIN_LOG_SUFFIX).text, &about) == 0;
    file->uses_wal = is_in_wal_mode(file->path);
    if (!file->uses_wal && has_log && about.st_size > 0 && !file->ignores_log)
        return akin_fail(err, AKIN_DAMAGED,
                         "%s is not the log of the file beside it, as happens when a backup is "
                         "copied in; move the log away, and restart",
                         akin_file_path(file, AKIN_LOG_SUFFIX).text);
    int result = akin_file_connect(file, file->path);
    file->created_log = !has_log && (result & 0xFF) != SQLITE_BUSY;
    AKIN_TRY(check(file, result, err));
    AKIN_TRY(check_format(file, err));
    AKIN_TRY(check_mode(file, err));
    AKIN_TRY(read_header(file, err));
    sqlite3_reset(file->select);
    return AKIN_OK;
}

static bool has_runs(const akin_file *file) {
    return file->format >= 3;
}

akin_status akin_file_begin_reading(akin_file *file, int64_t counted, akin_error *err) {
    file->commits = counted ? counted : 1;
    AKIN_TRY(akin_file_read_header(file, err));
    file->acknowledged = akin_file_is_backup(file) ? 0 : counted;
    AKIN_TRY(check_free_pages(file, err));
    AKIN_TRY(read_hints(file, err));
    sqlite3_finalize(file->select);
    file->last_number = -1;
    const char *rows =
        has_runs(file)
            ? "SELECT first, rows FROM runs ORDER BY first"
            : "SELECT number, id, attributes, vector, checksum FROM rows ORDER BY number";
    return check(file, sqlite3_prepare_v2(file->database, rows, -1, &file->select, NULL), err);
}

akin_status akin_require_commit_count(const char *folder, const char *name, akin_commit_count *out,
                                      akin_error *err) {
    if (akin_commit_count_read(folder, name, out))
        return AKIN_OK;
    return akin_fail(err, AKIN_STORAGE, "cannot read %s/%s" AKIN_COUNT_SUFFIX ": %m", folder, name);
}

bool akin_folder_lacks(const char *path, const char *name) {
    akin_commit_count count;
    return akin_is_absent(path, name, AKIN_FILE_SUFFIX) && !akin_has_log(path, name) &&
           akin_commit_count_read(path, name, &count) &&
           (!count.commits || count.state != AKIN_FILES_IN_USE);
}

static akin_status begin_loading(akin_file *file, akin_error *err) {
    akin_commit_count count;
    AKIN_TRY(akin_require_commit_count(file->folder, file->name, &count, err));
    if (akin_is_absent(file->folder, file->name, AKIN_FILE_SUFFIX)) {
        if (count.state != AKIN_FILES_DROPPED && !akin_folder_lacks(file->folder, file->name))
            return damaged(file, "it is missing", err);
        AKIN_TRY(akin_file_delete_side_files(file->folder, file->name, err));
        return akin_fail(err, AKIN_NOT_FOUND, "%s has been dropped or moved away", file->path);
    }
    AKIN_TRY(akin_file_begin_reading(file, count.commits, err));
    if (file->commits >= file->acknowledged)
        return AKIN_OK;
    char how[96];
    snprintf(how, sizeof how, "it lacks %" PRId64 " of its %" PRId64 " commits",
             file->acknowledged - file->commits, file->acknowledged);
    return damaged(file, how, err);
}

akin_status akin_file_open(const char *folder, const char *name, akin_file_header *header,
                           akin_file **out, akin_error *err) {
    akin_file *file;
    AKIN_TRY(akin_file_new(folder, name, &file, err));
    akin_status status = begin_loading(file, err);
    if (status != AKIN_OK) {
        akin_file_close(file);
        return status;
    }
    *header = file->header;
    *out = file;
    return AKIN_OK;
}

static bool has_sound_id(const akin_file_header *header, const akin_file_row *row) {
    if (!row->text_id)
        return header->ids == AKIN_IDS_INTEGER;
    return header->ids == AKIN_IDS_STRING && row->text_id_size >= 1 &&
           row->text_id_size <= AKIN_MAX_ID_BYTES && !memchr(row->text_id, 0, row->text_id_size) &&
           akin_text_is_utf8(row->text_id, row->text_id_size);
}

static const char *row_defect(const akin_file *file, const akin_file_row *row, int64_t checksum) {
    const akin_file_header *header = &file->header;
    if (checksum != akin_row_checksum(row))
        return "fails its checksum";
    if (row->number <= file->last_number || row->number >= header->next_number)
        return "is out of order";
    bool sound =
        row->vector_size == akin_file_vector_size(header) && has_sound_id(header, row) &&
        (!row->attributes_size || !akin_map_flaw(row->attributes, row->attributes_size, SIZE_MAX));
    return sound ? NULL : "is impossible";
}

static akin_status end_reading(akin_file *file, akin_error *err) {
    char how[96];
    snprintf(how, sizeof how, "it has %" PRId64 " of its %" PRId64 " rows", file->rows_read,
             file->header.rows);
    if (file->rows_read != file->header.rows)
        return damaged(file, how, err);
    if (file->running_digest != file->digest)
        return damaged(file, "its rows are not all of one moment", err);
    sqlite3_finalize(file->select);
    file->select = NULL;
    file->last_committed = file->last_number;
    return AKIN_OK;
}

/* In formats 1 and 2, the query stands on one row. */
static void take_old_row(const akin_file *file, akin_file_row *row, int64_t *checksum) {
    sqlite3_stmt *select = file->select;
    row->number = sqlite3_column_int64(select, 0);
    if (sqlite3_column_type(select, 1) == SQLITE_TEXT) {
        row->text_id = sqlite3_column_blob(select, 1);
        row->text_id_size = (size_t)sqlite3_column_bytes(select, 1);
    } else {
        row->id = sqlite3_column_int64(select, 1);
    }
    row->attributes = sqlite3_column_blob(select, 2);
    row->attributes_size = (size_t)sqlite3_column_bytes(select, 2);
    row->vector = sqlite3_column_blob(select, 3);
    row->vector_size = (size_t)sqlite3_column_bytes(select, 3);
    *checksum = sqlite3_column_int64(select, 4);
}

/* Writes find a row by the key of its run, which is in no checksum. */
static bool take_from_run(akin_file *file, akin_file_row *row, int64_t *checksum) {
    bool is_first = file->unread_size == 0;
    if (is_first) {
        file->unread = sqlite3_column_blob(file->select, 1);
        file->unread_size = (size_t)sqlite3_column_bytes(file->select, 1);
    }
    size_t size = akin_run_unpack(file->unread, file->unread_size, row, checksum);
    if (!size)
        return false;
    file->unread += size;
    file->unread_size = size < file->unread_size && *file->unread ? file->unread_size - size : 0;
    int64_t first = sqlite3_column_int64(file->select, 0);
    return !is_first || (first > file->last_number && first <= row->number);
}

akin_status akin_file_read(akin_file *file, akin_file_row *row, akin_error *err) {
    int result = file->unread_size ? SQLITE_ROW : sqlite3_step(file->select);
    *row = (akin_file_row){0};
    if (result == SQLITE_DONE)
        return end_reading(file, err);
    AKIN_TRY(check(file, result, err));
    int64_t checksum = 0;
    const char *defect = NULL;
    if (!has_runs(file))
        take_old_row(file, row, &checksum);
    else if (!take_from_run(file, row, &checksum))
        defect = "is not where it should be";
    defect = defect ? defect : row_defect(file, row, checksum);
    if (defect) {
        char how[96];
        snprintf(how, sizeof how, "row %" PRId64 " %s", file->rows_read, defect);
        return damaged(file, how, err);
    }
    file->running_digest ^= checksum;
    file->rows_read++;
    file->last_number = row->number;
    return AKIN_OK;
}
