/* Detecting commits that were acknowledged and then lost from the files, without false alarms. A
 * collection gets one row with each commit, so its rows say which commits it has. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static test_daemon server;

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
    shell_start_daemon(&server, NULL);
    commit(1);
    RUN("cp -r data at-1");
    commit(3);
    RUN("cp -r data at-4");
    commit(4);
    test_daemon_finish(&server, NULL);
    shell_start_daemon(&server, NULL);
    commit(6);
    RUN("cp -r data at-14");
    commit(6);
    crash();
    RUN("cp -r data at-20");
}

/* The log has a header of 32 bytes, and then two frames of 4120 for each of these commits. */
#define FLIP(offset) "printf '\\377' | dd of=data/c.akin-wal bs=1 conv=notrunc seek=$((" offset "))"

static const struct {
    const char *script;
    int kept;
} damages[] = {
    {FLIP("1"), 8},
    {FLIP("32 + 1000"), 8},
    {FLIP("32 + 2 * 4120 * 11 + 1000"), 19},
    {"truncate -s $((32 + 2 * 4120 * 2 + 5000)) data/c.akin-wal", 10},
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

/* Sets $name, for the scripts that follow, to the collection that gets this kind of damage. */
static const char *select_damage(size_t damage) {
    static char name[16];
    snprintf(name, sizeof name, "c%zu", damage);
    setenv("name", name, true);
    return name;
}

static void expect_refusal(const char *script, size_t damage) {
    char words[64];
    snprintf(words, sizeof words, " %d of its 20 commits", 20 - damages[damage].kept);
    select_damage(damage);
    ASSERT_COMPLAINS(script, 1, words);
}

TEST(lost_commits_are_counted_and_not_served_until_accepted) {
    crash_after_20_commits();
    for (size_t i = 0; i < AKIN_COUNT(damages); i++) {
        select_damage(i);
        RUN("mkdir -p harmed && cp at-20/c.* data");
        RUN(damages[i].script);
        RUN("for file in data/c.*; do mv $file harmed/$name.${file#*.}; done");
    }
    RUN("cp harmed/* data");
    shell_start_daemon(&server, NULL);
    ASSERT_CONTAINS(test_daemon_log(&server), "1 of its 20 commits is missing");
    ASSERT_MENTIONS("akin status --json", "\"code\": \"damaged\"");
    for (size_t i = 0; i < AKIN_COUNT(damages); i++)
        expect_refusal(i % 2 ? "akin drop $name" : "echo '[1]' | akin add $name -", i);
    test_daemon_finish(&server, NULL);
    RUN("diff -r -x '*.count' -x lock data harmed");
    shell_start_daemon(&server, NULL);
    for (size_t i = 0; i < AKIN_COUNT(damages); i++) {
        char outcome[96];
        snprintf(outcome, sizeof outcome,
                 "{\"name\": \"c%zu\", \"lost_commits\": %d, \"served\": %s}\n", i,
                 20 - damages[i].kept, damages[i].kept ? "true" : "false");
        expect_refusal("akin count $name", i);
        ASSERT_PRINTS("$(akin count $name 2>&1 | sed -n 's/.*`\\(.*\\)`$/\\1/p') --json", outcome);
        commit_to(select_damage(i), 2);
    }
    crash();
    shell_start_daemon(&server, NULL);
    for (size_t i = 0; i < AKIN_COUNT(damages); i++)
        expect_commits_in(select_damage(i), damages[i].kept + 2);
    test_daemon_finish(&server, NULL);
}

TEST(the_right_files_mend_the_loss, .loops = 2) {
    crash_after_20_commits();
    RUN(_i ? "rm data/c.akin data/c.akin-wal" : FLIP("5000"));
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin count c", 1, "of its 20 commits are missing");
    RUN("cp at-20/c.akin at-20/c.akin-wal data");
    if (_i) {
        ASSERT_MENTIONS("akin accept-loss c --json", "\"lost_commits\": 0");
    } else {
        test_daemon_finish(&server, NULL);
        shell_start_daemon(&server, NULL);
    }
    expect_commits(20);
    test_daemon_finish(&server, NULL);
}

TEST(a_discarded_log_does_not_pass_for_a_later_one) {
    crash_after_20_commits();
    RUN("rm data/c.akin-wal");
    shell_start_daemon(&server, NULL);
    RUN("akin accept-loss c");
    commit(3);
    test_daemon_finish(&server, NULL);
    RUN("cp at-20/c.akin-wal data");
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin count c", 1, "do not match");
    ASSERT_MENTIONS("akin accept-loss c --json", "\"lost_commits\": 0");
    expect_commits(11);
    test_daemon_finish(&server, NULL);
}

TEST(only_a_writer_accepts_a_loss_and_only_of_what_can_be_read) {
    crash_after_20_commits();
    RUN("rm data/c.akin-wal && echo garbage >data/bad.akin");
    setenv("AKIN_SOCKET", test_path("akin.sock"), true);
    test_daemon_start(&server, TEST_LIST("--set", "access.read_only=*"));
    ASSERT_COMPLAINS("akin accept-loss c", 1, "only read");
    test_daemon_finish(&server, NULL);
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin accept-loss bad", 1, "bad.akin is damaged");
    ASSERT_PRINTS("cat data/bad.akin", "garbage\n");
    ASSERT_COMPLAINS("akin accept-loss unknown", 1, "no collection named");
    ASSERT_COMPLAINS("akin accept-loss c && akin accept-loss c", 1, "no loss to accept");
    test_daemon_finish(&server, NULL);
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
        shell_start_daemon(&server, NULL);
        expect_commits(20);
        crash();
    }
    RUN("cp at-14/c.akin at-14/c.akin-wal data");
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin count c", 1, "6 of its 20 commits");
    test_daemon_finish(&server, NULL);
}

