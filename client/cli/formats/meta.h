/* JSON Lines of ids and attributes without vectors. */
#pragma once

#include "client/cli/formats/reader.h"

typedef struct cli_meta cli_meta;

/* "-" is standard input. Of the options, those about ids count. */
akin_status cli_meta_open(const char *path, const cli_reader_options *options, cli_meta **out,
                          akin_error *err);
/* Lends up to `most` rows. There are none only at the end of the file. */
akin_status cli_meta_read(cli_meta *meta, size_t most, cli_labels **out, akin_error *err);
/* Accepts NULL. */
void cli_meta_close(cli_meta *meta);
