/* One change that a write makes, and how it is cut into parts that each fit a request. */
#pragma once

#include "client/lib/bundle.h"

typedef struct {
    const char *op, *part_op; /* As a write of its own, and as part of one. */
    size_t count;             /* For a chain without ids, 0 until it is staged. */
    akin__bundle vectors;
    const char *field; /* For a model's or a chain's vectors. */
    bool has_ids;
    akin_ids ids;
    const char *const *attributes;
    const char *where;
    bool replaces;
} akin__change;

/* Each checks what the caller gave. */
akin_status akin__upsert_of(const akin_rows *rows, akin__change *out, akin_error *err);
akin_status akin__addition_of(const akin_matrix *vectors, akin__change *out, akin_error *err);
akin_status akin__update_of(const akin_ids *ids, const char *const *attributes, uint64_t flags,
                            akin__change *out, akin_error *err);
akin_status akin__deletion_of(const akin_ids *ids, akin__change *out, akin_error *err);
akin_status akin__deletion_where(const char *where, akin__change *out, akin_error *err);

/* The rows from `first` that one request holds, with up to `vector_bytes` of vectors. A chain
 * cannot be cut, so that is all of its rows. */
akin__change akin__part_of(const akin_client *client, const akin__change *change, size_t first,
                           size_t vector_bytes);
/* As akin__stage_all. */
akin_status akin__stage_part(akin_client *client, akin__call *call, akin__change *part,
                             akin__staged *out, akin_error *err);
/* Messages count rows from `first`. */
akin_status akin__put_part(akin_writer *request, const akin__change *part,
                           const akin__staged *staged, size_t first, akin_error *err);
