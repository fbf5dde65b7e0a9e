#include "client/cli/command.h"
#include "protocol/text.h"

static void print_description(const akin_value *collection) {
    size_t segments = cli_size_of(collection, "segments");
    printf("name     %s\n", cli_text_of(collection, "name").text);
    printf("rows     %s\n", cli_count(cli_size_of(collection, "rows")).text);
    akin_field_list fields = cli_fields_of(collection);
    for (const akin_field *field = fields.of; field < fields.of + fields.count; field++)
        printf("field    %s: dimension %u, %s, %s\n", field->name, field->dim,
               akin_metric_name(field->metric), akin_type_name(field->type));
    if (!fields.count) {
        printf("dim      %zu\n", cli_size_of(collection, "dim"));
        printf("metric   %s\n", cli_text_of(collection, "metric").text);
        printf("type     %s\n", cli_text_of(collection, "type").text);
    }
    printf("ids      %s\n", cli_text_of(collection, "ids").text);
    printf("memory   %s in %zu segment%s\n", akin_text_bytes(cli_size_of(collection, "bytes")).text,
           segments, cli_plural(segments));
    size_t host_bytes = cli_size_of(collection, "host_bytes");
    bool is_asked = cli_flag_of(collection, "host_rows");
    if (host_bytes || is_asked)
        printf("host     %s of that%s\n", akin_text_bytes(host_bytes).text,
               is_asked ? " (--host-rows)" : " (under memory.host_limit, for lack of other room)");
    printf("kept     %s\n",
           cli_flag_of(collection, "ephemeral") ? "in memory only (ephemeral)" : "on disk");
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_OWNED(akin_value) *collection = NULL;
    AKIN_TRY(akin_info(client, args->operands[0], &collection, err));
    if (args->given[CLI_JSON])
        cli_json_line(stdout, collection);
    else
        print_description(collection);
    return AKIN_OK;
}

const cli_command cli_info = {
    .name = "info",
    .synopsis = "NAME",
    .summary = "Describe a collection",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
