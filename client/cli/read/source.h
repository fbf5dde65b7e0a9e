/* The bytes of a file or a pipe, with enough look-ahead to tell its format. */
#pragma once

#include "protocol/common.h"
#include "protocol/error.h"

#include <sys/types.h>

enum { CLI_SOURCE_BYTES = 1 << 20, CLI_READ_BYTES = 1 << 16 };

typedef struct cli_layer cli_layer;

typedef struct {
    const char *name;
    int fd;
    cli_layer *layer; /* If set, the bytes come from this layer. */
    bool seekable, has_ended;
    off_t origin;    /* Where in `fd` byte 0 lies: standard input may have been read from before. */
    size_t size;     /* The size is known only if the source is seekable. */
    size_t position; /* How many bytes have been handed out. */
    size_t start, end; /* The buffered bytes that have not been handed out. */
    char buffer[CLI_SOURCE_BYTES + CLI_READ_BYTES];
} cli_source;

/* A layer decodes the bytes of the source below it. It is the first member of a block from
 * malloc. */
struct cli_layer {
    /* `size` is CLI_READ_BYTES or more. *got is 0 only at the end. */
    akin_status (*read)(cli_layer *self, void *out, size_t size, size_t *got, akin_error *err);
    void (*close)(cli_layer *self);
    cli_source below;
};

static inline akin_status cli_no_memory(const char *file, akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", file);
}

akin_status cli_damaged(const char *file, const char *cause, akin_error *err);

/* Close the source whether or not these succeed. The second decodes gzip, and then text. */
akin_status cli_source_open(cli_source *source, const char *path, akin_error *err);
akin_status cli_source_open_text(cli_source *source, const char *path, akin_error *err);
void cli_source_close(cli_source *source);
/* Moves what is left of the source below the layer, which it takes over. */
void cli_source_wrap(cli_source *source, cli_layer *layer);
/* Each adds its layer if the source starts as gzip does, or with the mark of UTF-16 or UTF-32. */
akin_status cli_decode_gzip(cli_source *source, akin_error *err);
akin_status cli_decode_text(cli_source *source, akin_error *err);

/* A NUL follows the bytes. */
typedef struct {
    const char *bytes;
    size_t length;
} cli_head;

/* Lends the next bytes until they are skipped: `least` or more, unless the source ends first. */
akin_status cli_source_peek(cli_source *source, size_t least, cli_head *out, akin_error *err);
static inline void cli_source_skip(cli_source *source, size_t bytes) {
    source->start += bytes;
    source->position += bytes;
}

/* Reads `size` bytes. *got is less only at the end. */
akin_status cli_source_read(cli_source *source, void *out, size_t size, size_t *got,
                            akin_error *err);
/* Reads to the end, so that `position` is the size even of a pipe. */
akin_status cli_source_drain(cli_source *source, akin_error *err);

/* Copies the rest of a pipe to a nameless file in $TMPDIR. Positions stay as they were. */
akin_status cli_source_make_seekable(cli_source *source, akin_error *err);
/* Goes back to the first byte. A pipe that is longer than the buffer is copied as above, so the
 * first call must come before more than that has been read. */
akin_status cli_source_rewind(cli_source *source, akin_error *err);
akin_status cli_source_read_at(cli_source *source, void *out, size_t size, size_t position,
                               akin_error *err);
