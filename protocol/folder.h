/* A data folder: the names of its files, and the lock that keeps a second program out of it. The
 * daemon keeps its collections in one, and `akin backup` makes one. */
#pragma once

#include "protocol/error.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>

#define AKIN_FILE_SUFFIX ".akin"
#define AKIN_LOG_SUFFIX ".akin-wal"
#define AKIN_COUNT_SUFFIX ".count"
#define AKIN_UNFINISHED_SUFFIX ".akin-new"
/* Data folders may hold a log under this suffix, where earlier releases put one that had no file.
 * It is never read, but it may hold rows that the user deletes, so a deletion or a drop removes
 * it. */
#define AKIN_OLD_LOG_SUFFIX ".akin-wal.old"

enum { AKIN_NAME_BYTES = 129 };

/* The rule is strict, so that a collection's name is safe as a file name, an argument and a
 * label. */
akin_status akin_check_name(const char *name, akin_error *err);

/* A model is kept as a collection whose name is its own after a prefix that no other can have. */
#define AKIN_MODEL_PREFIX "model@"

static inline bool akin_names_a_model(const char *collection) {
    return strncmp(collection, AKIN_MODEL_PREFIX, strlen(AKIN_MODEL_PREFIX)) == 0;
}

static inline const char *akin_without_model_prefix(const char *collection) {
    return collection + (akin_names_a_model(collection) ? strlen(AKIN_MODEL_PREFIX) : 0);
}

typedef struct {
    char text[PATH_MAX + NAME_MAX + 2];
} akin_path;

akin_path akin_path_of(const char *folder, const char *name, const char *suffix);
bool akin_is_absent(const char *folder, const char *name, const char *suffix);
bool akin_has_log(const char *folder, const char *name);

/* Durably creates a folder and its parents, private to their owner. A failure sets errno. */
bool akin_make_folders(const char *path);
/* Makes the names in a folder durable. A failure sets errno. */
bool akin_sync_folder(const char *path);
void akin_remove_files(const char *path, const char *pattern);

typedef struct {
    char path[PATH_MAX]; /* Absolute. */
    int lock;
} akin_folder;

/* Makes the folder if need be, locks it, and clears away files that never had a commit. */
akin_status akin_folder_open(const char *path, akin_folder *out, akin_error *err);
void akin_folder_close(akin_folder *folder);

/* A backup marks its folder until it has copied everything, so that it cannot pass for whole. */
akin_status akin_folder_mark(const akin_folder *folder, bool unfinished, akin_error *err);
akin_status akin_folder_check_finished(const char *path, akin_error *err);
/* Refuses a folder that a daemon or a backup has locked, since its files may be changing. */
akin_status akin_folder_check_idle(const char *path, akin_error *err);

typedef struct {
    struct dirent **entries; /* Each `d_name` is without its suffix. */
    size_t count;
} akin_name_list;

/* Lists, in sorted order, the names that have a file, a log or a count in the folder. */
akin_status akin_folder_list(const char *path, akin_name_list *out, akin_error *err);
void akin_name_list_free(akin_name_list *list);
