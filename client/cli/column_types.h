/* Holds the types that a CSV file's columns were given to those of the rows already stored. */
#pragma once

#include "client/cli/read/contents.h"

/* Refuses a column of numbers whose attribute has only text in the collection, or the reverse,
 * since no filter would find both. It costs a filter's pass over the rows for each column. */
akin_status cli_check_column_types(akin_client *client, const akin_value *existing,
                                   const cli_contents *file, akin_error *err);
