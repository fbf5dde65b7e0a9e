#include "client/cli/formats/csv_survey.h"

#include "client/cli/formats/names.h"
#include "client/cli/formats/numbers.h"
#include "protocol/text.h"

#include <stdlib.h>
#include <string.h>

#define NONE SIZE_MAX

static cli_csv_kind kind_of(const cli_csv_survey *self, const char *text, size_t *dim) {
    return cli_csv_kind_of(text, self->sample.delimiter, dim);
}

static cli_csv_tally tally_of(const cli_csv_survey *self, size_t record) {
    return cli_csv_tally_of(&self->sample.records[record], self->sample.delimiter);
}

static void survey_column(const cli_csv_survey *self, size_t first, size_t index) {
    const cli_csv_sample *sample = &self->sample;
    cli_csv_column *column = &self->columns[index];
    size_t votes[CLI_CSV_LIST + 1] = {0}, rows = 0, dim = 0;
    int64_t integer = 0, origin = 0;
    const char *first_text = "";
    *column = (cli_csv_column){"", .has_only_integers = true, .has_only_values = true,
                               .has_only_digits = true, .counts_rows = true};
    for (const cli_csv_record *record = sample->records + first;
         record < sample->records + sample->count; record++) {
        if (record->count != self->count)
            continue;
        char *text = cli_csv_text(record, index);
        cli_csv_kind kind = rows < CLI_CSV_VOTERS || !votes[column->kind]
                                ? kind_of(self, text, &dim)
                                : CLI_CSV_EMPTY;
        if (kind != CLI_CSV_EMPTY && ++votes[kind] + (kind != CLI_CSV_TEXT) > votes[column->kind])
            column->kind = kind;
        column->dim = column->dim || kind != CLI_CSV_LIST ? column->dim : dim;
        column->has_only_integers &= cli_is_plain_integer(text, &integer) || !*text;
        column->has_only_values =
            column->has_only_values &&
            (cli_csv_is_missing(text) || cli_csv_is_value(text, sample->delimiter, false));
        column->has_only_digits &= !text[strspn(text, "-0123456789")];
        first_text = rows ? first_text : text;
        column->varies |= strcmp(text, first_text) != 0;
        column->has_quotes |= record->cells[index].is_quoted;
        origin = rows ? origin : integer == 1;
        column->counts_rows &= column->has_only_integers && integer == origin + (int64_t)rows;
        rows++;
    }
}

