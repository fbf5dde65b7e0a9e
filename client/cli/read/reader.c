#include "client/cli/read/reader.h"

#include "client/cli/read/format.h"

#include <inttypes.h>
#include <stdlib.h>

/* An option that the file contradicts is a misunderstanding, so it is not ignored. */
static akin_status check_options(const cli_reader *reader, akin_error *err) {
    const cli_reader_options *options = &reader->options;
    const cli_contents *contents = &reader->contents;
    size_t rank = contents->shape.rank, dim = rank ? contents->shape.of[rank - 1] : contents->dim;
    bool is_table = reader->format == &cli_csv || reader->format == &cli_tsv;
    const char *unfit = NULL;
    if ((options->has_header || options->has_no_header) && !is_table)
        unfit = "header";
    if ((options->id_name || options->vector_name) && !reader->format->has_names)
        unfit = "named columns";
    if (options->text.skip_lines && !is_table && reader->format != &cli_glove)
        unfit = "titles to skip";
    if (unfit)
        return akin_fail(err, AKIN_INVALID, "%s is read as %s, which has no %s", contents->name,
                         reader->format->name, unfit);
    if (options->dim && options->dim != dim)
        return akin_fail(err, AKIN_INVALID,
                         "%s has dimension %zu, not %zu; leave --dim out for this file",
                         contents->name, dim, options->dim);
    if (options->raw_type && options->raw_type != contents->type)
        return akin_fail(err, AKIN_INVALID,
                         "%s is read as %s, which fixes its type; --input-type is for raw arrays",
                         contents->name, reader->format->name);
    return AKIN_OK;
}

static akin_status start(cli_reader *reader, const char *path, akin_error *err) {
    AKIN_TRY(cli_source_open(&reader->source, path, err));
    reader->contents = (cli_contents){.name = reader->source.name, .rows = CLI_UNKNOWN_ROWS};
    AKIN_TRY(cli_format_detect(reader, err));
    reader->element = reader->format->element;
    reader->labels.file = reader->source.name;
    reader->labels.has_no_lines = !reader->format->is_text;
    if (!(reader->state = calloc(1, reader->format->state_size + 1)))
        return cli_no_memory(path, err);
    AKIN_TRY(reader->format->open(reader, err));
    if (!reader->contents.reading[0])
        cli_describe(reader, "%s", reader->format->name);
    reader->contents.type = reader->element.type;
    return check_options(reader, err);
}

akin_status cli_reader_open(const char *path, const cli_reader_options *options, cli_reader **out,
                            akin_error *err) {
    cli_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return cli_no_memory(path, err);
    reader->options = *options;
    reader->options.default_dim = options->dim ? options->dim : options->default_dim;
    akin_status status = start(reader, path, err);
    if (status == AKIN_OK)
        *out = reader;
    else
        cli_reader_close(reader);
    return status;
}

const cli_contents *cli_reader_contents(const cli_reader *reader) {
    return &reader->contents;
}

static akin_status read_stored(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                               akin_error *err) {
    AKIN_TRY(reader->format->read(reader, out, capacity, rows, err));
    size_t parts = akin_type_is_complex(reader->element.type) ? 2 : 1;
    if (reader->element.big_endian)
        cli_swap_bytes(out, *rows * reader->contents.dim * parts, reader->element.size / parts);
    reader->next_row += *rows;
    return AKIN_OK;
}

static akin_status read_integers(cli_reader *reader, void *to, size_t capacity, size_t *rows,
                                 akin_error *err) {
    const size_t dim = reader->contents.dim, first_row = reader->next_row;
    void *stored = reallocarray(NULL, capacity + 1, cli_stored_row_bytes(reader));
    akin_status status = stored ? read_stored(reader, stored, capacity, rows, err)
                                : cli_no_memory(reader->contents.name, err);
    size_t inexact = status ? 0 : cli_convert_integers(reader->element, stored, *rows * dim, to);
    free(stored);
    AKIN_TRY(status);
    if (inexact < *rows * dim && reader->element.type == AKIN_I64)
        return akin_fail(err, AKIN_INVALID,
                         "%s holds %" PRIu64 ", which is more than i64 can hold; save it as floats",
                         reader->contents.name, ((uint64_t *)to)[inexact]);
    if (inexact == *rows * dim || reader->options.may_round)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s: row %zu, column %zu is an integer near %.9g that f32 cannot hold "
                     "exactly; to accept rounding, give akin add a --type, or save it as floats",
                     reader->contents.name, first_row + inexact / dim, inexact % dim,
                     ((float *)to)[inexact]);
}

akin_status cli_reader_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err) {
    if (reader->contents.labels) {
        capacity = akin_min(capacity, CLI_LABEL_ROWS);
        AKIN_TRY(cli_labels_begin(&reader->labels, capacity, err));
    }
    return (reader->element.kind == CLI_NATIVE ? read_stored : read_integers)(reader, out, capacity,
                                                                              rows, err);
}

void cli_reader_close(cli_reader *reader) {
    if (!reader)
        return;
    cli_source_close(&reader->source);
    if (reader->state && reader->format->close)
        reader->format->close(reader->state);
    cli_labels_free(&reader->labels);
    free(reader->state);
    free(reader);
}
