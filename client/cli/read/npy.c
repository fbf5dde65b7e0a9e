/* NumPy's .npy: a header, and then the array, which in Fortran order comes column by column. */
#include "client/cli/read/npy.h"

#include "client/cli/read/format.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { START_BYTES = 12, MOST_HEADER_BYTES = 1 << 16 };

/* Returns what follows the key and its colon, or "" unless the key occurs exactly once. */
static const char *value_of(const char *text, const char *key) {
    const char *at = strstr(text, key);
    int length = 0;
    if (at && !strstr(at + 1, key))
        sscanf(at += strlen(key), "%*1['\"] : %n", &length);
    return length ? at + length : "";
}

/* Python 2 wrote a u before a string, and an L after an integer. */
static bool parse(const char *text, cli_npy_header *out) {
    const char *descr = value_of(text, "descr"), *order = value_of(text, "fortran_order"),
               *at = value_of(text, "shape");
    *out = (cli_npy_header){"[", .fortran_order = strncmp(order, "True", 4) == 0};
    if ((*descr != '[' && sscanf(descr + (*descr == 'u'), "%*['\"]%31[^'\"]", out->descr) != 1) ||
        (!out->fortran_order && strncmp(order, "False", 5) != 0) || *at++ != '(')
        return false;
    for (char *end; isdigit((unsigned char)*(at += strspn(at, " "))); out->rank++) {
        out->shape[akin_min(out->rank, AKIN_MAX_RANK - 1)] = strtoull(at, &end, 10);
        at = end + strspn(end, "L ");
        if (*at != ',' && *at != ')')
            return false;
        at += *at == ',';
    }
    return *at == ')' && strchr(",}", at[1 + strspn(at + 1, " ")]);
}

/* A magic number and a version come first, and then the header's length. */
akin_status cli_npy_header_read(cli_source *source, cli_npy_header *out, akin_error *err) {
    cli_head head;
    uint32_t length = 0;
    AKIN_TRY(cli_source_peek(source, START_BYTES, &head, err));
    if (memcmp(head.bytes, "\x93NUMPY", akin_min(head.length, 6)) != 0)
        return akin_fail(err, AKIN_INVALID,
                         "%s does not start as a .npy file does; if ndarray.tofile wrote it, read "
                         "it with --format raw, --dim and --input-type",
                         source->name);
    if (head.length < START_BYTES)
        return cli_damaged(source->name, "it ends within its header", err);
    const uint8_t major = head.bytes[6], minor = head.bytes[7];
    const size_t start = major == 1 ? 10 : START_BYTES;
    if (major < 1 || major > 3 || minor != 0)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "%s is .npy version %d.%d, but akin reads 1.0 to 3.0", source->name, major,
                         minor);
    memcpy(&length, head.bytes + 8, start - 8);
    char text[MOST_HEADER_BYTES + 1];
    size_t got = 0;
    cli_source_skip(source, start);
    AKIN_TRY(cli_source_read(source, text, akin_min(length, MOST_HEADER_BYTES), &got, err));
    text[got] = 0;
    return got == length && parse(text, out)
               ? AKIN_OK
               : cli_damaged(source->name, "its header is broken", err);
}

void cli_npy_header_put(FILE *stream, const char *descr, const akin_shape *shape) {
    static const char start[] = "\x93NUMPY\x01\x00\x76\x00";
    const akin_shape_text list = akin_describe_shape(shape);
    char text[0x76];
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%.*s%s), }",
             descr, (int)strlen(list.text) - 2, list.text + 1, shape->rank == 1 ? "," : "");
    fwrite(start, 1, sizeof start - 1, stream);
    fprintf(stream, "%-*s\n", (int)sizeof text - 1, text);
}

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
