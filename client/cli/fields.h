/* Reads the options that name fields: --field and FIELD=FILE. */
#pragma once

#include "client/cli/options.h"
#include "client/cli/write/print.h"

akin_status cli_defined_fields(const cli_args *args, akin_field_list *out, akin_error *err);
/* `room` must last as long as `create` does, and the fields too. */
void cli_create_with_fields(akin_create_options *create, const akin_field_list *fields,
                            akin_field_options room[AKIN_MAX_FIELDS]);

akin_status cli_find_field(const akin_field_list *fields, const char *name, size_t length,
                           size_t *out, akin_error *err);
/* Finds the name and dimension of the field that --field names, or the dimension of a plain
 * collection. */
akin_status cli_chosen_field(const cli_args *args, const akin_value *collection, const char **name,
                             size_t *dim, akin_error *err);

akin_status cli_check_files(const cli_args *args, size_t first, akin_error *err);

/* Takes FIELD=REST apart, for one of those fields. */
akin_status cli_split_field(const akin_field_list *fields, const char *text, size_t *field,
                            const char **rest, akin_error *err);
