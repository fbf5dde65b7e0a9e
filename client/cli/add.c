/* A file becomes one write, sent in batches, so it is stored whole or not at all. */
#include "client/cli/batch.h"
#include "client/cli/command.h"
#include "client/cli/formats/meta.h"
#include "client/cli/print.h"
#include "client/cli/progress.h"
#include "protocol/common.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    akin_value *existing; /* The collection's description, unless it is new. */
    cli_reader *reader;
    cli_meta *meta;
    cli_labels *labels; /* Of the batch, if it has any. */
    bool has_ids;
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
    if (args->meta && contents->labels)
        return akin_fail(err, AKIN_INVALID,
                         "%s has its own ids and attributes; --meta is for arrays", contents->name);
    if (args->meta)
        AKIN_TRY(cli_meta_open(args->meta, &add->meta, err));
    AKIN_TRY(cli_batch_for(client, contents, SIZE_MAX, &add->batch, err));

    const akin_create_options create = creation(add, args);
    const akin_write_options options =
        AKIN_INIT(akin_write_options, .create = &create, .replace_where = args->replace_where);
    return akin_write_begin(client, name, &options, &add->write, err);
}

static akin_status unmatched(const addition *add, const cli_labels *labels, size_t matched,
                             bool more_vectors, akin_error *err) {
    const char *vectors = cli_reader_contents(add->reader)->name;
    return akin_fail(err, AKIN_INVALID,
                     "%s ends after %zu row%s, but %s has more; they must match row for row",
                     more_vectors ? labels->file : vectors, matched, cli_plural(matched),
                     more_vectors ? vectors : labels->file);
}

/* Reads the rows that follow the first `sent`. */
static akin_status read_rows(addition *add, size_t sent, akin_rows *rows, akin_error *err) {
    add->labels = cli_reader_contents(add->reader)->labels;
    if (add->meta)
        AKIN_TRY(cli_meta_read(add->meta, add->batch.capacity, &add->labels, err));
    cli_labels *labels = add->labels;
    size_t wanted = add->meta ? akin_max(labels->count, 1) : SIZE_MAX;
    AKIN_TRY(cli_batch_read(&add->batch, add->reader, wanted, err));
    *rows = (akin_rows)AKIN_INIT(akin_rows, .vectors = add->batch.filled);
    if (!labels)
        return AKIN_OK;
    if (labels->count != rows->vectors.rows)
        return unmatched(add, labels, sent + akin_min(labels->count, rows->vectors.rows),
                         labels->count == 0, err);
    return cli_labels_gather(labels, rows, err);
}

static akin_status send_rows(addition *add, akin_error *err) {
    const cli_contents *contents = cli_reader_contents(add->reader);
    add->progress = cli_progress_start("Adding", "rows", contents->rows);
    for (size_t sent = 0;; sent += add->batch.filled.rows) {
        akin_rows rows;
        cli_progress_update(&add->progress, sent);
        AKIN_TRY(read_rows(add, sent, &rows, err));
        if (rows.vectors.rows == 0)
            return AKIN_OK;
        add->has_ids = rows.ids != NULL;
        akin_status status = akin_write_upsert(add->write, &rows, err);
        if (status != AKIN_OK && add->labels &&
            (!add->meta || strstr(err->message, "attributes of")))
            return cli_labels_blame(add->labels, sent, err);
        if (status != AKIN_OK)
            return akin_fail(err, status, "%s: %s", contents->name, err->message);
    }
}

static void report_json(const addition *add, const char *name, const akin_write_result *result) {
    cli_json_report(name);
    printf(", \"added\": %" PRIu64, result->added);
    if (!add->has_ids)
        printf(", \"first_id\": %" PRId64, result->first_id);
    printf(", \"replaced\": %" PRIu64 ", \"deleted\": %" PRIu64 ", \"rows\": %" PRIu64 "}\n",
           result->replaced, result->deleted, result->rows);
}

static void report(const addition *add, const cli_args *args, const akin_write_result *result) {
    const char *name = args->operands[0];
    if (args->given[CLI_JSON]) {
        report_json(add, name, result);
        return;
    }
    fprintf(stderr, "Added %s row%s to %s", cli_count(result->added).text,
            cli_plural(result->added), cli_safe(name).text);
    if (add->existing && !add->has_ids)
        fprintf(stderr, ", from id %" PRId64, result->first_id);
    if (result->replaced)
        fprintf(stderr, ", replaced %s", cli_count(result->replaced).text);
    if (result->deleted)
        fprintf(stderr, ", deleted %s", cli_count(result->deleted).text);
    if (add->existing) {
        fprintf(stderr, "; it now has %s.\n", cli_count(result->rows).text);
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
    cli_meta_close(add.meta);
    cli_reader_close(add.reader);
    akin_value_free(add.existing);
    return status;
}

static akin_status check(const cli_args *args, akin_error *err) {
    if (args->meta && strcmp(args->meta, "-") == 0 && strcmp(args->operands[1], "-") == 0)
        return akin_fail(err, AKIN_INVALID, "only one of FILE and --meta can be standard input");
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_META, "an array's ids and attributes: JSON Lines, a line a row"},
    {CLI_REPLACE_WHERE, "delete the rows that pass this filter, in the same write"},
    {CLI_METRIC, "of a new collection: cosine (default), dot or l2"},
    {CLI_TYPE, "of a new collection: f32, f16, bf16, f8, i8 or u8\n(default: the file's; f32 for "
               "text, f64 and wide integers)"},
    {CLI_EPHEMERAL, "never keep a new collection on disk"},
    {CLI_FORMAT, CLI_FORMAT_HELP},
    {CLI_INPUT_TYPE, CLI_INPUT_TYPE_HELP},
    {CLI_DIM, "values in a row of a raw array (default: the collection's)"},
    {0},
};

const cli_command cli_add = {
    .name = "add",
    .synopsis = "NAME FILE",
    .summary = "Add or replace rows, creating the collection if need be",
    .details = "FILE is JSON Lines, .npy, .fvecs, .bvecs, .ivecs or a raw array; - is standard\n"
               "input. All of its rows are stored, or none. A line of JSON is\n"
               "  {\"id\": \"a\", \"vector\": [0.1, 0.2], \"lang\": \"en\"}\n"
               "with attributes as its other keys. A row replaces the one that has its id. Rows\n"
               "without ids get the next integers, from 0.\n",
    .examples = "  akin add docs chunks.jsonl --replace-where '{\"doc\": \"manual\"}'\n"
                "  akin add docs embeddings.npy --meta chunks.jsonl --type f16\n"
                "  akin add sift base.f32 --dim 128 --metric l2\n"
                "  zcat base.bvecs.gz | akin add sift - --format bvecs\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .check = check,
    .run = run,
};
