/* The bytes of a file or a pipe, with enough look-ahead to tell its format. */
#pragma once

#include "protocol/common.h"
#include "protocol/error.h"

#include <sys/types.h>

typedef struct {
    const char *name;
    int fd;
    bool seekable;
    off_t origin;    /* Where in `fd` byte 0 lies: standard input may have been read from before. */
    size_t size;     /* If seekable. */
    size_t position; /* How many bytes have been handed out. */
    size_t start, end;
    unsigned char buffer[64 * AKIN_KIB]; /* From `start` to `end`: read, but not handed out. */
} cli_source;

typedef struct {
    const unsigned char *bytes;
    size_t length;
} cli_head;

/* Close the source whether or not this succeeds. */
akin_status cli_source_open(cli_source *source, const char *path, akin_error *err);
void cli_source_close(cli_source *source);

/* The first 512 bytes, or as many as there are. Valid until the first read. */
cli_head cli_source_head(const cli_source *source);

/* *got is less than `size` only at the end. */
akin_status cli_source_read(cli_source *source, void *out, size_t size, size_t *got,
                            akin_error *err);
/* Lends the next bytes, which end at `last` or sooner. There are none only at the end. */
akin_status cli_source_read_up_to(cli_source *source, char last, cli_head *out, akin_error *err);
/* Reads to the end, so that `position` is the size even of a pipe. */
akin_status cli_source_drain(cli_source *source, akin_error *err);

/* Copies the rest of a pipe to a nameless file in $TMPDIR. Positions stay as they were. */
akin_status cli_source_make_seekable(cli_source *source, akin_error *err);
akin_status cli_source_read_at(cli_source *source, void *out, size_t size, size_t position,
                               akin_error *err);
