#include "client/cli/read/csv_column.h"

#include "client/cli/read/names.h"
#include "client/cli/read/numbers.h"
#include "client/json/print.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <xxhash.h>

bool cli_csv_is_missing(const char *text, const cli_text_options *options) {
    return !*text || cli_is_listed(text, options->missing) ||
           (strchr("nN#<\\", *text) &&
            cli_is_listed(text, "NA,N/A,#N/A,<NA>,NaN,NaT,null,None,\\N"));
}

static bool count_number(cli_csv_column *column, const char *text) {
    cli_numeral numeral, other;
    bool by_point = cli_read_numeral(text, '.', &numeral);
    if (by_point && numeral.has_marks && !column->needs_point)
        column->needs_point = !cli_read_numeral(text, ',', &other);
    if (!by_point && !cli_read_numeral(text, ',', &numeral))
        return false;
    column->needs_comma |= !by_point;
    column->has_comma |= numeral.has_comma;
    column->numbers++;
    column->integers += numeral.is_integer;
    column->wholes += numeral.is_whole;
    column->fractions += numeral.has_fraction && !numeral.is_code;
    column->codes += numeral.is_code;
    const char *point = strchr(text, '.');
    column->padded += point && strlen(point) > 2 && point[strlen(point) - 1] == '0';
    column->serials +=
        *text >= '1' && *text <= '5' && strspn(text, "0123456789") == 5 && !strpbrk(text, "eE");
    column->bits += (*text == '0' || *text == '1') && !text[1];
    return true;
}

/* A spreadsheet's error, such as #DIV/0!, does not count as a word. */
static void count_text(cli_csv_column *column, const char *text) {
    const char *at = text;
    while (*at && !isalpha((unsigned char)*at) && (unsigned char)*at < 0x80)
        at++;
    column->texts++;
    column->amounts += !text[strspn(text, "0123456789.,+- $%€£¥")] && strpbrk(text, "$%€£¥") &&
                       strpbrk(text, "0123456789");
    column->nonfinite += cli_is_number(text, false, &(double){0});
    if (!*at || (*text == '#' && strchr("!?", text[strlen(text) - 1])))
        return;
    uint64_t hash = column->words_vary ? 0 : XXH64(text, strlen(text), 0);
    column->words_vary |= column->words++ && hash != column->word_hash;
    column->word_hash = hash;
}

void cli_csv_count_cell(cli_csv_column *column, const char *text, const cli_text_options *options) {
    cli_date date;
    if (cli_csv_is_missing(text, options)) {
        column->nonfinite += strcasecmp(text, "nan") == 0;
        return;
    }
    column->filled++;
    if (count_number(column, text))
        return;
    if (strchr("tTfF", *text) && cli_is_listed(text, "true,false")) {
        column->booleans++;
    } else if ((date = cli_read_date(text, CLI_ANY_ORDER)).orders) {
        column->dates++;
        column->wrong_orders |= ~date.orders;
    } else if (cli_looks_like_a_list(text)) {
        if (!column->lists++)
            cli_read_list(text, NULL, 0, &column->dim, NULL);
    } else {
        count_text(column, text);
    }
}

/* A few numbers among many different words, as among titles, are text too. So are versions, if
 * 1.10 would become 1.1. */
static void choose_type(cli_csv_column *column) {
    size_t values = column->numbers + column->booleans + column->amounts,
           typed = values + column->dates;
    bool is_prose = column->words > typed && column->words_vary;
    if (is_prose || (column->codes && !column->fractions && !column->dates) ||
        (!typed && column->filled) || (column->padded && cli_is_version_name(column->name)))
        column->type = CLI_CSV_TEXT;
    else if (column->serials == column->filled && cli_is_date_name(column->name))
        column->type = CLI_CSV_SERIALS;
    else
        column->type = column->dates > values ? CLI_CSV_DATES : CLI_CSV_VALUES;
}

/* 1.234 and 1,234 fit either mark. Other numbers of their column settle it, and else the file's.
 * Three decimals throughout are usual, but 1.200 beside 950 is not. */
static char decimal_mark_of(const cli_csv_column *column, char delimiter, bool file_has_points,
                            bool file_has_commas) {
    if (column->needs_point || column->needs_comma)
        return (char)(!column->needs_comma                      ? '.'
                      : column->needs_point || delimiter == ',' ? 0
                                                                : ',');
    const bool may_have_commas = file_has_commas || (delimiter == ';' && !file_has_points);
    const bool may_have_thousands = !file_has_points && delimiter != ',' && column->integers &&
                                    column->role == CLI_CSV_ATTRIBUTE;
    if (!column->has_comma)
        return may_have_commas || may_have_thousands ? 0 : '.';
    return may_have_commas && !file_has_points ? ',' : 0;
}

void cli_csv_choose_types(cli_csv_column *columns, size_t count, const cli_text_options *options) {
    bool has_points = false, has_commas = false;
    for (cli_csv_column *column = columns; column < columns + count; column++) {
        choose_type(column);
        bool counts = column->type == CLI_CSV_VALUES && column->role != CLI_CSV_VECTOR;
        has_points |= counts && column->needs_point;
        has_commas |= counts && column->needs_comma && options->delimiter != ',';
    }
    for (cli_csv_column *column = columns; column < columns + count; column++)
        column->decimal_mark =
            (char)(options->decimal_mark
                       ? options->decimal_mark
                       : decimal_mark_of(column, options->delimiter, has_points, has_commas));
}

