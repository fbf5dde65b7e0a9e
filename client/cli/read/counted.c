/* Reads arrays whose number of rows a header gives. DiskANN's files are just such a header and an
 * array. */
#include "client/cli/read/format.h"

#include <endian.h>

static akin_status check_size(const cli_reader *reader, size_t size, akin_error *err) {
    const cli_contents *contents = &reader->contents;
    size_t expected = reader->data_start + contents->rows * cli_stored_row_bytes(reader);
    if (size == expected)
        return AKIN_OK;
    bool cut = size < expected;
    const akin_shape shape =
        contents->is_tensor ? contents->shape : (akin_shape){2, {contents->rows, contents->dim}};
    return akin_fail(err, AKIN_INVALID,
                     "%s %s: its header promises the shape %s, which makes %zu bytes, "
                     "but there are %zu; %s",
                     contents->name, cut ? "is cut short" : "has trailing bytes",
                     akin_describe_shape(&shape).text, expected, size,
                     cut ? "copy or write it again" : "save one array to a file");
}

static akin_status take_tensor(cli_contents *file, size_t rank, const size_t *sizes,
                               akin_error *err) {
    if (rank > AKIN_MAX_RANK)
        return akin_fail(err, AKIN_INVALID,
                         "%s holds a %zu-D array, but kernels take up to %d dimensions; reshape it",
                         file->name, rank, AKIN_MAX_RANK);
    file->shape.rank = rank;
    memcpy(file->shape.of, sizes, rank * sizeof *sizes);
    if (!akin_shape_is_allowed(&file->shape))
        return akin_fail(err, AKIN_LIMIT,
                         "%s has the shape %s, but kernels take under 2^31 values; split it",
                         file->name, akin_describe_shape(&file->shape).text);
    file->is_tensor = true;
    return AKIN_OK;
}

akin_status cli_counted_begin(cli_reader *reader, bool is_tensor, size_t rank, const size_t *sizes,
                              akin_error *err) {
    cli_contents *file = &reader->contents;
    if (is_tensor)
        AKIN_TRY(take_tensor(file, rank, sizes, err));
    else if (rank < 1 || rank > 2)
        return akin_fail(err, AKIN_INVALID,
                         "%s holds a %zu-D array, but akin takes one vector or a matrix of them; "
                         "reshape it to (rows, dim)",
                         file->name, rank);
    file->rows = is_tensor ? akin_shape_values(&file->shape) : rank == 2 ? sizes[0] : 1;
    AKIN_TRY(cli_set_dim(reader, is_tensor ? 1 : sizes[rank - 1], err));
    if (file->rows > SIZE_MAX / 2 / cli_stored_row_bytes(reader))
        return akin_fail(err, AKIN_INVALID, "%s has a broken header, which promises %zu rows",
                         file->name, file->rows);
    reader->data_start = reader->source.position;
    return reader->source.seekable ? check_size(reader, reader->source.size, err) : AKIN_OK;
}

akin_status cli_counted_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                             akin_error *err) {
    cli_source *source = &reader->source;
    *rows = akin_min(capacity, reader->contents.rows - reader->next_row);
    size_t bytes = *rows * cli_stored_row_bytes(reader), got = 0;
    AKIN_TRY(cli_source_read(source, out, bytes, &got, err));
    if (got == bytes && reader->next_row + *rows < reader->contents.rows)
        return AKIN_OK;
    AKIN_TRY(cli_source_drain(source, err));
    return check_size(reader, source->position, err);
}

static akin_status bin_open(cli_reader *reader, akin_error *err) {
    uint32_t shape[2];
    size_t got = 0;
    AKIN_TRY(cli_source_read(&reader->source, shape, sizeof shape, &got, err));
    if (got < sizeof shape)
        return cli_damaged(reader->contents.name, "it ends within its header", err);
    return cli_counted_begin(reader, false, 2, (size_t[]){le32toh(shape[0]), le32toh(shape[1])},
                             err);
}

const cli_format cli_fbin = {"fbin", bin_open, cli_counted_read, CLI_VALUES(NATIVE, F32, 4)};
const cli_format cli_u8bin = {"u8bin", bin_open, cli_counted_read, CLI_VALUES(NATIVE, U8, 1)};
const cli_format cli_i8bin = {"i8bin", bin_open, cli_counted_read, CLI_VALUES(NATIVE, I8, 1)};
const cli_format cli_f16bin = {"f16bin", bin_open, cli_counted_read, CLI_VALUES(NATIVE, F16, 2)};
const cli_format cli_ibin = {"ibin", bin_open, cli_counted_read, CLI_VALUES(SIGNED, F32, 4)};
