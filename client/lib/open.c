/* Opens and closes a client. This file lies above all that a client owns, since it frees them. */
#include "client/lib/arguments.h"
#include "client/lib/connection.h"
#include "protocol/address.h"

#include <stdlib.h>
#include <unistd.h>

/* A daemon that is stopped takes up to 5 s to exit. */
enum { DEFAULT_RECONNECT_MILLISECONDS = 8000 };

const char *akin_version(void) {
    return AKIN_VERSION;
}

akin_status akin_connect(const akin_connect_options *given, akin_client **out, akin_error *err) {
    akin_connect_options options;
    struct sockaddr_un address;
    AKIN__REQUIRE(out);
    AKIN_TRY(AKIN__READ_STRUCT(akin_connect_options, given, &options, err));
    AKIN_TRY(akin__check_flags(options.flags, AKIN_CONNECT_NO_REPEAT, err));
    char usual[PATH_MAX];
    if (!options.socket)
        akin_default_connect_path(usual);
    AKIN_TRY(akin_socket_address(options.socket ? options.socket : usual, &address, err));
    akin_client *client = malloc(sizeof *client);
    if (!client)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a client");
    *client = (akin_client){
        .address = address,
        .pid = getpid(),
        .transport.fd = -1,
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
    akin__abandon(client);
    while (client->writes)
        akin_write_abort(client->writes);
    while (client->buffers)
        akin_buffer_free(client->buffers);
    free(client->request.bytes);
    free(client);
}

const char *akin_socket_path(const akin_client *client) {
    return client ? client->address.sun_path : "";
}

int akin_fd(const akin_client *client) {
    return client && client->pid == getpid() ? client->transport.fd : -1;
}
