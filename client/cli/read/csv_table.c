#include "client/cli/read/csv_table.h"

#include "client/cli/read/names.h"
#include "client/cli/read/numbers.h"
#include "protocol/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { MOST_TITLES = 100, KNOWN_NAME = 4 * CLI_CSV_MOST_CELLS };

/* The facts about a line that tell a header from a title and from a row. */
typedef struct {
    size_t filled, numbers, lists;
    int64_t first; /* The first of the numbers. */
    bool has_known_name;
    size_t merit; /* How well the line suits as the header; 0 if it cannot be that. */
} line_summary;

static bool is_known_name(const char *name, const cli_reader_options *options) {
    for (size_t i = 0; options->fields && i < options->fields->count; i++)
        if (strcasecmp(name, options->fields->of[i].name) == 0)
            return true;
    return cli_id_name_priority(name) || cli_vector_name_priority(name) ||
           (options->id_name && strcasecmp(name, options->id_name) == 0) ||
           (options->vector_name && strcasecmp(name, options->vector_name) == 0);
}

static line_summary summarise(const cli_csv_table *self, const cli_csv_record *record) {
    line_summary line = {0};
    bool is_a_run = true, has_fraction = false;
    for (size_t i = 0; i < record->count; i++) {
        const char *text = cli_csv_text(record, i);
        int64_t integer = 0;
        line.filled += *text || i == 0; /* The column of an index has no name. */
        if (cli_is_number(text, true, &(double){0})) {
            has_fraction |= !cli_is_plain_integer(text, &integer);
            line.first = line.numbers ? line.first : integer;
            is_a_run &= (uint64_t)integer == (uint64_t)line.first + line.numbers++;
        } else {
            line.lists += cli_looks_like_a_list(text);
            line.has_known_name |= is_known_name(text, &self->options);
        }
    }
    /* pandas numbers its columns, and R writes a header that lacks the first name. */
    if (!line.lists && !has_fraction && self->count - record->count <= 1 &&
        (line.has_known_name || (is_a_run && (line.numbers > 1 || line.first == 0))))
        line.merit = 2 * line.filled + (!line.has_known_name ? 0
                                        : line.filled > 1    ? KNOWN_NAME
                                                             : 1);
    return line;
}

static akin_status restart(cli_csv_table *self, cli_quoting quoting, akin_error *err) {
    self->records = (cli_csv_records){self->records.source, self->options.text.delimiter, quoting,
                                      .skip_lines = self->options.text.skip_lines};
    return cli_source_rewind(self->records.source, err);
}

/* Finds the top line: the one above the rows that has the most names, or else the first that is no
 * comment. *first takes the latter. */
static akin_status find_top(cli_csv_table *self, size_t *first, akin_error *err) {
    const cli_csv_record *record = &self->record;
    size_t best = 0, top = 0;
    AKIN_TRY(restart(self, self->options.text.quoting, err));
    for (size_t i = 0; i < MOST_TITLES; i++) {
        AKIN_TRY(cli_csv_next(&self->records, &self->record, err));
        if (!record->count || (*cli_csv_text(record, 0) == '#' && record->count != self->count))
            continue;
        const line_summary line = summarise(self, record);
        const bool is_full = line.filled >= self->count;
        *first = *first ? *first : record->line;
        top = line.merit > best || !top ? record->line : top;
        best = akin_max(best, line.merit);
        if (self->options.has_no_header || line.lists || (self->options.no_vectors && is_full) ||
            (line.numbers > 1 && (is_full || 2 * line.numbers > line.filled)))
            break;
    }
    AKIN_TRY(restart(self, self->options.text.quoting, err));
    for (bool more = top > 0; more; more = self->top.count && self->top.line < top)
        AKIN_TRY(cli_csv_next(&self->records, &self->top, err));
    return AKIN_OK;
}

