/* What a file format implements. Only this folder includes it. A format finds the rows and hands
 * them over as they are stored; reader.c sees to byte order and types. */
#pragma once

#include "client/cli/formats/element.h"
#include "client/cli/formats/reader.h"
#include "client/cli/formats/source.h"

struct cli_reader {
    const cli_format *format;
    cli_contents contents;
    cli_element element;
    bool may_round;
    size_t next_row;
    void *unconverted; /* Integers on their way to f32. */
    void *state;       /* The format's own, from malloc; freed with the reader. */
    cli_source source;
};

struct cli_format {
    const char *name;
    /* Sets `element`, `contents.dim` and, if it can be known, `contents.rows`. */
    akin_status (*open)(cli_reader *reader, const cli_reader_options *options, akin_error *err);
    /* As cli_reader_read, from `next_row` on, which the caller advances. */
    akin_status (*read)(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                        akin_error *err);
    void (*close)(void *state); /* Optional: frees what the state holds. */
};

extern const cli_format cli_npy, cli_jsonl, cli_fvecs, cli_bvecs, cli_ivecs, cli_raw;

/* Chooses the format of a source that has not been read yet, or says why there is none. */
akin_status cli_format_detect(const cli_source *source, const cli_reader_options *options,
                              const cli_format **out, akin_error *err);
/* The type that an extension such as .f16 stands for, or AKIN_TYPE_DEFAULT. */
akin_type cli_raw_type_of(const char *path);

static inline size_t cli_stored_row_bytes(const cli_reader *reader) {
    return reader->contents.dim * reader->element.size;
}
