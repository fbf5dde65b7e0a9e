/* A deferral is the part of a selection that is left for a search's pass to apply. It owns a
 * deferred filter, and all that this points to but the request's own exclusions. It is either a
 * list of the only slots that pass, or a program with a list of slots that do not. */
#pragma once

#include "daemon/engine/memory/mask.h"
#include "daemon/store/columns/column.h"

/* The columns are those that the steps read. */
typedef struct {
    size_t step_count, column_count;
    akin_filter_step steps[AKIN_PROGRAM_STEPS];
    akin_column_state *columns[AKIN_PROGRAM_COLUMNS];
    bool has_exceptions[AKIN_PROGRAM_COLUMNS]; /* See akin_column_program_end. */
} akin_column_program;

typedef struct {
    akin_deferred_filter filter;
    size_t references;
    akin_slots_given *list; /* The filter's `only` or `exclude`. */
    uint32_t *slots;        /* Those of `list`, for writing. */
    size_t capacity;
} akin_deferral;

/* Makes an empty list of the only slots, with room for so many. */
akin_status akin_deferral_new_list(size_t capacity, akin_deferral **out, akin_error *err);
/* Copies the program, which may be NULL, and holds its columns. No slot is excluded yet. */
akin_status akin_deferral_new_program(const akin_column_program *program, akin_deferral **out,
                                      akin_error *err);
/* Makes room in `list` for so many more slots. */
akin_status akin_deferral_reserve(akin_deferral *deferral, size_t more, akin_error *err);

/* Takes out of `list` the slots that the mask lacks. */
void akin_deferral_keep(akin_deferral *deferral, const akin_mask *mask);

static inline bool akin_deferral_is_list(const akin_deferral *deferral) {
    return deferral && deferral->filter.only.slots;
}

/* Both accept NULL. */
static inline akin_deferral *akin_deferral_hold(akin_deferral *deferral) {
    if (deferral)
        deferral->references++;
    return deferral;
}

void akin_deferral_release(akin_deferral *deferral);
