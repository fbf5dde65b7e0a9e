/* Values as text, for people and as JSON. Nothing from here can drive a terminal.
 * Text is returned by value: printf("%s", cli_count(n).text). */
#pragma once

#include "akin.h"

#include <stdio.h>

typedef struct {
    char text[32];
} cli_number;

typedef struct {
    char text[512];
} cli_text;

/* The shortest text that reads back as the same float32. */
cli_number cli_score(float score);
/* "1,000,000" */
cli_number cli_count(size_t count);

static inline const char *cli_plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* With control characters replaced, and cut if it is very long. */
cli_text cli_safe(const char *text);
/* One entry of a map; "" or 0 if it is missing. */
cli_text cli_text_of(const akin_value *map, const char *key);
size_t cli_size_of(const akin_value *map, const char *key);

void cli_json_text(FILE *stream, const char *text);
void cli_json_line(FILE *stream, const akin_value *value);
