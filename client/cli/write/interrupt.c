#include "client/cli/write/interrupt.h"

#include "protocol/common.h"

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t received;
static const char *_Atomic to_remove[3];

static void handle_with(void (*handler)(int)) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    /* A handler runs once, so a second Ctrl-C ends a clean-up that is stuck. */
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_RESETHAND};
    for (size_t i = 0; i < AKIN_COUNT(signals); i++) {
        /* A signal that was ignored at the start, as under nohup, stays ignored. */
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
}

static void remove_and_die(int number) {
    for (size_t i = 0; i < AKIN_COUNT(to_remove); i++)
        if (to_remove[i])
            unlink(to_remove[i]);
    raise(number);
}

static void note(int number) {
    received = number;
}

static void replace_path(const char *old, const char *new) {
    for (size_t i = 0; i < AKIN_COUNT(to_remove); i++) {
        if (to_remove[i] == old) {
            to_remove[i] = new;
            return;
        }
    }
}

void cli_interrupt_removes(const char *path) {
    replace_path(NULL, path);
    handle_with(remove_and_die);
}

void cli_interrupt_keeps(const char *path) {
    replace_path(path, NULL);
}

void cli_interrupt_defer(void) {
    handle_with(note);
}

akin_status cli_interrupt_poll(akin_error *err) {
    return received ? akin_fail(err, AKIN_INTERNAL, "interrupted") : AKIN_OK;
}

void cli_interrupt_resume(void) {
    handle_with(SIG_DFL);
    if (received)
        raise(received);
}
