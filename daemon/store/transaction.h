/* A write, all or nothing. Its rows go straight into free slots, where no view shows them, so it
 * needs no memory of its own and holds up no other write. The commit encodes and ranks them, and
 * then makes them live in one step. */
#pragma once

#include "daemon/store/catalog.h"

typedef struct akin_transaction akin_transaction;
typedef struct akin_step akin_step;

typedef struct {
    size_t first_id, added, rows;
} akin_committed;

/* Steps run in the order given. Each appends its vectors, if it has any, and then may commit. */
struct akin_step {
    bool appends, commits;
    akin_input vectors;
    /* Called exactly once, perhaps at once. `error` is NULL on success. */
    void (*done)(akin_step *step, const akin_error *error);
    akin_committed result;
    akin_step *next;
};

akin_status akin_transaction_begin(akin_catalog *catalog, const char *name, const akin_spec *create,
                                   akin_transaction **out, akin_error *err);
/* After a step that commits, the transaction is no longer the caller's. */
void akin_transaction_run(akin_transaction *transaction, akin_step *step);
/* Fails the steps that are to come. */
void akin_transaction_spoil(akin_transaction *transaction, const akin_error *error);
/* The same, and the transaction is no longer the caller's. */
void akin_transaction_abort(akin_transaction *transaction);
