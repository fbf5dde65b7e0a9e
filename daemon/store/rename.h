/* Gives a collection another name, perhaps in place of or in exchange for another collection.
 *
 * A rename locks both names, pauses the commits of both collections, and moves their files on a
 * disk thread. Reads go on meanwhile. The catalog then changes within one turn of the loop, so no
 * request finds a name missing. A write stays with the collection that it began on, whatever that
 * is called by its commit, and fails if that collection has been replaced. */
#pragma once

#include "daemon/store/catalog.h"
#include "daemon/store/disk/move.h"

typedef enum {
    AKIN_RENAME_IF_FREE,
    AKIN_RENAME_AND_REPLACE,
    AKIN_RENAME_AND_SWAP
} akin_rename_mode;

typedef struct akin_renaming {
    akin_catalog *catalog;
    akin_catalog *origin; /* The catalog that has `from`. For a restore it is a private one. */
    const char *from, *to;
    akin_rename_mode mode;
    /* Called exactly once, perhaps within akin_rename_start. `error` is NULL on success. */
    void (*done)(struct akin_renaming *renaming, const akin_error *error);

    /* The rest is zero at first. */
    akin_name_lock lock;
    akin_commit_pause pause;
    akin_collection *source, *target;
    akin_unserved *unserved; /* What is replaced, if that is not served. */
    bool has_reserved_place; /* It is counted in catalog->reserved. */
    bool is_past_waiting;    /* Its files are being moved, or it is ending. */
    akin_task task;
    akin_file_move move;
} akin_renaming;

/* Refuses a name that a collection could not take now. Sets *target to the collection that has the
 * name, or to NULL. */
akin_status akin_rename_check_target(akin_catalog *catalog, const char *name, akin_rename_mode mode,
                                     akin_collection **target, akin_error *err);
void akin_rename_start(akin_renaming *renaming);
/* Fails the rename at once, unless its files are being moved. Returns whether it did. */
bool akin_rename_cancel(akin_renaming *renaming, const akin_error *why);
