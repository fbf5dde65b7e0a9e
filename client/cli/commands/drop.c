#include "client/cli/command.h"

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    AKIN_TRY(akin_drop(client, name, err));
    if (args->given[CLI_JSON])
        cli_json_report(name, "\"dropped\": true");
    else
        fprintf(stderr, "Dropped %s.\n", cli_safe(name).text);
    return AKIN_OK;
}

const cli_command cli_drop = {
    .name = "drop",
    .synopsis = "NAME",
    .summary = "Remove a collection with all its rows, and its file",
    .details = "Searches that are running finish first; writes that are open fail.\n",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
