#include "client/cli/options.h"

#include "protocol/common.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define QUOTE(number) #number
#define UP_TO(limit) "a whole number from 1 to " QUOTE(limit)
#define MAX_ROWS 1000000000000
#define MAX_BATCH 1000000
#define MAX_CLIENTS 4096

static bool parse_text(const char *text, void *member) {
    *(const char **)member = text;
    return *text;
}

static bool parse_into_list(const char *text, void *member) {
    cli_text_list *list = member;
    if (list->count == AKIN_COUNT(list->texts))
        return false;
    list->texts[list->count++] = text;
    return true;
}

/* Returns where the number ends, or NULL. A number too long for strtoull comes out too large. */
static const char *scan_count(const char *text, size_t limit, size_t *out) {
    char *end;
    *out = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *out >= 1 && *out <= limit ? end : NULL;
}

static bool parse_count(const char *text, size_t limit, size_t *out) {
    const char *end = scan_count(text, limit, out);
    return end && !*end;
}

static bool parse_dim(const char *text, void *member) {
    return parse_count(text, AKIN_MAX_DIM, member);
}

static bool parse_k(const char *text, void *member) {
    return parse_count(text, AKIN_MAX_K, member);
}

static bool parse_rows(const char *text, void *member) {
    return parse_count(text, MAX_ROWS, member);
}

static bool parse_clients(const char *text, void *member) {
    return parse_count(text, MAX_CLIENTS, member);
}

static bool parse_batches(const char *text, void *member) {
    cli_size_list *list = member;
    for (list->count = 0; list->count < AKIN_COUNT(list->sizes); text++) {
        text = scan_count(text, MAX_BATCH, &list->sizes[list->count++]);
        if (!text || *text != ',')
            return text && !*text;
    }
    return false;
}

static bool parse_steps(const char *text, void *member) {
    return parse_count(text, AKIN_MAX_STEPS, member);
}

static bool parse_top(const char *text, void *member) {
    return parse_count(text, AKIN_MAX_ATTENTION, member);
}

static bool parse_number(const char *text, double least, double most, double *out) {
    char *end;
    *out = strtod(text, &end);
    return end != text && !*end && *out >= least && *out <= most;
}

static bool parse_seconds(const char *text, void *member) {
    return parse_number(text, 0, 1e9, member);
}

static bool parse_beta(const char *text, void *member) {
    return parse_number(text, 0, DBL_MAX, member);
}

static bool parse_tolerance(const char *text, void *member) {
    return parse_number(text, 1e-7, 1, member);
}

/* The text is rounded once, to a float, so that a printed score gives that very score. */
static bool parse_score(const char *text, void *member) {
    char *end;
    float score = *(float *)member = strtof(text, &end);
    return end != text && !*end && isfinite(score);
}

static bool parse_weight(const char *text, void *member) {
    const char *sign = strchr(text, '=');
    return sign && sign > text && parse_number(sign + 1, 0, 1e15, &(double){0}) &&
           parse_into_list(text, member);
}

static bool parse_param(const char *text, void *member) {
    const char *sign = strchr(text, '=');
    return sign && sign > text && sign[1] && parse_into_list(text, member);
}

static bool parse_then(const char *text, void *member) {
    cli_then_list *list = member;
    const cli_args *args = AKIN_CONTAINER(list, cli_args, thens);
    if (list->count == AKIN_COUNT(list->of))
        return false;
    list->of[list->count].kernel = text;
    list->of[list->count].operands = args->operand_count;
    list->of[list->count++].params = args->params.count;
    return *text;
}

static bool parse_metric(const char *text, void *member) {
    akin_metric metric = *(akin_metric *)member = akin_metric_from_name(text);
    return metric != AKIN_METRIC_DEFAULT;
}

static bool parse_input_type(const char *text, void *member) {
    akin_type type = *(akin_type *)member = akin_type_from_name(text);
    return type != AKIN_TYPE_DEFAULT && type < AKIN_I64;
}

static bool parse_stored_type(const char *text, void *member) {
    return parse_input_type(text, member) && *(akin_type *)member != AKIN_F64;
}

static bool parse_format(const char *text, void *member) {
    const cli_format *format = *(const cli_format **)member = cli_format_from_name(text);
    return format != NULL;
}

