#include "client/cli/read/json_items.h"

#include <string.h>

/* Skips white space. *next takes the byte after it, which is left in the source, or EOF. */
static akin_status skip_space(cli_json_items *self, cli_lines *lines, int *next, akin_error *err) {
    for (cli_head head;; cli_source_skip(lines->source, 1)) {
        AKIN_TRY(cli_source_peek(lines->source, 1, &head, err));
        *next = head.length ? (unsigned char)*head.bytes : -1;
        lines->number = self->newlines + 1;
        if (*next <= 0 || !strchr(CLI_JSON_SPACE, *next))
            return AKIN_OK;
        self->newlines += *next == '\n';
    }
}

static akin_status refuse(const cli_lines *lines, const char *cause, akin_error *err) {
    akin_error_set(err, AKIN_INVALID, "%s", cause);
    return cli_lines_locate_error(lines, err);
}

/* Only finds where the value ends, since the row's reader checks the rest. */
static akin_status take_value(cli_json_items *self, cli_lines *lines, size_t depth,
                              akin_error *err) {
    for (bool in_string = false, is_escaped = false, has_ended = false; !has_ended;) {
        cli_head head;
        size_t length = 0;
        AKIN_TRY(cli_source_peek(lines->source, 1, &head, err));
        if (head.length == 0)
            return refuse(lines, "the row that starts here is not closed", err);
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
        if (cli_lines_extend(lines, (cli_head){head.bytes, length}, err) != AKIN_OK)
            return cli_lines_locate_error(lines, err);
        cli_source_skip(lines->source, length);
    }
    return AKIN_OK;
}

static akin_status put(cli_lines *lines, const char *text, akin_error *err) {
    return cli_lines_extend(lines, (cli_head){text, strlen(text)}, err);
}

/* Rewrites "a": [1] as {"id":"a","vector":[1]}, and "a": {"n": 1} as {"id":"a","n": 1}. */
static akin_status take_member(cli_json_items *self, cli_lines *lines, int next, akin_error *err) {
    if (next != '"')
        return refuse(lines, "expected an id in quotes", err);
    AKIN_TRY(put(lines, "{\"id\":", err));
    AKIN_TRY(take_value(self, lines, 0, err));
    AKIN_TRY(skip_space(self, lines, &next, err));
    const bool has_colon = next == ':';
    cli_source_skip(lines->source, has_colon);
    AKIN_TRY(skip_space(self, lines, &next, err));
    if (!has_colon || (next != '[' && next != '{'))
        return refuse(lines, "an id must be followed by a colon and a list or an object", err);
    cli_source_skip(lines->source, 1);
    AKIN_TRY(put(lines, next == '[' ? ",\"vector\":[" : ",", err));
    AKIN_TRY(take_value(self, lines, 1, err));
    return put(lines, next == '[' ? "}" : "", err);
}

/* A first bracket opens the array of rows, unless numbers follow it. */
static akin_status begin(cli_json_items *self, cli_lines *lines, int *next, akin_error *err) {
    self->place = CLI_LOOSE_ITEMS;
    if (*next != (self->is_a_map ? '{' : '['))
        return self->is_a_map ? refuse(lines, "expected an object of ids and vectors", err)
                              : AKIN_OK;
    cli_source_skip(lines->source, 1);
    AKIN_TRY(skip_space(self, lines, next, err));
    if (self->is_a_map || *next == '[' || *next == '{' || *next == ']') {
        self->place = CLI_AT_FIRST_ITEM;
        return AKIN_OK;
    }
    return put(lines, "[", err);
}

static akin_status pass_punctuation(cli_json_items *self, cli_lines *lines, int *next,
                                    akin_error *err) {
    const int end = self->is_a_map ? '}' : ']';
    if (*next == end || (*next == ',' && self->place == CLI_AFTER_AN_ITEM)) {
        self->place = *next == end ? CLI_AFTER_ITEMS : self->place;
        cli_source_skip(lines->source, 1);
        AKIN_TRY(skip_space(self, lines, next, err));
        if (*next == end && self->place == CLI_AFTER_AN_ITEM)
            return refuse(lines, "a comma follows the last row", err);
    } else if (self->place == CLI_AFTER_AN_ITEM && *next >= 0) {
        return refuse(lines, "a comma is missing between two rows", err);
    }
    if (self->place == CLI_AFTER_ITEMS)
        return *next < 0 ? AKIN_OK : refuse(lines, "there is more after the end of the array", err);
    self->place = CLI_AFTER_AN_ITEM;
    return *next < 0 ? refuse(lines, "the file ends within its array", err) : AKIN_OK;
}

akin_status cli_json_next_item(cli_json_items *items, cli_lines *lines, bool *got,
                               akin_error *err) {
    int next = -1;
    lines->length = 0;
    AKIN_TRY(skip_space(items, lines, &next, err));
    if (items->place == CLI_BEFORE_ITEMS)
        AKIN_TRY(begin(items, lines, &next, err));
    if (items->place != CLI_LOOSE_ITEMS)
        AKIN_TRY(pass_punctuation(items, lines, &next, err));
    *got = next >= 0 || lines->length;
    if (*got && items->is_a_map)
        return take_member(items, lines, next, err);
    if (!lines->length && next >= 0 && next != '[' && next != '{')
        return refuse(lines, "a row of JSON must be an object or a list of numbers", err);
    return *got ? take_value(items, lines, lines->length, err) : AKIN_OK;
}
