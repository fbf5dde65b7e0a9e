/* A daemon that may open few files has many collections, and never leaves a client waiting. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/raw.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static test_daemon server;

static void start_with_64_descriptors(void) {
    const char *socket = test_path("akin.sock");
    test_command command = {.argv = TEST_LIST("sh", "-c", "ulimit -n 64; exec \"$@\"", "sh",
                                              test_build_path("akind"), "--config", "/dev/null",
                                              "--backend", "cpu", "--socket", socket, "--data-dir",
                                              test_path("data"))};
    ck_assert_msg(test_daemon_launch(&server, socket, command), "%s", test_daemon_log(&server));
    shell_use_socket(server.socket);
}

TEST(there_may_be_more_collections_than_descriptors) {
    enum { WRITERS = 8, EACH = 10, ROUNDS = 3 };
    start_with_64_descriptors();
    pid_t writers[WRITERS];
    for (int writer = 0; writer < WRITERS; writer++) {
        if ((writers[writer] = fork()) != 0)
            continue;
        akin_client *client = test_daemon_connect(&server);
        for (int i = 0; i < ROUNDS * EACH; i++) {
            char name[32];
            snprintf(name, sizeof name, "c%d-%d", writer, i % EACH);
            if (small_try_add(client, name, AKIN_L2, AKIN_F32,
                              (akin_matrix){AKIN_F32, 1, 1, FLOATS(1)}, NULL) != AKIN_OK)
                _exit(1);
        }
        _exit(0);
    }
    for (int writer = 0; writer < WRITERS; writer++)
        ck_assert_int_eq(test_wait(writers[writer], true), 0);
    test_daemon_signal(&server, SIGKILL);
    test_daemon_stop(&server);
    start_with_64_descriptors();
    ASSERT_PRINTS("akin list --json | grep -c '\"rows\": 3,'", "80\n");
    test_daemon_finish(&server, NULL);
}

TEST(a_closed_file_that_has_been_swapped_for_an_older_one_is_not_written) {
    start_with_64_descriptors();
    RUN("add() { echo '{\"vector\": [1]}' | akin add $1 -; };"
        " add c && cp data/c.akin older && add c && for i in 1 2; do add d && add e; done &&"
        " test ! -e data/c.akin-wal && mv data/c.akin newer && cp older data/c.akin");
    ASSERT_COMPLAINS("akin delete c 0", 1, "changed, moved or removed");
    ASSERT_PRINTS(
        "cmp older data/c.akin && mv newer data/c.akin && akin delete c 0 && akin count c", "1\n");
    test_daemon_finish(&server, NULL);
}

/* A descriptor that comes with the start of a frame is held until the frame is whole. */
TEST(descriptors_that_clients_send_leave_room_to_answer_others) {
    enum { CLIENTS = 30 };
    test_raw raws[CLIENTS];
    start_with_64_descriptors();
    akin_client *client = test_daemon_connect(&server);
    for (int i = 0; i < CLIENTS; i++) {
        raws[i] = test_raw_connect(server.socket);
        test_raw_request(&raws[i], "hello");
        ASSERT_ACCEPTED(test_raw_ask(&raws[i]));
    }
    for (int i = 0; i < CLIENTS; i++) {
        test_raw_request(&raws[i], "attach");
        test_raw_send_bytes(&raws[i], test_raw_frame(&raws[i], 1)->bytes, 1, &server.log_fd, 1);
    }
    for (int i = 0; i < 2; i++)
        small_add(client, "c", AKIN_L2, AKIN_F32, 1, 1, FLOATS(1));
    RUN("timeout 20 akin count c 2>&1 | grep -q '^2$\\|may open only 64 files'");
    for (int i = 0; i < CLIENTS; i++)
        test_raw_close(&raws[i]);
    test_daemon_finish(&server, client);
}
