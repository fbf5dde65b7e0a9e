/* TEXMEX files: each row is its dimension, as a little-endian int32, and then its values: f32 in
 * .fvecs, u8 in .bvecs and int32 in .ivecs. */
#include "client/cli/formats/format.h"

#include <inttypes.h>
#include <string.h>

static size_t record_bytes(const cli_reader *reader) {
    return sizeof(int32_t) + cli_stored_row_bytes(reader);
}

static akin_status check_dim(const cli_reader *reader, size_t row, int32_t dim, akin_error *err) {
    if (dim == (int32_t)reader->contents.dim)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s: row %zu has dimension %" PRId32 ", but row 0 has %zu; all rows must "
                     "agree, so check that this is one %s file",
                     reader->contents.name, row, dim, reader->contents.dim, reader->format->name);
}

static akin_status ends_within_a_row(const cli_reader *reader, size_t size, akin_error *err) {
    size_t record = record_bytes(reader);
    return akin_fail(err, AKIN_INVALID,
                     "%s is cut short or has trailing bytes: its %zu bytes are %zu rows of %zu "
                     "bytes and %zu over; copy or write it again",
                     reader->contents.name, size, size / record, record, size % record);
}

/* The size is no multiple of a row's: the dimension changes in some row, or the file was cut. */
static akin_status explain_size(cli_reader *reader, akin_error *err) {
    int32_t dim = 0;
    for (size_t row = 1, at; (at = row * record_bytes(reader)) + sizeof dim <= reader->source.size;
         row++) {
        AKIN_TRY(cli_source_read_at(&reader->source, &dim, sizeof dim, at, err));
        AKIN_TRY(check_dim(reader, row, dim, err));
    }
    return ends_within_a_row(reader, reader->source.size, err);
}

static akin_status vecs_open(cli_reader *reader, const cli_reader_options *options,
                             akin_error *err) {
    (void)options;
    cli_head head;
    int32_t dim;
    AKIN_TRY(cli_source_peek(&reader->source, sizeof dim, &head, err));
    if (head.length < sizeof dim)
        return akin_fail(err, AKIN_INVALID, "%s is cut short: it has only %zu bytes",
                         reader->contents.name, head.length);
    memcpy(&dim, head.bytes, sizeof dim);
    if (dim < 1 || dim > AKIN_MAX_DIM)
        return akin_fail(err, AKIN_INVALID,
                         "%s: row 0 has dimension %" PRId32 ", but akin takes 1 to %d; if this is "
                         "no %s file, name its format with --format",
                         reader->contents.name, dim, AKIN_MAX_DIM, reader->format->name);
    reader->contents.dim = (size_t)dim;
    if (!reader->source.seekable)
        return AKIN_OK;
    reader->contents.rows = reader->source.size / record_bytes(reader);
    return reader->source.size % record_bytes(reader) ? explain_size(reader, err) : AKIN_OK;
}

static akin_status vecs_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                             akin_error *err) {
    cli_source *source = &reader->source;
    size_t row_bytes = cli_stored_row_bytes(reader), row = 0;
    for (; row < capacity; row++) {
        int32_t dim = 0;
        size_t got = 0;
        AKIN_TRY(cli_source_read(source, &dim, sizeof dim, &got, err));
        if (got < sizeof dim)
            break;
        AKIN_TRY(check_dim(reader, reader->next_row + row, dim, err));
        AKIN_TRY(cli_source_read(source, (char *)out + row * row_bytes, row_bytes, &got, err));
        if (got < row_bytes)
            break;
    }
    if (source->position % record_bytes(reader))
        return ends_within_a_row(reader, source->position, err);
    *rows = row;
    return AKIN_OK;
}

const cli_format cli_fvecs = {"fvecs", vecs_open, vecs_read, CLI_VALUES(NATIVE, F32, 4)};
const cli_format cli_bvecs = {"bvecs", vecs_open, vecs_read, CLI_VALUES(NATIVE, U8, 1)};
const cli_format cli_ivecs = {"ivecs", vecs_open, vecs_read, CLI_VALUES(SIGNED, F32, 4)};
