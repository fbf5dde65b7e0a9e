/* Which socket is the default. Nothing here connects to one. */
#include "protocol/address.h"
#include "tests/support/run.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void assert_paths(const char *listen, const char *connect) {
    char path[PATH_MAX];
    akin_default_listen_path(path);
    ck_assert_str_eq(path, listen);
    akin_default_connect_path(path);
    ck_assert_str_eq(path, connect);
}

TEST(the_variable_comes_first_then_a_user_socket_that_exists) {
    const char *own = test_path("run/akin/akin.sock");
    setenv("XDG_RUNTIME_DIR", test_path("run"), true);
    setenv("AKIN_SOCKET", "", true);
    assert_paths(own, "/run/akin/akin.sock");

    ck_assert(mkdir(test_path("run"), 0700) == 0 && mkdir(test_path("run/akin"), 0700) == 0);
    test_write_text(own, "");
    assert_paths(own, own);

    setenv("AKIN_SOCKET", "named.sock", true);
    assert_paths("named.sock", "named.sock");
}

TEST(without_a_runtime_folder_only_root_listens_in_run) {
    char path[PATH_MAX], own[64];
    unsetenv("AKIN_SOCKET");
    unsetenv("XDG_RUNTIME_DIR");
    snprintf(own, sizeof own, "/tmp/akin-%u/akin.sock", geteuid());
    akin_default_listen_path(path);
    ck_assert_str_eq(path, geteuid() == 0 ? "/run/akin/akin.sock" : own);
}

TEST(a_path_is_never_cut) {
    char path[109] = "";
    struct sockaddr_un address;
    akin_error err;
    ASSERT_FAILS(akin_socket_address(path, &address, &err), AKIN_INVALID, "1 to 107 bytes");
    memset(path, 'x', 107);
    ASSERT_OK(akin_socket_address(path, &address, &err));
    ck_assert_str_eq(address.sun_path, path);
    path[107] = 'x';
    ASSERT_FAILS(akin_socket_address(path, &address, &err), AKIN_INVALID, "has 108");
}
