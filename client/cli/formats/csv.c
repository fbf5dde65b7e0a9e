/* CSV and TSV, with a column for each component or one that holds a list. */
#include "client/cli/formats/csv_doubts.h"
#include "client/cli/formats/csv_roles.h"
#include "client/cli/formats/csv_text.h"
#include "client/cli/formats/numbers.h"
#include "client/json/print.h"
#include "client/json/scan.h"
#include "protocol/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    cli_csv_survey survey;
    cli_csv_use *uses;
    cli_csv_records records;
    cli_csv_record record;
    const akin_field_list *fields;
    bool string_ids, is_an_export;
    char decimal_mark; /* The first that a component has had. */
    size_t id_column;  /* SIZE_MAX if there is none. */
    size_t components; /* 0 if the vectors are lists. */
    cli_csv_doubts doubts;
    cli_labels labels;
} csv;

static const char *name_of_delimiter(char delimiter) {
    return delimiter == '\t'  ? "tabs"
           : delimiter == ';' ? "semicolons"
           : delimiter == '|' ? "bars"
                              : "commas";
}

static void choose_labels(cli_reader *reader, const cli_reader_options *options) {
    csv *self = reader->state;
    const cli_csv_survey *survey = &self->survey;
    self->is_an_export = strcmp(survey->columns->name, "id") == 0 && !survey->has_quoted_names &&
                         self->uses[survey->count - 1].role == CLI_CSV_ATTRIBUTES;
    self->string_ids = options->string_ids || options->expects_string_ids;
    for (size_t i = 0; i < survey->count; i++) {
        const cli_csv_column *column = &survey->columns[i];
        cli_csv_role role = self->uses[i].role;
        if (options->no_vectors ||
            (role != CLI_CSV_UNUSED && role != CLI_CSV_COMPONENT && role != CLI_CSV_VECTOR))
            reader->contents.labels = &self->labels;
        if (role == CLI_CSV_ID)
            self->string_ids |=
                !column->has_only_integers || (self->is_an_export && column->has_quotes);
    }
}

static void prepare_doubts(cli_reader *reader, const cli_reader_options *options) {
    csv *self = reader->state;
    const cli_csv_survey *survey = &self->survey;
    self->id_column = SIZE_MAX;
    for (size_t i = 0; i < survey->count; i++) {
        self->id_column = self->uses[i].role == CLI_CSV_ID ? i : self->id_column;
        self->components += self->uses[i].role == CLI_CSV_COMPONENT;
    }
    self->doubts.file = reader->contents.name;
    self->doubts.survey = survey;
    self->doubts.minds_ids = !self->is_an_export && !options->string_ids;
    self->doubts.minds_index = self->id_column == SIZE_MAX && !options->no_ids &&
                               self->uses->role == CLI_CSV_UNUSED && survey->columns->counts_rows;
}

static akin_status csv_open(cli_reader *reader, const cli_reader_options *options,
                            akin_error *err) {
    AKIN_TRY(cli_make_state(reader, sizeof(csv), err));
    csv *self = reader->state;
    const cli_csv_survey *survey = &self->survey;
    AKIN_TRY(cli_csv_make_survey(&reader->source, options, &self->survey, err));
    self->records = (cli_csv_records){&reader->source, .delimiter = survey->sample.delimiter};
    self->fields = options->fields;
    self->labels.file = reader->contents.name;
    reader->contents.is_guess = true;
    reader->element = cli_element_native(AKIN_F64);
    if (survey->count == 0) {
        cli_describe(reader, "CSV with nothing but a header");
        reader->contents.labels = &self->labels;
        return cli_take_expected_dim(reader, options, err);
    }
    self->uses = calloc(survey->count, sizeof *self->uses);
    if (!self->uses)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", reader->contents.name);
    cli_describe(reader, "CSV with %s and %s header", name_of_delimiter(self->records.delimiter),
                 survey->has_header ? "a" : "no");
    if (survey->first_line > 1u + survey->has_header)
        cli_describe(reader, ", rows from line %zu", survey->first_line);
    AKIN_TRY(cli_csv_assign_roles(reader, survey, options, self->uses, err));
    choose_labels(reader, options);
    prepare_doubts(reader, options);
    return AKIN_OK;
}

