#include "client/cli/write/print.h"

#include "client/json/print.h"
#include "protocol/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

/* Most JSON readers go through a double, which rounds twice, so both ways are checked. */
static bool print_exactly(cli_number *out, int digits, double printed, float score) {
    snprintf(out->text, sizeof out->text, "%.*g", digits, printed);
    return strtof(out->text, NULL) == score && (float)strtod(out->text, NULL) == score;
}

static void print_fixed(cli_number *out, bool negative, uint64_t digits, int decimals) {
    for (; decimals && digits % 10 == 0; decimals--)
        digits /= 10;
    char text[24], *at = text + sizeof text;
    *--at = 0;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (negative)
        *--at = '-';
    memcpy(out->text, at, (size_t)(text + sizeof text - at));
}

/* An export prints billions of values, so those that need no exponent are spared printf and strtod.
 * A quotient of two exact doubles is the very double that strtod would give. */
static bool print_quickly(cli_number *out, float score) {
    static const double tens[] = {1e0, 1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
                                  1e7, 1e8, 1e9, 1e10, 1e11, 1e12};
    double size = fabsf(score);
    for (size_t decimals = 0; size >= 1e-4 && size < 1e6 && decimals < AKIN_COUNT(tens);
         decimals++) {
        double digits = rint(size * tens[decimals]), read = digits / tens[decimals];
        /* The neighbouring doubles are checked too, so that rounding twice cannot matter. */
        if ((float)(read * (1 - 0x1p-52)) == size && (float)(read * (1 + 0x1p-52)) == size) {
            print_fixed(out, score < 0, (uint64_t)digits, (int)decimals);
            return true;
        }
    }
    return false;
}

cli_number cli_score(float score) {
    cli_number out;
    if (print_quickly(&out, score))
        return out;

    /* The gap above a power of two is twice that below, so a short text that reads back may lie
     * nearer to the middle of the two gaps than to the value. */
    int exponent;
    bool lopsided = fabsf(frexpf(score, &exponent)) == 0.5f;
    double middle = score * (1 + 0x1p-26);

    /* %g drops trailing zeros, so FLT_DIG digits cover all shorter texts of a normal float. */
    for (int digits = isnormal(score) ? FLT_DIG : 1; digits <= FLT_DECIMAL_DIG; digits++)
        if (print_exactly(&out, digits, score, score) ||
            (lopsided && print_exactly(&out, digits, middle, score)))
            break;
    return out;
}

cli_number cli_count(size_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%zu", count);
    cli_number out = {{0}};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            out.text[at++] = ',';
        out.text[at++] = digits[i];
    }
    return out;
}

cli_text cli_safe(const char *text) {
    cli_text out;
    snprintf(out.text, sizeof out.text, "%s", text);
    akin_text_defuse(out.text);
    return out;
}

cli_text cli_text_of(const akin_value *map, const char *key) {
    return cli_safe(akin_value_text(akin_value_get(map, key)));
}

size_t cli_size_of(const akin_value *map, const char *key) {
    return (size_t)akin_value_int(akin_value_get(map, key));
}

bool cli_flag_of(const akin_value *map, const char *key) {
    return akin_value_bool(akin_value_get(map, key));
}

akin_id_kind cli_id_kind_of(const akin_value *collection) {
    return akin_id_kind_from_name(akin_value_text(akin_value_get(collection, "ids")));
}

cli_id cli_id_of_record(const akin_records *records, size_t row) {
    const int64_t *integers = akin_records_ids(records);
    return (cli_id){akin_records_string_id(records, row), integers ? integers[row] : 0};
}

cli_text cli_id_text(cli_id id) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, id.integer);
    return cli_safe(id.string ? id.string : digits);
}

void cli_json_id(FILE *stream, const char *before, cli_id id) {
    fputs(before, stream);
    if (id.string)
        cli_json_text(stream, id.string);
    else
        fprintf(stream, "%" PRId64, id.integer);
}

void cli_json_report_begin(const char *name) {
    fputs("{\"name\": ", stdout);
    cli_json_text(stdout, name);
}

void cli_json_report(const char *name, const char *format, ...) {
    va_list arguments;
    cli_json_report_begin(name);
    fputs(", ", stdout);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    puts("}");
}

void cli_json_text(FILE *stream, const char *text) {
    akin_json_print_text(stream, text, strlen(text));
}

void cli_json_line(FILE *stream, const akin_value *value) {
    akin_json_print(stream, value);
    putc('\n', stream);
}

const char *cli_score_name(const akin_value *collection, akin_metric metric) {
    metric = metric ? metric : akin_metric_from_name(cli_text_of(collection, "metric").text);
    return metric == AKIN_L2 && !akin_value_get(collection, "fields") ? "distance" : "score";
}

cli_id cli_id_at(const akin_ids *ids, size_t index) {
    return ids->integers ? (cli_id){.integer = ids->integers[index]}
                         : (cli_id){ids->strings[index], 0};
}

akin_field_list cli_fields_of(const akin_value *collection) {
    akin_field_list fields = {0};
    const akin_value *list = akin_value_get(collection, "fields");
    for (size_t i = 0; i < akin_value_count(list); i++) {
        const akin_value *field = akin_value_at(list, i);
        akin_fields_add(&fields, cli_text_of(field, "name").text, cli_size_of(field, "dim"),
                        akin_metric_from_name(cli_text_of(field, "metric").text),
                        akin_type_from_name(cli_text_of(field, "type").text), NULL);
    }
    return fields;
}

void cli_report_skipped(cli_id id) {
    cli_json_id(stderr, "akin: skipped the unknown id ", id);
    putc('\n', stderr);
}
