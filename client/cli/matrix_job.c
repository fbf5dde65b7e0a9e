#include "client/cli/matrix_job.h"

#include "client/cli/command.h"
#include "client/cli/fields.h"

#include <xxhash.h>

akin_status cli_matrix_job_check(const cli_args *args, akin_error *err) {
    const char *const options[] = {"-o", "--attention", "--meta"};
    const char *const paths[] = {args->output, args->attention, args->meta};
    if (!args->output)
        return akin_fail(err, AKIN_INVALID, "%s needs -o OUT.npy", args->command);
    for (size_t i = 0; i < 3; i++) {
        AKIN_TRY(
            cli_check_not_an_input(options[i], paths[i], args->operands + 1, 1, "queries", err));
        for (size_t other = 0; paths[i] && other < i; other++)
            if (paths[other] && cli_is_same_file(paths[i], paths[other]))
                return akin_fail(err, AKIN_INVALID, "%s and %s name the same file", options[other],
                                 options[i]);
    }
    AKIN_TRY(cli_array_check_path("-o", args->output, err));
    return cli_array_check_path("--attention", args->attention, err);
}

akin_status cli_matrix_job_open(cli_matrix_job *job, const char *array_path, akin_error *err) {
    const cli_args *args = job->args;
    cli_input *input = &job->input;
    AKIN_TRY(cli_selection_read(job->client, args->operands[0], args, &job->selection, err));
    const akin_value *collection = job->selection.collection;
    AKIN_TRY(cli_chosen_field(args, collection, &job->field, &job->dim, err));
    AKIN_TRY(cli_input_open(input, args, args->operands + 1, 1, job->dim, err));
    if (!akin_value_get(collection, "fields"))
        AKIN_TRY(cli_check_dim(collection, input->contents, err));
    AKIN_TRY(cli_input_make_room(input, job->client, SIZE_MAX, err));
    job->progress = cli_progress_start("Scoring", "queries", input->contents->rows);
    if (args->meta)
        AKIN_TRY(cli_output_open(&job->meta, args->meta, err));
    return array_path ? cli_array_open(&job->array, array_path, input->contents->rows, err)
                      : AKIN_OK;
}

akin_status cli_matrix_job_run(cli_matrix_job *job, cli_batch_handler *send_batch, void *context,
                               akin_error *err) {
    cli_input *input = &job->input;
    do {
        AKIN_TRY(cli_input_read(input, SIZE_MAX, err));
        AKIN_TRY(cli_refuse_query_filters(input->contents->labels, err));
        job->columns_seen = 0;
        if ((input->rows || !input->rows_before) &&
            send_batch(context, input->matrices, err) != AKIN_OK)
            return cli_input_locate_error(input, "query", err);
    } while (input->rows);
    cli_progress_clear(&job->progress);
    AKIN_TRY(cli_output_commit(&job->meta, err));
    return cli_array_commit(&job->array, input->rows_before, err);
}

static void take_ids(cli_matrix_job *self, const akin_ids *ids) {
    for (size_t i = 0; i < ids->count; i++) {
        cli_id id = cli_id_at(ids, i);
        self->columns_seen =
            id.string ? XXH3_64bits_withSeed(id.string, strlen(id.string), self->columns_seen)
                      : XXH3_64bits_withSeed(&id.integer, sizeof id.integer, self->columns_seen);
        if (self->meta.stream && self->input.rows_before == 0) {
            cli_json_id(self->meta.stream, "{\"id\": ", id);
            fputs("}\n", self->meta.stream);
        }
    }
}

akin_status cli_matrix_job_write(void *context, const akin_part *part, akin_error *err) {
    cli_matrix_job *job = context;
    take_ids(job, &part->ids);
    if (job->input.rows_before == 0) {
        job->first_columns = job->columns_seen;
        job->array.columns = part->columns;
    }
    if (part->values.type == AKIN_TYPE_DEFAULT)
        return AKIN_OK;
    if (job->columns_seen != job->first_columns)
        return akin_fail(err, AKIN_INVALID,
                         "rows came or went while the queries were being read, so the columns "
                         "would not line up; try again");
    cli_progress_update(&job->progress, job->input.rows_before + part->first);
    return cli_array_write(&job->array, part->values.data, part->values.rows * part->values.dim,
                           err);
}

void cli_matrix_job_close(cli_matrix_job *job) {
    cli_progress_clear(&job->progress);
    cli_output_close(&job->meta);
    cli_array_close(&job->array);
    cli_input_close(&job->input);
    cli_selection_free(&job->selection);
}
