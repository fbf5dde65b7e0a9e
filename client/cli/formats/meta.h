/* JSON or CSV of ids and attributes without vectors. */
#pragma once

#include "client/cli/formats/reader.h"

/* As cli_reader_open, but of the options only those about ids count. */
akin_status cli_meta_open(const char *path, const cli_reader_options *options, cli_reader **out,
                          akin_error *err);
/* Lends up to `most` rows. There are none only at the end of the file. */
akin_status cli_meta_read(cli_reader *meta, size_t most, cli_labels **out, akin_error *err);
