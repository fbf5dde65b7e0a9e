/* Reads numbers between spaces, a row to a line. In the text of GloVe, word2vec and fastText a word
 * comes first, and the last two begin with a line of the rows and the dimension. numpy.savetxt
 * writes no words, and perhaps comments. */
#include "client/cli/read/format.h"
#include "client/cli/read/lines.h"
#include "client/cli/read/numbers.h"

#include <stdlib.h>

#define BLANKS " \t"

typedef struct {
    cli_lines lines;
    bool pending, has_words;
    cli_line_ends ends;
    cli_totals totals;
} glove;

/* Reads up to `most` numbers backwards, into the end of `values`, since a word may hold spaces or
 * be a number. Returns how many, and where the text before them ends. */
static size_t take_numbers(const char *text, size_t most, double *values, size_t *before) {
    size_t count = 0, end = strlen(text);
    for (;; count++) {
        while (end && (text[end - 1] == ' ' || text[end - 1] == '\t'))
            end--;
        size_t start = end;
        while (start && text[start - 1] != ' ' && text[start - 1] != '\t')
            start--;
        double value;
        if (count == most || cli_scan_number(text + start, false, &value) != text + end)
            break;
        if (values)
            values[most - 1 - count] = value;
        end = start;
    }
    *before = end;
    return count;
}

static bool is_comment(const char *text) {
    size_t before;
    return *text == '#' &&
           (take_numbers(text, SIZE_MAX, NULL, &before) == 0 || (before > 1 && text[1] == ' '));
}

static akin_status next_line(glove *self, akin_error *err) {
    do
        AKIN_TRY(cli_lines_next(&self->lines, &self->pending, err));
    while (self->pending && !self->has_words && is_comment(self->lines.text));
    return AKIN_OK;
}

/* A first line of two integers has the rows and the dimension, unless the next is like it. */
static akin_status read_counts(cli_reader *reader, akin_error *err) {
    glove *self = reader->state;
    const char *text = self->lines.text;
    double counts[2];
    size_t before;
    if (text[strspn(text, "0123456789" BLANKS)] || take_numbers(text, 2, counts, &before) < 2 ||
        before || counts[0] > 1e15 || counts[1] < 1 || counts[1] > AKIN_MAX_DIM)
        return AKIN_OK;
    AKIN_TRY(cli_lines_next(&self->lines, &self->pending, err));
    self->has_words =
        self->pending && (take_numbers(self->lines.text, 3, NULL, &before) != 2 || before);
    reader->contents.dim = (size_t)counts[1];
    reader->contents.rows = self->has_words ? (size_t)counts[0] : CLI_UNKNOWN_ROWS;
    return AKIN_OK;
}

static akin_status restart(glove *self, akin_error *err) {
    self->lines.number = 0;
    AKIN_TRY(cli_source_rewind(self->lines.source, err));
    return next_line(self, err);
}

/* Without counts, the lines start with words if most do: some words are numbers, but a few words
 * among numbers may be broken values. Integers before fractions may be ids, or values. */
static akin_status survey(cli_reader *reader, akin_error *err) {
    glove *self = reader->state;
    size_t rows = 0, words = 0, integers = 0, before;
    bool has_fractions = false, varies = false;
    AKIN_TRY(restart(self, err));
    for (double last = 0, own = 0; self->pending; rows++, last = own) {
        const char *line = self->lines.text + strspn(self->lines.text, BLANKS),
                   *end = cli_scan_number(line, false, &own);
        const bool is_a_word = !end || !strchr(BLANKS, *end);
        words += is_a_word;
        integers += !is_a_word && line + strspn(line, "0123456789") == end;
        varies |= rows && own != last;
        has_fractions |= strchr(line, '.') != NULL;
        AKIN_TRY(next_line(self, err));
    }
    AKIN_TRY(restart(self, err));
    const size_t numbers = take_numbers(self->lines.text, SIZE_MAX, NULL, &before),
                 expected = reader->options.default_dim;
    const bool may_have_ids = integers == rows && varies && has_fractions;
    self->has_words = (2 * words >= rows && 2 * words + integers > rows) ||
                      reader->options.format == &cli_glove ||
                      (may_have_ids && numbers == expected + 1);
    reader->contents.dim = numbers - (self->has_words && !before);
    if (numbers == 0 || (before && !self->has_words))
        akin_error_set(err, AKIN_INVALID,
                       "it is unlike the lines of numbers; if each line begins with a word, give "
                       "--format glove");
    else if (may_have_ids && !self->has_words && !reader->options.no_ids && numbers != expected)
        akin_error_set(err, AKIN_INVALID,
                       "its first number could be an id or a value; say which, with --format "
                       "glove or --no-ids");
    else
        return AKIN_OK;
    return cli_refuse_row(reader->contents.name, self->lines.number, err);
}

