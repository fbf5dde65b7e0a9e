#include "tests/support/daemon.h"

#include "protocol/common.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60, PAUSE_MICROSECONDS = 2000, MOST_ARGUMENTS = 48 };

static akin_status connect_to(const test_daemon *daemon, akin_client **out, akin_error *err) {
    akin_connect_options options = AKIN_INIT(akin_connect_options, .socket = daemon->socket);
    return akin_connect(&options, out, err);
}

bool test_daemon_is_running(test_daemon *daemon) {
    if (daemon->pid && (daemon->status = test_wait(daemon->pid, false)) >= 0)
        daemon->pid = 0;
    return daemon->pid != 0;
}

bool test_daemon_launch(test_daemon *daemon, const char *socket, test_command command) {
    *daemon = (test_daemon){.log_fd = test_scratch_file()};
    snprintf(daemon->socket, sizeof daemon->socket, "%s", socket);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    daemon->pid = test_spawn(command, nothing, daemon->log_fd, daemon->log_fd);
    close(nothing);

    double deadline = akin_now() + PATIENCE_SECONDS;
    for (; test_daemon_is_running(daemon) && akin_now() < deadline; usleep(PAUSE_MICROSECONDS)) {
        akin_client *client = NULL;
        if (connect_to(daemon, &client, NULL) == AKIN_OK) {
            akin_close(client);
            return true;
        }
    }
    return false;
}

void test_daemon_start(test_daemon *daemon, const char *const *arguments) {
    const char *socket = test_path("akin.sock");
    const char *argv[MOST_ARGUMENTS] = {test_build_path("akind"),
                                        "--config",
                                        "/dev/null",
                                        "--backend",
                                        "cpu",
                                        "--socket",
                                        socket,
                                        "--data-dir",
                                        test_path("data")};
    size_t count = 0;
    while (argv[count])
        count++;
    for (; arguments && *arguments; arguments++) {
        ck_assert_uint_lt(count, MOST_ARGUMENTS - 1);
        argv[count++] = *arguments;
    }
    if (!test_daemon_launch(daemon, socket, (test_command){.argv = argv}))
        ck_abort_msg("akind did not start: %s", test_daemon_log(daemon));
}

static const char **append_settings(const char **next, const char *const *settings) {
    for (; *settings; settings++) {
        *next++ = "--set";
        *next++ = *settings;
    }
    return next;
}

void test_daemon_start_with_settings(test_daemon *daemon, const char *const *settings) {
    const char *arguments[MOST_ARGUMENTS] = {0};
    append_settings(append_settings(arguments, test_current_backend()->settings), settings);
    test_daemon_start(daemon, arguments);
}

void test_daemon_start_on_backend(test_daemon *daemon, const char *setting) {
    test_daemon_start_with_settings(daemon, TEST_LIST(setting));
}

akin_client *test_daemon_connect(const test_daemon *daemon) {
    akin_client *client = NULL;
    akin_error err;
    ASSERT_OK(connect_to(daemon, &client, &err));
    return client;
}

const char *test_daemon_log(test_daemon *daemon) {
    free(daemon->log);
    daemon->log = test_read_all(daemon->log_fd, NULL);
    return daemon->log;
}

int test_daemon_signal(test_daemon *daemon, int signal) {
    if (test_daemon_is_running(daemon))
        kill(daemon->pid, signal);
    double deadline = akin_now() + PATIENCE_SECONDS;
    for (; test_daemon_is_running(daemon); usleep(PAUSE_MICROSECONDS))
        if (akin_now() > deadline)
            kill(daemon->pid, SIGKILL);
    return daemon->status;
}

int test_daemon_stop(test_daemon *daemon) {
    int status = test_daemon_signal(daemon, SIGTERM);
    close(daemon->log_fd);
    free(daemon->log);
    *daemon = (test_daemon){.status = status, .log_fd = -1};
    return status;
}

void test_daemon_finish(test_daemon *daemon, akin_client *client) {
    akin_close(client);
    ck_assert_int_eq(test_daemon_stop(daemon), 0);
}
