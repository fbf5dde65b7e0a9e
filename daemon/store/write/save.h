/* Writes the difference between a collection's view and a draft to its file, in one SQLite
 * transaction. The vectors are fetched back from the table, because only that copy has been
 * validated: a client can change its own at any time. */
#pragma once

#include "daemon/store/collection.h"

typedef void akin_saved(void *context, const akin_error *error, bool log_has_deleted_rows);

/* The caller must hold a claim on the file (open_files.h). Calls `done` exactly once, perhaps
 * before it returns. After a failure the file is unchanged. */
void akin_save(akin_collection *collection, const akin_view *draft, akin_saved *done,
               void *context);

/* A backup writes its file with these two as well. The second commits. Both block. */
akin_status akin_save_row(akin_file *file, const akin_row *row, const void *vector, size_t bytes,
                          akin_error *err);
akin_status akin_save_header(akin_file *file, const akin_spec *spec, const akin_view *view,
                             akin_error *err);
