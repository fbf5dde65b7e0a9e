/* Splits JSON into rows, which may be the items of one array, values one after another as in JSON
 * Lines, or the members of one object whose keys are the ids. Values are read as f64, so that only
 * the daemon rounds and checks them. */
#include "client/cli/read/format.h"
#include "client/cli/read/json_row.h"

#include <stdlib.h>

typedef struct {
    cli_lines lines;
    enum { BEFORE_ITEMS, LOOSE_ITEMS, AT_FIRST_ITEM, AFTER_AN_ITEM, AFTER_ITEMS } place;
    bool is_a_map, has_vectors;
    cli_json_keys keys;
    bool pending; /* The current line has not been delivered. */
    size_t newlines, first_line;
    const akin_field_list *fields;
} json_state;

/* Skips white space. *next takes the byte after it, which is left in the source, or EOF. */
static akin_status skip_space(json_state *self, int *next, akin_error *err) {
    for (cli_head head;; cli_source_skip(self->lines.source, 1)) {
        AKIN_TRY(cli_source_peek(self->lines.source, 1, &head, err));
        *next = head.length ? (unsigned char)*head.bytes : -1;
        self->lines.number = self->newlines + 1;
        if (*next <= 0 || !strchr(CLI_JSON_SPACE, *next))
            return AKIN_OK;
        self->newlines += *next == '\n';
    }
}

static akin_status refuse(const json_state *self, const char *cause, akin_error *err) {
    akin_error_set(err, AKIN_INVALID, "%s", cause);
    return cli_lines_locate_error(&self->lines, err);
}

/* Only finds where the value ends, since the row's reader checks the rest. */
static akin_status take_value(json_state *self, size_t depth, akin_error *err) {
    for (bool in_string = false, is_escaped = false, has_ended = false; !has_ended;) {
        cli_head head;
        size_t length = 0;
        AKIN_TRY(cli_source_peek(self->lines.source, 1, &head, err));
        if (head.length == 0)
            return refuse(self, "the row that starts here is not closed", err);
        while (length < head.length && !has_ended) {
            length += is_escaped ? 0 : strcspn(head.bytes + length, "\"\\[]{}\n");
            if (length == head.length)
                break;
            const char byte = head.bytes[length++];
            self->newlines += byte == '\n';
            in_string ^= byte == '"' && !is_escaped;
            is_escaped = in_string && !is_escaped && byte == '\\';
            depth += !in_string && (byte == '[' || byte == '{');
            depth -= !in_string && (byte == ']' || byte == '}');
            has_ended = in_string ? byte == '\n' : depth == 0;
        }
        if (cli_lines_extend(&self->lines, (cli_head){head.bytes, length}, err) != AKIN_OK)
            return cli_lines_locate_error(&self->lines, err);
        cli_source_skip(self->lines.source, length);
    }
    return AKIN_OK;
}

static akin_status put(json_state *self, const char *text, akin_error *err) {
    return cli_lines_extend(&self->lines, (cli_head){text, strlen(text)}, err);
}

/* Rewrites "a": [1] as {"id":"a","vector":[1]}, and "a": {"n": 1} as {"id":"a","n": 1}. */
static akin_status take_member(json_state *self, int next, akin_error *err) {
    if (next != '"')
        return refuse(self, "expected an id in quotes", err);
    AKIN_TRY(put(self, "{\"id\":", err));
    AKIN_TRY(take_value(self, 0, err));
    AKIN_TRY(skip_space(self, &next, err));
    const bool has_colon = next == ':';
    cli_source_skip(self->lines.source, has_colon);
    AKIN_TRY(skip_space(self, &next, err));
    if (!has_colon || (next != '{' && (next != '[' || !self->has_vectors)))
        return refuse(self,
                      self->has_vectors
                          ? "an id must be followed by a colon and a list or an object"
                          : "an id must be followed by a colon and an object of attributes",
                      err);
    cli_source_skip(self->lines.source, 1);
    int first = -1;
    const size_t line = self->lines.number;
    AKIN_TRY(skip_space(self, &first, err));
    self->lines.number = line;
    AKIN_TRY(put(self, next == '[' ? ",\"vector\":[" : first == '}' ? "" : ",", err));
    AKIN_TRY(take_value(self, 1, err));
    return put(self, next == '[' ? "}" : "", err);
}

