#include "client/cli/command.h"
#include "client/cli/selection.h"
#include "client/cli/write/line.h"
#include "client/cli/write/output.h"

enum { IDS_AT_ONCE = 4096 };

static akin_status print_row(const akin_records *records, size_t row, bool json, akin_error *err) {
    const akin_value *attributes = akin_records_attributes(records, row);
    cli_line line = {stdout, .format = json ? CLI_AS_JSON : CLI_AS_TABLE};
    cli_line_id(&line, "id", cli_id_of_record(records, row), 0);
    cli_line_vectors(&line, records, row);
    if (json ? attributes != NULL : akin_value_count(attributes) > 0)
        AKIN_TRY(cli_line_value(&line, "attributes", attributes, err));
    cli_line_end(&line);
    return AKIN_OK;
}

static bool is_same(cli_id a, cli_id b) {
    return a.string && b.string ? strcmp(a.string, b.string) == 0 : a.integer == b.integer;
}

/* The records have the ids that were found, in the order in which they were asked for. */
static akin_status print_rows(const akin_records *records, const akin_ids *asked, bool json,
                              akin_error *err) {
    for (size_t i = 0, row = 0; i < asked->count; i++) {
        cli_id id = cli_id_at(asked, i);
        if (row < akin_records_count(records) && is_same(id, cli_id_of_record(records, row)))
            AKIN_TRY(print_row(records, row++, json, err));
        else
            cli_report_skipped(id);
    }
    return cli_flush(stdout, "standard output", err);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(cli_selection_free) cli_selection selection = {0};
    CLI_SCOPED(cli_string_list_free) cli_string_list ids = {0};
    AKIN_TRY(cli_selection_read(client, args->operands[0], args, &selection, err));
    AKIN_TRY(cli_string_list_of_operands(&ids, args, selection.collection, err));
    selection.reading.flags |= args->given[CLI_SKIP_UNKNOWN] ? AKIN_SKIP_UNKNOWN : 0;
    for (size_t first = 0; first < ids.count; first += IDS_AT_ONCE) {
        akin_ids some = akin_ids_slice(&ids.ids, first, IDS_AT_ONCE);
        CLI_OWNED(akin_records) *records = NULL;
        AKIN_TRY(akin_get(client, args->operands[0], &some, &selection.reading, &records, err));
        AKIN_TRY(print_rows(records, &some, args->given[CLI_JSON], err));
    }
    return AKIN_OK;
}

static const cli_option_use options[] = {
    CLI_SKIP_UNKNOWN_OPTION,
    {CLI_ATTRIBUTES, "show only these attributes"},
    {CLI_NO_ATTRIBUTES, "show none"},
    {CLI_NO_VECTORS, "leave the vectors out"},
    {0},
};

const cli_command cli_get = {
    .name = "get",
    .synopsis = "NAME ID...",
    .summary = "Show rows by their ids",
    .details = "@FILE reads one id a line. Only --json shows all of a long vector.\n",
    .examples = "  akin get docs 17 18 --json\n",
    .options = options,
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .run = run,
};
