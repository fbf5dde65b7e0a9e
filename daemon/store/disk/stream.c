/* A database that is on no disk: each page that SQLite writes goes into a frame for a client, with
 * its offset in the file. That is how a backup is made.
 *
 * Building the file in the data folder first would need room for a second copy, on a disk that is
 * often nearly full just when a backup is wanted. Sending the live file would keep its log from
 * being emptied, and would not work once that file has been lost. */
#include "daemon/store/disk/database.h"

#include <stdlib.h>

typedef struct kept_page {
    struct kept_page *next;
    sqlite3_int64 offset;
    uint8_t bytes[AKIN_PAGE_BYTES];
} kept_page;

typedef struct {
    sqlite3_file base;
    akin_writer *pages;
    kept_page *kept; /* The newest comes first. */
} stream;

/* While it appends rows, SQLite never returns to a full leaf or to an overflow page. It does return
 * to the tree's interior pages, which are at most one in 300, and to the first two, which hold the
 * schema and the collection's header. */
static bool may_be_read_again(const uint8_t *page, sqlite3_int64 offset) {
    enum { TABLE_INTERIOR = 5 };
    return page[0] == TABLE_INTERIOR || offset <= AKIN_PAGE_BYTES;
}

static kept_page *find_kept(const stream *self, sqlite3_int64 offset) {
    kept_page *page = self->kept;
    while (page && page->offset != offset)
        page = page->next;
    return page;
}

static int keep(stream *self, const uint8_t *bytes, sqlite3_int64 offset) {
    kept_page *page = find_kept(self, offset);
    if (!page) {
        if (!(page = malloc(sizeof *page)))
            return SQLITE_IOERR_NOMEM;
        page->next = self->kept;
        page->offset = offset;
        self->kept = page;
    }
    memcpy(page->bytes, bytes, sizeof page->bytes);
    return SQLITE_OK;
}

static int write_pages(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    stream *self = (stream *)file;
    for (int at = 0; at < size; at += AKIN_PAGE_BYTES) {
        const uint8_t *page = (const uint8_t *)bytes + at;
        if (may_be_read_again(page, offset + at) && keep(self, page, offset + at) != SQLITE_OK)
            return SQLITE_IOERR_NOMEM;
    }
    akin_open_map(self->pages, NULL);
    akin_put_int(self->pages, "offset", offset);
    void *data = akin_put_bin(self->pages, "data", (size_t)size);
    akin_close_container(self->pages);
    if (!data)
        return SQLITE_IOERR_NOMEM;
    memcpy(data, bytes, (size_t)size);
    return SQLITE_OK;
}

/* SQLite reads less than a page only to learn that the file is new. */
static int read_page(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
    if (size < AKIN_PAGE_BYTES) {
        memset(bytes, 0, (size_t)size);
        return SQLITE_IOERR_SHORT_READ;
    }
    const kept_page *page = find_kept((stream *)file, offset);
    if (!page || size > AKIN_PAGE_BYTES)
        return SQLITE_IOERR_READ;
    memcpy(bytes, page->bytes, sizeof page->bytes);
    return SQLITE_OK;
}

static int close_stream(sqlite3_file *file) {
    stream *self = (stream *)file;
    for (kept_page *page; (page = self->kept); free(page))
        self->kept = page->next;
    return SQLITE_OK;
}

/* SQLite asks only before the transaction begins. */
static int get_size(sqlite3_file *file, sqlite3_int64 *out) {
    (void)file;
    *out = 0;
    return SQLITE_OK;
}

static int do_nothing(sqlite3_file *file, int level) {
    (void)file, (void)level;
    return SQLITE_OK;
}

static int know_no_control(sqlite3_file *file, int operation, void *argument) {
    (void)file, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int promise_nothing(sqlite3_file *file) {
    (void)file;
    return 0;
}

static int open_stream(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                       int *granted) {
    (void)vfs, (void)path;
    /* The other methods serve journals, logs and files that shrink. */
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = close_stream,
        .xRead = read_page,
        .xWrite = write_pages,
        .xSync = do_nothing,
        .xFileSize = get_size,
        .xLock = do_nothing,
        .xUnlock = do_nothing,
        .xFileControl = know_no_control,
        .xDeviceCharacteristics = promise_nothing,
    };
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return SQLITE_CANTOPEN;
    *(stream *)file = (stream){.base = {&methods}};
    *granted = flags;
    return akin_buffer_file(file, flags);
}

int akin_stream_open_database(akin_writer *pages, sqlite3 **out) {
    static sqlite3_vfs vfs;
    if (!vfs.zName) {
        const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);
        if (!usual)
            return SQLITE_NOMEM;
        vfs = *usual;
        vfs.zName = "akin-stream";
        vfs.szOsFile = sizeof(stream);
        vfs.xOpen = open_stream;
        sqlite3_vfs_register(&vfs, false);
    }
    /* The path is never opened. SQLite only looks for a journal beside it. */
    int result =
        sqlite3_open_v2("/dev/null", out, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs.zName);
    sqlite3_file *file = NULL;
    if (result == SQLITE_OK)
        result = sqlite3_file_control(*out, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (result == SQLITE_OK)
        ((stream *)file)->pages = pages;
    return result;
}
