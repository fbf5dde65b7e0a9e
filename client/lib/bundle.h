/* The vectors of some rows: one matrix, or one for each field, or the inputs of a model or of a
 * chain. */
#pragma once

#include "client/lib/matrix.h"

typedef struct {
    size_t count; /* 0 for no vectors. */
    akin_matrix of[AKIN_MAX_FIELDS];
    const char *names[AKIN_MAX_FIELDS]; /* Of fields. */
    const uint8_t *present[AKIN_MAX_FIELDS];
    const char *model;
    akin_chain chain; /* If it has steps, each matrix is the values of an input, as a column. */
} akin__bundle;

/* Each checks what the caller gave. */
akin_status akin__bundle_of_matrix(const akin_matrix *matrix, akin__bundle *out, akin_error *err);
akin_status akin__bundle_of_fields(const akin_field_vectors *fields, size_t count,
                                   akin__bundle *out, akin_error *err);
akin_status akin__bundle_of_inputs(const char *model, const akin_matrix *inputs, size_t count,
                                   akin__bundle *out, akin_error *err);

static inline bool akin__bundle_is_chain(const akin__bundle *bundle) {
    return bundle->chain.step_count > 0;
}

/* Not for a chain, whose rows only the daemon can tell. */
static inline size_t akin__bundle_rows(const akin__bundle *bundle) {
    return bundle->of[0].rows;
}

size_t akin__bundle_row_bytes(const akin__bundle *bundle);
akin__bundle akin__bundle_slice(const akin__bundle *bundle, size_t first, size_t rows);

/* As akin__stage_all. */
akin_status akin__stage_bundle(akin_client *client, akin__call *call, const akin__bundle *bundle,
                               akin__staged *out, akin_error *err);
/* `staged` is from that. One matrix goes under `key`. */
void akin__put_bundle(akin_writer *request, const char *key, const akin__bundle *bundle,
                      const akin__staged *staged);

/* Adds "inputs" and "chain", for a chain that has been checked. */
void akin__put_chain(akin_writer *request, const akin_chain *chain, const akin__staged *staged);
