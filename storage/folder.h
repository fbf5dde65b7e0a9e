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

/* The names of its collections, sorted. */
akin_status akin_folder_list(const char *path, char ***names, size_t *count, akin_error *err);
void akin_folder_free_list(char **names, size_t count);
