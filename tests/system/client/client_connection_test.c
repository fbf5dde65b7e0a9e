/* Connections that fail, end, are interrupted or cross a fork. */
#include "tests/support/daemon.h"
#include "tests/support/sequence.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DIM = 1024, LARGE = 20, DEFAULT_K = 10 }; /* That many rows need a shared buffer. */

static akin_status connect_to(const char *path, akin_error *err) {
    akin_connect_options options = AKIN_INIT(akin_connect_options, .socket = path);
    akin_client *client = NULL;
    akin_status status = akin_connect(&options, &client, err);
    akin_close(client);
    return status;
}

TEST(no_daemon_is_explained) {
    const char *path = test_path("akin.sock");
    test_daemon daemon;
    akin_error err;
    ASSERT_FAILS(connect_to(path, &err), AKIN_UNAVAILABLE, "no such socket; start akind");
    ASSERT_CONTAINS(err.message, path);
    ck_assert(err.retryable);

    test_daemon_start(&daemon, NULL);
    test_daemon_signal(&daemon, SIGKILL);
    ASSERT_FAILS(connect_to(daemon.socket, &err), AKIN_UNAVAILABLE, "stale socket");
    ASSERT_CONTAINS(err.message, daemon.socket);
    test_daemon_stop(&daemon);
}

TEST(no_permission_is_explained) {
    enum { NOBODY = 65534 };
    uid_t self = geteuid();
    akin_error err;
    ck_assert_int_eq(mkdir(test_path("closed"), 0), 0);
    if (self == 0 && seteuid(NOBODY) != 0)
        test_skip("root is denied nothing, and cannot become another user here");
    akin_status status = connect_to(test_path("closed/akin.sock"), &err);
    ck_assert(seteuid(self) == 0 && rmdir(test_path("closed")) == 0);
    ASSERT_FAILS(status, AKIN_UNAVAILABLE, "no permission");
    ck_assert(!err.retryable);
}

TEST(the_environment_names_the_socket, .on = ON_CPU) {
    akin_client *client = NULL;
    akin_error err;
    setenv("AKIN_SOCKET", test_socket(), true);
    ASSERT_OK(akin_connect(NULL, &client, &err));
    ck_assert_str_eq(akin_socket_path(client), test_socket());
    akin_close(client);
}

static void freeze(const test_daemon *daemon) {
    ck_assert_int_eq(kill(daemon->pid, SIGSTOP), 0);
    ck_assert_int_eq(waitpid(daemon->pid, NULL, WUNTRACED), daemon->pid);
}

TEST(a_lost_daemon_fails_what_is_open_and_the_next_call_reconnects) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    akin_buffer *buffer = NULL;
    akin_write *write = NULL;
    akin_hits *hits = NULL;
    akin_ticket ticket = 0, ready = 0;
    akin_error err;
    test_add_sequence(client, LARGE, DIM);
    ASSERT_OK(akin_buffer_new(client, sizeof(float) * DIM, &buffer, &err));
    ASSERT_OK(akin_write_begin(client, "sequence", NULL, &write, &err));
    akin_matrix query = test_sequence_in(akin_buffer_data(buffer), 7, 1, DIM);

    freeze(&daemon);
    ASSERT_OK(akin_search_send(client, "sequence", &query, NULL, &ticket, &err));
    test_daemon_signal(&daemon, SIGKILL);
    test_daemon_stop(&daemon);
    ASSERT_OK(akin_poll(client, &ready, &err));
    ck_assert(ready == ticket && akin_fd(client) == -1);
    ASSERT_FAILS(akin_drop(client, "sequence", &err), AKIN_UNAVAILABLE, "no daemon");

    test_daemon_start(&daemon, NULL);
    akin_drop(client, "sequence", NULL); /* The daemon may have kept the collection. */
    test_add_sequence(client, LARGE, DIM);
    ASSERT_FAILS(akin_search_receive(client, ticket, &hits, &err), AKIN_UNAVAILABLE, "lost");
    ck_assert(err.retryable);
    ASSERT_FAILS(akin_write_commit(write, NULL, &err), AKIN_UNAVAILABLE, "begin a new write");
    ASSERT_OK(akin_search(client, "sequence", &query, NULL, &hits, &err));
    ck_assert(test_found_themselves(hits, 7, 1, DEFAULT_K));
    test_daemon_finish(&daemon, client);
}

