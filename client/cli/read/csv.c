/* CSV and TSV, with a column for each component or one that holds a list. csv_table.c finds the
 * layout and counts what every column holds, csv_roles.c chooses the ids and the vectors from that,
 * and this file then reads the rows. docs/files.md has the rules. */
#include "client/cli/read/csv_table.h"
#include "client/cli/read/numbers.h"
#include "protocol/text.h"

#include <stdio_ext.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    cli_csv_table table;
    bool string_ids, is_an_export;
    bool trusts_ids;  /* The ids are known to be meant as they are written. */
    size_t id_column; /* The column of the ids, or else the first. */
    cli_totals totals;
    cli_line_ends ends;
} csv;

static bool holds_json(const cli_csv_column *column) {
    return strcasecmp(column->name, "attributes") == 0;
}

/* Returns how many columns have that role. */
static size_t describe_role(cli_reader *reader, cli_csv_role role, const char *noun) {
    const cli_csv_table *table = &((csv *)reader->state)->table;
    size_t count = 0, last = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (table->columns[i].role == role && count++ == 0)
            cli_describe(reader, "; %s in \"%.40s\"", noun, table->columns[i].name);
        last = table->columns[i].role == role ? i : last;
    }
    if (count > 1)
        cli_describe(reader, " to \"%.40s\" (%zu columns)", table->columns[last].name, count);
    return count;
}

static akin_status csv_open(cli_reader *reader, akin_error *err) {
    static const char *const delimiters[] = {
        ['\t'] = "tabs", [';'] = "semicolons", ['|'] = "bars", [','] = "commas"};
    csv *self = reader->state;
    const cli_csv_table *table = &self->table;
    AKIN_TRY(cli_csv_survey(&self->table, &reader->source, &reader->options, err));
    reader->contents.labels = &reader->labels;
    reader->contents.is_guess = true;
    cli_describe(reader, "CSV with %s and %s header",
                 table->count < 2 ? "one column" : delimiters[(size_t)table->records.delimiter],
                 table->has_header ? "a" : "no");
    if (table->has_header)
        reader->labels.advice = "; if the first line of that CSV is a row, give --meta-no-header";
    if (!table->rows)
        return cli_take_expected_dim(reader, err);
    if (table->first_line > 1u + table->has_header)
        cli_describe(reader, ", rows from line %zu", table->first_line);
    AKIN_TRY(cli_csv_assign_roles(reader, table, err));
    describe_role(reader, CLI_CSV_FIELD, "fields");
    describe_role(reader, CLI_CSV_VECTOR, "vectors");
    self->totals.dim = describe_role(reader, CLI_CSV_COMPONENT, "values");
    self->totals.is_a_table = true;
    reader->contents.columns = table->columns;
    reader->contents.column_count = table->count;
    const bool has_ids = describe_role(reader, CLI_CSV_ID, "ids");
    cli_describe(reader, "%s", has_ids ? "" : "; no ids");
    if (has_ids)
        reader->labels.advice = NULL;
    if (!describe_role(reader, CLI_CSV_ATTRIBUTE, "attributes") && !has_ids &&
        !reader->options.no_vectors && !reader->contents.has_fields)
        reader->contents.labels = NULL;
    while (has_ids && table->columns[self->id_column].role != CLI_CSV_ID)
        self->id_column++;
    reader->labels.ids_may_repeat =
        !reader->options.no_vectors && strcasecmp(table->columns[self->id_column].name, "id") == 0;
    self->is_an_export = strcmp(table->columns->name, "id") == 0 && !table->top.cells->is_quoted &&
                         holds_json(&table->columns[table->count - 1]);
    self->trusts_ids =
        reader->options.string_ids || (self->is_an_export && table->first_has_quotes);
    self->string_ids = self->trusts_ids || reader->options.expects_string_ids ||
                       table->columns[self->id_column].integers < table->rows;
    return AKIN_OK;
}

static akin_status read_list(const char *text, size_t dim, double *out, akin_error *err) {
    size_t count = 0;
    AKIN_TRY(cli_read_list(text, out, dim, &count, err));
    return count == dim ? cli_check_finite(out, dim, err)
                        : akin_fail(err, AKIN_INVALID, "it has %zu value%s, but must have %zu",
                                    count, count == 1 ? "" : "s", dim);
}

static akin_status read_field(const csv *self, const char *text, size_t field, double *out,
                              cli_label *label, akin_error *err) {
    label->named |= 1u << field;
    if (cli_csv_is_missing(text, &self->table.options.text))
        return AKIN_OK;
    for (size_t i = 0; i < field; i++)
        out += self->table.options.fields->of[i].dim;
    label->fields |= 1u << field;
    return read_list(text, self->table.options.fields->of[field].dim, out, err);
}

/* pandas writes 7.0 once a column of integers has had a gap, and Excel 1,234 or 1.23457E+15. */
static akin_status read_id(const csv *self, const char *text, cli_label *label, akin_error *err) {
    const cli_csv_column *column = &self->table.columns[self->id_column];
    const bool is_integer = cli_is_plain_integer(text, &label->integer);
    if (!is_integer && !self->trusts_ids &&
        ((column->wholes == self->table.rows && !column->codes) ||
         ((strcasestr(text, "e+") || (strpbrk(text, ".,") && strpbrk(text, "eE"))) &&
          cli_is_number(text, true, &(double){0}))))
        return akin_fail(err, AKIN_INVALID,
                         "the id \"%.60s\" could be an integer that a program has reformatted; "
                         "write it as plain digits, or give --string-ids to keep it as it is",
                         text);
    if (self->string_ids)
        return cli_label_set_string(
            label, self->is_an_export ? cli_csv_without_apostrophe(text) : text, err);
    label->kind = AKIN_IDS_INTEGER;
    return is_integer ? AKIN_OK : akin_fail(err, AKIN_INVALID, "it changed while it was read");
}

