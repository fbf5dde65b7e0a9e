/* Raw arrays: little-endian values, row after row, and nothing else. Only the user knows the type
 * and the dimension, and a wrong guess would still give numbers, so neither is guessed. */
#include "client/cli/read/format.h"

#include <strings.h>

akin_type cli_raw_type_of(const char *extension) {
    for (akin_type type = AKIN_F32; type <= AKIN_F64; type++)
        if (strcasecmp(extension, akin_type_name(type)) == 0)
            return type;
    return AKIN_TYPE_DEFAULT;
}

static akin_status check_size(const cli_reader *reader, size_t size, akin_error *err) {
    size_t row_bytes = cli_stored_row_bytes(reader);
    if (size % row_bytes == 0)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has %zu bytes, which is %zu rows of %zu bytes (%zu x %s) and %zu over; "
                     "it is cut short, or --dim or --input-type is wrong",
                     reader->contents.name, size, size / row_bytes, row_bytes, reader->contents.dim,
                     akin_type_name(reader->element.type), size % row_bytes);
}

static akin_status raw_open(cli_reader *reader, akin_error *err) {
    const char *name = reader->contents.name;
    akin_type type =
        reader->options.raw_type ? reader->options.raw_type : cli_raw_type_of(reader->extension);
    if (!type)
        return akin_fail(err, AKIN_INVALID,
                         "%s is a raw array, so say what it holds, as in --input-type f32", name);
    reader->element = (cli_element){CLI_NATIVE, type, .size = akin_type_size(type)};
    cli_describe(reader, "a raw array of %s", akin_type_name(type));
    reader->contents.dim = reader->options.default_dim;
    if (!reader->contents.dim)
        return akin_fail(err, AKIN_INVALID,
                         "%s is a raw array, so say how many values a row has, with --dim", name);
    if (!reader->source.seekable)
        return AKIN_OK;
    reader->contents.rows = reader->source.size / cli_stored_row_bytes(reader);
    return check_size(reader, reader->source.size, err);
}

static akin_status raw_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err) {
    size_t row_bytes = cli_stored_row_bytes(reader), got = 0;
    AKIN_TRY(cli_source_read(&reader->source, out, capacity * row_bytes, &got, err));
    *rows = got / row_bytes;
    return check_size(reader, reader->source.position, err);
}

const cli_format cli_raw = {"raw", raw_open, .read = raw_read};
