/* Finds out how many commits a damaged collection has lost, and lets it go on without them. Its
 * files must be closed. Both functions may read all of its rows twice. */
#pragma once

#include "protocol/error.h"

/* Call this for a collection that could not be loaded because of *why. If an earlier state of it is
 * intact, *why is rewritten to say how many commits are missing, and how to accept that. Its file
 * and its log are not changed, and may from now on be moved away. */
void akin_loss_report(const char *folder, const char *name, akin_error *why);

/* Makes the latest intact state the current one, and discards what is left of later ones. If the
 * file itself is missing, that deletes the collection. */
akin_status akin_loss_accept(const char *folder, const char *name, int64_t *lost_commits,
                             akin_error *err);
