/* Decides which columns of a CSV file are the ids, the vectors and the attributes. */
#include "client/cli/read/csv_table.h"
#include "client/cli/read/names.h"

#include <stdlib.h>
#include <strings.h>

/* Finds a column by its name, or else by its number from 1. */
static akin_status find_column(const cli_csv_table *self, const char *name, size_t *out,
                               akin_error *err) {
    cli_pick pick = {name, .priority = cli_id_name_priority};
    for (size_t i = 0; i < self->count; i++)
        cli_pick_offer(&pick, i, self->columns[i].name, true);
    char *end;
    size_t number = strtoull(name, &end, 10);
    bool is_number = !pick.merit && !*end && number >= 1 && number <= self->count;
    *out = is_number ? number - 1 : pick.index;
    return is_number || pick.merit ? AKIN_OK : cli_pick_settle(&pick, self->file, "column", err);
}

/* Takes a column, or FIRST:LAST, from the start of a list with commas. */
static akin_status next_range(const cli_csv_table *self, const char **list, size_t *first,
                              size_t *last, akin_error *err) {
    char name[256];
    size_t length = find_column(self, *list, first, err) ? strcspn(*list, ",") : strlen(*list);
    snprintf(name, sizeof name, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ',');
    char *colon = strchr(name, ':');
    if (colon && find_column(self, name, first, err) != AKIN_OK)
        *colon = 0;
    AKIN_TRY(find_column(self, name, first, err));
    AKIN_TRY(find_column(self, colon && !*colon ? colon + 1 : name, last, err));
    return *first <= *last ? AKIN_OK
                           : akin_fail(err, AKIN_INVALID,
                                       "%s: the column \"%s\" comes after the last of its range",
                                       self->file, name);
}

static bool has_lists(const cli_csv_column *column) {
    return column->lists && column->lists >= column->texts;
}

/* A column named like a component, such as z, counts even with one number or none, so that a broken
 * column does not silently shorten the vector. */
static bool has_numbers(const cli_csv_column *column) {
    size_t numbers = column->numbers + column->nonfinite;
    if (column->role != CLI_CSV_ATTRIBUTE || has_lists(column) || cli_is_label_name(column->name))
        return false;
    if (!column->has_name || !column->name[1])
        return numbers || !column->filled;
    return numbers && 2 * numbers >= column->filled;
}

/* Ids replace rows, so a first column without a name serves only if it can be nothing else. */
static akin_status are_ids_first(const cli_csv_table *self, bool *out, akin_error *err) {
    const cli_csv_column *first = self->columns;
    const size_t words = first->filled - first->numbers - first->lists;
    /* Integers that start at 0 or 1 and span no more than the rows are either row numbers, or
     * repeat. */
    const uint64_t span = (uint64_t)self->most - (uint64_t)self->least;
    const bool is_an_index = (self->least == 0 || self->least == 1) && span < self->rows;
    size_t numbers = 0, others = 0;
    bool are_bits = true, is_open = false;
    for (const cli_csv_column *column = first; column < first + self->count; column++) {
        numbers += has_numbers(column);
        others += column->fractions + column->lists + column->codes;
        are_bits &= column->bits == column->numbers;
    }
    if (self->has_header) {
        *out = first->integers < first->filled && !first->lists;
        is_open = !*out && first->integers && !is_an_index;
    } else if (2 * words >= first->filled && words > first->fractions + first->nonfinite) {
        *out = true;
    } else if (first->numbers && !first->fractions) {
        *out = !has_numbers(first + 1) ||
               (self->options.default_dim && numbers == self->options.default_dim + 1);
        is_open = *out
                      ? !has_numbers(first + 1) && first->integers == self->rows && self->least == 0
                      : numbers != self->options.default_dim && self->rows > 1 &&
                            (first->codes || span >= self->rows - 1) &&
                            (others || (is_an_index && !are_bits));
    }
    if (!is_open)
        return AKIN_OK;
    return akin_fail(err, AKIN_INVALID,
                     "%s: column 1 has no name, and could be ids or %s; say which, with "
                     "--id-column 1 or --no-ids",
                     self->file, *out || self->has_header ? "an index" : "values");
}

