#include "client/cli/formats/id_pairs.h"

#include "client/cli/formats/csv_text.h"

#include <ctype.h>
#include <string.h>

#define DELIMITERS ",\t;" /* Each only where there is none of those before it. */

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

static char delimiter_of(const char *line) {
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        bool is_quoted = false;
        for (const char *at = line; *at; at++) {
            is_quoted ^= *at == '"' && *line == '"';
            if (*at == *delimiter && !is_quoted)
                return *delimiter;
        }
    }
    return ',';
}

static akin_status split(const cli_id_pairs *self, const char *ids[2], akin_error *err) {
    const char delimiter[] = {self->delimiter, 0};
    char *line = self->lines.text;
    for (size_t i = 0; i < 2; i++) {
        char *end = line + strcspn(line, delimiter);
        char *next = *line == '"' ? unquote(line, &end) : end;
        if (!next)
            return akin_fail(err, AKIN_INVALID, "a quote is not closed");
        bool goes_on = *next == *delimiter;
        if (end == line || !(i == 0 || self->has_scores ? goes_on : !next[strspn(next, delimiter)]))
            return akin_fail(
                err, AKIN_INVALID,
                "it must have two ids with a comma between them, and quotes around an id "
                "that has a comma; lines end in LF or CRLF");
        *end = 0;
        ids[i] = self->has_scores ? cli_csv_without_apostrophe(line) : line;
        line = next + 1;
    }
    return AKIN_OK;
}

static bool has_an_integer(const char *line) {
    for (const char *at = line; *at; at += *at != 0) {
        at += strspn(at, " \"+-");
        if (isdigit((unsigned char)*at))
            return true;
        at += strcspn(at, DELIMITERS);
    }
    return false;
}

static bool is_above_the_pairs(cli_id_pairs *self) {
    const char *line = self->lines.text;
    bool is_own_header = strncmp(line, "a,b,score", 9) == 0 && (!line[9] || line[9] == ',');
    bool is_above = self->has_header || is_own_header;
    self->has_scores |= is_own_header;
    self->has_header = false;
    return is_above || (self->are_integers && !has_an_integer(line));
}

/* A spreadsheet writes a blank row as its delimiters. */
static bool is_blank(const cli_lines *lines) {
    return strspn(lines->text, ",") == lines->length || strspn(lines->text, ";") == lines->length;
}

akin_status cli_id_pairs_next(cli_id_pairs *pairs, const char *ids[2], bool *got, akin_error *err) {
    cli_lines *lines = &pairs->lines;
    const bool expects_header = pairs->has_header;
    size_t passed = 0;
    for (;;) {
        AKIN_TRY(cli_lines_next(lines, got, err));
        if (!*got)
            break;
        if (is_blank(lines))
            continue;
        if (pairs->delimiter || !is_above_the_pairs(pairs))
            break;
        passed++;
    }
    if (!*got)
        return passed > (expects_header || pairs->has_scores)
                   ? akin_fail(err, AKIN_INVALID,
                               "%s has no line of integer ids, as the collection has",
                               lines->source->name)
                   : AKIN_OK;
    if (!pairs->delimiter)
        pairs->delimiter = delimiter_of(lines->text);
    return split(pairs, ids, err) == AKIN_OK ? AKIN_OK : cli_lines_blame(lines, err);
}
