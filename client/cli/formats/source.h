/* The bytes of a file or a pipe, with enough look-ahead to tell its format. */
#pragma once

#include "protocol/common.h"
#include "protocol/error.h"

#include <sys/types.h>

typedef struct cli_layer cli_layer;

typedef struct {
    const char *name;
    int fd;
    cli_layer *layer; /* If set, the bytes come from there. */
    bool seekable;
    bool is_held;    /* It cannot seek, but all of its `size` bytes stay in the buffer. */
    off_t origin;    /* Where in `fd` byte 0 lies: standard input may have been read from before. */
    size_t size;     /* If seekable. */
    size_t position; /* How many bytes have been handed out. */
    size_t start, end;
    unsigned char buffer[AKIN_MIB]; /* From `start` to `end`: read, but not handed out. */
} cli_source;

/* Makes one source's bytes of another's. It is the first member of a block from malloc. */
struct cli_layer {
    /* *got is 0 only at the end. */
    akin_status (*read)(cli_layer *self, void *out, size_t size, size_t *got, akin_error *err);
    void (*close)(cli_layer *self); /* Optional. */
    cli_source below;
};

typedef struct {
    const unsigned char *bytes;
    size_t length;
} cli_head;

static inline akin_status cli_no_memory(const char *file, akin_error *err) {
    return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", file);
}

/* Close the source whether or not this succeeds. */
akin_status cli_source_open(cli_source *source, const char *path, akin_error *err);
void cli_source_close(cli_source *source);
/* Moves what is left of the source below the layer, which it takes over. NULL is a failure. */
akin_status cli_source_wrap(cli_source *source, cli_layer *layer, akin_error *err);
/* Opens some bytes of a seekable source as a source of their own, which cannot seek. */
akin_status cli_source_open_slice(cli_source *slice, const cli_source *whole, size_t first,
                                  size_t size, akin_error *err);
/* It has no bytes, and needs no closing. */
void cli_source_open_empty(cli_source *source, const char *name);

/* The first 512 bytes, or as many as there are. Valid until the first read. */
cli_head cli_source_head(const cli_source *source);
/* The same for a whole buffer. */
akin_status cli_source_sample(cli_source *source, cli_head *out, akin_error *err);

/* Lends the next bytes, and leaves them until they are skipped. There are none only at the end. */
akin_status cli_source_peek(cli_source *source, cli_head *out, akin_error *err);
static inline void cli_source_skip(cli_source *source, size_t bytes) {
    source->start += bytes;
    source->position += bytes;
}

/* *got is less than `size` only at the end. */
akin_status cli_source_read(cli_source *source, void *out, size_t size, size_t *got,
                            akin_error *err);
/* Reads to the end, so that `position` is the size even of a pipe. */
akin_status cli_source_drain(cli_source *source, akin_error *err);

/* Copies the rest of a pipe to a nameless file in $TMPDIR. Positions stay as they were. */
akin_status cli_source_make_seekable(cli_source *source, akin_error *err);
/* Goes back to the first byte. A pipe that is longer than the buffer is copied as above, so the
 * first call must come before more than its sample has been read. */
akin_status cli_source_rewind(cli_source *source, akin_error *err);
akin_status cli_source_read_at(cli_source *source, void *out, size_t size, size_t position,
                               akin_error *err);
