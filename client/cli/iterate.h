/* Iterates over the parts of an export, with a progress bar, or over those of a stream. */
#pragma once

#include "akin.h"
#include "protocol/error.h"

/* A visitor is called at least once. `done` counts the rows of earlier parts. */
typedef akin_status cli_part_visitor(void *context, const akin_records *part, size_t done,
                                     akin_error *err);

typedef struct {
    const char *name;
    const char *label; /* The progress bar's label, or NULL for no bar. */
    const akin_filter *filter;
    const akin_read_options *reading;
    cli_part_visitor *visit;
    void *context;
} cli_row_iteration;

akin_status cli_for_each_export_part(akin_client *client, const cli_row_iteration *iteration,
                                     size_t *rows, akin_error *err);

typedef akin_status cli_stream_visitor(void *context, const akin_part *part, akin_error *err);

/* Visits each part, and frees the stream whatever the outcome. */
akin_status cli_for_each_stream_part(akin_stream *stream, cli_stream_visitor *visit, void *context,
                                     akin_error *err);
