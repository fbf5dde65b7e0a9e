/* Reads vectors, ids and attributes from a file of any format, a batch at a time, in memory that
 * does not grow with the file. Messages name the file, and count rows and columns from 0.
 *
 * A cli_source gives the bytes of a file or a pipe, with gzip and UTF-16 already decoded. detect.c
 * chooses a cli_format, which finds the rows in those bytes. The cli_reader ties the two together,
 * and converts byte order and integer types. cli_labels holds the ids and attributes of a batch.
 * A reader belongs to one thread. This folder never talks to the daemon, so the unit tests and the
 * fuzzer run it alone.
 *
 * To add a format, write a file that defines a cli_format, declare it in format.h, and list it in
 * detect.c and in CLI_FORMAT_NAMES.
 *
 * A file that could be read in two ways is refused, with the option that settles it. Taking the
 * likelier reading was turned down, because a wrong guess stores wrong rows without any error. */
#pragma once

#include "client/cli/read/contents.h"

/* Opens the file, or standard input for "-". `path` must outlive the reader. A file that is cut or
 * has bytes left over fails here; a pipe fails once reading gets that far. */
akin_status cli_reader_open(const char *path, const cli_reader_options *options, cli_reader **out,
                            akin_error *err);
const cli_contents *cli_reader_contents(const cli_reader *reader);
/* Fills `out` with the next `capacity` rows. *rows is less only at the end of the file, or where
 * their labels take much room. */
akin_status cli_reader_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err);
/* Like cli_reader_read, for a file without vectors. The labels have no rows only at the end. */
static inline akin_status cli_meta_read(cli_reader *meta, size_t most, cli_labels **out,
                                        akin_error *err) {
    *out = cli_reader_contents(meta)->labels;
    return cli_reader_read(meta, &(double){0}, most, &(size_t){0}, err);
}
void cli_reader_close(cli_reader *reader);

/* A whole file in memory. Zero this struct first, and free it after a failure too. */
typedef struct {
    akin_array array;
    cli_labels labels; /* The gathered labels of all rows. */
} cli_whole;

/* Reads the whole file, in C order. The reader must have been opened with `any_tensor` or
 * `no_vectors`. */
akin_status cli_whole_read(cli_reader *reader, bool with_labels, cli_whole *whole, akin_error *err);
void cli_whole_free(cli_whole *whole);
