#include "client/cli/command.h"
#include "client/cli/fields.h"
#include "client/cli/ingest.h"

static akin_status open_input(const cli_args *args, const akin_value *existing, cli_input *input,
                              akin_error *err) {
    char *const *files = args->operands + 1;
    size_t count = args->operand_count - 1;
    input->fields = cli_fields_of(existing);
    input->has_string_ids = cli_id_kind_of(existing) == AKIN_IDS_STRING;
    input->announces = !args->given[CLI_JSON];
    if (args->fields.count)
        AKIN_TRY(cli_defined_fields(args, &input->fields, err));
    if (!existing && !input->fields.count && cli_operands_name_fields(files, count))
        return cli_input_open_new_fields(input, args, files, count, err);
    if (!input->fields.count && count > 1)
        return akin_fail(err, AKIN_INVALID, "\"%s\" has no fields, so it takes one FILE",
                         args->operands[0]);
    AKIN_TRY(cli_input_open(input, args, files, count, cli_size_of(existing, "dim"), err));
    return existing && !input->fields.count ? cli_check_dim(existing, input->contents, err)
                                            : AKIN_OK;
}

/* Only what the user asked for must match an existing collection, whatever the file's type. */
static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_OWNED(akin_value) *existing = NULL;
    CLI_SCOPED(cli_input_close) cli_input input = {0};
    AKIN_TRY(cli_info_if_any(client, args->operands[0], &existing, err));
    akin_field_options fields[AKIN_MAX_FIELDS];
    cli_destination to = {args->operands[0], .existing = existing};
    if (open_input(args, existing, &input, err) != AKIN_OK)
        return cli_note_nothing_stored(err);
    if (!input.fields.count)
        to.create.dim = input.contents->dim;
    else if (!existing || args->fields.count)
        cli_create_with_fields(&to.create, &input.fields, fields);
    if (!existing && !input.fields.count)
        to.create.type = input.contents->type == AKIN_F64 ? AKIN_F32 : input.contents->type;
    return cli_ingest(client, args, &input, &to, err);
}

static akin_status check(const cli_args *args, akin_error *err) {
    if (args->meta && strcmp(args->meta, "-") == 0 && strcmp(args->operands[1], "-") == 0)
        return akin_fail(err, AKIN_INVALID, "only one of FILE and --meta can be standard input");
    AKIN_TRY(cli_check_files(args, 1, err));
    return cli_defined_fields(args, &(akin_field_list){0}, err);
}

static const cli_option_use options[] = {
    {CLI_META, "an array's ids and attributes: JSON or CSV, row for row"},
    CLI_WRITE_OPTIONS,
    {CLI_METRIC, "of a new collection: cosine (default), dot or l2"},
    {CLI_TYPE, "of a new collection: f32, f16, bf16, f8, i8 or u8\n(default: the file's; f32 for "
               "text, f64 and wide integers)"},
    {CLI_FIELD, "of a new collection: NAME:DIM[:METRIC[:TYPE]]; once for each"},
    {CLI_EPHEMERAL, "never keep a new collection on disk"},
    CLI_HOST_ROWS_OPTION,
    CLI_INPUT_OPTIONS,
    {0},
};

const cli_command cli_add = {
    .name = "add",
    .synopsis = "NAME (FILE | FIELD=FILE...)",
    .summary = "Add or replace rows, creating the collection if need be",
    .details = "FILE is JSON, CSV, .npy, .npz, .safetensors, .fvecs, .fbin, word vectors, a raw\n"
               "array or the like, and may be gzipped; - is standard input. All of its rows are\n"
               "stored, or none. A row of JSON is\n"
               "  {\"id\": \"a\", \"vector\": [0.1, 0.2], \"lang\": \"en\"}\n"
               "with attributes as its other keys. A row replaces the one that has its id. Rows\n"
               "without ids get the next integers, from 0.\n"
               "With fields, a line has a key for each that it has; or give an array for each.\n",
    .examples = "  akin add docs chunks.jsonl --replace-where '{\"doc\": \"manual\"}'\n"
                "  akin add docs embeddings.npy --meta chunks.jsonl --type f16\n"
                "  akin add clips image=frames.npy text=captions.npy\n"
                "  akin add sift base.f32 --dim 128 --metric l2\n"
                "  akin add docs table.csv.gz --id-column sku --vector-column embedding\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 1 + AKIN_MAX_FIELDS,
    .check = check,
    .run = run,
};
