/* Loads the folder's collections, one after another. Each goes in as one write, so that it is
 * either served whole or set aside. */
#pragma once

#include "daemon/store/catalog.h"

typedef struct akin_loading akin_loading;

akin_status akin_loading_start(akin_catalog *catalog, akin_loading **out, akin_error *err);
/* It ends early once the resources are stopping. */
bool akin_loading_has_ended(const akin_loading *loading);
/* Frees a loading that has ended. A collection that is set aside is no failure. */
akin_status akin_loading_finish(akin_loading *loading, akin_error *err);
