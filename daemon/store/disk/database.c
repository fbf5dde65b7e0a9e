#include "daemon/store/disk/database.h"

#include "daemon/store/disk/erase.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

akin_status akin_file_new(const char *folder, const char *name, akin_file **out, akin_error *err) {
    AKIN_TRY(akin_check_name(akin_without_model_prefix(name), err));
    akin_path path = akin_path_of(folder, name, AKIN_FILE_SUFFIX);
    size_t path_bytes = strlen(path.text) + 1;
    akin_file *file = calloc(1, sizeof *file + path_bytes);
    if (!file)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to open a file");
    file->folder = folder;
    file->writeback = -1;
    snprintf(file->name, sizeof file->name, "%s", name);
    memcpy(file->path, path.text, path_bytes);
    *out = file;
    return AKIN_OK;
}

/* SQLite reads no log for a file that it is told is immutable, and only a URI can tell it that. */
static int open_without_log(const char *path, sqlite3 **out) {
    char uri[3 * sizeof(akin_path) + sizeof "file:?immutable=1"] = "file:", *end = strchr(uri, 0);
    for (; *path; path++)
        end += snprintf(end, sizeof "%00", "%%%02x", (unsigned char)*path);
    memcpy(end, "?immutable=1", sizeof "?immutable=1");
    return akin_open_buffered(uri, out,
                              SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI);
}

int akin_file_connect(akin_file *file, const char *path) {
    enum { LARGEST_VALUE = 32 << 20 }; /* Well above any row, or run of rows. */
    /* An exclusive lock keeps other programs out, and spares the log its shared-memory file. Rows
     * are read and written in the order of their numbers, so a few pages are cache enough. A
     * temporary file would be one more copy of rows. */
    static const char settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA trusted_schema = OFF;"
                                   "PRAGMA cell_size_check = ON; PRAGMA secure_delete = ON;"
                                   "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 4096;"
                                   "PRAGMA cache_size = 64; PRAGMA temp_store = MEMORY;"
                                   "PRAGMA mmap_size = 0; PRAGMA max_page_count = " AKIN_MAX_PAGES;
    int result = file->pages ? akin_stream_open_database(file->pages, &file->database)
                 : file->ignores_log
                     ? open_without_log(path, &file->database)
                     : akin_open_buffered(path, &file->database,
                                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX);
    if (result != SQLITE_OK)
        return result;
    sqlite3_extended_result_codes(file->database, 1);
    sqlite3_limit(file->database, SQLITE_LIMIT_LENGTH, LARGEST_VALUE);
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    return sqlite3_exec(file->database, settings, NULL, NULL, NULL);
}

void akin_run_editor_reset(akin_run_editor *editor) {
    free(editor->stored.bytes);
    free(editor->made.bytes);
    editor->stored = editor->made = (akin_run_bytes){0};
    editor->is_open = false;
}

int akin_file_disconnect(akin_file *file) {
    sqlite3_finalize(file->select);
    sqlite3_finalize(file->write_header);
    sqlite3_finalize(file->editor.find);
    sqlite3_finalize(file->editor.put);
    sqlite3_finalize(file->editor.overwrite);
    sqlite3_finalize(file->editor.remove);
    akin_run_editor_reset(&file->editor);
    file->select = file->write_header = NULL;
    file->editor = (akin_run_editor){0};
    int result = sqlite3_close(file->database);
    file->database = NULL;
    if (file->writeback >= 0) /* Closing it any sooner would release SQLite's lock. */
        close(file->writeback);
    file->writeback = -1;
    if (file->created_log)
        unlink(akin_file_path(file, AKIN_LOG_SUFFIX).text);
    file->created_log = false;
    return result;
}

void akin_file_close(akin_file *file) {
    if (!file)
        return;
    akin_file_close(file->predecessor);
    if (file->accepted)
        akin_file_release(file);
    akin_file_disconnect(file);
    if (file->unfinished && !file->pages)
        unlink(akin_file_path(file, AKIN_UNFINISHED_SUFFIX).text);
    free(file);
}

int64_t akin_row_checksum(const akin_file_row *row) {
    uint64_t id = htole64((uint64_t)row->id), sum = (uint64_t)row->number;
    sum = row->text_id ? XXH3_64bits_withSeed(row->text_id, row->text_id_size, sum)
                       : XXH3_64bits_withSeed(&id, sizeof id, sum);
    sum = XXH3_64bits_withSeed(row->attributes, row->attributes_size, sum);
    return (int64_t)XXH3_64bits_withSeed(row->vector, row->vector_size, sum);
}

int64_t akin_header_checksum(const akin_file_header *header, int64_t digest) {
    char text[160 + sizeof(akin_fields_text)];
    int size = snprintf(
        text, sizeof text, "%u %s %s %s %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "%s%s",
        header->dim, akin_metric_name(header->metric), akin_type_name(header->type),
        akin_id_kind_name(header->ids), header->next_id, header->next_number, header->rows, digest,
        header->fields.count ? " " : "", akin_fields_describe(&header->fields).text);
    return (int64_t)XXH3_64bits(text, (size_t)size);
}
