/* Commits. A collection runs one at a time, for all the writes that were waiting when it began, so
 * they share one sync of the disk. It drafts a view, encodes the new rows, saves the difference,
 * and only then lets the draft take the place of the committed view. */
#pragma once

#include "daemon/store/write/change.h"

void akin_commit(akin_collection *collection, akin_proposal *proposal);
/* Fails a proposal, at once or at its commit's next step. Returns false if it is too late, since
 * the commit has begun to save it. */
bool akin_commit_halt(akin_collection *collection, akin_proposal *proposal, const akin_error *why);
