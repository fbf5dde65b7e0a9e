#include "client/cli/command.h"
#include "protocol/text.h"

#define ROW_FORMAT "%-*s  %13s  %5s  %-6s  %-4s  %10s%s\n"

static void print_table(const akin_value *collections) {
    size_t count = akin_value_count(collections), width = strlen("name");
    if (count == 0) {
        fputs("No collections yet; make one with akin add NAME FILE.\n", stderr);
        return;
    }
    for (size_t i = 0; i < count; i++)
        width = akin_max(width, strlen(cli_text_of(akin_value_at(collections, i), "name").text));

    printf(ROW_FORMAT, (int)width, "name", "rows", "dim", "metric", "type", "memory", "");
    for (size_t i = 0; i < count; i++) {
        const akin_value *each = akin_value_at(collections, i);
        bool has_fields = akin_value_get(each, "fields");
        size_t host_bytes = cli_size_of(each, "host_bytes");
        char dim[24], host[48] = "";
        if (host_bytes)
            snprintf(host, sizeof host, " (%s on the host)", akin_text_bytes(host_bytes).text);
        snprintf(dim, sizeof dim, "%zu", cli_size_of(each, "dim"));
        printf(ROW_FORMAT, (int)width, cli_text_of(each, "name").text,
               cli_count(cli_size_of(each, "rows")).text, dim,
               has_fields ? "fields" : cli_text_of(each, "metric").text,
               has_fields ? "-" : cli_text_of(each, "type").text,
               akin_text_bytes(cli_size_of(each, "bytes")).text, host);
    }
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    CLI_OWNED(akin_value) *collections = NULL;
    size_t unserved;
    AKIN_TRY(cli_warn_of_unserved(client, &unserved, err));
    AKIN_TRY(akin_list(client, &collections, err));
    if (args->given[CLI_JSON])
        for (size_t i = 0; i < akin_value_count(collections); i++)
            cli_json_line(stdout, akin_value_at(collections, i));
    else
        print_table(collections);
    return AKIN_OK;
}

const cli_command cli_list = {
    .name = "list",
    .synopsis = "",
    .summary = "List the collections",
    .run = run,
};
