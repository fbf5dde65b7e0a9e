#include "daemon/util/log.h"

#include "protocol/common.h"
#include "protocol/text.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 1024, QUOTA = 20, QUOTA_SECONDS = 60 };

static _Atomic akin_log_level most_verbose = AKIN_LOG_INFO;
static bool to_journal;

/* JOURNAL_STREAM is inherited, so it counts only while it names standard error. */
void akin_log_open(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat about;
    char own[48];
    if (!stream || fstat(STDERR_FILENO, &about) != 0)
        return;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)about.st_dev, (uintmax_t)about.st_ino);
    to_journal = strcmp(stream, own) == 0;
}

void akin_log_set_level(akin_log_level level) {
    most_verbose = level;
}

typedef struct {
    char text[8][MESSAGE_BYTES + 32];
    struct iovec fields[8];
    int count;
} entry;

__attribute__((format(printf, 2, 3))) static void add_field(entry *to, const char *format, ...) {
    char *text = to->text[to->count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof *to->text, format, arguments);
    va_end(arguments);
    akin_text_defuse(text);
    to->fields[to->count++] = (struct iovec){text, strlen(text)};
}

static bool send_to_journal(akin_log_level level, akin_event event, const char *message) {
    static const int priorities[] = {3, 4, 6};
    entry e = {.count = 0};
    add_field(&e, "MESSAGE=%s", message);
    add_field(&e, "PRIORITY=%d", priorities[level]);
    add_field(&e, "SYSLOG_IDENTIFIER=akind");
    if (event.name)
        add_field(&e, "AKIN_EVENT=%s", event.name);
    if (event.collection)
        add_field(&e, "AKIN_COLLECTION=%s", event.collection);
    if (event.error)
        add_field(&e, "AKIN_ERROR=%s", akin_status_name(event.error));
    if (event.peer) {
        add_field(&e, "AKIN_PEER_PID=%d", (int)event.peer->pid);
        add_field(&e, "AKIN_PEER_UID=%u", event.peer->uid);
    }
    return sd_journal_sendv(e.fields, e.count) == 0;
}

/* Returns how many more events with a peer may be logged at that level in this period. Only the
 * loop's thread logs those. */
static int take_log_quota(akin_log_level level) {
    static double period_end[AKIN_LOG_INFO + 1];
    static int left[AKIN_LOG_INFO + 1];
    if (akin_now() >= period_end[level]) {
        period_end[level] = akin_now() + QUOTA_SECONDS;
        left[level] = QUOTA;
    }
    return left[level] ? left[level]-- : 0;
}

void akin_log_event(akin_log_level level, akin_event event, const char *format, ...) {
    static const char *const labels[] = {"error: ", "warning: ", ""};
    if (level > most_verbose)
        return;
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    int quota = event.peer ? take_log_quota(level) : QUOTA;
    if (quota == 0)
        return;
    if (quota == 1)
        snprintf(message + strlen(message), sizeof message - strlen(message),
                 " (more such lines are left out for up to %d s)", QUOTA_SECONDS);
    akin_text_defuse(message);
    if (!to_journal || !send_to_journal(level, event, message))
        fprintf(stderr, "akind: %s%s\n", labels[level], message);
}
