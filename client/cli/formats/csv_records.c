#include "client/cli/formats/csv_records.h"

#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define LONGEST_RECORD (64 * AKIN_MIB)
enum { MOST_CELLS = 2 * AKIN_MAX_DIM, END = -1 };

typedef struct {
    cli_csv_records *from;
    cli_csv_record *to;
    int next; /* Still in the source. */
    akin_error *err;
} parser;

static akin_status look(parser *p) {
    cli_head head;
    AKIN_TRY(cli_source_peek(p->from->source, &head, p->err));
    p->next = head.length ? *head.bytes : END;
    return p->next ? AKIN_OK
                   : akin_fail(p->err, AKIN_INVALID, "it has a NUL byte, as binary files do");
}

static akin_status advance(parser *p) {
    int passed = p->next;
    cli_source_skip(p->from->source, 1);
    AKIN_TRY(look(p));
    p->from->newlines += passed == '\n' || (passed == '\r' && p->next != '\n');
    return AKIN_OK;
}

static akin_status put(parser *p, const void *bytes, size_t size) {
    cli_csv_record *record = p->to;
    if (record->length + size > record->text_capacity) {
        size_t capacity = 2 * (record->length + size) + 32;
        char *grown = capacity <= 2 * LONGEST_RECORD ? realloc(record->text, capacity) : NULL;
        if (!grown)
            return akin_fail(p->err, AKIN_LIMIT, "it is too long; a quote may not be closed");
        record->text = grown;
        record->text_capacity = capacity;
    }
    memcpy(record->text + record->length, bytes, size);
    record->length += size;
    return AKIN_OK;
}

/* Most of a file is numbers, and no part of one ends a cell or a line. */
static bool is_of_a_number(unsigned char byte) {
    return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' || byte == '+' ||
           byte == 'e' || byte == 'E';
}

/* Takes the next byte; and the rest of a number with it, as far as that has been read. */
static akin_status take(parser *p) {
    cli_head head;
    size_t size = 1;
    AKIN_TRY(cli_source_peek(p->from->source, &head, p->err));
    while (is_of_a_number(*head.bytes) && size < head.length && is_of_a_number(head.bytes[size]))
        size++;
    AKIN_TRY(put(p, head.bytes, size));
    cli_source_skip(p->from->source, size - 1);
    return advance(p);
}

static bool is_at_line_end(const parser *p) {
    return p->next == END || p->next == '\n' || p->next == '\r';
}

static akin_status skip_spaces(parser *p) {
    while (p->next == ' ')
        AKIN_TRY(advance(p));
    return AKIN_OK;
}

static akin_status read_quoted(parser *p) {
    AKIN_TRY(advance(p));
    for (;;) {
        if (p->next == END)
            return akin_fail(p->err, AKIN_INVALID, "a quote is not closed");
        if (p->next == '"') {
            AKIN_TRY(advance(p));
            if (p->next != '"')
                break;
        }
        AKIN_TRY(take(p));
    }
    AKIN_TRY(skip_spaces(p));
    if (is_at_line_end(p) || p->next == p->from->delimiter)
        return AKIN_OK;
    return akin_fail(p->err, AKIN_INVALID,
                     "text follows a closing quote; within quotes, a quote is written twice");
}

/* A list of numbers in brackets holds its commas, though it should have been quoted. A bracket
 * alone is a word. */
static akin_status read_bare(parser *p, size_t start) {
    cli_csv_record *record = p->to;
    bool in_list = p->next == '[' || p->next == '{';
    if (in_list)
        AKIN_TRY(take(p));
    in_list &= p->next != p->from->delimiter;
    while (!is_at_line_end(p) && (p->next != p->from->delimiter || in_list)) {
        in_list &= p->next == p->from->delimiter || p->next == ' ' ||
                   is_of_a_number((unsigned char)p->next);
        AKIN_TRY(take(p));
    }
    while (record->length > start && record->text[record->length - 1] == ' ')
        record->length--;
    return AKIN_OK;
}

static akin_status read_cell(parser *p) {
    cli_csv_record *record = p->to;
    if (record->count == record->cell_capacity) {
        size_t capacity = akin_max(2 * record->count, 4);
        cli_csv_cell *grown =
            capacity <= MOST_CELLS ? reallocarray(record->cells, capacity, sizeof *grown) : NULL;
        if (!grown)
            return akin_fail(p->err, AKIN_LIMIT, "it has over %d columns", MOST_CELLS);
        record->cells = grown;
        record->cell_capacity = capacity;
    }
    AKIN_TRY(skip_spaces(p));
    cli_csv_cell cell = record->cells[record->count++] =
        (cli_csv_cell){record->length, p->next == '"'};
    AKIN_TRY(cell.is_quoted ? read_quoted(p) : read_bare(p, cell.start));
    return put(p, "", 1);
}

static akin_status read_record(parser *p) {
    cli_csv_record *record = p->to;
    cli_head head;
    record->count = record->length = 0;
    AKIN_TRY(look(p));
    while (p->next != END && is_at_line_end(p))
        AKIN_TRY(advance(p));
    record->line = p->from->newlines + 1;
    AKIN_TRY(cli_source_peek(p->from->source, &head, p->err));
    if (head.length >= strlen(BYTE_ORDER_MARK) &&
        memcmp(head.bytes, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        cli_source_skip(p->from->source, strlen(BYTE_ORDER_MARK));
    AKIN_TRY(look(p));
    for (bool more = p->next != END; more;) {
        AKIN_TRY(read_cell(p));
        more = p->next == p->from->delimiter;
        if (more)
            AKIN_TRY(advance(p));
    }
    return AKIN_OK;
}

akin_status cli_csv_next(cli_csv_records *records, cli_csv_record *record, akin_error *err) {
    parser p = {records, record, .err = err};
    do {
        if (read_record(&p) != AKIN_OK)
            return akin_fail(err, err->status, "%s, line %zu: %s", records->source->name,
                             akin_max(record->line, 1), err->message);
    } while (record->count && record->length == record->count);
    return AKIN_OK;
}

void cli_csv_record_free(cli_csv_record *record) {
    free(record->text);
    free(record->cells);
    *record = (cli_csv_record){0};
}
