/* The vectors that jobs take from the host. */
#pragma once

#include "akin_types.h"
#include "kernels/common/buffer.h"

/* Vectors in host memory, which a client may change at any time. Only their copy is trusted. */
typedef struct {
    akin_type type;
    size_t rows, dim;
    akin_buffer_ref values;
} akin_input;

static inline size_t akin_input_row_bytes(const akin_input *input) {
    return input->dim * akin_type_size(input->type);
}

static inline akin_input akin_input_slice(const akin_input *input, size_t first, size_t rows) {
    return (akin_input){input->type, rows, input->dim,
                        akin_buffer_at(input->values, first * akin_input_row_bytes(input))};
}

/* An input for each field, in the table's order. One whose `dim` is 0 is missing from all rows. */
typedef struct {
    size_t rows, count;
    akin_input of[AKIN_MAX_FIELDS];
    const uint8_t *present[AKIN_MAX_FIELDS]; /* [rows], or NULL if no row lacks it. */
    unsigned kept; /* Bit f is set if a row that lacks field f may not replace one that has it. */
} akin_vectors;

static inline akin_vectors akin_vectors_of(akin_input only) {
    return (akin_vectors){.rows = only.rows, .count = 1, .of[0] = only};
}

static inline size_t akin_vectors_row_bytes(const akin_vectors *vectors) {
    size_t bytes = 0;
    for (size_t i = 0; i < vectors->count; i++)
        bytes += akin_input_row_bytes(&vectors->of[i]);
    return bytes;
}

static inline bool akin_vectors_have(const akin_vectors *vectors, size_t row, size_t field) {
    return vectors->of[field].dim && (!vectors->present[field] || vectors->present[field][row]);
}

/* Returns a set in which bit f means that the row has field f. */
static inline unsigned akin_vectors_fields(const akin_vectors *vectors, size_t row) {
    unsigned fields = 0;
    for (size_t field = 0; field < vectors->count; field++)
        fields |= (unsigned)akin_vectors_have(vectors, row, field) << field;
    return fields;
}

static inline akin_vectors akin_vectors_slice(const akin_vectors *all, size_t first, size_t rows) {
    akin_vectors some = {.rows = rows, .count = all->count};
    for (size_t i = 0; i < all->count; i++) {
        some.of[i] = all->of[i].dim ? akin_input_slice(&all->of[i], first, rows) : all->of[i];
        some.present[i] = all->present[i] ? all->present[i] + first : NULL;
    }
    return some;
}