static akin_status count_row(cli_csv_table *self, const cli_csv_record *record, akin_error *err) {
    if (record->count != self->count) {
        akin_error_set(err, AKIN_INVALID, "it has %zu column%s, but other rows have %zu%s",
                       record->count, record->count == 1 ? "" : "s", self->count,
                       record->lines.number > record->line ? CLI_CSV_UNLESS_TEXT : "");
        return cli_refuse_row(self->file, record->line, err);
    }
    for (size_t i = 0; i < self->count; i++)
        cli_csv_count_cell(&self->columns[i], cli_csv_text(record, i), &self->options.text);
    int64_t integer = 0;
    cli_is_plain_integer(cli_csv_text(record, 0), &integer);
    self->least = self->rows && self->least < integer ? self->least : integer;
    self->most = self->rows && self->most > integer ? self->most : integer;
    self->first_has_quotes |= record->cells->is_quoted;
    self->first_line = self->rows++ ? akin_min(self->first_line, record->line) : record->line;
    self->last_line = akin_max(self->last_line, record->line);
    return AKIN_OK;
}

/* A row whose vector is broken may look like a header, and so may 0,1,2. A name that akin knows
 * settles it, or else how the cells differ from the columns below them. */
static akin_status classify_top(cli_csv_table *self, size_t repeat_line, akin_error *err) {
    const cli_reader_options *options = &self->options;
    const line_summary top = summarise(self, &self->top);
    size_t typed = 0, names = 0, above_lists = 0, above_fractions = 0;
    /* A few other words above numbers may be a row that failed, such as a,oops,bad. */
    bool are_names = options->vector_name && !isdigit((unsigned char)*options->vector_name);
    for (size_t i = 0; top.merit && i < self->top.count; i++) {
        const cli_csv_column *column = &self->columns[i + self->count - self->top.count];
        const char *text = cli_csv_text(&self->top, i),
                   *left = i ? cli_csv_text(&self->top, i - 1) : "";
        const bool is_typed =
                       column->lists || (column->numbers && column->numbers >= column->texts),
                   is_number = cli_is_number(text, true, &(double){0});
        typed += is_typed;
        names += is_typed && !is_number && strcmp(text, left) != 0 &&
                 !cli_csv_is_missing(text, &options->text);
        are_names |= names > 3 || column->lists ||
                     (is_typed && (cli_names_are_alike(text, left) || cli_is_label_name(text)));
        above_lists += is_number && column->lists;
        above_fractions += is_number && column->fractions;
    }
    const bool has_index = !*cli_csv_text(&self->top, 0) && top.filled > 1;
    const bool is_named = top.has_known_name && (top.filled > 1 || typed < 2);
    const bool is_shaped = top.numbers
                               ? top.first == 0 && (has_index || (names && top.numbers > 1) ||
                                                    (above_lists && top.numbers == top.filled) ||
                                                    (above_fractions && top.numbers > 2))
                               : has_index || (names > 1 && are_names) || (!typed && self->rows);
    const bool is_a_row =
        top.numbers && (top.numbers == 1 || !self->rows ||
                        (top.first && (top.numbers == 2 || above_fractions < top.numbers)));
    const bool is_promised = options->has_header || options->no_vectors;
    self->has_header =
        !options->has_no_header && (is_promised || (top.merit && (is_named || is_shaped)));
    if (self->has_header && repeat_line && (top.numbers < self->count || above_fractions)) {
        akin_error_set(err, AKIN_INVALID, "it repeats the header");
        return cli_refuse_row(self->file, repeat_line, err);
    }
    if (self->has_header || options->has_no_header || !top.merit || is_a_row)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s, line %zu could be the header, a title or a row%s; say which, with "
                     "--header, --skip-lines %zu or --no-header",
                     self->file, self->top.line, top.numbers ? "" : " without its vector",
                     self->top.line);
}

/* A header that is one short lacks its first name, unless each row ends in a delimiter. If it has
 * known names and no quotes, it is not R's, and a cell of each row has rather been split. */
