/* Dates and times, as people and spreadsheets write them. */
#include "client/cli/formats/numbers.h"

#include "protocol/common.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

enum { LONGEST_DATE = 40, ANY = CLI_ANY_ORDER };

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
    {"%d/%b/%Y", ANY},     {"%Y-%b-%d", ANY},      {"%Y年%m月%d日", ANY},
};

/* Reads the time of day. *rest takes what follows: a fraction of a second, and a zone. */
static bool read_time(const char *text, struct tm *time, char *rest, size_t room) {
    static const char *const formats[] = {" %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M"};
    const char *at = NULL;
    for (size_t i = 0; !at && i < AKIN_COUNT(formats); i++)
        at = strptime(text + (*text == 'T' || *text == ','), formats[i], time);
    const size_t fraction = at && *at == '.' ? 1 + strspn(at + 1, DIGITS) : 0;
    const char *zone = at ? at + fraction + strspn(at + fraction, " ") : "?";
    zone = strcmp(zone, "UTC") == 0 || strcmp(zone, "GMT") == 0 ? "Z" : zone;
    const char *end = *zone ? strptime(zone, "%z", &(struct tm){0}) : zone;
    return end && !*end && snprintf(rest, room, "%.*s%s", (int)fraction, at, zone) >= 0;
}

static bool read_as(const char *text, const char *format, char *iso, size_t room) {
    struct tm date = {0}, time = {0};
    char zone[LONGEST_DATE] = "";
    const char *rest = strptime(text, format, &date);
    const int day = date.tm_mday;
    /* With a short year, text as short as 1.2.10 is rather a version. timegm moves 31 February. */
    if (!rest || date.tm_year < 1000 - 1900 ||
        (strchr(format, 'y') && rest - text < 8 && !strchr(format, '/')) ||
        (day > 28 && (timegm(&date), date.tm_mday != day)) ||
        (*rest && !read_time(rest, &time, zone, sizeof zone)))
        return false;
    if (format == spellings->format && rest - text == 10 &&
        (!*rest || (strlen(rest) > 5 && rest[3] == ':' && !strpbrk(rest + 1, " MTm"))))
        return memcpy(iso, text, strlen(text) + 1);
    size_t length = strftime(iso, room, "%F", &date);
    length += *rest ? strftime(iso + length, room - length, "T%T", &time) : 0;
    return snprintf(iso + length, room - length, "%s", zone) >= 0;
}

/* Most text fails this test, which is far quicker than the spellings. */
static bool may_be_a_date(const char *text) {
    const size_t length = strnlen(text, LONGEST_DATE + 1);
    const char *number = length >= 6 && length <= LONGEST_DATE ? strpbrk(text, DIGITS) : NULL;
    const size_t digits = number ? strspn(number, DIGITS) : 0;
    return digits && digits <= 4 && strchr("./-, 年", number[digits]) &&
           strpbrk(number + digits, DIGITS) && (number == text || number[-1] == ' ');
}

cli_date cli_read_date(const char *text, unsigned orders) {
    cli_date date = {0};
    char iso[sizeof date.iso];
    const size_t count = may_be_a_date(text) ? AKIN_COUNT(spellings) : 0;
    for (size_t i = 0; i < count && date.orders != orders; i++) {
        if (!(spellings[i].orders & orders) || !read_as(text, spellings[i].format, iso, sizeof iso))
            continue;
        date.is_ambiguous |= date.orders && strcmp(iso, date.iso) != 0;
        date.has_short_year = strchr(spellings[i].format, 'y') != NULL;
        date.orders |= spellings[i].orders & orders;
        memcpy(date.iso, iso, sizeof iso);
    }
    return date;
}
