/* The back ends under test. Each has one daemon for all of its tests, as a GPU is slow to start. */
#include "kernels/cpu/isa.h"
#include "tests/support/daemon.h"
#include "tests/support/runner.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { AVX2, AVX512, PLAIN };

const test_backend test_every_backend[] = {
    [AVX2] = {"cpu-avx2",
              {"daemon.backend=cpu", "cpu.instructions=avx2", "daemon.socket_threads=3"},
              false},
    [AVX512] = {"cpu-avx512", {"daemon.backend=cpu", "cpu.instructions=avx512"}, false},
    [PLAIN] = {"cpu-plain", {"daemon.backend=cpu", "cpu.instructions=plain"}, false},
    {"cuda", {"daemon.backend=cuda"}, true},
    {"cuda-hopper", {"daemon.backend=cuda", "cuda.screen=hopper"}, true},
    {"cuda-portable", {"daemon.backend=cuda", "cuda.screen=portable", "cuda.float64=slow"}, true},
    {"cuda-ptx", {"daemon.backend=cuda", "cuda.screen=portable", "cuda.code=ptx"}, true},
    {0},
};

static const test_backend *current;
static test_daemon shared;

const test_backend *test_main_cpu_backend(void) {
    return &test_every_backend[akin_isa_avx2.is_usable() ? AVX2 : PLAIN];
}

static bool starts_with_any(const char *name, const char *const *prefixes) {
    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

bool test_is_worth_repeating(const test_backend *backend, const char *name) {
    /* AVX-512 differs only in its screening kernel, which treats all stored types alike. */
    static const char *const screening[] = {
        "batch/", "bound/",        "cli_data/",        "fields/",           "filter/",
        "range/", "search_cases/", "search_property/", "search_resources/", NULL};
    /* These suites test code that is the same for every instruction set. */
    static const char *const serving[] = {
        "change_cases/", "cli_add/", "cli_bench/", "cli_collections/", "cli_rows/", "client",
        "crash/",        "model/",   "protocol",   "scratch/",         "sharing/",  "soak/",
        "watching/",     NULL};
    return backend == &test_every_backend[AVX512] ? starts_with_any(name, screening)
                                                  : !starts_with_any(name, serving);
}

const test_backend *test_current_backend(void) {
    return current;
}

const char *test_socket(void) {
    ck_assert_msg(current, "a test needs .on to have a shared daemon");
    return shared.socket;
}

akin_client *test_connect(void) {
    ck_assert_msg(current, "a test needs .on to have a shared daemon");
    return test_daemon_connect(&shared);
}

static bool launch(const test_backend *backend) {
    const char *socket = test_run_folder_path("shared.sock"), *data = test_run_folder_path("data");
    const char *argv[16] = {
        test_build_path("akind"), "--config", "/dev/null", "--socket", socket, "--data-dir", data};
    size_t count = 0;
    while (argv[count])
        count++;
    for (const char *const *setting = backend->settings; *setting; setting++) {
        argv[count++] = "--set";
        argv[count++] = *setting;
    }
    test_remove_folder(data);
    return test_daemon_launch(&shared, socket, (test_command){.argv = argv});
}

static const char *last_line(const char *text) {
    static char line[1024];
    size_t end = strlen(text);
    end -= end > 0 && text[end - 1] == '\n';
    const char *newline = memrchr(text, '\n', end), *start = newline ? newline + 1 : text;
    snprintf(line, sizeof line, "%.*s", (int)(text + end - start), start);
    return line;
}

/* Sanitizers exit with 1 too, and that is never a reason to skip. */
static bool lacks_gpu(const test_backend *backend, int status, const char *log) {
    const char *required = getenv("AKIN_TEST_GPU");
    bool other_card = strcmp(backend->name, "cuda-hopper") == 0 && strstr(log, "it has sm_90a");
    return backend->gpu && status == 1 && (other_card || !required || strcmp(required, "1") != 0) &&
           !strstr(log, "Sanitizer") && !strstr(log, "runtime error");
}

test_outcome test_start_shared_daemon(const test_backend *backend, const char **reason) {
    if (current)
        return TEST_PASSED;
    if ((backend == &test_every_backend[AVX2] && !akin_isa_avx2.is_usable()) ||
        (backend == &test_every_backend[AVX512] && !akin_isa_avx512.is_usable())) {
        *reason = "this CPU lacks the instructions";
        return TEST_SKIPPED;
    }
    if (launch(backend)) {
        current = backend;
        return TEST_PASSED;
    }
    int status = test_daemon_signal(&shared, SIGKILL);
    const char *log = test_daemon_log(&shared);
    bool skip = lacks_gpu(backend, status, log);
    if (skip)
        *reason = last_line(log);
    else
        printf("FAILED: akind did not start on %s (status %d):\n%s", backend->name, status, log);
    test_daemon_stop(&shared);
    return skip ? TEST_SKIPPED : TEST_FAILED;
}

bool test_shared_daemon_has_died(void) {
    return current && !test_daemon_is_running(&shared);
}

bool test_stop_shared_daemon(void) {
    if (!current)
        return true;
    bool died = test_shared_daemon_has_died();
    int status = test_daemon_signal(&shared, SIGTERM);
    if (died || status != 0)
        printf("FAILED: akind on %s %s with status %d:\n%s", current->name,
               died ? "died" : "stopped", status, test_daemon_log(&shared));
    test_daemon_stop(&shared);
    current = NULL;
    return !died && status == 0;
}

static void drop_listed(akin_client *client,
                        akin_status (*list)(akin_client *, akin_value **, akin_error *),
                        akin_status (*drop)(akin_client *, const char *, akin_error *)) {
    akin_value *all = NULL;
    akin_error err;
    ASSERT_OK(list(client, &all, &err));
    for (size_t i = 0; i < akin_value_count(all); i++)
        ASSERT_OK(
            drop(client, akin_value_text(akin_value_get(akin_value_at(all, i), "name")), &err));
    akin_value_free(all);
}

void test_drop_collections(void) {
    akin_client *client = test_connect();
    drop_listed(client, akin_list, akin_drop);
    drop_listed(client, akin_model_list, akin_model_drop);
    akin_close(client);
}