TEST(a_restored_backup_is_no_alarm_and_is_counted_afresh) {
    shell_start_daemon(&server, NULL);
    commit(5);
    RUN("akin backup copy");
    commit(20);
    crash();
    RUN("mv data/c.akin data/c.akin-wal . && cp copy/c.akin data");
    shell_start_daemon(&server, NULL);
    expect_commits(5);
    commit(3);
    crash();
    RUN("mv data/c.akin-wal log");
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin count c", 1, "3 of its 4 commits");
    test_daemon_finish(&server, NULL);
    RUN("mv log data/c.akin-wal");
    shell_start_daemon(&server, NULL);
    expect_commits(8);
    test_daemon_finish(&server, NULL);
}

TEST(a_name_that_was_freed_is_no_alarm, .loops = 4) {
    enum { DROPPED, MOVED_WHILE_STOPPED, DAMAGED_AND_MOVED, DAMAGED_AND_MOVED_WHILE_STOPPED };
    shell_start_daemon(&server, NULL);
    commit(10);
    if (_i == DROPPED)
        ASSERT_PRINTS("akin drop c && ls data", "lock\n");
    if (_i >= DAMAGED_AND_MOVED) {
        crash();
        RUN(FLIP("5000"));
        shell_start_daemon(&server, NULL);
    }
    bool stops = _i == MOVED_WHILE_STOPPED || _i == DAMAGED_AND_MOVED_WHILE_STOPPED;
    if (stops)
        test_daemon_finish(&server, NULL);
    RUN("rm -f data/c.akin data/c.akin-wal");
    if (stops)
        shell_start_daemon(&server, NULL);
    commit(2);
    crash();
    shell_start_daemon(&server, NULL);
    expect_commits(2);
    test_daemon_finish(&server, NULL);
}

/* A folder in place of the old log stops the drop where a crash might: after the file is
 * removed. */
TEST(a_drop_that_was_cut_short_is_finished_at_the_start) {
    shell_start_daemon(&server, NULL);
    commit(10);
    RUN("cp data/c.akin-wal log && mkdir data/c.akin-wal.old && ! akin drop c");
    crash();
    RUN("rmdir data/c.akin-wal.old && cp log data/c.akin-wal && test -f data/c.count");
    shell_start_daemon(&server, NULL);
    ASSERT_MENTIONS("akin status --json", "\"unserved\": []");
    ASSERT_PRINTS("ls data", "lock\n");
    test_daemon_finish(&server, NULL);
}

TEST(an_earlier_releases_collection_and_model_are_counted_too) {
    setenv("STORED", test_source_path("tests/stored"), true);
    RUN("mkdir data && cp \"$STORED\"/format-[12]/*.akin* data");
    shell_start_daemon(&server, NULL);
    RUN("for id in 7 8; do echo '{\"id\": '$id', \"vector\": [1, 1]}' | akin add numbered - || "
        "exit;"
        " done");
    crash();
    RUN("rm data/numbered.akin-wal data/model@blend.akin");
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin count numbered", 1, "2 of its 3 commits are missing");
    RUN("akin accept-loss numbered &&"
        " akin export numbered - | cmp - \"$STORED/format-1/numbered.jsonl\"");
    ASSERT_COMPLAINS("echo '[1, 2, 8]' | akin fuse blend - --into out", 1,
                     "`akin accept-loss model@blend`");
    ASSERT_MENTIONS("akin accept-loss model@blend && akin status --json", "\"unserved\": []");
    test_daemon_finish(&server, NULL);
}
