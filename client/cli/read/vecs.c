/* TEXMEX files: each row is its dimension, as a little-endian int32, and then its values: f32 in
 * .fvecs, u8 in .bvecs and int32 in .ivecs. */
#include "client/cli/read/format.h"

#include <inttypes.h>

/* Lends the values of the next row, or NULL at the end. */
static akin_status next_row(cli_reader *reader, const char **values, akin_error *err) {
    cli_contents *file = &reader->contents;
    const size_t record = sizeof(int32_t) + cli_stored_row_bytes(reader),
                 row = reader->source.position / record;
    cli_head head;
    int32_t dim = (int32_t)file->dim;
    AKIN_TRY(cli_source_peek(&reader->source, record, &head, err));
    memcpy(&dim, head.bytes, head.length < sizeof dim ? 0 : sizeof dim);
    if (dim != (int32_t)file->dim)
        return akin_fail(err, AKIN_INVALID,
                         "%s: row %zu has dimension %" PRId32 ", but row 0 has %zu; all rows must "
                         "agree, so check that this is one %s file",
                         file->name, row, dim, file->dim, reader->format->name);
    if (head.length && head.length < record)
        return akin_fail(err, AKIN_INVALID,
                         "%s is cut short or has trailing bytes: its %zu bytes are %zu rows of %zu "
                         "bytes and %zu over; copy or write it again",
                         file->name, row * record + head.length, row, record, head.length);
    *values = head.length ? head.bytes + sizeof dim : NULL;
    cli_source_skip(&reader->source, head.length ? record : 0);
    return AKIN_OK;
}

static akin_status vecs_open(cli_reader *reader, akin_error *err) {
    cli_source *source = &reader->source;
    cli_head head;
    int32_t dim = 1;
    AKIN_TRY(cli_source_peek(source, sizeof dim, &head, err));
    memcpy(&dim, head.bytes, head.length < sizeof dim ? 0 : sizeof dim);
    if (dim < 1 || dim > AKIN_MAX_DIM)
        return akin_fail(err, AKIN_INVALID,
                         "%s: row 0 has dimension %" PRId32 ", but akin takes 1 to %d; if this is "
                         "no %s file, name its format with --format",
                         source->name, dim, AKIN_MAX_DIM, reader->format->name);
    reader->contents.dim = (size_t)dim;
    const size_t record = sizeof dim + cli_stored_row_bytes(reader);
    reader->contents.rows = source->seekable ? source->size / record : CLI_UNKNOWN_ROWS;
    /* A size that is no multiple of a row's means a flaw, which this finds before any row is used.
     */
    for (const char *values = ""; values && source->size % record;)
        AKIN_TRY(next_row(reader, &values, err));
    return AKIN_OK;
}

static akin_status vecs_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                             akin_error *err) {
    const size_t row_bytes = cli_stored_row_bytes(reader);
    const char *values = NULL;
    for (*rows = 0; *rows < capacity; ++*rows) {
        AKIN_TRY(next_row(reader, &values, err));
        if (!values)
            break;
        memcpy((char *)out + *rows * row_bytes, values, row_bytes);
    }
    return AKIN_OK;
}

const cli_format cli_fvecs = {"fvecs", vecs_open, vecs_read, CLI_VALUES(NATIVE, F32, 4)};
const cli_format cli_bvecs = {"bvecs", vecs_open, vecs_read, CLI_VALUES(NATIVE, U8, 1)};
const cli_format cli_ivecs = {"ivecs", vecs_open, vecs_read, CLI_VALUES(SIGNED, F32, 4)};
