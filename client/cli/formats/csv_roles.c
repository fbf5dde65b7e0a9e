#include "client/cli/formats/csv_roles.h"

#include "client/cli/formats/csv_components.h"
#include "client/cli/formats/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    cli_reader *reader;
    const cli_csv_survey *survey;
    const cli_reader_options *options;
    cli_csv_use *uses;
    const char *file;
} casting;

cli_csv_name cli_csv_name_of(const cli_csv_survey *survey, size_t column) {
    cli_csv_name name;
    if (*survey->columns[column].name)
        snprintf(name.text, sizeof name.text, "%s", survey->columns[column].name);
    else
        snprintf(name.text, sizeof name.text, "column%zu", column + 1);
    return name;
}

/* By its name, or else by its number from 1. */
static akin_status find_column(const casting *self, const char *name, size_t *out,
                               akin_error *err) {
    cli_pick pick = {name, .rank = cli_rank_as_id};
    for (size_t i = 0; i < self->survey->count; i++)
        cli_pick_offer(&pick, i, cli_csv_name_of(self->survey, i).text, true);
    char *end;
    size_t number = strtoull(name, &end, 10);
    bool is_number = !pick.merit && !*end && number >= 1 && number <= self->survey->count;
    *out = is_number ? number - 1 : pick.index;
    return is_number || pick.merit ? AKIN_OK : cli_pick_settle(&pick, self->file, "column", err);
}

static bool is_free(const casting *self, size_t column, cli_csv_kind kind) {
    return self->uses[column].role == CLI_CSV_ATTRIBUTE &&
           self->survey->columns[column].kind == kind;
}

/* Without a header, text is ids, and so are integers before anything but a number. Before numbers,
 * only the dimension that is expected can settle it. */
static akin_status is_first_column_ids(const casting *self, bool *out, akin_error *err) {
    const cli_csv_survey *survey = self->survey;
    const cli_csv_column *first = survey->columns;
    size_t numbers = 0,
           expected = self->options->dim ? self->options->dim : self->options->default_dim;
    bool has_fractions = false;
    for (size_t i = 1; i < survey->count; i++) {
        numbers += survey->columns[i].kind == CLI_CSV_NUMBER;
        has_fractions |= !survey->columns[i].has_only_integers;
    }
    bool is_integers = first->kind == CLI_CSV_NUMBER && first->has_only_digits;
    if (survey->count == 1 || (first->kind != CLI_CSV_TEXT && !is_integers))
        return AKIN_OK;
    *out = !is_integers || first[1].kind == CLI_CSV_TEXT || first[1].kind == CLI_CSV_LIST ||
           (expected && numbers == expected);
    bool is_open = *out ? survey->first_repeats
                        : numbers + 1 != expected && first->varies &&
                              (has_fractions || first->counts_rows) && !survey->first_repeats;
    if (!is_open)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s has no header, and its first column could be ids or %s; say which, with "
                     "--id-column 1 or --no-ids",
                     self->file, *out ? "not, since it repeats" : "values");
}

static akin_status assign_ids(const casting *self, akin_error *err) {
    const cli_csv_survey *survey = self->survey;
    const cli_reader_options *options = self->options;
    cli_pick pick = {.rank = cli_rank_as_id};
    for (size_t i = 0; i < survey->count; i++) {
        const cli_csv_column *column = &survey->columns[i];
        cli_pick_offer(&pick, i, column->name,
                       column->kind != CLI_CSV_LIST || strcasecmp(column->name, "id") == 0);
        self->uses[i].role =
            !*column->name && column->kind == CLI_CSV_EMPTY ? CLI_CSV_UNUSED : CLI_CSV_ATTRIBUTE;
    }
    const cli_csv_column *first = survey->columns;
    bool has_ids = options->id_name || cli_pick_is_named(&pick);
    bool has_index = survey->has_header && survey->count > 1 &&
                     (!*first->name || strncasecmp(first->name, "Unnamed: ", 9) == 0);
    size_t column = has_ids ? pick.index : 0;
    if (has_index && first->has_only_integers)
        self->uses[0].role = CLI_CSV_UNUSED;
    if (options->id_name)
        AKIN_TRY(find_column(self, options->id_name, &column, err));
    /* An index that only counts would have one file's rows replace another's. That of tables which
     * were joined repeats. */
    has_ids |= has_index && !first->counts_rows && !survey->first_repeats;
    if (!has_ids && !survey->has_header && !options->no_ids && !options->vector_name)
        AKIN_TRY(is_first_column_ids(self, &has_ids, err));
    if (has_ids)
        self->uses[column].role = options->no_ids ? CLI_CSV_UNUSED : CLI_CSV_ID;
    return AKIN_OK;
}

/* One column of lists, or FIRST:LAST. */
static akin_status assign_named_vectors(const casting *self, akin_error *err) {
    char name[256];
    size_t first = 0, last = 0;
    snprintf(name, sizeof name, "%s", self->options->vector_name);
    char *colon = strchr(name, ':');
    if (colon && find_column(self, name, &first, err) != AKIN_OK)
        *colon = 0;
    AKIN_TRY(find_column(self, name, &first, err));
    AKIN_TRY(find_column(self, colon && !*colon ? colon + 1 : name, &last, err));
    bool is_a_list = first == last && self->survey->columns[first].kind != CLI_CSV_NUMBER;
    for (size_t i = first; i <= last; i++)
        self->uses[i] = (cli_csv_use){is_a_list ? CLI_CSV_VECTOR : CLI_CSV_COMPONENT, i - first};
    return AKIN_OK;
}

