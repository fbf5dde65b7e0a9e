#include "daemon/store/disk/buffered.h"

#include "daemon/store/disk/erase.h"
#include "protocol/common.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* SQLite's own calls move less than 128 KiB at a time. */
enum { WINDOW_BYTES = 31 * AKIN_PAGE_BYTES, READS_IN_ORDER = 8, LONGEST_SKIP = WINDOW_BYTES / 4 };

typedef struct {
    sqlite3_int64 start, end; /* In the file. */
    uint8_t *bytes;
} window;

typedef struct {
    sqlite3_io_methods methods;
    const sqlite3_io_methods *original;
    bool is_database;
    sqlite3_int64 size; /* Without `unwritten`. It is negative until SQLite has asked for it. */
    sqlite3_int64 last_read;
    size_t reads_in_order;
    window unwritten, ahead;
    uint8_t bytes[2][WINDOW_BYTES];
} buffers;

static buffers *buffers_of(sqlite3_file *file) {
    return AKIN_CONTAINER(file->pMethods, buffers, methods);
}

static bool overlaps(const window *w, sqlite3_int64 offset, int size) {
    return offset < w->end && w->start < offset + size;
}

static bool holds(const window *w, sqlite3_int64 start, sqlite3_int64 end) {
    return w->start <= start && end <= w->end;
}

static int write_through(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    buffers *self = buffers_of(file);
    if (overlaps(&self->ahead, offset, size))
        self->ahead.start = self->ahead.end = 0;
    if (self->size >= 0 && self->size < offset + size)
        self->size = offset + size;
    return self->original->xWrite(file, bytes, size, offset);
}

static int flush(sqlite3_file *file) {
    window *unwritten = &buffers_of(file)->unwritten, w = *unwritten;
    unwritten->start = unwritten->end = 0;
    return w.end ? write_through(file, w.bytes, (int)(w.end - w.start), w.start) : SQLITE_OK;
}

static void copy_in(const buffers *self, uint8_t *to, const void *bytes, int size) {
    memcpy(to, bytes, (size_t)size);
    if (self->is_database && size >= AKIN_PAGE_BYTES)
        akin_erase_unused_part(to, (size_t)size);
}

/* Extends the unwritten bytes up to `offset` with what the file has there, if that is known.
 * SQLite leaves gaps because it writes a leaf later than the pages that follow it, and because it
 * ends a large transaction by rewriting the checksum of each page in the log. */
static bool fill_gap(buffers *self, sqlite3_int64 offset) {
    window *w = &self->unwritten;
    if (offset <= w->end)
        return true;
    uint8_t *gap = w->bytes + (w->end - w->start);
    size_t size = (size_t)(offset - w->end);
    if (self->size >= 0 && w->end >= self->size)
        memset(gap, 0, size);
    else if (!self->is_database && size <= AKIN_PAGE_BYTES && holds(&self->ahead, w->end, offset))
        memcpy(gap, self->ahead.bytes + (w->end - self->ahead.start), size);
    else
        return false;
    return true;
}

/* A database page that lies before the window is written at once, and the window goes on
 * filling. */
static int write_buffered(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    buffers *self = buffers_of(file);
    window *w = &self->unwritten;
    if (self->is_database && offset + size <= w->start) {
        self->ahead.start = self->ahead.end = 0; /* Its bytes serve as room to erase the page. */
        copy_in(self, self->ahead.bytes, bytes, size);
        return write_through(file, self->ahead.bytes, size, offset);
    }
    bool joins = w->end && offset >= w->start && offset + size <= w->start + WINDOW_BYTES &&
                 fill_gap(self, offset);
    if (!joins) {
        int result = flush(file);
        if (result != SQLITE_OK)
            return result;
        w->start = w->end = offset;
    }
    copy_in(self, w->bytes + (offset - w->start), bytes, size);
    w->end = w->end > offset + size ? w->end : offset + size;
    return SQLITE_OK;
}

