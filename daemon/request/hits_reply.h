/* Sends the hits of a search as a reply, for search and graph. It takes one window after another
 * from the executor, and sends each in one or more parts. */
#pragma once

#include "daemon/engine/search/explain.h"
#include "daemon/query/executor.h"
#include "daemon/request/describe.h"
#include "daemon/request/read_request.h"

typedef struct {
    akin_read_request read_request;
    /* The handler fills these in, except for the parameters' snapshot, rows and options. */
    akin_search_params params;
    bool names_queries;

    akin_executor *executor;
    const akin_row **rows; /* The rows of a part's hits, or NULL if the reply needs none. */
    size_t part_rows;      /* The most of those. */
    struct akin_waiting_part *waiting; /* NULL unless vectors or fields' scores are wanted. */
    const akin_window *window;         /* NULL between two windows. */
    size_t query, hit;                 /* Where in the window the next part begins. */
    size_t places_sent; /* With "skip_unknown": how many of "ids" the parts so far have covered. */
} akin_hits_reply;

/* These are the `begin`, `step` and `destroy` of a read request. */
akin_status akin_begin_hits(akin_read_request *read_request, akin_error *err);
akin_status akin_step_hits(akin_read_request *read_request, akin_error *err);
void akin_destroy_hits(akin_read_request *read_request);
