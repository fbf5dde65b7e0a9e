#include "client/cli/command.h"
#include "client/cli/write/stats.h"

#include <stdlib.h>

#define LABEL "%-12s"
#define REQUEST_FORMAT "%-12s%21s%12s%12s%12s\n"
#define COLLECTION_FORMAT "%-20s%13s%12s%12s%12s%12s\n"
#define STREAM_FORMAT "%-12s%-9s%12s%12s%12s%12s\n"

static cli_number count_of(const akin_value *map, const char *key) {
    return cli_count(cli_size_of(map, key));
}

static void print_backend(const akin_value *status) {
    printf(LABEL "%s\n", "back end", cli_text_of(status, "backend").text);
    printf(LABEL "%s\n", "device", cli_text_of(status, "device").text);
    if (akin_value_get(status, "fallback"))
        printf(LABEL "%s\n", "fallback", cli_text_of(status, "fallback").text);
}

static void print_details(const akin_value *status) {
    const akin_value *details = akin_value_get(status, "details");
    for (size_t i = 0; i < akin_value_count(details); i++) {
        cli_text key = cli_safe(akin_value_key_at(details, i));
        for (char *at = key.text; (at = strchr(at, '_')) != NULL;)
            *at = ' ';
        printf(LABEL "%s: %s\n", i ? "" : "details", key.text,
               cli_safe(akin_value_text(akin_value_at(details, i))).text);
    }
}

/* Lists the names under each target, as many to a line as fit. */
static void print_kernels(const akin_value *kernels) {
    enum { WIDTH = 100 };
    for (size_t i = 0; i < akin_value_count(kernels); i++) {
        cli_text target = cli_text_of(akin_value_at(kernels, i), "target");
        if (cli_find_entry(kernels, "target", target.text) != akin_value_at(kernels, i))
            continue;
        int column = printf(LABEL "%s:", i ? "" : "kernels", target.text);
        for (size_t k = i; k < akin_value_count(kernels); k++) {
            const akin_value *kernel = akin_value_at(kernels, k);
            cli_text name = cli_text_of(kernel, "name");
            if (strcmp(cli_text_of(kernel, "target").text, target.text) != 0)
                continue;
            if (column + (int)strlen(name.text) >= WIDTH)
                column = printf("\n" LABEL " ", "");
            column += printf(" %s", name.text);
        }
        putchar('\n');
    }
}

static void print_memory(const akin_value *memory) {
    printf(LABEL "%s used", "memory", cli_bytes_of(memory, "used").text);
    if (cli_size_of(memory, "limit"))
        printf(" of %s", cli_bytes_of(memory, "limit").text);
    printf(", %s of it scratch\n", cli_bytes_of(memory, "scratch").text);
    printf(LABEL "%s at the peak, %s reserved, %s shared with clients\n", "",
           cli_bytes_of(memory, "peak").text, cli_bytes_of(memory, "reserved").text,
           cli_bytes_of(memory, "shared").text);
    if (cli_size_of(memory, "host_limit"))
        printf(LABEL "%s of %s for host rows\n", "", cli_bytes_of(memory, "host").text,
               cli_bytes_of(memory, "host_limit").text);
    printf(LABEL "%s of %s for ids and attributes, in main memory\n", "",
           cli_bytes_of(memory, "attributes").text, cli_bytes_of(memory, "attributes_limit").text);
    printf(LABEL "%s of %s for requests and replies, in main memory\n", "",
           cli_bytes_of(memory, "requests").text, cli_bytes_of(memory, "requests_limit").text);
}

