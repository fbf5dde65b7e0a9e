/* Restores a backup that a client sends in parts.
 *
 * The parts go to disk, where they are verified and copied (disk/upload.h). The copy is loaded into
 * a private catalog, within the limits of any write, and then takes its place by a rename
 * (rename.h). Until that moment no request can see it, and a crash leaves no trace of it. */
#pragma once

#include "daemon/store/catalog.h"
#include "daemon/store/disk/upload.h"

typedef struct akin_restoring akin_restoring;

typedef struct akin_restore_part {
    const char *bytes;
    size_t size;
    /* Called exactly once, in a later turn of the loop. `error` is NULL on success. */
    void (*done)(struct akin_restore_part *part, const akin_error *error);
    bool has_ended; /* Out: the restore has failed or is complete, and has freed itself. */
    size_t rows;    /* Out: how many the restored collection has. */
} akin_restore_part;

/* `sizes` are those of the files that will be sent, one after another. */
akin_status akin_restore_begin(akin_catalog *catalog, const char *name, bool replaces,
                               const uint64_t sizes[AKIN_UPLOAD_FILES], akin_restoring **out,
                               akin_error *err);
/* Refuses a part that is not the next one of this restore, which may be NULL. Otherwise sets
 * *memory to the request memory that the part needs. */
akin_status akin_restore_check(const akin_restoring *restore, const char *name, uint64_t offset,
                               size_t size, size_t *memory, akin_error *err);
/* Takes one part at a time. The last part is done once the collection is served. */
void akin_restore_add(akin_restoring *restore, akin_restore_part *part);
/* Fails the part that is under way, unless it is too late. Returns whether it did. */
bool akin_restore_cancel(akin_restoring *restore, const akin_error *why);
/* Frees a restore that has no part under way. Accepts NULL. */
void akin_restore_discard(akin_restoring *restore);
