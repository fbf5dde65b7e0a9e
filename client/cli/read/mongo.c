/* What mongoexport writes for values that JSON lacks: MongoDB's Extended JSON. */
#include "client/cli/read/json_row.h"
#include "client/cli/read/numbers.h"

bool cli_is_mongo_number(akin_json value) {
    return akin_json_peek(&value) == '{' && (value.at++, akin_json_peek(&value)) &&
           strncmp(value.at, "\"$number", strlen("\"$number")) == 0;
}

/* Dates before 1970, and all those of older tools, are milliseconds since that year. */
static bool read_milliseconds(json_t *date, char *iso, size_t room) {
    const char *digits = json_string_value(json_object_get(date, "$numberLong"));
    int64_t count = json_integer_value(date);
    if (!json_is_integer(date) && !(digits && cli_is_plain_integer(digits, &count)))
        return false;
    const int fraction = (int)(count % 1000);
    const time_t seconds = count / 1000 - (fraction < 0);
    struct tm time;
    if (!gmtime_r(&seconds, &time) || time.tm_year < -1900 || time.tm_year > 9999 - 1900)
        return false;
    const size_t length = strftime(iso, room, "%04Y-%m-%dT%T", &time);
    return snprintf(iso + length, room - length, ".%03dZ", (fraction + 1000) % 1000) > 0;
}

/* Returns a new reference to the value or to its ISO text, or NULL without memory. */
static json_t *with_iso_dates(json_t *value, bool is_the_row) {
    json_t *date =
        json_object_size(value) == 1 && !is_the_row ? json_object_get(value, "$date") : NULL;
    char iso[48];
    if (json_is_string(date) || read_milliseconds(date, iso, sizeof iso))
        return json_is_string(date) ? json_incref(date) : json_string(iso);
    int failed = 0;
    for (size_t i = 0; i < json_array_size(value); i++)
        failed |= json_array_set_new(value, i, with_iso_dates(json_array_get(value, i), false));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        failed |=
            json_object_iter_set_new(value, at, with_iso_dates(json_object_iter_value(at), false));
    return failed ? NULL : json_incref(value);
}

akin_status cli_copy_with_iso_dates(const char *object, char **out, akin_error *err) {
    json_t *row;
    AKIN_TRY(akin_json_parse(&(akin_json){object}, &row, err));
    json_t *converted = with_iso_dates(row, true);
    *out = json_dumps(converted, JSON_COMPACT);
    json_decref(converted);
    json_decref(row);
    return *out ? AKIN_OK : cli_no_memory("it", err);
}
