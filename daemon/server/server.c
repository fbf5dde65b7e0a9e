#include "daemon/server/server.h"

#include "daemon/request/halt.h"
#include "daemon/server/watch.h"
#include "daemon/store/disk/load.h"
#include "daemon/store/fields/dense/basis.h"
#include "daemon/tensor/library.h"
#include "daemon/util/log.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum {
    GRACE_MILLISECONDS = 5000, /* How long requests in flight may go on after a stop signal. */
    ACCEPT_PAUSE_MILLISECONDS = 100,
};

/* Waking from epoll can take a tenth of a lone search's time. So where the back end polls, the loop
 * does too: while jobs are out, and for this long after, in case the client comes straight back. */
#define POLL_SECONDS 0.004

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

static const akin_error gpu_fault = {AKIN_DEVICE, true,
                                     "the GPU has faulted or hung, so akind is exiting; repeat the "
                                     "request once it runs again"};

typedef struct {
    const akin_server_options *options;
    akin_reloadable settings;
    uv_loop_t loop;
    akin_listener *listener;
    uv_poll_t accepting;
    uv_timer_t timer;
    uv_async_t wake;
    uv_signal_t signals[AKIN_COUNT(handled_signals)];
    akin_service service;
    akin_library library;
    akin_connections connections;
    akin_watch watch;
    akin_metrics_file metrics;
    struct {
        akin_task task;
        akin_reloadable settings;
        akin_registry *registry;
        bool running, again;
    } reload;
    bool ready, stopping, hung, cannot_accept;
} server;

void akin_server_signals(sigset_t *signals) {
    sigemptyset(signals);
    for (size_t i = 0; i < AKIN_COUNT(handled_signals); i++)
        sigaddset(signals, handled_signals[i]);
}

static void on_client(uv_poll_t *poll, int status, int events);

static void accept_again(uv_timer_t *timer) {
    uv_poll_start(&AKIN_CONTAINER(timer, server, timer)->accepting, UV_READABLE, on_client);
}

static void on_client(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    server *self = AKIN_CONTAINER(poll, server, accepting);
    int socket = accept4(self->listener->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        self->cannot_accept = false;
        akin_connections_add(&self->connections, socket);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* The client stays in the queue, so without a pause the loop would spin. */
        if (!self->cannot_accept)
            akin_log(AKIN_LOG_WARNING, "cannot accept a connection: %m");
        self->cannot_accept = true;
        uv_poll_stop(poll);
        uv_timer_start(&self->timer, accept_again, ACCEPT_PAUSE_MILLISECONDS, 0);
    }
}

static void cut_short(server *self) {
    self->library.stopping = self->service.resources.stopping = true;
    akin_connections_close(&self->connections);
}

static void apply_settings(server *self) {
    const akin_reloadable *settings = &self->settings;
    self->service.limits = settings->limits;
    self->service.slow_ms = settings->slow_ms;
    self->service.request_memory.limit = settings->limits.request_memory;
    akin_configure_malloc(settings->limits.request_memory);
    self->service.catalog.limit = settings->limits.collections;
    self->watch.hang_seconds = self->service.backend->hang_key ? settings->hang_seconds : 0;
    akin_engine_sleep_after(self->service.resources.engine, settings->sleep_seconds);
    akin_metrics_file_set(&self->metrics, &settings->metrics);
    akin_connections_apply_settings(&self->connections);
}

static akin_status read_settings(akin_task *task, akin_error *err) {
    server *self = AKIN_CONTAINER(task, server, reload.task);
    AKIN_TRY(self->options->reload(&self->reload.settings, err));
    return akin_registry_new(&self->reload.settings.kernels, self->options->folder,
                             self->service.backend->toolchain, true, &self->reload.registry, err);
}

static void reload(server *self);

static void take_settings(akin_task *task) {
    server *self = AKIN_CONTAINER(task, server, reload.task);
    const akin_error *error = &task->error;
    self->reload.running = false;
    if (error->status == AKIN_OK)
        akin_library_adopt(&self->library, self->reload.registry);
    if (self->stopping)
        return;
    if (error->status == AKIN_OK) {
        self->settings = self->reload.settings;
        apply_settings(self);
        akin_log_event(AKIN_LOG_INFO, (akin_event){.name = "reloaded"}, "reloaded the settings");
    } else {
        akin_log_event(AKIN_LOG_ERROR, (akin_event){"reload_failed", .error = error->status},
                       "keeping the old settings: %s", error->message);
    }
    if (self->ready)
        akin_notify_with_status("READY=1", &self->service);
    if (self->reload.again)
        reload(self);
}

