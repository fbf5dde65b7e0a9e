/* Compiles the conjuncts of a column plan to a program, which the back ends can run. */
#pragma once

#include "daemon/store/filter/column_plan.h"
#include "daemon/store/filter/deferral.h"

/* Returns the first conjunct at or after a node, or the number of nodes. The conjuncts are the
 * smallest parts of a predicate that must all hold. */
size_t akin_next_conjunct(const akin_predicate *predicate, size_t node);

/* Adds a conjunct to a program, whose counts are 0 at first. Returns false, and changes nothing, if
 * the program cannot express it or has no room. */
bool akin_column_program_add(akin_column_program *program, const akin_column_plan *plan,
                             size_t node);
/* A program cannot read a row that has several keys. This makes it pass all such rows, and so the
 * caller must test them one by one. They are these exceptions of the columns that have any. */
void akin_column_program_end(akin_column_program *program);

static inline akin_posting_list akin_column_exceptions(const akin_column_state *state) {
    return akin_postings_find(&state->column->postings, AKIN_SEVERAL_KEY);
}
