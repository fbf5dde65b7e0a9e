/* Commits that were acknowledged and then lost from the files, and what must not pass for that.
 * A collection gets one row with each commit, so its rows say which commits it has. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static test_daemon server;

static void start(void) {
    test_daemon_start(&server, NULL);
    setenv("AKIN_SOCKET", server.socket, true);
}

static void stop(void) {
    ck_assert_int_eq(test_daemon_stop(&server), 0);
}

static void crash(void) {
    test_daemon_signal(&server, SIGKILL);
    test_daemon_stop(&server);
}

static void commit_to(const char *name, int count) {
    akin_client *client = test_daemon_connect(&server);
    for (int i = 0; i < count; i++)
        small_add(client, name, AKIN_L2, AKIN_F32, 1, 1, FLOATS(1));
    akin_close(client);
}

static void commit(int count) {
    commit_to("c", count);
}

static void expect_commits_in(const char *name, int count) {
    char script[128];
    snprintf(script, sizeof script,
             "test \"$(akin export %s - | tr -dc '0-9,\\n' | cut -d, -f1)\" = \"$(seq 0 %d)\"",
             name, count - 1);
    RUN(script);
    ASSERT_MENTIONS("akin status --json", "\"unserved\": []");
}

static void expect_commits(int count) {
    expect_commits_in("c", count);
}

/* Leaves 20 commits, of which the log has the last 12. The folder "at-N" is a copy after N. */
static void crash_after_20_commits(void) {
    start();
    commit(1);
    RUN("cp -r data at-1");
    commit(3);
    RUN("cp -r data at-4");
    commit(4);
    stop();
    start();
    commit(6);
    RUN("cp -r data at-14");
    commit(6);
    crash();
    RUN("cp -r data at-20");
}

/* The log has a header of 32 bytes, and then two frames of 65560 for each of these commits. */
#define FLIP(offset) "printf '\\377' | dd of=data/c.akin-wal bs=1 conv=notrunc seek=$((" offset "))"

static const struct {
    const char *script;
    int kept;
} harms[] = {
    {FLIP("1"), 8},
    {FLIP("32 + 1000"), 8},
    {FLIP("32 + 2 * 65560 * 11 + 1000"), 19},
    {"truncate -s $((32 + 2 * 65560 * 2 + 70000)) data/c.akin-wal", 10},
    {"truncate -s 0 data/c.akin-wal", 8},
    {"rm data/c.akin-wal", 8},
    {"cp at-14/c.akin-wal data", 14},
    {"cp at-4/c.akin-wal data", 8},
    {"cp at-4/c.akin at-4/c.akin-wal data", 4},
    {"cp at-1/c.akin data", 1},
    {"cp at-1/c.akin data && rm data/c.akin-wal", 1},
    {"rm data/c.akin", 0},
    {"rm data/c.akin data/c.akin-wal", 0},
};

/* The scripts that follow have $name for the collection that this harm befalls. */
static const char *select_harm(size_t harm) {
    static char name[16];
    snprintf(name, sizeof name, "c%zu", harm);
    setenv("name", name, true);
    return name;
}

static void expect_refusal(const char *script, size_t harm) {
    char words[64];
    snprintf(words, sizeof words, " %d of its 20 commits", 20 - harms[harm].kept);
    select_harm(harm);
    ASSERT_COMPLAINS(script, 1, words);
}

TEST(lost_commits_are_counted_and_not_served_until_accepted) {
    crash_after_20_commits();
    for (size_t i = 0; i < AKIN_COUNT(harms); i++) {
        select_harm(i);
        RUN("mkdir -p harmed && cp at-20/c.* data");
        RUN(harms[i].script);
        RUN("for file in data/c.*; do mv $file harmed/$name.${file#*.}; done");
    }
    RUN("cp harmed/* data");
    start();
    ASSERT_CONTAINS(test_daemon_log(&server), "1 of its 20 commits is missing");
    ASSERT_MENTIONS("akin status --json", "\"code\": \"damaged\"");
    for (size_t i = 0; i < AKIN_COUNT(harms); i++)
        expect_refusal(i % 2 ? "akin drop $name" : "echo '[1]' | akin add $name -", i);
    stop();
    RUN("diff -r -x '*.count' -x lock data harmed");
    start();
    for (size_t i = 0; i < AKIN_COUNT(harms); i++) {
        char outcome[96];
        snprintf(outcome, sizeof outcome,
                 "{\"name\": \"c%zu\", \"lost_commits\": %d, \"served\": %s}\n", i,
                 20 - harms[i].kept, harms[i].kept ? "true" : "false");
        expect_refusal("akin count $name", i);
        ASSERT_PRINTS("$(akin count $name 2>&1 | sed -n 's/.*`\\(.*\\)`$/\\1/p') --json", outcome);
        commit_to(select_harm(i), 2);
    }
    crash();
    start();
    for (size_t i = 0; i < AKIN_COUNT(harms); i++)
        expect_commits_in(select_harm(i), harms[i].kept + 2);
    stop();
}

TEST(the_right_files_mend_the_loss, .loops = 2) {
    crash_after_20_commits();
    RUN(_i ? "rm data/c.akin data/c.akin-wal" : FLIP("5000"));
    start();
    ASSERT_COMPLAINS("akin count c", 1, "of its 20 commits are missing");
    RUN("cp at-20/c.akin at-20/c.akin-wal data");
    if (_i) {
        ASSERT_MENTIONS("akin accept-loss c --json", "\"lost_commits\": 0");
    } else {
        stop();
        start();
    }
    expect_commits(20);
    stop();
}

