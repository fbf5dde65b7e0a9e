#include "client/json/scan.h"

#include "protocol/common.h"
#include "protocol/text.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { QUOTED_BYTES = 24 };

static akin_status expected(const char *what, const char *at, akin_error *err) {
    if (!*at)
        return akin_fail(err, AKIN_INVALID, "the JSON ends where %s should follow", what);
    return akin_fail(err, AKIN_INVALID, "expected %s at `%.*s`%s", what, QUOTED_BYTES, at,
                     *at == '\'' ? "; JSON has double quotes" : "");
}

char akin_json_peek(akin_json *json) {
    while (*json->at == ' ' || *json->at == '\t' || *json->at == '\n' || *json->at == '\r')
        json->at++;
    return *json->at;
}

static bool take(akin_json *json, char token) {
    bool there = akin_json_peek(json) == token;
    json->at += there;
    return there;
}

akin_status akin_json_end(akin_json *json, akin_error *err) {
    return akin_json_peek(json) ? expected("the end", json->at, err) : AKIN_OK;
}

akin_status akin_json_next(akin_json *json, const char *brackets, size_t index, bool *more,
                           akin_error *err) {
    bool list = brackets[0] == '[';
    if (index == 0 && !take(json, brackets[0]))
        return expected(list ? "a list in [ ]" : "an object in { }", json->at, err);
    *more = !take(json, brackets[1]);
    if (*more && index > 0 && !take(json, ','))
        return expected(list ? "a comma or ]" : "a comma or }", json->at, err);
    return AKIN_OK;
}

/* The code unit of \uXXXX, or -1. */
static long unit_at(const char *at) {
    char digits[5] = "";
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    strncat(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static char *put_utf8(char *to, long code) {
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)((tail ? 0xFF << (7 - tail) : 0) | code >> 6 * tail);
    while (tail--)
        *to++ = (char)(0x80 | (code >> 6 * tail & 0x3F));
    return to;
}

/* Decodes the escape at *from, and moves both past it. Returns whether it was one. */
static bool unescape(const char **from, char **to) {
    static const char written[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    const char *simple = strchr(written, (*from)[1]);
    if (simple) {
        *(*to)++ = meant[simple - written];
        *from += 2;
        return true;
    }
    long code = unit_at(*from);
    if (code < 0)
        return false;
    if (code >> 11 == 0xD800 >> 11) {
        long low = unit_at(*from + 6);
        if (code >= 0xDC00 || low < 0xDC00 || low > 0xDFFF)
            return false;
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        *from += 6;
    }
    *from += 6;
    *to = put_utf8(*to, code);
    return true;
}

static akin_status decode(akin_json_string *text, akin_error *err) {
    char *start = malloc(text->size + 1), *to = start;
    if (!start)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a string of %zu bytes", text->size);
    for (const char *from = text->bytes; from < text->bytes + text->size;) {
        if (*from != '\\') {
            *to++ = *from++;
        } else if (!unescape(&from, &to)) {
            free(start);
            return expected("an escape such as \\n, \\\\ or a whole character's \\u", from, err);
        }
    }
    *text = (akin_json_string){start, (size_t)(to - start), start};
    return AKIN_OK;
}

akin_status akin_json_read_string(akin_json *json, akin_json_string *out, akin_error *err) {
    if (!take(json, '"'))
        return expected("a string in double quotes", json->at, err);
    const char *end = json->at;
    bool escapes = false;
    for (; *end != '"'; end++) {
        escapes |= *end == '\\';
        end += *end == '\\';
        if ((unsigned char)*end < ' ')
            return expected(
                *end ? "an escape in place of the control character" : "a closing quote", end, err);
    }
    *out = (akin_json_string){json->at, (size_t)(end - json->at), NULL};
    if (!akin_text_is_utf8(out->bytes, out->size))
        return expected("a string in UTF-8", json->at - 1, err);
    json->at = end + 1;
    return escapes ? decode(out, err) : AKIN_OK;
}

bool akin_json_is(const akin_json_string *string, const char *text) {
    return string->size == strlen(text) && memcmp(string->bytes, text, string->size) == 0;
}

akin_status akin_json_read_key(akin_json *json, akin_json_string *out, akin_error *err) {
    AKIN_TRY(akin_json_read_string(json, out, err));
    if (take(json, ':'))
        return AKIN_OK;
    free(out->decoded);
    out->decoded = NULL;
    return expected("a colon", json->at, err);
}

/* Moves past digits. Returns whether there were any. */
static bool skip_digits(const char **at) {
    const char *start = *at;
    while (**at >= '0' && **at <= '9')
        ++*at;
    return *at > start;
}

static bool read_integer(const char *at, const char *end, int64_t *out) {
    int sign = *at == '-' ? -1 : 1;
    *out = 0;
    for (at += sign < 0; at < end; at++)
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, sign * (*at - '0'), out))
            return false;
    return true;
}

