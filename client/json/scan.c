#include "client/json/scan.h"

#include "protocol/text.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

/* Returns advice if the token that Jansson has refused, and that ends at `end`, is Python's. */
static const char *advice_on_token(const json_error_t *flaw, const char *end) {
    if (strstr(flaw->text, "near '''"))
        return "; JSON has double quotes";
    if (strstr(flaw->text, "near 'NaN'") || strstr(flaw->text, "near 'nan'"))
        return "; JSON has no NaN, so write null in its place";
    if (strcasestr(flaw->text, "near 'inf") ||
        (strstr(flaw->text, "near '-'") && strncasecmp(end, "inf", 3) == 0))
        return "; JSON has no infinity, so write null in its place";
    if (strstr(flaw->text, "near 'None'") || strstr(flaw->text, "near 'True'") ||
        strstr(flaw->text, "near 'False'"))
        return "; JSON has null, true and false";
    return "";
}

/* Jansson has read `text` and refused it. */
static akin_status refuse(const char *text, const json_error_t *flaw, akin_error *err) {
    switch (json_error_code(flaw)) {
    case json_error_out_of_memory:
    case json_error_unknown: /* Most allocations that fail leave no message. */
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for JSON");
    case json_error_premature_end_of_input:
        return akin_fail(err, AKIN_INVALID, "the JSON ends too soon: %s", flaw->text);
    case json_error_invalid_utf8:
        return expected("a string in UTF-8", text + flaw->position, err);
    case json_error_duplicate_key:
        return akin_fail(err, AKIN_INVALID, "the JSON has a key twice: %s", flaw->text);
    case json_error_numeric_overflow:
        return akin_fail(err, AKIN_INVALID, "%s; write a number beyond signed 64 bits as a string",
                         flaw->text);
    default:
        return akin_fail(err, AKIN_INVALID, "the JSON is malformed: %s%s", flaw->text,
                         advice_on_token(flaw, text + flaw->position));
    }
}

