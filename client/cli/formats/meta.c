#include "client/cli/formats/meta.h"

#include "client/cli/formats/decoding.h"
#include "client/cli/formats/json_row.h"

#include <stdlib.h>

struct cli_meta {
    cli_source source;
    cli_lines lines;
    cli_reader_options options;
    cli_json_keys keys;
    cli_labels labels;
};

akin_status cli_meta_open(const char *path, const cli_reader_options *options, cli_meta **out,
                          akin_error *err) {
    cli_meta *meta = calloc(1, sizeof *meta);
    if (!meta)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", path);
    akin_status status = cli_source_open_text(&meta->source, path, err);
    meta->options = *options;
    meta->lines.source = &meta->source;
    meta->labels.file = meta->source.name;
    if (status == AKIN_OK)
        *out = meta;
    else
        cli_meta_close(meta);
    return status;
}

akin_status cli_meta_read(cli_meta *meta, size_t most, cli_labels **out, akin_error *err) {
    cli_labels *labels = *out = &meta->labels;
    cli_labels_clear(labels);
    for (bool got = true; got && labels->count < most && !cli_labels_are_full(labels);) {
        AKIN_TRY(cli_lines_next(&meta->lines, &got, err));
        if (got && !labels->first.line)
            AKIN_TRY(cli_json_find_keys(&meta->lines, &meta->options, false, &meta->keys, err));
        if (got)
            AKIN_TRY(cli_json_row(&meta->lines, &meta->keys, NULL, labels, err));
    }
    return AKIN_OK;
}

void cli_meta_close(cli_meta *meta) {
    if (!meta)
        return;
    cli_labels_clear(&meta->labels);
    cli_source_close(&meta->source);
    free(meta->lines.text);
    free(meta);
}
