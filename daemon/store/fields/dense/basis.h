/* Keeps a collection's basis fitted to its rows: the centre near their mean, and the axes along
 * their variance. The int8 codes are written in that basis, so a stale one makes searches slower,
 * though never wrong. */
#pragma once

#include "daemon/store/collection.h"

/* Once enough rows have been written or deleted, this moves the collection to a new basis in the
 * background. */
void akin_basis_note_commit(const akin_field_work *encoded, size_t changes);
/* Does the same if searches have found that the axes prune badly. */
void akin_basis_note_search(akin_collection *collection);
/* Takes a collection that is about to be freed out of the queue for fitting. */
void akin_basis_forget(akin_collection *collection);
/* Between these two, collections wait to fit axes. Nothing may be fitting at the first. */
void akin_basis_defer_fitting(akin_resources *resources);
void akin_basis_resume_fitting(akin_resources *resources);