static akin_status check_mark(const cli_csv_column *column, const char *text, akin_error *err) {
    if (column->decimal_mark || !strpbrk(text, ".,"))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "the file does not settle the decimal mark of \"%.60s\"; give --decimal-mark "
                     "point or --decimal-mark comma%s",
                     text, column->role == CLI_CSV_ATTRIBUTE ? ", or --text-columns" : "");
}

/* In a vector, 1.234 beside 0,5 is more likely a slip than a number over a thousand, so it is
 * refused. */
akin_status cli_csv_read_component(const cli_csv_column *column, const char *text, double *out,
                                   akin_error *err) {
    const bool by_comma = column->decimal_mark != '.';
    AKIN_TRY(check_mark(column, text, err));
    if (cli_is_number(text, by_comma, out) && !(by_comma && strchr(text, '.')))
        return cli_check_finite(out, 1, err);
    return akin_fail(err, AKIN_INVALID, "\"%.60s\" is no number%s", text,
                     strchr(text, by_comma ? '.' : ',')
                         ? "; write vectors with one decimal mark, and none for thousands"
                         : "");
}

static akin_status refuse_misfit(const cli_csv_column *column, const char *text, akin_error *err) {
    return akin_fail(err, AKIN_INVALID,
                     "\"%.60s\" does not fit the column's %s; if it stands for no value, give "
                     "--missing '%.60s', and if the column is text, --text-columns '%.60s'",
                     text,
                     column->type == CLI_CSV_DATES        ? "dates"
                     : column->booleans > column->numbers ? "booleans"
                                                          : "numbers",
                     text, column->name);
}

static akin_status put_value(const cli_csv_column *column, const char *text, FILE *json,
                             akin_error *err) {
    cli_numeral numeral;
    bool fits = cli_read_numeral(text, column->decimal_mark == ',' ? ',' : '.', &numeral);
    if (fits || cli_read_numeral(text, ',', &numeral))
        AKIN_TRY(check_mark(column, text, err));
    if (fits ? numeral.is_code : !cli_is_listed(text, "true,false"))
        return refuse_misfit(column, text, err);
    fputs(fits ? numeral.json : tolower((unsigned char)*text) == 't' ? "true" : "false", json);
    return AKIN_OK;
}

static akin_status put_date(const cli_csv_column *column, const char *text, unsigned order,
                            FILE *json, akin_error *err) {
    const unsigned possible = CLI_ANY_ORDER & ~column->wrong_orders;
    cli_date date = cli_read_date(text, order ? order : possible ? possible : CLI_ANY_ORDER);
    if (!date.orders)
        return refuse_misfit(column, text, err);
    if (date.lacks_offset)
        return akin_fail(
            err, AKIN_INVALID,
            "a zone's name does not settle the instant of \"%s\"; write an offset such "
            "as +02:00, or keep it as text with --text-columns '%.60s'",
            text, column->name);
    if (!order &&
        (date.is_ambiguous || date.has_short_year || (!possible && date.orders != CLI_ANY_ORDER)))
        return akin_fail(err, AKIN_INVALID,
                         "the column does not settle the day, month and year of \"%s\"; give "
                         "--date-order dmy, mdy or ymd, or --text-columns '%.60s'",
                         text, column->name);
    akin_json_print_text(json, date.iso, strlen(date.iso));
    return AKIN_OK;
}

/* Excel counts days from 1900, but older Macs from 1904, and R and Parquet from 1970. */
static akin_status put_serial(const cli_csv_column *column, const char *text, unsigned order,
                              FILE *json, akin_error *err) {
    enum { DAY = 24 * 60 * 60, SERIAL_OF_1970 = 25569 };
    char iso[32];
    double days;
    if (order != CLI_EXCEL_DAYS || !cli_is_number(text, true, &days))
        return akin_fail(err, AKIN_INVALID,
                         "%.60s could be a spreadsheet's count of days; if it is Excel's, give "
                         "--date-order excel, and else --number-columns '%.60s'",
                         text, column->name);
    const time_t seconds = llround((days - SERIAL_OF_1970) * DAY);
    strftime(iso, sizeof iso, seconds % DAY ? "%FT%T" : "%F", gmtime_r(&seconds, &(struct tm){0}));
    akin_json_print_text(json, iso, strlen(iso));
    return AKIN_OK;
}

akin_status cli_csv_put_attribute(const cli_csv_column *column, const char *text,
                                  const cli_text_options *options, FILE *json, akin_error *err) {
    if (column->type == CLI_CSV_TEXT ? !*text || cli_is_listed(text, options->missing)
                                     : cli_csv_is_missing(text, options))
        return AKIN_OK;
    putc(',', json);
    akin_json_print_text(json, column->name, strlen(column->name));
    putc(':', json);
    if (column->type == CLI_CSV_VALUES)
        return put_value(column, text, json, err);
    if (column->type == CLI_CSV_DATES)
        return put_date(column, text, options->date_order & CLI_ANY_ORDER, json, err);
    if (column->type == CLI_CSV_SERIALS)
        return put_serial(column, text, options->date_order, json, err);
    akin_json_print_text(json, text, strlen(text));
    return AKIN_OK;
}