static akin_status take_names(cli_csv_table *self, akin_error *err) {
    const cli_csv_record *header = &self->top;
    const bool is_shifted = header->count < self->count && self->columns[self->count - 1].filled;
    if (self->count - header->count > 1 ||
        (is_shifted && !header->cells->is_quoted &&
         (self->options.no_vectors || summarise(self, header).has_known_name)))
        return akin_fail(err, AKIN_INVALID,
                         "%s, line %zu: the header does not have the rows' %zu columns; put quotes "
                         "around cells that hold a delimiter, or give --delimiter",
                         self->file, header->line, self->count);
    for (size_t i = 0; i < header->count; i++) {
        cli_csv_column *column = &self->columns[i + is_shifted];
        const char *name = cli_csv_text(header, i);
        /* numpy.savetxt writes the header as a comment. */
        name += strncmp(name, "# ", 2) == 0 ? 2 : 0;
        if (!akin_text_is_utf8(name, strlen(name)))
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu is not UTF-8; save the file as CSV UTF-8", self->file,
                             header->line);
        column->name = *name ? name : column->name;
        column->has_name = *name && strncasecmp(name, "Unnamed: ", 9) != 0;
    }
    return AKIN_OK;
}

/* Quotes and backslashes are taken as CSV has them, unless the file reads as well otherwise. */
static akin_status check_quoting(cli_csv_table *self, akin_error *err) {
    const cli_csv_records seen = self->records;
    const size_t odd_line =
        seen.escape_line || !seen.null_line ? seen.escape_line : seen.quote_line;
    if (odd_line && self->count > 1 && (seen.null_line || !self->has_header))
        return akin_fail(err, AKIN_INVALID,
                         "%s, line %zu reads otherwise as PostgreSQL's COPY text; if it is that, "
                         "give --quoting backslash, and else --quoting csv",
                         self->file, odd_line);
    if (!seen.spanning_line || (self->count == 1 && self->columns->lists))
        return AKIN_OK;
    AKIN_TRY(restart(self, CLI_QUOTING_NONE, err));
    do
        AKIN_TRY(cli_csv_next(&self->records, &self->record, err));
    while (self->record.count == self->count ||
           (self->record.count && self->record.line < seen.spanning_line));
    if (self->record.count)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s, line %zu opens a quote over lines that could each be a row; if they are, "
                     "give --quoting none, and else --quoting csv",
                     self->file, seen.spanning_line);
}

static akin_status count_rows(cli_csv_table *self, size_t first_line, akin_error *err) {
    const cli_csv_record *top = &self->top, *record = &self->record;
    size_t repeat_line = 0;
    AKIN_TRY(cli_csv_next(&self->records, &self->record, err));
    while (record->count) {
        bool repeats = !repeat_line && top->count > 1 && top->count == record->count;
        for (size_t i = 0; repeats && i < top->count; i++)
            repeats = strcmp(cli_csv_text(top, i), cli_csv_text(record, i)) == 0;
        repeat_line = repeats ? record->line : repeat_line;
        AKIN_TRY(count_row(self, record, err));
        AKIN_TRY(cli_csv_next(&self->records, &self->record, err));
    }
    AKIN_TRY(classify_top(self, repeat_line, err));
    if (!self->has_header && first_line < top->line)
        return akin_fail(err, AKIN_INVALID,
                         "%s, line %zu could be a title or a row without its vector; if it is a "
                         "title, give --skip-lines %zu-%zu",
                         self->file, first_line, first_line, top->line - 1);
    return self->has_header ? take_names(self, err) : count_row(self, top, err);
}

akin_status cli_csv_survey(cli_csv_table *table, cli_source *source,
                           const cli_reader_options *options, akin_error *err) {
    size_t first_line = 0;
    *table = (cli_csv_table){source->name, *options, .records.source = source};
    AKIN_TRY(restart(table, options->text.quoting, err));
    AKIN_TRY(cli_csv_find_delimiter(&table->records, &table->count, err));
    table->options.text.delimiter = table->records.delimiter;
    AKIN_TRY(find_top(table, &first_line, err));
    if (!table->top.count || !table->count)
        return AKIN_OK;
    if (!(table->columns = calloc(table->count, sizeof *table->columns)))
        return cli_no_memory(source->name, err);
    for (size_t i = 0; i < table->count; i++) {
        table->columns[i].name = table->columns[i].own_name;
        snprintf(table->columns[i].own_name, sizeof table->columns->own_name, "column%zu", i + 1);
    }
    AKIN_TRY(count_rows(table, first_line, err));
    AKIN_TRY(options->text.quoting ? AKIN_OK : check_quoting(table, err));
    return restart(table, options->text.quoting, err);
}
