/* One part of a write, as it waits for the commit. */
#pragma once

#include "daemon/store/collection.h"

typedef enum {
    AKIN_UPSERT,
    AKIN_RESTORE, /* Rows from the collection's file, which have their numbers. */
    AKIN_MERGE_ATTRIBUTES,
    AKIN_REPLACE_ATTRIBUTES,
    AKIN_DELETE_IDS,
    AKIN_DELETE_WHERE,
} akin_change_kind;

typedef struct akin_change {
    struct akin_change *next;
    akin_change_kind kind;
    akin_id_kind ids; /* Undecided if its rows have none. */
    akin_condition *where;
    size_t count, capacity;
    size_t bytes;                       /* Of the budget, for its rows and its filter. */
    akin_account *lender;               /* Of the bytes that it has borrowed, */
    size_t borrowed, borrowed_to_merge; /* for itself and for the rows that it has made. */
    size_t stored;                      /* The first so many rows hold a slot each. */
    akin_row rows[]; /* Each holds its record. The commit gives stored rows their ordinals. */
} akin_change;

typedef struct {
    int64_t first_id; /* Of the rows that came without ids. */
    size_t added, replaced, updated, deleted, rows;
} akin_committed;

/* A write that is ready. */
typedef struct akin_proposal {
    akin_change *changes; /* Lent until `done`. */
    size_t rows;          /* In all of them. */
    /* For the write that loads the collection's file, and so is not saved. */
    const akin_file_header *restores;
    /* Called exactly once. `error` is NULL on success. */
    void (*done)(struct akin_proposal *proposal, const akin_error *error);

    akin_committed result;
    bool alone;        /* It has been in a group that failed. */
    bool is_final;     /* Its commit is past the point where it can be halted. */
    akin_error halted; /* Its status is AKIN_OK unless it has been. */
    struct akin_proposal *next;
} akin_proposal;

/* With `count` rows, all zero. Any thread. */
akin_status akin_change_new(akin_change_kind kind, size_t count, akin_budget *budget,
                            akin_change **out, akin_error *err);
/* Takes over the filter, after a failure too. Any thread. */
akin_status akin_change_set_condition(akin_change *change, akin_condition *where,
                                      akin_budget *budget, akin_error *err);
/* A change that deletes or merges may pass the budget's limit, so that a full store can be emptied.
 * This counts what it takes beyond the limit as request memory, until it is freed. Any thread. */
akin_status akin_change_borrow(akin_change *change, const akin_budget *budget,
                               const akin_account *connection, akin_error *err);
/* The same for a row of `bytes` that a merge has just made. */
akin_status akin_change_borrow_to_merge(akin_change *change, const akin_budget *budget,
                                        size_t bytes, akin_error *err);
/* Before a merge is applied, since an earlier attempt's rows have gone. */
void akin_change_forget_merge(akin_change *change);
/* Frees a change that holds no slots. Accepts NULL. Any thread. */
void akin_change_free(akin_change *change, akin_budget *budget);
/* Frees some rows of the list's first change, and takes that off the list once it has none. */
void akin_changes_free_some(akin_change **list, akin_heap *heap);

/* A merge is judged when it is applied, by whether it makes its row larger. */
static inline akin_use akin_use_of(akin_change_kind kind) {
    return kind == AKIN_UPSERT || kind == AKIN_REPLACE_ATTRIBUTES ? AKIN_TO_GROW : AKIN_TO_RECOVER;
}

static inline bool akin_change_has_vectors(const akin_change *change) {
    return change->kind == AKIN_UPSERT || change->kind == AKIN_RESTORE;
}

/* Refuses ids of another kind than a view's. Rows without ids count as having integers. */
akin_status akin_check_id_kind(const char *name, const akin_view *view, akin_id_kind ids,
                               akin_error *err);
