#include "client/cli/write/stats.h"

double cli_number_of(const akin_value *map, const char *key) {
    return akin_value_float(akin_value_get(map, key));
}

akin_bytes_text cli_bytes_of(const akin_value *map, const char *key) {
    return akin_text_bytes(cli_size_of(map, key));
}

cli_number cli_duration(double seconds) {
    cli_number out;
    if (seconds < 1)
        snprintf(out.text, sizeof out.text, "%.*f ms", seconds < 0.01 ? 2 : 1, 1e3 * seconds);
    else if (seconds < 120)
        snprintf(out.text, sizeof out.text, "%.1f s", seconds);
    else if (seconds < 7200)
        snprintf(out.text, sizeof out.text, "%.1f min", seconds / 60);
    else
        snprintf(out.text, sizeof out.text, "%.1f h", seconds / 3600);
    return out;
}

cli_text cli_power_text(const akin_value *power) {
    static const struct {
        const char *key, *before, *after;
    } readings[] = {{"watts", ", ", " W"},
                    {"limit_watts", " of ", " W"},
                    {"celsius", ", ", " C"},
                    {"megahertz", ", ", " MHz"}};
    cli_text out;
    bool throttled = strcmp(cli_text_of(power, "state").text, "throttled") == 0;
    snprintf(out.text, sizeof out.text, "%.32s%s%.64s", cli_text_of(power, "state").text,
             throttled ? " by " : "", throttled ? cli_text_of(power, "throttled_by").text : "");
    for (size_t i = 0; i < sizeof readings / sizeof *readings; i++) {
        size_t at = strlen(out.text);
        if (akin_value_get(power, readings[i].key))
            snprintf(out.text + at, sizeof out.text - at, "%s%.0f%s", readings[i].before,
                     cli_number_of(power, readings[i].key), readings[i].after);
    }
    return out;
}

const akin_value *cli_find_entry(const akin_value *list, const char *key, const char *text) {
    for (size_t i = 0; i < akin_value_count(list); i++)
        if (strcmp(akin_value_text(akin_value_get(akin_value_at(list, i), key)), text) == 0)
            return akin_value_at(list, i);
    return NULL;
}

static double item_of(const akin_value *histogram, const char *key, size_t index) {
    return akin_value_float(akin_value_at(akin_value_get(histogram, key), index));
}

/* Returns the value that `rank` of the gained values lie below. */
static double quantile(const akin_value *histogram, const akin_value *earlier, double rank) {
    double lower = 0;
    for (size_t i = 0; i < akin_value_count(akin_value_get(histogram, "bounds")); i++) {
        double count = item_of(histogram, "counts", i) - item_of(earlier, "counts", i);
        double upper = item_of(histogram, "bounds", i);
        if (rank <= count)
            return lower + (upper - lower) * rank / count;
        rank -= count;
        lower = upper;
    }
    return lower;
}

cli_summary cli_summarise(const akin_value *histogram, const akin_value *earlier) {
    double count = cli_number_of(histogram, "count") - cli_number_of(earlier, "count");
    double sum = cli_number_of(histogram, "sum") - cli_number_of(earlier, "sum");
    if (count <= 0)
        return (cli_summary){0};
    return (cli_summary){count, sum / count, quantile(histogram, earlier, 0.5 * count),
                         quantile(histogram, earlier, 0.99 * count)};
}
