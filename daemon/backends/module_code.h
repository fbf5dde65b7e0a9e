/* The code of an operator's module, as back ends check, compile and load it. */
#pragma once

#include <stddef.h>

enum { AKIN_MOST_ARGUMENTS = 24 };

typedef struct {
    char entry[200];
    size_t count;
    size_t sizes[AKIN_MOST_ARGUMENTS]; /* In bytes. */
    enum { AKIN_ANY_BITS, AKIN_WHOLE, AKIN_FLOATING } kinds[AKIN_MOST_ARGUMENTS];
} akin_signature;

typedef struct {
    char *bytes; /* From malloc, with a NUL after them. */
    size_t size;
} akin_blob;

typedef struct {
    char text[4096];
} akin_build_log;
