#include "client/lib/connection.h"

#include "client/lib/arguments.h"
#include "protocol/common.h"

#include <unistd.h>

enum {
    RECONNECT_PAUSE_MICROSECONDS = 20000,
    /* The client waits this much longer than the daemon, whose own answer to a timeout keeps the
     * connection. */
    GRACE_MILLISECONDS = 1000,
};

void akin__abandon(akin_client *client) {
    akin__disconnect(client, &(akin_error){AKIN_UNAVAILABLE, true,
                                           "the client has been closed, or its connection has "
                                           "stayed with the parent of a fork"});
    akin__discard_tickets(client);
}

void akin__notice_fork(akin_client *client) {
    pid_t pid = getpid();
    if (pid != client->pid)
        akin__abandon(client);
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

static akin_status send_hello(akin_client *client, akin_error *err) {
    akin__call call = {.read = read_hello, .context = client, .untimed = true};
    akin_put_uint(akin__request(client, &call, "hello"), "protocol", AKIN_PROTOCOL_VERSION);
    return akin__round_trip(client, &call, err);
}

static double timeout_of(const akin_client *client) {
    return client->timeout_ms ? 1e-3 * (double)(client->timeout_ms + GRACE_MILLISECONDS) : 0;
}

void akin_set_timeout(akin_client *client, uint64_t milliseconds) {
    if (!client)
        return;
    client->timeout_ms = akin_min(milliseconds, UINT32_MAX);
    client->transport.timeout = timeout_of(client);
}

akin_status akin__enter(akin_client *client, akin_error *err) {
    AKIN__REQUIRE(client);
    akin__notice_fork(client);
    if (client->transport.fd >= 0)
        return AKIN_OK;
    AKIN_TRY(akin__transport_open(&client->transport, &client->address, timeout_of(client), err));
    client->frame_bytes = UINT32_MAX;
    client->is_forwarded = false;
    akin_status status = send_hello(client, err);
    if (status != AKIN_OK)
        akin__transport_close(&client->transport);
    return status;
}

akin_status akin__enter_to_write(akin_client *client, akin_error *err) {
    AKIN__REQUIRE(client);
    akin__notice_fork(client);
    akin__receive(client, false);
    return akin__enter(client, err);
}

static bool is_transient(const akin_error *failure) {
    return failure->retryable &&
           (failure->status == AKIN_UNAVAILABLE || failure->status == AKIN_DEVICE);
}

/* A daemon that has reported a fault may be about to exit, in which case it refuses a hello. */
bool akin__recover(akin_client *client, const akin_error *failure) {
    if (!client->repeats || !is_transient(failure) ||
        (failure->status == AKIN_UNAVAILABLE && !client->lost_daemon))
        return false;
    uint64_t most = client->timeout_ms ? client->timeout_ms : UINT64_MAX;
    double end = akin_now() + 1e-3 * (double)akin_min(client->reconnect_ms, most);
    for (;; usleep(RECONNECT_PAUSE_MICROSECONDS)) {
        akin_error error;
        if ((client->transport.fd >= 0 ? send_hello(client, &error)
                                       : akin__enter(client, &error)) == AKIN_OK)
            return true;
        if (!is_transient(&error) || akin_now() > end)
            break;
    }
    client->lost_daemon = false;
    return false;
}
