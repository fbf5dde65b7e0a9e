#include "daemon/store/filter/column_builds.h"

#include <stdlib.h>
#include <xxhash.h>

enum { PAGES_FOR_A_LANE = 16, DIFFERENCES_IN_A_STEP = 2048, CHANGE_COST = 8 };
#define SECONDS_TO_RETRY 10.0

/* Tasks of one name run one at a time, so all builds together leave a worker to other requests. */
static const char *const lane_names[] = {"column 1", "column 2", "column 3"};

typedef struct {
    akin_task task;
    struct akin_column_build *build;
} lane;

typedef struct akin_column_build {
    LIST_ENTRY(akin_column_build) link;
    akin_collection *collection;
    akin_datum path;
    bool with_postings;

    akin_column_state *state;
    akin_view *view; /* The one that `state` is for. */

    lane lanes[AKIN_COUNT(lane_names)];
    size_t lanes_away;
    atomic_size_t lanes_filling, next_page;
    atomic_bool is_too_large;
    pthread_mutex_t lock;

    akin_view *next; /* The view to which `state` is being carried, or NULL. */
    akin_view_diff diff;
    akin_loop_task loop_task;
    uint8_t path_bytes[];
} build;

bool akin_column_is_being_built(const akin_collection *collection, const akin_datum *path) {
    const build *each = LIST_FIRST(&collection->column_builds.running);
    while (each && akin_datum_compare(&each->path, path) != 0)
        each = LIST_NEXT(each, link);
    return each != NULL;
}

void akin_column_builds_wait(akin_collection *collection, akin_build_waiter *waiter,
                             akin_loop_task *task) {
    *waiter = (akin_build_waiter){task, collection->column_builds.waiters};
    collection->column_builds.waiters = waiter;
}

static double *retry_time(akin_collection *collection, const akin_datum *path) {
    akin_column_builds *builds = &collection->column_builds;
    return &builds->retry_times[XXH3_64bits(path->bytes, path->size) %
                                AKIN_COUNT(builds->retry_times)];
}

static void wake_waiters(akin_collection *collection) {
    akin_column_builds *builds = &collection->column_builds;
    for (; builds->waiters; builds->waiters = builds->waiters->next) {
        akin_loop_task *task = builds->waiters->task;
        builds->waiters->task = NULL;
        akin_loop_tasks_add(&collection->resources->loop_tasks, task, task->step);
    }
}

/* Readers of this view go on at once, since the build may yet wait long for a draft. */
static void give_to_view(build *self) {
    akin_view_add_column(self->view, self->state);
    wake_waiters(self->collection);
}

static void end(build *self) {
    akin_collection *collection = self->collection;
    wake_waiters(collection);
    if (self->is_too_large)
        *retry_time(collection, &self->path) = akin_now() + SECONDS_TO_RETRY;
    akin_column_release(self->state);
    akin_view_release(self->view);
    akin_view_release(self->next);
    LIST_REMOVE(self, link);
    collection->column_builds.count--;
    free(self);
    akin_collection_clean_up(collection);
    akin_collection_release(collection);
}

/* Returns false if the column cannot follow. */
static bool carry_some(build *self) {
    akin_quota quota = AKIN_COLUMN_ROW_QUOTA, least = quota - quota / 16;
    for (size_t cost = 0;
         cost < DIFFERENCES_IN_A_STEP && quota > least && !akin_view_diff_has_ended(&self->diff);
         cost++) {
        const akin_row *put, *gone;
        akin_view_diff_step(&self->diff, &put, &gone);
        if (!put && !gone)
            continue;
        cost += CHANGE_COST;
        if (!akin_column_change(&self->state, akin_view_slots(self->next),
                                gone ? gone : akin_view_find(self->view, put->ordinal), put,
                                &quota))
            return false;
    }
    return true;
}

/* A draft that is still changing is waited for. */
static bool catch_up(akin_loop_task *loop_task) {
    build *self = AKIN_CONTAINER(loop_task, build, loop_task);
    if (!self->next) {
        akin_view *next = TAILQ_NEXT(self->view, link);
        if (next && !next->is_sealed)
            return true;
        if (!next) {
            end(self);
            return false;
        }
        (self->next = next)->references++;
        self->diff = (akin_view_diff){.old = self->view, .new = next};
    }
    if (!carry_some(self)) {
        end(self);
        return false;
    }
    if (akin_view_diff_has_ended(&self->diff)) {
        akin_view_release(self->view);
        self->view = self->next;
        self->next = NULL;
        give_to_view(self);
    }
    return true;
}

static akin_status fill(akin_task *task, akin_error *err) {
    (void)err;
    build *self = AKIN_CONTAINER(task, lane, task)->build;
    const akin_view *view = self->view;
    for (size_t i; !self->is_too_large && (i = self->next_page++) < view->page_count;)
        if (!akin_column_fill(self->state, view->pages[i]->rows, view->pages[i]->count,
                              &self->lock))
            self->is_too_large = true;
    if (--self->lanes_filling == 0 && !self->is_too_large)
        self->is_too_large =
            !akin_column_finish(self->state, view->live->rows, self->with_postings);
    return AKIN_OK;
}

static void filled(akin_task *task) {
    build *self = AKIN_CONTAINER(task, lane, task)->build;
    if (--self->lanes_away)
        return;
    if (self->is_too_large) {
        end(self);
        return;
    }
    give_to_view(self);
    akin_loop_tasks_add(&self->collection->resources->loop_tasks, &self->loop_task, catch_up);
}

void akin_column_build(akin_collection *collection, akin_view *view, const akin_datum *path,
                       bool with_postings) {
    akin_column_builds *builds = &collection->column_builds;
    akin_resources *resources = collection->resources;
    if (builds->count == AKIN_VIEW_COLUMNS || akin_column_is_being_built(collection, path) ||
        akin_now() < *retry_time(collection, path))
        return;
    akin_column_state *state =
        akin_column_new(path, akin_view_slots(view), collection->index.seed, &resources->budget,
                        akin_budget_for_columns(&resources->budget), resources->workers);
    build *self = state ? malloc(sizeof *self + path->size) : NULL;
    if (!self) {
        akin_column_release(state);
        return;
    }
    const size_t lanes = akin_min(AKIN_COUNT(lane_names), 1 + view->page_count / PAGES_FOR_A_LANE);
    *self = (build){.collection = akin_collection_hold(collection),
                    .path = *path,
                    .with_postings = with_postings,
                    .state = state,
                    .view = view,
                    .lanes_away = lanes,
                    .lanes_filling = lanes,
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    self->path.bytes = memcpy(self->path_bytes, path->bytes, path->size);
    view->references++;
    LIST_INSERT_HEAD(&builds->running, self, link);
    builds->count++;
    for (size_t i = 0; i < lanes; i++) {
        self->lanes[i].build = self;
        akin_workers_submit(resources->workers, lane_names[i], &self->lanes[i].task, fill, filled);
    }
}
