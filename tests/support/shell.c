#include "tests/support/shell.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool socket_is_chosen;

void shell_use_socket(const char *path) {
    socket_is_chosen = true;
    setenv("AKIN_SOCKET", path, true);
}

void shell_start_daemon(test_daemon *daemon, const char *const *arguments) {
    test_daemon_start(daemon, arguments);
    shell_use_socket(daemon->socket);
}

void shell_start_daemon_on_backend(test_daemon *daemon, const char *setting) {
    test_daemon_start_on_backend(daemon, setting);
    shell_use_socket(daemon->socket);
}

static test_command command_for(const char *script) {
    static const char *argv[] = {"sh", "-c", NULL, NULL};
    static char text[16384];
    snprintf(text, sizeof text, "cd '%s' && PATH='%s':$PATH || exit 99\n%s", test_path(""),
             test_build_path(""), script);
    argv[2] = text;
    if (test_current_backend() && !socket_is_chosen)
        setenv("AKIN_SOCKET", test_socket(), true);
    return (test_command){.argv = argv};
}

const test_output *shell(const char *script) {
    static test_output last;
    test_output_free(&last);
    last = test_run(command_for(script));
    return &last;
}

const test_output *shell_expect(const char *script, int status) {
    const test_output *output = shell(script);
    ck_assert_msg(output->status == status, "`%s` ended with %d, not %d: %.1500s", script,
                  output->status, status, output->err);
    /* A sanitizer's exit status is that of an ordinary failure. */
    ck_assert_msg(!strstr(output->err, "Sanitizer") && !strstr(output->err, "runtime error"),
                  "`%s`: %.1500s", script, output->err);
    return output;
}

const char *shell_on_terminal(const char *script, int columns) {
    static char shown[1 << 20];
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master < 0 || grantpt(master) != 0 || unlockpt(master) != 0)
        test_skip("there are no pseudo-terminals");
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    const struct winsize size = {.ws_row = 24, .ws_col = (unsigned short)columns};
    ck_assert_int_eq(ioctl(terminal, TIOCSWINSZ, &size), 0);
    pid_t pid = test_spawn(command_for(script), terminal, terminal, terminal);
    close(terminal);

    size_t length = 0;
    for (ssize_t step; (step = read(master, shown + length, sizeof shown - 1 - length)) > 0;)
        length += (size_t)step;
    shown[length] = '\0';
    int status = test_wait(pid, true);
    close(master);
    ck_assert_msg(status == 0, "`%s` ended with %d: %.1500s", script, status, shown);
    return shown;
}

pid_t shell_start(const char *script) {
    /* A runner started in the background ignores SIGINT, and its children would too. */
    signal(SIGINT, SIG_DFL);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_t pid = test_spawn(command_for(script), nothing, nothing, nothing);
    close(nothing);
    return pid;
}

void shell_until(const char *script) {
    while (shell(script)->status != 0)
        usleep(10000);
}