/* A first bracket opens the array of rows, unless numbers follow it. */
static akin_status begin(json_state *self, int *next, akin_error *err) {
    self->place = LOOSE_ITEMS;
    if (*next != (self->is_a_map ? '{' : '['))
        return self->is_a_map ? refuse(self, "expected one object whose keys are ids", err)
                              : AKIN_OK;
    cli_source_skip(self->lines.source, 1);
    AKIN_TRY(skip_space(self, next, err));
    if (self->is_a_map || *next == '[' || *next == '{' || *next == ']') {
        self->place = AT_FIRST_ITEM;
        return AKIN_OK;
    }
    return put(self, "[", err);
}

static akin_status pass_punctuation(json_state *self, int *next, akin_error *err) {
    const int end = self->is_a_map ? '}' : ']';
    if (*next == end || (*next == ',' && self->place == AFTER_AN_ITEM)) {
        self->place = *next == end ? AFTER_ITEMS : self->place;
        cli_source_skip(self->lines.source, 1);
        AKIN_TRY(skip_space(self, next, err));
        if (*next == end && self->place == AFTER_AN_ITEM)
            return refuse(self, "a comma follows the last row", err);
    } else if (self->place == AFTER_AN_ITEM && *next >= 0) {
        return refuse(self, "a comma is missing between two rows", err);
    }
    if (self->place == AFTER_ITEMS)
        return *next < 0 ? AKIN_OK : refuse(self, "there is more after the end of the array", err);
    self->place = AFTER_AN_ITEM;
    return *next < 0 ? refuse(self, "the file ends within its array", err) : AKIN_OK;
}

/* Makes the next row the current line, with the number of the line that it starts on. */
static akin_status next_item(json_state *self, akin_error *err) {
    int next = -1;
    self->lines.length = 0;
    AKIN_TRY(skip_space(self, &next, err));
    if (self->place == BEFORE_ITEMS)
        AKIN_TRY(begin(self, &next, err));
    if (self->place != LOOSE_ITEMS)
        AKIN_TRY(pass_punctuation(self, &next, err));
    self->pending = next >= 0 || self->lines.length;
    if (self->pending && self->is_a_map)
        return take_member(self, next, err);
    if (!self->lines.length && next == ',')
        return refuse(self,
                      self->place == LOOSE_ITEMS
                          ? "a comma stands outside any array; remove the commas between rows, or "
                            "put [ and ] around all the rows"
                          : "a comma stands where a row should be",
                      err);
    if (!self->has_vectors && self->pending && (self->lines.length || next != '{'))
        return refuse(self,
                      "a row of ids and attributes must be an object, such as {\"id\": 1}, or {} "
                      "if it has neither",
                      err);
    if (!self->lines.length && next >= 0 && next != '[' && next != '{')
        return refuse(self, "a row of JSON must be an object or a list of numbers", err);
    return self->pending ? take_value(self, self->lines.length, err) : AKIN_OK;
}

static akin_status json_open(cli_reader *reader, akin_error *err) {
    json_state *self = reader->state;
    self->lines.source = &reader->source;
    self->is_a_map = reader->format == &cli_json_map;
    self->has_vectors = !reader->options.no_vectors;
    self->fields =
        reader->options.fields && reader->options.fields->count ? reader->options.fields : NULL;
    reader->contents.labels = &reader->labels;
    cli_describe(reader, reader->format == &cli_jsonl ? "JSON Lines" : "JSON");
    AKIN_TRY(next_item(self, err));
    if (self->pending)
        AKIN_TRY(cli_json_find_keys(reader, &self->lines, &self->keys, err));
    if (self->fields || !self->pending || reader->options.no_vectors)
        return cli_take_expected_dim(reader, err);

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
    for (*rows = 0; *rows < capacity && !reader->labels.is_full; ++*rows) {
        if (!self->pending)
            AKIN_TRY(next_item(self, err));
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
    const bool is_one_object = self->place == LOOSE_ITEMS && reader->next_row + *rows == 1;
    reader->labels.advice = is_one_object && self->keys.may_be_a_table && !reader->labels.first.kind
                                ? ". Its one object counts as one row: if the keys are ids, give "
                                  "--format json-map, and else write an object for each row"
                                : NULL;
    return AKIN_OK;
}

static void json_close(void *state) {
    free(((json_state *)state)->lines.text);
}

#define READS_JSON json_open, json_read, json_close, CLI_TEXT_FORMAT(json_state), .has_names = true
const cli_format cli_jsonl = {"jsonl", READS_JSON}, cli_json = {"json", READS_JSON},
                 cli_json_map = {"json-map", READS_JSON};
