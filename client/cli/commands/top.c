/* Polls the daemon's status, and shows what it has done since the last poll. */
#include "client/cli/command.h"
#include "client/cli/write/output.h"
#include "client/cli/write/stats.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[J"
#define ROW "%-12s%12s%12s%12s%12s\n"
#define LEAST_SECONDS 0.01

/* The same part of two statuses. A part that the earlier one lacks counts from 0. */
typedef struct {
    const akin_value *now, *before;
    double seconds;
} span;

static span part(span s, const char *key) {
    return (span){akin_value_get(s.now, key), akin_value_get(s.before, key), s.seconds};
}

static span entry(span list, size_t index, const char *key) {
    const akin_value *now = akin_value_at(list.now, index);
    return (span){now, cli_find_entry(list.before, key, akin_value_text(akin_value_get(now, key))),
                  list.seconds};
}

static double rate(span s, const char *key) {
    return (cli_number_of(s.now, key) - cli_number_of(s.before, key)) / s.seconds;
}

static cli_summary spread(span s, const char *key) {
    return cli_summarise(part(s, key).now, part(s, key).before);
}

static cli_number rounded(double value) {
    cli_number out = cli_count((size_t)(value + 0.5));
    if (value > 0 && value < 10)
        snprintf(out.text, sizeof out.text, "%.1f", value);
    return out;
}

static double error_rate(span status) {
    span errors = part(part(status, "requests"), "errors");
    double total = 0;
    for (size_t i = 0; i < akin_value_count(errors.now); i++)
        total += rate(entry(errors, i, "code"), "count");
    return total;
}

static void print_summary(span s) {
    const akin_value *memory = part(s, "memory").now;
    span search = part(s, "search");
    printf("akind on %s, up %s\n", cli_text_of(s.now, "device").text,
           cli_duration(cli_number_of(s.now, "uptime_seconds")).text);
    printf("power       %s\n", cli_power_text(part(s, "power").now).text);
    printf("holds       %s rows in %s of %s; %s reserved\n",
           cli_count(cli_size_of(s.now, "rows")).text, cli_bytes_of(memory, "used").text,
           cli_bytes_of(memory, "limit").text, cli_bytes_of(memory, "reserved").text);
    printf("clients     %zu; in flight: %zu, taking %s; errors: %s/s\n",
           cli_size_of(s.now, "connections"), cli_size_of(part(s, "requests").now, "in_flight"),
           cli_bytes_of(memory, "requests").text, rounded(error_rate(s)).text);
    printf("queries     %s/s, in %s passes/s of %s each; %s rows re-scored for each\n",
           rounded(rate(search, "queries")).text, rounded(rate(search, "passes")).text,
           rounded(spread(search, "queries_per_pass").mean).text,
           rounded(spread(search, "rescored_per_query").mean).text);
    printf("writes      %s/s, in %s commits/s\n", rounded(rate(part(s, "store"), "writes")).text,
           rounded(rate(part(s, "store"), "commits")).text);
}

static void print_requests(span ops) {
    printf("\n" ROW, "request", "per second", "mean", "median", "p99");
    for (size_t i = 0; i < akin_value_count(ops.now); i++) {
        span op = entry(ops, i, "op");
        cli_summary took = spread(op, "seconds");
        if (took.count > 0)
            printf(ROW, cli_text_of(op.now, "op").text, rounded(took.count / ops.seconds).text,
                   cli_duration(took.mean).text, cli_duration(took.median).text,
                   cli_duration(took.p99).text);
    }
}

static void print_streams(span streams) {
    printf("\n" ROW, "stream", "jobs/s", "copied/s", "outstanding", "% busy");
    for (size_t i = 0; i < akin_value_count(streams.now); i++) {
        span stream = entry(streams, i, "role");
        if (cli_size_of(stream.now, "jobs") || cli_size_of(stream.now, "copied_bytes"))
            printf(ROW, cli_text_of(stream.now, "role").text, rounded(rate(stream, "jobs")).text,
                   akin_text_bytes((size_t)rate(stream, "copied_bytes")).text,
                   cli_count(cli_size_of(stream.now, "outstanding")).text,
                   rounded(fmin(100 * rate(stream, "busy_seconds"), 100)).text);
    }
}

static void print_json(span s) {
    span search = part(s, "search"), ops = part(part(s, "requests"), "ops");
    span searches = {cli_find_entry(ops.now, "op", "search"),
                     cli_find_entry(ops.before, "op", "search"), s.seconds};
    cli_summary took = spread(searches, "seconds");
    printf("{\"seconds\": %.3f, \"state\": ", s.seconds);
    cli_json_text(stdout, akin_value_text(akin_value_get(part(s, "power").now, "state")));
    printf(", \"connections\": %zu, \"queries_per_second\": %.1f, \"queries_per_pass\": %.2f, "
           "\"rescored_per_query\": %.1f, \"search_median_ms\": %.3f, \"search_p99_ms\": %.3f, "
           "\"writes_per_second\": %.1f, \"errors_per_second\": %.1f}\n",
           cli_size_of(s.now, "connections"), rate(search, "queries"),
           spread(search, "queries_per_pass").mean, spread(search, "rescored_per_query").mean,
           1e3 * took.median, 1e3 * took.p99, rate(part(s, "store"), "writes"), error_rate(s));
}

static void show(const akin_value *now, const akin_value *before, bool json) {
    double uptime = cli_number_of(now, "uptime_seconds");
    bool restarted = cli_size_of(now, "pid") != cli_size_of(before, "pid") ||
                     uptime <= cli_number_of(before, "uptime_seconds");
    before = restarted ? NULL : before;
    span s = {now, before, uptime - cli_number_of(before, "uptime_seconds")};
    if (json) {
        print_json(s);
        return;
    }
    const char *terminal = getenv("TERM");
    bool redraws = isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    fputs(redraws ? CLEAR_SCREEN : "", stdout);
    print_summary(s);
    print_requests(part(part(s, "requests"), "ops"));
    print_streams(part(s, "streams"));
    fputs(redraws ? "" : "\n", stdout);
}

static akin_status run(akin_client *client, const cli_args *args, akin_error *err) {
    double whole, seconds = args->given[CLI_SECONDS] ? fmax(args->seconds, LEAST_SECONDS) : 1;
    double fraction = modf(seconds, &whole);
    CLI_OWNED(akin_value) *now = NULL;
    AKIN_TRY(akin_daemon_status(client, &now, err));
    for (size_t shown = 0; !args->times || shown < args->times; shown++) {
        CLI_OWNED(akin_value) *before = now;
        now = NULL;
        nanosleep(&(struct timespec){(time_t)whole, (long)(1e9 * fraction)}, NULL);
        AKIN_TRY(akin_daemon_status(client, &now, err));
        show(now, before, args->given[CLI_JSON]);
        AKIN_TRY(cli_flush(stdout, "standard output", err));
    }
    return AKIN_OK;
}

static const cli_option_use options[] = {
    {CLI_SECONDS, "between two screens (default: 1)"},
    {CLI_TIMES, "stop after so many (default: at Ctrl-C)"},
    {0},
};

const cli_command cli_top = {
    .name = "top",
    .synopsis = "",
    .summary = "Watch the daemon at work",
    .details = "Rates and times are those since the screen before. Times are measured in the\n"
               "daemon, and their median and p99 estimated from buckets that double.\n",
    .examples = "  akin top\n"
                "  akin top --seconds 10 -n 1 --json\n",
    .options = options,
    .run = run,
};