/* Writes the cell as members of a JSON object, each after a comma. */
static akin_status put_attribute(const cli_csv_table *table, size_t index, char *text, FILE *json,
                                 akin_error *err) {
    const cli_csv_column *column = &table->columns[index];
    if (!akin_text_is_utf8(text, strlen(text)))
        return akin_fail(err, AKIN_INVALID, "it is not UTF-8; save the file as CSV UTF-8");
    if (*text != '{' || !holds_json(column))
        return cli_csv_put_attribute(column, text, &table->options.text, json, err);
    AKIN_TRY(akin_json_copy_map(text, NULL, NULL, err));
    *strrchr(text, '}') = 0;
    if (akin_json_peek(&(akin_json){text + 1}))
        fprintf(json, ",%s", text + 1);
    return AKIN_OK;
}

static akin_status read_cells(const cli_reader *reader, double *out, cli_label *label, FILE *json,
                              akin_error *err) {
    const csv *self = reader->state;
    const cli_csv_table *table = &self->table;
    for (size_t i = 0; i < table->count; i++) {
        const cli_csv_column *column = &table->columns[i];
        char *text = cli_csv_text(&table->record, i);
        akin_status status = AKIN_OK;
        if (column->role == CLI_CSV_ATTRIBUTE)
            status = put_attribute(table, i, text, json, err);
        else if (column->role == CLI_CSV_FIELD)
            status = read_field(self, text, column->place, out, label, err);
        else if (column->role != CLI_CSV_UNUSED && !*text)
            status = akin_fail(err, AKIN_INVALID, "it is empty");
        else if (column->role == CLI_CSV_COMPONENT)
            status = cli_csv_read_component(column, text, out + column->place, err);
        else if (column->role == CLI_CSV_VECTOR)
            status = read_list(text, reader->contents.dim, out, err);
        else if (column->role == CLI_CSV_ID)
            status = read_id(self, text, label, err);
        if (status != AKIN_OK)
            return akin_fail(err, status, "\"%.60s\": %s", column->name, err->message);
    }
    return AKIN_OK;
}

static akin_status read_row(cli_reader *reader, double *out, akin_error *err) {
    csv *self = reader->state;
    cli_label label = {.line = self->table.record.line};
    size_t length = 0;
    if (self->table.record.count != self->table.count)
        return akin_fail(err, AKIN_INVALID, "it changed while it was read");
    if (!reader->contents.labels)
        return read_cells(reader, out, &label, NULL, err);
    FILE *json = open_memstream(&label.attributes, &length);
    if (json)
        __fsetlocking(json, FSETLOCKING_BYCALLER);
    akin_status status = json ? read_cells(reader, out, &label, json, err) : AKIN_OK;
    bool is_written = json && putc('}', json) != EOF && !ferror(json);
    if ((json && fclose(json) != 0) || !is_written || !label.attributes)
        status = cli_no_memory("it", err);
    if (status == AKIN_OK && length > 1) {
        *label.attributes = '{';
    } else {
        free(label.attributes);
        label.attributes = NULL;
    }
    cli_labels_add(&reader->labels, &label);
    return status;
}

/* Refuses a last row that seems cut short, and a row of totals, whose line *line takes. */
static akin_status check_ending(csv *self, const double *values, size_t *line, akin_error *err) {
    const cli_csv_table *table = &self->table;
    const cli_csv_record *record = &table->record;
    const cli_csv_column *last = &table->columns[table->count - 1];
    const char *end = cli_csv_text(record, table->count - 1);
    const bool is_attribute = last->role == CLI_CSV_ATTRIBUTE,
               is_quoted = record->cells[table->count - 1].is_quoted;
    if (!is_quoted && last->role != CLI_CSV_ID && (!is_attribute || last->type == CLI_CSV_VALUES))
        AKIN_TRY(cli_check_line_end(&self->ends, end, record->lines.lacks_break, err));
    if (!is_quoted && is_attribute && last->type == CLI_CSV_DATES &&
        !cli_csv_is_missing(end, &table->options.text))
        AKIN_TRY(cli_check_date_end(&self->ends, end, record->lines.lacks_break, err));
    /* A label such as "Total" stands with the ids, or in the first column. */
    const char *label = cli_csv_text(record, 0);
    label = cli_names_a_total(label) ? label : cli_csv_text(record, self->id_column);
    return cli_check_totals(&self->totals, self->trusts_ids ? "" : label, values,
                            record->line == table->last_line, line, err);
}

static akin_status csv_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err) {
    csv *self = reader->state;
    cli_csv_table *table = &self->table;
    for (*rows = 0; table->rows && *rows < capacity && !reader->labels.is_full; ++*rows) {
        double *values = (double *)out + *rows * reader->contents.dim;
        do
            AKIN_TRY(cli_csv_next(&table->records, &table->record, err));
        while (table->record.count && table->record.line < table->first_line);
        if (table->record.count == 0)
            break;
        size_t line = table->record.line;
        if (read_row(reader, values, err) != AKIN_OK ||
            (!table->options.text.keeps_last_row &&
             check_ending(self, values, &line, err) != AKIN_OK))
            return cli_refuse_row(table->file, line, err);
    }
    return AKIN_OK;
}

static void csv_close(void *state) {
    csv *self = state;
    cli_csv_record_free(&self->table.top);
    cli_csv_record_free(&self->table.record);
    free(self->table.columns);
}

#define READS_CSV csv_open, csv_read, csv_close, CLI_TEXT_FORMAT(csv), .has_names = true
const cli_format cli_csv = {"csv", READS_CSV}, cli_tsv = {"tsv", READS_CSV};
