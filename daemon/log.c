#include "daemon/log.h"

#include "protocol/text.h"

#include <stdarg.h>
#include <stdio.h>

static akin_log_level most_verbose = AKIN_LOG_INFO;

void akin_log_set_level(akin_log_level level) {
    most_verbose = level;
}

void akin_log(akin_log_level level, const char *format, ...) {
    static const char *const labels[] = {"error: ", "warning: ", ""};
    if (level > most_verbose)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    akin_text_defuse(message);
    fprintf(stderr, "akind: %s%s\n", labels[level], message);
}
