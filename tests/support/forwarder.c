#include "tests/support/forwarder.h"

#include "protocol/address.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Returns true in the child, which dies with its parent. */
static bool fork_bound(void) {
    pid_t parent = getpid();
    if (fork() != 0)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(0);
    return true;
}

/* A plain read() discards the descriptors that come with the bytes. */
static _Noreturn void copy(int from, int to) {
    static char bytes[1 << 16];
    for (ssize_t size; (size = read(from, bytes, sizeof bytes)) > 0;)
        if (send(to, bytes, (size_t)size, MSG_NOSIGNAL) != size)
            break;
    shutdown(to, SHUT_RDWR);
    _exit(0);
}

static _Noreturn void serve(int listener, const struct sockaddr_un *target) {
    signal(SIGCHLD, SIG_IGN);
    for (int near; (near = accept(listener, NULL, NULL)) >= 0; close(near)) {
        int far = socket(AF_UNIX, SOCK_STREAM, 0);
        if (connect(far, (const struct sockaddr *)target, sizeof *target) == 0) {
            if (fork_bound())
                copy(near, far);
            if (fork_bound())
                copy(far, near);
        }
        close(far);
    }
    _exit(1);
}

const char *test_forward(const char *target) {
    static struct sockaddr_un near, far;
    akin_error err;
    ASSERT_OK(akin_socket_address(target, &far, &err));
    ASSERT_OK(akin_socket_address(test_path("forwarded.sock"), &near, &err));
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    ck_assert_int_eq(bind(listener, (const struct sockaddr *)&near, sizeof near), 0);
    ck_assert_int_eq(listen(listener, SOMAXCONN), 0);
    if (fork_bound())
        serve(listener, &far);
    close(listener);
    return near.sun_path;
}
