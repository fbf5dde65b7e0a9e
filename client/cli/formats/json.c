/* JSON Lines, and other JSON. Values are read as f64, so the daemon rounds them, and judges them,
 * only once. */
#include "client/cli/formats/format.h"
#include "client/cli/formats/json_items.h"
#include "client/cli/formats/json_row.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    cli_lines lines;
    cli_json_items items;
    cli_json_keys keys;
    bool pending; /* The current line has not been delivered. */
    size_t first_line;
    const akin_field_list *fields;
    cli_labels labels;
} json_state;

static akin_status next_row(json_state *self, akin_error *err) {
    return self->lines.are_items
               ? cli_json_next_item(&self->items, &self->lines, &self->pending, err)
               : cli_lines_next(&self->lines, &self->pending, err);
}

static akin_status find_keys(cli_reader *reader, const cli_reader_options *options,
                             akin_error *err) {
    json_state *self = reader->state;
    const cli_json_keys *keys = &self->keys;
    AKIN_TRY(cli_json_find_keys(&self->lines, options, !self->fields && !options->no_vectors,
                                &self->keys, err));
    bool has_own_ids = strcmp(keys->id, "id") != 0,
         has_own_vectors = strcmp(keys->vector, "vector") != 0;
    if (has_own_vectors)
        cli_describe(reader, ", vectors in \"%s\"", keys->vector);
    if (has_own_ids)
        cli_describe(reader, ", ids in \"%s\"", keys->id);
    if (keys->drops_id)
        cli_describe(reader, ", \"id\" left out");
    if (keys->drops_vector)
        cli_describe(reader, ", \"vector\" left out");
    reader->contents.is_guess = has_own_ids || has_own_vectors;
    return AKIN_OK;
}

static akin_status json_open(cli_reader *reader, const cli_reader_options *options,
                             akin_error *err) {
    AKIN_TRY(cli_make_state(reader, sizeof(json_state), err));
    json_state *self = reader->state;
    self->lines.source = &reader->source;
    self->lines.are_items = reader->format == &cli_json;
    self->fields = options->fields && options->fields->count ? options->fields : NULL;
    self->labels.file = reader->contents.name;
    reader->contents.labels = &self->labels;
    reader->element = cli_element_native(AKIN_F64);
    cli_describe(reader, self->lines.are_items ? "JSON" : "JSON Lines");
    AKIN_TRY(next_row(self, err));
    if (self->pending)
        AKIN_TRY(find_keys(reader, options, err));
    if (self->fields || !self->pending || options->no_vectors)
        return cli_take_expected_dim(reader, options, err);

    cli_json_vector vector = {0};
    AKIN_TRY(cli_json_row(&self->lines, &self->keys, &vector, &self->labels, err));
    reader->contents.dim = vector.dim;
    self->first_line = self->lines.number;
    return AKIN_OK;
}

static akin_status json_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                             akin_error *err) {
    json_state *self = reader->state;
    size_t dim = reader->contents.dim;
    cli_labels_clear(&self->labels);
    for (*rows = 0; *rows < capacity && !cli_labels_are_full(&self->labels); ++*rows) {
        if (!self->pending)
            AKIN_TRY(next_row(self, err));
        if (!self->pending)
            break;
        self->pending = false;
        cli_json_vector vector = {(double *)out + *rows * dim, dim, 0, self->fields};
        AKIN_TRY(cli_json_row(&self->lines, &self->keys, dim ? &vector : NULL, &self->labels, err));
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
    json_state *self = state;
    cli_labels_clear(&self->labels);
    free(self->lines.text);
}

const cli_format cli_jsonl = {"jsonl",    json_open,       json_read,
                              json_close, .is_text = true, .has_names = true};
const cli_format cli_json = {"json",     json_open,       json_read,
                             json_close, .is_text = true, .has_names = true};
