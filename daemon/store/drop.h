/* Drops a collection. Its name is free at once, then its file is deleted, and then its memory is
 * freed. */
#pragma once

#include "daemon/store/catalog.h"

typedef struct akin_dropping {
    /* Called once the file is deleted and, unless a request still holds the collection, its memory
     * is free. */
    void (*done)(struct akin_dropping *dropping, const akin_error *error);
    akin_collection *collection;
    akin_task deletion;
    akin_free_listener freed;
} akin_dropping;

/* Zero `dropping` except for `done`, which may be called before this returns. */
void akin_drop_collection(akin_catalog *catalog, akin_collection *collection,
                          akin_dropping *dropping);
