/* A folder of collections' files, and the lock that keeps a second program out of it. */
#pragma once

#include "protocol/error.h"

#include <limits.h>

typedef struct {
    char path[PATH_MAX]; /* Absolute. */
    int lock;
} akin_folder;

/* Makes the folder if need be, locks it, and clears away files that never had a commit. */
akin_status akin_folder_open(const char *path, akin_folder *out, akin_error *err);
void akin_folder_close(akin_folder *folder);

/* A backup marks its folder until it has copied everything, so that it cannot pass for whole. */
akin_status akin_folder_mark(const akin_folder *folder, bool unfinished, akin_error *err);
akin_status akin_folder_check_finished(const akin_folder *folder, akin_error *err);

/* Returns whether the folder has no trace of a collection: no file, no log with anything in it, and
 * no count which says that there should be a file. */
bool akin_folder_lacks(const char *path, const char *name);

/* Lists, in sorted order, the names that have a file, a log or a count in the folder. */
akin_status akin_folder_list(const char *path, char ***names, size_t *count, akin_error *err);
void akin_folder_free_list(char **names, size_t count);
