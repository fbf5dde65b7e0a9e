#include "client/cli/iterate.h"

#include "client/cli/scope.h"
#include "client/cli/write/progress.h"

akin_status cli_for_each_export_part(akin_client *client, const cli_row_iteration *iteration,
                                     size_t *rows, akin_error *err) {
    CLI_OWNED(akin_export) *cursor = NULL;
    AKIN_TRY(akin_export_begin(client, iteration->name, iteration->filter, iteration->reading,
                               &cursor, err));
    CLI_SCOPED(cli_progress_clear)
    cli_progress progress = cli_progress_start(iteration->label, "rows", SIZE_MAX);
    progress.enabled &= iteration->label != NULL;
    for (*rows = 0;; cli_progress_update(&progress, *rows)) {
        CLI_OWNED(akin_records) *part = NULL;
        AKIN_TRY(akin_export_next(cursor, &part, err));
        if (!part)
            return AKIN_OK;
        AKIN_TRY(iteration->visit(iteration->context, part, *rows, err));
        progress.total = akin_records_total(part);
        *rows += akin_records_count(part);
    }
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
