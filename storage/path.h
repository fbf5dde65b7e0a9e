#pragma once

#include <stdbool.h>

/* Makes a folder and any above it, durably, for its owner alone. After a failure, errno says why.
 */
bool akin_make_folders(const char *path);
/* Makes the names in a folder durable. Likewise. */
bool akin_sync_folder(const char *path);
