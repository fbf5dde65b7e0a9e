/* Runs the daemon's sessions and all layers below them in this process, on the CPU, with one client
 * and no socket.
 *
 * It aborts if a turn of the loop takes long, or if malloc holds much that no limit counts. */
#pragma once

#include "protocol/reader.h"
#include "protocol/writer.h"

/* Opens a session on an empty store. Buffer 1 holds 1024 small floats. `heard` gets each reply. */
void fuzz_connect(void (*heard)(const msgpack_object *reply));
void fuzz_send(const void *body, size_t size);
/* Returns false, and sends nothing, unless the text is a JSON object. */
bool fuzz_send_json(const char *text);
/* Waits until every request that was sent has been answered, and checks that none is answered
 * twice. */
void fuzz_wait(void);
/* Closes the session, drops every collection, and checks that all memory has been freed. */
void fuzz_disconnect(void);

/* Runs a whole session on the collection "c", which has four rows. Each line is a request, as JSON
 * or else as a raw body. Requests are pipelined up to an empty line, and the client disconnects
 * without waiting for the last ones. */
void fuzz_run_script(const uint8_t *data, size_t size);
