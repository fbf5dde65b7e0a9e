/* Formats values for people and as JSON, such that no stored text can drive a terminal. Text is
 * returned by value, as in printf("%s", cli_count(n).text). `before` is printed first. */
#pragma once

#include "protocol/fields.h"
#include "protocol/ids.h"

#include <stdio.h>

typedef struct {
    char text[32];
} cli_number;

typedef struct {
    char text[512];
} cli_text;

/* Returns the shortest text that reads back as the same float32. */
cli_number cli_score(float score);
/* Returns text such as "1,000,000". */
cli_number cli_count(size_t count);

static inline const char *cli_plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* Returns the text with its control characters replaced, and cut if it is very long. */
cli_text cli_safe(const char *text);
/* Each returns an entry of a map, or "" or 0 if it is missing. */
cli_text cli_text_of(const akin_value *map, const char *key);
size_t cli_size_of(const akin_value *map, const char *key);
bool cli_flag_of(const akin_value *map, const char *key);

/* An id is the string, or the integer if the string is NULL. */
typedef struct {
    const char *string;
    int64_t integer;
} cli_id;

akin_id_kind cli_id_kind_of(const akin_value *collection);
/* Returns what a table calls scores by that metric, or by the collection's own. */
const char *cli_score_name(const akin_value *collection, akin_metric metric);
cli_id cli_id_at(const akin_ids *ids, size_t index);
cli_id cli_id_of_record(const akin_records *records, size_t row);
cli_text cli_id_text(cli_id id);
void cli_json_id(FILE *stream, const char *before, cli_id id);

/* Opens a command's report on standard output: {"name": "docs" */
void cli_json_report_begin(const char *name);
/* Prints a whole report, whose other members the format gives. */
__attribute__((format(printf, 2, 3))) void cli_json_report(const char *name, const char *format,
                                                           ...);
void cli_json_text(FILE *stream, const char *text);
void cli_json_line(FILE *stream, const akin_value *value);

/* Returns the fields of a collection's description, which may be NULL. */
akin_field_list cli_fields_of(const akin_value *collection);

/* Says on standard error that an id names no row. */
void cli_report_skipped(cli_id id);
