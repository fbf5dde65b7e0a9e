#include "client/cli/options.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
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

static bool parse_offset(const char *text, void *member) {
    const char *end = scan_count(text, MAX_ROWS, member);
    return (end && !*end) || strcmp(text, "0") == 0;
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

static bool parse_number(const char *text, double least, double most, double *out) {
    char *end;
    *out = strtod(text, &end);
    return end != text && !*end && *out >= least && *out <= most;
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
static unsigned position_of(const char *text, const char *const *words) {
    for (unsigned i = 0; words[i]; i++)
        if (strcasecmp(text, words[i]) == 0)
            return i + 1;
    return 0;
}

static bool parse_delimiter(const char *text, void *member) {
    unsigned position = position_of(text, (const char *[]){"comma", ",", "tab", "\t", "\\t",
                                                           "semicolon", ";", "bar", "|", NULL});
    return (*(char *)member = "\0,,\t\t\t;;||"[position]);
}

static bool parse_decimal_mark(const char *text, void *member) {
    return (*(char *)member =
                "\0..,,"[position_of(text, (const char *[]){"point", ".", "comma", ",", NULL})]);
}

static bool parse_quoting(const char *text, void *member) {
    return (*(cli_quoting *)member =
                position_of(text, (const char *[]){"csv", "none", "backslash", NULL}));
}

static bool parse_date_order(const char *text, void *member) {
    static const unsigned orders[] = {0, CLI_DMY, CLI_MDY, CLI_YMD, CLI_EXCEL_DAYS};
    return (*(unsigned *)member =
                orders[position_of(text, (const char *[]){"dmy", "mdy", "ymd", "excel", NULL})]);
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
#define INTO(name) .member = offsetof(cli_args, name)
#define TAKES(label, what) .value_name = (label), .takes = (what)
#define FLAG(name, value) INTO(name), .bit = (value)
#define COUNT(name, limit) INTO(name), .most_count = (limit), TAKES("N", UP_TO(limit))
#define NUMBER(name, low, high, ...) INTO(name), .least = (low), .most = (high), TAKES(__VA_ARGS__)
#define SECONDS(name, label) NUMBER(name, 0, 1e9, label, "a number of seconds")
#define VALUE(name, parser, ...) INTO(name), .parse = (parser), TAKES(__VA_ARGS__)
#define PATH(name, label) VALUE(name, parse_text, label, "a path")
#define TEXT(name, ...) VALUE(name, parse_text, __VA_ARGS__), ONCE
#define ONCE .only_once = true
#define ROW(id, ...) [id] = {.name = __VA_ARGS__},
#define SEARCH_ROW(id, help, ...) ROW(id, __VA_ARGS__)

const cli_option cli_options[CLI_OPTION_COUNT] = {CLI_OPTIONS(ROW) CLI_SEARCH_OPTIONS(SEARCH_ROW)};

static bool parse_value(const cli_option *option, const char *text, void *member) {
    if (option->parse)
        return option->parse(text, member);
    if (!option->most_count)
        return parse_number(text, option->least, option->most, member);
    const char *end = scan_count(text, option->most_count, member);
    return end && !*end;
}

static bool is_named(const char *name, const char *word, size_t length) {
    return name && strlen(name) == length && memcmp(name, word, length) == 0;
}

/* *value is what the word itself carries, as in --dim=3, -k5 and -k=5, or else NULL. */
static cli_option_id find_option(const char *word, const char **value) {
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    *value = word[length] ? word + length + (word[length] == '=') : NULL;
    for (cli_option_id id = CLI_NO_OPTION + 1; id < CLI_OPTION_COUNT; id++)
        if (is_named(cli_options[id].name, word, length) ||
            is_named(cli_options[id].short_name, word, length))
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
    void *member = (char *)args + option->member;
    if (option->bit)
        *(uint64_t *)member |= option->bit;
    if (!option->value_name)
        return value ? akin_fail(err, AKIN_INVALID, "%s takes no value", option->name) : AKIN_OK;

    /* A value may start with one dash, as a negative number does, but two start an option. */
    if (!value && *at + 1 < count &&
        strncmp(words[*at + 1], "--", option->may_be_bare ? 1 : 2) != 0)
        value = words[++*at];
    if (!value && option->may_be_bare)
        return AKIN_OK;
    if (!value)
        return akin_fail(err, AKIN_INVALID, "%s needs a value: %s", option->name, option->takes);
    if (!parse_value(option, value, member))
        return akin_fail(err, AKIN_INVALID, "%s takes %s, not \"%s\"", option->name, option->takes,
                         value);
    return AKIN_OK;
}

akin_status cli_parse(char **words, size_t count, cli_args *args, akin_error *err) {
    *args = (cli_args){.operands = words};
    bool options_ended = false;
    for (size_t at = 0; at < count; at++) {
        char *word = words[at];
        bool is_option =
            !options_ended && *word == '-' && word[1] && !isdigit((unsigned char)word[1]);
        if (!is_option && !args->command)
            args->command = word;
        else if (!is_option)
            words[args->operand_count++] = word;
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            AKIN_TRY(take_option(words, count, &at, args, err));
    }
    args->text.keeps_last_row = args->given[CLI_KEEP_LAST_ROW];
    return AKIN_OK;
}