/* Prints what needs the operator's attention, or that nothing does. */
static void print_health(const akin_value *status) {
    static const char *const limits[][3] = {
        {"used", "limit", "memory.limit"},
        {"host", "host_limit", "memory.host_limit"},
        {"attributes", "attributes_limit", "memory.attributes"},
        {"requests", "requests_limit", "limits.request_memory"}};
    const akin_value *unserved = akin_value_get(status, "unserved"),
                     *memory = akin_value_get(status, "memory"),
                     *power = akin_value_get(status, "power"),
                     *errors = akin_value_get(akin_value_get(status, "requests"), "errors");
    size_t concerns = akin_value_count(unserved);
    for (size_t i = 0; i < akin_value_count(unserved); i++)
        printf(LABEL "%s: %s\n", "NOT SERVED", cli_text_of(akin_value_at(unserved, i), "name").text,
               cli_text_of(akin_value_at(unserved, i), "message").text);
    for (size_t i = 0; i < AKIN_COUNT(limits); i++) {
        double used = cli_number_of(memory, limits[i][0]),
               limit = cli_number_of(memory, limits[i][1]);
        if (limit <= 0 || used < 0.9 * limit)
            continue;
        printf(LABEL "%.0f%% of %s is in use\n", "NEARLY FULL", 100 * used / limit, limits[i][2]);
        concerns++;
    }
    static const char *const grave[] = {"device", "storage", "exhausted"};
    for (size_t i = 0; i < AKIN_COUNT(grave); i++) {
        size_t count = cli_size_of(cli_find_entry(errors, "code", grave[i]), "count");
        if (count)
            printf(LABEL "%s request%s with the error \"%s\" since the start\n", "FAILED",
                   cli_count(count).text, cli_plural(count), grave[i]);
        concerns += count;
    }
    if (akin_value_get(power, "throttled_by"))
        printf(LABEL "by %s\n", "THROTTLED", cli_text_of(power, "throttled_by").text);
    else if (!concerns)
        printf(LABEL "ok\n", "health");
}

static void print_contents(const akin_value *status) {
    size_t collections = cli_size_of(status, "collections"), rows = cli_size_of(status, "rows");
    printf(LABEL "%s row%s in %zu collection%s\n", "holds", cli_count(rows).text, cli_plural(rows),
           collections, cli_plural(collections));
}

static void print_traffic(const akin_value *status) {
    const akin_value *requests = akin_value_get(status, "requests"),
                     *ops = akin_value_get(requests, "ops"),
                     *clients = akin_value_get(status, "clients");
    size_t answered = 0;
    for (size_t i = 0; i < akin_value_count(ops); i++)
        answered += cli_size_of(akin_value_get(akin_value_at(ops, i), "seconds"), "count");
    printf(LABEL "%s now, %s in all; %s refused, %s closed for stalling\n", "clients",
           count_of(status, "connections").text, count_of(clients, "accepted").text,
           count_of(clients, "refused").text, count_of(clients, "stalled").text);
    printf(LABEL "%s in flight, %s answered, %s of them slow\n", "requests",
           count_of(requests, "in_flight").text, cli_count(answered).text,
           count_of(requests, "slow").text);
}

static cli_number p99_of(const akin_value *collection, const char *key) {
    cli_summary seconds = cli_summarise(akin_value_get(collection, key), NULL);
    return seconds.count > 0 ? cli_duration(seconds.p99) : (cli_number){"-"};
}

static void print_busiest(const akin_value *busiest) {
    enum { SHOWN = 10 };
    if (akin_value_count(busiest))
        printf("\n" COLLECTION_FORMAT, "busiest collections", "rows", "memory", "queries",
               "read p99", "write p99");
    for (size_t i = 0; i < akin_min(akin_value_count(busiest), SHOWN); i++) {
        const akin_value *each = akin_value_at(busiest, i);
        printf(COLLECTION_FORMAT, cli_text_of(each, "collection").text, count_of(each, "rows").text,
               cli_bytes_of(each, "bytes").text, count_of(each, "queries").text,
               p99_of(each, "read_seconds").text, p99_of(each, "write_seconds").text);
    }
}

static void print_work(const akin_value *status) {
    const akin_value *search = akin_value_get(status, "search");
    printf(LABEL "%s answered, with %s rows re-scored and %s graph launches\n", "queries",
           count_of(search, "queries").text, count_of(search, "rescored_rows").text,
           count_of(search, "graph_launches").text);
    cli_summary queries = cli_summarise(akin_value_get(search, "queries_per_pass"), NULL);
    if (queries.count > 0) {
        cli_summary rescored = cli_summarise(akin_value_get(search, "rescored_per_query"), NULL);
        printf(LABEL "%s, each with %.1f queries of %.1f requests\n", "passes",
               count_of(search, "passes").text, queries.mean,
               cli_summarise(akin_value_get(search, "requests_per_pass"), NULL).mean);
        printf(LABEL "%.0f rows for each query, about %.0f at p99\n", "re-scored", rescored.mean,
               rescored.p99);
    }
    const akin_value *store = akin_value_get(status, "store");
    printf(LABEL "%s, in %s commits\n", "writes", count_of(store, "writes").text,
           count_of(store, "commits").text);
}