/* Returns the position of the text among the words, from 1, or else 0. */
static unsigned place_of(const char *text, const char *const *words) {
    for (unsigned i = 0; words[i]; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i + 1;
    return 0;
}

static bool parse_delimiter(const char *text, void *member) {
    unsigned place = place_of(text, (const char *[]){"comma", ",", "tab", "\t", "\\t", "semicolon",
                                                     ";", "bar", "|", NULL});
    return (*(char *)member = "\0,,\t\t\t;;||"[place]);
}

static bool parse_decimal_mark(const char *text, void *member) {
    return (*(char *)member =
                "\0..,,"[place_of(text, (const char *[]){"point", ".", "comma", ",", NULL})]);
}

static bool parse_quoting(const char *text, void *member) {
    return (*(cli_quoting *)member =
                place_of(text, (const char *[]){"csv", "none", "backslash", NULL}));
}

static bool parse_date_order(const char *text, void *member) {
    static const unsigned orders[] = {0, CLI_DMY, CLI_MDY, CLI_YMD};
    return (*(unsigned *)member =
                orders[place_of(text, (const char *[]){"dmy", "mdy", "ymd", NULL})]);
}

static bool parse_lines(const char *text, void *member) {
    *(const char **)member = text;
    for (size_t first, last;; text++) {
        text = scan_count(text, MAX_ROWS, &first);
        last = first;
        if (text && *text == '-')
            text = scan_count(text + 1, MAX_ROWS, &last);
        if (!text || last < first || *text != ',')
            return text && last >= first && !*text;
    }
}

#define ID_LIST "up to 256 lists, each ids between commas or @FILE"
#define INTO(name, parser) .member = offsetof(cli_args, name), .parse = (parser)
#define SEARCH_OPTION(id, field, parser, name, value_name, takes, help) \
    [id] = {name, NULL, value_name, takes, INTO(search_options.field, parser), .only_once = true},

const cli_option cli_options[CLI_OPTION_COUNT] = {
    [CLI_SOCKET] = {"--socket", NULL, "PATH", "a path", INTO(socket, parse_text)},
    [CLI_JSON] = {.name = "--json"},
    [CLI_HELP] = {.name = "--help", .short_name = "-h"},
    [CLI_VERSION] = {.name = "--version"},
    [CLI_DIM] = {"--dim", NULL, "N", UP_TO(AKIN_MAX_DIM), INTO(dim, parse_dim)},
    [CLI_METRIC] = {"--metric", NULL, "M", "cosine, dot or l2", INTO(metric, parse_metric)},
    [CLI_TYPE] = {"--type", NULL, "T", "f32, f16, bf16, f8, i8 or u8",
                  INTO(type, parse_stored_type)},
    [CLI_EPHEMERAL] = {.name = "--ephemeral"},
    [CLI_HOST_ROWS] = {.name = "--host-rows"},
    [CLI_FORMAT] = {"--format", NULL, "F", CLI_FORMAT_NAMES, INTO(format, parse_format)},
    [CLI_INPUT_TYPE] = {"--input-type", NULL, "T", "f32, f16, bf16, f8, i8, u8 or f64",
                        INTO(input_type, parse_input_type)},
    [CLI_VECTOR] = {"--vector", NULL, "1,2,3", "numbers between commas",
                    INTO(vectors, parse_into_list)},
    [CLI_K] = {"-k", NULL, "N", UP_TO(AKIN_MAX_K), INTO(k, parse_k)},
    [CLI_OUTPUT] = {"--output", "-o", "FILE", "a path", INTO(output, parse_text)},
    [CLI_WAIT] = {"--wait", NULL, "SECONDS", "a number of seconds", INTO(wait, parse_seconds)},
    [CLI_ROWS] = {"--rows", NULL, "N", UP_TO(MAX_ROWS), INTO(rows, parse_rows)},
    [CLI_QUERIES] = {"--queries", NULL, "FILE", "a path", INTO(queries, parse_text)},
    [CLI_BATCH] = {"--batch", NULL, "N,...",
                   "up to 32 sizes between commas, each " UP_TO(MAX_BATCH),
                   INTO(batches, parse_batches)},
    [CLI_SECONDS] = {"--seconds", NULL, "S", "a number of seconds", INTO(seconds, parse_seconds)},
    [CLI_META] = {"--meta", NULL, "FILE", "a path", INTO(meta, parse_text), .only_once = true},
    [CLI_REPLACE_WHERE] = {"--replace-where", NULL, "JSON", "a filter",
                           INTO(replace_where, parse_text), .only_once = true},
    [CLI_ALLOW_REPEATS] = {.name = "--allow-repeats"},
    [CLI_REPLACE] = {.name = "--replace"},
    [CLI_WHERE] = {"--where", NULL, "JSON", "a filter", INTO(where, parse_text), .only_once = true},
    [CLI_ONLY] = {"--only", NULL, "ID,...", ID_LIST, INTO(only, parse_into_list)},
    [CLI_EXCLUDE] = {"--exclude", NULL, "ID,...", ID_LIST, INTO(exclude, parse_into_list)},
    [CLI_ID] = {"--id", NULL, "ID,...", ID_LIST, INTO(ids, parse_into_list)},
    [CLI_ATTRIBUTES] = {"--attributes", NULL, "[KEYS]", "names between commas",
                        INTO(attributes, parse_into_list), .may_be_bare = true},
    [CLI_NO_ATTRIBUTES] = {.name = "--no-attributes"},
    [CLI_NO_VECTORS] = {.name = "--no-vectors"},
    [CLI_TIMEOUT] = {"--timeout", NULL, "SECONDS", "a number of seconds",
                     INTO(timeout, parse_seconds)},
    [CLI_PROMETHEUS] = {.name = "--prometheus"},
    [CLI_CLIENTS] = {"--clients", NULL, "N", UP_TO(MAX_CLIENTS), INTO(clients, parse_clients)},
    [CLI_TIMES] = {"--times", "-n", "N", UP_TO(MAX_ROWS), INTO(times, parse_rows)},
    [CLI_FIELD] = {"--field", NULL, "FIELD", "a field", INTO(fields, parse_into_list)},
    [CLI_WEIGHT] = {"--weight", NULL, "FIELD=W",
                    "a field and a number from 0 to 1e15, such as text=0.5",
                    INTO(weights, parse_weight)},
    [CLI_FIELD_SCORES] = {.name = "--field-scores"},
    [CLI_THRESHOLD] = {"--threshold", NULL, "X", "a finite number", INTO(threshold, parse_score)},
    [CLI_CLUSTERS] = {.name = "--clusters"},
    [CLI_DROP_LIST] = {.name = "--drop-list"},
    [CLI_BETA] = {"--beta", NULL, "B", "a finite number of at least 0", INTO(beta, parse_beta)},
    [CLI_STEPS] = {"--steps", NULL, "N", UP_TO(AKIN_MAX_STEPS), INTO(steps, parse_steps)},
    [CLI_SETTLE] = {.name = "--settle"},
    [CLI_TOLERANCE] = {"--tolerance", NULL, "X", "a number from 1e-7 to 1",
                       INTO(tolerance, parse_tolerance)},
    [CLI_ATTENTION] = {"--attention", NULL, "FILE", "a path", INTO(attention, parse_text)},
    [CLI_TOP] = {"--top", NULL, "N", UP_TO(AKIN_MAX_ATTENTION), INTO(top, parse_top)},
    [CLI_INTO] = {"--into", NULL, "NAME", "a collection's name", INTO(into, parse_text),
                  .only_once = true},
    [CLI_ID_COLUMN] = {"--id-column", NULL, "NAME", "a name", INTO(id_column, parse_text),
                       .only_once = true},
    [CLI_VECTOR_COLUMN] = {"--vector-column", NULL, "NAME", "a name",
                           INTO(vector_column, parse_text), .only_once = true},
    [CLI_NO_IDS] = {.name = "--no-ids"},
    [CLI_STRING_IDS] = {.name = "--string-ids"},
    [CLI_HEADER] = {.name = "--header"},
    [CLI_NO_HEADER] = {.name = "--no-header"},
    [CLI_META_NO_HEADER] = {.name = "--meta-no-header"},
    [CLI_DELIMITER] = {"--delimiter", NULL, "D", "comma, tab, semicolon or bar",
                       INTO(text.delimiter, parse_delimiter)},
    [CLI_QUOTING] = {"--quoting", NULL, "Q", "csv, none or backslash",
                     INTO(text.quoting, parse_quoting)},
    [CLI_DECIMAL_MARK] = {"--decimal-mark", NULL, "M", "point or comma",
                          INTO(text.decimal_mark, parse_decimal_mark)},
    [CLI_DATE_ORDER] = {"--date-order", NULL, "O", "dmy, mdy or ymd",
                        INTO(text.date_order, parse_date_order)},
    [CLI_TEXT_COLUMNS] = {"--text-columns", NULL, "A,...", "names between commas",
                          INTO(text.text_columns, parse_text), .only_once = true},
    [CLI_MISSING] = {"--missing", NULL, "WORD,...", "words between commas",
                     INTO(text.missing, parse_text), .only_once = true},
    [CLI_SKIP_LINES] = {"--skip-lines", NULL, "N,...", "numbers of lines, such as 1-3,7",
                        INTO(text.skip_lines, parse_lines), .only_once = true},
    [CLI_KEEP_LAST_ROW] = {.name = "--keep-last-row"},
    [CLI_THEN] = {"--then", NULL, "KERNEL", "a kernel's name, up to 31 times",
                  INTO(thens, parse_then)},
    [CLI_PARAM] = {"--param", NULL, "KEY=VALUE", "a name and a value, such as axis=0",
                   INTO(params, parse_param)},
    [CLI_SEARCH] = {"--search", NULL, "NAME", "a collection's name", INTO(search, parse_text),
                    .only_once = true},
    [CLI_PROFILE] = {.name = "--profile"},
    [CLI_DRY] = {.name = "--dry"},
    [CLI_TUNE] = {.name = "--tune"},
    CLI_SEARCH_OPTIONS(SEARCH_OPTION)};

static bool spelled(const char *name, const char *word, size_t length) {
    return name && strlen(name) == length && memcmp(name, word, length) == 0;
}

/* *value is what the word itself carries, as in --dim=3, -k5 and -k=5, or else NULL. */
static cli_option_id find_option(const char *word, const char **value) {
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    *value = word[length] ? word + length + (word[length] == '=') : NULL;
    for (cli_option_id id = CLI_NO_OPTION + 1; id < CLI_OPTION_COUNT; id++)
        if (spelled(cli_options[id].name, word, length) ||
            spelled(cli_options[id].short_name, word, length))
            return id;
    return CLI_NO_OPTION;
}

/* Takes the option at words[*at], and the next word too if that is its value. */
static akin_status take_option(char **words, size_t count, size_t *at, cli_args *args,
                               akin_error *err) {
    const char *value;
    cli_option_id id = find_option(words[*at], &value);
    const cli_option *option = &cli_options[id];
    if (id == CLI_NO_OPTION)
        return akin_fail(err, AKIN_INVALID, "unknown option %s", words[*at]);
    if (option->only_once && args->given[id])
        return akin_fail(err, AKIN_INVALID, "%s may be given only once", option->name);
    args->given[id] = true;
    if (!option->parse)
        return value ? akin_fail(err, AKIN_INVALID, "%s takes no value", option->name) : AKIN_OK;

    /* A value may start with one dash, as a negative number does, but two start an option. */
    if (!value && *at + 1 < count &&
        strncmp(words[*at + 1], "--", option->may_be_bare ? 1 : 2) != 0)
        value = words[++*at];
    if (!value && option->may_be_bare)
        return AKIN_OK;
    if (!value)
        return akin_fail(err, AKIN_INVALID, "%s needs a value: %s", option->name, option->takes);
    if (!option->parse(value, (char *)args + option->member))
        return akin_fail(err, AKIN_INVALID, "%s takes %s, not \"%s\"", option->name, option->takes,
                         value);
    return AKIN_OK;
}

static void take_word(char **words, char *word, cli_args *args) {
    if (args->command)
        words[args->operand_count++] = word;
    else
        args->command = word;
}

akin_status cli_parse(char **words, size_t count, cli_args *args, akin_error *err) {
    *args = (cli_args){.operands = words};
    bool options_ended = false;
    for (size_t at = 0; at < count; at++) {
        char *word = words[at];
        if (options_ended || word[0] != '-' || !word[1] || isdigit((unsigned char)word[1]))
            take_word(words, word, args);
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            AKIN_TRY(take_option(words, count, &at, args, err));
    }
    args->text.keeps_last_row = args->given[CLI_KEEP_LAST_ROW];
    return AKIN_OK;
}
