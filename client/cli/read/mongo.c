#include "client/cli/read/mongo.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool take(akin_json *json, const char *token) {
    const bool is_next = akin_json_peek(json) && strncmp(json->at, token, strlen(token)) == 0;
    json->at += is_next ? strlen(token) : 0;
    return is_next;
}

bool cli_is_mongo_number(akin_json value) {
    return take(&value, "{") && take(&value, "\"$number");
}

/* Dates before 1970, and all those of older tools, are milliseconds since that year. */
static bool read_milliseconds(akin_json *json, char *iso, size_t room) {
    const bool is_wrapped =
        take(json, "{") && take(json, "\"$numberLong\"") && take(json, ":") && take(json, "\"");
    akin_json_number number;
    struct tm time;
    if (akin_json_read_number(json, &number, NULL) != AKIN_OK || !number.fits ||
        (is_wrapped && !(take(json, "\"") && take(json, "}"))))
        return false;
    const int fraction = (int)(number.integer % 1000);
    const time_t seconds = number.integer / 1000 - (fraction < 0);
    if (!gmtime_r(&seconds, &time) || time.tm_year < -1900 || time.tm_year > 9999 - 1900)
        return false;
    const size_t length = strftime(iso, room, "\"%04Y-%m-%dT%T", &time);
    return snprintf(iso + length, room - length, ".%03dZ\"", (fraction + 1000) % 1000) > 0;
}

/* Returns where the date ends, or NULL if the object is no date. */
static const char *put_date(akin_json json, FILE *out) {
    char iso[48] = "";
    if (!take(&json, "{") || !take(&json, "\"$date\"") || !take(&json, ":"))
        return NULL;
    const bool is_text = akin_json_peek(&json) == '"';
    const char *start = json.at;
    if (is_text ? akin_json_copy(&json, NULL, NULL, NULL) != AKIN_OK
                : !read_milliseconds(&json, iso, sizeof iso))
        return NULL;
    const int length = is_text ? (int)(json.at - start) : 0;
    if (!take(&json, "}"))
        return NULL;
    fprintf(out, "%.*s%s", length, start, iso);
    return json.at;
}

char *cli_copy_with_iso_dates(const char *object) {
    if (!strstr(object, "\"$date\""))
        return strdup(object);
    char *copy = NULL;
    size_t length;
    FILE *out = open_memstream(&copy, &length);
    if (!out)
        return NULL;
    for (const char *at = object; *at;) {
        const char *date_end = *at == '{' && at > object ? put_date((akin_json){at}, out) : NULL;
        akin_json next = {at};
        if (*at != '"' || akin_json_skip(&next, NULL) != AKIN_OK)
            next.at = at + 1;
        if (!date_end)
            fwrite(at, 1, (size_t)(next.at - at), out);
        at = date_end ? date_end : next.at;
    }
    const bool has_failed = ferror(out);
    if (fclose(out) == 0 && !has_failed)
        return copy;
    free(copy);
    return NULL;
}
