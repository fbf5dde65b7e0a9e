#include "client/cli/formats/meta.h"

akin_status cli_meta_open(const char *path, const cli_reader_options *options, cli_reader **out,
                          akin_error *err) {
    const cli_reader_options own = {.no_vectors = true,
                                    .id_name = options->id_name,
                                    .no_ids = options->no_ids,
                                    .string_ids = options->string_ids,
                                    .expects_string_ids = options->expects_string_ids};
    return cli_reader_open(path, &own, out, err);
}

akin_status cli_meta_read(cli_reader *meta, size_t most, cli_labels **out, akin_error *err) {
    *out = cli_reader_contents(meta)->labels;
    return cli_reader_read(meta, &(double){0}, most, &(size_t){0}, err);
}
