#include "daemon/store/disk/runs.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>

/* How SQLite stores a blob in pages of 4 KiB. Up to MOST_IN_LEAF bytes lie in a leaf. Of a longer
 * one the leaf has LEAST_IN_LEAF, and what would not fill an overflow page, if that fits. */
enum { MOST_IN_LEAF = 4056, LEAST_IN_LEAF = 484, IN_OVERFLOW_PAGE = AKIN_PAGE_BYTES - 4 };
enum { RUN_BYTES = LEAST_IN_LEAF + 3 * IN_OVERFLOW_PAGE };

enum { INTEGER_ID = 1, TEXT_ID = 2 };

typedef struct __attribute__((packed)) {
    uint8_t kind;
    uint64_t number, checksum, id; /* Little-endian. For a text id, `id` is its size. */
    uint32_t attributes_size, vector_size;
} row_head;

size_t akin_run_unpack(const uint8_t *bytes, size_t size, akin_file_row *row, int64_t *checksum) {
    row_head head;
    if (size < sizeof head || (bytes[0] != INTEGER_ID && bytes[0] != TEXT_ID))
        return 0;
    memcpy(&head, bytes, sizeof head);
    bool has_text = head.kind == TEXT_ID;
    uint64_t id = le64toh(head.id), id_size = has_text ? id : 0;
    size_t attributes_size = le32toh(head.attributes_size), vector_size = le32toh(head.vector_size);
    if (id_size > size || sizeof head + id_size + attributes_size + vector_size > size)
        return 0;
    const uint8_t *text = bytes + sizeof head;
    *row = (akin_file_row){(int64_t)le64toh(head.number),
                           has_text ? 0 : (int64_t)id,
                           has_text ? text : NULL,
                           id_size,
                           text + id_size,
                           attributes_size,
                           text + id_size + attributes_size,
                           vector_size};
    *checksum = (int64_t)le64toh(head.checksum);
    return sizeof head + id_size + attributes_size + vector_size;
}

static akin_status reserve(const akin_file *file, akin_run_bytes *run, size_t size,
                           akin_error *err) {
    if (size <= run->capacity)
        return AKIN_OK;
    size_t capacity = akin_max(size, RUN_BYTES);
    uint8_t *grown = realloc(run->bytes, capacity);
    if (!grown)
        return akin_file_check_write(file, SQLITE_NOMEM, err);
    *run = (akin_run_bytes){grown, run->size, capacity};
    return AKIN_OK;
}

static void append(akin_run_bytes *run, const void *bytes, size_t size) {
    if (size)
        memcpy(run->bytes + run->size, bytes, size);
    run->size += size;
}

/* SQLite writes only the pages that differ if a blob keeps its size. A remainder that would leave
 * no room for another in its leaf gets an overflow page, which leaves room for rows to grow. */
static size_t padded_size(size_t size, size_t replaced) {
    if (size <= replaced && size > replaced / 2)
        return replaced;
    size_t rest = size > MOST_IN_LEAF ? (size - LEAST_IN_LEAF) % IN_OVERFLOW_PAGE : 0;
    return LEAST_IN_LEAF + rest > MOST_IN_LEAF / 2 ? size + IN_OVERFLOW_PAGE - rest : size;
}

static akin_status store_made(akin_file *file, akin_error *err) {
    akin_run_editor *self = &file->editor;
    size_t size = padded_size(self->made.size, self->replaced);
    /* If the old blob goes first, the new one gets its overflow pages, and fewer are written. */
    if (size != self->replaced && (size == 0 || self->replaced > MOST_IN_LEAF)) {
        AKIN_TRY(akin_file_prepare(file, &self->remove, "DELETE FROM runs WHERE first = ?", err));
        sqlite3_bind_int64(self->remove, 1, self->first);
        AKIN_TRY(akin_file_step(file, self->remove, err));
    }
    if (size == 0)
        return AKIN_OK;
    AKIN_TRY(reserve(file, &self->made, size, err));
    memset(self->made.bytes + self->made.size, 0, size - self->made.size);
    bool overwrites = size == self->replaced;
    self->made.size = self->replaced = 0;
    /* SQLite overwrites a blob in place only if it has read its size. */
    const char *sql = overwrites ? "UPDATE runs SET rows = ?2 WHERE first = ?1 AND length(rows)"
                                 : "INSERT OR REPLACE INTO runs VALUES (?1, ?2)";
    sqlite3_stmt **put = overwrites ? &self->overwrite : &self->put;
    AKIN_TRY(akin_file_prepare(file, put, sql, err));
    sqlite3_bind_int64(*put, 1, self->first);
    sqlite3_bind_blob(*put, 2, self->made.bytes, (int)size, SQLITE_STATIC);
    return akin_file_step(file, *put, err);
}

