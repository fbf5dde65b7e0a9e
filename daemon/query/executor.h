/* The query layer turns the parameters of a search into hits, over one snapshot of a collection.
 *
 * A search is a pipeline of operators, like a database's iterators. At the bottom is the one
 * source, top_k, which asks the engine for the best k rows of some queries. Each operator above it
 * pulls from its input and changes what it gets: it leaves rows out, goes through pages, or keeps
 * the best rows of each group. The executor, declared here, builds the pipeline and takes the
 * queries through it a window at a time, so a search of any size needs bounded memory.
 *
 * There are three types to know. akin_search_params (operator.h) says what the request wants. An
 * akin_window (operator.h) is a run of queries, which goes down as a demand and comes up with hits.
 * An akin_operator is one stage; each is a file in operators/ and a line in the executor's list.
 *
 * All of this belongs to the loop's thread, which may never block. So a pull answers "ready",
 * "wait" or "failed". Whatever was waited for wakes the executor, which pulls from the top again.
 * Callbacks from stage to stage were turned down, because each stage must then know the one above
 * it, and coroutines, because each of thousands of waiting searches would need a stack.
 *
 * Beside the pipeline lie the algorithms that consume its hits (clusters.h, drop_list.h), and in
 * dense/ those that need every score. The layer may call the store and the engine, and knows
 * nothing of requests or replies. */
#pragma once

#include "daemon/query/operator.h"

typedef struct akin_executor akin_executor;

/* Exactly one of `window` and `error` is NULL. The window lasts until the executor is next used. */
typedef void akin_executor_done(void *context, const akin_window *window, const akin_error *error);

/* The most memory that an executor takes, for the caller to count beforehand. */
size_t akin_executor_bytes(const akin_search_params *params);
/* The executor borrows the parameters. */
akin_status akin_executor_new(const akin_search_params *params, akin_requester *requester,
                              akin_executor_done *done, void *context, akin_executor **out,
                              akin_error *err);
/* Starts on the next window. `done` follows, but never before this has returned. */
void akin_executor_next(akin_executor *executor);
/* Whether the source is the only operator, so that nothing has to read the hits after it. */
bool akin_executor_can_unpack(const akin_executor *executor);
/* Like akin_executor_next. Unless akin_executor_can_unpack, `unpacking` must be zeroed. */
void akin_executor_next_unpacked(akin_executor *executor, akin_unpacking unpacking);
/* Makes the next window begin at the first query. The caller may then change the parameters' rows
 * and queries to others that are no more in number, unless there is grouping or `own`. */
void akin_executor_restart(akin_executor *executor);
/* Hands over the block that holds the window's hits, for the caller to free, so that they can be
 * sent while the next window is searched. Returns NULL if the pipeline needs that memory. */
void *akin_executor_take_hits(akin_executor *executor);
/* Accepts NULL. It must not be called between akin_executor_next and `done`. */
void akin_executor_free(akin_executor *executor);
