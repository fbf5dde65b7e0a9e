/* Which columns are a vector's components, where no option names them and no column holds a list.
 */
#pragma once

#include "client/cli/formats/csv_roles.h"

/* Chooses among the columns that are still attributes, of which one at least must have numbers. */
akin_status cli_csv_find_components(const cli_csv_survey *survey, const char *file,
                                    cli_csv_use *uses, akin_error *err);
