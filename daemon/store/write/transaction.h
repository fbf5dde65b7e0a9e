/* write/ changes collections. A transaction is one write, which takes effect whole or not at all.
 * It goes through these stages:
 *
 * - Store (transaction.c). Each step brings a change (change.h). Its vectors go straight into free
 *   slots that no view shows, and are validated there.
 * - Apply (commit.c, apply.c). A commit takes all the writes that wait for the collection, and
 *   applies their changes in order to a draft view.
 * - Encode (commit.c). The new rows are made ready to search: dense ones get int8 codes.
 * - Save (save.c). The difference between the two views goes into the file.
 * - Publish (commit.c). The draft becomes the collection's view, and the writes are answered.
 *
 * Any number of transactions may be storing at once, but a collection runs one commit at a time.
 * All of this runs on the event loop, which hands the slow parts to the engine and the disk
 * threads.
 *
 * Buffering a write until its commit would be simpler, but would need a second copy of its vectors,
 * and would hold up other writes while they were uploaded. */
#pragma once

#include "daemon/store/catalog.h"
#include "daemon/store/write/commit.h"

typedef struct akin_transaction akin_transaction;
typedef struct akin_step akin_step;

/* Steps run in the order given. Each adds its change, if it has one, and then may commit. */
struct akin_step {
    akin_change *change; /* The transaction takes ownership of the change. */
    /* The vectors of the change's rows from `first_vector` on, if it has any. */
    akin_vectors vectors;
    size_t first_vector;
    /* An optional source of more vectors, called when those in `vectors` have been stored. It sets
     * `vectors` to one or more rows from `first_vector` on, and then calls
     * akin_transaction_supply. */
    void (*produce)(akin_step *step);
    /* An optional check after each copy. It returns true if the vectors may no longer be those that
     * were sent, as when a client has left and its shared buffer may have been reused. */
    bool (*vectors_may_have_changed)(const akin_step *step);
    /* The change makes way for new rows. A write that then adds none is refused, since that mostly
     * comes of an earlier failure. */
    bool needs_rows;
    bool commits;
    const akin_file_header *loaded_header; /* Set when loading a file. See akin_pending_write. */
    /* Called exactly once, perhaps within akin_transaction_run. `error` is NULL on success. */
    void (*done)(akin_step *step, const akin_error *error);
    akin_commit_result result;
    akin_step *next;
};

akin_status akin_transaction_begin(akin_catalog *catalog, const char *name, const akin_spec *create,
                                   akin_transaction **out, akin_error *err);
/* Queues a step. After a step that commits, the transaction frees itself and must not be used. */
void akin_transaction_run(akin_transaction *transaction, akin_step *step);
/* Resumes the transaction after `produce`. `error` is NULL on success. */
void akin_transaction_supply(akin_transaction *transaction, const akin_error *error);
/* Marks the transaction as failed, so that every later step fails with this error. */
void akin_transaction_fail(akin_transaction *transaction, const akin_error *error);
/* Fails the remaining steps. The transaction then frees itself, and must not be used. */
void akin_transaction_abort(akin_transaction *transaction);

/* Cancels the write, unless it is already being saved. Returns whether it did. Steps' `done` may be
 * called before this returns. */
bool akin_transaction_cancel(akin_transaction *transaction, const akin_error *error);

/* Returns the memory that the transaction holds while it waits for its client's next step. */
akin_idle_hold akin_transaction_idle_hold(const akin_transaction *transaction);

const akin_collection *akin_transaction_target(const akin_transaction *transaction);
/* Returns how many rows it has been given so far, from which messages number the next rows. */
size_t akin_transaction_rows(const akin_transaction *transaction);
