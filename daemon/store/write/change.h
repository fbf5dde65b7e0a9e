/* A change is one batch of rows to add, update or delete. A pending write is the list of changes of
 * one transaction, as it waits for its commit. */
#pragma once

#include "daemon/store/collection.h"

typedef enum {
    AKIN_UPSERT,
    AKIN_LOAD_ROWS,    /* Rows read from the collection's file, which already have their numbers. */
    AKIN_RESTORE_ROWS, /* Rows of a backup. They too have numbers, but get a write's limits. */
    AKIN_MERGE_ATTRIBUTES,
    AKIN_REPLACE_ATTRIBUTES,
    AKIN_REPLACE_VECTORS, /* The rows keep their attributes, and the fields in `kept_fields`. */
    AKIN_DELETE_IDS,
    AKIN_DELETE_WHERE,
} akin_change_kind;

typedef struct akin_change {
    struct akin_change *next;
    akin_change_kind kind;
    akin_id_kind ids; /* AKIN_IDS_UNDECIDED if the rows came without ids. */
    bool insert_only; /* An upsert fails, rather than replace a row. */
    /* Bit f: a row must not lose field f. An update copies it, and an upsert fails instead. */
    unsigned kept_fields;
    akin_predicate *where; /* An update by filter has one row, with the attributes to set. */
    size_t count, capacity;
    size_t bytes;         /* What its rows and its predicate take of the budget. */
    akin_account *lender; /* The request memory that is charged for bytes beyond the budget. */
    size_t borrowed, borrowed_to_merge; /* Those bytes: for the change, and for merged rows. */
    size_t stored;                      /* The number of rows, from the first, that hold a slot. */
    akin_row rows[]; /* Each holds its record. The commit assigns their ordinals. */
} akin_change;

typedef struct {
    int64_t first_id; /* The first id that was assigned to rows without one. */
    size_t added, replaced, updated, deleted, rows;
    double applied_from, saved_from; /* When it began to be applied, and saved; or 0. */
    size_t new_vectors;              /* How many of the updated rows got new vectors. */
} akin_commit_result;

typedef enum {
    AKIN_WRITE_QUEUED,
    AKIN_WRITE_GROUPED, /* The running commit has it. */
    AKIN_WRITE_FINAL,   /* It is being saved or has been answered, so it cannot be cancelled. */
} akin_write_stage;

typedef struct akin_pending_write {
    akin_change *changes; /* Borrowed until `done` is called. */
    size_t rows;          /* The total over all changes. */
    /* Set for the write that loads the collection's file, which therefore is not saved. */
    const akin_file_header *loaded_header;
    /* Called exactly once. `error` is NULL on success. */
    void (*done)(struct akin_pending_write *pending, const akin_error *error);

    akin_commit_result result;
    akin_write_stage stage;
    bool alone;              /* It was in a group that failed, so it is committed by itself. */
    akin_error cancellation; /* Why it was cancelled. The status is AKIN_OK if it was not. */
    TAILQ_ENTRY(akin_pending_write) link;
} akin_pending_write;

/* Makes a change with `count` zeroed rows. Any thread may call this. */
akin_status akin_change_new(akin_change_kind kind, size_t count, akin_budget *budget,
                            akin_change **out, akin_error *err);
/* Takes ownership of the predicate, even after a failure. Any thread may call this. */
akin_status akin_change_set_predicate(akin_change *change, akin_predicate *where,
                                      akin_budget *budget, akin_error *err);
/* A change that deletes or merges may pass the budget's limit, so that a full store can be emptied.
 * This charges what it takes beyond the limit to request memory, until it is freed. Any thread may
 * call this. */
akin_status akin_change_borrow(akin_change *change, const akin_budget *budget,
                               const akin_account *connection, akin_error *err);
/* Like akin_change_borrow, for a row of `bytes` that a merge has just made. */
akin_status akin_change_borrow_to_merge(akin_change *change, const akin_budget *budget,
                                        size_t bytes, akin_error *err);
/* Repays what an earlier attempt at a merge has borrowed. Call it before applying the change. */
void akin_change_return_merge_loan(akin_change *change);
/* Frees a change that holds no slots. Accepts NULL. Any thread may call this. */
void akin_change_free(akin_change *change, akin_budget *budget);
/* Frees some rows of the list's first change, and takes that off the list once it has none. */
void akin_changes_free_some(akin_change **list, akin_page_pool *pool);

/* A merge counts as recovery here. It counts as growth when applied, if it makes its row larger. */
static inline akin_budget_use akin_change_budget_use(akin_change_kind kind) {
    bool recovers = kind == AKIN_LOAD_ROWS || kind == AKIN_MERGE_ATTRIBUTES ||
                    kind == AKIN_DELETE_IDS || kind == AKIN_DELETE_WHERE;
    return recovers ? AKIN_TO_RECOVER : AKIN_TO_GROW;
}

static inline bool akin_change_is_from_file(const akin_change *change) {
    return change->kind == AKIN_LOAD_ROWS || change->kind == AKIN_RESTORE_ROWS;
}

static inline bool akin_change_adds_rows(const akin_change *change) {
    return change->kind == AKIN_UPSERT || akin_change_is_from_file(change);
}

static inline bool akin_change_has_vectors(const akin_change *change) {
    return akin_change_adds_rows(change) || change->kind == AKIN_REPLACE_VECTORS;
}

/* Refuses ids of another kind than a view's. Rows without ids count as having integers. */
akin_status akin_check_id_kind(const char *name, const akin_view *view, akin_id_kind ids,
                               akin_error *err);
