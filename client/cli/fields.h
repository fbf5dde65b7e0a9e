/* Fields, as a description lists them and as options name them. */
#pragma once

#include "client/cli/options.h"

#include <stdio.h>

/* Of a description, which may be NULL. */
akin_field_list cli_fields_of(const akin_value *collection);
/* Those that --field defines. */
akin_status cli_defined_fields(const cli_args *args, akin_field_list *out, akin_error *err);
/* `room` must last as long as `create` does, and the fields too. */
void cli_create_with_fields(akin_create_options *create, const akin_field_list *fields,
                            akin_field_options room[AKIN_MAX_FIELDS]);

/* The dimension of the one that --field names, which `name` takes; or of a plain collection. */
akin_status cli_chosen_field(const cli_args *args, const akin_value *collection, const char **name,
                             size_t *dim, akin_error *err);

/* Several operands from `first` on must each be FIELD=FILE. */
akin_status cli_check_files(const cli_args *args, size_t first, akin_error *err);

/* Takes FIELD=REST apart, for one of those fields. */
akin_status cli_split_field(const akin_field_list *fields, const char *text, size_t *field,
                            const char **rest, akin_error *err);

/* It points into itself, so it stays where it was made. */
typedef struct {
    akin_field_list fields;
    akin_field_weight weights[AKIN_MAX_FIELDS];
    size_t count;
} cli_weights;

/* Also checks that --field-scores has fields. */
akin_status cli_weights_read(const cli_args *args, const akin_value *collection, cli_weights *out,
                             akin_error *err);

/* As a JSON object, without those that are NaN. */
void cli_print_field_scores(FILE *stream, const akin_field_list *fields, const float *scores);
/* `before`, a field's name, `between` and up to `most` of its values, for each that the row has. */
void cli_print_fields(FILE *stream, const akin_records *records, size_t row, const char *before,
                      const char *between, size_t most);

#define CLI_WEIGHT_OPTION \
    { CLI_WEIGHT, "a field's share of the score (default: 1); once for each" }
#define CLI_FIELD_SCORES_OPTION \
    { CLI_FIELD_SCORES, "show each field's own score too" }
