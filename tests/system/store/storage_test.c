/* The data folder: its lock, its damaged files, and the files of earlier versions. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"
#include "tests/support/shell.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static test_daemon server;

/* Leaves the files of "good" and "bad", and rows.jsonl with the rows of each. */
static void store_two_collections(void) {
    shell_start_daemon(&server, NULL);
    RUN("seq 3000 | sed 's/.*/{\"id\": \"r&\", \"vector\": [&, 1], \"text\": \"row number &.\"}/' "
        ">rows.jsonl"
        " && akin add good rows.jsonl && akin add bad rows.jsonl");
    test_daemon_finish(&server, NULL);
}

#define POKE(offset, bytes) \
    "printf '" bytes "' | dd of=data/bad.akin bs=1 conv=notrunc seek=" offset

static const char *const harms[][2] = {
    {POKE("$(grep -abo 'row number 77[.]' data/bad.akin | cut -d: -f1 | tail -1)", "R"),
     "row 76 fails its checksum"},
    {POKE("$(grep -abo cosinef32 data/bad.akin | cut -d: -f1)", "cosinef16"),
     "header fails its checksum"},
    {POKE("60", "\\0\\0\\0\\4"), "newer format 4"},
    {POKE("68", "nope"), "not a file of akin's"},
    {POKE("0", "garbage"), "is damaged"},
    {"truncate -s -65536 data/bad.akin", "is damaged"},
    {"truncate -s 0 data/bad.akin", "it is empty"},
};

TEST(a_damaged_or_newer_file_is_named_and_left_alone, .loops = AKIN_COUNT(harms)) {
    store_two_collections();
    RUN(harms[_i][0]);
    RUN("cp data/bad.akin before");
    shell_start_daemon(&server, NULL);
    ASSERT_CONTAINS(test_daemon_log(&server), harms[_i][1]);
    ASSERT_MENTIONS("akin status", harms[_i][1]);
    ASSERT_MENTIONS("akin status --json", "\"unserved\": [{\"name\": \"bad\"");
    static const char *const refused[] = {"akin count bad", "akin add bad rows.jsonl",
                                          "akin create bad --dim 2", "akin drop bad",
                                          "akin backup copy"};
    for (size_t i = 0; i < AKIN_COUNT(refused); i++)
        ASSERT_COMPLAINS(refused[i], 1, harms[_i][1]);
    RUN("akin export good - | cmp - rows.jsonl && test -f copy/good.akin");
    test_daemon_finish(&server, NULL);
    ASSERT_PRINTS("cmp data/bad.akin before && ls data",
                  "bad.akin\nbad.count\ngood.akin\ngood.count\nlock\n");
}

TEST(a_damaged_files_name_is_free_once_it_has_been_moved_away) {
    store_two_collections();
    RUN("echo x >data/bad.akin");
    shell_start_daemon(&server, NULL);
    ASSERT_PRINTS("mv data/bad.akin . && akin add bad rows.jsonl && akin count bad", "3000\n");
    ASSERT_MENTIONS("akin status --json", "\"unserved\": []");
    test_daemon_finish(&server, NULL);
}

static void crash_after_a_backup(void) {
    store_two_collections();
    shell_start_daemon(&server, NULL);
    RUN("akin backup copy && akin delete bad r1 r2");
    test_daemon_signal(&server, SIGKILL);
    test_daemon_stop(&server);
}

TEST(a_backup_never_takes_on_the_log_that_it_finds) {
    crash_after_a_backup();
    RUN("cp copy/bad.akin data");
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin count bad", 1, "move the log away");
    ASSERT_COMPLAINS("mv data/bad.akin . && akin create bad --dim 1", 1, "move the log away");
    test_daemon_finish(&server, NULL);
    RUN("mv bad.akin data && rm data/bad.akin-wal");
    shell_start_daemon(&server, NULL);
    RUN("akin export bad - | cmp - rows.jsonl");
    test_daemon_finish(&server, NULL);
}

