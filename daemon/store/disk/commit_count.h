/* The file NAME.count, which says how many of a collection's commits have been acknowledged.
 * A corrupt log looks to SQLite like one that ends early; this count tells the two apart.
 *
 * The count is written once a commit has been synced, and is not synced itself. So a power loss may
 * leave it stale, torn or absent, but never ahead of the log, and a commit still costs one sync.
 *
 * The main file does not record that a count must exist. It may be moved without its count once it
 * is closed, so such a mark would have to be set and cleared, with a sync each, whenever it opens.
 *
 * These functions allocate nothing. After a failure, errno says why. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each state says what it means if the collection's file is missing. These values are stored. */
typedef enum {
    AKIN_FILES_IN_USE = 0,   /* The file has been lost. */
    AKIN_FILES_RELEASED = 1, /* The daemon was done with it, so the operator may have taken it. */
    AKIN_FILES_DROPPED = 2,  /* A drop was under way. */
} akin_files_state;

typedef struct {
    int64_t commits; /* 0 means that the count is unknown. */
    akin_files_state state;
} akin_commit_count;

/* A count that is absent or torn reads as zero. */
bool akin_commit_count_read(const char *folder, const char *name, akin_commit_count *out);
/* Writes a count that is no lower than the previous one. */
bool akin_commit_count_write(const char *folder, const char *name, int64_t commits);
/* Writes a count that may be lower, such that no power loss can bring the higher one back. */
bool akin_commit_count_reset(const char *folder, const char *name, int64_t commits);
/* Removes the count durably, if there is one. */
bool akin_commit_count_remove(const char *folder, const char *name);
/* Records, if there is a count, that the collection's files may now be moved away. */
void akin_commit_count_release(const char *folder, const char *name);
/* Records durably that the collection's files are about to be deleted. It works on a full disk. */
bool akin_commit_count_mark_dropped(const char *folder, const char *name);
