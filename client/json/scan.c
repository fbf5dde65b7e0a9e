#include "client/json/scan.h"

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
        return akin_fail(err, AKIN_INVALID, "%s; write a number beyond 64 bits as a string",
                         flaw->text);
    default:
        return akin_fail(err, AKIN_INVALID, "the JSON is malformed: %s%s", flaw->text,
                         strstr(flaw->text, "near '''") ? "; JSON has double quotes" : "");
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

/* The same for an integer of up to 64 bits. */
static const char *end_of_plain_integer(akin_json json) {
    akin_json_number number;
    return akin_json_read_number(&json, &number, NULL) == AKIN_OK && number.fits ? json.at : NULL;
}

akin_status akin_json_skip(akin_json *json, akin_error *err) {
    const char *end = akin_json_peek(json) == '"' ? end_of_plain_string(json->at, true)
                                                  : end_of_plain_integer(*json);
    if (!end)
        return akin_json_copy(json, NULL, NULL, err);
    json->at = end;
    return AKIN_OK;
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

enum { FLAT_MEMBERS = 16, FLAT_KEY_BYTES = 48 };

typedef struct {
    char key[FLAT_KEY_BYTES];
    const char *at, *end; /* The text of the value. */
    akin_json_number number;
} flat_member;

static bool read_flat_member(akin_json *json, flat_member *out) {
    const char *end = akin_json_peek(json) == '"' ? end_of_plain_string(json->at, false) : NULL;
    if (!end || end - json->at > FLAT_KEY_BYTES)
        return false;
    *(char *)mempcpy(out->key, json->at + 1, (size_t)(end - json->at - 2)) = 0;
    json->at = end;
    if (!take(json, ':'))
        return false;
    const char first = akin_json_peek(json);
    const char *word = first == 't' ? "true" : first == 'f' ? "false" : "null";
    out->at = json->at;
    if (first == '"')
        json->at = end_of_plain_string(out->at, false);
    else if (first == *word)
        json->at = strncmp(out->at, word, strlen(word)) == 0 ? out->at + strlen(word) : NULL;
    else if (akin_json_read_number(json, &out->number, NULL) != AKIN_OK ||
             (!out->number.fits && out->at + strspn(out->at, "-0123456789") == json->at))
        return false; /* An integer beyond 64 bits is refused, not rounded. */
    return (out->end = json->at) != NULL;
}

static void pack_flat_member(const flat_member *member, akin_writer *to) {
    const char first = *member->at;
    if (first == '"')
        akin_put_string(to, member->key, member->at + 1, (size_t)(member->end - member->at - 2));
    else if (first == 'n')
        akin_put_nil(to, member->key);
    else if (first == 't' || first == 'f')
        akin_put_bool(to, member->key, first == 't');
    else if (member->number.fits)
        akin_put_int(to, member->key, member->number.integer);
    else
        akin_put_float(to, member->key, member->number.real);
}

/* A row's attributes are usually a few scalars without escapes, which this copies several times as
 * fast as Jansson. For any other text it writes nothing, and returns false. */
static bool copy_flat_map(akin_json json, akin_writer *to, const char *key) {
    flat_member members[FLAT_MEMBERS];
    size_t count = 0;
    bool more = true;
    for (; akin_json_next(&json, "{}", count, &more, NULL) == AKIN_OK && more; count++) {
        if (count == FLAT_MEMBERS || !read_flat_member(&json, &members[count]))
            return false;
        for (size_t i = 0; i < count; i++)
            if (strcmp(members[i].key, members[count].key) == 0)
                return false;
    }
    if (more || akin_json_peek(&json))
        return false;
    akin_open_map(to, key);
    for (size_t i = 0; i < count; i++)
        pack_flat_member(&members[i], to);
    akin_close_container(to);
    return true;
}

akin_status akin_json_copy_map(const char *text, akin_writer *to, const char *key,
                               akin_error *err) {
    akin_json json = {text};
    if (akin_json_peek(&json) != '{')
        return expected("an object in { }", json.at, err);
    if (to && copy_flat_map(json, to, key))
        return AKIN_OK;
    AKIN_TRY(akin_json_copy(&json, to, key, err));
    return akin_json_end(&json, err);
}