TEST(pages_of_different_moments_are_not_served) {
    store_two_collections();
    for (int round = 0; round < 2; round++) {
        RUN("cp data/bad.akin earlier");
        shell_start_daemon(&server, NULL);
        RUN(round ? "echo '{\"id\": \"r1\", \"vector\": [9, 9]}' | akin add bad -"
                  : "echo '{\"id\": \"r1\", \"vector\": [8, 8]}' | akin add bad -");
        test_daemon_finish(&server, NULL);
    }
    RUN("dd if=earlier of=data/bad.akin bs=4k skip=1 seek=1 count=1 conv=notrunc");
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin count bad", 1, "not all of one moment");
    test_daemon_finish(&server, NULL);
}

TEST(a_write_to_a_file_that_has_gone_is_refused, .loops = 2) {
    store_two_collections();
    shell_start_daemon(&server, NULL);
    RUN(_i ? "akin delete bad r1 && rm data/bad.akin-wal"
           : "akin delete bad r1 && mv data/bad.akin .");
    ASSERT_COMPLAINS("akin delete bad r2", 1, "moved or removed");
    ASSERT_PRINTS("akin backup copy && akin count bad", "2999\n");
    test_daemon_finish(&server, NULL);
}

TEST(an_unfinished_backup_does_not_pass_for_whole) {
    store_two_collections();
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin backup copy good unknown", 1, "unknown");
    test_daemon_finish(&server, NULL);
    ASSERT_COMPLAINS("akind --config /dev/null --backend cpu --data-dir copy", 1,
                     "may lack collections");
}

TEST(a_log_whose_file_has_gone_is_kept) {
    crash_after_a_backup();
    RUN("mv data/bad.akin . && cp data/bad.akin-wal log");
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akin create bad --dim 1", 1, "its .akin file is gone");
    ASSERT_PRINTS("cmp log data/bad.akin-wal && rm data/bad.akin-wal && akin create bad --dim 1 && "
                  "akin count bad",
                  "0\n");
    test_daemon_finish(&server, NULL);
}

TEST(what_filled_the_memory_limit_loads_again) {
    for (int round = 0; round < 2; round++) {
        shell_start_daemon(&server, TEST_LIST("--set", "memory.attributes=2208KiB"));
        if (round == 0)
            RUN("yes \"{\\\"vector\\\": [1], \\\"t\\\": \\\"$(seq -s, 130)\\\"}\" | head -100 "
                ">rows.jsonl;"
                "while akin add c rows.jsonl; do :; done; akin count c >count");
        RUN("akin count c | cmp - count && test $(cat count) -gt 4000");
        test_daemon_finish(&server, NULL);
    }
}

TEST(a_changed_byte_is_noticed_or_does_no_harm) {
    enum { COPIES = 150 };
    test_random random = {3};
    size_t size;
    store_two_collections();
    int original = open(test_path("data/bad.akin"), O_RDONLY | O_CLOEXEC);
    char *bytes = test_read_all(original, &size), name[32];
    close(original);
    for (int i = 0; i < COPIES; i++) {
        /* Two in three hit the start of a page, where SQLite keeps its own bookkeeping. */
        size_t at = random_below(&random, size), bit = 1u << random_below(&random, 8);
        at = i % 3 ? at / 4096 * 4096 + at % (i % 3 == 1 ? 12 : 120) : at;
        bytes[at] ^= (char)bit;
        snprintf(name, sizeof name, "data/copy%d.akin", i);
        test_write_file(test_path(name), bytes, size);
        bytes[at] ^= (char)bit;
    }
    free(bytes);
    shell_start_daemon(&server, NULL);
    RUN("for name in $(akin list --json 2>refused | cut -d'\"' -f4); do"
        " akin export $name - | cmp - rows.jsonl || exit; done; test $(wc -l <refused) -gt 30");
    test_daemon_finish(&server, NULL);
}

