/* Command lines as a user types them: run by sh in the test's folder, with the programs under test
 * first on PATH, and with AKIN_SOCKET naming the shared daemon if the test has one. */
#pragma once

#include "tests/support/daemon.h"
#include "tests/support/test.h"

/* Points the scripts that follow at this socket, in place of the shared daemon's. */
void shell_use_socket(const char *path);
/* These start a private daemon as their namesakes in daemon.h do, and point the scripts at it. */
void shell_start_daemon(test_daemon *daemon, const char *const *arguments);
void shell_start_daemon_on_backend(test_daemon *daemon, const char *setting);

/* Runs a script. The output is valid until the next call. */
const test_output *shell(const char *script);
/* Does the same, and fails the test unless the script ends with that status. */
const test_output *shell_expect(const char *script, int status);

/* Runs the script with a terminal of that width as its standard output and error. Returns all that
 * it showed, which is valid until the next call. It must succeed. */
const char *shell_on_terminal(const char *script, int columns);

/* Starts the script, which should end in an `exec`, with its output thrown away. */
pid_t shell_start(const char *script);
/* Runs the script again and again until it succeeds. */
void shell_until(const char *script);

#define RUN(script) shell_expect(script, 0)
#define ASSERT_PRINTS(script, expected) ck_assert_str_eq(RUN(script)->out, expected)
#define ASSERT_MENTIONS(script, words)       \
    do {                                     \
        const char *out_ = RUN(script)->out; \
        ASSERT_CONTAINS(out_, words);        \
    } while (0)
#define ASSERT_COMPLAINS(script, status, words)               \
    do {                                                      \
        const char *err_ = shell_expect(script, status)->err; \
        ASSERT_CONTAINS(err_, words);                         \
    } while (0)
