/* Prints a line of a table, of JSON Lines or of CSV, cell by cell. Only JSON shows the cells' keys,
 * and only a table their widths. A spreadsheet runs no cell of CSV as a formula. */
#pragma once

#include "client/cli/write/print.h"

/* The last two formats have no lines. They hold integer ids, equally many for every query. */
typedef enum {
    CLI_UNWRITABLE,
    CLI_AS_TABLE,
    CLI_AS_JSON,
    CLI_AS_CSV,
    CLI_AS_IVECS,
    CLI_AS_NPY,
} cli_results_format;

typedef struct {
    FILE *stream;
    cli_results_format format;
    bool has_cells;
} cli_line;

void cli_line_id(cli_line *line, const char *key, cli_id id, int width);
void cli_line_score(cli_line *line, float score, int width);
/* Adds nothing without `fields`. A field that was not scored is left out, or in CSV left empty. */
void cli_line_field_scores(cli_line *line, const akin_field_list *fields, const float *scores);
/* Adds the value as JSON. In CSV, text stands as it is. */
akin_status cli_line_value(cli_line *line, const char *key, const akin_value *value,
                           akin_error *err);
/* Adds the row's vector, or that of each field, if the records have them. A table shows only the
 * first values. */
void cli_line_vectors(cli_line *line, const akin_records *records, size_t row);
void cli_line_hit_vectors(cli_line *line, const akin_hits *hits, size_t query, size_t hit);
/* Adds the names of those cells to a CSV header. */
void cli_csv_vector_columns(FILE *stream, const akin_field_list *fields);
void cli_line_end(const cli_line *line);
