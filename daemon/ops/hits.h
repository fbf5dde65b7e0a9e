/* Answers a question, for search and graph: one window of queries after another, each in one or
 * more parts. */
#pragma once

#include "daemon/engine/search/explain.h"
#include "daemon/ops/describe.h"
#include "daemon/query/finder.h"
#include "daemon/request/read_request.h"

typedef struct {
    akin_read_request read_request;
    /* The op fills these in, but for the question's snapshot and rows. */
    akin_question question;
    akin_pick pick;
    bool wants_field_scores, names_queries;

    akin_finder *finder;
    const akin_row **rows; /* Room for a part's. NULL if hits need no lookup. */
    struct akin_explaining *explaining;
    const akin_window *window;
    bool is_between_windows;
    size_t query, hit; /* Where in the window the next part begins. */
} akin_answering;

/* A read request's steps. */
akin_status akin_begin_hits(akin_read_request *read_request, akin_error *err);
akin_status akin_go_on_with_hits(akin_read_request *read_request, akin_error *err);
void akin_destroy_hits(akin_read_request *read_request);
