#include "client/cli/command.h"

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    CLI_OWNED(akin_value) *outcome = NULL;
    AKIN_TRY(akin_accept_loss(client, name, &outcome, err));
    size_t lost = cli_size_of(outcome, "lost_commits");
    bool served = cli_flag_of(outcome, "served");
    if (args->given[CLI_JSON])
        cli_json_report(name, "\"lost_commits\": %zu, \"served\": %s", lost,
                        served ? "true" : "false");
    else
        fprintf(stderr, "Gave up %s commit%s of %s. %s\n", cli_count(lost).text, cli_plural(lost),
                cli_safe(name).text,
                served ? "It is served again." : "Nothing is left of it, and its name is free.");
    return AKIN_OK;
}

const cli_command cli_accept_loss = {
    .name = "accept-loss",
    .synopsis = "NAME",
    .summary = "Serve a damaged collection without its lost commits",
    .details = "The collection goes back to its latest state that is whole, and the rest of its\n"
               "log is deleted. If its file is gone, its name becomes free. This cannot be\n"
               "undone. A model's NAME is model@ and its own.\n",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
