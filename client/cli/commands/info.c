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

/* Prints "string", or where rows differ "string (7), null (2)". A list is followed by its elements'
 * types. */
static void print_types(const akin_value *types, const akin_value *elements) {
    for (size_t i = 0; i < akin_value_count(types); i++) {
        const char *type = akin_value_key_at(types, i);
        printf("%s%s", i ? ", " : "", cli_safe(type).text);
        if (strcmp(type, "list") == 0 && akin_value_count(elements)) {
            fputs(" of ", stdout);
            for (size_t j = 0; j < akin_value_count(elements); j++)
                printf("%s%s", j ? " or " : "", cli_safe(akin_value_key_at(elements, j)).text);
        }
        if (akin_value_count(types) > 1)
            printf(" (%s)", cli_count(cli_size_of(types, type)).text);
    }
}

static void print_attributes(const akin_value *collection) {
    const akin_value *attributes = akin_value_get(collection, "attributes");
    size_t width = strlen("attribute");
    for (size_t i = 0; i < akin_value_count(attributes); i++)
        width = akin_max(width, strlen(cli_text_of(akin_value_at(attributes, i), "path").text));
    if (akin_value_count(attributes))
        printf("\n%-*s%13s  type\n", (int)width, "attribute", "rows");
    for (size_t i = 0; i < akin_value_count(attributes); i++) {
        const akin_value *each = akin_value_at(attributes, i);
        printf("%-*s%13s  ", (int)width, cli_text_of(each, "path").text,
               cli_count(cli_size_of(each, "rows")).text);
        print_types(akin_value_get(each, "types"), akin_value_get(each, "elements"));
        putchar('\n');
    }
    if (cli_flag_of(collection, "more_attributes"))
        puts("Some attributes are left out, since they are too many or their paths too long.");
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_OWNED(akin_value) *collection = NULL;
    AKIN_TRY(akin_info_with_attributes(client, args->operands[0], &collection, err));
    if (args->given[CLI_JSON]) {
        cli_json_line(stdout, collection);
    } else {
        print_description(collection);
        print_attributes(collection);
    }
    return AKIN_OK;
}

const cli_command cli_info = {
    .name = "info",
    .synopsis = "NAME",
    .summary = "Describe a collection and its attributes",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
