/* What mongoexport writes for values that JSON lacks: MongoDB's Extended JSON. */
#pragma once

#include "client/json/scan.h"

/* Returns whether the value is such as {"$numberDouble": "1.0"}. */
bool cli_is_mongo_number(akin_json value);
/* Copies an object of valid JSON, with ISO 8601 text for each {"$date": ...} within it. The caller
 * frees the copy, which is NULL without memory. */
char *cli_copy_with_iso_dates(const char *object);
