/* The parser is written out because strptime reads no fractions and accepts dates that do not
 * exist. */
#include "daemon/store/data/instant.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { DAY = 24 * 60 * 60 };

/* Longer text never counts as a time, so that parsing is always quick. */
enum { MAX_TEXT_BYTES = 4096 };

typedef struct {
    const uint8_t *at, *end;
} scanner;

static bool take(scanner *s, uint8_t wanted) {
    bool found = s->at < s->end && *s->at == wanted;
    s->at += found;
    return found;
}

static bool is_at_digit(const scanner *s) {
    return s->at < s->end && *s->at >= '0' && *s->at <= '9';
}

static bool take_number(scanner *s, int digits, int most, int *out) {
    for (*out = 0; digits && is_at_digit(s); digits--)
        *out = 10 * *out + (*s->at++ - '0');
    return digits == 0 && *out <= most;
}

/* Days are counted from the start of the year 0000, in the Gregorian calendar. */
static bool take_date(scanner *s, int64_t *days) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int year, month, day;
    if (!take_number(s, 4, 9999, &year))
        return false;
    bool dashes = take(s, '-');
    if (!take_number(s, 2, 12, &month) || take(s, '-') != dashes || !take_number(s, 2, 31, &day))
        return false;
    bool leaps = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (!month || !day || day > before[month] - before[month - 1] + (leaps && month == 2))
        return false;
    int earlier_leaps = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    *days = 365 * year + earlier_leaps + before[month - 1] + (leaps && month > 2) + day - 1;
    return dashes || s->at < s->end; /* Eight digits alone are a number. */
}

/* Reads hours, optional minutes and optional seconds. Returns how many of the three it found, or 0
 * if they are invalid. A leap second counts as the second after it. */
static int take_clock(scanner *s, int *seconds) {
    static const int most[] = {24, 59, 60}, unit[] = {3600, 60, 1};
    int parts = 0;
    *seconds = 0;
    do {
        int number;
        if (!take_number(s, 2, most[parts], &number))
            return 0;
        *seconds += number * unit[parts++];
    } while (parts < 3 && (take(s, ':') || is_at_digit(s)));
    return *seconds <= DAY ? parts : 0;
}

static bool take_fraction(scanner *s, uint32_t *nanoseconds) {
    if (!take(s, '.') && !take(s, ','))
        return true;
    const uint8_t *start = s->at;
    for (uint32_t unit = 100000000; is_at_digit(s); unit /= 10)
        *nanoseconds += unit * (uint32_t)(*s->at++ - '0');
    return s->at > start;
}

static bool take_zone(scanner *s, int *seconds_east) {
    if (s->at == s->end)
        return true;
    take(s, ' ');
    if (take(s, 'U'))
        return take(s, 'T') && take(s, 'C');
    if (take(s, 'Z') || take(s, 'z'))
        return true;
    bool is_west = take(s, '-');
    if ((!is_west && !take(s, '+')) || !take_clock(s, seconds_east) || *seconds_east == DAY)
        return false;
    *seconds_east *= is_west ? -1 : 1;
    return true;
}

static bool take_time(scanner *s, akin_instant *instant) {
    /* After a space, only a colon tells a time of day from any other number. */
    bool begins =
        take(s, 'T') || take(s, 't') || (take(s, ' ') && s->end - s->at > 2 && s->at[2] == ':');
    int seconds, zone = 0, parts = begins ? take_clock(s, &seconds) : 0;
    if (!parts || (parts == 3 && !take_fraction(s, &instant->nanoseconds)) || !take_zone(s, &zone))
        return false;
    instant->seconds += seconds - zone;
    return s->at == s->end;
}

bool akin_instant_parse(const uint8_t *text, size_t size, akin_instant *out) {
    scanner s = {text, text + size};
    int64_t days;
    if (size > MAX_TEXT_BYTES || !take_date(&s, &days))
        return false;
    *out = (akin_instant){.seconds = days * DAY};
    return s.at == s.end || take_time(&s, out);
}

/* Returns whether the word is one of the names, or its first three letters or more. */
static bool is_among(const char *word, size_t size, const char *const *names) {
    for (; size >= 3 && *names; names++)
        if ((*word | ' ') == **names && (word[1] | ' ') == (*names)[1] &&
            strncasecmp(word, *names, size) == 0)
            return true;
    return false;
}

/* Reads a number or a word, and returns the letter by which akin_resembles_date knows it. */
static char take_part(scanner *s) {
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    const uint8_t *start = s->at;
    int number;
    take_number(s, 8, 0, &number);
    const size_t digits = (size_t)(s->at - start);
    if (digits == 8 || digits == 6) {
        const int month = (digits == 8 ? number / 100 : number) % 100;
        return *start <= '2' && month >= 1 && month <= 12 ? 'D' : 'x';
    }
    if (digits)
        return (char)(digits == 4 ? 'Y' : digits > 2 ? 'x' : number && number <= 31 ? 'n' : 'y');
    while (s->at < s->end && isalpha(*s->at))
        s->at++;
    const char *word = (const char *)start;
    const size_t size = (size_t)(s->at - start);
    s->at += !size;
    if (!size || (size == 2 && strchr("snrtod", *word)) || is_among(word, size, weekdays))
        return 0; /* Marks, weekdays, and such as "th" and "of" tell nothing. */
    return is_among(word, size, months) || (size == 1 && strchr("WQ", *word)) ? 'M' : 'x';
}

bool akin_begins_iso_time(const uint8_t *text, size_t size) {
    static const char form[] = "0000-00-00T";
    uint8_t date[] = "0000-01-01";
    size_t same = 0;
    while (same < size && form[same] && (isdigit(text[same]) ? '0' : text[same]) == form[same])
        same++;
    memcpy(date, text, same < sizeof date ? same : sizeof date - 1);
    return (same == strlen("0000") || same >= strlen("0000-00")) && same != strlen("0000-00-0") &&
           (same == size || (same > strlen("0000") && text[same] >= '~')) &&
           akin_instant_parse(date, sizeof date - 1, &(akin_instant){0});
}

bool akin_sorts_among_times(const uint8_t *text, size_t size) {
    size_t digits = 0;
    while (digits < size && digits < strlen("0000") && isdigit(text[digits]))
        digits++;
    return digits == size ||
           (digits == strlen("0000") &&
            (text[digits] >= '~' || (text[digits] == '-' && digits + 1 == size))) ||
           akin_begins_iso_time(text, size) || akin_instant_parse(text, size, &(akin_instant){0});
}

/* The first three parts decide. Y is a year and y one of two digits, n may be a day or a month, M
 * names a month, week or quarter, D is such as 20240501, and x is anything else. */
bool akin_resembles_date(const uint8_t *text, size_t size) {
    static const char *const forms[] = {"D*",         "Y[nMy]",        "[nM]Y",
                                        "Y[nMy][ny]", "[nM][nM][Yny]", "nxY"};
    enum { LONGEST_DATE = 80 };
    char parts[4] = "";
    scanner s = {text, text + (size <= LONGEST_DATE ? size : 0)};
    for (size_t count = 0; count < 3 && s.at < s.end && *parts != 'x';)
        count += (parts[count] = take_part(&s)) != 0;
    for (size_t i = 0; *parts && *parts != 'x' && i < sizeof forms / sizeof *forms; i++)
        if (fnmatch(forms[i], parts, 0) == 0)
            return !akin_begins_iso_time(text, size);
    return false;
}
