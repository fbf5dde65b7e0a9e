/* Sends the files of a backup in parts, each after the reply to the last. */
#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "protocol/common.h"
#include "protocol/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PART_BYTES AKIN_MIB

enum { FILES = 3 }; /* The file itself, and in a copy of a data folder its log and its count. */

typedef struct {
    akin_client *client;
    const char *name, *path;
    bool replaces;
    int files[FILES];
    uint64_t sizes[FILES], total, sent, rows;
    char part[PART_BYTES];
} restore;

static akin_status open_files(restore *self, akin_error *err) {
    const char *dot = strrchr(self->path, '.');
    bool has_suffix = dot && strcmp(dot, AKIN_FILE_SUFFIX) == 0;
    akin_path paths[FILES];
    snprintf(paths[0].text, sizeof paths[0].text, "%s", self->path);
    snprintf(paths[1].text, sizeof paths[1].text, "%s-wal", self->path);
    snprintf(paths[2].text, sizeof paths[2].text, "%.*s" AKIN_COUNT_SUFFIX,
             (int)(has_suffix ? (size_t)(dot - self->path) : strlen(self->path)), self->path);
    for (size_t i = 0; i < FILES; i++) {
        struct stat about;
        self->files[i] = open(paths[i].text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (self->files[i] < 0 && errno == ENOENT && i)
            continue;
        if (self->files[i] < 0 || fstat(self->files[i], &about) != 0)
            return akin_fail(err, errno == ENOENT ? AKIN_NOT_FOUND : AKIN_STORAGE,
                             "cannot read %s: %m", paths[i].text);
        if (!S_ISREG(about.st_mode))
            return akin_fail(err, AKIN_INVALID, "%s is not a file", paths[i].text);
        self->total += self->sizes[i] = (uint64_t)about.st_size;
    }
    return AKIN_OK;
}

/* A part ends with its file. */
static akin_status read_part(restore *self, size_t *size, akin_error *err) {
    size_t file = 0;
    uint64_t offset = self->sent;
    for (; file + 1 < FILES && offset >= self->sizes[file]; file++)
        offset -= self->sizes[file];
    size_t most =
        akin_min(akin_min(PART_BYTES, akin__inline_room(self->client)), self->sizes[file] - offset);
    ssize_t got =
        most ? TEMP_FAILURE_RETRY(pread(self->files[file], self->part, most, (off_t)offset)) : 0;
    if (got < 0 || (most && !got))
        return akin_fail(err, AKIN_STORAGE, "cannot read %s: %s", self->path,
                         got ? strerror(errno) : "it has shrunk meanwhile");
    *size = (size_t)got;
    return AKIN_OK;
}

static akin_status read_rows(void *context, const msgpack_object *reply, akin_error *err) {
    return akin__need_uint(reply, "rows", &((restore *)context)->rows, err);
}

static akin_status send_part(restore *self, akin_error *err) {
    size_t size = 0;
    AKIN_TRY(read_part(self, &size, err));
    bool is_last = self->sent + size == self->total;
    akin__call call = {is_last ? read_rows : NULL, .context = self, .commits = is_last};
    akin_writer *request = akin__request_about(self->client, &call, "restore", self->name);
    akin_put_bool(request, "replace", self->replaces);
    akin_put_uint(request, "size", self->sizes[0]);
    akin_put_uint(request, "log_size", self->sizes[1]);
    akin_put_uint(request, "count_size", self->sizes[2]);
    akin_put_uint(request, "offset", self->sent);
    void *data = akin_put_bin(request, "data", size);
    if (data)
        memcpy(data, self->part, size);
    self->sent += size;
    return akin__round_trip(self->client, &call, err);
}

static akin_status send_all(restore *self, akin_progress *progress, void *context,
                            akin_error *err) {
    AKIN_TRY(open_files(self, err));
    AKIN_TRY(akin__enter_to_write(self->client, err));
    uint64_t epoch = self->client->epoch;
    akin_status status;
    do {
        if (progress)
            progress(context, self->sent, self->total);
        status = send_part(self, err);
    } while (status == AKIN_OK && self->sent < self->total);
    if (status != AKIN_OK && epoch == self->client->epoch) {
        akin__call discard = {0};
        akin__request_about(self->client, &discard, "restore", self->name);
        akin__round_trip(self->client, &discard, NULL);
    }
    return status;
}

akin_status akin_restore(akin_client *client, const char *name, const char *path, uint64_t flags,
                         akin_progress *progress, void *context, uint64_t *rows, akin_error *err) {
    AKIN__REQUIRE(path);
    AKIN_TRY(akin__check_name(name, err));
    AKIN_TRY(akin__check_flags(flags, AKIN_RESTORE_REPLACE, err));
    restore *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a restore");
    self->client = client;
    self->name = name;
    self->path = path;
    self->replaces = flags & AKIN_RESTORE_REPLACE;
    memset(self->files, -1, sizeof self->files);
    akin_status status = send_all(self, progress, context, err);
    if (status == AKIN_OK && rows)
        *rows = self->rows;
    for (size_t i = 0; i < FILES; i++)
        if (self->files[i] >= 0)
            close(self->files[i]);
    free(self);
    return status;
}
