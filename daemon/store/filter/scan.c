#include "daemon/store/filter/scan.h"

#include <stdlib.h>

enum {
    LANES = 4,
    PAGES_FOR_A_LANE = 4,
    ROUND_QUOTA = 1 << 18,
    ROW_COST = 16,        /* What reading a row costs, in bytes of attributes. */
    LOOP_COST = 96 << 10, /* The most that the loop reads itself, counting a row for each node. */
    MOST_QUICK_NODES = 64,
};

/* A slow predicate may spend a second on one row. Tasks of one name run one at a time, so with
 * these two names all slow predicates together leave two threads to the others. */
static const char *const slow_task_names[] = {"slow filters", "more slow filters"};

/* A lane is one thread's share of a scan. */
typedef struct akin_scan_lane {
    akin_task task;
    akin_row_scan *scan;
    akin_matcher *matcher;
    const akin_page *page; /* The page that it has begun, or NULL. */
    uint32_t row;
    bool has_ended;
} lane;

static bool is_slow(const akin_predicate *predicate) {
    return predicate->patterns || predicate->node_count > MOST_QUICK_NODES;
}

static size_t most_lanes(const akin_predicate *predicate) {
    return is_slow(predicate) ? AKIN_COUNT(slow_task_names) : LANES;
}

size_t akin_row_scan_bytes(const akin_predicate *predicate) {
    return most_lanes(predicate) * (sizeof(lane) + akin_matcher_bytes(predicate));
}

static const akin_page *take_page(akin_row_scan *scan) {
    for (size_t i; (i = scan->next_page++) < scan->view->page_count;)
        if (scan->view->pages[i]->version > scan->known_version)
            return scan->view->pages[i];
    return NULL;
}

/* Rows of other pages may have their slots in the same word, so it is changed atomically. */
static void set_slot(akin_mask *mask, uint32_t slot, bool passes) {
    uint64_t *word = &mask->words[slot / 64], bit = (uint64_t)1 << slot % 64;
    if (((__atomic_load_n(word, __ATOMIC_RELAXED) & bit) != 0) != passes)
        __atomic_fetch_xor(word, bit, __ATOMIC_RELAXED);
}

static akin_status read_rows(akin_task *task, akin_error *err) {
    enum { AHEAD = 8 };
    lane *self = AKIN_CONTAINER(task, lane, task);
    AKIN_TRY(akin_matcher_compile(self->matcher, err));
    const akin_page *page = self->page;
    uint32_t row = self->row;
    for (akin_quota quota = ROUND_QUOTA; quota > 0 && !self->has_ended;) {
        if (!page || row == page->count) {
            page = take_page(self->scan);
            row = 0;
            self->has_ended = !page;
            continue;
        }
        if (row + AHEAD < page->count)
            __builtin_prefetch(page->rows[row + AHEAD].record);
        bool passes;
        AKIN_TRY(akin_matcher_test(self->matcher, 0, &page->rows[row], &quota, &passes, err));
        set_slot(self->scan->mask, page->rows[row++].slot, passes);
    }
    self->page = page;
    self->row = row;
    return AKIN_OK;
}

static void round_ended(akin_task *task) {
    akin_row_scan *scan = AKIN_CONTAINER(task, lane, task)->scan;
    if (--scan->away == 0)
        akin_loop_tasks_add(&scan->resources->loop_tasks, scan->owner, scan->owner->step);
}

static bool is_short(const akin_row_scan *scan) {
    const size_t most = LOOP_COST / scan->predicate->node_count;
    size_t cost = 0;
    for (size_t i = 0; i < scan->view->page_count && cost <= most; i++) {
        const akin_page *page = scan->view->pages[i];
        if (page->version <= scan->known_version)
            continue;
        for (uint32_t row = 0; row < page->count && cost <= most; row++)
            cost += ROW_COST + akin_row_record_bytes(&page->rows[row]);
    }
    return cost <= most && !scan->predicate->patterns;
}

static akin_status begin(akin_row_scan *scan, akin_error *err) {
    const bool runs_on_loop = is_short(scan);
    size_t count = runs_on_loop ? 1
                                : akin_min(most_lanes(scan->predicate),
                                           1 + scan->view->page_count / PAGES_FOR_A_LANE);
    scan->next_page = 0;
    if (!(scan->lanes = calloc(count, sizeof *scan->lanes)))
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run a filter");
    scan->lane_count = 0;
    do {
        lane *next = &scan->lanes[scan->lane_count];
        next->scan = scan;
        AKIN_TRY(
            akin_matcher_new(scan->predicate, scan->fields, scan->deletes, &next->matcher, err));
    } while (++scan->lane_count < count);
    return runs_on_loop ? read_rows(&scan->lanes->task, err) : AKIN_OK;
}

static void free_lanes(akin_row_scan *scan) {
    while (scan->lane_count)
        akin_matcher_free(scan->lanes[--scan->lane_count].matcher);
    free(scan->lanes);
    scan->lanes = NULL;
}

static akin_status finish(akin_row_scan *scan, akin_error *err) {
    for (size_t i = 1; i < scan->lane_count; i++)
        akin_matcher_merge(scan->lanes->matcher, scan->lanes[i].matcher);
    akin_status status = akin_matcher_check(scan->lanes->matcher, err);
    free_lanes(scan);
    scan->done = status == AKIN_OK;
    if (scan->done || !scan->known_version)
        return status;
    /* The skipped pages may show that the filter is no mistake, so all pages are read now. */
    scan->known_version = 0;
    return AKIN_OK;
}

akin_status akin_row_scan_step(akin_row_scan *scan, akin_error *err) {
    if (!scan->lanes)
        AKIN_TRY(begin(scan, err));
    for (size_t i = 0; i < scan->lane_count; i++) {
        if (scan->lanes[i].task.error.status != AKIN_OK) {
            *err = scan->lanes[i].task.error;
            return err->status;
        }
    }
    for (size_t i = 0; i < scan->lane_count; i++) {
        if (scan->lanes[i].has_ended)
            continue;
        scan->away++;
        akin_workers_submit(
            scan->resources->filtering,
            is_slow(scan->predicate) ? slow_task_names[i % AKIN_COUNT(slow_task_names)] : NULL,
            &scan->lanes[i].task, read_rows, round_ended);
    }
    return scan->away ? AKIN_OK : finish(scan, err);
}

void akin_row_scan_destroy(akin_row_scan *scan) {
    free_lanes(scan);
    *scan = (akin_row_scan){0};
}
