/* The log: a line for each event on standard error or, if that is systemd's journal, an entry with
 * fields. Any thread may write to it. */
#pragma once

#include "akin_types.h"

#include <sys/socket.h>

typedef enum { AKIN_LOG_ERROR, AKIN_LOG_WARNING, AKIN_LOG_INFO } akin_log_level;

/* The journal's fields, each optional. */
typedef struct {
    const char *name, *collection;
    akin_status error;
    /* Events with a peer are rate-limited, so that no client can flood the log. */
    const struct ucred *peer;
} akin_event;

/* Call this before any thread starts. */
void akin_log_open(void);
void akin_log_set_level(akin_log_level level);

__attribute__((format(printf, 3, 4))) void akin_log_event(akin_log_level level, akin_event event,
                                                          const char *format, ...);
#define akin_log(level, ...) akin_log_event(level, (akin_event){0}, __VA_ARGS__)