/* Beside 0,5, the number 1.234 may be over a thousand. */
static akin_status read_component(csv *self, const char *text, double *out, akin_error *err) {
    bool may_have_a_comma = self->records.delimiter != ',';
    if (!*text)
        return akin_fail(err, AKIN_INVALID, "it is empty");
    if (!cli_is_number(text, may_have_a_comma, out))
        return akin_fail(err, AKIN_INVALID, "\"%.60s\" is no number", text);
    AKIN_TRY(cli_check_finite(out, 1, err));
    const char *mark = may_have_a_comma ? strpbrk(text, ".,") : NULL;
    if (mark && self->decimal_mark && *mark != self->decimal_mark)
        return akin_fail(err, AKIN_INVALID,
                         "\"%.60s\" has a '%c', but earlier numbers have '%c' as their decimal "
                         "mark; save the file with one, and without marks for thousands",
                         text, *mark, self->decimal_mark);
    if (mark)
        self->decimal_mark = *mark;
    return AKIN_OK;
}

static akin_status read_list(const char *text, size_t dim, double *out, akin_error *err) {
    size_t count = 0;
    if (!*text)
        return akin_fail(err, AKIN_INVALID, "it is empty");
    AKIN_TRY(cli_read_list(text, out, dim, &count, err));
    return count == dim ? cli_check_finite(out, dim, err)
                        : akin_fail(err, AKIN_INVALID, "it has %zu value%s, but must have %zu",
                                    count, count == 1 ? "" : "s", dim);
}

static akin_status read_field(const csv *self, const char *text, size_t field, double *out,
                              cli_label *label, akin_error *err) {
    if (cli_csv_is_missing(text))
        return AKIN_OK;
    for (size_t i = 0; i < field; i++)
        out += self->fields->of[i].dim;
    label->fields |= 1u << field;
    return read_list(text, self->fields->of[field].dim, out, err);
}

static akin_status read_id(const csv *self, const char *text, cli_label *label, akin_error *err) {
    if (!*text)
        return akin_fail(err, AKIN_INVALID, "the id is empty");
    if (self->string_ids)
        return cli_label_set_string(
            label, self->is_an_export ? cli_csv_without_apostrophe(text) : text, err);
    label->kind = AKIN_IDS_INTEGER;
    if (cli_is_plain_integer(text, &label->integer))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "the id \"%.60s\" is no plain integer, as those at the start are; give "
                     "--string-ids to keep all as they are written",
                     text);
}

/* Writes it as members of a JSON object, each after a comma. */
static akin_status put_attribute(const csv *self, size_t index, char *text, FILE *json,
                                 akin_error *err) {
    const cli_csv_column *column = &self->survey.columns[index];
    if (!akin_text_is_utf8(text, strlen(text)))
        return akin_fail(err, AKIN_INVALID, "it is not UTF-8; save the file as CSV UTF-8");
    if (!*text || (column->has_only_values && cli_csv_is_missing(text)))
        return AKIN_OK;
    if (self->uses[index].role == CLI_CSV_ATTRIBUTES && *text == '{') {
        AKIN_TRY(akin_json_copy_map(text, NULL, NULL, err));
        *strrchr(text, '}') = 0;
        if (akin_json_peek(&(akin_json){text + 1}))
            fprintf(json, ",%s", text + 1);
        return AKIN_OK;
    }
    cli_csv_name unnamed = cli_csv_name_of(&self->survey, index);
    const char *name = *column->name ? column->name : unnamed.text;
    putc(',', json);
    akin_json_print_text(json, name, strlen(name));
    putc(':', json);
    if (column->has_only_values && cli_csv_is_value(text, self->records.delimiter, true))
        fputs(text, json);
    else
        akin_json_print_text(json, text, strlen(text));
    return AKIN_OK;
}

