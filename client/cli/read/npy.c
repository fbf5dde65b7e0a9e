/* NumPy's .npy: a header, and then the array. In Fortran order that is stored column after column.
 */
#include "client/cli/read/format.h"
#include "client/cli/read/npy_header.h"

#include <string.h>

#define AS_F32 "convert it with .astype('float32') and save it again"

/* How much of a column is read at once: enough to be worth a system call, and few enough rows that
 * they stay in the cache from one column to the next. */
enum { COLUMN_RUN = 4096 };

static const char *unreadable_kind(const char *descr, bool for_kernels) {
    switch (descr[strspn(descr, "<>|=")]) {
    case '[':
        return "a structured array; save the field with the vectors by itself";
    case 'O':
        return "pickled Python objects, which are not safe to load; join them with numpy.stack, "
               "then " AS_F32;
    case 'c':
        return for_kernels ? "long complex numbers; convert it with .astype('complex128')"
                           : "complex numbers; save the real and imaginary parts as columns";
    case 'S':
    case 'U':
        return "text, not numbers; " AS_F32;
    default:
        return "a type that akin cannot read; " AS_F32;
    }
}

static akin_status npy_open(cli_reader *reader, akin_error *err) {
    const bool is_tensor = reader->options.any_tensor;
    cli_npy_header header = {0};
    AKIN_TRY(cli_npy_header_read(&reader->source, &header, err));
    if (!cli_element_named(header.descr, is_tensor, &reader->element))
        return akin_fail(err, AKIN_UNSUPPORTED, "%s (dtype '%s') holds %s", reader->contents.name,
                         header.descr, unreadable_kind(header.descr, is_tensor));
    reader->contents.is_in_fortran_order = header.fortran_order && header.rank > 1;
    if (reader->contents.is_in_fortran_order && !is_tensor)
        AKIN_TRY(cli_source_make_seekable(&reader->source, err));
    return cli_counted_begin(reader, is_tensor, header.rank, header.shape, err);
}

static akin_status read_by_column(cli_reader *reader, char *out, size_t rows, akin_error *err) {
    unsigned char run[COLUMN_RUN * sizeof(double)];
    const size_t size = reader->element.size, row_bytes = cli_stored_row_bytes(reader);
    for (size_t first = 0; first < rows; first += COLUMN_RUN) {
        size_t count = akin_min(COLUMN_RUN, rows - first);
        for (size_t column = 0; column < reader->contents.dim; column++) {
            size_t index = column * reader->contents.rows + reader->next_row + first;
            AKIN_TRY(cli_source_read_at(&reader->source, run, count * size,
                                        reader->data_start + index * size, err));
            for (size_t i = 0; i < count; i++)
                memcpy(out + (first + i) * row_bytes + column * size, run + i * size, size);
        }
    }
    return AKIN_OK;
}

static akin_status npy_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err) {
    if (!reader->contents.is_in_fortran_order || reader->contents.is_tensor)
        return cli_counted_read(reader, out, capacity, rows, err);
    *rows = akin_min(capacity, reader->contents.rows - reader->next_row);
    return read_by_column(reader, out, *rows, err);
}

const cli_format cli_npy = {"npy", npy_open, .read = npy_read};
