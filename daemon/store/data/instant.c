/* The parser is written out because strptime reads no fractions and accepts dates that do not
 * exist. */
#include "daemon/store/data/instant.h"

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
