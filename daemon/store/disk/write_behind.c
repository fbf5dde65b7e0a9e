#include "daemon/store/disk/write_behind.h"

#include "daemon/util/pool.h"
#include "protocol/common.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The next run is due sooner than a sleeping thread would wake, so the thread lingers for it. */
static const akin_pool_kind writer_pool = {"akin-write", "", 0.0002};

typedef struct {
    int descriptor, failure; /* The latter is an errno, or 0. */
    sqlite3_int64 offset;
    size_t size;
    char bytes[4 * AKIN_PAGE_BYTES];
} page_run;

struct akin_write_behind {
    sqlite3_io_methods methods; /* What the eraser calls in place of the originals. */
    akin_page_eraser *eraser, before;
    akin_pool *pool;
    page_run *filling, *writing;
    page_run runs[2];
};

static atomic_flag is_taken = ATOMIC_FLAG_INIT;

static akin_write_behind *self_of(const sqlite3_file *file) {
    const akin_page_eraser *eraser = AKIN_CONTAINER(file->pMethods, akin_page_eraser, methods);
    return AKIN_CONTAINER(eraser->original, akin_write_behind, methods);
}

static void write_run(const void *context, size_t task) {
    (void)task;
    page_run *run = (page_run *)context;
    for (size_t done = 0; done < run->size && !run->failure;) {
        ssize_t count = TEMP_FAILURE_RETRY(pwrite(run->descriptor, run->bytes + done,
                                                  run->size - done, run->offset + (off_t)done));
        if (count > 0)
            done += (size_t)count;
        else
            run->failure = count ? errno : ENOSPC;
    }
}

/* Waits for the run that is being written. A failure stays, so every later call reports it. */
static int await_run(akin_write_behind *self) {
    akin_pool_finish(self->pool);
    if (!self->writing->failure)
        return SQLITE_OK;
    errno = self->writing->failure;
    return SQLITE_IOERR_WRITE;
}

static int start_run(akin_write_behind *self) {
    int result = await_run(self);
    if (result != SQLITE_OK)
        return result;
    page_run *full = self->filling;
    self->filling = self->writing;
    self->filling->size = 0;
    self->writing = full;
    akin_pool_begin(self->pool, write_run, full);
    akin_pool_offer(self->pool, 1);
    return SQLITE_OK;
}

static int drain(const sqlite3_file *file) {
    int result = start_run(self_of(file));
    return result == SQLITE_OK ? await_run(self_of(file)) : result;
}

/* SQLite writes at most a page at a time. */
static int write_later(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    akin_write_behind *self = self_of(file);
    page_run *run = self->filling;
    bool continues = offset == run->offset + (sqlite3_int64)run->size &&
                     run->size + (size_t)size <= sizeof run->bytes;
    int result = continues ? SQLITE_OK : start_run(self);
    if (result != SQLITE_OK)
        return result;
    run = self->filling;
    if (!continues)
        run->offset = offset;
    memcpy(run->bytes + run->size, bytes, (size_t)size);
    run->size += (size_t)size;
    return SQLITE_OK;
}

static int read_now(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
    int result = drain(file);
    return result ? result : self_of(file)->before.methods.xRead(file, bytes, size, offset);
}

static int truncate_now(sqlite3_file *file, sqlite3_int64 size) {
    int result = drain(file);
    return result ? result : self_of(file)->before.methods.xTruncate(file, size);
}

static int sync_now(sqlite3_file *file, int flags) {
    int result = drain(file);
    return result ? result : self_of(file)->before.methods.xSync(file, flags);
}

static int measure_now(sqlite3_file *file, sqlite3_int64 *size) {
    int result = drain(file);
    return result ? result : self_of(file)->before.methods.xFileSize(file, size);
}

akin_write_behind *akin_write_behind_begin(akin_page_eraser *eraser, int descriptor) {
    if (atomic_flag_test_and_set(&is_taken))
        return NULL;
    akin_write_behind *self = calloc(1, sizeof *self);
    if (!self || akin_pool_new(&writer_pool, 2, &self->pool, NULL) != AKIN_OK) {
        free(self);
        atomic_flag_clear(&is_taken);
        return NULL;
    }
    self->filling = &self->runs[0];
    self->writing = &self->runs[1];
    self->filling->descriptor = self->writing->descriptor = descriptor;
    self->eraser = eraser;
    self->before = *eraser;
    self->methods.xWrite = write_later;
    eraser->original = &self->methods;
    eraser->methods.xRead = read_now;
    eraser->methods.xTruncate = truncate_now;
    eraser->methods.xSync = sync_now;
    eraser->methods.xFileSize = measure_now;
    return self;
}

void akin_write_behind_end(akin_write_behind *behind) {
    if (!behind)
        return;
    akin_pool_finish(behind->pool);
    akin_pool_free(behind->pool);
    *behind->eraser = behind->before;
    free(behind);
    atomic_flag_clear(&is_taken);
}
