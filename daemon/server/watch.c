#include "daemon/server/watch.h"

#include "daemon/request/halt.h"
#include "daemon/request/status/status.h"

#include <systemd/sd-daemon.h>

enum { TICK_MILLISECONDS = 250, BEATS_IN_A_PERIOD = 4 };

static akin_service *service_of(const akin_watch *self) {
    return self->connections->service;
}

void akin_notify_with_status(const char *news, const akin_service *service) {
    const akin_catalog *catalog = &service->catalog;
    akin_contents contents = akin_catalog_contents(catalog);
    sd_notifyf(false, "%s\nSTATUS=Serving on %s; %s; rows: %zu, collections: %zu%s, clients: %zu",
               news, service->backend->device, akin_power_state(service), contents.rows,
               contents.collections, catalog->unserved ? " (and some that are NOT SERVED)" : "",
               service->sessions);
}

/* The time is counted in ticks, so that a process that was suspended does not seem to have hung. */
static double seconds_stuck(const akin_watch *self) {
    size_t ticks = 0;
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        ticks = akin_max(ticks, self->roles[role].ticks);
    return 1e-3 * TICK_MILLISECONDS * (double)ticks;
}

/* Returns whether a job has ended since the last look. */
static bool check_engine(akin_watch *self) {
    const akin_engine *engine = service_of(self)->resources.engine;
    bool moved = false;
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        const akin_role_work *work = akin_engine_work(engine, role);
        size_t waits = work->waits, jobs = work->jobs + waits;
        /* A chain may be long, and loading a library for it slow. Only its waits must be short. */
        bool is_due = akin_role_has_worker(role) ? waits % 2 : work->outstanding;
        bool stuck = is_due && jobs == self->roles[role].jobs;
        self->roles[role].ticks = stuck ? self->roles[role].ticks + 1 : 0;
        moved |= jobs != self->roles[role].jobs;
        self->roles[role].jobs = jobs;
    }
    self->has_hung |= self->hang_seconds && seconds_stuck(self) > (double)self->hang_seconds;
    return moved;
}

static bool needs_ticks(const akin_watch *self) {
    const akin_service *service = service_of(self);
    return self->waiting_for || self->has_hung || akin_account_is_low(&service->request_memory) ||
           service->resources.memory_waiters.waiting ||
           akin_engine_outstanding(service->resources.engine);
}

static void on_tick(uv_timer_t *timer) {
    akin_watch *self = AKIN_CONTAINER(timer, akin_watch, tick);
    /* A disk task may take minutes, so one that is outstanding counts as progress. */
    bool moves = check_engine(self) || akin_workers_outstanding(service_of(self)->resources.disk);
    if (self->has_hung)
        self->hung(self);
    else if (self->waiting_for && moves)
        sd_notifyf(false, "EXTEND_TIMEOUT_USEC=30000000\nSTATUS=%s", self->waiting_for);
    if (akin_account_is_low(&service_of(self)->request_memory))
        akin_close_stalled(self->connections);
    akin_resources *resources = &service_of(self)->resources;
    akin_memory_waiters_retry(&resources->memory_waiters, &resources->loop_tasks);
    if (!needs_ticks(self))
        uv_timer_stop(timer);
}

static void on_deadline(uv_timer_t *timer) {
    akin_watch *self = AKIN_CONTAINER(timer, akin_watch, deadline);
    self->deadline_set = 0;
    akin_enforce_deadlines(service_of(self));
}

static void before_poll(uv_prepare_t *prepare) {
    akin_watch *self = AKIN_CONTAINER(prepare, akin_watch, before_poll);
    akin_trimmer_check(&self->trimmer);
    double next = service_of(self)->next_deadline;
    if (next > 0 && next != self->deadline_set) {
        self->deadline_set = next;
        uv_timer_start(&self->deadline, on_deadline,
                       (uint64_t)fmax(1e3 * (next - akin_now()), 0) + 1, 0);
    }
    if (!uv_is_active((uv_handle_t *)&self->tick) && needs_ticks(self))
        uv_timer_start(&self->tick, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
}

/* This timer runs on the loop, so its firing shows that the loop is alive. */
static void on_heartbeat(uv_timer_t *timer) {
    const akin_watch *self = AKIN_CONTAINER(timer, akin_watch, heartbeat);
    if (!self->waiting_for && !self->has_hung && seconds_stuck(self) < self->watchdog_seconds)
        akin_notify_with_status("WATCHDOG=1", service_of(self));
}

void akin_watch_start(akin_watch *watch) {
    uv_loop_t *loop = watch->connections->loop;
    watch->trimmer.service = service_of(watch);
    uv_prepare_init(loop, &watch->before_poll);
    uv_timer_init(loop, &watch->deadline);
    uv_timer_init(loop, &watch->tick);
    uv_timer_init(loop, &watch->heartbeat);
    uv_prepare_start(&watch->before_poll, before_poll);
    uint64_t microseconds;
    if (sd_watchdog_enabled(false, &microseconds) <= 0)
        return;
    watch->watchdog_seconds = 1e-6 * (double)microseconds;
    uint64_t beat = microseconds / 1000 / BEATS_IN_A_PERIOD + 1;
    uv_timer_start(&watch->heartbeat, on_heartbeat, beat, beat);
}
