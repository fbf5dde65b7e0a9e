#include "tests/support/mock_daemon.h"

#include "client/json/scan.h"
#include "protocol/address.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static int listener;
static pthread_t server;
static mock_handler *current_script;

/* A reply is built as a raw request, so it also has an `op` key, which the client must ignore. */
akin_writer *mock_reply(test_raw *peer, uint64_t id) {
    peer->id = id - 1;
    return test_raw_request(peer, "a key from the future");
}

void mock_send_json(test_raw *peer, const msgpack_object *request, const char *json) {
    akin_writer *reply = mock_reply(peer, test_reply_uint(request, "id"));
    akin_json text = {json};
    akin_error err;
    for (size_t i = 0;; i++) {
        akin_json_string key;
        bool more;
        ASSERT_OK(akin_json_next(&text, "{}", i, &more, &err));
        if (!more)
            break;
        ASSERT_OK(akin_json_read_key(&text, &key, &err));
        char *name = strndup(key.bytes, key.size);
        free(key.decoded);
        ASSERT_OK(akin_json_copy(&text, reply, name, &err));
        free(name);
    }
    test_raw_send(peer);
}

static void *serve(void *unused) {
    test_raw peer = {.fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)};
    mock_send_json(&peer, test_raw_read(&peer),
                   "{\"protocol\": 1, \"limits\": {\"frame_bytes\": 4096}}");
    current_script(&peer, test_raw_read(&peer));
    test_raw_close(&peer);
    return unused;
}

void mock_start(mock_handler *answer) {
    struct sockaddr_un address;
    akin_error err;
    ASSERT_OK(akin_socket_address(test_path("fake.sock"), &address, &err));
    unlink(address.sun_path);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(listener, 1), 0);
    current_script = answer;
    ck_assert_int_eq(pthread_create(&server, NULL, serve, NULL), 0);
}

akin_client *mock_connect(mock_handler *answer, uint64_t flags) {
    akin_connect_options options =
        AKIN_INIT(akin_connect_options, .socket = test_path("fake.sock"), .flags = flags);
    akin_client *client = NULL;
    akin_error err;
    mock_start(answer);
    ASSERT_OK(akin_connect(&options, &client, &err));
    return client;
}

void mock_finish(akin_client *client) {
    pthread_join(server, NULL);
    akin_close(client);
    ck_assert_int_eq(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0), 0);
    close(listener);
}
