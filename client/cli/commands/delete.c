#include "client/cli/command.h"
#include "client/cli/selection.h"

#include <inttypes.h>

static akin_status check(const cli_args *args, akin_error *err) {
    if ((args->operand_count > 1) == args->given[CLI_WHERE])
        return akin_fail(err, AKIN_INVALID, "delete needs either ids or --where");
    return AKIN_OK;
}

static akin_status delete_by_ids(akin_client *client, const cli_args *args,
                                 akin_write_result *result, akin_error *err) {
    CLI_OWNED(akin_value) *collection = NULL;
    CLI_SCOPED(cli_string_list_free) cli_string_list ids = {0};
    AKIN_TRY(akin_info(client, args->operands[0], &collection, err));
    AKIN_TRY(cli_string_list_of_operands(&ids, args, collection, err));
    AKIN_TRY(akin_delete(client, args->operands[0], &ids.ids, result, err));
    if (result->deleted < ids.count)
        fprintf(stderr, "akin: %s of the ids named no row%s\n",
                cli_count(ids.count - result->deleted).text,
                strchr(args->operands[1], ',') ? "; put spaces between ids, not commas" : "");
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    const char *name = args->operands[0];
    akin_write_result result = {.size = sizeof result};
    AKIN_TRY(args->where ? akin_delete_where(client, name, args->where, &result, err)
                         : delete_by_ids(client, args, &result, err));
    if (args->given[CLI_JSON])
        cli_json_report(name, "\"deleted\": %" PRIu64 ", \"rows\": %" PRIu64, result.deleted,
                        result.rows);
    else
        fprintf(stderr, "Deleted %s row%s of %s; it now has %s.\n", cli_count(result.deleted).text,
                cli_plural(result.deleted), cli_safe(name).text, cli_count(result.rows).text);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_WHERE, "delete the rows that pass this filter"},
    {0},
};

const cli_command cli_delete = {
    .name = "delete",
    .synopsis = "NAME (ID... | --where JSON)",
    .summary = "Delete rows, by their ids or by a filter",
    .details = "@FILE reads one id a line. Unknown ids are ignored. All the rows go, or none.\n",
    .examples = "  akin delete docs 17 18\n"
                "  akin delete docs --where '{\"year\": {\"$lt\": 2000}}'\n",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .check = check,
    .run = run,
};
