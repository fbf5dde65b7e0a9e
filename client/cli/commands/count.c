#include "client/cli/command.h"
#include "client/cli/selection.h"
#include "client/json/print.h"

#include <inttypes.h>

static akin_status count_by(akin_client *client, const cli_args *args, const akin_filter *filter,
                            akin_error *err) {
    akin_counts *counts;
    AKIN_TRY(akin_count_by(client, args->operands[0], args->by, filter, args->limit, &counts, err));
    for (size_t i = 0; i < akin_counts_size(counts); i++) {
        fputs("{\"value\": ", stdout);
        akin_json_print(stdout, akin_counts_value(counts, i));
        printf(", \"count\": %" PRIu64 "}\n", akin_counts_rows(counts, i));
    }
    if (akin_counts_size(counts) == 0)
        fprintf(stderr, "No row passes and has a value for %s.\n", cli_safe(args->by).text);
    akin_counts_free(counts);
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    CLI_SCOPED(cli_selection_free) cli_selection selection = {0};
    uint64_t count = 0;
    AKIN_TRY(cli_selection_read(client, name, args, &selection, err));
    if (args->by)
        return count_by(client, args, &selection.filter, err);
    AKIN_TRY(akin_count(client, name, &selection.filter, &count, err));
    if (args->given[CLI_JSON])
        cli_json_report(name, "\"count\": %" PRIu64, count);
    else
        printf("%" PRIu64 "\n", count);
    return AKIN_OK;
}

static akin_status check(const cli_args *args, akin_error *err) {
    return args->limit && !args->by ? akin_fail(err, AKIN_INVALID, "--limit goes with --by")
                                    : AKIN_OK;
}

static const cli_option_use options[] = {
    CLI_FILTER_OPTIONS,
    {CLI_BY, "count the rows with each value of this attribute"},
    {CLI_LIMIT, "show at most so many values"},
    {0},
};

const cli_command cli_count_rows = {
    .name = "count",
    .synopsis = "NAME",
    .summary = "Count the rows that pass a filter",
    .details = "--by prints a line of JSON for each value, the most frequent first. A row counts\n"
               "for each element of a list, and not at all if it lacks the attribute.\n",
    .examples = "  akin count docs --by lang --limit 10\n"
                "  akin count docs --where '{\"lang\": {\"$in\": [\"en\", \"de\"]}}'\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .check = check,
    .run = run,
};
