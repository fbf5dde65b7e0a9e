/* Writes the difference between a collection's view and a draft to its file, in one SQLite
 * transaction. The vectors are fetched back from the table, because only that copy has been
 * validated: a client can change its own at any time. */
#pragma once

#include "daemon/store/collection.h"

/* Calls `done` exactly once, perhaps before it returns. After a failure the file is unchanged. */
void akin_save(akin_collection *collection, const akin_view *draft,
               void (*done)(void *context, const akin_error *error), void *context);
