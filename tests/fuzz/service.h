/* The daemon from its sessions down, on the CPU, with one client and no socket.
 *
 * It aborts if a turn of the loop takes long, or if malloc holds much that no limit counts. */
#pragma once

#include "protocol/reader.h"
#include "protocol/writer.h"

/* With no collections. Buffer 1 holds 1024 small floats. `heard` gets each reply. */
void fuzz_connect(void (*heard)(const msgpack_object *reply));
void fuzz_send(const void *body, size_t size);
/* Returns false, and sends nothing, unless the text is a JSON object. */
bool fuzz_send_json(const char *text);
/* Until all that was sent has been answered, each request exactly once. */
void fuzz_wait(void);
/* Drops everything, and checks that all memory has come back. */
void fuzz_disconnect(void);

/* A whole session, on the collection "c" of four rows. Each line is a request, as JSON or else as
 * the body itself. They are pipelined up to an empty line, and the client leaves without waiting
 * for the last. */
void fuzz_run_script(const uint8_t *data, size_t size);
