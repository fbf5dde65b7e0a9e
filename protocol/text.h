/* Checks and formats text that goes to a peer, a log or a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool akin_text_is_utf8(const char *text, size_t length);

/* Overwrites control characters and broken UTF-8 with '?', so that quoted input can neither forge
 * a log line nor drive a terminal. */
void akin_text_defuse(char *text);

/* "1.5 GiB". Returned by value: printf("%s", akin_text_bytes(n).text). */
typedef struct {
    char text[24];
} akin_bytes_text;
akin_bytes_text akin_text_bytes(size_t bytes);

/* Returns the place of `word` among choices such as "auto, ptx", or -1. */
int akin_text_choice(const char *choices, const char *word, bool ignores_case);
