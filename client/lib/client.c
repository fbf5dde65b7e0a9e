/* A client's life: connecting, reconnecting, crossing a fork and closing. */
#include "client/lib/client.h"

#include "client/lib/arguments.h"
#include "client/lib/buffer.h"
#include "client/lib/pool.h"
#include "client/lib/write.h"
#include "protocol/address.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_RECONNECT_MILLISECONDS = 8000, /* A daemon that is stopped takes up to 5 s to exit. */
    RECONNECT_PAUSE_MICROSECONDS = 20000,
    /* The daemon's own answer to a timeout keeps the connection, so it gets the first word. */
    GRACE_MILLISECONDS = 1000,
};

const char *akin_version(void) {
    return AKIN_VERSION;
}

void akin__disconnect(akin_client *client, const akin_error *why) {
    /* A forked child may still hold the socket open, and with it the writes and buffers. */
    bool is_own = client->pid == getpid();
    if (is_own)
        akin__wire_shut_down(&client->wire);
    client->misses_daemon = is_own;
    akin__wire_close(&client->wire);
    client->epoch++;
    client->loss = *why;
    akin__fail_calls(client, why);
    akin__pool_empty(client);
}

/* After a fork it only closes and unmaps, since the parent still uses it all. */
static void let_go(akin_client *client) {
    akin__disconnect(client, &(akin_error){AKIN_UNAVAILABLE, true,
                                           "the client has been closed, or its connection has "
                                           "stayed with the parent of a fork"});
    akin__discard_tickets(client);
}

void akin__notice_fork(akin_client *client) {
    pid_t pid = getpid();
    if (pid != client->pid)
        let_go(client);
    client->pid = pid;
}

static akin_status read_hello(void *context, const msgpack_object *reply, akin_error *err) {
    akin_client *client = context;
    const msgpack_object *limits = NULL;
    uint64_t protocol = 0;
    AKIN_TRY(akin__need_uint(reply, "protocol", &protocol, err));
    AKIN_TRY(akin_get_map(reply, "limits", &limits, err));
    if (protocol != AKIN_PROTOCOL_VERSION || !limits)
        return akin_fail(err, AKIN_PROTOCOL, "it is no hello of version %d", AKIN_PROTOCOL_VERSION);
    return akin__need_uint(limits, "frame_bytes", &client->frame_bytes, err);
}

static akin_status greet(akin_client *client, akin_error *err) {
    akin__call call = {.read = read_hello, .context = client, .untimed = true};
    akin_put_uint(akin__request(client, &call, "hello"), "protocol", AKIN_PROTOCOL_VERSION);
    return akin__ask(client, &call, err);
}

static double patience_of(const akin_client *client) {
    return client->timeout_ms ? 1e-3 * (double)(client->timeout_ms + GRACE_MILLISECONDS) : 0;
}

void akin_set_timeout(akin_client *client, uint64_t milliseconds) {
    if (!client)
        return;
    client->timeout_ms = akin_min(milliseconds, UINT32_MAX);
    client->wire.patience = patience_of(client);
}

akin_status akin__enter(akin_client *client, akin_error *err) {
    AKIN__REQUIRE(client);
    akin__notice_fork(client);
    if (client->wire.fd >= 0)
        return AKIN_OK;
    AKIN_TRY(akin__wire_open(&client->wire, &client->address, patience_of(client), err));
    client->frame_bytes = UINT32_MAX;
    client->is_forwarded = false;
    akin_status status = greet(client, err);
    if (status != AKIN_OK)
        akin__wire_close(&client->wire);
    return status;
}

akin_status akin__enter_to_write(akin_client *client, akin_error *err) {
    AKIN__REQUIRE(client);
    akin__notice_fork(client);
    akin__receive(client, false);
    return akin__enter(client, err);
}

static bool may_pass(const akin_error *failure) {
    return failure->retryable &&
           (failure->status == AKIN_UNAVAILABLE || failure->status == AKIN_DEVICE);
}

/* A daemon that has reported a fault may be about to exit, in which case it refuses a hello. */
bool akin__recover(akin_client *client, const akin_error *failure) {
    if (!client->repeats || !may_pass(failure) ||
        (failure->status == AKIN_UNAVAILABLE && !client->misses_daemon))
        return false;
    uint64_t most = client->timeout_ms ? client->timeout_ms : UINT64_MAX;
    double end = akin_now() + 1e-3 * (double)akin_min(client->reconnect_ms, most);
    for (;; usleep(RECONNECT_PAUSE_MICROSECONDS)) {
        akin_error error;
        if ((client->wire.fd >= 0 ? greet(client, &error) : akin__enter(client, &error)) == AKIN_OK)
            return true;
        if (!may_pass(&error) || akin_now() > end)
            break;
    }
    client->misses_daemon = false;
    return false;
}

static akin_status find_address(const char *socket, struct sockaddr_un *out, akin_error *err) {
    char path[PATH_MAX];
    if (!socket)
        akin_default_connect_path(path);
    return akin_socket_address(socket ? socket : path, out, err);
}

akin_status akin_connect(const akin_connect_options *given, akin_client **out, akin_error *err) {
    akin_connect_options options;
    struct sockaddr_un address;
    AKIN__REQUIRE(out);
    AKIN_TRY(AKIN__READ_STRUCT(akin_connect_options, given, &options, err));
    AKIN_TRY(akin__check_flags(options.flags, AKIN_CONNECT_NO_REPEAT, err));
    AKIN_TRY(find_address(options.socket, &address, err));
    akin_client *client = malloc(sizeof *client);
    if (!client)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a client");
    *client = (akin_client){
        .address = address,
        .pid = getpid(),
        .wire.fd = -1,
        .epoch = 1,
        .reconnect_ms =
            options.reconnect_ms ? options.reconnect_ms : DEFAULT_RECONNECT_MILLISECONDS,
        .repeats = !(options.flags & AKIN_CONNECT_NO_REPEAT),
    };
    akin_set_timeout(client, options.timeout_ms);

    akin_status status = akin__enter(client, err);
    if (status == AKIN_OK)
        *out = client;
    else
        akin_close(client);
    return status;
}

void akin_close(akin_client *client) {
    if (!client)
        return;
    let_go(client);
    akin__free_writes(client);
    while (client->buffers)
        akin_buffer_free(client->buffers);
    free(client->request.bytes);
    free(client);
}

const char *akin_socket_path(const akin_client *client) {
    return client ? client->address.sun_path : "";
}

int akin_fd(const akin_client *client) {
    return client && client->pid == getpid() ? client->wire.fd : -1;
}
