#include "client/cli/read/csv_records.h"

#include <stdlib.h>
#include <string.h>

/* Cells are cut out of the record's lines in place. */
typedef struct {
    cli_csv_records *from;
    cli_csv_record *to;
    size_t at;
    char next; /* The delimiter or line break after the last cell, which a NUL may have replaced. */
    bool has_text;
} parser;

static void note_line(const parser *p, size_t *first) {
    *first = *first ? *first : p->to->line;
}

static akin_status read_quoted(parser *p, akin_error *err) {
    cli_lines *lines = &p->to->lines;
    const size_t start = p->at;
    size_t end = start;
    note_line(p, &p->from->quote_line);
    for (bool got;;) {
        char *text = lines->text;
        size_t length = (size_t)(strchrnul(text + p->at, '"') - text) - p->at;
        memmove(text + end, text + p->at, length);
        end += length;
        p->at += length;
        if (!text[p->at]) {
            note_line(p, &p->from->spanning_line);
            AKIN_TRY(cli_lines_append(lines, &got, err));
            if (!got)
                return akin_fail(err, AKIN_INVALID, "a quote is not closed" CLI_CSV_UNLESS_TEXT);
        } else if (text[++p->at] == '"') {
            text[end++] = text[p->at++];
        } else {
            break;
        }
    }
    lines->text[end] = 0;
    p->has_text |= end > start;
    p->at += strspn(lines->text + p->at, " ");
    p->next = lines->text[p->at];
    if (p->next == p->from->delimiter || strchr("\r\n", p->next))
        return AKIN_OK;
    return akin_fail(
        err, AKIN_INVALID,
        "text follows a closing quote, which is not written twice" CLI_CSV_UNLESS_TEXT);
}

static void read_escapes(const parser *p, char *cell) {
    static const char letters[] = "bfnrtv\\", meanings[] = "\b\f\n\r\t\v\\";
    if (strcmp(cell, "\\N") == 0) {
        note_line(p, &p->from->null_line);
        *cell = 0;
    }
    char *to = cell;
    for (const char *at = cell; *at; at++, to++) {
        const char *letter = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        bool is_undone = letter && p->from->quoting == CLI_QUOTING_BACKSLASH;
        if (letter)
            note_line(p, &p->from->escape_line);
        *to = *(is_undone ? meanings + (letter - letters) : at);
        at += is_undone;
    }
    *to = 0;
}

/* A list of numbers in brackets holds its commas, though it should have been quoted. */
static void read_bare(parser *p) {
    const char stops[] = {p->from->delimiter, '\r', '\n', 0};
    char *cell = p->to->lines.text + p->at, *end = cell;
    if ((*cell == '[' || *cell == '{') && cell[1] != *stops) {
        end += strspn(end, "[{");
        end += strspn(end, "0123456789+-.eE ,;|");
        end = *end == ']' || *end == '}' ? end : cell;
    }
    end += strcspn(end, stops);
    p->next = *end;
    p->at += (size_t)(end - cell);
    while (end > cell && end[-1] == ' ')
        end--;
    *end = 0;
    p->has_text |= end > cell;
    if (*stops == '\t' && memchr(cell, '\\', (size_t)(end - cell)))
        read_escapes(p, cell);
}

static akin_status read_cell(parser *p, akin_error *err) {
    cli_csv_record *record = p->to;
    if (record->count == record->capacity) {
        size_t capacity = akin_max(2 * record->count, 4);
        if (capacity > CLI_CSV_MOST_CELLS)
            return akin_fail(err, AKIN_LIMIT, "it has over %d columns", CLI_CSV_MOST_CELLS);
        cli_csv_cell *grown = reallocarray(record->cells, capacity, sizeof *grown);
        if (!grown)
            return akin_fail(err, AKIN_EXHAUSTED, "no memory for it");
        record->cells = grown;
        record->capacity = capacity;
    }
    while (record->lines.text[p->at] == ' ')
        p->at++;
    bool is_quoted = record->lines.text[p->at] == '"' && p->from->quoting <= CLI_QUOTING_CSV;
    p->at += is_quoted;
    record->cells[record->count++] = (cli_csv_cell){p->at, is_quoted};
    if (is_quoted)
        return read_quoted(p, err);
    read_bare(p);
    return AKIN_OK;
}

static akin_status read_record(parser *p, akin_error *err) {
    cli_lines *lines = &p->to->lines;
    for (bool got; !p->has_text;) {
        p->to->count = p->at = lines->length = 0;
        p->to->line = lines->number + 1;
        AKIN_TRY(cli_lines_append(lines, &got, err));
        if (!got)
            break;
        /* "\." ends the rows of COPY text, and "sep=;" tells Excel the delimiter. */
        size_t length = lines->length < 8 ? strcspn(lines->text, "\r\n") : 0;
        if (cli_lines_are_skipped(p->from->skip_lines, lines->number) ||
            (length == 2 && strncmp(lines->text, "\\.", 2) == 0) ||
            (length == 5 && lines->number == 1 && strncmp(lines->text, "sep=", 4) == 0))
            continue;
        for (p->next = p->from->delimiter; p->next == p->from->delimiter; p->at++)
            AKIN_TRY(read_cell(p, err));
    }
    return AKIN_OK;
}

akin_status cli_csv_next(cli_csv_records *records, cli_csv_record *record, akin_error *err) {
    record->lines.source = records->source;
    record->lines.number = records->lines_read;
    if (read_record(&(parser){records, .to = record}, err) != AKIN_OK)
        return cli_locate_error(records->source->name, record->line, err);
    records->lines_read = record->lines.number;
    return AKIN_OK;
}

void cli_csv_record_free(cli_csv_record *record) {
    free(record->lines.text);
    free(record->cells);
}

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
