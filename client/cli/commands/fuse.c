#include "client/cli/command.h"
#include "client/cli/ingest.h"
#include "client/cli/write/array.h"
#include "client/cli/write/progress.h"
#include "client/cli/write/stats.h"

static akin_status write_array(akin_client *client, const cli_args *args, cli_input *input,
                               size_t out_dim, akin_error *err) {
    const char *model = args->operands[0];
    CLI_SCOPED(cli_array_close) cli_array array = {.columns = out_dim};
    CLI_SCOPED(cli_batch_free) cli_batch fused = {0};
    AKIN_TRY(cli_input_make_room(input, client, cli_streaming_rows(out_dim * sizeof(float)), err));
    AKIN_TRY(cli_batch_new(client, input->capacity * out_dim * sizeof(float), &fused, err));
    AKIN_TRY(cli_array_open(&array, args->output, input->contents->rows, err));
    CLI_SCOPED(cli_progress_clear)
    cli_progress progress = cli_progress_start("Fusing", "rows", input->contents->rows);
    for (;; cli_progress_update(&progress, input->rows_before + input->rows)) {
        AKIN_TRY(cli_input_read(input, SIZE_MAX, err));
        if (input->rows == 0)
            break;
        if (akin_fuse(client, model, input->matrices, input->count, fused.data, out_dim, err) !=
            AKIN_OK)
            return cli_input_locate_error(input, "row", err);
        AKIN_TRY(cli_array_write(&array, fused.data, input->rows * out_dim, err));
    }
    cli_progress_clear(&progress);
    AKIN_TRY(cli_array_commit(&array, input->rows_before, err));
    cli_array_report(&array, model, input->rows_before, args->given[CLI_JSON] ? "" : NULL);
    return AKIN_OK;
}

static akin_status add_rows(akin_client *client, const cli_args *args, cli_input *input,
                            size_t out_dim, akin_error *err) {
    CLI_OWNED(akin_value) *existing = NULL;
    AKIN_TRY(cli_info_if_any(client, args->into, &existing, err));
    cli_destination to = {args->into, existing, .model = args->operands[0]};
    AKIN_TRY(cli_destination_choose_field(&to, args, err));
    cli_destination_fit(&to, args, out_dim, AKIN_F32);
    return cli_ingest(client, args, input, &to, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    CLI_OWNED(akin_value) *models = NULL;
    CLI_SCOPED(cli_input_close) cli_input input = {0};
    AKIN_TRY(akin_model_list(client, &models, err));
    const size_t out_dim = cli_size_of(cli_find_entry(models, "name", name), "out");
    /* An empty request lets the daemon explain a model that is missing or not served. */
    if (!out_dim)
        AKIN_TRY(akin_fuse(client, name, &(akin_matrix){AKIN_F32, 0, 1, NULL}, 1, NULL, 1, err));
    AKIN_TRY(cli_input_open(&input, args, args->operands + 1, args->operand_count - 1, 0, err));
    return (args->into ? add_rows : write_array)(client, args, &input, out_dim, err);
}

static akin_status check(const cli_args *args, akin_error *err) {
    static const cli_option_id for_writes[] = {CLI_META,      CLI_ALLOW_REPEATS, CLI_REPLACE_WHERE,
                                               CLI_FIELD,     CLI_METRIC,        CLI_TYPE,
                                               CLI_EPHEMERAL, CLI_HOST_ROWS};
    if (!args->output == !args->into)
        return akin_fail(err, AKIN_INVALID, "fuse needs either -o OUT.npy or --into NAME");
    for (size_t i = 0; args->output && i < AKIN_COUNT(for_writes); i++)
        if (args->given[for_writes[i]])
            return akin_fail(err, AKIN_INVALID, "%s goes with --into",
                             cli_options[for_writes[i]].name);
    AKIN_TRY(cli_check_not_an_input("-o", args->output, args->operands + 1, args->operand_count - 1,
                                    "inputs", err));
    return cli_array_check_path("-o", args->output, err);
}

static const cli_option_use options[] = {
    {CLI_OUTPUT, "the .npy to write"},
    {CLI_INTO, "or the collection to add them to, as akin add would"},
    {CLI_META, "their ids and attributes: JSON or CSV, row for row"},
    CLI_WRITE_OPTIONS,
    {CLI_FIELD, "which field takes them; the rows then lack the others"},
    {CLI_METRIC, "of a new collection: cosine (default), dot or l2"},
    {CLI_TYPE, "of a new collection: f32 (default), f16, bf16 or f8"},
    {CLI_EPHEMERAL, "never keep a new collection on disk"},
    CLI_HOST_ROWS_OPTION,
    CLI_FORMAT_OPTIONS,
    {0},
};

const cli_command cli_fuse = {
    .name = "fuse",
    .synopsis = "MODEL FILE... (-o OUT.npy | --into NAME)",
    .summary = "Mix several models' embeddings into one vector",
    .details = "Give a FILE for each expert, in their order and row for row, or one with all\n"
               "their columns side by side. Column j of a result is the sum over experts m of\n"
               "softmax(gate[:, j])[m] (x_m expert_m)[j], within 1e-3 in norm.\n",
    .examples = "  akin fuse blend minilm.npy bge.npy clip.npy -o fused.npy\n"
                "  akin fuse blend minilm.npy bge.npy clip.npy --into docs --meta chunks.jsonl\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 1 + AKIN_MAX_FIELDS,
    .check = check,
    .run = run,
};
