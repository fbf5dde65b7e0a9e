/* The collections whose files are open. An open file takes two descriptors and SQLite's buffers,
 * and only writes need it. So a few are open at a time, and the one that has been idle longest is
 * closed to make room. This is also where the log of an open file is emptied of deleted rows.
 *
 * All of this belongs to the loop's thread. It touches a file only in a disk task of the file's
 * name, which therefore comes before any later task that writes or frees the file. */
#pragma once

#include "daemon/store/disk/file.h"
#include "daemon/util/workers.h"

#include <sys/queue.h>

enum { AKIN_MAX_OPEN_FILES = 32 };

typedef struct akin_open_files akin_open_files;

/* A claim is a request to keep a collection's file open. A collection has at most one at a time. */
typedef struct akin_file_claim {
    const void *owner; /* The collection. */
    const char *name;
    void (*granted)(struct akin_file_claim *claim);
    bool waits; /* It has been made, and neither granted nor withdrawn. */
    TAILQ_ENTRY(akin_file_claim) link;
} akin_file_claim;

typedef struct {
    akin_open_files *all;
    const void *owner;      /* NULL if the slot is free. */
    akin_file_claim *claim; /* NULL while the file is idle. */
    akin_file *file;
    char name[AKIN_NAME_BYTES];
    double last_used, erase_at; /* `erase_at` is 0 if the log has no deleted rows. */
    bool has_task;
    akin_task task;
    akin_file *task_file; /* The task's own copy of `file`, which the loop may change meanwhile. */
} akin_file_slot;

struct akin_open_files {
    akin_workers *disk;
    size_t limit; /* How many slots memory allows. */
    akin_file_slot slots[AKIN_MAX_OPEN_FILES];
    TAILQ_HEAD(, akin_file_claim) queue; /* The claims that wait for a slot. */
    size_t claims;                       /* The number of claims that have a slot. */
    double next_erasure;                 /* When the next log is due to be emptied, or 0. */
};

/* No limit counts what open files hold, so they keep to about a tenth of `attribute_bytes`. */
void akin_open_files_init(akin_open_files *all, akin_workers *disk, size_t attribute_bytes);
/* Calls `granted` once, perhaps before it returns, unless the claim is withdrawn. */
void akin_open_files_claim(akin_open_files *all, akin_file_claim *claim);
/* Ends a claim that still waits, without calling `granted`. */
void akin_open_files_withdraw(akin_open_files *all, akin_file_claim *claim);
/* Ends the owner's granted claim. `file` is NULL if it has none, or that is being deleted. */
void akin_open_files_release(akin_open_files *all, const void *owner, akin_file *file,
                             bool has_deleted_rows);
/* Call before submitting the task that closes the owner's file for good. */
void akin_open_files_forget(akin_open_files *all, const void *owner);
/* Call whenever the disk has woken the loop. */
void akin_open_files_serve(akin_open_files *all);
