/* Numbers between spaces, a row to a line. In the text of GloVe, word2vec and fastText a word comes
 * first, and the last two begin with a line of the rows and the dimension. numpy.savetxt writes no
 * words, and perhaps comments. */
#include "client/cli/formats/format.h"
#include "client/cli/formats/lines.h"
#include "client/cli/formats/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

typedef struct {
    cli_lines lines;
    char *held; /* The first line, if it had to be read past and is a row. */
    size_t held_number;
    bool pending, has_words;
    cli_labels labels;
} glove;

/* Reads up to `most` numbers backwards, into the end of `values`, since a word may hold spaces or
 * be a number. Returns how many, and where the text before them ends. */
static size_t take_numbers(const char *text, size_t most, double *values, size_t *before) {
    size_t count = 0, end = strlen(text);
    for (;; count++) {
        while (end && strchr(BLANKS, text[end - 1]))
            end--;
        size_t start = end;
        while (start && !strchr(BLANKS, text[start - 1]))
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
    return *text == '#' && (take_numbers(text, SIZE_MAX, NULL, &before) == 0 || before > 1);
}

static akin_status next_line(glove *self, akin_error *err) {
    do
        AKIN_TRY(cli_lines_next(&self->lines, &self->pending, err));
    while (self->pending && !self->has_words && is_comment(self->lines.text));
    return AKIN_OK;
}

/* The first line is held if it may be two counts, and the next decides. */
static akin_status read_counts(cli_reader *reader, bool *has_counts, akin_error *err) {
    glove *self = reader->state;
    const char *text = self->lines.text;
    double counts[2];
    size_t before;
    if (text[strspn(text, "0123456789" BLANKS)] || take_numbers(text, 2, counts, &before) < 2 ||
        before || counts[0] > 1e15 || counts[1] < 1 || counts[1] > AKIN_MAX_DIM)
        return AKIN_OK;
    self->held_number = self->lines.number;
    if (!(self->held = strdup(text)))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", reader->contents.name);
    AKIN_TRY(cli_lines_next(&self->lines, &self->pending, err));
    size_t numbers = self->pending ? take_numbers(self->lines.text, SIZE_MAX, NULL, &before) : 2;
    *has_counts = numbers != 2 || before;
    reader->contents.dim = *has_counts ? (size_t)counts[1] : 2;
    if (*has_counts) {
        reader->contents.rows = (size_t)counts[0];
        free(self->held);
        self->held = NULL;
    }
    return AKIN_OK;
}

/* Integers before fractions may be the rows' ids, as in a graph's embeddings, or values. */
static akin_status may_start_with_ids(cli_source *source, bool *out, akin_error *err) {
    cli_head sample;
    AKIN_TRY(cli_source_sample(source, &sample, &(bool){false}, err));
    bool varies = false;
    for (size_t at = 0; at < sample.length; at++) {
        size_t digits = 0;
        while (at + digits < sample.length && isdigit(sample.bytes[at + digits]))
            digits++;
        if (at + digits < sample.length && sample.bytes[at + digits] > ' ')
            return AKIN_OK;
        varies |= memcmp(sample.bytes + at, sample.bytes, digits) != 0;
        while (at < sample.length && sample.bytes[at] != '\n')
            at++;
    }
    *out = varies && memchr(sample.bytes, '.', sample.length);
    return AKIN_OK;
}

/* Without counts, the first row shows the dimension and whether there are words. */
static akin_status measure_row(cli_reader *reader, const cli_reader_options *options,
                               bool may_have_ids, akin_error *err) {
    glove *self = reader->state;
    size_t before, numbers = take_numbers(self->lines.text, SIZE_MAX, NULL, &before),
                   expected = options->dim ? options->dim : options->default_dim;
    self->has_words =
        before || options->format == &cli_glove || (may_have_ids && numbers == expected + 1);
    reader->contents.dim = numbers - (self->has_words && !before);
    if (numbers == 0)
        akin_error_set(err, AKIN_INVALID,
                       "it does not end in numbers; if this is no list of vectors, name the "
                       "format with --format");
    else if (may_have_ids && !self->has_words && !options->no_ids && numbers != expected)
        akin_error_set(err, AKIN_INVALID,
                       "its first number could be an id or a value; say which, with --format "
                       "glove or --no-ids");
    else
        return AKIN_OK;
    return cli_lines_blame(&self->lines, err);
}

static akin_status glove_open(cli_reader *reader, const cli_reader_options *options,
                              akin_error *err) {
    AKIN_TRY(cli_make_state(reader, sizeof(glove), err));
    glove *self = reader->state;
    self->lines.source = &reader->source;
    reader->element = cli_element_native(AKIN_F64);
    bool may_have_ids = false;
    AKIN_TRY(may_start_with_ids(&reader->source, &may_have_ids, err));
    AKIN_TRY(next_line(self, err));
    if (!self->pending)
        return akin_fail(err, AKIN_INVALID, "%s has no rows", reader->contents.name);
    AKIN_TRY(read_counts(reader, &self->has_words, err));
    bool has_counts = self->has_words;
    if (!reader->contents.dim)
        AKIN_TRY(measure_row(reader, options, may_have_ids, err));
    self->labels.file = reader->contents.name;
    reader->contents.labels = self->has_words && !options->no_ids ? &self->labels : NULL;
    reader->contents.is_guess = true;
    cli_describe(reader, "%s",
                 has_counts        ? "word2vec or fastText text"
                 : self->has_words ? "GloVe text"
                                   : "numbers between spaces");
    cli_describe(reader, "%s", reader->contents.labels ? ", with the words as ids" : "");
    return cli_set_dim(reader, reader->contents.dim, err);
}

static akin_status take_row(cli_reader *reader, char *text, size_t line, double *out,
                            akin_error *err) {
    glove *self = reader->state;
    size_t dim = reader->contents.dim, before, spare, count = take_numbers(text, dim, out, &before);
    if (strchr(text, '\r'))
        return akin_fail(err, AKIN_INVALID, "lines must end in LF or CRLF, not CR alone");
    if (count < dim || (self->has_words && !before))
        return akin_fail(err, AKIN_INVALID, "it must %s %zu numbers, but %s",
                         self->has_words ? "have a word and" : "have", dim,
                         count < dim && before ? "has fewer, or one that is none" : "has fewer");
    text[before] = 0;
    /* Only a word of its own may be a number; else the row is too long. */
    if (self->has_words ? take_numbers(text, 1, NULL, &spare) && spare : before)
        return akin_fail(
            err, AKIN_INVALID, "it has more than %zu numbers%s", dim,
            self->has_words ? "" : "; if each line begins with a word, give --format glove");
    AKIN_TRY(cli_check_finite(out, dim, err));
    if (!reader->contents.labels)
        return AKIN_OK;
    cli_label label = {.line = line};
    AKIN_TRY(cli_label_set_string(&label, text + strspn(text, BLANKS), err));
    cli_labels_add(&self->labels, &label);
    return AKIN_OK;
}

static akin_status glove_read(cli_reader *reader, void *out, size_t capacity, size_t *rows,
                              akin_error *err) {
    glove *self = reader->state;
    const cli_contents *contents = &reader->contents;
    cli_labels_clear(&self->labels);
    for (*rows = 0; *rows < capacity && (self->held || self->pending); ++*rows) {
        size_t line = self->held ? self->held_number : self->lines.number;
        if (take_row(reader, self->held ? self->held : self->lines.text, line,
                     (double *)out + *rows * contents->dim, err) != AKIN_OK)
            return akin_fail(err, err->status, "%s, line %zu: %s", contents->name, line,
                             err->message);
        if (!self->held)
            AKIN_TRY(next_line(self, err));
        free(self->held);
        self->held = NULL;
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
    glove *self = state;
    cli_labels_clear(&self->labels);
    free(self->lines.text);
    free(self->held);
}

const cli_format cli_glove = {"glove", glove_open, glove_read, glove_close, .is_text = true};