static void survey_columns(const cli_csv_survey *self, size_t first) {
    for (size_t i = 0; i < self->count; i++)
        survey_column(self, first, i);
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static akin_status look_for_repeats(cli_csv_survey *self, const char *file, size_t first,
                                    akin_error *err) {
    size_t count = self->sample.count - first;
    char **texts = calloc(count, sizeof *texts);
    if (!texts)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", file);
    for (size_t i = 0; i < count; i++)
        texts[i] = cli_csv_text(&self->sample.records[first + i], 0);
    qsort(texts, count, sizeof *texts, compare_texts);
    for (size_t i = 1; i < count; i++)
        self->first_repeats |= strcmp(texts[i - 1], texts[i]) == 0;
    free(texts);
    return AKIN_OK;
}

/* "sep=;" tells Excel the delimiter. */
static bool is_comment(const cli_csv_survey *self, size_t index) {
    const cli_csv_record *record = &self->sample.records[index];
    const char *text = cli_csv_text(record, 0);
    return (*text == '#' && record->count != self->count) ||
           (index == 0 && strcmp(text, "sep=") == 0);
}

/* A comment, or text in the first cell alone: spreadsheets pad a title with empty cells. */
static bool is_title(const cli_csv_survey *self, size_t index) {
    const cli_csv_record *record = &self->sample.records[index];
    const char *text = cli_csv_text(record, 0);
    cli_csv_tally own = tally_of(self, index);
    return is_comment(self, index) ||
           (kind_of(self, text, &(size_t){0}) == CLI_CSV_TEXT && own.empty + 1 == record->count);
}

static size_t usual_names_in(const cli_csv_record *record) {
    size_t count = 0;
    for (size_t i = 0; i < record->count; i++)
        count +=
            cli_rank_as_id(cli_csv_text(record, i)) || cli_rank_as_vector(cli_csv_text(record, i));
    return count;
}

/* A list, or numbers in most cells, make a row. A note above the header may have one number. */
static bool is_surely_a_row(const cli_csv_survey *self, size_t index) {
    cli_csv_tally own = tally_of(self, index);
    return self->sample.records[index].count == self->count &&
           (own.lists || 2 * own.numbers > self->count);
}

/* The record that shows best where the vectors are. */
static size_t fullest_row(const cli_csv_survey *self) {
    size_t best = 0, most = 0;
    for (size_t i = 0; i < akin_min(self->sample.count, CLI_CSV_VOTERS); i++) {
        cli_csv_tally own = tally_of(self, i);
        size_t fullness = own.lists * self->count + own.numbers;
        if (self->sample.records[i].count == self->count && fullness > most) {
            best = i;
            most = fullness;
        }
    }
    return best;
}

/* Whether it has nothing but placeholders where the row `model` has its lists, or else its numbers.
 * In a record of another length, that may be anywhere after an id. */
static bool lacks_its_vector(const cli_csv_survey *self, size_t index, size_t model) {
    const cli_csv_record *record = &self->sample.records[index],
                         *row = &self->sample.records[model];
    cli_csv_kind of_vectors = tally_of(self, model).lists ? CLI_CSV_LIST : CLI_CSV_NUMBER;
    bool is_full = record->count == self->count;
    if (usual_names_in(record) || tally_of(self, index).numbers || is_comment(self, index))
        return false;
    for (size_t i = !is_full && record->count > 1; i < record->count; i++)
        if ((!is_full || kind_of(self, cli_csv_text(row, i), &(size_t){0}) == of_vectors) &&
            !cli_csv_is_placeholder(cli_csv_text(record, i)))
            return false;
    return true;
}

enum { NO_HEADER, PERHAPS_A_TITLE, SHORT_HEADER };

/* R leaves out the name of the first column. A title may be a usual name, such as "Vectors". */
static size_t merit_as_header(const cli_csv_survey *self, size_t index) {
    const cli_csv_record *record = &self->sample.records[index];
    bool is_full = record->count == self->count, has_usual_names = usual_names_in(record) > 0;
    if (!is_full && record->count + 1 != self->count)
        return NO_HEADER;
    if (self->count > 1 && is_title(self, index))
        return has_usual_names ? PERHAPS_A_TITLE : NO_HEADER;
    return (size_t)SHORT_HEADER + is_full + (has_usual_names ? 2 : 0);
}

/* Of equals the first, since a row that is broken may have no numbers either. */
static size_t find_names(const cli_csv_survey *self, bool is_promised) {
    size_t best = NONE, best_merit = NO_HEADER, model = fullest_row(self);
    bool is_among_rows = false;
    for (size_t i = 0; i < akin_min(self->sample.count, CLI_CSV_VOTERS); i++) {
        bool has_numbers = tally_of(self, i).numbers > 0;
        if (is_surely_a_row(self, i) || (has_numbers && best_merit >= SHORT_HEADER &&
                                         self->sample.records[i].count == self->count))
            break;
        is_among_rows |= !is_promised && (self->count == 1 || !is_title(self, i)) &&
                         lacks_its_vector(self, i, model);
        bool is_a_row = has_numbers || (is_among_rows && !usual_names_in(&self->sample.records[i]));
        size_t merit = is_a_row ? NO_HEADER : merit_as_header(self, i);
        best = merit > best_merit ? i : best;
        best_merit = akin_max(merit, best_merit);
    }
    return best;
}

/* pandas' numbers for columns, as of a Series: a row would have a list, like the next. */
static bool numbers_a_column_of_lists(const cli_csv_survey *self, size_t index) {
    const cli_csv_record *record = &self->sample.records[index], *next = record + 1;
    cli_csv_tally own = tally_of(self, index);
    if (own.lists || !own.is_a_run || own.first != 0 || index + 1 == self->sample.count ||
        record->count != self->count || next->count != self->count ||
        own.numbers + own.empty + usual_names_in(record) != self->count)
        return false;
    for (size_t i = 0; i < self->count; i++)
        if (kind_of(self, cli_csv_text(record, i), &(size_t){0}) == CLI_CSV_NUMBER &&
            kind_of(self, cli_csv_text(next, i), &(size_t){0}) == CLI_CSV_LIST)
            return true;
    return false;
}

/* pandas names columns 0, 1, 2, and those could be a row. */
static akin_status is_numbered_header(const cli_csv_survey *self, const char *file, size_t index,
                                      bool *out, akin_error *err) {
    const cli_csv_record *record = &self->sample.records[index];
    cli_csv_tally own = tally_of(self, index);
    if (own.lists || own.numbers < 2 || !own.is_a_run || index + 1 == self->sample.count ||
        record->count != self->count)
        return AKIN_OK;
    survey_columns(self, index + 1);
    bool has_fractions = false;
    for (size_t i = 0; i < self->count; i++) {
        const char *text = cli_csv_text(record, i);
        cli_csv_kind kind = kind_of(self, text, &(size_t){0});
        *out |= kind == CLI_CSV_EMPTY && i == 0;
        *out |= kind == CLI_CSV_TEXT && (self->columns[i].kind != kind || cli_rank_as_id(text));
        has_fractions |= kind == CLI_CSV_NUMBER && !self->columns[i].has_only_integers;
    }
    *out |= own.first == 0 && own.numbers > 2 && has_fractions;
    if (*out || own.first < 0 || own.first > (has_fractions && own.numbers > 2))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s, line %zu could be the columns' numbers or a row; say which, with "
                     "--header or --no-header",
                     file, record->line);
}

