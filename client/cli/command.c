#include "client/cli/command.h"

const cli_command *const cli_commands[] = {
    &cli_create,     &cli_add,     &cli_search,   &cli_pairs,       &cli_dedupe,
    &cli_graph,      &cli_matrix,  &cli_hopfield, &cli_model,       &cli_fuse,
    &cli_run,        &cli_kernels, &cli_get,      &cli_update,      &cli_delete,
    &cli_count_rows, &cli_export,  &cli_list,     &cli_info,        &cli_rename,
    &cli_drop,       &cli_backup,  &cli_restore,  &cli_accept_loss, &cli_status,
    &cli_top,        &cli_bench,   NULL,
};

const cli_option_use cli_global_options[] = {
    {CLI_SOCKET,
     "the daemon's socket (default: $AKIN_SOCKET, else the user's, else /run/akin/akin.sock)"},
    {CLI_TIMEOUT, "fail any request that takes longer"},
    {CLI_JSON, "print JSON, one object a line"},
    {CLI_HELP, "print help"},
    {CLI_VERSION, "print the version"},
    {0},
};

const cli_command *cli_command_find(const char *name) {
    for (const cli_command *const *command = cli_commands; name && *command; command++)
        if (strcmp(name, (*command)->name) == 0)
            return *command;
    return NULL;
}

static bool has_option(const cli_option_use *uses, cli_option_id id) {
    for (; uses && uses->id; uses++)
        if (uses->id == id)
            return true;
    return false;
}

akin_status cli_check_json(cli_option_id id, const char *text, akin_error *err) {
    if (!text || akin_json_copy_map(text, NULL, NULL, err) == AKIN_OK)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s takes JSON, such as '{\"lang\": \"en\"}', but %s",
                     cli_options[id].name, err->message);
}

akin_status cli_check_opposites(const cli_args *args, const cli_option_id (*pairs)[2], size_t count,
                                akin_error *err) {
    for (size_t i = 0; i < count; i++)
        if (args->given[pairs[i][0]] && args->given[pairs[i][1]])
            return akin_fail(err, AKIN_INVALID, "give either %s or %s",
                             cli_options[pairs[i][0]].name, cli_options[pairs[i][1]].name);
    return AKIN_OK;
}

akin_status cli_command_check(const cli_command *command, const cli_args *args, akin_error *err) {
    for (cli_option_id id = CLI_NO_OPTION + 1; id < CLI_OPTION_COUNT; id++)
        if (args->given[id] && !has_option(cli_global_options, id) &&
            !has_option(command->options, id))
            return akin_fail(err, AKIN_INVALID, "%s has no option %s", command->name,
                             cli_options[id].name);
    if (args->operand_count < command->min_operands)
        return akin_fail(err, AKIN_INVALID, "%s needs %s", command->name, command->synopsis);
    if (args->operand_count > command->max_operands)
        return akin_fail(err, AKIN_INVALID, "unexpected argument \"%s\"; %s takes %s",
                         args->operands[command->max_operands], command->name,
                         command->max_operands ? command->synopsis : "none");
    static const cli_option_id opposites[][2] = {{CLI_ATTRIBUTES, CLI_NO_ATTRIBUTES},
                                                 {CLI_HEADER, CLI_NO_HEADER},
                                                 {CLI_ID_COLUMN, CLI_NO_IDS},
                                                 {CLI_JSON, CLI_PROMETHEUS},
                                                 {CLI_WHERE, CLI_FILTERS},
                                                 {CLI_CLUSTERS, CLI_DROP_LIST}};
    AKIN_TRY(cli_check_opposites(args, opposites, AKIN_COUNT(opposites), err));
    AKIN_TRY(cli_check_json(CLI_SET, args->set, err));
    static const cli_option_id needs[][2] = {{CLI_DESCENDING, CLI_ORDER_BY},
                                             {CLI_PER_GROUP, CLI_GROUP_BY}};
    for (size_t i = 0; i < AKIN_COUNT(needs); i++)
        if (args->given[needs[i][0]] && !args->given[needs[i][1]])
            return akin_fail(err, AKIN_INVALID, "%s goes with %s", cli_options[needs[i][0]].name,
                             cli_options[needs[i][1]].name);
    AKIN_TRY(cli_check_json(CLI_WHERE, args->where, err));
    AKIN_TRY(cli_check_json(CLI_REPLACE_WHERE, args->replace_where, err));
    return command->check ? command->check(args, err) : AKIN_OK;
}

const cli_format *cli_meta_format(const cli_args *args) {
    return args->meta && args->format == cli_format_from_name("json-map") ? args->format : NULL;
}

cli_reader_options cli_reader_options_of(const cli_args *args, size_t default_dim) {
    cli_text_options text = args->text;
    if (args->meta) /* With --meta, the options about lines and columns apply to that file. */
        text.skip_lines = text.text_columns = text.number_columns = NULL;
    return (cli_reader_options){
        .text = text,
        .format = cli_meta_format(args) ? NULL : args->format,
        .dim = args->dim,
        .default_dim = default_dim,
        .raw_type = args->input_type,
        .may_round = args->given[CLI_TYPE],
        .id_name = args->meta ? NULL : args->id_column,
        .vector_name = args->vector_column,
        .no_ids = args->given[CLI_NO_IDS],
        .string_ids = args->given[CLI_STRING_IDS],
        .has_header = args->given[CLI_HEADER],
        .has_no_header = args->given[CLI_NO_HEADER],
    };
}

void cli_report_format(const cli_contents *file, bool even_if_plain) {
    if (file->is_guess || even_if_plain)
        fprintf(stderr, "Reading %s as %s.\n", cli_safe(file->name).text, file->reading);
}

akin_status cli_for_each_stream_part(akin_stream *stream, cli_stream_visitor *visit, void *context,
                                     akin_error *err) {
    const akin_part *part;
    akin_status status;
    while ((status = akin_stream_next(stream, &part, err)) == AKIN_OK && part &&
           (status = visit(context, part, err)) == AKIN_OK)
        continue;
    akin_stream_free(stream);
    return status;
}

akin_status cli_warn_of_unserved(akin_client *client, size_t *count, akin_error *err) {
    CLI_OWNED(akin_value) *status = NULL;
    AKIN_TRY(akin_daemon_status(client, &status, err));
    const akin_value *unserved = akin_value_get(status, "unserved");
    *count = akin_value_count(unserved);
    for (size_t i = 0; i < *count; i++)
        fprintf(stderr, "akin: \"%s\" is not served: %s\n",
                cli_text_of(akin_value_at(unserved, i), "name").text,
                cli_text_of(akin_value_at(unserved, i), "message").text);
    return AKIN_OK;
}

akin_status cli_check_dim(const akin_value *collection, const cli_contents *input,
                          akin_error *err) {
    size_t dim = cli_size_of(collection, "dim");
    if (input->dim == dim)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has dimension %zu, but collection \"%s\" has dimension %zu; %suse vectors "
                     "from the same model, or another collection",
                     input->name, input->dim, cli_text_of(collection, "name").text, dim,
                     input->rows == dim && dim > 1 ? "transpose it if its vectors are columns, "
                                                   : "");
}
