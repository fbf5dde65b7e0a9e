#include "client/cli/command.h"
#include "client/cli/searcher.h"

#include <stdlib.h>

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    cli_results *results = context;
    cli_id *labels = calloc(part->ids.count + 1, sizeof *labels);
    if (!labels)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for ids");
    for (size_t i = 0; i < part->ids.count; i++)
        labels[i] = cli_id_at(&part->ids, i);
    results->progress.total = results->expected_queries = part->total;
    akin_status status = cli_results_write(results, part->hits, part->first, labels, err);
    cli_progress_update(&results->progress, part->done);
    free(labels);
    return status;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(cli_searcher_close) cli_searcher searcher = {0};
    akin_stream *stream;
    AKIN_TRY(cli_searcher_open(&searcher, client, args->operands[0], args, err));
    searcher.results.progress = cli_progress_start("Linking", "rows", SIZE_MAX);
    AKIN_TRY(akin_graph_begin(client, searcher.name, &searcher.options, &stream, err));
    AKIN_TRY(cli_for_each_stream_part(stream, write_part, &searcher.results, err));
    return cli_searcher_finish(&searcher, err);
}

static akin_status check(const cli_args *args, akin_error *err) {
    return cli_results_check_path(args->output, err);
}

static const cli_option_use options[] = {CLI_HIT_OPTIONS, CLI_HIT_OUTPUT_OPTION, {0}};

const cli_command cli_graph = {
    .name = "graph",
    .synopsis = "NAME -k K",
    .summary = "Find each row's nearest other rows, exactly",
    .details = "Each row that passes the filter is a query among the others that pass, in the\n"
               "order in which they were added.\n",
    .examples = "  akin graph docs -k 10 -o neighbours.npy\n"
                "  akin graph docs -k 3 --where '{\"lang\": \"en\"}' --json\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .check = check,
    .run = run,
};
