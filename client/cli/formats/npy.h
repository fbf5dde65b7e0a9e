/* What an .npz needs of .npy. */
#pragma once

#include "client/cli/formats/format.h"
#include "client/cli/formats/npy_header.h"

/* Leaves the source at the first value. */
akin_status cli_npy_read_header(cli_source *source, cli_npy_header *header, akin_error *err);
/* False if the dtype is no kind of number that akin reads. */
bool cli_npy_element(const cli_npy_header *header, cli_element *out);

/* For a source that is at its start. These serve as a format's `open` and `read`. */
akin_status cli_npy_begin(cli_reader *reader, const cli_reader_options *options, akin_error *err);
akin_status cli_npy_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                         akin_error *err);
