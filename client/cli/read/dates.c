/* Parses dates and times, as people and spreadsheets write them. */
#include "client/cli/read/numbers.h"

#include "protocol/common.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum { ANY = CLI_ANY_ORDER };

static const struct {
    const char *format;
    unsigned orders;
} spellings[] = {
    {"%Y-%m-%d", ANY},     {"%Y/%m/%d", ANY},      {"%Y.%m.%d", ANY},     {"%d %b %Y", ANY},
    {"%d. %b %Y", ANY},    {"%d-%b-%Y", ANY},      {"%b %d, %Y", ANY},    {"%b %d %Y", ANY},
    {"%a, %d %b %Y", ANY}, {"%a, %b %d, %Y", ANY}, {"%d/%m/%Y", CLI_DMY}, {"%m/%d/%Y", CLI_MDY},
    {"%d.%m.%Y", CLI_DMY}, {"%m.%d.%Y", CLI_MDY},  {"%d-%m-%Y", CLI_DMY}, {"%m-%d-%Y", CLI_MDY},
    {"%d/%m/%y", CLI_DMY}, {"%m/%d/%y", CLI_MDY},  {"%y/%m/%d", CLI_YMD}, {"%d.%m.%y", CLI_DMY},
    {"%d-%m-%y", CLI_DMY}, {"%m-%d-%y", CLI_MDY},  {"%y-%m-%d", CLI_YMD}, {"%d-%b-%y", CLI_DMY},
    {"%d/%b/%Y", ANY},     {"%Y-%b-%d", ANY},      {"%Y年%m月%d日", ANY}, {"%a %b %d %Y", ANY},
};

/* Recognises names such as CEST, [Asia/Tokyo], (Japan Standard Time), or Go's +04, to which Go may
 * add its monotonic clock. Other words make the cell text. */
static bool is_a_zone_name(const char *text) {
    static const char names[] = "@(?([A-Z])?([A-Z])?([A-Z])?([A-Z])[TZ]|UTC|MSK|WIB|WITA|ChST|"
                                "[a-z]?([a-z])[sd]t|cet|[-+]+([0-9])|[A-Z]+([A-Za-z])/+([! ])|"
                                "[A-Z]* Time)?( m=[-+]+([0-9.]))";
    char name[CLI_LONGEST_DATE + 1];
    text += strspn(text, " ([");
    const size_t length = strcspn(text, ")]");
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    return strlen(text) <= length + 1 && fnmatch(names, name, FNM_EXTMATCH) == 0;
}

/* Writes the offset, if there is one, as ISO 8601 has it. A zone's name alone gives none: CST is in
 * both China and Chicago. */
static bool read_zone(const char *text, char *offset, size_t room, bool *has_name_alone) {
    text += strspn(text, " ");
    const bool is_utc = strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0;
    text += is_utc ? 3 + strspn(text + 3, " ") : 0;
    char padded[CLI_LONGEST_DATE + 2];
    if (is_utc && (*text == '+' || *text == '-') && strspn(text + 1, DIGITS) == 1) {
        snprintf(padded, sizeof padded, "%c0%s", *text, text + 1);
        text = padded;
    }
    const char *end = strptime(text, "%z", &(struct tm){0}), *name = end ? end : text;
    snprintf(offset, room, "%.*s%s", (int)(name - text), text, is_utc && !*text ? "Z" : "");
    *has_name_alone = *name && !end;
    return !*name || is_a_zone_name(name);
}

static bool read_time(const char *text, cli_date *date) {
    static const char *const formats[] = {" %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M"};
    struct tm time = {0};
    char offset[8];
    const char *at = NULL;
    for (size_t i = 0; !at && i < AKIN_COUNT(formats); i++)
        at = strptime(text + (*text == 'T' || *text == ','), formats[i], &time);
    const size_t fraction = at && *at == '.' ? 1 + strspn(at + 1, DIGITS) : 0;
    if (!at || !read_zone(at + fraction, offset, sizeof offset, &date->lacks_offset))
        return false;
    /* 09:00-10:00 CEST is an hour's span, and has no offset. */
    date->lacks_offset |= *at == '-' && strchr(text, ':') + 3 == at && strchr(at, ' ');
    size_t length = strlen(date->iso);
    length += strftime(date->iso + length, sizeof date->iso - length, "T%T", &time);
    snprintf(date->iso + length, sizeof date->iso - length, "%.*s%s", (int)fraction, at, offset);
    return true;
}

