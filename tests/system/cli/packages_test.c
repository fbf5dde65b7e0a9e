/* scripts/packages on made-up systems. PATH holds nothing but mocks, so nothing gets installed. */
#include "tests/support/run.h"
#include "tests/support/test.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Mocks live in the test's folder, which is also the working directory, and report on stdout. */
static void mock(const char *name, const char *body) {
    char script[512];
    snprintf(script, sizeof script, "#!/bin/sh\n%s\n", body);
    test_write_text(test_path(name), script);
    ck_assert_int_eq(chmod(test_path(name), 0755), 0);
}

/* Mocks a system whose compiler and libraries appear once a package manager has installed
 * something. */
static void bare_system(const char *manager, bool root) {
    char body[128];
    mock("cc", "test -e installed");
    mock("pkg-config", "test -e installed");
    mock("python3", "test -e installed");
    mock("ldconfig", "test -e installed && echo libopenblas.so.0");
    mock("id", root ? "echo 0" : "echo 1000");
    ck_assert_int_eq(symlink("/usr/bin/env", test_path("env")), 0);
    if (!manager)
        return;
    snprintf(body, sizeof body, "echo \"%s $*\"; [ \"$1\" != install ] || : >installed", manager);
    mock(manager, body);
}

static test_output packages(const char *const *arguments) {
    const char *script = test_source_path("scripts/packages");
    char path[PATH_MAX + 8];
    snprintf(path, sizeof path, "PATH=%s", test_path(""));
    return test_run(
        (test_command){.argv = TEST_LIST("/usr/bin/env", "-i", "-C", test_path(""), path,
                                         "/bin/bash", script, arguments[0], arguments[1])});
}

static void expect(const char *const *arguments, int status, const char *ran, const char *said) {
    test_output output = packages(arguments);
    ck_assert_msg(output.status == status, "status %d: %s", output.status, output.err);
    ck_assert_str_eq(output.out, ran);
    ck_assert_msg(*said || !*output.err, "it said: %s", output.err);
    ASSERT_CONTAINS(output.err, said);
    test_output_free(&output);
}

#define APT_INSTALL "apt-get install -y --no-install-recommends "

TEST(apt_installs_what_is_missing_and_is_then_silent) {
    bare_system("apt-get", true);
    expect(TEST_LIST("test"), 0,
           "apt-get update -qq\n" APT_INSTALL "gcc libc6-dev libuv1-dev libmsgpack-dev libinih-dev "
           "libsqlite3-dev libxxhash-dev libsystemd-dev libpcre2-dev zlib1g-dev libzip-dev "
           "libjansson-dev "
           "libopenblas0-pthread check python3-venv\n",
           "installing what 'test' needs");
    expect(TEST_LIST("test"), 0, "", "");
    expect(TEST_LIST("--check", "build"), 0, "", "");
}

TEST(dnf_installs_through_sudo) {
    bare_system("dnf", false);
    mock("sudo", "printf 'sudo '; \"$@\"");
    expect(TEST_LIST("demo"), 0,
           "sudo dnf install -y gcc libuv-devel msgpack-devel inih-devel sqlite-devel xxhash-devel "
           "systemd-devel pcre2-devel zlib-devel libzip-devel jansson-devel openblas-serial\n",
           "through sudo");
}

TEST(without_sudo_it_prints_the_command) {
    bare_system("apt-get", false);
    mock("cc", "true");
    mock("apt-cache", "[ \"$*\" = 'show libmsgpack-c-dev' ]");
    ck_assert_int_eq(unlink(test_path("pkg-config")), 0);
    expect(TEST_LIST("build"), 1, "",
           "sudo apt-get install pkg-config libuv1-dev libmsgpack-c-dev libinih-dev libsqlite3-dev "
           "libxxhash-dev libsystemd-dev libpcre2-dev zlib1g-dev libzip-dev libjansson-dev "
           "libopenblas0-pthread\n");
}

TEST(a_check_installs_nothing) {
    bare_system("dnf", true);
    expect(TEST_LIST("--check", "lint"), 1, "",
           "pcre2-devel zlib-devel libzip-devel jansson-devel openblas-serial check-devel python3 "
           "clang-tools-extra ShellCheck\n");
}

TEST(an_install_that_does_not_help_is_a_failure) {
    bare_system(NULL, true);
    expect(TEST_LIST("build"), 1, "",
           "missing for 'build': compiler libuv msgpack inih sqlite3 libxxhash libsystemd "
           "libpcre2-8 zlib "
           "libzip jansson openblas\n");
    mock("dnf", "true");
    expect(TEST_LIST("build"), 1, "", "run: dnf install gcc libuv-devel");
}

TEST(the_demo_goes_on_without_its_pictures) {
    bare_system(NULL, true);
    test_write_text(test_path("installed"), "");
    mock("apt-get", "echo \"apt-get $*\"; exit 100");
    expect(TEST_LIST("demo"), 0, "apt-get update -qq\n" APT_INSTALL "dataset-fashion-mnist\n",
           "going on without it");
    mock("dpkg-query", "printf 'install ok installed'");
    expect(TEST_LIST("demo"), 0, "", "");
}

TEST(an_unknown_job_is_wrong_usage) {
    bare_system("apt-get", true);
    expect(TEST_LIST("everything"), 2, "", "usage");
}
