#include "client/cli/iterate.h"

#include "client/cli/write/progress.h"

akin_status cli_for_each_export_part(akin_client *client, const cli_row_iteration *iteration,
                                     size_t *rows, akin_error *err) {
    akin_export *cursor;
    akin_records *part;
    akin_status status;
    AKIN_TRY(akin_export_begin(client, iteration->name, iteration->filter, iteration->reading,
                               &cursor, err));
    cli_progress progress = cli_progress_start(iteration->label, "rows", SIZE_MAX);
    progress.enabled &= iteration->label != NULL;
    *rows = 0;
    while ((status = akin_export_next(cursor, &part, err)) == AKIN_OK && part) {
        status = iteration->visit(iteration->context, part, *rows, err);
        progress.total = akin_records_total(part);
        *rows += akin_records_count(part);
        akin_records_free(part);
        if (status != AKIN_OK)
            break;
        cli_progress_update(&progress, *rows);
    }
    cli_progress_clear(&progress);
    akin_export_free(cursor);
    return status;
}

akin_status cli_for_each_stream_part(akin_stream *stream, cli_stream_visitor *visit, void *context,
                                     akin_error *err) {
    const akin_part *part;
    akin_status status;
    while ((status = akin_stream_next(stream, &part, err)) == AKIN_OK && part &&
           (status = visit(context, part, err)) == AKIN_OK)
        continue;
    akin_stream_free(stream);
    return status;
}
