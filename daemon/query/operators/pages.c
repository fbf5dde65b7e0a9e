/* Finds every hit past a threshold, a page at a time.
 *
 * The input gives a page of hits for each query. The first query that fills its page ends the
 * window, and the next window resumes after that query's last hit. Pages then grow, and shrink
 * again when they stay mostly empty, so few passes are wasted and none holds too many hits. */
#include "daemon/query/operator.h"

enum { LEAST_PAGE = 32, FIRST_WINDOW_HITS = 1024, GROWTH = 8 };

typedef struct {
    akin_operator op;
    size_t page; /* How many hits to ask for, for each query. */
} pages;

static pages *pages_of(akin_operator *op) {
    return AKIN_CONTAINER(op, pages, op);
}

static bool applies(const akin_search_params *params) {
    return params->options.k == AKIN_ALL;
}

static size_t measure(const akin_search_params *params, akin_window *largest) {
    (void)params;
    largest->k = AKIN_MAX_K;
    return 0;
}

static akin_status init(akin_operator *op, akin_error *err) {
    (void)err;
    pages_of(op)->page = akin_max(FIRST_WINDOW_HITS / akin_max(op->window.count, 1), LEAST_PAGE);
    return AKIN_OK;
}

static void open_window(akin_operator *op) {
    akin_operator_open(op->input, &op->window, pages_of(op)->page);
}

static akin_pull pull(akin_operator *op, akin_error *err) {
    AKIN_PULL(akin_operator_pull_through(op, err));
    pages *self = pages_of(op);
    akin_window *window = &op->window;
    size_t most = 0;
    for (size_t i = 0; i < window->count; i++) {
        if (!window->answers[i].is_complete) {
            window->count = i + 1;
            window->breaks_off = true;
            self->page = akin_min(GROWTH * self->page, AKIN_MAX_K);
            return AKIN_PULL_READY;
        }
        most = akin_max(most, window->answers[i].count);
    }
    if (4 * most < self->page)
        self->page = akin_max(self->page / 2, LEAST_PAGE);
    return AKIN_PULL_READY;
}

const akin_operator_kind akin_pages_operator = {.size = sizeof(pages),
                                                .applies = applies,
                                                .measure = measure,
                                                .init = init,
                                                .open = open_window,
                                                .pull = pull};
