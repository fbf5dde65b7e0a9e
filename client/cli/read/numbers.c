#include "client/cli/read/numbers.h"

#include "protocol/common.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"
#define DIGITS "0123456789"

/* Returns the length of a leading U+2212, the minus sign of typeset numbers, or 0. */
static size_t minus_sign_length(const char *text) {
    return *text == '\xE2' && text[1] == '\x88' && text[2] == '\x92' ? 3 : 0;
}

const char *cli_scan_number(const char *text, bool decimal_comma, double *out) {
    char copy[400], *end;
    bool has_minus_sign = minus_sign_length(text) > 0;
    text += minus_sign_length(text);
    const char *digits = text + (*text == '-' || *text == '+');
    if (isspace((unsigned char)*text) ||
        (*digits == '0' && tolower((unsigned char)digits[1]) == 'x'))
        return NULL;
    size_t length = decimal_comma ? strspn(text, DIGITS "+-.,eE") : 0;
    const char *read = text, *comma = !length ? NULL : memchr(text, ',', length);
    if (comma && length < sizeof copy) {
        *(char *)mempcpy(copy, text, length) = 0;
        copy[comma - text] = '.';
        read = copy;
    }
    *out = has_minus_sign ? -strtod(read, &end) : strtod(read, &end);
    return end == read ? NULL : text + (end - read);
}

bool cli_is_number(const char *text, bool decimal_comma, double *out) {
    const char *end =
        cli_scan_number(*text > ' ' ? text : text + strspn(text, SPACE), decimal_comma, out);
    return end && (!*end || !end[strspn(end, SPACE)]);
}

bool cli_is_plain_integer(const char *text, int64_t *out) {
    const char *digits = text + (*text == '-');
    if (!*digits || digits[strspn(digits, DIGITS)] || (*digits == '0' && text[1]))
        return false;
    errno = 0;
    *out = strtoll(text, NULL, 10);
    return errno == 0;
}

/* Returns the length of a mark for thousands and the three digits after it, or 0. */
static size_t group_length(const char *at, char decimal_mark) {
    static const char *const marks[] = {",", ".", "'", "\xC2\xA0", "\xE2\x80\xAF"};
    for (size_t i = 0; *at && *at != decimal_mark && i < AKIN_COUNT(marks); i++)
        if (strncmp(at, marks[i], strlen(marks[i])) == 0)
            return strspn(at + strlen(marks[i]), DIGITS) == 3 ? strlen(marks[i]) + 3 : 0;
    return 0;
}

static size_t copy_digits(const char **from, char **to) {
    const char *start = *from;
    while (**from >= '0' && **from <= '9')
        *(*to)++ = *(*from)++;
    return (size_t)(*from - start);
}

bool cli_read_numeral(const char *text, char decimal_mark, cli_numeral *out) {
    enum { SHORTEST_PHONE_NUMBER = 7, SAFE_DIGITS = 18 };
    const size_t sign = *text == '-' || *text == '+' ? 1 : minus_sign_length(text);
    const char *const start = text + sign, *at = start;
    char *to = out->json;
    if (strnlen(text, sizeof out->json) > sizeof out->json - 3)
        return false;
    if (sign && *text != '+')
        *to++ = '-';
    size_t digits = copy_digits(&at, &to), groups = 0, decimals = 0;
    out->has_marks = out->has_comma = false;
    for (size_t step;
         digits && digits <= 3 && *start != '0' && (step = group_length(at, decimal_mark));
         groups++) {
        out->has_marks |= *at == '.' || *at == ',';
        out->has_comma |= *at == ',';
        at += step - 3;
        copy_digits(&at, &to);
    }
    out->has_fraction = *at == decimal_mark;
    out->is_whole = true;
    if (out->has_fraction) {
        out->has_marks = true;
        out->has_comma |= *at++ == ',';
        to = digits ? mempcpy(to, ".", 1) : mempcpy(to, "0.", 2);
        out->is_whole = (*at < '1' || *at > '9') && !at[strspn(at, "0")];
        if (!(decimals = copy_digits(&at, &to)))
            *to++ = '0';
    }
    /* Four groups between points are more likely a network address. */
    if (digits + decimals == 0 || (groups == 3 && !out->has_fraction && start[digits] == '.'))
        return false;
    /* Programs write an exponent with a point or a sign, so 12E3 is more likely a code. */
    const bool has_letter =
        digits > 1 && !out->has_fraction && *at == 'E' && isdigit((unsigned char)at[1]);
    size_t exponent_digits = 0;
    if (*at == 'e' || *at == 'E') {
        *to++ = *at++;
        if (*at == '-' || *at == '+')
            *to++ = *at++;
        if (!(exponent_digits = copy_digits(&at, &to)))
            return false;
        out->has_fraction = true;
        out->is_whole = false;
    }
    *to = 0;
    out->is_code =
        has_letter || (digits > 1 && *start == '0') ||
        (!out->has_fraction &&
         ((*text == '+' && digits >= SHORTEST_PHONE_NUMBER) ||
          (digits + 3 * groups > SAFE_DIGITS && !cli_is_plain_integer(out->json, &(int64_t){0}))));
    out->is_integer = !out->is_code && !out->has_fraction && !groups &&
                      (!sign || (*text == '-' && *start != '0'));
    return !*at && (has_letter || exponent_digits < 3 || isfinite(strtod(out->json, NULL)));
}

