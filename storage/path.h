/* The paths of a collection's files, and making folders durable. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define AKIN_FILE_SUFFIX ".akin"
#define AKIN_LOG_SUFFIX ".akin-wal"
#define AKIN_COUNT_SUFFIX ".count"
#define AKIN_UNFINISHED_SUFFIX ".akin-new"
/* Data folders may hold a log under this suffix, where earlier releases put one that had no file.
 * It is never read, but it may hold rows that the user deletes, so a deletion or a drop removes
 * it. */
#define AKIN_OLD_LOG_SUFFIX ".akin-wal.old"

typedef struct {
    char text[PATH_MAX + NAME_MAX + 2];
} akin_path;

akin_path akin_path_of(const char *folder, const char *name, const char *suffix);
bool akin_is_absent(const char *folder, const char *name, const char *suffix);
/* Returns whether the collection has a log that is not empty. */
bool akin_has_log(const char *folder, const char *name);

/* Durably creates a folder and its parents, private to their owner. A failure sets errno. */
bool akin_make_folders(const char *path);
/* Makes the names in a folder durable. A failure sets errno. */
bool akin_sync_folder(const char *path);
