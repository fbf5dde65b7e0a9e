#include "client/cli/read/lines.h"

#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define LONGEST_LINE (64 * AKIN_MIB)

akin_status cli_locate_error(const char *file, size_t line, akin_error *err) {
    return akin_fail(err, err->status, "%s, line %zu: %s", file, line, err->message);
}

akin_status cli_refuse_row(const char *file, size_t line, akin_error *err) {
    return akin_fail(err, err->status, "%s, line %zu: %s; if it is no row, give --skip-lines %zu",
                     file, line, err->message, line);
}

akin_status cli_lines_locate_error(const cli_lines *lines, akin_error *err) {
    return cli_locate_error(lines->source->name, lines->number, err);
}

bool cli_lines_are_skipped(const char *ranges, size_t line) {
    for (char *end; ranges; ranges = *end ? end + 1 : NULL) {
        size_t first = strtoull(ranges, &end, 10);
        size_t last = *end == '-' ? strtoull(end + 1, &end, 10) : first;
        if (line >= first && line <= last)
            return true;
    }
    return false;
}

akin_status cli_lines_extend(cli_lines *lines, cli_head piece, akin_error *err) {
    size_t needed = lines->length + piece.length + 1;
    if (needed > LONGEST_LINE)
        return akin_fail(
            err, AKIN_LIMIT,
            "it has over 64 MiB; give each row a line of its own, and close each quote");
    if (memchr(piece.bytes, 0, piece.length))
        return akin_fail(err, AKIN_INVALID,
                         "it has a NUL byte, as binary files and UTF-16 do; save it as UTF-8");
    if (!lines->text || needed > lines->capacity) {
        char *grown = realloc(lines->text, 2 * needed);
        if (!grown)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for it");
        lines->text = grown;
        lines->capacity = 2 * needed;
    }
    memcpy(lines->text + lines->length, piece.bytes, piece.length);
    lines->length += piece.length;
    lines->text[lines->length] = 0;
    return AKIN_OK;
}

akin_status cli_lines_append(cli_lines *lines, bool *got, akin_error *err) {
    const size_t start = lines->length, mark = strlen(BYTE_ORDER_MARK);
    char last = 0;
    for (cli_head piece; last != '\n'; last = piece.bytes[piece.length - 1]) {
        AKIN_TRY(cli_source_peek(lines->source, 1, &piece, err));
        if (!piece.length || (last == '\r' && *piece.bytes != '\n'))
            break;
        piece.length = akin_min(piece.length, strcspn(piece.bytes, "\r\n") + 1);
        AKIN_TRY(cli_lines_extend(lines, piece, err));
        cli_source_skip(lines->source, piece.length);
    }
    *got = lines->length > start;
    lines->number += *got;
    lines->lacks_break = last != '\n' && last != '\r';
    /* Files that were joined have a byte-order mark at the start of each. */
    if (*got && !start && strncmp(lines->text, BYTE_ORDER_MARK, mark) == 0) {
        lines->length -= mark;
        memmove(lines->text, lines->text + mark, lines->length + 1);
    }
    return AKIN_OK;
}

akin_status cli_lines_next(cli_lines *lines, bool *got, akin_error *err) {
    do {
        lines->length = 0;
        if (cli_lines_append(lines, got, err) != AKIN_OK)
            return cli_locate_error(lines->source->name, lines->number + 1, err);
        while (lines->length && strchr("\r\n", lines->text[lines->length - 1]))
            lines->text[--lines->length] = 0;
    } while (*got && (strspn(lines->text, " \t") == lines->length ||
                      cli_lines_are_skipped(lines->skip_lines, lines->number)));
    return AKIN_OK;
}