static void reload(server *self) {
    self->reload.again = self->reload.running;
    if (self->reload.running || self->stopping)
        return;
    if (self->ready)
        sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%.0f", 1e6 * akin_now());
    self->reload.running = true;
    akin_library_submit(&self->library, &self->reload.task, read_settings, take_settings);
    akin_workers_hurry(self->library.workers, &self->reload.task);
}

static void on_signal(uv_signal_t *signal, int number) {
    server *self = signal->data;
    if (number == SIGHUP) {
        reload(self);
        return;
    }
    akin_log_event(AKIN_LOG_INFO, (akin_event){.name = "stopping"}, "stopping on %s",
                   number == SIGTERM ? "SIGTERM" : "SIGINT");
    if (self->stopping || !self->ready)
        cut_short(self);
    self->stopping = true;
}

static void note_fault(server *self) {
    self->service.has_faulted = true;
    akin_library_disable_running_modules(&self->library);
}

/* The engine's thread may be stuck inside the driver, so nothing can be freed or waited for. Once
 * the disk is idle, though, each write has either been answered or is not stored. */
static void on_hang(akin_watch *watch) {
    server *self = AKIN_CONTAINER(watch, server, watch);
    if (!self->hung && !self->service.backend->lost)
        akin_log_event(AKIN_LOG_ERROR, (akin_event){"gpu_hang", .error = AKIN_DEVICE},
                       "a job has run on the GPU for over %zu s (%s); exiting", watch->hang_seconds,
                       self->service.backend->hang_key);
    note_fault(self);
    self->hung = self->stopping = self->service.resources.stopping = true;
    /* Timers run before the loop polls, so without this it would go back to sleep. */
    uv_stop(&self->loop);
    if (akin_workers_outstanding(self->service.resources.disk))
        return;
    akin_listener_close(self->listener);
    akin_connections_drain(&self->connections);
    akin_connections_fail(&self->connections, akin_abandon_requests, &gpu_fault);
    _exit(EXIT_FAILURE);
}

static void wake_loop(void *context) {
    uv_async_send(context);
}

static void on_wake(uv_async_t *wake) {
    server *self = AKIN_CONTAINER(wake, server, wake);
    akin_connection_cork_all(&self->connections);
    akin_engine_collect(self->service.resources.engine);
    akin_connection_send_all(&self->connections);
    akin_resources_serve_tasks(&self->service.resources);
}

static void run(server *self) {
    const akin_backend *backend = self->service.backend;
    double last_busy = 0;
    while (!self->stopping && !backend->lost) {
        double now = akin_now();
        if (akin_engine_outstanding(self->service.resources.engine))
            last_busy = now;
        bool polls = backend->poll_seconds > 0 && now - last_busy < POLL_SECONDS;
        uv_run(&self->loop, polls ? UV_RUN_NOWAIT : UV_RUN_ONCE);
        if (polls)
            sched_yield();
    }
}

static void on_grace_over(uv_timer_t *timer) {
    server *self = AKIN_CONTAINER(timer, server, timer);
    cut_short(self);
    self->watch.has_hung |= self->service.backend->lost; /* Any call to its driver may block. */
}

static void wind_down(server *self) {
    bool faulted = self->hung || self->service.backend->lost;
    self->stopping = true;
    self->watch.waiting_for = faulted ? "Exiting after a fault of the GPU" : "Finishing requests";
    sd_notifyf(false, "STOPPING=1\nSTATUS=%s", self->watch.waiting_for);
    uv_poll_stop(&self->accepting);
    akin_listener_close(self->listener);
    akin_metrics_file_set(&self->metrics, &(akin_metrics_options){0});
    akin_connections_drain(&self->connections);
    if (faulted) {
        note_fault(self);
        akin_connections_fail(&self->connections, akin_halt_reads, &gpu_fault);
    }
    uv_timer_start(&self->timer, on_grace_over, GRACE_MILLISECONDS, 0);
    while (self->service.sessions)
        uv_run(&self->loop, UV_RUN_ONCE);
    akin_catalog_clear(&self->service.catalog);
    while (akin_resources_are_in_use(&self->service.resources))
        uv_run(&self->loop, UV_RUN_ONCE);
    if (self->service.backend->lost) /* A request may have lost the GPU since the last check. */
        note_fault(self);
}