static akin_status read_cells(const cli_reader *reader, double *out, cli_label *label, FILE *json,
                              akin_error *err) {
    csv *self = reader->state;
    for (size_t i = 0; i < self->survey.count; i++) {
        char *text = cli_csv_text(&self->record, i);
        cli_csv_role role = self->uses[i].role;
        akin_status status = AKIN_OK;
        if (role == CLI_CSV_COMPONENT)
            status = read_component(self, text, out + self->uses[i].place, err);
        else if (role == CLI_CSV_VECTOR)
            status = read_list(text, reader->contents.dim, out, err);
        else if (role == CLI_CSV_FIELD)
            status = read_field(self, text, self->uses[i].place, out, label, err);
        else if (role == CLI_CSV_ID)
            status = read_id(self, text, label, err);
        else if (role == CLI_CSV_ATTRIBUTE || role == CLI_CSV_ATTRIBUTES)
            status = put_attribute(self, i, text, json, err);
        if (status != AKIN_OK)
            return akin_fail(err, status, "\"%s\": %s", cli_csv_name_of(&self->survey, i).text,
                             err->message);
    }
    return AKIN_OK;
}

static akin_status read_row(cli_reader *reader, double *out, akin_error *err) {
    csv *self = reader->state;
    cli_label label = {.line = self->record.line};
    size_t length = 0;
    if (self->record.count != self->survey.count)
        return akin_fail(err, AKIN_INVALID, "it has %zu column%s, but other rows have %zu",
                         self->record.count, self->record.count == 1 ? "" : "s",
                         self->survey.count);
    if (!reader->contents.labels)
        return read_cells(reader, out, &label, NULL, err);
    FILE *json = open_memstream(&label.attributes, &length);
    akin_status status = json ? read_cells(reader, out, &label, json, err) : AKIN_OK;
    bool is_written = json && putc('}', json) != EOF && !ferror(json);
    if ((json && fclose(json) != 0) || !is_written || !label.attributes)
        status = akin_fail(err, AKIN_EXHAUSTED, "no memory for it");
    if (status == AKIN_OK && length > 1) {
        *label.attributes = '{';
    } else {
        free(label.attributes);
        label.attributes = NULL;
    }
    cli_labels_add(&self->labels, &label);
    return status;
}

static akin_status take_row(cli_reader *reader, double *out, akin_error *err) {
    csv *self = reader->state;
    const cli_csv_record *record = &self->record;
    if (cli_csv_repeats_the_header(&self->survey, record))
        return akin_fail(err, AKIN_INVALID,
                         "it repeats the header; remove it, or give the files one at a time");
    if (read_row(reader, out, err) != AKIN_OK)
        return cli_csv_names_a_total(cli_csv_text(record, 0))
                   ? akin_fail(err, err->status, "%s; if this row holds totals, remove it",
                               err->message)
                   : err->status;
    const char *id = self->id_column == SIZE_MAX ? NULL : cli_csv_text(record, self->id_column);
    cli_csv_doubt_row(&self->doubts, record, id, out, self->components);
    return AKIN_OK;
}

static akin_status csv_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                            akin_error *err) {
    csv *self = reader->state;
    cli_labels_clear(&self->labels);
    for (*rows = 0; *rows < capacity && !cli_labels_are_full(&self->labels); ++*rows) {
        do
            AKIN_TRY(cli_csv_next(&self->records, &self->record, err));
        while (self->record.count && self->record.line < self->survey.first_line);
        if (self->record.count == 0) {
            cli_csv_warn(&self->doubts);
            break;
        }
        if (take_row(reader, (double *)out + *rows * reader->contents.dim, err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, line %zu: %s", reader->contents.name,
                             self->record.line, err->message);
    }
    return AKIN_OK;
}

static void csv_close(void *state) {
    csv *self = state;
    cli_labels_clear(&self->labels);
    cli_csv_record_free(&self->record);
    cli_csv_survey_free(&self->survey);
    free(self->uses);
}

const cli_format cli_csv = {"csv",     csv_open,        csv_read,
                            csv_close, .is_text = true, .has_names = true};
const cli_format cli_tsv = {"tsv",     csv_open,        csv_read,
                            csv_close, .is_text = true, .has_names = true};
