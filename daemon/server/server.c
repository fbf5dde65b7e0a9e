#include "daemon/server/server.h"

#include "daemon/log.h"
#include "daemon/server/connection.h"
#include "protocol/text.h"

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
    char socket_text[sizeof(struct sockaddr_un)];
    bool stopping;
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

static void on_signal(uv_signal_t *signal, int number) {
    server *self = signal->data;
    akin_log(AKIN_LOG_INFO, "stopping on %s", number == SIGTERM ? "SIGTERM" : "SIGINT");
    if (self->stopping)
        akin_connections_close(&self->connections);
    self->stopping = true;
}

static void wake_loop(void *context) {
    uv_async_send(context);
}

static void on_wake(uv_async_t *wake) {
    akin_engine_collect(AKIN_CONTAINER(wake, server, wake)->service.engine);
}

static void run(server *self) {
    const akin_backend *backend = self->service.backend;
    double last_busy = 0;
    while (!self->stopping && !backend->lost) {
        double now = akin_now();
        if (akin_engine_outstanding(self->service.engine))
            last_busy = now;
        bool polls = backend->poll_seconds > 0 && now - last_busy < POLL_SECONDS;
        uv_run(&self->loop, polls ? UV_RUN_NOWAIT : UV_RUN_ONCE);
        if (polls)
            sched_yield();
    }
}

static void on_grace_over(uv_timer_t *timer) {
    akin_connections_close(&AKIN_CONTAINER(timer, server, timer)->connections);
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
    while (akin_engine_outstanding(self->service.engine))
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
    error = error ? error : uv_poll_start(&self->accepting, UV_READABLE, on_client);
    for (size_t i = 0; !error && i < AKIN_COUNT(stop_signals); i++) {
        error = uv_signal_init(&self->loop, &self->signals[i]);
        self->signals[i].data = self;
        error = error ? error : uv_signal_start(&self->signals[i], on_signal, stop_signals[i]);
    }
    if (error)
        return akin_fail(err, AKIN_INTERNAL, "cannot set up the loop: %s", uv_strerror(error));
    return AKIN_OK;
}

static akin_status start_and_run(server *self, const akin_server_options *options,
                                 akin_error *err) {
    akin_service *service = &self->service;
    akin_engine_options engine = {options->scratch, wake_loop, &self->wake};
    AKIN_TRY(open_handles(self, err));
    AKIN_TRY(akin_engine_start(service->backend, &engine, &service->engine, err));
    service->catalog =
        (akin_catalog){.engine = service->engine, .limit = options->limits.collections};
    self->connections = (akin_connections){.loop = &self->loop, .service = service};

    sigset_t signals;
    akin_stop_signals(&signals);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    akin_log(AKIN_LOG_INFO, "ready on %s", service->socket);
    run(self);
    wind_down(self);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    if (service->backend->lost)
        return akin_fail(err, AKIN_DEVICE, "the GPU has faulted, and only a restart recovers it");
    return AKIN_OK;
}

akin_status akin_serve(akin_listener *listener, akin_backend *backend,
                       const akin_server_options *options, akin_error *err) {
    server self = {.listener = listener,
                   .service = {.limits = options->limits,
                               .backend = backend,
                               .fallback = options->fallback,
                               .started = akin_now()}};
    memcpy(self.socket_text, listener->address.sun_path, sizeof listener->address.sun_path);
    akin_text_defuse(self.socket_text);
    self.service.socket = self.socket_text;
    int error = uv_loop_init(&self.loop);
    if (error)
        return akin_fail(err, AKIN_INTERNAL, "cannot make the loop: %s", uv_strerror(error));

    akin_status status = start_and_run(&self, options, err);
    akin_engine_stop(self.service.engine);
    uv_walk(&self.loop, close_handle, NULL);
    uv_run(&self.loop, UV_RUN_DEFAULT); /* Also waits for buffers to be unmapped. */
    uv_loop_close(&self.loop);
    return status;
}