static bool read_as(const char *text, const char *format, cli_date *out) {
    struct tm date = {0};
    const char *rest = strptime(text, format, &date);
    const int day = date.tm_mday;
    /* With a short year, text as short as 1.2.10 is more likely a version. timegm changes a day
     * that does not exist, such as 31 February. */
    if (!rest || date.tm_year < 1000 - 1900 ||
        (strchr(format, 'y') && rest - text < 8 && !strchr(format, '/')) ||
        (day > 28 && (timegm(&date), date.tm_mday != day)))
        return false;
    out->lacks_offset = false;
    strftime(out->iso, sizeof out->iso, "%F", &date);
    if (*rest && !read_time(rest, out))
        return false;
    if (format == spellings->format && rest - text == 10 && strlen(rest) > 5 && rest[3] == ':' &&
        !rest[1 + strspn(rest + 1, DIGITS ":.+-Z")])
        memcpy(out->iso, text, strlen(text) + 1);
    return true;
}

/* The date command and Java put the year last: Wed May 1 09:00:00 UTC 2024. */
static const char *with_year_before_time(const char *text, char *moved, size_t room) {
    const char *time = strptime(text, "%a %b %d", &(struct tm){0}), *year = strrchr(text, ' ');
    if (!time || !year || year < time || fnmatch(" *[0-9]:* [12][0-9][0-9][0-9]", time, 0) != 0)
        return text;
    snprintf(moved, room, "%.*s%s%.*s", (int)(time - text), text, year, (int)(year - time), time);
    return moved;
}

/* Most text fails this test, which is far quicker than trying each spelling of a date. */
static bool may_be_a_date(const char *text) {
    const size_t length = strnlen(text, CLI_LONGEST_DATE + 1);
    const char *number = length >= 6 && length <= CLI_LONGEST_DATE ? strpbrk(text, DIGITS) : NULL;
    const size_t digits = number ? strspn(number, DIGITS) : 0;
    return digits && digits <= 4 && strchr("./-, 年", number[digits]) &&
           strpbrk(number + digits, DIGITS) && (number == text || number[-1] == ' ');
}

cli_date cli_read_date(const char *text, unsigned orders) {
    cli_date date = {0}, reading;
    char moved[CLI_LONGEST_DATE + 1];
    if (!may_be_a_date(text))
        return date;
    text = isalpha((unsigned char)*text) ? with_year_before_time(text, moved, sizeof moved) : text;
    for (size_t i = 0; i < AKIN_COUNT(spellings) && date.orders != orders; i++) {
        if (!(spellings[i].orders & orders) || !read_as(text, spellings[i].format, &reading))
            continue;
        reading.is_ambiguous =
            date.is_ambiguous || (date.orders && strcmp(reading.iso, date.iso) != 0);
        reading.has_short_year = strchr(spellings[i].format, 'y') != NULL;
        reading.orders = date.orders | (spellings[i].orders & orders);
        date = reading;
    }
    return date;
}

akin_status cli_check_date_end(cli_line_ends *ends, const char *date, bool lacks_break,
                               akin_error *err) {
    char shape[sizeof ends->date_shape] = "";
    size_t shared = 0;
    for (size_t i = 0; date[i] && i < sizeof shape - 1; i++)
        shape[i] = (char)(isdigit((unsigned char)date[i])   ? '0'
                          : isalpha((unsigned char)date[i]) ? 'a'
                                                            : date[i]);
    if (!ends->lines++)
        memcpy(ends->date_shape, shape, sizeof shape);
    while (shape[shared] && shape[shared] == ends->date_shape[shared])
        shared++;
    if (lacks_break && !shape[shared] && ends->date_shape[shared])
        return akin_fail(err, AKIN_INVALID, CLI_CUT_SHORT, date);
    ends->date_shape[shared] = 0;
    return AKIN_OK;
}
