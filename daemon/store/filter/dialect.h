/* Recognises what Qdrant's filters have and MongoDB's do not. Such a filter is valid here too, but
 * means something else, so it is refused unless the rows really have what it names. */
#pragma once

#include "daemon/store/data/datum.h"

/* Returns whether a value under the path reads as a condition, as {"gte": 1} does. */
bool akin_resembles_condition(const akin_datum *path, const akin_datum *value);
/* Returns the part of a path before its "[]" or "[0]". That is empty if the path has neither. */
akin_datum akin_path_before_brackets(const akin_datum *path);