TEST(a_second_daemon_keeps_out_of_the_folder) {
    shell_start_daemon(&server, NULL);
    ASSERT_COMPLAINS("akind --config /dev/null --backend cpu --socket other.sock --data-dir data",
                     1, "another daemon");
    ASSERT_COMPLAINS("akin backup data", 1, "another daemon");
    RUN("test ! -e other.sock && akin create c --dim 1");
    test_daemon_finish(&server, NULL);
}

TEST(a_name_cannot_reach_outside_the_folder) {
    shell_start_daemon(&server, NULL);
    RUN("for name in ../x /tmp/x a/b .. . .x 'a b' ''; do"
        " akin create --dim 1 \"$name\" 2>&1 | grep -q 'cannot name' || exit; done");
    ASSERT_COMPLAINS("akin backup copy ../x", 1, "cannot name");
    test_daemon_finish(&server, NULL);
    ASSERT_PRINTS("find . -type f | sort", "./copy/lock\n./copy/unfinished-backup\n./data/lock\n");
}

TEST(an_ephemeral_collection_never_touches_the_disk) {
    shell_start_daemon(&server, NULL);
    ASSERT_PRINTS(
        "echo '{\"vector\": [1]}' | akin add gone - --ephemeral && akin create kept --dim 3"
        " && ls data | grep -v wal",
        "kept.akin\nkept.count\nlock\n");
    test_daemon_finish(&server, NULL);
    shell_start_daemon(&server, NULL);
    ASSERT_PRINTS("akin list --json | cut -d, -f1-3",
                  "{\"name\": \"kept\", \"rows\": 0, \"dim\": 3\n");
    test_daemon_finish(&server, NULL);
}

TEST(a_restart_keeps_every_bit) {
    shell_start_daemon(&server, NULL);
    RUN("for type in f32 f16 bf16 f8; do echo '[1, -1e-60, -0, 0.1, -1e-7]' | akin add $type - "
        "--type $type"
        " && akin export $type - || exit; done >before");
    test_daemon_finish(&server, NULL);
    shell_start_daemon(&server, NULL);
    RUN("for type in f32 f16 bf16 f8; do akin export $type -; done | cmp - before");
    test_daemon_finish(&server, NULL);
}

TEST(a_backup_is_a_data_folder) {
    store_two_collections();
    shell_start_daemon(&server, NULL);
    RUN("printf '[1]\\n[2]\\n' | akin add numbered - --format jsonl --type bf16 --metric l2 &&"
        " akin delete numbered 1 && akin create empty --dim 9 --host-rows &&"
        " akin list --json | cut -d, -f1-8 >list &&"
        " akin create scratch --dim 1 --ephemeral");
    ASSERT_COMPLAINS("akin backup copy", 0, "Left out scratch");
    ASSERT_COMPLAINS("akin backup copy", 1, "holds collections already");
    test_daemon_finish(&server, NULL);
    RUN("rm -r data && mv copy data");
    shell_start_daemon(&server, NULL);
    RUN("akin list --json | cut -d, -f1-8 | cmp - list && akin export good - | cmp - rows.jsonl");
    ASSERT_MENTIONS("akin info empty --json", "\"host_rows\": true");
    ASSERT_MENTIONS("echo '{\"vector\": [3]}' | akin add numbered - --json", "\"first_id\": 2");
    test_daemon_finish(&server, NULL);
}

