#include "client/cli/command.h"
#include "client/cli/fields.h"

static akin_status check(const cli_args *args, akin_error *err) {
    if (args->given[CLI_DIM] == args->given[CLI_FIELD])
        return akin_fail(err, AKIN_INVALID,
                         "create needs --dim, the number of values in a vector, or else a --field "
                         "for each vector of a row");
    return cli_defined_fields(args, &(akin_field_list){0}, err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    akin_field_list fields;
    akin_field_options room[AKIN_MAX_FIELDS];
    akin_create_options options =
        AKIN_INIT(akin_create_options, .dim = args->dim, .metric = args->metric, .type = args->type,
                  .flags = args->create_flags);
    AKIN_TRY(cli_defined_fields(args, &fields, err));
    cli_create_with_fields(&options, &fields, room);
    AKIN_TRY(akin_create(client, name, &options, err));

    CLI_OWNED(akin_value) *made = NULL;
    AKIN_TRY(akin_info(client, name, &made, err));
    fields = cli_fields_of(made);
    if (args->given[CLI_JSON])
        cli_json_line(stdout, made);
    else if (fields.count)
        fprintf(stderr, "Created %s: %s.\n", cli_safe(name).text,
                akin_fields_describe(&fields).text);
    else
        fprintf(stderr, "Created %s: dimension %zu, %s, %s.\n", cli_safe(name).text, args->dim,
                cli_text_of(made, "metric").text, cli_text_of(made, "type").text);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_DIM, "the number of values in a vector, 1 to 16384"},
    {CLI_FIELD, "or one of up to 16 vectors of a row: NAME:DIM[:METRIC[:TYPE]]"},
    {CLI_METRIC, "cosine (default), dot or l2"},
    {CLI_TYPE, "stored as f32 (default), f16, bf16, f8, i8 or u8"},
    {CLI_EPHEMERAL, "never keep it on disk"},
    CLI_HOST_ROWS_OPTION,
    {0},
};

const cli_command cli_create = {
    .name = "create",
    .synopsis = "NAME (--dim N | --field F...)",
    .summary = "Create an empty collection",
    .details = "A name has up to 128 letters, digits, '_', '-' and '.'. The collection is kept\n"
               "on disk, and its first row decides whether its ids are integers or strings.\n",
    .examples = "  akin create docs --dim 768 --type f16\n"
                "  akin create clips --field image:512 --field text:768:dot:f16\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .check = check,
    .run = run,
};