/* Makes room for a row of that number and size, in a new run if need be. */
static akin_status make_room(akin_file *file, int64_t number, size_t size, akin_error *err) {
    akin_run_editor *self = &file->editor;
    if (self->made.size && self->made.size + size > RUN_BYTES) {
        AKIN_TRY(store_made(file, err));
        self->first = number;
    }
    return reserve(file, &self->made, self->made.size + size, err);
}

/* Copies the stored rows that come before that number, and drops the row that has it. */
static akin_status pass_up_to(akin_file *file, int64_t number, akin_error *err) {
    akin_run_editor *self = &file->editor;
    while (self->passed < self->stored.size) {
        akin_file_row row = {0};
        int64_t checksum = 0;
        const uint8_t *bytes = self->stored.bytes + self->passed;
        size_t size = akin_run_unpack(bytes, self->stored.size - self->passed, &row, &checksum);
        if (row.number > number)
            break;
        self->passed += size;
        if (row.number == number) {
            file->running_digest ^= checksum;
            akin_file_note_deletion(file);
            break;
        }
        AKIN_TRY(make_room(file, row.number, size, err));
        append(&self->made, bytes, size);
    }
    return AKIN_OK;
}

/* Takes the run on which the editor's query stands, without its padding. */
static akin_status take_found(akin_file *file, akin_error *err) {
    akin_run_editor *self = &file->editor;
    const uint8_t *bytes = sqlite3_column_blob(self->find, 1);
    if (!bytes)
        return akin_file_check_write(file, SQLITE_NOMEM, err);
    self->first = sqlite3_column_int64(self->find, 0);
    self->replaced = (size_t)sqlite3_column_bytes(self->find, 1);
    size_t end = 0;
    for (akin_file_row row; end < self->replaced && bytes[end]; self->last = row.number) {
        size_t size = akin_run_unpack(bytes + end, self->replaced - end, &row, &(int64_t){0});
        if (!size)
            return akin_file_check_write(file, SQLITE_CORRUPT, err);
        end += size;
    }
    AKIN_TRY(reserve(file, &self->stored, end, err));
    append(&self->stored, bytes, end);
    return AKIN_OK;
}

/* New rows begin a new run, so that their commit rewrites no others. */
static akin_status open_run(akin_file *file, int64_t number, akin_error *err) {
    akin_run_editor *self = &file->editor;
    self->is_open = true;
    self->stored.size = self->made.size = self->passed = self->replaced = 0;
    self->first = number;
    self->last = number > file->last_number ? INT64_MAX : number;
    if (number > file->last_number)
        return AKIN_OK;
    static const char sql[] =
        "SELECT first, rows FROM runs WHERE first <= ? ORDER BY first DESC LIMIT 1";
    AKIN_TRY(akin_file_prepare(file, &self->find, sql, err));
    sqlite3_bind_int64(self->find, 1, number);
    errno = 0;
    int result = sqlite3_step(self->find);
    akin_status status =
        result == SQLITE_ROW ? take_found(file, err) : akin_file_check_write(file, result, err);
    sqlite3_reset(self->find);
    return status;
}

static akin_status add_row(akin_file *file, const akin_file_row *row, akin_error *err) {
    int64_t checksum = akin_row_checksum(row);
    row_head head = {row->text_id ? TEXT_ID : INTEGER_ID,
                     htole64((uint64_t)row->number),
                     htole64((uint64_t)checksum),
                     htole64(row->text_id ? row->text_id_size : (uint64_t)row->id),
                     htole32((uint32_t)row->attributes_size),
                     htole32((uint32_t)row->vector_size)};
    size_t size = sizeof head + row->text_id_size + row->attributes_size + row->vector_size;
    AKIN_TRY(make_room(file, row->number, size, err));
    akin_run_bytes *made = &file->editor.made;
    append(made, &head, sizeof head);
    if (row->text_id)
        append(made, row->text_id, row->text_id_size);
    append(made, row->attributes, row->attributes_size);
    append(made, row->vector, row->vector_size);
    file->running_digest ^= checksum;
    file->last_number = row->number > file->last_number ? row->number : file->last_number;
    return AKIN_OK;
}

akin_status akin_runs_change(akin_file *file, int64_t number, const akin_file_row *row,
                             akin_error *err) {
    akin_run_editor *self = &file->editor;
    if (!self->is_open || number < self->next || number > self->last) {
        AKIN_TRY(akin_runs_finish(file, err));
        AKIN_TRY(open_run(file, number, err));
    }
    self->next = number + 1;
    AKIN_TRY(pass_up_to(file, number, err));
    return row ? add_row(file, row, err) : AKIN_OK;
}

akin_status akin_runs_finish(akin_file *file, akin_error *err) {
    if (!file->editor.is_open)
        return AKIN_OK;
    file->editor.is_open = false;
    AKIN_TRY(pass_up_to(file, INT64_MAX, err));
    return store_made(file, err);
}