/* Every release must open these. Add a folder for each new format, and never change one. */
TEST(the_files_of_format_1_open_whole) {
    setenv("STORED", test_source_path("tests/stored/format-1"), true);
    RUN("mkdir data && cp \"$STORED\"/*.akin* data");
    for (int round = 0; round < 2; round++) {
        shell_start_daemon(&server, NULL);
        RUN("akin export named - | cmp - \"$STORED/named.jsonl\"");
        RUN("akin export backed-up - | cmp - \"$STORED/named.jsonl\"");
        RUN("akin export numbered - | cmp - \"$STORED/numbered.jsonl\"");
        ASSERT_MENTIONS("akin info named --json",
                        "\"dim\": 3, \"metric\": \"cosine\", \"type\": \"f16\"");
        ASSERT_MENTIONS("akin info numbered --json", "\"metric\": \"l2\", \"type\": \"f32\"");
        ASSERT_MENTIONS("akin info numbered --json", "\"next_id\": 4");
        ASSERT_MENTIONS("akin search named --vector 0,0,2 -k 1 --no-attributes --json",
                        "{\"id\": \"007\", \"score\": 1}");
        RUN("echo '{\"id\": \"new\", \"vector\": [1, 1, 1]}' | akin add named - && akin delete "
            "named new");
        test_daemon_finish(&server, NULL);
    }
}

TEST(the_files_of_format_2_open_whole) {
    setenv("STORED", test_source_path("tests/stored/format-2"), true);
    RUN("mkdir data && cp \"$STORED\"/*.akin data");
    for (int round = 0; round < 2; round++) {
        shell_start_daemon(&server, NULL);
        RUN("akin export clips - | cmp - \"$STORED/clips.jsonl\"");
        ASSERT_MENTIONS("akin search clips --vector text=2,0,0 --vector place=197 -k 3 --json",
                        "[{\"id\": \"beach\", \"score\": -3, \"attributes\": {\"n\": 1}}]");
        ASSERT_MENTIONS("akin search clips --vector text=2,0,0 -k 1 --json",
                        "[{\"id\": \"street\", \"score\": 2}]");
        ASSERT_PRINTS("echo '[1, 2, 8]' | akin fuse blend - --into out && akin get out 0",
                      "0  [3, 7]\n");
        RUN("akin drop out && rm -rf copy && akin backup copy");
        test_daemon_finish(&server, NULL);
        RUN("rm -r data && mv copy data");
    }
}

/* The log replaces one row of a run, and deletes another. */
TEST(the_files_of_format_3_open_whole) {
    setenv("STORED", test_source_path("tests/stored/format-3"), true);
    RUN("mkdir data && cp \"$STORED\"/*.akin* \"$STORED\"/*.count data");
    shell_start_daemon(&server, NULL);
    RUN("for name in clips numbered; do"
        " akin export $name - | cmp - \"$STORED/$name.jsonl\" || exit; done");
    test_daemon_finish(&server, NULL);
}

/* Earlier releases took 8 bytes less for a row. */
TEST(a_store_that_an_earlier_release_filled_still_loads) {
    enum { ROWS = 1 << 19 };
    char limit[64];
    shell_start_daemon(&server, TEST_LIST("--set", "memory.scratch=16MiB"));
    RUN("head -c 524288 /dev/zero | akin add c - --format raw --input-type u8 --dim 1");
    long used = atol(RUN("akin status --json | sed 's/.*\"used\": //'")->out);
    test_daemon_finish(&server, NULL);
    snprintf(limit, sizeof limit, "memory.limit=%ld", used - 8L * ROWS);
    test_daemon_start(&server, TEST_LIST("--set", "memory.scratch=16MiB", "--set", limit));
    ASSERT_PRINTS("akin count c", "524288\n");
    ASSERT_COMPLAINS("echo '[1]' | akin add c -", 1, "out of memory");
    test_daemon_finish(&server, NULL);

    /* Loading may exceed the limit by a tenth at most. */
    snprintf(limit, sizeof limit, "memory.limit=%ld", used / 8 * 7);
    test_daemon_start(&server, TEST_LIST("--set", "memory.scratch=16MiB", "--set", limit));
    ASSERT_COMPLAINS("akin count c", 1, "it did not fit");
    test_daemon_finish(&server, NULL);
}
