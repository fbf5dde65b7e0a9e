/* A client's life: connecting, reconnecting, crossing a fork and closing. */
#include "client/lib/client.h"

#include "client/lib/arguments.h"
#include "client/lib/buffer.h"
#include "client/lib/pool.h"
#include "client/lib/write.h"
#include "protocol/address.h"

#include <stdlib.h>
#include <unistd.h>

const char *akin_version(void) {
    return AKIN_VERSION;
}

void akin__disconnect(akin_client *client, const akin_error *why) {
    akin__wire_close(&client->wire);
    client->epoch++;
    client->loss = *why;
    akin__fail_calls(client, why);
    akin__pool_empty(client);
}

/* Closes and unmaps, but never shuts down or sends: after a fork the parent still uses it all. */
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
    akin__call call = {.read = read_hello, .context = client};
    client->frame_bytes = UINT32_MAX;
    akin_put_uint(akin__request(client, &call, "hello"), "protocol", AKIN_PROTOCOL_VERSION);
    return akin__ask(client, &call, err);
}

akin_status akin__enter(akin_client *client, akin_error *err) {
    AKIN__REQUIRE(client);
    akin__notice_fork(client);
    if (client->wire.fd >= 0)
        return AKIN_OK;
    AKIN_TRY(akin__wire_open(&client->wire, &client->address, err));
    akin_status status = greet(client, err);
    if (status != AKIN_OK)
        akin__wire_close(&client->wire);
    return status;
}

static akin_status find_address(const akin_connect_options *given, struct sockaddr_un *out,
                                akin_error *err) {
    akin_connect_options options;
    char path[PATH_MAX];
    AKIN_TRY(AKIN__READ_STRUCT(akin_connect_options, given, &options, err));
    if (options.socket)
        return akin_socket_address(options.socket, out, err);
    akin_default_connect_path(path);
    return akin_socket_address(path, out, err);
}

akin_status akin_connect(const akin_connect_options *options, akin_client **out, akin_error *err) {
    struct sockaddr_un address;
    AKIN__REQUIRE(out);
    AKIN_TRY(find_address(options, &address, err));
    akin_client *client = malloc(sizeof *client);
    if (!client)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a client");
    *client = (akin_client){.address = address, .pid = getpid(), .wire.fd = -1, .epoch = 1};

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
    /* A forked child may still hold the socket open, and with it the writes and buffers. */
    if (client->pid == getpid())
        akin__wire_shut_down(&client->wire);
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
