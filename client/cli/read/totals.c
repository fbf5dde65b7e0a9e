/* Finds the row of totals that a spreadsheet has above or below its rows. */
#include "client/cli/read/names.h"
#include "client/cli/read/numbers.h"

#include <stdio.h>
#include <string.h>

/* Fewer rows often add up to another by chance, as (1, 0) and (0, 1) do. */
enum { FEWEST_SUMMANDS = 4 };
/* Totals are rounded for display, so they need not be exact. */
#define TOLERANCE 0.01
/* What a label hints at. */
enum { MENTIONS_A_TOTAL = 1, NAMES_A_TOTAL };

bool cli_names_a_total(const char *text) {
    char word[16];
    const size_t length = strcspn(text, ":(");
    snprintf(word, sizeof word, "%.*s", (int)(length - (length && text[length - 1] == ' ')), text);
    return cli_is_listed(word,
                         "total,totals,subtotal,grand total,sum,average,avg,mean,summe,gesamt");
}

/* Returns whether `times` times the row makes the sum of all rows so far. Twice a total does, and
 * so does a mean times the number of rows. */
static bool makes_the_sum(const cli_totals *self, const double *row, size_t times) {
    double distance = 0, length = 0;
    for (size_t i = 0; i < self->dim; i++) {
        const double others = self->sums[i] - row[i], gap = others - (double)(times - 1) * row[i];
        distance += gap * gap;
        length += others * others;
    }
    return self->dim > 1 && distance < TOLERANCE * TOLERANCE * length;
}

static bool sums_up(const cli_totals *self, const double *row, unsigned hint) {
    const bool is_likely = hint || (self->is_a_table && self->rows > FEWEST_SUMMANDS);
    return (is_likely && makes_the_sum(self, row, 2)) ||
           (hint == NAMES_A_TOTAL && self->rows > 2 && makes_the_sum(self, row, self->rows));
}

/* Below a table the label alone tells. Elsewhere it may be a word or a rating, unless it is
 * "Total". */
akin_status cli_check_totals(cli_totals *self, const char *label, const double *values,
                             bool is_last, size_t *line, akin_error *err) {
    const unsigned hint = cli_names_a_total(label) ? NAMES_A_TOTAL : !!strcasestr(label, "total");
    const bool is_first = !self->rows++;
    const bool label_tells =
        (is_last && self->is_a_table) || strstr(label, "Total") || strstr(label, "TOTAL");
    for (size_t i = 0; i < self->dim; i++)
        self->sums[i] += values[i];
    bool is_totals = (hint == NAMES_A_TOTAL && is_first != is_last && label_tells) ||
                     ((is_last || hint) && sums_up(self, values, hint));
    if (!is_totals && is_last && (is_totals = sums_up(self, self->suspect, self->suspect_hint)))
        *line = self->suspect_line;
    if (is_first || hint > self->suspect_hint) {
        memcpy(self->suspect, values, self->dim * sizeof *values);
        self->suspect_hint = hint;
        self->suspect_line = *line;
    }
    return is_totals ? akin_fail(err, AKIN_INVALID,
                                 "it looks like totals; if it is a row all the same, give "
                                 "--keep-last-row")
                     : AKIN_OK;
}
