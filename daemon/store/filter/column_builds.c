#include "daemon/store/filter/column_builds.h"

#include "daemon/store/columns/inversion.h"
#include "daemon/util/host.h"

#include <stdlib.h>
#include <xxhash.h>

enum { PAGES_FOR_A_THREAD = 16, MOST_THREADS = 8, DIFFERENCES_IN_A_STEP = 2048, CHANGE_COST = 8 };
#define SECONDS_TO_RETRY 10.0

static const akin_pool_kind building_pool = {"akin-column", "the number of processors", 0.001};

typedef struct akin_column_build {
    LIST_ENTRY(akin_column_build) link;
    akin_collection *collection;
    akin_datum path;
    bool with_postings;

    akin_column_state *state;
    akin_view *view; /* The one that `state` is for. */

    akin_task task;
    akin_column_filling filling;
    atomic_bool has_failed;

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
    if (self->has_failed)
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

static void fill_page(const void *context, size_t index) {
    build *self = (build *)context;
    const akin_page *page = self->view->pages[index];
    if (!self->has_failed && !akin_column_fill(&self->filling, page->rows, page->count))
        self->has_failed = true;
}

/* Where there are enough processors, two are left to the loop and the engine. */
static size_t threads_for(const akin_view *view) {
    const size_t processors = akin_host_processors();
    const size_t spare = processors > 4 ? processors - 2 : akin_min(processors, 3);
    return akin_min(akin_min(spare, MOST_THREADS), 1 + view->page_count / PAGES_FOR_A_THREAD);
}

static bool make_column(build *self, akin_pool *pool) {
    akin_column_state *state = self->state;
    if (!akin_column_begin_filling(&self->filling, state, self->view->page_count))
        return false;
    akin_pool_run(pool, self->view->page_count, fill_page, self);
    akin_column_end_filling(&self->filling);
    return !self->has_failed &&
           (!(self->with_postings || state->lists) || akin_column_invert(state, pool)) &&
           akin_column_finish(state, self->view->live->rows);
}

/* Builds are rare, so each starts its own threads. */
static akin_status fill(akin_task *task, akin_error *err) {
    build *self = AKIN_CONTAINER(task, build, task);
    akin_pool *pool;
    AKIN_TRY(akin_pool_new(&building_pool, threads_for(self->view), &pool, err));
    self->has_failed = !make_column(self, pool);
    akin_pool_free(pool);
    return AKIN_OK;
}

static void filled(akin_task *task) {
    build *self = AKIN_CONTAINER(task, build, task);
    self->has_failed = self->has_failed || task->error.status != AKIN_OK;
    if (self->has_failed) {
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
    *self = (build){.collection = akin_collection_hold(collection),
                    .path = *path,
                    .with_postings = with_postings,
                    .state = state,
                    .view = view};
    self->path.bytes = memcpy(self->path_bytes, path->bytes, path->size);
    view->references++;
    LIST_INSERT_HEAD(&builds->running, self, link);
    builds->count++;
    /* Tasks of one name run one at a time, so builds leave the other workers to other requests. */
    akin_workers_submit(resources->workers, "building columns", &self->task, fill, filled);
}
