/* Vectors from a file of any format, a batch at a time, in memory that does not grow with the
 * file. Messages name the file, and count rows and columns from 0 at its start. */
#pragma once

#include "client/cli/read/contents.h"

/* "-" is standard input. `path` must outlive the reader. A file that is cut or has bytes left over
 * fails here; a pipe fails once reading gets that far. */
akin_status cli_reader_open(const char *path, const cli_reader_options *options, cli_reader **out,
                            akin_error *err);
const cli_contents *cli_reader_contents(const cli_reader *reader);
/* Fills `out` with the next `capacity` rows. *rows is less only at the end of the file, or where
 * their labels take much room. */
akin_status cli_reader_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err);
/* The same for a file without vectors. Its labels have no rows only at the end. */
static inline akin_status cli_meta_read(cli_reader *meta, size_t most, cli_labels **out,
                                        akin_error *err) {
    *out = cli_reader_contents(meta)->labels;
    return cli_reader_read(meta, &(double){0}, most, &(size_t){0}, err);
}
void cli_reader_close(cli_reader *reader);
