#include "client/cli/formats/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 512, LARGE_READ = 1 << 16 };

static akin_status cannot_read(const cli_source *source, akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "cannot read %s: %s", source->name, strerror(errno));
}

static akin_status read_some(cli_source *source, void *out, size_t size, size_t *got,
                             akin_error *err) {
    if (source->layer)
        return source->layer->read(source->layer, out, size, got, err);
    ssize_t count = 0;
    do
        count = source->fd < 0 ? 0 : read(source->fd, out, size);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return cannot_read(source, err);
    *got = (size_t)count;
    return AKIN_OK;
}

static akin_status refill(cli_source *source, akin_error *err) {
    source->start = source->end = 0;
    return source->is_held ? AKIN_OK
                           : read_some(source, source->buffer, LARGE_READ, &source->end, err);
}

static akin_status measure(cli_source *source, akin_error *err) {
    struct stat facts;
    if (fstat(source->fd, &facts) != 0)
        return cannot_read(source, err);
    if (S_ISDIR(facts.st_mode))
        return akin_fail(err, AKIN_INVALID, "%s is a folder; name a file in it", source->name);
    source->origin = S_ISREG(facts.st_mode) ? lseek(source->fd, 0, SEEK_CUR) : -1;
    source->seekable = source->origin >= 0 && facts.st_size > source->origin;
    if (source->seekable)
        source->size = (size_t)(facts.st_size - source->origin);
    return AKIN_OK;
}

/* Leaves the buffer's pages untouched. */
void cli_source_open_empty(cli_source *source, const char *name) {
    memset(source, 0, offsetof(cli_source, buffer));
    source->name = name;
    source->fd = -1;
}

static akin_status fill_to(cli_source *source, size_t size, akin_error *err) {
    for (size_t got = 1; got && source->end < size; source->end += got)
        AKIN_TRY(read_some(source, source->buffer + source->end, size - source->end, &got, err));
    return AKIN_OK;
}

akin_status cli_source_open(cli_source *source, const char *path, akin_error *err) {
    bool standard = strcmp(path, "-") == 0;
    cli_source_open_empty(source, standard ? "standard input" : path);
    if (standard && isatty(STDIN_FILENO))
        return akin_fail(err, AKIN_INVALID,
                         "standard input is a terminal; pipe the data into it, or name a file");
    source->fd =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0)
        return akin_fail(err, AKIN_INVALID, "cannot open %s: %s; check the path", source->name,
                         strerror(errno));
    AKIN_TRY(measure(source, err));
    return fill_to(source, HEAD_BYTES, err);
}

void cli_source_close(cli_source *source) {
    if (source->fd >= 0)
        close(source->fd);
    source->fd = -1;
    if (!source->layer)
        return;
    if (source->layer->close)
        source->layer->close(source->layer);
    cli_source_close(&source->layer->below);
    free(source->layer);
    source->layer = NULL;
}

akin_status cli_source_wrap(cli_source *source, cli_layer *layer, akin_error *err) {
    if (!layer)
        return cli_no_memory(source->name, err);
    memcpy(&layer->below, source, offsetof(cli_source, buffer) + source->end);
    cli_source_open_empty(source, source->name);
    source->layer = layer;
    return fill_to(source, HEAD_BYTES, err);
}

typedef struct {
    cli_layer layer;
    size_t next, end;
} slicing;

static akin_status read_slice(cli_layer *layer, void *out, size_t size, size_t *got,
                              akin_error *err) {
    slicing *self = (slicing *)layer;
    *got = akin_min(size, self->end - self->next);
    self->next += *got;
    return cli_source_read_at(&layer->below, out, *got, self->next - *got, err);
}

akin_status cli_source_open_slice(cli_source *slice, const cli_source *whole, size_t first,
                                  size_t size, akin_error *err) {
    cli_source_open_empty(slice, whole->name);
    if (first > whole->size || size > whole->size - first)
        return akin_fail(err, AKIN_INVALID, "%s is cut short or damaged; copy or write it again",
                         whole->name);
    slice->origin = whole->origin;
    slice->fd = fcntl(whole->fd, F_DUPFD_CLOEXEC, 0);
    if (slice->fd < 0)
        return cannot_read(slice, err);
    slicing *self = calloc(1, sizeof *self);
    if (self) {
        self->layer.read = read_slice;
        self->next = first;
        self->end = first + size;
    }
    return cli_source_wrap(slice, (cli_layer *)self, err);
}

