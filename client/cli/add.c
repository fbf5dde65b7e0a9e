/* A file becomes one write, sent in batches, so it is stored whole or not at all. */
#include "client/cli/batch.h"
#include "client/cli/command.h"
#include "client/cli/print.h"
#include "client/cli/progress.h"

#include <inttypes.h>

typedef struct {
    akin_value *existing; /* The collection's description, unless it is new. */
    cli_reader *reader;
    cli_batch batch;
    akin_write *write;
    cli_progress progress;
} addition;

/* Only what the user asked for must match an existing collection, whatever the file's type. */
static akin_create_options creation(const addition *add, const cli_args *args) {
    const cli_contents *contents = cli_reader_contents(add->reader);
    akin_create_options create = AKIN_INIT(
        akin_create_options, .dim = contents->dim, .metric = args->metric, .type = args->type,
        .flags = args->given[CLI_EPHEMERAL] ? AKIN_CREATE_EPHEMERAL : 0);
    if (!add->existing && !create.type)
        create.type = contents->type == AKIN_F64 ? AKIN_F32 : contents->type;
    return create;
}

static akin_status begin(addition *add, akin_client *client, const cli_args *args,
                         akin_error *err) {
    const char *name = args->operands[0];
    akin_status found = akin_info(client, name, &add->existing, err);
    if (found != AKIN_OK && found != AKIN_NOT_FOUND)
        return found;

    const cli_reader_options input = cli_input_options(args, cli_size_of(add->existing, "dim"));
    AKIN_TRY(cli_reader_open(args->operands[1], &input, &add->reader, err));
    const cli_contents *contents = cli_reader_contents(add->reader);
    if (add->existing)
        AKIN_TRY(cli_check_dim(add->existing, contents, err));
    AKIN_TRY(cli_batch_for(client, contents, SIZE_MAX, &add->batch, err));

    const akin_create_options create = creation(add, args);
    const akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    return akin_write_begin(client, name, &options, &add->write, err);
}

static akin_status send_rows(addition *add, akin_error *err) {
    const cli_contents *contents = cli_reader_contents(add->reader);
    add->progress = cli_progress_start("Adding", "rows", contents->rows);
    for (size_t sent = 0;; sent += add->batch.filled.rows) {
        cli_progress_update(&add->progress, sent);
        AKIN_TRY(cli_batch_read(&add->batch, add->reader, SIZE_MAX, err));
        if (add->batch.filled.rows == 0)
            return AKIN_OK;
        akin_status status = akin_write_append(add->write, &add->batch.filled, err);
        if (status != AKIN_OK)
            return akin_fail(err, status, "%s: %s", contents->name, err->message);
    }
}

static void report(const addition *add, const cli_args *args, const akin_write_result *result) {
    const char *name = args->operands[0];
    if (args->given[CLI_JSON]) {
        fputs("{\"name\": ", stdout);
        cli_json_text(stdout, name);
        printf(", \"added\": %" PRIu64 ", \"first_id\": %" PRId64 ", \"rows\": %" PRIu64 "}\n",
               result->added, result->first_id, result->rows);
        return;
    }
    fprintf(stderr, "Added %s row%s to %s", cli_count(result->added).text,
            cli_plural(result->added), cli_safe(name).text);
    if (add->existing) {
        fprintf(stderr, ", from id %" PRId64 "; it now has %s.\n", result->first_id,
                cli_count(result->rows).text);
        return;
    }
    const akin_create_options create = creation(add, args);
    fprintf(stderr, ", a new collection: dimension %zu, %s, %s.\n", create.dim,
            akin_metric_name(create.metric ? create.metric : AKIN_COSINE),
            akin_type_name(create.type));
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    addition add = {0};
    akin_write_result result = {.size = sizeof result};
    akin_status status = begin(&add, client, args, err);
    if (status == AKIN_OK)
        status = send_rows(&add, err);
    if (status == AKIN_OK)
        status = akin_write_commit(add.write, &result, err);
    else if (add.write)
        akin_write_abort(add.write);
    cli_progress_clear(&add.progress);
    if (status == AKIN_OK)
        report(&add, args, &result);

    cli_batch_free(&add.batch);
    cli_reader_close(add.reader);
    akin_value_free(add.existing);
    return status;
}

static const cli_option_use options[] = {
    {CLI_METRIC, "of a new collection: cosine (default), dot or l2"},
    {CLI_TYPE, "of a new collection: f32, f16, bf16, f8, i8 or u8\n(default: the file's; f32 for "
               "f64 and wide integers)"},
    {CLI_EPHEMERAL, "never keep a new collection on disk"},
    {CLI_FORMAT, CLI_FORMAT_HELP},
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},
    {CLI_DIM, "values in a row of a raw array (default: the collection's)"},
    {0},
};

const cli_command cli_add = {
    .name = "add",
    .synopsis = "NAME FILE",
    .summary = "Add vectors to a collection, creating it if need be",
    .details = "FILE is .npy, .fvecs, .bvecs, .ivecs or a raw array; - is standard input. All of\n"
               "its rows are added, or none. Ids count up from 0 in the order of adding.\n",
    .examples = "  akin add docs embeddings.npy --type f16\n"
                "  akin add sift base.f32 --dim 128 --metric l2\n"
                "  zcat base.bvecs.gz | akin add sift - --format bvecs\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