akin_status akin_json_parse(akin_json *json, json_t **out, akin_error *err) {
    json_error_t flaw = {0};
    /* Jansson follows the caller's locale, and aborts if its decimal point takes two bytes. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), own = uselocale(plain);
    *out = json_loads(
        json->at,
        JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &flaw);
    uselocale(own);
    freelocale(plain);
    if (!*out)
        return refuse(json->at, &flaw, err);
    json->at += flaw.position;
    return AKIN_OK;
}

/* Returns the end of the string at `at` if it is plainly valid, and else NULL, which leaves the
 * judgement to Jansson. This spares a row's text from being decoded twice: by the reader, which
 * only checks it, and by libakin. */
static const char *end_of_plain_string(const char *at, bool allows_escapes) {
    const char *end = at + 1;
    for (; *end != '"'; end++) {
        if ((unsigned char)*end < ' ')
            return NULL;
        if (*end != '\\')
            continue;
        if (!allows_escapes || !*++end)
            return NULL;
        bool is_code = *end == 'u' && strspn(end + 1, "0123456789abcdefABCDEF") >= 4;
        if (is_code ? strchr("dD", end[1]) != NULL : !strchr("\"\\/bfnrt", *end))
            return NULL; /* A code from D000 on may be half of a surrogate pair. */
    }
    return akin_text_is_utf8(at, (size_t)(end - at)) ? end + 1 : NULL;
}

akin_status akin_json_read_string(akin_json *json, akin_json_string *out, akin_error *err) {
    if (akin_json_peek(json) != '"')
        return expected("a string in double quotes", json->at, err);
    const char *end = end_of_plain_string(json->at, false);
    *out = (akin_json_string){json->at + 1, end ? (size_t)(end - json->at - 2) : 0, NULL};
    if (end) {
        json->at = end;
        return AKIN_OK;
    }
    json_t *string;
    AKIN_TRY(akin_json_parse(json, &string, err));
    out->size = json_string_length(string);
    if ((out->bytes = out->decoded = malloc(out->size + 1)))
        memcpy(out->decoded, json_string_value(string), out->size);
    json_decref(string);
    return out->decoded ? AKIN_OK : akin_fail(err, AKIN_EXHAUSTED, "no memory for a string");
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
    out->integer = 0;
    out->fits = end == whole_end && read_integer(start, end, &out->integer);
    out->real = out->fits && out->integer ? (double)out->integer : read_real(start);
    json->at = end;
    return isfinite(out->real) ? AKIN_OK : expected("a number below 1.8e308", start, err);
}

/* Returns false if the value nests more deeply than the daemon allows. */
static bool pack(json_t *value, akin_writer *to, const char *key, int depth) {
    bool fits = depth <= AKIN_JSON_DEPTH;
    if (json_is_object(value)) {
        akin_open_map(to, key);
        for (void *at = json_object_iter(value); fits && at; at = json_object_iter_next(value, at))
            fits = pack(json_object_iter_value(at), to, json_object_iter_key(at), depth + 1);
        akin_close_container(to);
    } else if (json_is_array(value)) {
        akin_open_array(to, key);
        for (size_t i = 0; fits && i < json_array_size(value); i++)
            fits = pack(json_array_get(value, i), to, NULL, depth + 1);
        akin_close_container(to);
    } else if (json_is_string(value)) {
        akin_put_string(to, key, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        akin_put_int(to, key, json_integer_value(value));
    } else if (json_is_real(value)) {
        akin_put_float(to, key, json_real_value(value));
    } else if (json_is_boolean(value)) {
        akin_put_bool(to, key, json_is_true(value));
    } else {
        akin_put_nil(to, key);
    }
    return fits;
}

akin_status akin_json_copy(akin_json *json, akin_writer *to, const char *key, akin_error *err) {
    akin_writer nowhere = {.failed = true}; /* A writer that has failed drops what it is given. */
    json_t *value;
    AKIN_TRY(akin_json_parse(json, &value, err));
    bool fits = pack(value, to ? to : &nowhere, key, 0);
    json_decref(value);
    return fits ? AKIN_OK
                : akin_fail(err, AKIN_INVALID, "the JSON nests over %d deep", AKIN_JSON_DEPTH);
}

/* Most attributes are plain: their objects are small, their keys short, and their strings have no
 * escapes. copy_plain copies those several times as fast as Jansson. It returns false for any other
 * text, valid or not, and may have written part of it by then. */
enum { PLAIN_MEMBERS = 16, PLAIN_KEY_BYTES = 48 };

static bool copy_plain(akin_json *json, akin_writer *to, const char *key, int depth);

static bool read_plain_key(akin_json *json, char out[PLAIN_KEY_BYTES]) {
    const char *end = akin_json_peek(json) == '"' ? end_of_plain_string(json->at, false) : NULL;
    if (!end || end - json->at > PLAIN_KEY_BYTES)
        return false;
    *(char *)mempcpy(out, json->at + 1, (size_t)(end - json->at - 2)) = 0;
    json->at = end;
    return take(json, ':');
}

static bool copy_plain_items(akin_json *json, akin_writer *to, bool is_map, int depth) {
    char keys[PLAIN_MEMBERS][PLAIN_KEY_BYTES];
    bool more = true;
    for (size_t count = 0;
         akin_json_next(json, is_map ? "{}" : "[]", count, &more, NULL) == AKIN_OK && more;
         count++) {
        if (is_map && (count == PLAIN_MEMBERS || !read_plain_key(json, keys[count])))
            return false;
        for (size_t i = 0; is_map && i < count; i++)
            if (strcmp(keys[i], keys[count]) == 0)
                return false;
        if (!copy_plain(json, to, is_map ? keys[count] : NULL, depth + 1))
            return false;
    }
    akin_close_container(to);
    return !more;
}

static bool copy_plain_number(akin_json *json, akin_writer *to, const char *key) {
    const char *start = json->at;
    akin_json_number number;
    if (akin_json_read_number(json, &number, NULL) != AKIN_OK)
        return false;
    if (number.fits)
        akin_put_int(to, key, number.integer);
    else
        akin_put_float(to, key, number.real);
    /* An integer beyond 64 bits is refused, not rounded. */
    return number.fits || start + strspn(start, "-0123456789") != json->at;
}

static bool copy_plain(akin_json *json, akin_writer *to, const char *key, int depth) {
    const char first = akin_json_peek(json), *start = json->at;
    if (depth > AKIN_JSON_DEPTH)
        return false;
    if (first == '{' || first == '[') {
        (first == '{' ? akin_open_map : akin_open_array)(to, key);
        return copy_plain_items(json, to, first == '{', depth);
    }
    if (first == '"') {
        /* Escapes need no decoding for a writer that drops the string. */
        if ((json->at = end_of_plain_string(start, to->failed)))
            akin_put_string(to, key, start + 1, (size_t)(json->at - start - 2));
        return json->at != NULL;
    }
    const char *word = first == 't' ? "true" : first == 'f' ? "false" : "null";
    if (first != *word)
        return copy_plain_number(json, to, key);
    if (first == 'n')
        akin_put_nil(to, key);
    else
        akin_put_bool(to, key, first == 't');
    json->at += strspn(start, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return (size_t)(json->at - start) == strlen(word) && memcmp(start, word, strlen(word)) == 0;
}

/* Does what akin_json_copy does, but without Jansson if the value is plain. */
static akin_status copy_quickly(akin_json *json, akin_writer *to, const char *key,
                                akin_error *err) {
    akin_writer nowhere = {.failed = true};
    to = to ? to : &nowhere;
    const akin_json start = *json;
    const akin_writer_mark mark = akin_writer_here(to);
    if (copy_plain(json, to, key, 0))
        return AKIN_OK;
    *json = start;
    akin_writer_rewind(to, mark);
    return akin_json_copy(json, to, key, err);
}

akin_status akin_json_skip(akin_json *json, akin_error *err) {
    return copy_quickly(json, NULL, NULL, err);
}

akin_status akin_json_copy_map(const char *text, akin_writer *to, const char *key,
                               akin_error *err) {
    akin_json json = {text};
    if (akin_json_peek(&json) != '{')
        return expected("an object in { }", json.at, err);
    AKIN_TRY(copy_quickly(&json, to, key, err));
    return akin_json_end(&json, err);
}