static void print_errors(const akin_value *errors) {
    const char *label = "errors";
    for (size_t i = 0; i < akin_value_count(errors); i++) {
        const akin_value *error = akin_value_at(errors, i);
        if (cli_size_of(error, "count") == 0)
            continue;
        printf(LABEL "%s %s\n", label, count_of(error, "count").text,
               cli_text_of(error, "code").text);
        label = "";
    }
}

static void print_requests(const akin_value *ops) {
    if (akin_value_count(ops))
        printf("\n" REQUEST_FORMAT, "request", "count", "mean", "median", "p99");
    for (size_t i = 0; i < akin_value_count(ops); i++) {
        const akin_value *op = akin_value_at(ops, i);
        cli_summary seconds = cli_summarise(akin_value_get(op, "seconds"), NULL);
        printf(REQUEST_FORMAT, cli_text_of(op, "op").text, cli_count((size_t)seconds.count).text,
               cli_duration(seconds.mean).text, cli_duration(seconds.median).text,
               cli_duration(seconds.p99).text);
    }
}

static void print_streams(const akin_value *streams) {
    if (akin_value_count(streams))
        printf("\n" STREAM_FORMAT, "stream", "priority", "jobs", "kernels", "copied", "busy");
    for (size_t i = 0; i < akin_value_count(streams); i++) {
        const akin_value *stream = akin_value_at(streams, i);
        printf(STREAM_FORMAT, cli_text_of(stream, "role").text,
               cli_text_of(stream, "priority").text, count_of(stream, "jobs").text,
               count_of(stream, "kernels").text, cli_bytes_of(stream, "copied_bytes").text,
               cli_duration(cli_number_of(stream, "busy_seconds")).text);
    }
}

static void print_status(const akin_value *status) {
    printf(LABEL "%s, pid %zu, up %s\n", "akind", cli_text_of(status, "version").text,
           cli_size_of(status, "pid"), cli_duration(cli_number_of(status, "uptime_seconds")).text);
    print_health(status);
    print_backend(status);
    print_contents(status);
    print_memory(akin_value_get(status, "memory"));
    print_traffic(status);
    print_errors(akin_value_get(akin_value_get(status, "requests"), "errors"));
    print_busiest(akin_value_get(status, "busiest"));
    print_requests(akin_value_get(akin_value_get(status, "requests"), "ops"));
    putchar('\n');
    print_work(status);
    printf(LABEL "%s\n", "power", cli_power_text(akin_value_get(status, "power")).text);
    printf(LABEL "%s\n", "socket", cli_text_of(status, "socket").text);
    printf(LABEL "%s\n", "data", cli_text_of(status, "data_dir").text);
    print_details(status);
    print_kernels(akin_value_get(status, "kernels"));
    print_streams(akin_value_get(status, "streams"));
}

static akin_status print_metrics(akin_client *client, akin_error *err) {
    char *text;
    AKIN_TRY(akin_daemon_metrics(client, &text, err));
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
        puts(cli_safe(line).text);
    free(text);
    return AKIN_OK;
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    if (args->given[CLI_PROMETHEUS])
        return print_metrics(client, err);
    CLI_OWNED(akin_value) *status = NULL;
    AKIN_TRY(akin_daemon_status(client, &status, err));
    if (args->given[CLI_JSON])
        cli_json_line(stdout, status);
    else
        print_status(status);
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_WAIT, "wait that long for a daemon that is still starting"},
    {CLI_PROMETHEUS, "print the figures in Prometheus's text format"},
    {0},
};

const cli_command cli_status = {
    .name = "status",
    .synopsis = "",
    .summary = "Show the daemon's health, memory and work",
    .examples = "  akind & akin status --wait 10\n",
    .options = options,
    .run = run,
};
