#include "client/cli/commands/run_params.h"

#include "client/json/print.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Returns where the integer ends, or NULL. */
static const char *scan_integer(const char *text, long long *out) {
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end != text && errno == 0 ? end : NULL;
}

/* Accepts 2,3 or [2, 3], and also (2, 3) and (2,), as Python shows a shape. */
static bool print_list(FILE *json, const char *text) {
    const char *close = *text == '[' ? "]" : *text == '(' ? ")" : "";
    const char *at = text + strlen(close);
    putc('[', json);
    for (size_t count = 0; strcmp(at += strspn(at, " "), close) != 0; count++) {
        long long item;
        if (!(at = scan_integer(at, &item)))
            return false;
        fprintf(json, "%s%lld", count ? ", " : "", item);
        at += strspn(at, " ");
        if (*at != ',' && strcmp(at, close) != 0)
            return false;
        at += *at == ',';
    }
    putc(']', json);
    return true;
}

static bool print_value(FILE *json, const char *text) {
    long long integer;
    char *end;
    const char *integer_end = scan_integer(text, &integer);
    double real = strtod(text, &end);
    if (integer_end && !*integer_end)
        fprintf(json, "%lld", integer);
    else if (!*end && isfinite(real))
        akin_json_print_real(json, real);
    else if (!*end)
        fputs(isnan(real) ? "\"nan\"" : real > 0 ? "\"inf\"" : "\"-inf\"", json);
    else if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        fputs(strcasecmp(text, "true") == 0 ? "true" : "false", json);
    else if (strpbrk(text, ",[("))
        return print_list(json, text);
    else
        akin_json_print_text(json, text, strlen(text));
    return true;
}

static akin_status print_params(FILE *json, const char *const *params, size_t count,
                                akin_error *err) {
    putc('{', json);
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(params[i], "=");
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strncmp(params[earlier], params[i], length + 1) == 0)
                return akin_fail(err, AKIN_INVALID,
                                 "--param %.*s is given twice; a step's own go after its kernel",
                                 (int)length, params[i]);
        fputs(i ? ", " : "", json);
        akin_json_print_text(json, params[i], length);
        fputs(": ", json);
        if (!print_value(json, params[i] + length + 1))
            return akin_fail(err, AKIN_INVALID,
                             "--param %s: a list has integers between commas, such as 2,3",
                             params[i]);
    }
    putc('}', json);
    return AKIN_OK;
}

akin_status cli_params_json(const char *const *params, size_t count, char **out, akin_error *err) {
    size_t size;
    FILE *json = open_memstream(out, &size);
    akin_status status = json ? print_params(json, params, count, err) : AKIN_OK;
    if (!json || fclose(json) != 0)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for --param");
    return status;
}
