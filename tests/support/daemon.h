/* Runs a private akind for one test. It is killed when the process that started it ends. */
#pragma once

#include "akin.h"
#include "tests/support/run.h"

typedef struct {
    pid_t pid; /* 0 once it has ended. */
    int status;
    int log_fd;
    char *log;
    char socket[256];
} test_daemon;

/* Starts a daemon on the CPU, with no config file, its socket and data in the test's folder, and
 * then `arguments`, which may be NULL. Fails the test unless the daemon comes to serve.
 *
 *   test_daemon_start(&daemon, TEST_LIST("--set", "cpu.instructions=plain")); */
void test_daemon_start(test_daemon *daemon, const char *const *arguments);

/* Does the same on the back end under test, with one more SECTION.KEY=VALUE unless that is NULL. */
void test_daemon_start_on_backend(test_daemon *daemon, const char *setting);
/* Does the same with a list of such settings. */
void test_daemon_start_with_settings(test_daemon *daemon, const char *const *settings);

/* Runs `command`, whose daemon should listen on `socket`, and waits until it serves or ends.
 * Returns whether it serves. The caller stops it in both cases. This works outside a test too. */
bool test_daemon_launch(test_daemon *daemon, const char *socket, test_command command);

akin_client *test_daemon_connect(const test_daemon *daemon);
bool test_daemon_is_running(test_daemon *daemon);
/* Returns the daemon's output so far, which is valid until the next call or the stop. */
const char *test_daemon_log(test_daemon *daemon);

/* Sends `signal`, unless the daemon has ended, and returns its exit status as test_output has it.
 * The log can still be read. */
int test_daemon_signal(test_daemon *daemon, int signal);
/* Does the same with SIGTERM, and releases everything. */
int test_daemon_stop(test_daemon *daemon);
/* Closes the client, unless it is NULL, and stops the daemon, which must exit with 0. */
void test_daemon_finish(test_daemon *daemon, akin_client *client);
