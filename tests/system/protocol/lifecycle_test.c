/* The daemon's life: finding its files, claiming its socket, refusing to start, and stopping. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_GPU "CUDA_VISIBLE_DEVICES="

/* Later arguments override these first ones. */
#define AKIND(...)                                                           \
    TEST_LIST(test_build_path("akind"), "--config", "/dev/null", "--socket", \
              test_path("akin.sock"), "--data-dir", test_path("data"), __VA_ARGS__)

static void assert_refuses(const char *const *argv, int status, const char *const *words) {
    test_output output = test_run((test_command){.argv = argv, .env = TEST_LIST(NO_GPU)});
    ck_assert_msg(output.status == status, "status %d: %s", output.status, output.err);
    ck_assert_msg(!strstr(output.err, "Sanitizer"), "%.4000s", output.err);
    for (; *words; words++)
        ASSERT_CONTAINS(output.err, *words);
    test_output_free(&output);
}

static void assert_serves_and_stops(test_daemon *daemon) {
    akin_client *client = test_daemon_connect(daemon);
    test_add_sequence(client, 3, 2);
    test_search_sequence(client, 0, 3, 2);
    test_daemon_finish(daemon, client);
}

TEST(a_stale_socket_is_taken_over) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    test_daemon_signal(&daemon, SIGKILL);
    ck_assert_int_eq(access(daemon.socket, F_OK), 0);
    test_daemon_stop(&daemon);
    test_daemon_start(&daemon, NULL);
    assert_serves_and_stops(&daemon);
}

TEST(a_live_socket_is_never_taken_over_even_if_its_daemon_is_stuck) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    assert_refuses(AKIND("--backend", "cpu"), 1, TEST_LIST(daemon.socket, "already"));
    kill(daemon.pid, SIGSTOP);
    assert_refuses(AKIND("--backend", "cpu"), 1, TEST_LIST(daemon.socket, "already"));
    kill(daemon.pid, SIGCONT);
    assert_serves_and_stops(&daemon);
}

TEST(a_file_that_is_no_socket_is_left_alone) {
    struct stat about;
    test_write_text(test_path("akin.sock"), "precious");
    assert_refuses(AKIND("--backend", "cpu"), 1, TEST_LIST(test_path("akin.sock"), "not a socket"));
    ck_assert(stat(test_path("akin.sock"), &about) == 0 && about.st_size == 8);
}

TEST(a_path_that_is_too_long_is_refused_rather_than_cut) {
    char path[121] = "";
    memset(path, 'x', sizeof path - 1);
    memcpy(path, test_path(""), strlen(test_path("")));
    assert_refuses(AKIND("--backend", "cpu", "--socket", path), 1, TEST_LIST("107", "120"));
    path[107] = 0;
    ck_assert_int_ne(access(path, F_OK), 0);
}

TEST(a_signal_stops_it_cleanly_whatever_clients_are_doing, .loops = 2) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    akin_matrix rows = test_sequence(0, 1000, 64);
    akin_write *write = NULL;
    akin_ticket tickets[8];
    akin_error err;
    test_add_sequence(client, 1000, 64);
    ASSERT_OK(akin_write_begin(client, "sequence", NULL, &write, &err));
    ASSERT_OK(akin_write_append(write, &rows, &err));
    for (size_t i = 0; i < AKIN_COUNT(tickets); i++)
        ASSERT_OK(akin_search_send(client, "sequence", &rows, NULL, &tickets[i], &err));

    ck_assert_msg(test_daemon_signal(&daemon, _i ? SIGINT : SIGTERM) == 0, "%.4000s",
                  test_daemon_log(&daemon));
    ck_assert_int_ne(access(daemon.socket, F_OK), 0);
    for (size_t i = 0; i < AKIN_COUNT(tickets); i++) {
        akin_hits *hits = NULL;
        akin_status status = akin_search_receive(client, tickets[i], &hits, &err);
        ck_assert(status == AKIN_OK ? test_found_themselves(hits, 0, 1000, 10)
                                    : status == AKIN_UNAVAILABLE);
    }
    test_sequence_free(&rows);
    akin_close(client);
    test_daemon_stop(&daemon);
}

/* Returns whether `status` has a reason for running on the CPU. */
static bool fell_back(const test_daemon *daemon) {
    akin_client *client = test_daemon_connect(daemon);
    akin_value *status = NULL;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    ck_assert_str_eq(akin_value_text(akin_value_get(status, "backend")), "cpu");
    bool explained = *akin_value_text(akin_value_get(status, "fallback")) != 0;
    akin_value_free(status);
    akin_close(client);
    return explained;
}

TEST(with_no_arguments_it_runs_from_the_xdg_folders, .loops = 2) {
    char runtime[PATH_MAX], data[PATH_MAX], config[PATH_MAX];
    bool configured = _i == 1;
    snprintf(runtime, sizeof runtime, "XDG_RUNTIME_DIR=%s", test_path("run"));
    snprintf(data, sizeof data, "XDG_DATA_HOME=%s", test_path("share"));
    snprintf(config, sizeof config, "XDG_CONFIG_HOME=%s", test_path("config"));
    ck_assert(mkdir(test_path("run"), 0700) == 0 && mkdir(test_path("config"), 0700) == 0);
    ck_assert_int_eq(mkdir(test_path("config/akin"), 0700), 0);
    test_write_text(test_path("config/akin/akind.conf"),
                    configured ? "[daemon]\nbackend = cpu\n" : "");

    test_daemon daemon;
    test_command command = {.argv = TEST_LIST(test_build_path("akind")),
                            .env = TEST_LIST(runtime, data, config, "AKIN_SOCKET", NO_GPU)};
    ck_assert_msg(test_daemon_launch(&daemon, test_path("run/akin/akin.sock"), command), "%s",
                  test_daemon_log(&daemon));
    ck_assert(fell_back(&daemon) == !configured);
    ASSERT_CONTAINS(test_daemon_log(&daemon), daemon.socket);
    assert_serves_and_stops(&daemon);
}

