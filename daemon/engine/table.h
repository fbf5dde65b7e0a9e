/* A table is a collection's vectors in the back end's memory. Which slots hold rows is the store's
 * business, and reaches a search as a mask.
 *
 * Codes only speed a search up, so they need no snapshot: a table moves to a new centre a segment
 * at a time, in place, and each search takes the segments as it finds them. */
#pragma once

#include "daemon/engine/engine.h"

/* Vectors in host memory, which a client may change at any time. Only their copy is trusted. */
typedef struct {
    akin_type type;
    size_t rows, dim;
    const void *data;
    bool pinned;
} akin_input;

static inline size_t akin_input_row_bytes(const akin_input *input) {
    return input->dim * akin_type_size(input->type);
}

static inline akin_input akin_input_slice(const akin_input *input, size_t first, size_t rows) {
    return (akin_input){input->type, rows, input->dim,
                        (const char *)input->data + first * akin_input_row_bytes(input),
                        input->pinned};
}

typedef struct {
    akin_layout layout; /* Fixed. All else belongs to the engine's thread. */
    char **segments;
    size_t segment_count, segment_capacity;
    size_t used; /* No slot from here on has been written. */

    float *centres; /* Two of them; NULL until there is a segment. */
    bool centred;
    unsigned newer;  /* Which of the two. */
    size_t moved;    /* Segments below this use the newer centre; SIZE_MAX between moves. */
    bool just_moved; /* The next search must wait for the general role. */

    /* The segments' addresses and the last mask that was searched. */
    char *directory;
    size_t directory_bytes;
    uint64_t directory_serial;
} akin_table;

void akin_table_init(akin_table *table, uint32_t dim, akin_type type, akin_metric metric);

static inline size_t akin_segment_slots(const akin_layout *layout) {
    return (size_t)1 << layout->segment_shift;
}

/* Of a stored row, without its padding. */
static inline size_t akin_stored_bytes(const akin_layout *layout) {
    return layout->dim * akin_type_size(layout->type);
}

/* Engine thread. Makes sure of the first `segments` segments. */
akin_status akin_table_grow(akin_table *table, akin_memory *memory, size_t segments,
                            akin_error *err);
float *akin_table_centre(const akin_table *table, bool newer);

/* Gives back some of the segments that have no slot below `slots`; with 0, in the end all that the
 * table holds. It runs in order with store jobs, and cannot fail. */
typedef struct {
    akin_job job;
    akin_table *table;
    size_t slots;
    bool finished; /* Set by the job if no such segment is left. */
} akin_trim_job;

extern const akin_job_kind akin_trim_kind;
