/* A daemon that follows a script, for one connection at test_path("fake.sock"). */
#pragma once

#include "tests/support/raw.h"

/* Answers the first request after the hello. Afterwards the connection is closed. */
typedef void test_script(test_raw *peer, const msgpack_object *request);

void script_start(test_script *answer);
/* Starts it, and connects with those flags. */
akin_client *script_connect(test_script *answer, uint64_t flags);
/* Waits for the script's end, and closes the client, which may be NULL. Fails the test if anyone
 * has connected again. */
void script_finish(akin_client *client);

akin_writer *script_reply(test_raw *peer, uint64_t id);
/* Sends a reply that has the keys of this JSON object. */
void script_send_json(test_raw *peer, const msgpack_object *request, const char *json);
