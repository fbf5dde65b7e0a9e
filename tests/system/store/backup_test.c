/* Backups that are too large for one part, beside writes and with clients that fail. */
#include "tests/support/daemon.h"
#include "tests/support/shell.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static test_daemon server;

/* Stores 24 MiB of rows, which is many times what the daemon may hold for a client. */
static void start_with_rows(const char *dim) {
    shell_start_daemon(&server, TEST_LIST("--set", "limits.reply_bytes=1MiB"));
    setenv("DIM", dim, true);
    RUN("seq 4000000 | head -c 25165824 >rows.raw &&"
        " akin add c rows.raw --format raw --input-type u8 --type u8 --dim $DIM");
}

static void restore(void) {
    test_daemon_finish(&server, NULL);
    RUN("cp copy/c.akin data && rm -f data/c.akin-wal");
    shell_start_daemon(&server, NULL);
}

static void change_everything(void *parts, uint64_t done, uint64_t total) {
    if (++*(int *)parts > 1)
        return;
    ck_assert_uint_lt(done, total / 4);
    RUN("akin delete c --where '{\"id\": {\"$gte\": 0}}' && tr 1 2 <rows.raw |"
        " akin add c - --format raw --input-type u8 --dim $DIM");
}

TEST(a_backup_has_one_moment_while_its_client_waits_for_writes, .loops = 2) {
    akin_error err;
    int parts = 0;
    start_with_rows(_i ? "16384" : "256");
    RUN("mkdir copy && akin export c before.npy");
    akin_client *client = test_daemon_connect(&server);
    int file = open(test_path("copy/c.akin"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ASSERT_OK(akin_backup(client, "c", 0, file, change_everything, &parts, &err));
    ck_assert_int_gt(parts, 10);
    close(file);
    akin_close(client);
    restore();
    RUN("akin export c after.npy && cmp before.npy after.npy");
    test_daemon_finish(&server, NULL);
}

TEST(a_backup_is_compact_and_private_and_has_no_deleted_data) {
    shell_start_daemon(&server, NULL);
    RUN("text=$(printf %0900000d 0) && for id in $(seq 20); do"
        " echo \"{\\\"id\\\": $id, \\\"vector\\\": [1], \\\"t\\\": \\\"secret$id.$text\\\"}\";"
        " done | akin add c - --ephemeral && akin delete c $(seq 5 20) &&"
        " akin export c before.jsonl");
    ASSERT_PRINTS("akin backup copy c --json", "{\"name\": \"c\", \"rows\": 4}\n");
    ASSERT_PRINTS("grep -aoE 'secret[0-9]+' copy/c.akin | sort | xargs && ls data",
                  "secret1 secret2 secret3 secret4\nlock\n");
    ASSERT_PRINTS("stat -c %a copy/c.akin && test $(stat -c %s copy/c.akin) -lt 4200000", "600\n");
    restore();
    RUN("akin export c - | cmp - before.jsonl");
    test_daemon_finish(&server, NULL);
}

TEST(a_backup_that_finds_no_room_leaves_nothing_behind) {
    start_with_rows("256");
    ASSERT_COMPLAINS("trap '' XFSZ; ulimit -f 2000; akin backup copy", 1,
                     "cannot write the backup of \"c\": File too large");
    ASSERT_PRINTS("ls -A copy", "lock\nunfinished-backup\n");
    RUN("ulimit -c 0; ulimit -f 2000; ! akin backup killed && test ! -e killed/c.akin");
    RUN("akin drop c");
    shell_until("akin status --json | grep -Eq '\"requests\": [0-9]{1,5}, \"requests_limit'");
    test_daemon_finish(&server, NULL);
}
