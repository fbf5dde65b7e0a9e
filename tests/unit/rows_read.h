/* Reads a file of the test's folder with the CLI's reader, and formats the rows for comparison. */
#pragma once

#include "client/cli/read/reader.h"

/* Returns each row as `"id" [1 0.5] {"key":1}`, less the parts that it lacks, with "; " between
 * rows; or "error: " and the message. The text is valid until the next call. */
const char *rows_read(const char *name, cli_reader_options options);
/* Does the same through standard input, as a pipe. */
const char *rows_piped(const char *name, cli_reader_options options);
/* Writes the text to that file first. */
const char *rows_of_text(const char *name, const char *text, cli_reader_options options);

#define NO_OPTIONS ((cli_reader_options){0})
#define OPTIONS(...) ((cli_reader_options){__VA_ARGS__})

#define ASSERT_REFUSED(rows, words)        \
    do {                                   \
        const char *rows_ = (rows);        \
        ASSERT_CONTAINS(rows_, "error: "); \
        ASSERT_CONTAINS(rows_, words);     \
    } while (0)
