#include "client/cli/formats/csv_doubts.h"

#include "client/cli/formats/numbers.h"
#include "protocol/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

/* Fewer rows often add up to the next by chance, as (1, 0) and (0, 1) do. */
enum { FEWEST_SUMMANDS = 4 };
/* Totals are rounded as they are shown. */
#define SUM_TOLERANCE 0.01

bool cli_csv_names_a_total(const char *text) {
    static const char *const words[] = {"total", "totals", "grand total", "sum", "average", "mean"};
    size_t length = strlen(text);
    length -= length && text[length - 1] == ':';
    for (size_t i = 0; i < AKIN_COUNT(words); i++)
        if (length == strlen(words[i]) && strncasecmp(text, words[i], length) == 0)
            return true;
    return false;
}

/* Returns whether the values are the sums of those before. */
static bool add_up(cli_csv_doubts *self, const double *values, size_t dim) {
    double distance = 0, length = 0;
    for (size_t i = 0; i < dim; i++) {
        distance += (values[i] - self->sums[i]) * (values[i] - self->sums[i]);
        length += self->sums[i] * self->sums[i];
        self->sums[i] += values[i];
    }
    return dim > 1 && self->rows >= FEWEST_SUMMANDS &&
           distance < SUM_TOLERANCE * SUM_TOLERANCE * length;
}

/* pandas writes 7.0 once a column of integers has had a gap, and Excel 1.23457E+15. */
static void doubt_id(cli_csv_doubts *self, const char *id, size_t line) {
    const char *digits = id + (*id == '-'), *point = digits + strspn(digits, DIGITS);
    self->integer_ids += cli_is_plain_integer(id, &(int64_t){0});
    self->pointed_ids += point > digits && strcmp(point, ".0") == 0;
    if (!self->rounded_line && (strstr(id, "E+") || strstr(id, "e+")) &&
        cli_is_number(id, true, &(double){0}))
        self->rounded_line = line;
}

/* One that starts again is of tables that were joined, and would be left out anyway. */
static void doubt_index(cli_csv_doubts *self, const cli_csv_record *record) {
    int64_t index = 0;
    if (!cli_is_plain_integer(cli_csv_text(record, 0), &index) ||
        (self->rows && index <= self->last_index)) {
        self->minds_index = false;
        self->gap_line = 0;
    } else if (self->rows && !self->gap_line && index - 1 != self->last_index) {
        self->gap_line = record->line;
    }
    self->last_index = index;
}

void cli_csv_doubt_row(cli_csv_doubts *doubts, const cli_csv_record *record, const char *id,
                       const double *values, size_t dim) {
    bool is_labelled = doubts->minds_ids && (cli_csv_names_a_total(cli_csv_text(record, 0)) ||
                                             (id && cli_csv_names_a_total(id)));
    bool is_total = add_up(doubts, values, dim) || (is_labelled && doubts->rows);
    doubts->total_line = is_total ? record->line : 0;
    if (id && doubts->minds_ids)
        doubt_id(doubts, id, record->line);
    if (doubts->minds_index)
        doubt_index(doubts, record);
    doubts->rows++;
}

static void warn(const cli_csv_doubts *self, size_t line, const char *doubt, const char *more) {
    char file[256];
    snprintf(file, sizeof file, "%s", self->file);
    akin_text_defuse(file);
    fprintf(stderr, "akin: %s, line %zu: %s%s\n", file, line, doubt, more);
}

void cli_csv_warn(cli_csv_doubts *doubts) {
    if (!doubts->rows)
        return;
    if (doubts->survey->title_line)
        warn(doubts, doubts->survey->title_line, "this is passed over as a title",
             "; if it is a row, it has no vector");
    if (doubts->total_line)
        warn(doubts, doubts->total_line, "this last row looks like totals, but is read as a row",
             doubts->integer_ids + 1 == doubts->rows ? ", and makes all the ids strings" : "");
    if (doubts->pointed_ids == doubts->rows)
        warn(doubts, doubts->survey->first_line, "the ids end in \".0\", so they are strings",
             "; for integers, write them after .astype(\"int64\")");
    if (doubts->rounded_line)
        warn(doubts, doubts->rounded_line, "the id has an exponent, so it may have lost digits",
             "; write the column as text");
    if (doubts->gap_line)
        warn(doubts, doubts->gap_line, "the first column is left out, but skips a number here",
             "; if it holds the ids, give --id-column 1");
    doubts->rows = 0;
}
