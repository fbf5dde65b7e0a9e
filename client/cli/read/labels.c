#include "client/cli/read/labels.h"

#include "protocol/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

akin_status cli_label_set_bytes(cli_label *label, const char *id, size_t size, akin_error *err) {
    if (size < 1 || size > AKIN_MAX_ID_BYTES)
        return akin_fail(err, AKIN_INVALID, "its id has %zu bytes, but must have 1 to %d", size,
                         AKIN_MAX_ID_BYTES);
    if (memchr(id, 0, size))
        return akin_fail(
            err, AKIN_INVALID,
            "its id has a NUL character (\\u0000) after \"%.60s\", which no id may have", id);
    if (!akin_text_is_utf8(id, size))
        return akin_fail(err, AKIN_INVALID, "its id \"%.*s\" is not UTF-8; save the file as UTF-8",
                         (int)akin_min(size, 60), id);
    label->kind = AKIN_IDS_STRING;
    label->string = strndup(id, size);
    return label->string ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for its id");
}

void cli_labels_add(cli_labels *labels, const cli_label *label) {
    if (!labels->first.line)
        labels->first = (cli_label){label->kind, .line = label->line};
    labels->bytes += label->attributes ? strlen(label->attributes) : 0;
    /* A batch stops at this size, so that the filters of its queries fit one request. */
    labels->is_full = labels->bytes >= AKIN_MIB;
    labels->rows[labels->count++] = *label;
}

static void clear(cli_labels *labels) {
    for (; labels->count; labels->count--) {
        free(labels->rows[labels->count - 1].string);
        free(labels->rows[labels->count - 1].attributes);
    }
}

/* One block holds the rows, and behind them the three arrays that cli_labels_gather fills. */
akin_status cli_labels_begin(cli_labels *labels, size_t rows, akin_error *err) {
    if (!labels->keeps_all)
        clear(labels);
    labels->bytes = 0;
    labels->is_full = false;
    if (labels->count + rows <= labels->capacity)
        return AKIN_OK;
    const size_t capacity = 2 * labels->count + rows;
    cli_label *grown = reallocarray(labels->rows, capacity, sizeof *grown + 3 * sizeof(int64_t));
    if (!grown)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", labels->file);
    labels->rows = grown;
    labels->capacity = capacity;
    labels->integers = (int64_t *)(grown + capacity);
    labels->strings = (const char **)(labels->integers + capacity);
    labels->attributes = labels->strings + capacity;
    return AKIN_OK;
}

void cli_labels_take(cli_labels *to, cli_labels *from) {
    const bool has_warned = to->has_warned;
    cli_labels_free(to);
    *to = *from;
    to->has_warned = has_warned;
    from->rows = NULL;
    from->count = from->capacity = 0;
}

void cli_labels_free(cli_labels *labels) {
    clear(labels);
    free(labels->rows);
}

static const char *id_of_kind(akin_id_kind kind) {
    return kind == AKIN_IDS_INTEGER ? "an integer id" : kind ? "a string id" : "no \"id\"";
}

/* `akin get --json` nests attributes under "attributes", which is seldom meant in an input. It is
 * only a warning, since a product catalogue may have that key too. */
static void warn_of_nesting(cli_labels *labels, const cli_label *row) {
    if (labels->has_warned || !row->attributes ||
        strncmp(row->attributes, "{\"attributes\"", 13) != 0)
        return;
    labels->has_warned = true;
    fprintf(stderr,
            "akin: line %zu: \"attributes\" is stored as one attribute of that name; attributes go "
            "beside \"id\", as akin export writes them\n",
            row->line);
}

akin_status cli_labels_gather(cli_labels *labels, akin_rows *rows, akin_error *err) {
    akin_id_kind kind = labels->first.kind;
    for (size_t i = 0; i < labels->count; i++) {
        const cli_label *row = &labels->rows[i];
        if (row->kind != kind)
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu has %s, but line %zu has %s; give every row an id of "
                             "one kind",
                             labels->file, row->line, id_of_kind(row->kind), labels->first.line,
                             id_of_kind(kind));
        warn_of_nesting(labels, row);
        labels->integers[i] = row->integer;
        labels->strings[i] = row->string;
        labels->attributes[i] = row->attributes;
    }
    labels->ids = (akin_ids){labels->count, kind == AKIN_IDS_INTEGER ? labels->integers : NULL,
                             kind == AKIN_IDS_STRING ? labels->strings : NULL};
    rows->ids = kind ? &labels->ids : NULL;
    rows->attributes = labels->attributes;
    return AKIN_OK;
}

akin_status cli_labels_locate_error(const cli_labels *labels, size_t first, akin_error *err) {
    const char *at = strstr(err->message, "row ");
    const char *number = at ? at + strlen("row ") : "";
    size_t row = isdigit((unsigned char)*number) ? strtoull(number, NULL, 10) - first : SIZE_MAX;
    if (row >= labels->count || labels->has_no_lines)
        return akin_fail(err, err->status, "%s: %s", labels->file, err->message);
    return akin_fail(err, err->status, "%s, line %zu: %s", labels->file, labels->rows[row].line,
                     err->message);
}

static bool has_key(akin_json json, cli_key_test *passes, void *context) {
    bool more, found = false;
    akin_error err; /* The text has been parsed before. */
    akin_json_string key;
    for (size_t i = 0; !found && akin_json_next(&json, "{}", i, &more, &err) == AKIN_OK && more &&
                       akin_json_read_key(&json, &key, &err) == AKIN_OK;
         i++) {
        found = akin_json_peek(&json) != 'n' && passes(&key, json, context);
        free(key.decoded);
        akin_json_skip(&json, &err);
    }
    return found;
}

const cli_label *cli_labels_find(const cli_labels *labels, cli_key_test *passes, void *context) {
    for (size_t i = 0; i < labels->count; i++)
        if (labels->rows[i].attributes &&
            has_key((akin_json){labels->rows[i].attributes}, passes, context))
            return &labels->rows[i];
    return NULL;
}

static bool is_a_filter(const akin_json_string *key, akin_json value, void *name) {
    static const char *const keys[] = {"where", "only", "exclude"};
    (void)value;
    for (size_t i = 0; i < AKIN_COUNT(keys); i++)
        if (akin_json_is(key, keys[i]))
            return (*(const char **)name = keys[i]);
    return false;
}

const cli_label *cli_labels_find_filter(const cli_labels *labels, const char **key) {
    return cli_labels_find(labels, is_a_filter, key);
}
