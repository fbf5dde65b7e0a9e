#include "client/cli/read/csv_text.h"

#include <stdbool.h>
#include <string.h>

static bool needs_apostrophe(const char *text) {
    text += strspn(text, "' \n");
    return *text && strchr("=+-@\t\r", *text);
}

void cli_csv_put_text(FILE *stream, const char *text) {
    fputs(needs_apostrophe(text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', stream);
        putc_unlocked(*text, stream);
    }
    putc_unlocked('"', stream);
}

const char *cli_csv_without_apostrophe(const char *text) {
    return text + (*text == '\'' && needs_apostrophe(text));
}
