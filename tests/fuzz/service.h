/* The daemon from its sessions down, on the CPU, with one client and no socket. */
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
