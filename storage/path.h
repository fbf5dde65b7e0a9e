/* The paths of a collection's files, and making folders durable. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define AKIN_FILE_SUFFIX ".akin"
#define AKIN_LOG_SUFFIX ".akin-wal"
#define AKIN_COUNT_SUFFIX ".count"
#define AKIN_UNFINISHED_SUFFIX ".akin-new"
/* Earlier releases gave this to a log that they found without its file. */
#define AKIN_OLD_LOG_SUFFIX ".akin-wal.old"

typedef struct {
    char text[PATH_MAX + NAME_MAX + 2];
} akin_path;

akin_path akin_path_of(const char *folder, const char *name, const char *suffix);
bool akin_is_absent(const char *folder, const char *name, const char *suffix);
/* Whether the collection has a log with anything in it. */
bool akin_has_log(const char *folder, const char *name);

/* Makes a folder and any above it, durably, for its owner alone. After a failure, errno says why.
 */
bool akin_make_folders(const char *path);
/* Makes the names in a folder durable. Likewise. */
bool akin_sync_folder(const char *path);
