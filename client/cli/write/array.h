/* Writes a .npy of float32 as its values come. */
#pragma once

#include "akin.h"
#include "client/cli/write/output.h"

/* Zero this struct first. */
typedef struct {
    cli_output output;
    size_t expected_rows; /* A wrong number here only costs a seek. */
    size_t columns;
    bool has_header;
} cli_array;

/* Refuses a path, which may be NULL, that names another format. */
akin_status cli_array_check_path(const char *option, const char *path, akin_error *err);

/* Like cli_output_open, but refuses a terminal. */
akin_status cli_npy_output_open(cli_output *output, const char *path, akin_error *err);

/* Writes the header for the true number of rows, over the one that the file has, if any. */
akin_status cli_npy_complete(const cli_output *output, bool has_header, const char *descr,
                             size_t rows, size_t columns, akin_error *err);

akin_status cli_array_open(cli_array *array, const char *path, size_t expected_rows,
                           akin_error *err);
/* Appends values. Set `columns` first. */
akin_status cli_array_write(cli_array *array, const void *values, size_t count, akin_error *err);
/* Completes the header, and commits the output, if that is open. */
akin_status cli_array_commit(cli_array *array, size_t rows, akin_error *err);
static inline void cli_array_close(cli_array *array) {
    cli_output_close(&array->output);
}

/* Reports what was written: in words if `more_json` is NULL, and else as JSON that has the
 * collection's or model's name and ends in `more_json`. */
void cli_array_report(const cli_array *array, const char *name, size_t rows, const char *more_json);
