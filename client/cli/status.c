#include "client/cli/command.h"
#include "client/cli/print.h"
#include "protocol/text.h"

#include <string.h>

#define LABEL "%-12s"
#define STREAM_FORMAT "%-12s%-9s%12s%12s%12s%12s\n"

static cli_number count_of(const akin_value *map, const char *key) {
    return cli_count(cli_size_of(map, key));
}

static akin_bytes_text bytes_of(const akin_value *map, const char *key) {
    return akin_text_bytes(cli_size_of(map, key));
}

static cli_number duration_of(const akin_value *map, const char *key) {
    double seconds = akin_value_float(akin_value_get(map, key));
    cli_number out;
    if (seconds < 1)
        snprintf(out.text, sizeof out.text, "%.1f ms", 1e3 * seconds);
    else if (seconds < 120)
        snprintf(out.text, sizeof out.text, "%.1f s", seconds);
    else if (seconds < 7200)
        snprintf(out.text, sizeof out.text, "%.1f min", seconds / 60);
    else
        snprintf(out.text, sizeof out.text, "%.1f h", seconds / 3600);
    return out;
}

static void print_backend(const akin_value *status) {
    printf(LABEL "%s\n", "back end", cli_text_of(status, "backend").text);
    printf(LABEL "%s\n", "device", cli_text_of(status, "device").text);
    if (akin_value_get(status, "fallback"))
        printf(LABEL "%s\n", "fallback", cli_text_of(status, "fallback").text);

    const akin_value *details = akin_value_get(status, "details");
    for (size_t i = 0; i < akin_value_count(details); i++) {
        cli_text key = cli_safe(akin_value_key_at(details, i));
        for (char *at = key.text; (at = strchr(at, '_')) != NULL;)
            *at = ' ';
        printf(LABEL "%s: %s\n", i ? "" : "details", key.text,
               cli_safe(akin_value_text(akin_value_at(details, i))).text);
    }
}

static void print_kernels(const akin_value *kernels) {
    for (size_t i = 0; i < akin_value_count(kernels); i++) {
        const akin_value *kernel = akin_value_at(kernels, i);
        printf(LABEL "%s (%s)\n", i ? "" : "kernels", cli_text_of(kernel, "name").text,
               cli_text_of(kernel, "target").text);
    }
}

static void print_memory(const akin_value *memory) {
    printf(LABEL "%s used", "memory", bytes_of(memory, "used").text);
    if (cli_size_of(memory, "limit"))
        printf(" of %s", bytes_of(memory, "limit").text);
    printf(", %s of it scratch\n", bytes_of(memory, "scratch").text);
    printf(LABEL "%s at the peak, %s reserved, %s shared with clients\n", "",
           bytes_of(memory, "peak").text, bytes_of(memory, "reserved").text,
           bytes_of(memory, "shared").text);
    printf(LABEL "%s of %s for ids and attributes, in main memory\n", "",
           bytes_of(memory, "attributes").text, bytes_of(memory, "attributes_limit").text);
}

static void print_load(const akin_value *status) {
    size_t collections = cli_size_of(status, "collections"), rows = cli_size_of(status, "rows");
    printf(LABEL "%s row%s in %zu collection%s\n", "holds", cli_count(rows).text, cli_plural(rows),
           collections, cli_plural(collections));
    const akin_value *unserved = akin_value_get(status, "unserved");
    for (size_t i = 0; i < akin_value_count(unserved); i++)
        printf(LABEL "%s: %s\n", "NOT SERVED", cli_text_of(akin_value_at(unserved, i), "name").text,
               cli_text_of(akin_value_at(unserved, i), "message").text);
    const akin_value *search = akin_value_get(status, "search");
    printf(LABEL "%s answered, with %s rows re-scored and %s graph launches\n", "queries",
           count_of(search, "queries").text, count_of(search, "rescored_rows").text,
           count_of(search, "graph_launches").text);
    const akin_value *store = akin_value_get(status, "store");
    printf(LABEL "%s, in %s commits\n", "writes", count_of(store, "writes").text,
           count_of(store, "commits").text);
    printf(LABEL "%s\n", "clients", count_of(status, "connections").text);
}

static void print_streams(const akin_value *streams) {
    if (akin_value_count(streams))
        printf("\n" STREAM_FORMAT, "stream", "priority", "jobs", "kernels", "copied", "busy");
    for (size_t i = 0; i < akin_value_count(streams); i++) {
        const akin_value *stream = akin_value_at(streams, i);
        printf(STREAM_FORMAT, cli_text_of(stream, "role").text,
               cli_text_of(stream, "priority").text, count_of(stream, "jobs").text,
               count_of(stream, "kernels").text, bytes_of(stream, "copied_bytes").text,
               duration_of(stream, "busy_seconds").text);
    }
}

static void print_status(const akin_value *status) {
    printf(LABEL "%s, pid %zu, up %s\n", "akind", cli_text_of(status, "version").text,
           cli_size_of(status, "pid"), duration_of(status, "uptime_seconds").text);
    printf(LABEL "%s\n", "socket", cli_text_of(status, "socket").text);
    printf(LABEL "%s\n", "data", cli_text_of(status, "data_dir").text);
    print_backend(status);
    print_kernels(akin_value_get(status, "kernels"));
    print_memory(akin_value_get(status, "memory"));
    print_load(status);
    print_streams(akin_value_get(status, "streams"));
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    akin_value *status = NULL;
    AKIN_TRY(akin_daemon_status(client, &status, err));
    if (args->given[CLI_JSON])
        cli_json_line(stdout, status);
    else
        print_status(status);
    akin_value_free(status);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_WAIT, "wait that long for a daemon that is still starting"},
    {0},
};

const cli_command cli_status = {
    .name = "status",
    .synopsis = "",
    .summary = "Show the daemon's back end, kernels, memory and work",
    .examples = "  akind & akin status --wait 10\n",
    .options = options,
    .run = run,
};
