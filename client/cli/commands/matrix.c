#include "client/cli/command.h"
#include "client/cli/dense.h"
#include "client/cli/walk.h"

typedef struct {
    akin_client *client;
    const cli_args *args;
    cli_dense dense;
} scoring;

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    return cli_dense_write(context, part, err);
}

static akin_status ask(void *context, const akin_matrix *queries, akin_error *err) {
    scoring *self = context;
    akin_stream *stream;
    const akin_matrix_options options =
        AKIN_INIT(akin_matrix_options, .metric = self->args->metric, .field = self->dense.field,
                  .filter = &self->dense.choice.filter, .flags = AKIN_MATRIX_COLUMN_IDS);
    AKIN_TRY(
        akin_matrix_begin(self->client, self->args->operands[0], queries, &options, &stream, err));
    return cli_walk_stream(stream, write_part, &self->dense, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    scoring self = {client, .args = args};
    akin_status status = cli_dense_open(&self.dense, client, args, args->output, err);
    if (status == AKIN_OK)
        status = cli_dense_run(&self.dense, ask, &self, err);
    AKIN_TRY(cli_dense_close(&self.dense, status, err));
    cli_array_report(&self.dense.array, args->operands[0], self.dense.feed.rows_before,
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
    .check = cli_dense_check,
    .run = run,
};
