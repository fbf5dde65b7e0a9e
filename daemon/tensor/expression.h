/* The integer arithmetic of manifests: + - * / %, comparisons, brackets, and the functions min, max
 * and up, which is division rounded up. */
#pragma once

#include "protocol/error.h"

enum { AKIN_MOST_NAMES = 80 };

typedef struct {
    const char *text;
    size_t length;
} akin_word;

typedef struct {
    size_t count;
    struct {
        akin_word name;
        int64_t value;
    } of[AKIN_MOST_NAMES];
} akin_names;

/* The name that the text begins with; its length is 0 if there is none. */
akin_word akin_leading_name(const char *text);
/* Returns AKIN_MOST_NAMES if the name is not there. */
size_t akin_names_find(const akin_names *names, akin_word name);
void akin_names_add(akin_names *names, akin_word name, int64_t value);

akin_status akin_evaluate(const char *text, const akin_names *names, int64_t *out, akin_error *err);