TEST(a_discarded_log_does_not_pass_for_a_later_one) {
    crash_after_20_commits();
    RUN("rm data/c.akin-wal");
    start();
    RUN("akin accept-loss c");
    commit(3);
    stop();
    RUN("cp at-20/c.akin-wal data");
    start();
    ASSERT_COMPLAINS("akin count c", 1, "do not match");
    ASSERT_MENTIONS("akin accept-loss c --json", "\"lost_commits\": 0");
    expect_commits(11);
    stop();
}

TEST(only_a_writer_accepts_a_loss_and_only_of_what_can_be_read) {
    crash_after_20_commits();
    RUN("rm data/c.akin-wal && echo garbage >data/bad.akin");
    setenv("AKIN_SOCKET", test_path("akin.sock"), true);
    test_daemon_start(&server, TEST_LIST("--set", "access.read_only=*"));
    ASSERT_COMPLAINS("akin accept-loss c", 1, "only read");
    stop();
    start();
    ASSERT_COMPLAINS("akin accept-loss bad", 1, "bad.akin is damaged");
    ASSERT_PRINTS("cat data/bad.akin", "garbage\n");
    ASSERT_COMPLAINS("akin accept-loss unknown", 1, "no collection named");
    ASSERT_COMPLAINS("akin accept-loss c && akin accept-loss c", 1, "no loss to accept");
    stop();
}

/* A power loss may leave any of these, since the count is not synced. */
static const char *const stale_counts[] = {
    "cp at-4/c.count data",
    "rm data/c.count",
    "truncate -s 0 data/c.count",
    "truncate -s 9 data/c.count",
    "printf '\\177' | dd of=data/c.count bs=1 seek=1 conv=notrunc",
};

TEST(a_stale_count_is_no_alarm_and_is_brought_up_to_date) {
    crash_after_20_commits();
    for (size_t i = 0; i < AKIN_COUNT(stale_counts); i++) {
        RUN("cp at-20/* data");
        RUN(stale_counts[i]);
        start();
        expect_commits(20);
        crash();
    }
    RUN("cp at-14/c.akin at-14/c.akin-wal data");
    start();
    ASSERT_COMPLAINS("akin count c", 1, "6 of its 20 commits");
    stop();
}

TEST(a_restored_backup_is_no_alarm_and_is_counted_afresh) {
    start();
    commit(5);
    RUN("akin backup copy");
    commit(20);
    crash();
    RUN("mv data/c.akin data/c.akin-wal . && cp copy/c.akin data");
    start();
    expect_commits(5);
    commit(3);
    crash();
    RUN("mv data/c.akin-wal log");
    start();
    ASSERT_COMPLAINS("akin count c", 1, "3 of its 4 commits");
    stop();
    RUN("mv log data/c.akin-wal");
    start();
    expect_commits(8);
    stop();
}

TEST(a_name_that_was_freed_is_no_alarm, .loops = 4) {
    enum { DROPPED, MOVED_WHILE_STOPPED, DAMAGED_AND_MOVED, DAMAGED_AND_MOVED_WHILE_STOPPED };
    start();
    commit(10);
    if (_i == DROPPED)
        ASSERT_PRINTS("akin drop c && ls data", "lock\n");
    if (_i >= DAMAGED_AND_MOVED) {
        crash();
        RUN(FLIP("5000"));
        start();
    }
    bool stops = _i == MOVED_WHILE_STOPPED || _i == DAMAGED_AND_MOVED_WHILE_STOPPED;
    if (stops)
        stop();
    RUN("rm -f data/c.akin data/c.akin-wal");
    if (stops)
        start();
    commit(2);
    crash();
    start();
    expect_commits(2);
    stop();
}

/* A folder in the place of the old log ends the drop where a crash might: after the file has gone.
 */
TEST(a_drop_that_was_cut_short_is_finished_at_the_start) {
    start();
    commit(10);
    RUN("cp data/c.akin-wal log && mkdir data/c.akin-wal.old && ! akin drop c");
    crash();
    RUN("rmdir data/c.akin-wal.old && cp log data/c.akin-wal && test -f data/c.count");
    start();
    ASSERT_MENTIONS("akin status --json", "\"unserved\": []");
    ASSERT_PRINTS("ls data", "lock\n");
    stop();
}

TEST(an_earlier_releases_collection_and_model_are_counted_too) {
    setenv("STORED", test_source_path("tests/stored"), true);
    RUN("mkdir data && cp \"$STORED\"/format-[12]/*.akin* data");
    start();
    RUN("for id in 7 8; do echo '{\"id\": '$id', \"vector\": [1, 1]}' | akin add numbered - || "
        "exit;"
        " done");
    crash();
    RUN("rm data/numbered.akin-wal data/model@blend.akin");
    start();
    ASSERT_COMPLAINS("akin count numbered", 1, "2 of its 3 commits are missing");
    RUN("akin accept-loss numbered &&"
        " akin export numbered - | cmp - \"$STORED/format-1/numbered.jsonl\"");
    ASSERT_COMPLAINS("echo '[1, 2, 8]' | akin fuse blend - --into out", 1,
                     "`akin accept-loss model@blend`");
    ASSERT_MENTIONS("akin accept-loss model@blend && akin status --json", "\"unserved\": []");
    stop();
}
