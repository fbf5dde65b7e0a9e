/* The labels of a batch of rows, which are their ids and their attributes. */
#pragma once

#include "client/json/scan.h"
#include "protocol/ids.h"

enum { CLI_LABEL_ROWS = 1 << 14 };

typedef struct {
    akin_id_kind kind; /* Undecided if the row has no id. */
    int64_t integer;
    char *string;
    char *attributes; /* A JSON object, or NULL. */
    size_t line;
    unsigned fields; /* Bit f is set if the row has field f. */
    unsigned named;  /* Bit f is set if it has a key or a cell for field f, even an empty one. */
} cli_label;

typedef struct {
    const char *file;
    cli_label first; /* The kind and line of the file's first row. */
    /* For a file without vectors: how to get more rows from it, if it may have been misread. This
     * ends a message. */
    const char *advice;
    bool has_no_lines;   /* The file is binary, so messages count rows rather than lines. */
    bool ids_may_repeat; /* Rows have a vector and an "id", so the file may be a log of writes. */
    bool has_warned, is_full;
    bool keeps_all; /* Rows gather from one batch to the next. */
    size_t count, capacity, bytes;
    cli_label *rows;

    /* The labels in the form that libakin takes, after cli_labels_gather. */
    akin_ids ids;
    int64_t *integers;
    const char **strings, **attributes;
} cli_labels;

static inline const char *cli_labels_advice(const cli_labels *labels) {
    return labels->advice ? labels->advice : "";
}

/* Checks the id, and copies it. */
akin_status cli_label_set_bytes(cli_label *label, const char *id, size_t size, akin_error *err);
#define cli_label_set_string(label, id, err) cli_label_set_bytes(label, id, strlen(id), err)

/* Makes room for a batch of so many rows, in place of the last one unless it `keeps_all`. */
akin_status cli_labels_begin(cli_labels *labels, size_t rows, akin_error *err);
/* Takes over the label's strings. */
void cli_labels_add(cli_labels *labels, const cli_label *label);
/* Moves a batch out of a reader's labels, in place of the one that `to` had. Zero `to` first. */
void cli_labels_take(cli_labels *to, cli_labels *from);
void cli_labels_free(cli_labels *labels);
typedef bool cli_key_test(const akin_json_string *key, akin_json value, void *context);
/* Returns the first row with an attribute that is not null and passes; or NULL. */
const cli_label *cli_labels_find(const cli_labels *labels, cli_key_test *passes, void *context);
/* Returns a row with a "where", an "only" or an "exclude", which *key takes; or NULL. */
const cli_label *cli_labels_find_filter(const cli_labels *labels, const char **key);

/* Sets the ids and attributes of `rows`. All of a file's rows must have one kind of id, or none. */
akin_status cli_labels_gather(cli_labels *labels, akin_rows *rows, akin_error *err);
/* Puts the file's name before the daemon's message in *err, and the line if that is about one of
 * these rows, of which the first is the write's row `first`. */
akin_status cli_labels_locate_error(const cli_labels *labels, size_t first, akin_error *err);
