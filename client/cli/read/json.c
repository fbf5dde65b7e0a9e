/* Reads JSON Lines and other JSON. Values are read as f64, so that only the daemon rounds and
 * checks them. */
#include "client/cli/read/format.h"
#include "client/cli/read/json_items.h"
#include "client/cli/read/json_row.h"

#include <stdlib.h>

typedef struct {
    cli_lines lines;
    cli_json_items items;
    cli_json_keys keys;
    bool pending; /* The current line has not been delivered. */
    size_t first_line;
    const akin_field_list *fields;
} json_state;

static akin_status json_open(cli_reader *reader, const cli_reader_options *options,
                             akin_error *err) {
    json_state *self = reader->state;
    self->lines.source = &reader->source;
    self->items.is_a_map = reader->format == &cli_json_map;
    self->fields = options->fields && options->fields->count ? options->fields : NULL;
    reader->contents.labels = &reader->labels;
    cli_describe(reader, reader->format == &cli_jsonl ? "JSON Lines" : "JSON");
    AKIN_TRY(cli_json_next_item(&self->items, &self->lines, &self->pending, err));
    if (self->pending)
        AKIN_TRY(cli_json_find_keys(reader, &self->lines, options, &self->keys, err));
    if (self->fields || !self->pending || options->no_vectors)
        return cli_take_expected_dim(reader, options, err);

    cli_json_vector vector = {0};
    AKIN_TRY(cli_json_row(&self->lines, &self->keys, &vector, NULL, err));
    reader->contents.dim = vector.dim;
    self->first_line = self->lines.number;
    return AKIN_OK;
}

static akin_status json_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                             akin_error *err) {
    json_state *self = reader->state;
    size_t dim = reader->contents.dim;
    for (*rows = 0; *rows < capacity && !cli_labels_are_full(&reader->labels); ++*rows) {
        if (!self->pending)
            AKIN_TRY(cli_json_next_item(&self->items, &self->lines, &self->pending, err));
        if (!self->pending)
            break;
        self->pending = false;
        cli_json_vector vector = {(double *)out + *rows * dim, dim, 0, self->fields};
        AKIN_TRY(
            cli_json_row(&self->lines, &self->keys, dim ? &vector : NULL, &reader->labels, err));
        if (!self->fields && vector.dim != dim)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu has dimension %zu, but line %zu has %zu; all rows must "
                             "agree",
                             reader->contents.name, self->lines.number, vector.dim,
                             self->first_line, dim);
    }
    return AKIN_OK;
}

static void json_close(void *state) {
    free(((json_state *)state)->lines.text);
}

#define READS_JSON json_open, json_read, json_close, CLI_TEXT_FORMAT(json_state), .has_names = true
const cli_format cli_jsonl = {"jsonl", READS_JSON}, cli_json = {"json", READS_JSON},
                 cli_json_map = {"json-map", READS_JSON};
