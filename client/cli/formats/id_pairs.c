#include "client/cli/formats/id_pairs.h"

#include <string.h>

/* Moves the quoted text to the front. Returns what follows its closing quote, or NULL. */
static char *unquote(char *id, char **end) {
    *end = id;
    for (char *at = id + 1; *at; at++) {
        if (*at == '"' && *++at != '"')
            return at;
        *(*end)++ = *at;
    }
    return NULL;
}

akin_status cli_split_pair(char *line, char *ids[2], akin_error *err) {
    for (size_t i = 0; i < 2; i++) {
        char *end = line + strcspn(line, ",");
        char *next = *line == '"' ? unquote(line, &end) : end;
        if (!next)
            return akin_fail(err, AKIN_INVALID, "a quote is not closed");
        if (*next != (i ? 0 : ',') || end == line)
            return akin_fail(
                err, AKIN_INVALID,
                "it must have two ids with a comma between them, and quotes around an id "
                "that has a comma; lines end in LF or CRLF");
        *end = 0;
        ids[i] = line;
        line = next + 1;
    }
    return AKIN_OK;
}
