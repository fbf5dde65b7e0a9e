/* JSON Lines. Values are read as f64, so the daemon rounds them, and judges them, only once. */
#include "client/cli/formats/format.h"
#include "client/cli/formats/json_row.h"

#include <stdlib.h>

typedef struct {
    cli_lines lines;
    bool pending; /* The current line has not been delivered. */
    size_t first_line;
    const akin_field_list *fields;
    cli_labels labels;
} jsonl;

static akin_status jsonl_open(cli_reader *reader, const cli_reader_options *options,
                              akin_error *err) {
    jsonl *self = reader->state = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", reader->contents.name);
    self->lines.source = &reader->source;
    self->labels.file = reader->contents.name;
    reader->contents.labels = &self->labels;
    reader->element = cli_element_native(AKIN_F64);

    self->fields = options->fields && options->fields->count ? options->fields : NULL;
    for (size_t i = 0; self->fields && i < self->fields->count; i++)
        reader->contents.dim += self->fields->of[i].dim;
    if (self->fields)
        return AKIN_OK;

    cli_json_vector vector = {0};
    AKIN_TRY(cli_lines_next(&self->lines, &self->pending, err));
    if (!self->pending) {
        reader->contents.dim = options->dim ? options->dim : options->default_dim;
        if (reader->contents.dim)
            return AKIN_OK;
        return akin_fail(
            err, AKIN_INVALID,
            "%s has no rows, and so no dimension; check the step that wrote it, or give --dim "
            "if this command has that",
            reader->contents.name);
    }
    AKIN_TRY(cli_json_row(&self->lines, &vector, &self->labels, err));
    reader->contents.dim = vector.dim;
    self->first_line = self->lines.number;
    return AKIN_OK;
}

static akin_status jsonl_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                              akin_error *err) {
    jsonl *self = reader->state;
    size_t dim = reader->contents.dim;
    cli_labels_clear(&self->labels);
    for (*rows = 0; *rows < capacity && !cli_labels_are_full(&self->labels); ++*rows) {
        if (!self->pending)
            AKIN_TRY(cli_lines_next(&self->lines, &self->pending, err));
        if (!self->pending)
            break;
        self->pending = false;
        cli_json_vector vector = {(double *)out + *rows * dim, dim, 0, self->fields};
        AKIN_TRY(cli_json_row(&self->lines, &vector, &self->labels, err));
        if (!self->fields && vector.dim != dim)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu has dimension %zu, but line %zu has %zu; all rows must "
                             "agree",
                             reader->contents.name, self->lines.number, vector.dim,
                             self->first_line, dim);
    }
    return AKIN_OK;
}

static void jsonl_close(void *state) {
    jsonl *self = state;
    cli_labels_clear(&self->labels);
    free(self->lines.text);
}

const cli_format cli_jsonl = {"jsonl", jsonl_open, jsonl_read, jsonl_close};