/* After a failure the window is empty, and the read that was asked for finds the cause. */
static void read_ahead(sqlite3_file *file, sqlite3_int64 offset) {
    buffers *self = buffers_of(file);
    int size = (int)akin_min((size_t)(self->size - offset), WINDOW_BYTES);
    bool has_read = self->original->xRead(file, self->ahead.bytes, size, offset) == SQLITE_OK;
    self->ahead.start = offset;
    self->ahead.end = offset + (has_read ? size : 0);
}

static int read_buffered(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
    buffers *self = buffers_of(file);
    const window *w = &self->ahead;
    int result = overlaps(&self->unwritten, offset, size) ? flush(file) : SQLITE_OK;
    if (result != SQLITE_OK)
        return result;
    bool is_in_order = offset > self->last_read && offset <= self->last_read + LONGEST_SKIP;
    self->reads_in_order = is_in_order ? self->reads_in_order + 1 : self->reads_in_order / 2;
    self->last_read = offset;
    if (is_in_order && self->reads_in_order >= READS_IN_ORDER && offset < self->size &&
        !holds(w, offset, offset + size))
        read_ahead(file, offset);
    if (!holds(w, offset, offset + size))
        return self->original->xRead(file, bytes, size, offset);
    memcpy(bytes, w->bytes + (offset - w->start), (size_t)size);
    return SQLITE_OK;
}

static int sync_buffered(sqlite3_file *file, int flags) {
    int result = flush(file);
    return result == SQLITE_OK ? buffers_of(file)->original->xSync(file, flags) : result;
}

static int get_size(sqlite3_file *file, sqlite3_int64 *out) {
    buffers *self = buffers_of(file);
    int result = flush(file);
    if (result == SQLITE_OK)
        result = self->original->xFileSize(file, out);
    self->size = result == SQLITE_OK ? *out : -1;
    return result;
}

static int truncate_buffered(sqlite3_file *file, sqlite3_int64 size) {
    buffers *self = buffers_of(file);
    int result = flush(file);
    if (result == SQLITE_OK)
        result = self->original->xTruncate(file, size);
    self->ahead.start = self->ahead.end = 0;
    self->size = result == SQLITE_OK ? size : -1;
    return result;
}

/* What has not been synced is part of no commit, so it need not be written. */
static int close_buffered(sqlite3_file *file) {
    buffers *self = buffers_of(file);
    file->pMethods = self->original;
    free(self);
    return file->pMethods->xClose(file);
}

int akin_buffer_file(sqlite3_file *file, int flags) {
    buffers *self = malloc(sizeof *self);
    if (!self)
        return SQLITE_NOMEM;
    memset(self, 0, offsetof(buffers, bytes));
    self->original = file->pMethods;
    self->is_database = flags & SQLITE_OPEN_MAIN_DB;
    self->size = -1;
    self->unwritten.bytes = self->bytes[0];
    self->ahead.bytes = self->bytes[1];
    self->methods = *file->pMethods;
    self->methods.xRead = read_buffered;
    self->methods.xWrite = write_buffered;
    self->methods.xSync = sync_buffered;
    self->methods.xFileSize = get_size;
    self->methods.xTruncate = truncate_buffered;
    self->methods.xClose = close_buffered;
    file->pMethods = &self->methods;
    return SQLITE_OK;
}

static sqlite3_vfs *usual_vfs;

/* SQLite closes a file that has its methods, even if this fails. */
static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *granted) {
    (void)vfs;
    int result = usual_vfs->xOpen(usual_vfs, path, file, flags, granted);
    bool has_pages = flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL);
    return result == SQLITE_OK && has_pages ? akin_buffer_file(file, flags) : result;
}

int akin_open_buffered(const char *path, sqlite3 **out, int flags) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static sqlite3_vfs vfs;
    pthread_mutex_lock(&lock);
    if (!usual_vfs && (usual_vfs = sqlite3_vfs_find(NULL))) {
        vfs = *usual_vfs;
        vfs.zName = "akin-buffered";
        vfs.xOpen = open_file;
        sqlite3_vfs_register(&vfs, false);
    }
    const char *name = vfs.zName;
    pthread_mutex_unlock(&lock);
    return name ? sqlite3_open_v2(path, out, flags, name) : SQLITE_NOMEM;
}
