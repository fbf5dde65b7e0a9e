/* Reads the lines of a text file that are not blank, without a byte-order mark or their line
 * breaks. */
#pragma once

#include "client/cli/read/source.h"

typedef struct {
    cli_source *source;
    char *text; /* The current line. The caller frees it in the end. */
    size_t length, capacity;
    size_t number;          /* The current line's number, from 1. */
    const char *skip_lines; /* Lines to leave out, such as "1-3,7", or NULL. */
    bool lacks_break;       /* The file ends within the current line. */
} cli_lines;

akin_status cli_lines_next(cli_lines *lines, bool *got, akin_error *err);
/* Adds the file's next line to the current one, with its break: LF, CRLF or CR. */
akin_status cli_lines_append(cli_lines *lines, bool *got, akin_error *err);
bool cli_lines_are_skipped(const char *ranges, size_t line);
akin_status cli_lines_extend(cli_lines *lines, cli_head piece, akin_error *err);
/* Puts the file's name and the line's number before the message in *err. */
akin_status cli_locate_error(const char *file, size_t line, akin_error *err);
akin_status cli_lines_locate_error(const cli_lines *lines, akin_error *err);
/* Like cli_locate_error, and names the option that would leave the line out. */
akin_status cli_refuse_row(const char *file, size_t line, akin_error *err);
