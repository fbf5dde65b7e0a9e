#include "client/cli/formats/numbers.h"

#include "protocol/common.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"
#define DIGITS "0123456789"
#define MINUS_SIGN "\xE2\x88\x92"

const char *cli_scan_number(const char *text, bool decimal_comma, double *out) {
    char copy[400], *end;
    bool has_minus_sign = strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN)) == 0;
    text += has_minus_sign ? strlen(MINUS_SIGN) : 0;
    size_t length = strspn(text, decimal_comma ? DIGITS "+-.,eE" : DIGITS "+-.eE");
    if (isspace((unsigned char)*text) || (length && tolower((unsigned char)text[length]) == 'x'))
        return NULL;
    const char *read = text, *comma = memchr(text, ',', length);
    if (comma && length < sizeof copy) {
        *(char *)mempcpy(copy, text, length) = 0;
        copy[comma - text] = '.';
        read = copy;
    }
    *out = has_minus_sign ? -strtod(read, &end) : strtod(read, &end);
    return end == read ? NULL : text + (end - read);
}

bool cli_is_number(const char *text, bool decimal_comma, double *out) {
    const char *end = cli_scan_number(text + strspn(text, SPACE), decimal_comma, out);
    return end && !end[strspn(end, SPACE)];
}

bool cli_is_plain_integer(const char *text, int64_t *out) {
    const char *digits = text + (*text == '-');
    if (!*digits || digits[strspn(digits, DIGITS)] || (*digits == '0' && text[1]))
        return false;
    errno = 0;
    *out = strtoll(text, NULL, 10);
    return errno == 0;
}

/* Such as "array(" or "np.float32(". */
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
    char separator = strchr(at, ';') ? ';' : ',';
    bool has_separators = false;
    at += call + depth;
    for (*count = 0;;) {
        double value;
        at += strspn(at, SPACE);
        const char *end = scan_item(at, separator == ';', &value),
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
        /* A mixture would be decimal commas between spaces. */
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
