/* The vectors that a request carries: one matrix, a matrix for each field, or the inputs of a model
 * or of a chain. */
#pragma once

#include "client/lib/staging.h"

typedef struct {
    size_t count; /* 0 for no vectors. */
    akin_matrix of[AKIN_MAX_FIELDS];
    const char *names[AKIN_MAX_FIELDS]; /* The name of each matrix's field. */
    const uint8_t *present[AKIN_MAX_FIELDS];
    uint64_t kept_fields; /* As in akin_rows. */
    const char *model;
    akin_chain chain; /* If the chain has steps, each matrix holds one input as a column. */
} akin__vectors;

/* Each constructor checks the caller's arguments. */
akin_status akin__vectors_of_matrix(const akin_matrix *matrix, akin__vectors *out, akin_error *err);
akin_status akin__vectors_of_fields(const akin_field_vectors *fields, size_t count,
                                    akin__vectors *out, akin_error *err);
akin_status akin__vectors_of_inputs(const char *model, const akin_matrix *inputs, size_t count,
                                    akin__vectors *out, akin_error *err);

static inline bool akin__vectors_is_chain(const akin__vectors *vectors) {
    return vectors->chain.step_count > 0;
}

/* This does not apply to a chain, whose number of rows only the daemon can tell. */
static inline size_t akin__vectors_rows(const akin__vectors *vectors) {
    return vectors->of[0].rows;
}

size_t akin__vectors_row_bytes(const akin__vectors *vectors);
akin__vectors akin__vectors_slice(const akin__vectors *vectors, size_t first, size_t rows);

/* Stages all the matrices, as akin__stage_all does. */
akin_status akin__stage_vectors(akin_client *client, akin__call *call, const akin__vectors *vectors,
                                akin__staged *out, akin_error *err);
/* Adds the staged vectors to the request. A single matrix goes under `key`. */
void akin__put_vectors(akin_writer *request, const char *key, const akin__vectors *vectors,
                       const akin__staged *staged);

/* Adds "inputs" and "chain", for a chain that has been checked. */
void akin__put_chain(akin_writer *request, const akin_chain *chain, const akin__staged *staged);
