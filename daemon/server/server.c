#include "daemon/server/server.h"

#include "daemon/log.h"
#include "daemon/server/connection.h"
#include "daemon/store/disk/load.h"

#include <errno.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    GRACE_MILLISECONDS = 5000, /* For requests in flight at a stop. */
    ACCEPT_PAUSE_MILLISECONDS = 100,
};

/* Waking from epoll can take a tenth of a lone search's time. So where the back end polls, the loop
 * does too: while jobs are out, and for this long after, in case the client comes straight back. */
#define POLL_SECONDS 0.001

static const int stop_signals[] = {SIGTERM, SIGINT};

typedef struct {
    uv_loop_t loop;
    akin_listener *listener;
    uv_poll_t accepting;
    uv_timer_t timer;
    uv_async_t wake;
    uv_signal_t signals[AKIN_COUNT(stop_signals)];
    akin_service service;
    akin_connections connections;
    bool ready, stopping;
} server;

void akin_stop_signals(sigset_t *signals) {
    sigemptyset(signals);
    for (size_t i = 0; i < AKIN_COUNT(stop_signals); i++)
        sigaddset(signals, stop_signals[i]);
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
        akin_connections_add(&self->connections, socket);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* The client stays in the queue, so without a pause the loop would spin. */
        akin_log(AKIN_LOG_WARNING, "cannot accept a connection: %m");
        uv_poll_stop(poll);
        uv_timer_start(&self->timer, accept_again, ACCEPT_PAUSE_MILLISECONDS, 0);
    }
}

static void cut_short(server *self) {
    self->service.resources.stopping = true;
    akin_connections_close(&self->connections);
}

static void on_signal(uv_signal_t *signal, int number) {
    server *self = signal->data;
    akin_log(AKIN_LOG_INFO, "stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
    if (self->stopping || !self->ready)
        cut_short(self);
    self->stopping = true;
}

static void wake_loop(void *context) {
    uv_async_send(context);
}

static void on_wake(uv_async_t *wake) {
    akin_resources_serve(&AKIN_CONTAINER(wake, server, wake)->service.resources);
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
    cut_short(AKIN_CONTAINER(timer, server, timer));
}

static void wind_down(server *self) {
    self->stopping = true;
    uv_poll_stop(&self->accepting);
    akin_listener_close(self->listener);
    akin_connections_drain(&self->connections);
    uv_timer_start(&self->timer, on_grace_over, GRACE_MILLISECONDS, 0);
    while (self->service.sessions)
        uv_run(&self->loop, UV_RUN_ONCE);
    akin_catalog_clear(&self->service.catalog);
    while (self->service.resources.collections)
        uv_run(&self->loop, UV_RUN_ONCE);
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
    for (size_t i = 0; !error && i < AKIN_COUNT(stop_signals); i++) {
        error = uv_signal_init(&self->loop, &self->signals[i]);
        self->signals[i].data = self;
        error = error ? error : uv_signal_start(&self->signals[i], on_signal, stop_signals[i]);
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
    AKIN_TRY(akin_loading_start(&self->service.catalog, &loading, err));
    while (!akin_loading_has_ended(loading))
        uv_run(&self->loop, UV_RUN_ONCE);
    AKIN_TRY(akin_loading_finish(loading, err));
    if (!self->stopping)
        akin_log(AKIN_LOG_INFO, "loaded %zu collection%s from %s in %.2f s", catalog->count,
                 catalog->count == 1 ? "" : "s", catalog->resources->folder, akin_now() - started);
    return AKIN_OK;
}

static akin_status start_and_run(server *self, const akin_server_options *options,
                                 akin_error *err) {
    akin_service *service = &self->service;
    akin_resource_options resources = {options->scratch, options->attribute_bytes, options->folder,
                                       wake_loop, &self->wake};
    AKIN_TRY(open_handles(self, err));
    AKIN_TRY(akin_resources_open(&service->resources, service->backend, &resources, err));
    service->catalog =
        (akin_catalog){.resources = &service->resources, .limit = options->limits.collections};
    self->connections = (akin_connections){.loop = &self->loop, .service = service};

    sigset_t signals;
    akin_stop_signals(&signals);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    akin_status status = load(self, err);
    self->ready = status == AKIN_OK && !self->stopping;
    if (self->ready) {
        accept_again(&self->timer);
        akin_log(AKIN_LOG_INFO, "ready on %s", service->socket);
        run(self);
    }
    wind_down(self);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    AKIN_TRY(status);
    if (service->backend->lost)
        return akin_fail(err, AKIN_DEVICE, "the GPU has faulted, and only a restart recovers it");
    return AKIN_OK;
}

akin_status akin_serve(akin_listener *listener, akin_backend *backend,
                       const akin_server_options *options, akin_error *err) {
    server self = {.listener = listener,
                   .service = {.limits = options->limits,
                               .backend = backend,
                               .socket = listener->address.sun_path,
                               .fallback = options->fallback,
                               .started = akin_now()}};
    int error = uv_loop_init(&self.loop);
    if (error)
        return akin_fail(err, AKIN_INTERNAL, "cannot make the loop: %s", uv_strerror(error));

    akin_status status = start_and_run(&self, options, err);
    akin_resources_close(&self.service.resources);
    uv_walk(&self.loop, close_handle, NULL);
    uv_run(&self.loop, UV_RUN_DEFAULT); /* Also waits for buffers to be unmapped. */
    uv_loop_close(&self.loop);
    return status;
}
