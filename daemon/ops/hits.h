/* Answers a question, for search and graph: one window of queries after another, each in one or
 * more parts. */
#pragma once

#include "daemon/engine/explain.h"
#include "daemon/ops/describe.h"
#include "daemon/ops/inquiry.h"
#include "daemon/store/search/finder.h"

typedef struct {
    akin_inquiry inquiry;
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

/* An inquiry's steps. */
akin_status akin_begin_hits(akin_inquiry *inquiry, akin_error *err);
akin_status akin_go_on_with_hits(akin_inquiry *inquiry, akin_error *err);
void akin_destroy_hits(akin_inquiry *inquiry);