akin_status cli_source_sample(cli_source *source, cli_head *out, akin_error *err) {
    AKIN_TRY(source->is_held ? AKIN_OK : fill_to(source, sizeof source->buffer, err));
    *out = (cli_head){source->buffer, source->end};
    source->is_held = !source->seekable && source->end < sizeof source->buffer;
    source->size = source->is_held ? source->end : source->size;
    return AKIN_OK;
}

akin_status cli_source_peek(cli_source *source, cli_head *out, akin_error *err) {
    if (source->start == source->end)
        AKIN_TRY(refill(source, err));
    *out = (cli_head){source->buffer + source->start, source->end - source->start};
    return AKIN_OK;
}

cli_head cli_source_head(const cli_source *source) {
    return (cli_head){source->buffer, akin_min(source->end, HEAD_BYTES)};
}

/* Large reads bypass the buffer, so that rows go from the kernel straight to their place. */
static akin_status take_some(cli_source *source, void *out, size_t size, size_t *got,
                             akin_error *err) {
    if (source->start == source->end) {
        if (size >= LARGE_READ)
            return read_some(source, out, size, got, err);
        AKIN_TRY(refill(source, err));
    }
    *got = akin_min(size, source->end - source->start);
    memcpy(out, source->buffer + source->start, *got);
    source->start += *got;
    return AKIN_OK;
}

akin_status cli_source_read(cli_source *source, void *out, size_t size, size_t *got,
                            akin_error *err) {
    size_t done = 0;
    for (size_t step = 1; step && done < size; done += step)
        AKIN_TRY(take_some(source, (char *)out + done, size - done, &step, err));
    source->position += done;
    *got = done;
    return AKIN_OK;
}

akin_status cli_source_drain(cli_source *source, akin_error *err) {
    do {
        source->position += source->end - source->start;
        AKIN_TRY(refill(source, err));
    } while (source->end);
    return AKIN_OK;
}

static akin_status cannot_copy(const cli_source *source, const char *folder, akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED,
                     "cannot keep a copy of %s in %s: %s; set TMPDIR, or name a file instead",
                     source->name, folder, strerror(errno));
}

static akin_status copy_rest(cli_source *source, int fd, const char *folder, akin_error *err) {
    source->size = source->position;
    do {
        while (source->start < source->end) {
            ssize_t count = write(fd, source->buffer + source->start, source->end - source->start);
            if (count < 0)
                return cannot_copy(source, folder, err);
            source->start += (size_t)count;
            source->size += (size_t)count;
        }
        AKIN_TRY(refill(source, err));
    } while (source->end);
    return lseek(fd, 0, SEEK_SET) == 0 ? AKIN_OK : cannot_copy(source, folder, err);
}

akin_status cli_source_make_seekable(cli_source *source, akin_error *err) {
    if (source->seekable)
        return AKIN_OK;
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/akin-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return cannot_copy(source, folder, err);
    unlink(path);

    akin_status status = copy_rest(source, fd, folder, err);
    cli_source_close(source);
    source->fd = fd;
    source->seekable = true;
    source->origin = -(off_t)source->position;
    return status;
}

akin_status cli_source_rewind(cli_source *source, akin_error *err) {
    if (!source->seekable && !source->is_held) {
        if (source->position != source->start)
            return akin_fail(err, AKIN_LIMIT, "%s has no whole row in its first MiB", source->name);
        source->start = source->position = 0;
        AKIN_TRY(cli_source_sample(source, &(cli_head){0}, err));
        AKIN_TRY(source->is_held ? AKIN_OK : cli_source_make_seekable(source, err));
    }
    source->start = source->position = 0;
    source->end = source->is_held ? source->size : 0;
    if (source->is_held || lseek(source->fd, source->origin, SEEK_SET) >= 0)
        return AKIN_OK;
    return cannot_read(source, err);
}

akin_status cli_source_read_at(cli_source *source, void *out, size_t size, size_t position,
                               akin_error *err) {
    for (size_t done = 0; done < size;) {
        off_t offset = source->origin + (off_t)(position + done);
        ssize_t count = pread(source->fd, (char *)out + done, size - done, offset);
        if (count < 0)
            return cannot_read(source, err);
        if (count == 0)
            return akin_fail(err, AKIN_INVALID,
                             "%s shrank while it was being read; try again once it is complete",
                             source->name);
        done += (size_t)count;
    }
    return AKIN_OK;
}
