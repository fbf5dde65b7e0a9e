/* One change that a write makes, and how it is cut into parts that each fit a request. */
#pragma once

#include "client/lib/vectors.h"

typedef struct {
    const char *op, *part_op; /* The request's name as a write of its own, and as part of one. */
    /* The number of rows. For a chain without ids, it is 0 until the chain is staged. */
    size_t count;
    akin__vectors vectors;
    const char *field; /* The field that a model or a chain fills. */
    bool has_ids;
    akin_ids ids;
    const char *const *attributes;
    const char *where, *set;
    bool replaces;
} akin__change;

/* Each constructor checks the caller's arguments. */
akin_status akin__upsert_of(const akin_rows *rows, akin__change *out, akin_error *err);
akin_status akin__append_of(const akin_matrix *vectors, akin__change *out, akin_error *err);
akin_status akin__update_of(const akin_ids *ids, const char *const *attributes, uint64_t flags,
                            akin__change *out, akin_error *err);
akin_status akin__update_where(const char *where, const char *set, uint64_t flags,
                               akin__change *out, akin_error *err);
akin_status akin__vector_update_of(const akin_rows *rows, akin__change *out, akin_error *err);
akin_status akin__deletion_of(const akin_ids *ids, akin__change *out, akin_error *err);
akin_status akin__deletion_where(const char *where, akin__change *out, akin_error *err);

/* Returns the rows from `first` that one request holds, with up to `vector_bytes` of vectors. A
 * chain cannot be cut, so that is all of its rows. */
akin__change akin__part_of(const akin_client *client, const akin__change *change, size_t first,
                           size_t vector_bytes);
/* Stages the part's vectors, as akin__stage_all does. */
akin_status akin__stage_part(akin_client *client, akin__call *call, akin__change *part,
                             akin__staged *out, akin_error *err);
/* Adds the part to the request. Error messages count rows from `first`. */
void akin__put_part(akin_writer *request, const akin__change *part, const akin__staged *staged,
                    size_t first);
