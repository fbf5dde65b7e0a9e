/* A write, all or nothing. Its vectors go straight into free slots, where no view shows them, so it
 * needs no second copy of them and holds up no other write while it arrives. */
#pragma once

#include "daemon/store/catalog.h"
#include "daemon/store/write/commit.h"

typedef struct akin_transaction akin_transaction;
typedef struct akin_step akin_step;

/* Steps run in the order given. Each adds its change, if it has one, and then may commit. */
struct akin_step {
    akin_change *change;  /* Taken over. */
    akin_vectors vectors; /* For each row from `first_vector` on, if the change has any. */
    size_t first_vector;
    /* Optional. Asked for the vectors from `first_vector` on, once the last have been stored. It
     * sets `vectors` to one or more of them, and then calls akin_transaction_supply. */
    void (*produce)(akin_step *step);
    /* Optional. Asked after each copy: whether they may no longer be those that were sent. */
    bool (*doubts_vectors)(const akin_step *step);
    bool commits;
    const akin_file_header *restores; /* As for a proposal. */
    /* Called exactly once, perhaps at once. `error` is NULL on success. */
    void (*done)(akin_step *step, const akin_error *error);
    akin_committed result;
    akin_step *next;
};

akin_status akin_transaction_begin(akin_catalog *catalog, const char *name, const akin_spec *create,
                                   akin_transaction **out, akin_error *err);
/* After a step that commits, the transaction is no longer the caller's. */
void akin_transaction_run(akin_transaction *transaction, akin_step *step);
/* `error` may be NULL. */
void akin_transaction_supply(akin_transaction *transaction, const akin_error *error);
/* Fails the steps that are to come. */
void akin_transaction_spoil(akin_transaction *transaction, const akin_error *error);
/* The same, and the transaction is no longer the caller's. */
void akin_transaction_abort(akin_transaction *transaction);

/* Fails the write, unless it is being saved. Returns whether it did; steps may have ended. */
bool akin_transaction_halt(akin_transaction *transaction, const akin_error *error);

/* What it holds while it waits for its client's next step. */
akin_idle_hold akin_transaction_idle_hold(const akin_transaction *transaction);

const akin_collection *akin_transaction_target(const akin_transaction *transaction);
/* How many rows it has been given, which is what messages count them by. */
size_t akin_transaction_rows(const akin_transaction *transaction);
