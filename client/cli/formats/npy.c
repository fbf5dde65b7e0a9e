/* NumPy's .npy, versions 1 to 3: a magic number, a version, the header's length, the header, and
 * then the array. In Fortran order that is stored column after column. */
#include "client/cli/formats/npy.h"

#include <stdlib.h>
#include <string.h>

#define MAX_HEADER_BYTES AKIN_MIB
#define AS_F32 "convert it with .astype('float32') and save it again"

/* How much of a column is read at once: enough to be worth a system call, and few enough rows that
 * they stay in the cache from one column to the next. */
enum { COLUMN_RUN = 4096 };

static akin_status read_header_bytes(cli_source *source, void *out, size_t size, akin_error *err) {
    size_t got = 0;
    AKIN_TRY(cli_source_read(source, out, size, &got, err));
    if (got == size)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s is cut short: it ends within its header, after %zu bytes; copy or write "
                     "it again",
                     source->name, source->position);
}

static akin_status broken_header(const cli_source *source, akin_error *err) {
    return akin_fail(err, AKIN_INVALID, "%s has a broken .npy header; write it with numpy.save",
                     source->name);
}

static akin_status read_header_length(cli_source *source, uint32_t *length, akin_error *err) {
    cli_head head = cli_source_head(source);
    if (memcmp(head.bytes, "\x93NUMPY", akin_min(head.length, 6)) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "%s does not start as a .npy file does; if ndarray.tofile wrote it, read "
                         "it with --format raw, --dim and --input-type",
                         source->name);
    unsigned char start[8] = {0};
    AKIN_TRY(read_header_bytes(source, start, sizeof start, err));
    unsigned major = start[6], minor = start[7];
    if (major < 1 || major > 3 || minor != 0)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s is .npy version %u.%u, but akin reads 1.0, 2.0 and 3.0; write it "
                         "again in one of those",
                         source->name, major, minor);
    *length = 0;
    AKIN_TRY(read_header_bytes(source, length, major == 1 ? 2 : 4, err));
    return *length > MAX_HEADER_BYTES ? broken_header(source, err) : AKIN_OK;
}

akin_status cli_npy_read_header(cli_source *source, cli_npy_header *header, akin_error *err) {
    uint32_t length = 0;
    AKIN_TRY(read_header_length(source, &length, err));
    char *text = calloc((size_t)length + 1, 1);
    if (!text)
        return cli_no_memory(source->name, err);
    akin_status status = read_header_bytes(source, text, length, err);
    if (status == AKIN_OK && !cli_npy_header_parse(text, header))
        status = broken_header(source, err);
    free(text);
    return status;
}

/* `code` is a dtype without its byte order, such as "f4". */
static bool element_from_code(const char *code, cli_element *out) {
    if (!code[0] || !code[1] || code[2] || !strchr("1248", code[1]))
        return false;
    size_t size = (size_t)(code[1] - '0');
    if (code[0] == 'f' && size > 1)
        *out = cli_element_native(size == 2 ? AKIN_F16 : size == 4 ? AKIN_F32 : AKIN_F64);
    else if (code[0] == 'i' || code[0] == 'u')
        *out = cli_element_integer(code[0] == 'i' ? CLI_SIGNED : CLI_UNSIGNED, size);
    else if (code[0] == 'b' && size == 1)
        *out = cli_element_integer(CLI_BOOL, size);
    else
        return false;
    return true;
}

static const char *unreadable_kind(char kind) {
    switch (kind) {
    case 'O':
        return "pickled Python objects, which are not safe to load; join them with numpy.stack, "
               "then " AS_F32;
    case 'c':
        return "complex numbers; save the real and imaginary parts as columns of their own";
    case 'S':
    case 'U':
        return "text, not numbers; " AS_F32;
    default:
        return "a type that akin cannot read; " AS_F32;
    }
}

static const char *code_of(const cli_npy_header *header) {
    return header->descr + (header->descr[0] && strchr("<>|=", header->descr[0]));
}

bool cli_npy_element(const cli_npy_header *header, cli_element *out) {
    if (header->structured || !element_from_code(code_of(header), out))
        return false;
    out->big_endian = header->descr[0] == '>';
    return true;
}

static akin_status refuse_dtype(const char *name, const cli_npy_header *header, akin_error *err) {
    if (header->structured)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s holds a structured array; save the field with the vectors by itself",
                         name);
    return akin_fail(err, AKIN_UNSUPPORTED, "%s (dtype '%s') holds %s", name, header->descr,
                     unreadable_kind(*code_of(header)));
}

/* Kernels take NumPy's types as they are, and the other integers as i64. */
static bool tensor_element(const cli_npy_header *header, cli_element *out) {
    for (akin_type type = AKIN_F32; akin_type_size(type); type++) {
        const char *descr = cli_npy_descr_of(type);
        if (descr && strcmp(descr + 1, code_of(header)) == 0) {
            *out = cli_element_native(type);
            out->big_endian = header->descr[0] == '>';
            return true;
        }
    }
    bool is_integer = cli_npy_element(header, out);
    out->type = AKIN_I64;
    return is_integer;
}

static akin_status begin_tensor(cli_reader *reader, cli_npy_header header, akin_error *err) {
    cli_contents *file = &reader->contents;
    /* Of complex numbers, only those of long doubles are left to refuse. */
    if (!tensor_element(&header, &reader->element))
        return *code_of(&header) == 'c'
                   ? akin_fail(err, AKIN_UNSUPPORTED,
                               "%s (dtype '%s') holds a type that akin cannot read; convert it "
                               "with .astype('complex128') and save it again",
                               file->name, header.descr)
                   : refuse_dtype(file->name, &header, err);
    file->is_in_fortran_order = header.fortran_order;
    return cli_counted_begin_tensor(reader, header.rank, header.shape, err);
}

akin_status cli_npy_begin(cli_reader *reader, const cli_reader_options *options, akin_error *err) {
    const char *name = reader->contents.name;
    cli_npy_header header = {0};
    AKIN_TRY(cli_npy_read_header(&reader->source, &header, err));
    if (options->any_tensor)
        return begin_tensor(reader, header, err);
    if (!cli_npy_element(&header, &reader->element))
        return refuse_dtype(name, &header, err);
    if (header.rank < 1 || header.rank > 2)
        return akin_fail(err, AKIN_INVALID,
                         "%s holds a %zu-D array, but akin takes one vector or a matrix of them; "
                         "reshape it to (rows, dim)",
                         name, header.rank);
    size_t rows = header.rank == 2 ? header.shape[0] : 1;
    reader->by_column = header.fortran_order && rows > 1;
    if (reader->by_column)
        AKIN_TRY(cli_source_make_seekable(&reader->source, err));
    return cli_counted_begin(reader, rows, header.shape[header.rank - 1], err);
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

akin_status cli_npy_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                         akin_error *err) {
    if (!reader->by_column)
        return cli_counted_read(reader, out, capacity, rows, err);
    *rows = akin_min(capacity, reader->contents.rows - reader->next_row);
    return read_by_column(reader, out, *rows, err);
}

const cli_format cli_npy = {"npy", cli_npy_begin, .read = cli_npy_read};
