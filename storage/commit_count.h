/* The file NAME.count, which says how many of a collection's commits have been acknowledged.
 * A corrupt log looks to SQLite like one that ends early; this count tells the two apart.
 *
 * The count is written once a commit has been synced, and is not synced itself. So a power loss may
 * leave it stale, torn or absent, but never ahead of the log, and a commit still costs one sync.
 *
 * These functions allocate nothing. After a failure, errno says why. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What it means if the collection's file is missing. The values are stored. */
typedef enum {
    AKIN_FILES_IN_USE = 0,   /* It has been lost. */
    AKIN_FILES_RELEASED = 1, /* The daemon was done with it, so the operator may have taken it. */
    AKIN_FILES_DROPPED = 2,  /* A drop was under way. */
} akin_files_state;

typedef struct {
    int64_t commits; /* 0 claims nothing. */
    akin_files_state state;
} akin_commit_count;

/* A count that is absent or torn reads as zero. */
bool akin_commit_count_read(const char *folder, const char *name, akin_commit_count *out);
/* For a count that is no lower than the one before. */
bool akin_commit_count_write(const char *folder, const char *name, akin_commit_count count);
/* For one that may be lower. No power loss brings a higher one back. */
bool akin_commit_count_reset(const char *folder, const char *name, int64_t commits);
/* Records, if there is a count, that the collection's files may now be moved away. */
void akin_commit_count_release(const char *folder, const char *name);
/* Records durably that the collection's files are about to be deleted. It needs no room. */
bool akin_commit_count_mark_dropped(const char *folder, const char *name);
