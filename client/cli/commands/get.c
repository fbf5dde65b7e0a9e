#include "client/cli/command.h"
#include "client/cli/selection.h"
#include "client/cli/write/output.h"
#include "client/json/print.h"

enum { IDS_AT_ONCE = 4096, VALUES_SHOWN = 8 };

static void print_row(const akin_records *records, size_t row, bool json) {
    akin_matrix vectors = akin_records_vectors(records);
    const akin_value *attributes = akin_records_attributes(records, row);
    if (json)
        cli_json_id(stdout, "{\"id\": ", cli_id_of_record(records, row));
    else
        fputs(cli_id_text(cli_id_of_record(records, row)).text, stdout);
    if (vectors.dim)
        cli_print_vector(stdout, json ? ", \"vector\": " : "  ", vectors, row,
                         json ? SIZE_MAX : VALUES_SHOWN);
    cli_print_fields(stdout, records, row, json ? ", \"" : "  ", json ? "\": " : "=",
                     json ? SIZE_MAX : VALUES_SHOWN);
    if (json ? attributes != NULL : akin_value_count(attributes) > 0) {
        fputs(json ? ", \"attributes\": " : "  ", stdout);
        akin_json_print(stdout, attributes);
    }
    puts(json ? "}" : "");
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_SCOPED(cli_selection_free) cli_selection selection = {0};
    CLI_SCOPED(cli_string_list_free) cli_string_list ids = {0};
    AKIN_TRY(cli_selection_read(client, args->operands[0], args, &selection, err));
    AKIN_TRY(cli_string_list_of_operands(&ids, args, selection.collection, err));
    for (size_t first = 0; first < ids.count; first += IDS_AT_ONCE) {
        akin_ids some = cli_string_list_slice(&ids, first, IDS_AT_ONCE);
        akin_records *records;
        AKIN_TRY(akin_get(client, args->operands[0], &some, &selection.reading, &records, err));
        for (size_t row = 0; row < akin_records_count(records); row++)
            print_row(records, row, args->given[CLI_JSON]);
        akin_records_free(records);
        AKIN_TRY(cli_flush(stdout, "standard output", err));
    }
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_ATTRIBUTES, "show only these attributes"},
    {CLI_NO_ATTRIBUTES, "show none"},
    {CLI_NO_VECTORS, "leave the vectors out"},
    {0},
};

const cli_command cli_get = {
    .name = "get",
    .synopsis = "NAME ID...",
    .summary = "Show rows by their ids",
    .details = "@FILE reads one id a line. An unknown id is an error. Only --json shows all of a\n"
               "long vector.\n",
    .examples = "  akin get docs 17 18 --json\n",
    .options = options,
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .run = run,
};