/* A header that is one short lacks its first name, unless each row ends in a delimiter. */
static akin_status take_names(cli_csv_survey *self, const char *file, const cli_csv_record *header,
                              akin_error *err) {
    bool is_shifted =
        header->count < self->count && self->columns[self->count - 1].kind != CLI_CSV_EMPTY;
    for (size_t i = 0; i < header->count && i + is_shifted < self->count; i++) {
        const char *name = cli_csv_text(header, i);
        if (!akin_text_is_utf8(name, strlen(name)))
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu is not UTF-8; save the file as CSV UTF-8", file,
                             header->line);
        /* numpy.savetxt makes a comment of it. */
        self->columns[i + is_shifted].name = name + (strncmp(name, "# ", 2) == 0 ? 2 : 0);
        self->has_quoted_names |= header->cells[i].is_quoted;
    }
    return AKIN_OK;
}

/* Rows that may be all text cannot be told from a header, so there must be one. */
static size_t first_full_record(const cli_csv_survey *self) {
    size_t index = 0;
    while (index + 1 < self->sample.count && (self->sample.records[index].count != self->count ||
                                              (self->count > 1 && is_title(self, index))))
        index++;
    return index;
}

/* With no header to show where the rows begin, one without its vector looks like a title. */
static akin_status check_titles(cli_csv_survey *self, const char *file, size_t first,
                                akin_error *err) {
    size_t model = fullest_row(self);
    for (size_t i = 0; i <= first; i++) {
        const cli_csv_record *record = &self->sample.records[i];
        if (lacks_its_vector(self, i, model))
            return akin_fail(err, AKIN_INVALID,
                             "%s, line %zu: it has no vector; if it is a title, remove it, and if "
                             "it is the header, give --header",
                             file, record->line);
        if (i < first && !self->title_line && !is_comment(self, i))
            self->title_line = record->line;
    }
    return AKIN_OK;
}

static akin_status find_rows(cli_csv_survey *self, const char *file,
                             const cli_reader_options *options, akin_error *err) {
    size_t first = 0, header = options->no_vectors      ? first_full_record(self)
                               : options->has_no_header ? NONE
                                                        : find_names(self, options->has_header);
    while (header == NONE && first + 1 < self->sample.count && is_title(self, first))
        first++;
    /* A header that names only its first column looks like a title too. */
    if (options->has_header && first && tally_of(self, first).lists)
        header = first - 1;
    self->has_header = header != NONE || options->has_header ||
                       (!options->has_no_header && numbers_a_column_of_lists(self, first));
    if (!self->has_header && !options->has_no_header)
        AKIN_TRY(is_numbered_header(self, file, first, &self->has_header, err));
    if (self->has_header)
        first = (header == NONE ? first : header) + 1;
    else
        AKIN_TRY(check_titles(self, file, first, err));
    if (first >= self->sample.count)
        return akin_fail(err, AKIN_INVALID, "%s has a header, but no rows", file);
    self->first_line = self->sample.records[first].line;
    survey_columns(self, first);
    AKIN_TRY(look_for_repeats(self, file, first, err));
    self->header = self->has_header ? &self->sample.records[first - 1] : NULL;
    return self->header ? take_names(self, file, self->header, err) : AKIN_OK;
}

akin_status cli_csv_make_survey(cli_source *source, const cli_reader_options *options,
                                cli_csv_survey *survey, akin_error *err) {
    const cli_csv_sample *sample = &survey->sample;
    survey->sample.may_lack_numbers = options->no_vectors;
    AKIN_TRY(cli_csv_take_sample(source, &survey->sample, err));
    if ((!sample->columns || options->no_vectors) && sample->is_all && sample->count == 1 &&
        usual_names_in(sample->records)) {
        survey->first_line = NONE;
        return AKIN_OK;
    }
    if (!sample->columns)
        return akin_fail(err, AKIN_INVALID,
                         "%s is read as CSV, but its first rows have no numbers, or are over 1 MiB",
                         source->name);
    survey->columns = calloc(sample->columns, sizeof *survey->columns);
    if (!survey->columns)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", source->name);
    survey->count = sample->columns;
    return find_rows(survey, source->name, options, err);
}

void cli_csv_survey_free(cli_csv_survey *survey) {
    cli_csv_sample_free(&survey->sample);
    free(survey->columns);
}

bool cli_csv_repeats_the_header(const cli_csv_survey *survey, const cli_csv_record *record) {
    const cli_csv_record *header = survey->header;
    if (!header || header->count < 2 || record->length != header->length ||
        memcmp(record->text, header->text, header->length) != 0)
        return false;
    for (size_t i = 0; i < survey->count; i++)
        if (!survey->columns[i].has_only_integers)
            return true;
    return false;
}