static akin_status assign_ids(const cli_csv_table *self, akin_error *err) {
    const cli_reader_options *options = &self->options;
    cli_pick pick = {.priority = cli_id_name_priority};
    for (size_t i = 0; i < self->count; i++) {
        cli_csv_column *column = &self->columns[i];
        cli_pick_offer(&pick, i, column->name,
                       !has_lists(column) || strcasecmp(column->name, "id") == 0);
        bool is_an_index = self->has_header && self->count > 1 && column->integers == self->rows &&
                           (i == 0 || *column->name == 'U');
        if (!column->has_name && (is_an_index || !(column->filled + column->nonfinite)))
            column->role = CLI_CSV_UNUSED;
    }
    bool has_ids = options->id_name || cli_pick_is_named(&pick);
    size_t column = has_ids ? pick.index : 0;
    /* Under pandas' header ",0,1", --id-column 1 means the index, as in the advice of
     * are_ids_first. */
    if (options->id_name && !self->columns->has_name && strcmp(options->id_name, "1") == 0)
        column = 0;
    else if (options->id_name)
        AKIN_TRY(find_column(self, options->id_name, &column, err));
    if (!has_ids && self->count > 1 && !self->columns->has_name && !options->no_ids &&
        (self->has_header || !options->vector_name))
        AKIN_TRY(are_ids_first(self, &has_ids, err));
    if (has_ids)
        self->columns[column].role = options->no_ids ? CLI_CSV_UNUSED : CLI_CSV_ID;
    return AKIN_OK;
}

static akin_status assign_named_vectors(const cli_csv_table *self, akin_error *err) {
    size_t first = 0, last = 0, place = 0;
    for (const char *list = self->options.vector_name; *list;) {
        AKIN_TRY(next_range(self, &list, &first, &last, err));
        for (; first <= last; first++) {
            self->columns[first].role = CLI_CSV_COMPONENT;
            self->columns[first].place = place++;
        }
    }
    return AKIN_OK;
}

static akin_status refuse_column(const cli_csv_table *self, const cli_csv_column *column,
                                 akin_error *err) {
    return akin_fail(err, AKIN_INVALID,
                     "%s: the column \"%s\" could belong to the vector or be an attribute; say "
                     "which are the vector, with --vector-column NAME or FIRST:LAST%s",
                     self->file, column->name,
                     !self->has_header && self->columns->role == CLI_CSV_ID ? " and --id-column 1"
                                                                            : "");
}

/* A series such as emb_0, emb_1 is the vector, wherever its columns stand. Returns whether there is
 * just one, and it has a usual name or most of the `numbers` columns of numbers. */
static bool assign_series(const cli_csv_table *self, const cli_csv_column *model, size_t numbers) {
    size_t alike = 0, numbered = 0;
    cli_csv_column *const end = self->columns + self->count;
    for (const cli_csv_column *column = self->columns; column < end; column++) {
        alike += has_numbers(column) && cli_names_are_alike(column->name, model->name);
        numbered += has_numbers(column) && cli_stem_of(column->name) != SIZE_MAX;
    }
    if (numbered > alike + 1 || (2 * alike <= numbers && !cli_is_component_name(model->name)))
        return false;
    for (cli_csv_column *column = self->columns; column < end; column++)
        if (column->role == CLI_CSV_ATTRIBUTE && cli_names_are_alike(column->name, model->name)) {
            column->role = CLI_CSV_COMPONENT;
            column->place = strtoull(column->name + cli_stem_of(model->name), NULL, 10);
        }
    return true;
}

/* The columns of numbers are the vector if their names are alike, unless one stands out as a label
 * would, by whole numbers beside fractions. Letters in a row, such as x, y, z, may hold any
 * numbers. */