akin_status cli_check_line_end(cli_line_ends *ends, const char *line, bool lacks_break,
                               akin_error *err) {
    /* With fewer lines, equal lengths or exponents in all may well be chance. */
    enum { LINES_OF_ONE_LENGTH = 8, LINES_WITH_EXPONENTS = 2 };
    const char *end = line + strlen(line), *number = end;
    while (number > line && strchr(DIGITS "+-.,eE", number[-1]))
        number--;
    const char *mark = strpbrk(number, ".,"), *exponent = strpbrk(number, "eE");
    const size_t decimals = mark ? strspn(mark + 1, DIGITS) : 0;
    const bool has_sign = exponent && (exponent[1] == '-' || exponent[1] == '+');
    if (!strpbrk(number, DIGITS))
        return AKIN_OK;
    if (lacks_break && ends->lines &&
        ((has_sign && end - exponent == 3 && (end[-1] == '0' || ends->pads_exponents)) ||
         (end[-1] == '.' && !ends->bare_points) ||
         (!exponent && ends->exponents == ends->lines && ends->lines >= LINES_WITH_EXPONENTS) ||
         (decimals < ends->decimals && !ends->decimals_vary && ends->lines >= LINES_OF_ONE_LENGTH)))
        return akin_fail(err, AKIN_INVALID, CLI_CUT_SHORT, number);
    ends->decimals_vary |= ends->lines++ && decimals != ends->decimals;
    ends->decimals = decimals;
    ends->exponents += exponent != NULL;
    ends->bare_points += end[-1] == '.';
    ends->pads_exponents |= has_sign && exponent[2] == '0';
    return AKIN_OK;
}

/* Returns the length of a leading call, such as "array(" or "np.float32(", or 0. */
static size_t call_length(const char *text) {
    size_t length = 0;
    while (isalpha((unsigned char)*text) &&
           (isalnum((unsigned char)text[length]) || text[length] == '.'))
        length++;
    return length && text[length] == '(' ? length + 1 : 0;
}

static const char *scan_item(const char *text, bool decimal_comma, double *out) {
    size_t call = call_length(text);
    const char *end = cli_scan_number(text + call, decimal_comma, out);
    return !end || !call ? end : *end == ')' ? end + 1 : NULL;
}

bool cli_looks_like_a_list(const char *text) {
    const size_t call = call_length(text), depth = strspn(text + call, "[{(");
    const char *at = text + call + depth;
    const char *end = scan_item(at + strspn(at, SPACE), strchr(text, ';'), &(double){0});
    if (!end)
        return false;
    at = end + strspn(end, SPACE ",;|");
    bool has_second = at > end && scan_item(at, false, &(double){0});
    if (depth)
        return has_second || (*at && strchr("]})", *at) && (call || !at[strspn(at, "]})")]));
    return has_second && !text[strspn(text, DIGITS SPACE "+-.eE,;|")];
}

static akin_status refuse_item(const char *at, size_t column, akin_error *err) {
    if (strncmp(at, "...", 3) == 0)
        return akin_fail(err, AKIN_INVALID,
                         "it has \"...\" where values were left out as it was printed; write the "
                         "vectors with .tolist(), or save them with numpy.save");
    if (!*at)
        return akin_fail(err, AKIN_INVALID, "it ends after %zu values, within its list", column);
    return akin_fail(err, AKIN_INVALID, "its value %zu is \"%.*s\", which is no number", column,
                     (int)akin_min(akin_max(strcspn(at, ",;]" SPACE), 1), 40), at);
}

akin_status cli_read_list(const char *text, double *values, size_t capacity, size_t *count,
                          akin_error *err) {
    const char *at = text + strspn(text, SPACE);
    size_t call = call_length(at), depth = strspn(at + call, "[{(");
    char separator = strchr(at, ';') ? ';' : strchr(at, '|') ? '|' : ',';
    bool has_separators = false;
    at += call + depth;
    for (*count = 0;;) {
        double value;
        at += strspn(at, SPACE);
        const char *end = scan_item(at, separator != ',', &value),
                   *next = end ? end + strspn(end, SPACE) : NULL;
        if (!end)
            return refuse_item(at, *count, err);
        if (*count < capacity)
            values[*count] = value;
        ++*count;
        bool is_separated = *next == separator;
        next += is_separated;
        next += strspn(next, SPACE);
        if (strspn(next, "]})") >= depth &&
            (depth ? call || !next[depth + strspn(next + depth, SPACE)] : !*next))
            return AKIN_OK;
        /* Separators may not be mixed, since that would be decimal commas between spaces. */
        has_separators = *count == 1 ? is_separated : has_separators;
        if (next == end || is_separated != has_separators)
            return refuse_item(*next ? at : next, *count - (*next != 0), err);
        at = next;
    }
}

akin_status cli_check_finite(const double *values, size_t count, akin_error *err) {
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return akin_fail(err, AKIN_INVALID, "it has %s, but values must be finite",
                             isnan(values[i]) ? "a NaN" : "an infinity");
    return AKIN_OK;
}
