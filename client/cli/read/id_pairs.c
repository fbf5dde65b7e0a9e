#include "client/cli/read/id_pairs.h"

#include <ctype.h>
#include <string.h>

/* Returns the record's number of cells, less the empty ones at its end. */
static size_t width_of(const cli_csv_record *record) {
    size_t width = record->count;
    while (width && !*cli_csv_text(record, width - 1))
        width--;
    return width;
}

static bool has_an_integer(const cli_csv_record *record) {
    for (size_t i = 0; i < record->count; i++) {
        const char *text = cli_csv_text(record, i);
        if (isdigit((unsigned char)text[strspn(text, "+-")]))
            return true;
    }
    return false;
}

static bool is_own_header(const cli_csv_record *record) {
    return record->count >= 3 && strcmp(cli_csv_text(record, 0), "a") == 0 &&
           strcmp(cli_csv_text(record, 1), "b") == 0 &&
           strcmp(cli_csv_text(record, 2), "score") == 0;
}

/* Any text may be a string id, so among those only what is above a header can be a title. */
static bool is_above_the_pairs(cli_id_pairs *self) {
    const cli_csv_record *record = &self->record;
    if (self->has_scores)
        return false;
    self->has_scores = is_own_header(record);
    if (self->has_scores || self->has_header) {
        self->has_header = width_of(record) < 2;
        return true;
    }
    bool is_text = self->are_integers && !has_an_integer(record);
    self->passed += is_text;
    return is_text;
}

static akin_status find_first_pair(cli_id_pairs *self, akin_error *err) {
    AKIN_TRY(cli_csv_find_delimiter(&self->records, &(size_t){0}, err));
    AKIN_TRY(cli_source_rewind(self->records.source, err));
    do
        AKIN_TRY(cli_csv_next(&self->records, &self->record, err));
    while (self->record.count && is_above_the_pairs(self));
    if (self->record.count || !self->passed)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID, "%s has no line of integer ids, as the collection has",
                     self->records.source->name);
}

akin_status cli_id_pairs_next(cli_id_pairs *pairs, const char *ids[2], bool *got, akin_error *err) {
    const cli_csv_record *record = &pairs->record;
    AKIN_TRY(pairs->records.lines_read ? cli_csv_next(&pairs->records, &pairs->record, err)
                                       : find_first_pair(pairs, err));
    *got = record->count > 0;
    size_t width = pairs->has_scores ? akin_min(width_of(record), 2) : width_of(record);
    for (size_t i = 0; *got && i < 2; i++) {
        const char *text = width == 2 ? cli_csv_text(record, i) : "";
        ids[i] = pairs->has_scores ? cli_csv_without_apostrophe(text) : text;
        if (*ids[i])
            continue;
        akin_error_set(err, AKIN_INVALID,
                       "it must have two ids with a comma between them, and quotes around an id "
                       "that has a comma; a header needs --header");
        return cli_lines_locate_error(&record->lines, err);
    }
    return AKIN_OK;
}
