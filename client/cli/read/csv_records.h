/* The records of CSV (RFC 4180) or of PostgreSQL's COPY text, with any delimiter. */
#pragma once

#include "client/cli/read/lines.h"
#include "client/cli/read/text_options.h"

#include <stdio.h>

#define CLI_CSV_UNLESS_TEXT "; if quotes are plain text, give --quoting none or backslash"
enum { CLI_CSV_MOST_CELLS = 2 * AKIN_MAX_DIM };

typedef struct {
    size_t start; /* The cell's offset in the record's text. */
    bool is_quoted;
} cli_csv_cell;

/* Zero this struct first. Cells that are not quoted have lost the spaces around them. */
typedef struct {
    cli_lines lines;
    cli_csv_cell *cells;
    size_t count, capacity;
    size_t line; /* The line that the record starts on, from 1. */
} cli_csv_record;

/* The caller sets the first two members, and may set the next two. */
typedef struct {
    cli_source *source;
    char delimiter;
    cli_quoting quoting;
    const char *skip_lines;

    size_t lines_read;
    /* The first line with a quoted line break, an escape such as \n, a \N, and a quote; or 0. */
    size_t spanning_line, escape_line, null_line, quote_line;
} cli_csv_records;

/* Reads the next record that has a cell that is not empty. At the end, the record has no cells. */
akin_status cli_csv_next(cli_csv_records *records, cli_csv_record *record, akin_error *err);
void cli_csv_record_free(cli_csv_record *record);

/* Finds the delimiter that gives the lines equal numbers of cells, unless `start` has one. *width
 * takes that number, or 0. The source must be rewound afterwards. */
akin_status cli_csv_find_delimiter(cli_csv_records *start, size_t *width, akin_error *err);

static inline char *cli_csv_text(const cli_csv_record *record, size_t cell) {
    return record->lines.text + record->cells[cell].start;
}

/* Writes a cell, always in quotes, which tells the string "7" from the integer. A spreadsheet runs
 * a cell that starts like a formula, so such text gets an apostrophe before it; and one more if it
 * has some already, so that none is lost. */
void cli_csv_put_text(FILE *stream, const char *text);
/* Returns what a cell that was written so stands for. */
const char *cli_csv_without_apostrophe(const char *text);
