/* A file of an older format is converted when it is loaded, and nothing on the way loses a row. */
#include "daemon/store/disk/file.h"
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/sequence.h"
#include "tests/support/shell.h"

#include <linux/capability.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

enum { ROWS = 20000, DIM = 256 };

static test_daemon server;

#define FORMAT_OF(name) "od -An -tu1 -j63 -N1 data/" name ".akin | tr -d ' '"

/* Writes the collection "sequence" in format 1, from the manual alone. */
static void write_old_file(void) {
    sqlite3 *database;
    sqlite3_stmt *put;
    ck_assert_int_eq(sqlite3_open(test_path("old.akin"), &database), SQLITE_OK);
    static const char schema[] =
        "PRAGMA page_size = 65536; PRAGMA application_id = 1634429294; PRAGMA user_version = 1;"
        "BEGIN; CREATE TABLE collection (dim, metric, type, ids, next_id, next_number, rows,"
        " digest, checksum); CREATE TABLE rows (number INTEGER PRIMARY KEY, id, checksum,"
        " attributes, vector)";
    ck_assert_int_eq(sqlite3_exec(database, schema, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_prepare_v2(database, "INSERT INTO rows VALUES (?1, ?1, ?2, NULL, ?3)", -1, &put, NULL);
    uint64_t digest = 0;
    for (uint64_t row = 0; row < ROWS; row++) {
        float vector[DIM];
        test_sequence_in(vector, row, 1, DIM);
        uint64_t sum = XXH3_64bits_withSeed("", 0, XXH3_64bits_withSeed(&row, sizeof row, row));
        digest ^= sum = XXH3_64bits_withSeed(vector, sizeof vector, sum);
        sqlite3_bind_int64(put, 1, (int64_t)row);
        sqlite3_bind_int64(put, 2, (int64_t)sum);
        sqlite3_bind_blob(put, 3, vector, sizeof vector, SQLITE_STATIC);
        if (sqlite3_step(put) != SQLITE_DONE || sqlite3_reset(put) != SQLITE_OK)
            ck_abort_msg("%s", sqlite3_errmsg(database));
    }
    sqlite3_finalize(put);
    char text[128], sql[256];
    int size = snprintf(text, sizeof text, "%d l2 f32 integer %d %d %d %ld", DIM, ROWS, ROWS, ROWS,
                        (int64_t)digest);
    snprintf(sql, sizeof sql,
             "INSERT INTO collection VALUES (%d, 'l2', 'f32', 'integer', %d, %d, %d, %ld, %ld);"
             "COMMIT; PRAGMA journal_mode = WAL",
             DIM, ROWS, ROWS, ROWS, (int64_t)digest, (int64_t)XXH3_64bits(text, (size_t)size));
    ck_assert_int_eq(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    RUN("mkdir data && cp old.akin data/sequence.akin");
}

static void expect_sequence(int64_t rows) {
    akin_client *client = test_daemon_connect(&server);
    ck_assert_int_eq(test_rows_in(client, "sequence"), rows);
    test_search_sequence(client, ROWS - 10, 10, DIM);
    akin_close(client);
}

TEST(a_kill_during_a_conversion_loses_nothing) {
    write_old_file();
    for (unsigned microseconds = 0; microseconds < 100000; microseconds += 5000 + microseconds) {
        RUN("rm -f data/* && cp old.akin data/sequence.akin");
        pid_t daemon = shell_start(
            "exec akind --config /dev/null --backend cpu --socket other.sock --data-dir data");
        while (access(test_path("data/sequence.count"), F_OK) != 0)
            usleep(100);
        usleep(microseconds);
        kill(daemon, SIGKILL);
        test_wait(daemon, true);
        shell_start_daemon(&server, NULL);
        expect_sequence(ROWS);
        test_daemon_finish(&server, NULL);
        ASSERT_PRINTS(FORMAT_OF("sequence") "; ls data",
                      "3\nlock\nsequence.akin\nsequence.count\n");
    }
}

/* The daemon inherits the limit. */
static void start_with_file_size(rlim_t bytes) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY});
    shell_start_daemon(&server, NULL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
}

static void make_room(void) {
    struct rlimit none = {RLIM_INFINITY, RLIM_INFINITY};
    ck_assert_int_eq(prlimit(server.pid, RLIMIT_FSIZE, &none, NULL), 0);
}

TEST(without_room_for_a_copy_the_old_file_is_served, .loops = 2) {
    write_old_file();
    start_with_file_size(_i ? (rlim_t)ROWS * DIM * sizeof(float) : 8 * AKIN_KIB);
    ASSERT_CONTAINS(test_daemon_log(&server), "takes no writes until its file can be converted");
    ASSERT_COMPLAINS("akin delete sequence 0", 1, "make room");
    expect_sequence(ROWS);
    RUN("cmp old.akin data/sequence.akin && test ! -e data/sequence.akin-new");
    make_room();
    RUN("akin delete sequence 0");
    test_daemon_signal(&server, SIGKILL);
    test_daemon_stop(&server);
    shell_start_daemon(&server, NULL);
    expect_sequence(ROWS - 1);
    test_daemon_finish(&server, NULL);
    ASSERT_PRINTS(FORMAT_OF("sequence"), "3\n");
}

TEST(an_old_log_that_a_full_disk_kept_is_converted_with_its_file) {
    setenv("STORED", test_source_path("tests/stored/format-1"), true);
    RUN("mkdir data && cp \"$STORED\"/numbered.akin* data");
    start_with_file_size(8 * AKIN_KIB);
    RUN("test -s data/numbered.akin-wal");
    ASSERT_COMPLAINS("echo '[1, 2]' | akin add numbered -", 1, "make room");
    make_room();
    RUN("echo '[1, 2]' | akin add numbered - && akin delete numbered 4");
    test_daemon_finish(&server, NULL);
    shell_start_daemon(&server, NULL);
    RUN("akin export numbered - | cmp - \"$STORED/numbered.jsonl\"");
    test_daemon_finish(&server, NULL);
    ASSERT_PRINTS(FORMAT_OF("numbered"), "3\n");
}

/* A folder that may not be read cannot be synced. Root has to give up its powers for that. */
TEST(a_file_that_has_replaced_another_is_not_reported_as_unwritten) {
    akin_error err;
    akin_file *file;
    const akin_file_header header = {1, AKIN_DOT, AKIN_F32, .rows = 0};
    RUN("mkdir data");
    const char *folder = test_path("data");
    ASSERT_OK(akin_file_create(folder, "c", &file, &err));
    ASSERT_OK(akin_file_commit(file, &header, &err));
    ASSERT_OK(akin_file_start_over(&file, &err));
    struct __user_cap_header_struct process = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    ck_assert_int_eq(syscall(SYS_capset, &process, none), 0);
    ck_assert_int_eq(chmod(folder, 0300), 0);
    akin_status status = akin_file_commit(file, &header, &err);
    ck_assert_int_eq(chmod(folder, 0700), 0);
    ASSERT_FAILS(status, AKIN_STORAGE, "may or may not be there");
    akin_file_roll_back(&file);
    akin_file_close(file);
}
