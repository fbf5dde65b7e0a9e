#include "daemon/store/disk/upload.h"

#include "daemon/store/data/attributes.h"
#include "daemon/store/disk/database.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PREFIX ".restore-"
#define STEP_BYTES (16 * AKIN_MIB)

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place) {
    (void)about, (void)type, (void)place;
    remove(path);
    return 0;
}

static void remove_folder(const char *path) {
    nftw(path, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

void akin_uploads_remove(const char *data_folder) {
    DIR *folder = opendir(data_folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) == 0)
            remove_folder(akin_path_of(data_folder, entry->d_name, "").text);
    if (folder)
        closedir(folder);
}

void akin_upload_destroy(akin_upload *upload) {
    akin_file_close(upload->sent);
    akin_file_close(upload->copy);
    if (upload->has_folder)
        remove_folder(upload->folder);
}

/* What arrives lies beside the new file, under a name that starts with another character. */
static const char *sent_name(const akin_upload *self) {
    return self->name[0] == '0' ? "1" : "0";
}

static bool make_folder(akin_upload *self) {
    snprintf(self->folder, sizeof self->folder, "%s/" PREFIX "XXXXXX", self->data_folder);
    self->has_folder = mkdtemp(self->folder) != NULL;
    return self->has_folder;
}

static bool append_to(const akin_upload *self, const char *suffix, const char *bytes, size_t size) {
    FILE *file = fopen(akin_path_of(self->folder, sent_name(self), suffix).text, "abe");
    bool is_written = file && fwrite(bytes, 1, size, file) == size;
    return file && fclose(file) == 0 && is_written;
}

akin_status akin_upload_append(akin_upload *upload, const char *bytes, size_t size,
                               akin_error *err) {
    static const char *const suffixes[] = {AKIN_FILE_SUFFIX, AKIN_LOG_SUFFIX, AKIN_COUNT_SUFFIX};
    bool succeeds = upload->has_folder || make_folder(upload);
    uint64_t end = 0;
    for (size_t i = 0; i < AKIN_UPLOAD_FILES && succeeds; i++) {
        end += upload->sizes[i];
        size_t own = end > upload->received ? akin_min(size, end - upload->received) : 0;
        succeeds = !own || append_to(upload, suffixes[i], bytes, own);
        upload->received += own;
        bytes += own;
        size -= own;
    }
    if (succeeds)
        return AKIN_OK;
    bool is_full = akin_means_no_room(errno);
    akin_error_set(
        err, AKIN_STORAGE,
        "cannot write the backup into %s: %m; a restore needs room there for two copies of it",
        upload->data_folder);
    err->retryable = is_full;
    return AKIN_STORAGE;
}

static akin_status damaged(const char *how, akin_error *err) {
    return akin_fail(err, AKIN_DAMAGED, "the backup is damaged: %s", how);
}

/* Returns SQLite's result, and the first value of the answer as an integer. */
static int query_integer(const akin_file *file, const char *sql, int *out) {
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(file->database, sql, -1, &query, NULL);
    if (result == SQLITE_OK && (result = sqlite3_step(query)) == SQLITE_ROW) {
        *out = sqlite3_column_int(query, 0);
        result = SQLITE_OK;
    }
    sqlite3_finalize(query);
    return result;
}

/* Reading a table must run no expression, sort nothing, and visit each page once. Otherwise a small
 * file could take any amount of time or memory. An expression in a table's definition needs a
 * second opening bracket, so the first query refuses that. */
static akin_status check_structure(akin_file *file, akin_error *err) {
    static const char *const counts_of_flaws[] = {
        "SELECT count(*) FROM sqlite_master WHERE lower(type) != 'table' OR rootpage < 1 OR "
        "sql NOT GLOB 'CREATE TABLE *' OR sql GLOB '*(*(*'",
        "SELECT count(*) FROM sqlite_master m WHERE lower(name) IN ('rows', 'runs') AND "
        "(SELECT group_concat(lower(name)) FROM pragma_table_info(m.name) WHERE pk AND "
        "type = 'INTEGER') IS NOT iif(lower(name) = 'rows', 'number', 'first')",
        "SELECT count(*) FROM pragma_quick_check(1) WHERE quick_check != 'ok'"};
    int format = 0, flaws = 0, result = akin_file_connect(file, file->path);
    if (result == SQLITE_OK)
        result = query_integer(file, "PRAGMA user_version", &format);
    /* A newer format is refused before any of its tables is read. */
    for (size_t i = 0; i < AKIN_COUNT(counts_of_flaws) && format <= AKIN_FILE_FORMAT; i++)
        if (result == SQLITE_OK && !flaws)
            result = query_integer(file, counts_of_flaws[i], &flaws);
    if (result == SQLITE_NOMEM || result == SQLITE_IOERR_NOMEM)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to check the backup");
    if ((result & 0xFF) == SQLITE_IOERR || (result & 0xFF) == SQLITE_CANTOPEN)
        return akin_fail(err, AKIN_STORAGE, "cannot read %s: %s", file->path,
                         sqlite3_errstr(result));
    if (result != SQLITE_OK)
        return damaged(sqlite3_errstr(result), err);
    return flaws ? damaged("its tables or pages are not as akin writes them", err) : AKIN_OK;
}

static bool holds_a_model(const akin_file_header *header) {
    bool fits = header->fields.count && header->rows >= 1 && header->rows <= AKIN_MAX_DIM &&
                header->ids == AKIN_IDS_INTEGER;
    for (size_t i = 0; i < header->fields.count; i++)
        fits &= header->fields.of[i].metric == AKIN_DOT && header->fields.of[i].type == AKIN_F32;
    return fits;
}

static akin_status open_files(akin_upload *self, akin_error *err) {
    akin_file *file;
    if (!self->sizes[0])
        return damaged("it is empty", err);
    AKIN_TRY(akin_file_new(self->folder, sent_name(self), &file, err));
    akin_status status = check_structure(file, err);
    akin_file_close(file);
    AKIN_TRY(status);
    AKIN_TRY(akin_file_open(self->folder, sent_name(self), &self->header, &self->sent, err));
    /* Later writes must not be able to reach the limit, or the next start would refuse the file. */
    if (self->header.next_number > AKIN_ROW_NUMBER_LIMIT / 2)
        return damaged("its header is impossible", err);
    if (akin_names_a_model(self->name) && !holds_a_model(&self->header))
        return akin_fail(err, AKIN_INVALID, "the backup holds no model, so it cannot become \"%s\"",
                         self->name);
    return akin_file_create_private(self->folder, self->name, &self->copy, err);
}

/* Holds a row's attributes to the rules of a write. Reading has checked that they are msgpack. */
static akin_status check_attributes(const akin_file_row *row, msgpack_sbuffer *scratch,
                                    akin_error *err) {
    msgpack_unpacked parsed;
    msgpack_unpacked_init(&parsed);
    akin_status status = akin_attributes_check_size(0, row->attributes_size, err);
    if (status == AKIN_OK && msgpack_unpack_next(&parsed, row->attributes, row->attributes_size,
                                                 &(size_t){0}) != MSGPACK_UNPACK_SUCCESS)
        status = akin_fail(err, AKIN_EXHAUSTED, "cannot be read, for want of memory");
    if (status == AKIN_OK)
        status = akin_attributes_pack(&parsed.data, scratch, err);
    msgpack_unpacked_destroy(&parsed);
    if (status == AKIN_OK)
        return AKIN_OK;
    return akin_fail(err, status == AKIN_EXHAUSTED ? status : AKIN_DAMAGED,
                     "the attributes of row %" PRId64 " of the backup %s", row->number,
                     err->message);
}

static akin_status copy_rows(akin_upload *self, msgpack_sbuffer *scratch, akin_error *err) {
    enum { ROW_COST = 256 };
    akin_file_row row;
    for (size_t bytes = 0; bytes < STEP_BYTES;
         bytes += ROW_COST + row.attributes_size + row.vector_size) {
        AKIN_TRY(akin_file_read(self->sent, &row, err));
        if (!row.vector) {
            self->is_copied = true;
            return akin_file_commit(self->copy, &self->header, err);
        }
        if (row.attributes_size)
            AKIN_TRY(check_attributes(&row, scratch, err));
        AKIN_TRY(akin_file_put(self->copy, &row, err));
    }
    return AKIN_OK;
}

/* The messages of read.c name a path and advise an operator. The client gets only their cause. */
static akin_status reword(const akin_upload *self, akin_error *err) {
    akin_path sent = akin_path_of(self->folder, sent_name(self), "");
    size_t length = strlen(sent.text);
    if (strncmp(err->message, sent.text, length) != 0)
        return err->status;
    const char *rest = err->message + length + strcspn(err->message + length, " ");
    if (strstr(rest, "is not the log"))
        return damaged("the -wal file beside it belongs to another file", err);
    size_t kept = err->status == AKIN_DAMAGED ? strcspn(rest, ";") : strlen(rest);
    return akin_fail(err, err->status, "the backup%.*s", (int)kept, rest);
}

akin_status akin_upload_copy_some(akin_upload *upload, akin_error *err) {
    msgpack_sbuffer scratch = {0};
    akin_status status = upload->copy ? AKIN_OK : open_files(upload, err);
    if (status == AKIN_OK)
        status = copy_rows(upload, &scratch, err);
    msgpack_sbuffer_destroy(&scratch);
    if (status != AKIN_OK)
        return reword(upload, err);
    if (upload->is_copied) {
        akin_file_close(upload->sent);
        akin_file_close(upload->copy);
        upload->sent = upload->copy = NULL;
        akin_remove_files(upload->folder, (char[]){*sent_name(upload), '*', 0});
    }
    return AKIN_OK;
}
