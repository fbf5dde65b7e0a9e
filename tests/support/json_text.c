#include "tests/support/json_text.h"

#include "protocol/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void put_piece(FILE *stream, const char *piece, int times) {
    for (int i = 0; i < times; i++) {
        for (const char *at = piece; *at; at++) {
            if (*at == '#')
                fprintf(stream, "%d", i);
            else
                putc_unlocked(*at == '\'' ? '"' : *at, stream);
        }
    }
}

const char *test_repeat(const char *piece, ...) {
    static char *texts[8];
    static size_t calls;
    char **text = &texts[calls++ % AKIN_COUNT(texts)];
    size_t size;
    free(*text);
    FILE *stream = open_memstream(text, &size);
    va_list rest;
    va_start(rest, piece);
    for (; piece; piece = va_arg(rest, const char *))
        put_piece(stream, piece, va_arg(rest, int));
    va_end(rest);
    fclose(stream);
    return *text;
}
