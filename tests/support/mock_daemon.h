/* A mock daemon that serves one connection at test_path("fake.sock"). */
#pragma once

#include "tests/support/raw.h"

/* Answers the first request after the hello. Afterwards the connection is closed. */
typedef void mock_handler(test_raw *peer, const msgpack_object *request);

void mock_start(mock_handler *answer);
/* Starts the mock, and connects with those flags. */
akin_client *mock_connect(mock_handler *answer, uint64_t flags);
/* Waits for the mock to end, and closes the client, which may be NULL. Fails the test if anyone has
 * connected again. */
void mock_finish(akin_client *client);

akin_writer *mock_reply(test_raw *peer, uint64_t id);
/* Sends a reply that has the keys of this JSON object. */
void mock_send_json(test_raw *peer, const msgpack_object *request, const char *json);
