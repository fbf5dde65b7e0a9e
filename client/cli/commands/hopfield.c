#include "client/cli/command.h"
#include "client/cli/matrix_job.h"
#include "client/cli/write/results.h"

#define USUAL_TOLERANCE 1e-4

typedef struct {
    akin_hopfield_options options;
    cli_matrix_job job; /* This job's array takes all the attention weights. */
    cli_array vectors;
    cli_results top;
    size_t steps;
    bool unsettled;
} hopfield_state;

static akin_status write_top(hopfield_state *self, const akin_part *part, akin_error *err) {
    static cli_id labels[AKIN_MAX_ATTENTION];
    const cli_input *input = &self->job.input;
    for (size_t i = 0; i < akin_min(akin_hits_queries(part->hits), AKIN_COUNT(labels)); i++)
        labels[i] = cli_input_label(input, part->first + i);
    cli_progress_clear(&self->job.progress);
    AKIN_TRY(
        cli_results_write(&self->top, part->hits, input->rows_before + part->first, labels, err));
    return cli_results_end_query(&self->top, err);
}

static akin_status write_part(void *context, const akin_part *part, akin_error *err) {
    hopfield_state *self = context;
    if (part->hits) {
        /* A reader that stops early still wants the array. */
        akin_status status = cli_stdout_was_abandoned() ? AKIN_OK : write_top(self, part, err);
        return cli_stdout_was_abandoned() ? AKIN_OK : status;
    }
    if (part->vectors.dim == 0)
        return cli_matrix_job_write(&self->job, part, err);
    self->steps = akin_max(self->steps, part->steps);
    self->unsettled |= part->vectors.rows && self->options.tolerance > 0 && !part->settled;
    cli_progress_update(&self->job.progress, self->job.input.rows_before + part->first);
    return cli_array_write(&self->vectors, part->vectors.data,
                           part->vectors.rows * part->vectors.dim, err);
}

static akin_status send_batch(void *context, const akin_matrix *queries, akin_error *err) {
    hopfield_state *self = context;
    akin_stream *stream;
    AKIN_TRY(akin_hopfield_begin(self->job.client, self->job.args->operands[0], queries,
                                 &self->options, &stream, err));
    return cli_for_each_stream_part(stream, write_part, self, err);
}

static void release(hopfield_state *self) {
    cli_matrix_job_close(&self->job);
    cli_array_close(&self->vectors);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(release)
    hopfield_state self = {.job = {client, .args = args}, .top.score_name = "weight"};
    AKIN_TRY(cli_matrix_job_open(&self.job, args->attention, err));
    AKIN_TRY(cli_array_open(&self.vectors, args->output, self.job.input.contents->rows, err));
    self.vectors.columns = self.job.dim;
    AKIN_TRY(cli_output_open(&self.top.output, NULL, err));
    self.top.format = cli_results_format_of(NULL, args->given[CLI_JSON]);
    self.options = (akin_hopfield_options)AKIN_INIT(
        akin_hopfield_options, .beta = args->beta, .steps = args->steps,
        .tolerance = args->given[CLI_SETTLE] && !args->given[CLI_TOLERANCE] ? USUAL_TOLERANCE
                                                                            : args->tolerance,
        .field = self.job.field, .filter = &self.job.selection.filter,
        .attention = args->attention ? AKIN_ALL_ATTENTION : args->top);
    AKIN_TRY(cli_matrix_job_run(&self.job, send_batch, &self, err));
    const size_t rows = self.job.input.rows_before;
    AKIN_TRY(cli_array_commit(&self.vectors, rows, err));

    if (self.unsettled)
        fprintf(stderr, "akin: some queries had not settled after %zu step%s; allow more --steps\n",
                self.steps, cli_plural(self.steps));
    else if (self.options.tolerance > 0 && !args->given[CLI_JSON])
        fprintf(stderr, "Settled within %zu step%s.\n", self.steps, cli_plural(self.steps));
    char steps[64];
    snprintf(steps, sizeof steps, ", \"steps\": %zu%s", self.steps,
             self.options.tolerance == 0 ? ""
             : self.unsettled            ? ", \"settled\": false"
                                         : ", \"settled\": true");
    if (!args->top || !args->given[CLI_JSON])
        cli_array_report(&self.vectors, args->operands[0], rows,
                         args->given[CLI_JSON] ? steps : NULL);
    return AKIN_OK;
}

static akin_status check(const cli_args *args, akin_error *err) {
    if (!args->given[CLI_BETA])
        return akin_fail(err, AKIN_INVALID,
                         "hopfield needs --beta; the greater, the more one pattern wins");
    if (args->top && (args->attention || (args->output && strcmp(args->output, "-") == 0)))
        return akin_fail(err, AKIN_INVALID,
                         "--top prints the weights, so it goes with neither --attention nor -o -");
    if (args->meta && !args->attention)
        return akin_fail(err, AKIN_INVALID, "--meta names the columns of --attention");
    return cli_matrix_job_check(args, err);
}

static const cli_option_use options[] = {
    {CLI_BETA, "the inverse temperature"},
    {CLI_OUTPUT, "the .npy to write"},
    {CLI_STEPS, "how many updates (default: 1, or when settling up to 100)"},
    {CLI_SETTLE, "stop once no query moves by more than 1e-4 of its length"},
    {CLI_TOLERANCE, "the same, with this share"},
    {CLI_TOP, "print the N greatest weights of each query's last step"},
    {CLI_ATTENTION, "write all of them to a .npy, with a column for each row"},
    {CLI_META, "write each such column's id to FILE, as JSON Lines"},
    {CLI_FIELD, "which field, where there are several"},
    CLI_FILTER_OPTIONS,
    CLI_INPUT_OPTIONS,
    {0},
};

const cli_command cli_hopfield = {
    .name = "hopfield",
    .synopsis = "NAME FILE --beta B -o OUT.npy",
    .summary = "Move queries towards the rows that they resemble",
    .details = "A step replaces each query q by softmax(beta q P') P, where P is the\n"
               "collection's rows as they are stored, whatever its metric. It is within 1e-3 in\n"
               "norm of the exact result.\n",
    .examples = "  akin hopfield memories noisy.npy --beta 8 -o recalled.npy\n"
                "  akin hopfield memories noisy.npy --beta 30 --settle --top 3 -o recalled.npy\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .check = check,
    .run = run,
};