static akin_status glove_open(cli_reader *reader, akin_error *err) {
    glove *self = reader->state;
    self->lines.source = &reader->source;
    self->lines.skip_lines = reader->options.text.skip_lines;
    AKIN_TRY(next_line(self, err));
    if (!self->pending)
        return akin_fail(err, AKIN_INVALID, "%s has no rows", reader->contents.name);
    AKIN_TRY(read_counts(reader, err));
    const bool has_counts = self->has_words;
    if (!has_counts)
        AKIN_TRY(survey(reader, err));
    reader->contents.labels = self->has_words && !reader->options.no_ids ? &reader->labels : NULL;
    reader->contents.is_guess = true;
    /* Only programs write counts, and they write no totals. */
    self->totals.dim = has_counts || reader->options.text.keeps_last_row ? 0 : reader->contents.dim;
    cli_describe(reader, "%s",
                 has_counts        ? "word2vec or fastText text"
                 : self->has_words ? "GloVe text"
                                   : "numbers between spaces");
    cli_describe(reader, "%s", reader->contents.labels ? ", with the words as ids" : "");
    return cli_set_dim(reader, reader->contents.dim, err);
}

static akin_status take_row(cli_reader *reader, double *out, akin_error *err) {
    glove *self = reader->state;
    char *text = self->lines.text;
    size_t dim = reader->contents.dim, before, spare, count = take_numbers(text, dim, out, &before);
    if (!reader->options.text.keeps_last_row)
        AKIN_TRY(cli_check_line_end(&self->ends, text, self->lines.lacks_break, err));
    const char *unless =
        self->has_words ? "" : "; if each line begins with a word, give --format glove";
    if (count < dim || (self->has_words && !before))
        return akin_fail(err, AKIN_INVALID, "it must have %s%zu numbers, but has fewer%s",
                         self->has_words ? "a word and " : "", dim, unless);
    text[before] = 0;
    /* A number before the values may only be the whole word; otherwise the row is too long. */
    if (self->has_words ? take_numbers(text, 1, NULL, &spare) && spare : before)
        return akin_fail(err, AKIN_INVALID, "it has more than %zu numbers%s", dim, unless);
    AKIN_TRY(cli_check_finite(out, dim, err));
    if (!reader->contents.labels)
        return AKIN_OK;
    cli_label label = {.line = self->lines.number};
    AKIN_TRY(cli_label_set_string(&label, text + strspn(text, BLANKS), err));
    cli_labels_add(&reader->labels, &label);
    return AKIN_OK;
}

static akin_status glove_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                              akin_error *err) {
    glove *self = reader->state;
    const cli_contents *contents = &reader->contents;
    for (*rows = 0; *rows < capacity && self->pending; ++*rows) {
        double *values = (double *)out + *rows * contents->dim;
        size_t line = self->lines.number;
        char word[32];
        if (take_row(reader, values, err) != AKIN_OK)
            return cli_lines_locate_error(&self->lines, err);
        snprintf(word, sizeof word, "%.31s", self->lines.text);
        AKIN_TRY(next_line(self, err));
        if (self->totals.dim &&
            cli_check_totals(&self->totals, word, values, !self->pending, &line, err) != AKIN_OK)
            return cli_refuse_row(contents->name, line, err);
    }
    size_t total = reader->next_row + *rows;
    if (contents->rows == CLI_UNKNOWN_ROWS ||
        (self->pending ? total < contents->rows : total == contents->rows))
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has %s rows than the %zu that its first line promises; if that is meant, "
                     "remove that line",
                     contents->name, total < contents->rows ? "fewer" : "more", contents->rows);
}

static void glove_close(void *state) {
    free(((glove *)state)->lines.text);
}

const cli_format cli_glove = {"glove", glove_open, glove_read, glove_close, CLI_TEXT_FORMAT(glove)};
