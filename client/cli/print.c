#include "client/cli/print.h"

#include "protocol/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Most JSON readers go through a double, which rounds twice, so both ways are checked. */
static bool print_exactly(cli_number *out, int digits, double printed, float score) {
    snprintf(out->text, sizeof out->text, "%.*g", digits, printed);
    return strtof(out->text, NULL) == score && (float)strtod(out->text, NULL) == score;
}

cli_number cli_score(float score) {
    /* The gap above a power of two is twice that below, so a short text that reads back may lie
     * nearer to the middle of the two gaps than to the value. */
    int exponent;
    bool lopsided = fabsf(frexpf(score, &exponent)) == 0.5f;
    double middle = score * (1 + 0x1p-26);

    /* %g drops trailing zeros, so FLT_DIG digits cover all shorter texts of a normal float. */
    cli_number out;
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

void cli_json_text(FILE *stream, const char *text) {
    bool utf8 = akin_text_is_utf8(text, strlen(text));
    putc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '"' || *at == '\\')
            fprintf(stream, "\\%c", *at);
        else if (*at < 0x20 || *at == 0x7F)
            fprintf(stream, "\\u%04x", *at);
        else if (*at >= 0x80 && !utf8)
            fputs("\\ufffd", stream);
        else if (*at == 0xC2 && at[1] < 0xA0) /* The C1 controls, which terminals obey too. */
            fprintf(stream, "\\u%04x", *++at);
        else
            putc(*at, stream);
    }
    putc('"', stream);
}

static void json_double(FILE *stream, double value) {
    char text[32] = "null";
    for (int digits = DBL_DIG; isfinite(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    fputs(text, stream);
}

static void json_value(FILE *stream, const akin_value *value);

static void json_members(FILE *stream, const akin_value *value, bool map) {
    putc(map ? '{' : '[', stream);
    for (size_t i = 0; i < akin_value_count(value); i++) {
        if (i > 0)
            fputs(", ", stream);
        if (map) {
            cli_json_text(stream, akin_value_key_at(value, i));
            fputs(": ", stream);
        }
        json_value(stream, akin_value_at(value, i));
    }
    putc(map ? '}' : ']', stream);
}

static void json_value(FILE *stream, const akin_value *value) {
    akin_value_kind kind = akin_value_kind_of(value);
    if (kind == AKIN_VALUE_MAP || kind == AKIN_VALUE_LIST)
        json_members(stream, value, kind == AKIN_VALUE_MAP);
    else if (kind == AKIN_VALUE_TEXT)
        cli_json_text(stream, akin_value_text(value));
    else if (kind == AKIN_VALUE_FLOAT)
        json_double(stream, akin_value_float(value));
    else if (kind == AKIN_VALUE_INT)
        fprintf(stream, "%" PRId64, akin_value_int(value));
    else if (kind == AKIN_VALUE_BOOL)
        fputs(akin_value_bool(value) ? "true" : "false", stream);
    else
        fputs("null", stream);
}

void cli_json_line(FILE *stream, const akin_value *value) {
    json_value(stream, value);
    putc('\n', stream);
}