static akin_status assign_span(const cli_csv_table *self, cli_csv_column *first,
                               cli_csv_column *last, size_t numbers, akin_error *err) {
    const cli_csv_column *model =
        first < last && cli_names_are_alike(first->name, first[1].name) ? first : last;
    size_t fractions = 0;
    bool are_in_a_row = true;
    for (const cli_csv_column *column = first; column <= last; column++) {
        fractions += has_numbers(column) ? column->fractions : 0;
        are_in_a_row &= !has_numbers(column) ||
                        (!column->name[1] && (size_t)abs(*column->name - *last->name) < numbers);
    }
    const bool minds_wholes =
        self->has_header ? fractions && !are_in_a_row
                         : self->rows > 1 && numbers > 2 && fractions == (numbers - 1) * self->rows;
    const char *axis = "";
    for (cli_csv_column *column = first; column <= last; column++) {
        if (column->role == CLI_CSV_ID || cli_is_label_name(column->name) ||
            (self->has_header && column->role == CLI_CSV_UNUSED))
            continue;
        bool is_odd = !cli_names_are_alike(column->name, model->name) ||
                      (minds_wholes && !column->fractions &&
                       (self->has_header || column == first || column == last));
        if (has_numbers(column) ? is_odd && numbers > 1 && numbers != self->options.default_dim
                                : column->filled > 0)
            return refuse_column(self, column, err);
        column->role = CLI_CSV_COMPONENT;
        if (!cli_is_listed(column->name, "x,y,z"))
            continue;
        /* A collection does not keep the names, so its other files may have had either order. */
        if (strcasecmp(column->name, axis) < 0)
            return akin_fail(
                err, AKIN_INVALID,
                "%s: the column \"%s\" comes before \"%s\"; give the vector's columns in "
                "the order that you mean, such as --vector-column x,y",
                self->file, axis, column->name);
        axis = column->name;
    }
    return AKIN_OK;
}

/* A usual name comes first, whatever its column holds, so that no other column stands in for one
 * that is broken. Then comes the only column of lists, and then columns of numbers. */
static akin_status assign_vectors(const cli_csv_table *self, akin_error *err) {
    cli_pick lists = {.priority = cli_vector_name_priority}, named = lists;
    cli_csv_column *first = NULL, *last = NULL, *model = NULL;
    size_t numbers = 0;
    for (size_t i = 0; i < self->count; i++) {
        cli_csv_column *column = &self->columns[i];
        const bool is_free = column->role == CLI_CSV_ATTRIBUTE;
        cli_pick_offer(&lists, i, column->name, is_free && has_lists(column));
        cli_pick_offer(&named, i, column->name, is_free && cli_vector_name_priority(column->name));
        if (!has_numbers(column))
            continue;
        first = numbers++ ? first : column;
        if (last && column->has_name && cli_names_are_alike(last->name, column->name) &&
            (!model || !cli_is_component_name(model->name)) &&
            cli_stem_of(column->name) != SIZE_MAX)
            model = column;
        last = column;
    }
    const bool is_named = cli_pick_is_named(&lists);
    const cli_pick *pick = is_named || !named.merit ? &lists : &named;
    if (first && !is_named && (!pick->merit || (model && cli_is_component_name(model->name))))
        return model && assign_series(self, model, numbers)
                   ? AKIN_OK
                   : assign_span(self, first, last, numbers, err);
    if (!pick->merit)
        return akin_fail(err, AKIN_INVALID, "%s has no numbers that could be vectors", self->file);
    AKIN_TRY(cli_pick_settle(pick, self->file, "column", err));
    cli_csv_column *chosen = &self->columns[pick->index];
    chosen->role = CLI_CSV_COMPONENT;
    bool is_clear = is_named || numbers < 2 || chosen->dim > numbers;
    return is_clear ? AKIN_OK : refuse_column(self, chosen, err);
}

static int compare_places(const void *left, const void *right) {
    const cli_csv_column *a = *(cli_csv_column *const *)left, *b = *(cli_csv_column *const *)right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place) : (a > b) - (a < b);
}

