/* Keeps a collection's centre near its rows, however they come and go. */
#pragma once

#include "daemon/store/collection.h"

void akin_centre_sample(const akin_view *view, akin_sample *out);

/* Call after a commit. Each time a quarter of the rows have been written or deleted, this moves the
 * collection to a new centre in the background. So a write costs at most five re-encodings. */
void akin_centre_follow(akin_collection *collection);
