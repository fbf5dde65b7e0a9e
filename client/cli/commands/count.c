#include "client/cli/command.h"
#include "client/cli/selection.h"

#include <inttypes.h>

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    CLI_SCOPED(cli_selection_free) cli_selection selection = {0};
    uint64_t count = 0;
    AKIN_TRY(cli_selection_read(client, name, args, &selection, err));
    AKIN_TRY(akin_count(client, name, &selection.filter, &count, err));
    if (args->given[CLI_JSON])
        cli_json_report(name, "\"count\": %" PRIu64, count);
    else
        printf("%" PRIu64 "\n", count);
    return AKIN_OK;
}

static const cli_option_use options[] = {CLI_FILTER_OPTIONS, {0}};

const cli_command cli_count_rows = {
    .name = "count",
    .synopsis = "NAME",
    .summary = "Count the rows that pass a filter",
    .examples = "  akin count docs --where '{\"lang\": {\"$in\": [\"en\", \"de\"]}}'\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
