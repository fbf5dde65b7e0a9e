/* Commits. A collection runs one at a time, for all the writes that were waiting when it began, so
 * they share one sync of the disk. It drafts a view, encodes the new rows, saves the difference,
 * and only then lets the draft take the place of the committed view. */
#pragma once

#include "daemon/store/write/change.h"

typedef struct {
    int64_t first_id; /* Of the rows that came without ids. */
    size_t added, replaced, updated, deleted, rows;
} akin_committed;

/* A write that is ready. */
typedef struct akin_proposal {
    akin_change *changes; /* Lent until `done`. */
    size_t rows;          /* In all of them. */
    /* For the write that loads the collection's file, and so is not saved. */
    const akin_file_header *restores;
    /* Called exactly once. `error` is NULL on success. */
    void (*done)(struct akin_proposal *proposal, const akin_error *error);

    akin_committed result;
    bool alone;        /* It has been in a group that failed. */
    bool is_final;     /* Its commit is past the point where it can be halted. */
    akin_error halted; /* Its status is AKIN_OK unless it has been. */
    struct akin_proposal *next;
} akin_proposal;

void akin_commit(akin_collection *collection, akin_proposal *proposal);
/* Fails a proposal, at once or at its commit's next step. Returns false if it is too late, since
 * the commit has begun to save it. */
bool akin_commit_halt(akin_collection *collection, akin_proposal *proposal, const akin_error *why);
/* Why a write to the collection cannot go on, if it cannot. */
akin_status akin_check_writable(const akin_collection *collection, akin_error *err);
