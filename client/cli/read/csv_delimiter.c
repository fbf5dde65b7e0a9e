/* Finds which delimiter a CSV file has. */
#include "client/cli/read/csv_records.h"
#include "client/cli/read/numbers.h"

#include <stdlib.h>
#include <string.h>

#define DELIMITERS "\t;|,"

/* All rows of a sound file agree, so this many records are enough, unless two delimiters tie. */
enum { FIRST_RECORDS = 200 };

typedef struct {
    size_t width, lines; /* The cells of a row, and how many lines such rows take. */
    bool is_clean;       /* No cell but a number or a list has another delimiter. */
} fit;

static bool is_clean(const cli_csv_record *record) {
    for (size_t i = 0; i < record->count && record->count > 1; i++) {
        const char *text = cli_csv_text(record, i);
        if (strpbrk(text, DELIMITERS) && !record->cells[i].is_quoted && !strchr("[{", *text) &&
            !cli_read_numeral(text, ',', &(cli_numeral){0}))
            return false;
    }
    return true;
}

/* Titles come first, so the rows' width is that of the last record or, if that is cut, of the one
 * before. A broken record ends the count, and is reported when the rows are read. */
static akin_status measure(cli_csv_records records, size_t most, fit *out, akin_error *err) {
    AKIN_TRY(cli_source_rewind(records.source, err));
    size_t *of_width = calloc(CLI_CSV_MOST_CELLS + 1, sizeof *of_width), last = 0, before = 0;
    if (!of_width)
        return cli_no_memory(records.source->name, err);
    cli_csv_record record = {0};
    akin_status status = AKIN_OK;
    out->is_clean = true;
    for (size_t i = 0; i < most; i++) {
        if ((status = cli_csv_next(&records, &record, err)) != AKIN_OK || !record.count)
            break;
        before = last;
        of_width[last = record.count] += records.lines_read + 1 - record.line;
        out->is_clean &= most == SIZE_MAX && is_clean(&record);
    }
    out->width = of_width[before] >= of_width[last] + (before < last) ? before : last;
    out->lines = of_width[out->width];
    cli_csv_record_free(&record);
    free(of_width);
    if (status == AKIN_INVALID && records.delimiter == '\t' &&
        !records.quoting) /* TSV may have stray quotes, since it need not quote. */
        return measure((cli_csv_records){records.source, '\t', CLI_QUOTING_NONE,
                                         .skip_lines = records.skip_lines},
                       most, out, err);
    return status == AKIN_EXHAUSTED ? status : AKIN_OK;
}

/* Returns in *rival a delimiter that fits as well as the chosen one, or 0. A tab is seldom text, so
 * it wins a tie, and so does a delimiter that leaves nothing but decimal commas. */
static akin_status choose(cli_csv_records *start, const char *candidates, size_t most,
                          size_t *width, char *rival, akin_error *err) {
    fit best = {0}, own;
    for (const char *each = candidates; *each; each++) {
        cli_csv_records trial = *start;
        trial.delimiter = *each;
        AKIN_TRY(measure(trial, most, &own, err));
        own.lines *= own.width > 1;
        if (own.lines > best.lines || !best.width) {
            best = own;
            start->delimiter = *each;
            *rival = 0;
        } else if (own.lines && own.lines == best.lines && start->delimiter != '\t' &&
                   !best.is_clean) {
            *rival = *each;
        }
    }
    *width = best.width;
    return AKIN_OK;
}

akin_status cli_csv_find_delimiter(cli_csv_records *start, size_t *width, akin_error *err) {
    const char given[] = {start->delimiter, 0}, *candidates = *given ? given : DELIMITERS;
    char rival = 0;
    AKIN_TRY(choose(start, candidates, FIRST_RECORDS, width, &rival, err));
    if (rival)
        AKIN_TRY(choose(start, candidates, SIZE_MAX, width, &rival, err));
    if (!rival)
        return AKIN_OK;
    return akin_fail(
        err, AKIN_INVALID,
        "%s, line 1 on: '%c' or '%c' could part the columns; say which, with --delimiter",
        start->source->name, start->delimiter, rival);
}
