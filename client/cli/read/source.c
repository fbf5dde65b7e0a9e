#include "client/cli/read/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static akin_status cannot_read(const cli_source *source, akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "cannot read %s: %s", source->name, strerror(errno));
}

akin_status cli_damaged(const char *file, const char *cause, akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "%s is cut short or damaged (%s); copy or write it again",
                     file, cause);
}

static akin_status read_some(cli_source *source, void *out, size_t size, size_t *got,
                             akin_error *err) {
    if (source->layer)
        return source->layer->read(source->layer, out, size, got, err);
    ssize_t count = TEMP_FAILURE_RETRY(read(source->fd, out, size));
    *got = count < 0 ? 0 : (size_t)count;
    return count < 0 ? cannot_read(source, err) : AKIN_OK;
}

/* Resets the source, but leaves the buffer's pages untouched. */
static void clear(cli_source *source, const char *name) {
    memset(source, 0, offsetof(cli_source, buffer) + 1);
    source->name = name;
    source->fd = -1;
}

akin_status cli_source_open(cli_source *source, const char *path, akin_error *err) {
    bool standard = strcmp(path, "-") == 0;
    struct stat facts;
    clear(source, standard ? "standard input" : path);
    if (standard && isatty(STDIN_FILENO))
        return akin_fail(err, AKIN_INVALID,
                         "standard input is a terminal; pipe the data into it, or name a file");
    source->fd =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (source->fd < 0 || fstat(source->fd, &facts) != 0)
        return akin_fail(err, AKIN_INVALID, "cannot open %s: %s; check the path", source->name,
                         strerror(errno));
    if (S_ISDIR(facts.st_mode))
        return akin_fail(err, AKIN_INVALID, "%s is a folder; name a file in it", source->name);
    source->origin = S_ISREG(facts.st_mode) ? lseek(source->fd, 0, SEEK_CUR) : -1;
    source->seekable = source->origin >= 0 && facts.st_size > source->origin;
    source->size = source->seekable ? (size_t)(facts.st_size - source->origin) : 0;
    return AKIN_OK;
}

void cli_source_close(cli_source *source) {
    if (source->fd >= 0)
        close(source->fd);
    source->fd = -1;
    if (!source->layer)
        return;
    source->layer->close(source->layer);
    cli_source_close(&source->layer->below);
    free(source->layer);
    source->layer = NULL;
}

void cli_source_wrap(cli_source *source, cli_layer *layer) {
    memcpy(&layer->below, source, offsetof(cli_source, buffer) + source->end + 1);
    clear(source, source->name);
    source->layer = layer;
}

/* Bytes stay in the buffer until it is full, so that a short pipe can be rewound. */
akin_status cli_source_peek(cli_source *source, size_t least, cli_head *out, akin_error *err) {
    for (size_t got = 0; source->end - source->start < least && !source->has_ended;) {
        if (source->end >= CLI_SOURCE_BYTES) {
            memmove(source->buffer, source->buffer + source->start, source->end -= source->start);
            source->start = 0;
        }
        AKIN_TRY(read_some(source, source->buffer + source->end, CLI_READ_BYTES, &got, err));
        source->buffer[source->end += got] = 0;
        source->has_ended = got == 0;
    }
    *out = (cli_head){source->buffer + source->start, source->end - source->start};
    return AKIN_OK;
}

/* Large reads bypass the buffer, so that rows go from the kernel straight to their place. */
akin_status cli_source_read(cli_source *source, void *out, size_t size, size_t *got,
                            akin_error *err) {
    *got = 0;
    for (size_t step = 1; step && *got < size; *got += step, source->position += step) {
        cli_head head;
        if (source->start == source->end && size - *got >= CLI_READ_BYTES) {
            AKIN_TRY(read_some(source, (char *)out + *got, size - *got, &step, err));
            continue;
        }
        AKIN_TRY(cli_source_peek(source, 1, &head, err));
        memcpy((char *)out + *got, head.bytes, step = akin_min(size - *got, head.length));
        source->start += step;
    }
    return AKIN_OK;
}

akin_status cli_source_drain(cli_source *source, akin_error *err) {
    for (cli_head head = {.length = 1}; head.length; cli_source_skip(source, head.length))
        AKIN_TRY(cli_source_peek(source, 1, &head, err));
    return AKIN_OK;
}

static akin_status cannot_copy(const cli_source *source, const char *folder, akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED,
                     "cannot keep a copy of %s in %s: %s; set TMPDIR, or name a file instead",
                     source->name, folder, strerror(errno));
}

static akin_status copy_rest(cli_source *source, int fd, const char *folder, akin_error *err) {
    for (cli_head head;;) {
        AKIN_TRY(cli_source_peek(source, 1, &head, err));
        ssize_t count = pwrite(fd, head.bytes, head.length, (off_t)source->size);
        if (count <= 0)
            return count ? cannot_copy(source, folder, err) : AKIN_OK;
        source->start += (size_t)count;
        source->size += (size_t)count;
    }
}

akin_status cli_source_make_seekable(cli_source *source, akin_error *err) {
    if (source->seekable)
        return AKIN_OK;
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    folder = folder && *folder ? folder : "/tmp";
    snprintf(path, sizeof path, "%s/akin-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return cannot_copy(source, folder, err);
    unlink(path);
    akin_status status = copy_rest(source, fd, folder, err);
    cli_source_close(source);
    source->fd = fd;
    source->seekable = true;
    source->has_ended = false;
    source->origin = -(off_t)source->position;
    source->size += source->position;
    return status;
}

akin_status cli_source_rewind(cli_source *source, akin_error *err) {
    if (!source->seekable && source->position != source->start)
        return akin_fail(err, AKIN_LIMIT, "%s has no whole row in its first MiB", source->name);
    source->start = source->position = 0;
    if (!source->seekable) {
        AKIN_TRY(cli_source_peek(source, CLI_SOURCE_BYTES, &(cli_head){0}, err));
        return source->has_ended ? AKIN_OK : cli_source_make_seekable(source, err);
    }
    source->end = source->has_ended = false;
    return lseek(source->fd, source->origin, SEEK_SET) < 0 ? cannot_read(source, err) : AKIN_OK;
}

akin_status cli_source_read_at(cli_source *source, void *out, size_t size, size_t position,
                               akin_error *err) {
    for (size_t done = 0; done < size;) {
        off_t offset = source->origin + (off_t)(position + done);
        ssize_t count = pread(source->fd, (char *)out + done, size - done, offset);
        if (count <= 0)
            return count ? cannot_read(source, err)
                         : cli_damaged(source->name, "it shrank while it was read", err);
        done += (size_t)count;
    }
    return AKIN_OK;
}
