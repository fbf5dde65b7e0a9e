#include "client/cli/formats/lines.h"

#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define LONGEST_LINE (64 * AKIN_MIB)

akin_status cli_lines_blame(const cli_lines *lines, akin_error *err) {
    return akin_fail(err, err->status, "%s, line %zu: %s", lines->source->name, lines->number,
                     err->message);
}

akin_status cli_lines_extend(cli_lines *lines, cli_head piece, akin_error *err) {
    size_t needed = lines->length + piece.length + 1;
    if (needed > LONGEST_LINE)
        return akin_fail(err, AKIN_LIMIT, "it has over 64 MiB; give each row a line of its own");
    if (memchr(piece.bytes, 0, piece.length))
        return akin_fail(err, AKIN_INVALID,
                         "it has a NUL byte, as binary files do; save it as text");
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

static akin_status read_line(cli_lines *lines, bool *got, akin_error *err) {
    lines->length = 0;
    lines->number++;
    do {
        cli_head piece;
        AKIN_TRY(cli_source_read_up_to(lines->source, '\n', &piece, err));
        if (piece.length == 0)
            break;
        if (cli_lines_extend(lines, piece, err) != AKIN_OK)
            return cli_lines_blame(lines, err);
    } while (lines->text[lines->length - 1] != '\n');
    *got = lines->length > 0;
    return AKIN_OK;
}

/* Files that were joined have a mark at the start of each. */
static void trim(cli_lines *lines) {
    char *text = lines->text;
    while (lines->length && strchr("\r\n", text[lines->length - 1]))
        text[--lines->length] = 0;
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (strncmp(text, BYTE_ORDER_MARK, mark) == 0) {
        lines->length -= mark;
        memmove(text, text + mark, lines->length + 1);
    }
}

akin_status cli_lines_next(cli_lines *lines, bool *got, akin_error *err) {
    do {
        AKIN_TRY(read_line(lines, got, err));
        if (*got)
            trim(lines);
    } while (*got && strspn(lines->text, " \t") == lines->length);
    return AKIN_OK;
}