TEST(the_command_line_overrides_the_file) {
    test_daemon daemon;
    test_write_text(test_path("akind.conf"), "[daemon]\nbackend = cuda\n");
    test_daemon_start(&daemon, TEST_LIST("--config", test_path("akind.conf")));
    ck_assert(!fell_back(&daemon));
    assert_serves_and_stops(&daemon);
}

TEST(a_bad_config_is_named_with_its_line) {
    static const struct {
        const char *text, *words;
    } configs[] = {
        {"# A comment.\n[daemon]\nbakend = cpu\n", "bakend"},
        {"[daemon]\n\nbackend = abacus\n", "abacus"},
        {"\n\n[access]\rread_only = *\r", "CR alone"},
        {"\n[demon]\nbackend = cpu\n", "demon"},
        {"[daemon]\nbackend = cpu\nnonsense\n", "akind.conf"},
    };
    for (size_t i = 0; i < AKIN_COUNT(configs); i++) {
        test_write_text(test_path("akind.conf"), configs[i].text);
        assert_refuses(AKIND("--config", test_path("akind.conf")), 1,
                       TEST_LIST("akind.conf, line 3", configs[i].words));
    }
    assert_refuses(AKIND("--config", test_path("absent.conf")), 1, TEST_LIST("absent.conf"));
    ck_assert_int_ne(access(test_path("akin.sock"), F_OK), 0);
}

TEST(wrong_usage_exits_with_2) {
    assert_refuses(AKIND("--frobnicate"), 2, TEST_LIST("frobnicate", "--help"));
    assert_refuses(AKIND("stray"), 2, TEST_LIST("stray"));
    assert_refuses(AKIND("--backend"), 2, TEST_LIST("backend"));
    assert_refuses(AKIND("--backend", "abacus"), 2, TEST_LIST("abacus"));
    assert_refuses(AKIND("--set", "no-equals-sign"), 2, TEST_LIST("no-equals-sign"));

    test_output help = test_run((test_command){.argv = AKIND("--help")});
    ck_assert_int_eq(help.status, 0);
    ASSERT_CONTAINS(help.out, "--set");
    test_output_free(&help);
}

TEST(without_a_gpu_cuda_refuses_and_auto_falls_back) {
    assert_refuses(AKIND("--backend", "cuda"), 1, TEST_LIST("CUDA"));
    ck_assert_int_ne(access(test_path("akin.sock"), F_OK), 0);

    test_daemon daemon;
    test_command command = {.argv = AKIND("--backend", "auto"), .env = TEST_LIST(NO_GPU)};
    ck_assert_msg(test_daemon_launch(&daemon, test_path("akin.sock"), command), "%s",
                  test_daemon_log(&daemon));
    ck_assert(fell_back(&daemon));
    ASSERT_CONTAINS(test_daemon_log(&daemon), "CUDA");
    assert_serves_and_stops(&daemon);
}

TEST(a_hang_up_changes_nothing) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    kill(daemon.pid, SIGHUP);
    assert_serves_and_stops(&daemon);
}

TEST(a_path_that_wants_expanding_is_refused) {
    assert_refuses(AKIND("--socket", "~/akin.sock"), 2, TEST_LIST("not expanded"));
    assert_refuses(AKIND("--data-dir", "$HOME/akin"), 2, TEST_LIST("not expanded"));
}

TEST(status_stops_waiting_for_a_daemon_that_does_not_answer) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    kill(daemon.pid, SIGSTOP);
    assert_refuses(
        TEST_LIST(test_build_path("akin"), "--socket", daemon.socket, "status", "--wait", "0.1"), 1,
        TEST_LIST("does not answer"));
    kill(daemon.pid, SIGCONT);
    assert_serves_and_stops(&daemon);
}

/* Every row ties, so this search would take one thread many minutes. */
TEST(a_search_that_outlasts_the_stop_is_told_why_it_ends) {
    enum { COUNT = 300000 };
    static const float zeros[COUNT];
    akin_error err;
    akin_ticket ticket;
    akin_hits *hits;
    test_daemon daemon;
    test_daemon_start(&daemon, TEST_LIST("--set", "cpu.threads=1"));
    akin_client *client = test_daemon_connect(&daemon);
    small_add(client, "c", AKIN_DOT, AKIN_F32, COUNT, 1, zeros);
    ASSERT_OK(akin_search_send(client, "c", &(akin_matrix){AKIN_F32, COUNT, 1, zeros}, NULL,
                               &ticket, &err));
    /* Once this is answered, the search has been read. */
    small_status(client, "search", "queries");
    kill(daemon.pid, SIGTERM);
    ASSERT_FAILS(akin_search_receive(client, ticket, &hits, &err), AKIN_UNAVAILABLE, "is stopping");
    ck_assert(err.retryable);
    test_daemon_finish(&daemon, client);
}