/* Numbers the components from 0, in the order of their places: a sorted table has emb_10 before
 * emb_2. A column that is the whole vector has lists, and there 1,2 is one. */
static akin_status measure_vector(cli_reader *reader, const cli_csv_table *self, akin_error *err) {
    cli_csv_column **all = calloc(self->count, sizeof(cli_csv_column *));
    size_t dim = 0;
    if (!all)
        return cli_no_memory(self->file, err);
    for (size_t i = 0; i < self->count; i++)
        if (self->columns[i].role == CLI_CSV_COMPONENT)
            all[dim++] = &self->columns[i];
    qsort(all, dim, sizeof(cli_csv_column *), compare_places);
    for (size_t place = 0; place < dim; place++)
        all[place]->place = place;
    if (dim == 1 && (all[0]->lists || all[0]->has_comma || !all[0]->numbers)) {
        all[0]->role = CLI_CSV_VECTOR;
        dim = all[0]->lists ? akin_max(all[0]->dim, 1) : all[0]->has_comma ? 2 : 1;
    }
    free(all);
    return cli_set_dim(reader, dim, err);
}

/* A column may name its field in any letter case, unless that would be ambiguous. */
static akin_status assign_fields(cli_reader *reader, const cli_csv_table *self, akin_error *err) {
    const akin_field_list *fields = self->options.fields;
    for (size_t field = 0; fields && field < fields->count; field++) {
        cli_pick pick = {fields->of[field].name, .priority = cli_vector_name_priority};
        for (size_t i = 0; i < self->count; i++)
            if (self->columns[i].role == CLI_CSV_ATTRIBUTE)
                cli_pick_offer(&pick, i, self->columns[i].name, true);
        if (pick.merit && !pick.ties) {
            self->columns[pick.index].role = CLI_CSV_FIELD;
            self->columns[pick.index].place = field;
            AKIN_TRY(cli_take_expected_dim(reader, err));
        }
    }
    return AKIN_OK;
}

static akin_status give_type(const cli_csv_table *self, const char *list, cli_csv_type type,
                             akin_error *err) {
    for (size_t first = 0, last = 0; list && *list;) {
        AKIN_TRY(next_range(self, &list, &first, &last, err));
        for (; first <= last; first++) {
            self->columns[first].type = type;
            self->columns[first].has_given_type = true;
        }
    }
    return AKIN_OK;
}

static akin_status assign_attributes(cli_reader *reader, const cli_csv_table *self,
                                     akin_error *err) {
    cli_csv_choose_types(self->columns, self->count, &self->options.text);
    AKIN_TRY(give_type(self, self->options.text.number_columns, CLI_CSV_VALUES, err));
    AKIN_TRY(give_type(self, self->options.text.text_columns, CLI_CSV_TEXT, err));
    for (cli_csv_column *column = self->columns; column < self->columns + self->count; column++) {
        const bool is_vector = strcmp(column->name, "vector") == 0;
        if (column->role != CLI_CSV_ATTRIBUTE)
            continue;
        if (is_vector && self->options.no_vectors)
            return akin_fail(err, AKIN_INVALID, "%s: " CLI_UNWANTED_VECTOR, self->file);
        /* No attribute can have these names, which are left over when options choose others. */
        if (is_vector || strcmp(column->name, "id") == 0) {
            column->role = CLI_CSV_UNUSED;
            cli_describe(reader, "; \"%s\" left out", column->name);
        }
    }
    return AKIN_OK;
}

akin_status cli_csv_assign_roles(cli_reader *reader, const cli_csv_table *self, akin_error *err) {
    AKIN_TRY(assign_ids(self, err));
    AKIN_TRY(assign_fields(reader, self, err));
    if (!self->options.no_vectors && !reader->contents.has_fields) {
        AKIN_TRY((self->options.vector_name ? assign_named_vectors : assign_vectors)(self, err));
        AKIN_TRY(measure_vector(reader, self, err));
    }
    return assign_attributes(reader, self, err);
}
