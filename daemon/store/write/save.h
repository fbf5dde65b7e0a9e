/* Writes the difference between a collection's view and a draft to its file, in one transaction.
 * Vectors come back from the table for this, since only that copy has been judged. */
#pragma once

#include "daemon/store/collection.h"

/* `done` follows exactly once, perhaps at once. After a failure the file is as it was. */
void akin_save(akin_collection *collection, const akin_view *draft,
               void (*done)(void *context, const akin_error *error), void *context);
