/* The records of CSV (RFC 4180), with any delimiter and any kind of line end. */
#pragma once

#include "client/cli/formats/source.h"

typedef struct {
    size_t start; /* In the record's text. */
    bool is_quoted;
} cli_csv_cell;

/* Start it at zero. Cells that are not quoted have lost the spaces around them. */
typedef struct {
    char *text;
    cli_csv_cell *cells;
    size_t count, length, text_capacity, cell_capacity;
    size_t line; /* That it starts on, from 1. */
} cli_csv_record;

/* The caller sets the first two. */
typedef struct {
    cli_source *source;
    char delimiter;
    size_t newlines;
} cli_csv_records;

/* Passes over records whose cells are all empty. At the end, the record has no cells. */
akin_status cli_csv_next(cli_csv_records *records, cli_csv_record *record, akin_error *err);
void cli_csv_record_free(cli_csv_record *record);

static inline char *cli_csv_text(const cli_csv_record *record, size_t cell) {
    return record->text + record->cells[cell].start;
}
