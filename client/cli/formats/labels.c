#include "client/cli/formats/labels.h"

#include "protocol/common.h"

#include <stdlib.h>

#define BATCH_BYTES (16 * AKIN_MIB)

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
