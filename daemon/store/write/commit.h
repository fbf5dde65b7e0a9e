/* Group commit. A collection runs one commit at a time, for a group of the writes that wait when
 * it begins, so that they share one sync of the disk. The draft replaces the committed view only
 * after it has been saved. */
#pragma once

#include "daemon/store/write/change.h"

/* Queues a write, and starts a commit if none is running. */
void akin_commit(akin_collection *collection, akin_pending_write *pending);
/* Ends the collection's pause. The caller must hold a reference. */
void akin_commits_resume(akin_collection *collection);
/* Fails a pending write, at once or at its commit's next step. Returns false if it is too late,
 * because the commit has begun to save it. */
bool akin_commit_cancel(akin_collection *collection, akin_pending_write *pending,
                        const akin_error *why);
