#include "client/cli/command.h"

static akin_status check(const cli_args *args, akin_error *err) {
    static const cli_option_id opposites[][2] = {{CLI_REPLACE, CLI_SWAP}};
    return cli_check_opposites(args, opposites, AKIN_COUNT(opposites), err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0], *to = args->operands[1];
    bool swaps = args->given[CLI_SWAP];
    uint64_t flags = swaps ? AKIN_RENAME_SWAP : args->given[CLI_REPLACE] ? AKIN_RENAME_REPLACE : 0;
    AKIN_TRY(akin_rename(client, name, to, flags, err));
    if (args->given[CLI_JSON])
        cli_json_report(to, "\"%s\": \"%s\"", swaps ? "swapped_with" : "renamed_from", name);
    else
        fprintf(stderr, swaps ? "Swapped %s and %s.\n" : "Renamed %s to %s.\n", name, to);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_REPLACE, "drop the collection that is called NEW, if there is one"},
    {CLI_SWAP, "give that collection the name OLD"},
    {0},
};

const cli_command cli_rename = {
    .name = "rename",
    .synopsis = "OLD NEW [--replace | --swap]",
    .summary = "Give a collection another name, while it is in use",
    .details = "It happens in one step, so clients never find NEW missing, and a crash leaves\n"
               "the state before or after. A model's name is model@ and its own.\n",
    .examples = "  akin rename docs-v2 docs --swap\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .check = check,
    .run = run,
};
