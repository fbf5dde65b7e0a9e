#include "protocol/error.h"

#include "protocol/common.h"
#include "protocol/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    const char *category;
    bool retryable;
} statuses[] = {
    [AKIN_OK] = {"ok", "ok", false},
    [AKIN_INVALID] = {"invalid", "request", false},
    [AKIN_NOT_FOUND] = {"not_found", "request", false},
    [AKIN_EXISTS] = {"exists", "request", false},
    [AKIN_UNSUPPORTED] = {"unsupported", "request", false},
    [AKIN_LIMIT] = {"limit", "resource", false},
    [AKIN_EXHAUSTED] = {"exhausted", "resource", false},
    [AKIN_PROTOCOL] = {"protocol", "connection", false},
    [AKIN_UNAVAILABLE] = {"unavailable", "connection", true},
    [AKIN_DEVICE] = {"device", "device", true},
    [AKIN_INTERNAL] = {"internal", "internal", false},
    [AKIN_STORAGE] = {"storage", "storage", false},
    [AKIN_DAMAGED] = {"damaged", "storage", false},
    [AKIN_TIMEOUT] = {"timeout", "resource", true},
    [AKIN_CANCELLED] = {"cancelled", "request", true},
    [AKIN_DENIED] = {"denied", "request", false},
};

static akin_status known(akin_status status) {
    return (size_t)status < AKIN_COUNT(statuses) ? status : AKIN_INTERNAL;
}

const char *akin_status_name(akin_status status) {
    return statuses[known(status)].name;
}

const char *akin_status_category(akin_status status) {
    return statuses[known(status)].category;
}

akin_status akin_status_from_name(const char *name) {
    for (size_t i = AKIN_OK + 1; i < AKIN_COUNT(statuses); i++)
        if (strcmp(name, statuses[i].name) == 0)
            return (akin_status)i;
    return AKIN_INTERNAL;
}

void akin_error_set(akin_error *err, akin_status status, const char *format, ...) {
    if (!err)
        return;
    /* The error is built in a copy, so that a message may quote the one that it replaces. */
    akin_error made = {.status = status, .retryable = statuses[known(status)].retryable};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    akin_text_defuse(made.message);
    *err = made;
}
