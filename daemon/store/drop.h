/* Dropping a collection: its name at once, then its file, then its memory. */
#pragma once

#include "daemon/store/catalog.h"

typedef struct akin_dropping {
    /* Follows once the file is gone and, unless a request still has it, the memory is free. */
    void (*done)(struct akin_dropping *dropping, const akin_error *error);
    akin_collection *collection;
    akin_task deletion;
    akin_waiter freed;
} akin_dropping;

/* `dropping` is zero but for `done`, which may be called at once. */
void akin_drop_collection(akin_catalog *catalog, akin_collection *collection,
                          akin_dropping *dropping);
