/* fields/ has a collection's schema (spec.h), and the code that depends on the kind of a field.
 *
 * Every collection has one or more fields. A plain collection is one dense field without a name.
 * Each kind is a folder that exports an akin_field_kind, and a row of the table in kind.c. Some of
 * a kind's functions take one field. The others take all the fields of that kind in a collection at
 * once, because those share their memory, and one job serves them all.
 *
 * The rest of the store deals in slots. It describes some rows in an akin_field_work, and each kind
 * that the collection has does its part in turn. All of this runs on the event loop, and a kind
 * hands its slow parts to the engine.
 *
 * A table and a job for each field would be simpler. But a row of eight fields would then wait for
 * eight jobs, and a weighted sum could not be screened in one pass. */
#pragma once

#include "daemon/engine/memory/rows.h"
#include "daemon/engine/search/search_job.h"

typedef struct akin_collection akin_collection;
typedef struct akin_field_work akin_field_work;

typedef enum {
    AKIN_STORE_FIELDS,  /* Copies values into slots that no view shows, and validates them. */
    AKIN_ENCODE_FIELDS, /* Makes stored rows, all of one segment, ready to be searched. */
    AKIN_FETCH_FIELDS,  /* Copies rows out, in the form that files hold. */
    AKIN_COPY_FIELDS,   /* Copies some fields from other slots into slots that no view shows. */
    AKIN_FIELD_STAGES,
} akin_field_stage;

/* One stage of work on some rows. All that it points to must last until `done` is called. */
struct akin_field_work {
    akin_field_stage stage;
    akin_collection *collection;
    const uint32_t *slots;
    size_t count;
    union {
        struct {
            const akin_vectors *vectors;
            size_t first;  /* The first of `vectors` to store. */
            size_t number; /* What messages call that row. */
        } store;
        struct {
            const uint32_t *ordinals;
            const int64_t *ids;
            const akin_sample *sample; /* Of the new rows, if the collection had none before. */
        } encode;
        struct {
            void *output;
            const akin_requester *requester; /* This and `bulky` are as in akin_job. */
            bool bulky;
        } fetch;
        struct {
            const uint32_t *from;
            unsigned fields; /* Bit f stands for field f. */
        } copy;
    };

    /* The rest is zero at first. Each kind keeps its job here. */
    void (*done)(akin_field_work *work, const akin_error *error);
    unsigned kinds_left;
    union {
        akin_store_job store;
        akin_encode_job encode;
        akin_fetch_job fetch;
        akin_copy_job copy;
    } dense;
};

typedef struct {
    /* Fails if `given` sets anything otherwise than `own`, a field of the collection `name`. */
    akin_status (*check_spec)(const char *name, const akin_field *own, const akin_field *given,
                              akin_error *err);
    /* Checks the shape of an input. `what` is "vectors" or "queries", for the message. */
    akin_status (*check_input)(const char *name, const akin_field *own, const akin_input *input,
                               const char *what, akin_error *err);
    /* Returns the size of the field in a packed query. */
    size_t (*query_bytes)(const akin_field *field);
    /* Validates one query's values, and packs them. `number` names the query in messages. */
    akin_status (*pack_query)(const akin_input *query, size_t number, void *to, akin_error *err);

    /* Lays out a new collection, without allocating anything. */
    void (*lay_out)(akin_collection *collection);
    /* Comes before a collection is freed. */
    void (*close)(akin_collection *collection);
    /* Each starts its part of the work, and calls akin_field_work_continue when that has ended. */
    void (*stages[AKIN_FIELD_STAGES])(akin_field_work *work);
    /* Follows a commit that has written or deleted so many rows. `encoded` is its last encoding. */
    void (*committed)(const akin_field_work *encoded, size_t changes);
    /* Adds its part to the job of a search of so many queries. Bit f of `fields` is set if field f
     * is queried. */
    void (*prepare_scan)(akin_collection *collection, unsigned fields, size_t queries,
                         akin_search_job *job);
} akin_field_kind;

extern const akin_field_kind *const akin_field_kinds[AKIN_FIELD_KINDS];

static inline const akin_field_kind *akin_kind_of(const akin_field *field) {
    return akin_field_kinds[field->kind];
}

/* Takes a kind out of a set that is not empty, in which bit k stands for kind k. */
static inline const akin_field_kind *akin_next_kind(unsigned *kinds) {
    const akin_field_kind *kind = akin_field_kinds[__builtin_ctz(*kinds)];
    *kinds &= *kinds - 1;
    return kind;
}

/* Has each of these kinds do its part, until one fails. `done` gets NULL on success. After a
 * failure it may be called before this returns. */
void akin_field_work_start(akin_field_work *work, unsigned kinds,
                           void (*done)(akin_field_work *work, const akin_error *error));
void akin_field_work_continue(akin_field_work *work, const akin_error *error);
