#include "client/cli/formats/labels.h"

#include "client/json/scan.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* So that the filters of a batch of queries fit one request. */
#define BATCH_BYTES AKIN_MIB

akin_status cli_label_set_string(cli_label *label, const char *id, akin_error *err) {
    size_t size = strlen(id);
    if (size < 1 || size > AKIN_MAX_ID_BYTES || !akin_text_is_utf8(id, size))
        return akin_fail(err, AKIN_INVALID, "its id \"%.60s\" must be 1 to %d bytes of UTF-8", id,
                         AKIN_MAX_ID_BYTES);
    label->kind = AKIN_IDS_STRING;
    label->string = strdup(id);
    return label->string ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for its id");
}

void cli_labels_add(cli_labels *labels, const cli_label *label) {
    if (!labels->first.line)
        labels->first = (cli_label){label->kind, .line = label->line};
    labels->bytes += label->attributes ? strlen(label->attributes) : 0;
    labels->rows[labels->count++] = *label;
}

bool cli_labels_are_full(const cli_labels *labels) {
    return labels->count == CLI_LABEL_ROWS || labels->bytes >= BATCH_BYTES;
}

void cli_labels_clear(cli_labels *labels) {
    for (size_t i = 0; i < labels->count; i++) {
        free(labels->rows[i].string);
        free(labels->rows[i].attributes);
    }
    labels->count = labels->bytes = 0;
}

static const char *id_of_kind(akin_id_kind kind) {
    return kind == AKIN_IDS_INTEGER ? "an integer id" : kind ? "a string id" : "no \"id\"";
}

/* `akin get --json` nests attributes, and MongoDB's updates do; here that is seldom meant. */
static void warn_of_nesting(cli_labels *labels, const cli_label *row) {
    static const char *const keys[] = {"\"attributes\"", "\"$set\""};
    for (size_t i = 0; row->attributes && !labels->has_warned && i < AKIN_COUNT(keys); i++) {
        labels->has_warned = strncmp(row->attributes + 1, keys[i], strlen(keys[i])) == 0;
        if (labels->has_warned)
            fprintf(stderr,
                    "akin: line %zu: %s is stored as one attribute of that name; attributes go "
                    "beside \"id\", as akin export writes them\n",
                    row->line, keys[i]);
    }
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

akin_status cli_labels_blame(const cli_labels *labels, size_t first, akin_error *err) {
    const char *at = strstr(err->message, "row ");
    const char *number = at ? at + strlen("row ") : "";
    size_t row = isdigit((unsigned char)*number) ? strtoull(number, NULL, 10) - first : SIZE_MAX;
    if (row >= labels->count || labels->has_no_lines)
        return akin_fail(err, err->status, "%s: %s", labels->file, err->message);
    return akin_fail(err, err->status, "%s, line %zu: %s", labels->file, labels->rows[row].line,
                     err->message);
}

static bool has_key(akin_json json, const char *wanted) {
    bool more, found = false;
    akin_error err; /* The text has been parsed before. */
    akin_json_string key;
    for (size_t i = 0; !found && akin_json_next(&json, "{}", i, &more, &err) == AKIN_OK && more &&
                       akin_json_read_key(&json, &key, &err) == AKIN_OK;
         i++) {
        found = akin_json_is(&key, wanted) && akin_json_peek(&json) != 'n';
        free(key.decoded);
        akin_json_copy(&json, NULL, NULL, &err);
    }
    return found;
}

const cli_label *cli_labels_find_key(const cli_labels *labels, const char *key) {
    for (const cli_label *row = labels->rows; row < labels->rows + labels->count; row++)
        if (row->attributes && has_key((akin_json){row->attributes}, key))
            return row;
    return NULL;
}

const cli_label *cli_labels_find_filter(const cli_labels *labels, const char **key) {
    static const char *const keys[] = {"where", "only", "exclude"};
    for (size_t i = 0; i < AKIN_COUNT(keys); i++) {
        const cli_label *row = cli_labels_find_key(labels, keys[i]);
        if (row) {
            *key = keys[i];
            return row;
        }
    }
    return NULL;
}
