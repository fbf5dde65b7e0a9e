/* A collection that has lost commits: how many they are, and going on without them. Its files are
 * closed. Both functions may read all of them twice. */
#pragma once

#include "protocol/error.h"

/* For a collection that could not be loaded because of *why. If an earlier state of it is whole,
 * *why is rewritten to say how many commits are missing, and how to accept that. Its file and its
 * log stay as they are, and may from now on be moved away. */
void akin_loss_report(const char *folder, const char *name, akin_error *why);

/* Makes the latest state that is whole the collection's own, and discards what is left of later
 * ones. If its file is missing, that leaves nothing. */
akin_status akin_loss_accept(const char *folder, const char *name, int64_t *lost_commits,
                             akin_error *err);