static void close_handle(uv_handle_t *handle, void *context) {
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static akin_status open_handles(server *self, akin_error *err) {
    int error = uv_async_init(&self->loop, &self->wake, on_wake);
    error = error ? error : uv_timer_init(&self->loop, &self->timer);
    error = error ? error : uv_poll_init(&self->loop, &self->accepting, self->listener->descriptor);
    for (size_t i = 0; !error && i < AKIN_COUNT(handled_signals); i++) {
        error = uv_signal_init(&self->loop, &self->signals[i]);
        self->signals[i].data = self;
        error = error ? error : uv_signal_start(&self->signals[i], on_signal, handled_signals[i]);
    }
    if (error)
        return akin_fail(err, AKIN_INTERNAL, "cannot set up the loop: %s", uv_strerror(error));
    return AKIN_OK;
}

/* Clients that come meanwhile wait in the socket's queue, so none sees a collection missing. */
static akin_status load(server *self, akin_error *err) {
    const akin_catalog *catalog = &self->service.catalog;
    akin_loading *loading;
    double started = akin_now();
    /* Axes must not take the memory that a later collection's rows need. */
    akin_basis_defer_fitting(catalog->resources);
    AKIN_TRY(akin_loading_start(&self->service.catalog, &loading, err));
    while (!akin_loading_has_ended(loading))
        uv_run(&self->loop, UV_RUN_ONCE);
    AKIN_TRY(akin_loading_finish(loading, err));
    akin_basis_resume_fitting(catalog->resources);
    if (!self->stopping)
        akin_log_event(AKIN_LOG_INFO, (akin_event){.name = "loaded"},
                       "loaded %zu collection%s from %s in %.2f s", catalog->count,
                       catalog->count == 1 ? "" : "s", catalog->resources->folder,
                       akin_now() - started);
    return AKIN_OK;
}

static akin_status start_and_run(server *self, akin_error *err) {
    const akin_server_options *options = self->options;
    akin_service *service = &self->service;
    akin_resource_options resources = {options->scratch, options->attribute_bytes,
                                       options->folder,  wake_loop,
                                       &self->wake,      options->host_limit};
    AKIN_TRY(open_handles(self, err));
    AKIN_TRY(akin_resources_open(&service->resources, service->backend, &resources, err));
    service->catalog = (akin_catalog){.resources = &service->resources};
    self->library = (akin_library){service->backend, service->resources.engine, options->folder,
                                   .workers = service->resources.background};
    AKIN_TRY(akin_library_open(&self->library, &self->settings.kernels, err));
    self->connections = (akin_connections){
        .loop = &self->loop, .service = service, .access = &self->settings.access};
    service->resources.memory_waiters =
        (akin_memory_waiters){akin_close_idle_holder, .context = &self->connections};
    AKIN_TRY(akin_connections_start(&self->connections, options->socket_threads, err));
    self->watch =
        (akin_watch){&self->connections, .hung = on_hang, .waiting_for = "Loading collections"};
    akin_watch_start(&self->watch);
    akin_metrics_file_init(&self->metrics, &self->loop, service);
    apply_settings(self);

    sigset_t signals;
    akin_server_signals(&signals);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    akin_status status = load(self, err);
    self->ready = status == AKIN_OK && !self->stopping;
    if (self->ready) {
        accept_again(&self->timer);
        self->watch.waiting_for = NULL;
        akin_log_event(AKIN_LOG_INFO, (akin_event){.name = "ready"}, "ready on %s",
                       service->socket);
        akin_notify_with_status("READY=1", service);
        run(self);
    }
    wind_down(self);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    AKIN_TRY(status);
    if (service->backend->lost || self->hung)
        return akin_fail(err, AKIN_DEVICE, "the GPU has faulted, and only a restart recovers it");
    return AKIN_OK;
}

akin_status akin_serve(akin_listener *listener, akin_backend *backend,
                       const akin_server_options *options, akin_error *err) {
    server self = {.options = options,
                   .settings = options->reloadable,
                   .listener = listener,
                   .service = {.backend = backend,
                               .library = &self.library,
                               .socket = listener->address.sun_path,
                               .fallback = options->fallback,
                               .started = akin_now()}};
    akin_account_claim_for_loop();
    int error = uv_loop_init(&self.loop);
    if (error)
        return akin_fail(err, AKIN_INTERNAL, "cannot make the loop: %s", uv_strerror(error));

    akin_status status = start_and_run(&self, err);
    akin_library_close(&self.library);
    akin_resources_close(&self.service.resources);
    akin_pool_free(self.connections.io_threads);
    uv_walk(&self.loop, close_handle, NULL);
    uv_run(&self.loop, UV_RUN_DEFAULT);
    uv_loop_close(&self.loop);
    return status;
}
