#include "client/cli/formats/csv_components.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NONE SIZE_MAX

typedef struct {
    size_t number, column;
} numbered;

/* The length of "emb_" in emb_7, or NONE if the name does not end in a number. */
static size_t stem_of(const char *name) {
    size_t stem = strlen(name);
    while (stem && isdigit((unsigned char)name[stem - 1]))
        stem--;
    return name[stem] ? stem : NONE;
}

static bool share_a_stem(const char *a, const char *b) {
    size_t stem = stem_of(a);
    return stem != NONE && stem == stem_of(b) && strncasecmp(a, b, stem) == 0;
}

static bool has_numbers(const cli_csv_survey *survey, const cli_csv_use *uses, size_t column) {
    return uses[column].role == CLI_CSV_ATTRIBUTE && survey->columns[column].kind == CLI_CSV_NUMBER;
}

/* A name with the stem that most numbered names have, if there is one: Boyer and Moore's vote. */
static const char *leading_name(const cli_csv_survey *survey, const cli_csv_use *uses) {
    const char *leader = "";
    for (size_t i = 0, lead = 0; i < survey->count; i++) {
        const char *name = survey->columns[i].name;
        if (!has_numbers(survey, uses, i) || stem_of(name) == NONE)
            continue;
        leader = lead ? leader : name;
        lead = share_a_stem(name, leader) ? lead + 1 : lead - 1;
    }
    return leader;
}

static int compare_numbered(const void *left, const void *right) {
    const numbered *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return a->column < b->column ? -1 : a->column > b->column;
}

/* In the order of their numbers, since a sorted table has emb_10 before emb_2. */
static akin_status take_numbered(const cli_csv_survey *survey, const char *file, const char *leader,
                                 cli_csv_use *uses, akin_error *err) {
    numbered *all = calloc(survey->count, sizeof *all);
    size_t count = 0;
    if (!all)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to read %s", file);
    for (size_t i = 0; i < survey->count; i++) {
        const char *name = survey->columns[i].name;
        if (uses[i].role == CLI_CSV_ATTRIBUTE && share_a_stem(name, leader))
            all[count++] = (numbered){strtoull(name + stem_of(name), NULL, 10), i};
    }
    qsort(all, count, sizeof *all, compare_numbered);
    for (size_t place = 0; place < count; place++)
        uses[all[place].column] = (cli_csv_use){CLI_CSV_COMPONENT, place};
    free(all);
    return AKIN_OK;
}

/* From the first column of numbers to the last, so that one of gaps is an error and not a dimension
 * fewer. */
static akin_status take_span(const cli_csv_survey *survey, const char *file, cli_csv_use *uses,
                             akin_error *err) {
    size_t first = 0, end = survey->count, place = 0;
    while (!has_numbers(survey, uses, first))
        first++;
    while (!has_numbers(survey, uses, end - 1))
        end--;
    for (size_t i = first; i < end; i++) {
        const cli_csv_column *column = &survey->columns[i];
        if (uses[i].role == CLI_CSV_ID || (uses[i].role == CLI_CSV_UNUSED && *column->name))
            continue;
        if (survey->has_header && column->kind == CLI_CSV_TEXT)
            return akin_fail(err, AKIN_INVALID,
                             "%s has the text of \"%s\" between columns of numbers; say which are "
                             "the vectors, with --vector-column FIRST:LAST",
                             file, cli_csv_name_of(survey, i).text);
        uses[i] = (cli_csv_use){CLI_CSV_COMPONENT, place++};
    }
    return AKIN_OK;
}

akin_status cli_csv_find_components(const cli_csv_survey *survey, const char *file,
                                    cli_csv_use *uses, akin_error *err) {
    const char *leader = leading_name(survey, uses);
    size_t numbers = 0, alike = 0, others = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const char *name = survey->columns[i].name;
        if (!has_numbers(survey, uses, i))
            continue;
        numbers++;
        alike += share_a_stem(name, leader);
        others += stem_of(name) != NONE && !share_a_stem(name, leader);
    }
    if (alike > 1 && others > 1)
        return akin_fail(err, AKIN_INVALID,
                         "%s has more than one set of numbered columns; say which are the vectors, "
                         "with --vector-column FIRST:LAST",
                         file);
    return alike > 1 && 2 * alike >= numbers ? take_numbered(survey, file, leader, uses, err)
                                             : take_span(survey, file, uses, err);
}
