#include "tests/unit/rows_read.h"

#include "client/cli/read/element.h"
#include "tests/support/run.h"
#include "tests/support/test.h"
#include "tests/unit/vector_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH_ROWS = 2 };

static void print_row(FILE *text, const cli_label *label, const float *values, size_t dim) {
    if (label && label->kind == AKIN_IDS_STRING)
        fprintf(text, "\"%s\" ", label->string);
    if (label && label->kind == AKIN_IDS_INTEGER)
        fprintf(text, "%" PRId64 " ", label->integer);
    for (size_t i = 0; i < dim; i++)
        fprintf(text, "%c%g", i ? ' ' : '[', values[i]);
    putc(']', text);
    if (label && label->attributes)
        fprintf(text, " %s", label->attributes);
}

static akin_status print_rows(FILE *text, cli_reader *reader, akin_error *err) {
    static double stored[BATCH_ROWS * AKIN_MAX_DIM];
    static float values[BATCH_ROWS * AKIN_MAX_DIM];
    const cli_contents *file = cli_reader_contents(reader);
    for (size_t rows = 1, done = 0; rows; done += rows) {
        AKIN_TRY(cli_reader_read(reader, stored, BATCH_ROWS, &rows, err));
        cli_values_to_f32(file->type, stored, rows * file->dim, values);
        for (size_t row = 0; row < rows; row++) {
            fputs(done + row ? "; " : "", text);
            print_row(text, file->labels ? &file->labels->rows[row] : NULL,
                      values + row * file->dim, file->dim);
        }
    }
    return AKIN_OK;
}

static const char *rows_at(const char *path, cli_reader_options options) {
    static char *last, failure[sizeof(akin_error) + 8];
    size_t size;
    akin_error err;
    cli_reader *reader = NULL;
    free(last);
    FILE *text = open_memstream(&last, &size);
    akin_status status = cli_reader_open(path, &options, &reader, &err);
    if (status == AKIN_OK)
        status = print_rows(text, reader, &err);
    cli_reader_close(reader);
    fclose(text);
    if (status == AKIN_OK)
        return last;
    snprintf(failure, sizeof failure, "error: %s", err.message);
    return failure;
}

const char *rows_read(const char *name, cli_reader_options options) {
    return rows_at(test_path(name), options);
}

const char *rows_piped(const char *name, cli_reader_options options) {
    pid_t cat = pipe_into_standard_input(name);
    const char *rows = rows_at("-", options);
    test_wait(cat, true);
    return rows;
}

const char *rows_of_text(const char *name, const char *text, cli_reader_options options) {
    test_write_text(test_path(name), text);
    return rows_read(name, options);
}