static akin_status assign_vectors(const casting *self, akin_error *err) {
    const cli_csv_survey *survey = self->survey;
    cli_pick pick = {.rank = cli_rank_as_vector};
    size_t numbers = 0, longest = 0;
    if (self->options->vector_name)
        return assign_named_vectors(self, err);
    for (size_t i = 0; i < survey->count; i++) {
        cli_pick_offer(&pick, i, cli_csv_name_of(survey, i).text, is_free(self, i, CLI_CSV_LIST));
        numbers += is_free(self, i, CLI_CSV_NUMBER);
        longest = akin_max(longest, is_free(self, i, CLI_CSV_LIST) ? survey->columns[i].dim : 0);
    }
    if (!cli_pick_is_named(&pick) && numbers > longest)
        return cli_csv_find_components(survey, self->file, self->uses, err);
    AKIN_TRY(cli_pick_settle(&pick, self->file, "column", err));
    self->uses[pick.index].role = CLI_CSV_VECTOR;
    return AKIN_OK;
}

static akin_status refuse_vectors(const casting *self, akin_error *err) {
    for (size_t i = 0; i < self->survey->count; i++)
        if (strcmp(self->survey->columns[i].name, "vector") == 0)
            return akin_fail(err, AKIN_INVALID, "%s: " CLI_UNWANTED_VECTOR, self->file);
    return AKIN_OK;
}

/* In any letter case, unless that would leave it open. */
static size_t column_of_field(const casting *self, const char *name) {
    cli_pick pick = {name, .rank = cli_rank_as_vector};
    for (size_t i = 0; i < self->survey->count; i++)
        if (self->uses[i].role == CLI_CSV_ATTRIBUTE)
            cli_pick_offer(&pick, i, self->survey->columns[i].name, true);
    return pick.merit && !pick.ties ? pick.index : SIZE_MAX;
}

static void assign_fields(const casting *self) {
    const akin_field_list *fields = self->options->fields;
    cli_contents *contents = &self->reader->contents;
    size_t dim = 0;
    for (size_t i = 0; fields && i < fields->count; i++) {
        size_t column = column_of_field(self, fields->of[i].name);
        dim += fields->of[i].dim;
        if (column == SIZE_MAX)
            continue;
        self->uses[column] = (cli_csv_use){CLI_CSV_FIELD, i};
        cli_describe(self->reader, "%s\"%s\"", contents->has_fields ? ", " : "; the fields ",
                     fields->of[i].name);
        contents->has_fields = true;
    }
    contents->dim = contents->has_fields ? dim : 0;
}

/* No attribute can have these names, which are left over when the options choose other columns. */
static void leave_out_reserved(const casting *self) {
    for (size_t i = 0; i < self->survey->count; i++) {
        const char *name = self->survey->columns[i].name;
        if (self->uses[i].role != CLI_CSV_ATTRIBUTE ||
            (strcmp(name, "id") != 0 && strcmp(name, "vector") != 0))
            continue;
        self->uses[i].role = CLI_CSV_UNUSED;
        cli_describe(self->reader, "; \"%s\" left out", name);
    }
}

static size_t describe_role(const casting *self, cli_csv_role role, const char *noun) {
    size_t count = 0, first = 0, last = 0;
    for (size_t i = self->survey->count; i--;) {
        first = self->uses[i].role == role ? i : first;
        last = self->uses[i].role == role && count++ == 0 ? i : last;
    }
    if (count)
        cli_describe(self->reader, "; %s \"%.40s\"", noun,
                     cli_csv_name_of(self->survey, first).text);
    if (count > 1)
        cli_describe(self->reader, " to \"%.40s\" (%zu columns)",
                     cli_csv_name_of(self->survey, last).text, count);
    return role == CLI_CSV_VECTOR && count ? self->survey->columns[first].dim : count;
}

/* The ids that the daemon gives start at 0, so each would be one less than the index. */
static bool drops_numbers_from_one(const casting *self) {
    const cli_csv_survey *survey = self->survey;
    return !self->options->no_ids && survey->header && self->uses->role == CLI_CSV_UNUSED &&
           survey->columns->counts_rows && strcmp(cli_csv_text(survey->header + 1, 0), "1") == 0;
}

akin_status cli_csv_assign_roles(cli_reader *reader, const cli_csv_survey *survey,
                                 const cli_reader_options *options, cli_csv_use *uses,
                                 akin_error *err) {
    const casting self = {reader, survey, options, uses, reader->contents.name};
    AKIN_TRY(assign_ids(&self, err));
    assign_fields(&self);
    if (options->no_vectors)
        AKIN_TRY(refuse_vectors(&self, err));
    else if (!reader->contents.has_fields)
        AKIN_TRY(assign_vectors(&self, err));
    size_t last = survey->count - 1;
    if (uses[last].role == CLI_CSV_ATTRIBUTE &&
        strcmp(survey->columns[last].name, "attributes") == 0)
        uses[last].role = CLI_CSV_ATTRIBUTES;
    size_t dim = describe_role(&self, CLI_CSV_VECTOR, "vectors in") +
                 describe_role(&self, CLI_CSV_COMPONENT, "values in");
    if (!describe_role(&self, CLI_CSV_ID, "ids in"))
        cli_describe(reader, "; no ids%s",
                     drops_numbers_from_one(&self) ? " (--id-column 1 keeps the index from 1)"
                                                   : "");
    leave_out_reserved(&self);
    describe_role(&self, CLI_CSV_ATTRIBUTE, "attributes in");
    if (reader->contents.has_fields || options->no_vectors)
        return AKIN_OK;
    return dim ? cli_set_dim(reader, dim, err)
               : akin_fail(err, AKIN_INVALID, "%s has no numbers where its vectors should be",
                           self.file);
}
