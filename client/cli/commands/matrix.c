#include "client/cli/command.h"
#include "client/cli/matrix_job.h"

static akin_status send_batch(void *context, const akin_matrix *queries, akin_error *err) {
    cli_matrix_job *job = context;
    akin_stream *stream;
    const akin_matrix_options options =
        AKIN_INIT(akin_matrix_options, .metric = job->args->metric, .field = job->field,
                  .filter = &job->selection.filter, .flags = AKIN_MATRIX_COLUMN_IDS);
    AKIN_TRY(
        akin_matrix_begin(job->client, job->args->operands[0], queries, &options, &stream, err));
    return cli_for_each_stream_part(stream, cli_matrix_job_write, job, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(cli_matrix_job_close) cli_matrix_job job = {client, .args = args};
    AKIN_TRY(cli_matrix_job_open(&job, args->output, err));
    AKIN_TRY(cli_matrix_job_run(&job, send_batch, &job, err));
    cli_array_report(&job.array, args->operands[0], job.input.rows_before,
                     args->given[CLI_JSON] ? "" : NULL);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_OUTPUT, "the .npy to write"},
    {CLI_META, "write each column's id to FILE, as JSON Lines"},
    {CLI_METRIC, "cosine, dot or l2 (default: the collection's)"},
    {CLI_FIELD, "which field, where there are several"},
    CLI_FILTER_OPTIONS,
    CLI_INPUT_OPTIONS,
    {0},
};

const cli_command cli_matrix = {
    .name = "matrix",
    .synopsis = "NAME FILE -o OUT.npy",
    .summary = "Write all the scores of queries against a collection",
    .details = "OUT has a row for each query, and a column for each row of the collection, in\n"
               "the order in which they were added. Each of its rows is within 1e-3 in norm of\n"
               "the exact scores.\n",
    .examples = "  akin matrix docs queries.npy -o scores.npy --meta columns.jsonl\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .check = cli_matrix_job_check,
    .run = run,
};
