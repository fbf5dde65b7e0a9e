/* Keeps a collection's centre near its rows, however they arrive. */
#pragma once

#include "daemon/store/collection.h"

/* Call after a commit. Each time the collection has doubled, this moves it to a new centre in the
 * background, so a row is re-encoded at most twice on average. */
void akin_centre_follow(akin_collection *collection);
