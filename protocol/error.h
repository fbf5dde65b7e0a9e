/* Errors as values: filling an akin_error, and the codes' names on the wire. */
#pragma once

#include "akin_types.h"

/* Fills *err, if there is one. The message is made safe to print, whatever it quotes. */
__attribute__((format(printf, 3, 4))) void akin_error_set(akin_error *err, akin_status status,
                                                          const char *format, ...);

/* Makes *err say AKIN_OK, without the time that zeroing its message takes. */
static inline void akin_error_clear(akin_error *err) {
    err->status = AKIN_OK;
    err->retryable = false;
    err->message[0] = 0;
}

/* Reports a failure in one statement: return akin_fail(err, AKIN_INVALID, "...", ...);
 * A macro, so that compilers and analysers see which status comes back. */
#define akin_fail(err, status, ...) (akin_error_set(err, status, __VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. */
#define AKIN_TRY(call)               \
    do {                             \
        akin_status tried_ = (call); \
        if (tried_ != AKIN_OK)       \
            return tried_;           \
    } while (0)

/* An unknown name gives AKIN_INTERNAL. */
akin_status akin_status_from_name(const char *name);
