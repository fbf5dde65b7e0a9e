/* Builds a collection's columns. Threads fill a column from one view. The loop then carries it from
 * view to view through the writes that have come meanwhile, until the newest has it. From there on
 * each draft inherits it. */
#pragma once

#include "daemon/store/collection.h"

/* In a smaller collection the matcher is quick enough, and a column would take much of its room. */
enum { AKIN_ROWS_FOR_COLUMNS = 1024 };

typedef struct akin_build_waiter {
    /* It is resumed, and set to NULL, whenever a build gives its column to a view, or ends. */
    akin_loop_task *task;
    struct akin_build_waiter *next;
} akin_build_waiter;

bool akin_column_is_being_built(const akin_collection *collection, const akin_datum *path);
/* Starts to build a column from a sealed view, unless that is under way, has lately failed, or
 * finds no memory. */
void akin_column_build(akin_collection *collection, akin_view *view, const akin_datum *path,
                       bool with_postings);
/* A build must be under way. */
void akin_column_builds_wait(akin_collection *collection, akin_build_waiter *waiter,
                             akin_loop_task *task);
