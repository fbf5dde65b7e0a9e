/* Keeps a collection's centre near the mean of its rows. The int8 codes are relative to the centre,
 * so a stale centre makes searches slower, though never wrong. */
#pragma once

#include "daemon/store/collection.h"

/* Each time a quarter of the rows have been written or deleted, this moves the
 * collection to a new centre in the background. So a write costs at most five re-encodings. */
void akin_centre_note_commit(const akin_field_work *encoded, size_t changes);