TEST(a_request_that_never_left_is_retryable_and_raises_no_signal, .loops = 2) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    akin_client *reader = test_daemon_connect(&daemon), *writer = test_daemon_connect(&daemon);
    akin_matrix row = {AKIN_F32, 1, 1, (float[]){1}};
    akin_ticket ticket;
    akin_error err;
    test_daemon_signal(&daemon, _i ? SIGTERM : SIGKILL);
    test_daemon_stop(&daemon);
    signal(SIGPIPE, SIG_DFL);
    ASSERT_FAILS(akin_search_send(reader, "c", &row, NULL, &ticket, &err), AKIN_UNAVAILABLE,
                 _i ? "is stopping" : "lost");
    ck_assert(err.retryable);
    ASSERT_FAILS(akin_add(writer, "c", &row, &test_create_l2, NULL, &err), AKIN_UNAVAILABLE,
                 "no daemon");
    ck_assert(err.retryable);
    akin_close(reader);
    akin_close(writer);
}

static volatile sig_atomic_t interruptions, frozen_pid;

static void interrupt(int signal) {
    (void)signal;
    if (++interruptions % 20 == 0)
        kill(frozen_pid, SIGCONT);
}

/* The daemon is resumed only after 20 signals: first while a receive waits, then while a send
 * does. */
TEST(signals_interrupt_no_call) {
    test_daemon daemon;
    test_daemon_start(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    akin_matrix queries = test_sequence(0, 16, DIM);
    akin_ticket ticket = 0;
    akin_hits *hits = NULL;
    akin_error err;
    test_add_sequence(client, LARGE, DIM);
    frozen_pid = daemon.pid;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    for (int searches = 1; searches <= 100; searches *= 100) {
        freeze(&daemon);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
        for (int i = 0; i < searches; i++)
            ASSERT_OK(akin_search_send(client, "sequence", &queries, NULL, &ticket, &err));
        ASSERT_OK(akin_search_receive(client, ticket, &hits, &err));
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
        ck_assert(test_found_themselves(hits, 0, 16, DEFAULT_K));
    }
    test_sequence_free(&queries);
    test_daemon_finish(&daemon, client);
}

/* Every tenth search is large, and so would collide in a buffer that the parent had kept. */
static bool finds_own_rows(akin_client *client, size_t first) {
    static float values[LARGE * DIM];
    bool found = true;
    for (int i = 0; found && i < 500; i++) {
        akin_matrix queries = test_sequence_in(values, first, i % 10 ? 1 : LARGE, DIM);
        akin_hits *hits = NULL;
        found = akin_search(client, "sequence", &queries, NULL, &hits, NULL) == AKIN_OK &&
                test_found_themselves(hits, first, queries.rows, DEFAULT_K);
    }
    return found;
}

TEST(each_child_of_a_fork_gets_its_own_answers, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    pid_t children[4];
    test_add_sequence(client, LARGE + 4, DIM);
    for (size_t i = 0; i < 4; i++) {
        children[i] = fork();
        if (children[i] == 0) {
            bool found = finds_own_rows(client, i);
            akin_close(client);
            _exit(!found);
        }
    }
    ck_assert(finds_own_rows(client, 4));
    for (size_t i = 0; i < 4; i++)
        ck_assert_int_eq(test_wait(children[i], true), 0);
    test_search_sequence(client, 0, LARGE, DIM);
    akin_close(client);
}

/* One child closes the client at once, and the other uses it first. */
TEST(a_child_leaves_the_parents_work_alone, .on = ON_CPU, .loops = 2) {
    akin_client *client = test_connect();
    akin_buffer *buffer = NULL;
    akin_write *write = NULL;
    akin_hits *hits = NULL;
    akin_ticket ticket = 0;
    akin_error err;
    test_add_sequence(client, LARGE, DIM);
    ASSERT_OK(akin_buffer_new(client, sizeof(float) * DIM, &buffer, &err));
    akin_matrix row = test_sequence_in(akin_buffer_data(buffer), 7, 1, DIM);
    ASSERT_OK(akin_write_begin(client, "sequence", NULL, &write, &err));
    ASSERT_OK(akin_search_send(client, "sequence", &row, NULL, &ticket, &err));

    pid_t child = fork();
    if (child == 0) {
        bool right =
            _i == 0 || (akin_fd(client) == -1 &&
                        akin_search_receive(client, ticket, &hits, NULL) == AKIN_INVALID &&
                        akin_search(client, "sequence", &row, NULL, &hits, NULL) == AKIN_OK &&
                        test_found_themselves(hits, 7, 1, DEFAULT_K) &&
                        akin_write_commit(write, NULL, NULL) == AKIN_UNAVAILABLE);
        akin_close(client);
        _exit(!right);
    }
    ck_assert_int_eq(test_wait(child, true), 0);
    ASSERT_OK(akin_search_receive(client, ticket, &hits, &err));
    ck_assert(test_found_themselves(hits, 7, 1, DEFAULT_K));
    ASSERT_OK(akin_write_append(write, &row, &err));
    ASSERT_OK(akin_write_commit(write, NULL, &err));
    ck_assert_int_eq(test_rows_in(client, "sequence"), LARGE + 1);
    akin_close(client);
}