static double read_real(const char *text) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double real = strtod_l(text, NULL, plain);
    freelocale(plain);
    return real;
}

akin_status akin_json_read_number(akin_json *json, akin_json_number *out, akin_error *err) {
    bool negative = akin_json_peek(json) == '-';
    const char *start = json->at, *digits = start + negative, *end = digits;
    if (strncmp(digits, "NaN", 3) == 0 || strncmp(digits, "Infinity", 8) == 0)
        return akin_fail(err, AKIN_INVALID, "%s is no number that JSON or akin can hold",
                         *digits == 'N' ? "NaN" : "infinity");
    bool sound = skip_digits(&end) && (*digits != '0' || end == digits + 1);
    const char *whole_end = end;
    if (sound && *end == '.') {
        end++;
        sound = skip_digits(&end);
    }
    if (sound && (*end == 'e' || *end == 'E')) {
        end += end[1] == '+' || end[1] == '-' ? 2 : 1;
        sound = skip_digits(&end);
    }
    if (!sound)
        return expected("a number", start, err);
    *out = (akin_json_number){.whole = end == whole_end};
    out->fits = out->whole && read_integer(start, end, &out->integer);
    out->real = out->fits && out->integer ? (double)out->integer : read_real(start);
    json->at = end;
    return isfinite(out->real) ? AKIN_OK : expected("a number below 1.8e308", start, err);
}

static bool take_word(akin_json *json, const char *word) {
    bool there = strncmp(json->at, word, strlen(word)) == 0;
    json->at += there ? strlen(word) : 0;
    return there;
}

static akin_status copy_number(akin_json *json, akin_writer *to, const char *key, akin_error *err) {
    const char *start = json->at;
    akin_json_number number;
    if (!*start || !strchr("-0123456789NI", *start))
        return expected("a value", start, err);
    AKIN_TRY(akin_json_read_number(json, &number, err));
    if (number.whole && !number.fits)
        return expected("an integer of at most 64 bits, or else a string,", start, err);
    if (number.whole)
        akin_put_int(to, key, number.integer);
    else
        akin_put_float(to, key, number.real);
    return AKIN_OK;
}

static akin_status copy(akin_json *json, akin_writer *to, const char *key, int depth,
                        akin_error *err);

static akin_status copy_items(akin_json *json, akin_writer *to, bool map, int depth,
                              akin_error *err) {
    for (size_t index = 0;; index++) {
        bool more = false;
        akin_json_string key = {0};
        AKIN_TRY(akin_json_next(json, map ? "{}" : "[]", index, &more, err));
        if (!more)
            return AKIN_OK;
        if (map) {
            AKIN_TRY(akin_json_read_key(json, &key, err));
            akin_put_key(to, key.bytes, key.size);
            free(key.decoded);
        }
        AKIN_TRY(copy(json, to, NULL, depth + 1, err));
    }
}

static akin_status copy(akin_json *json, akin_writer *to, const char *key, int depth,
                        akin_error *err) {
    char first = akin_json_peek(json);
    akin_json_string text;
    if (depth > AKIN_JSON_DEPTH)
        return akin_fail(err, AKIN_INVALID, "the JSON nests over %d deep", AKIN_JSON_DEPTH);
    if (first == '{' || first == '[') {
        (first == '{' ? akin_open_map : akin_open_array)(to, key);
        AKIN_TRY(copy_items(json, to, first == '{', depth, err));
        akin_close_container(to);
    } else if (first == '"') {
        AKIN_TRY(akin_json_read_string(json, &text, err));
        akin_put_string(to, key, text.bytes, text.size);
        free(text.decoded);
    } else if (take_word(json, "true") || take_word(json, "false")) {
        akin_put_bool(to, key, first == 't');
    } else if (take_word(json, "null")) {
        akin_put_nil(to, key);
    } else {
        return copy_number(json, to, key, err);
    }
    return AKIN_OK;
}

akin_status akin_json_copy(akin_json *json, akin_writer *to, const char *key, akin_error *err) {
    akin_writer nowhere = {.failed = true}; /* One that has failed takes anything. */
    return copy(json, to ? to : &nowhere, key, 0, err);
}

akin_status akin_json_copy_map(const char *text, akin_writer *to, const char *key,
                               akin_error *err) {
    akin_json json = {text};
    if (akin_json_peek(&json) != '{')
        return expected("an object in { }", json.at, err);
    AKIN_TRY(akin_json_copy(&json, to, key, err));
    return akin_json_end(&json, err);
}
