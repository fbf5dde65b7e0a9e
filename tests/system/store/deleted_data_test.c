/* What has been deleted or replaced leaves the data folder. Each version of a row has a serial
 * number, which its id, its attributes and its vector spell out, and the files are searched for
 * those. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROWS = 2000, ROUNDS = 6, MARK_BYTES = 32, LONG_TEXT = 150000 };
enum { ID, TEXT, VECTOR, PARTS, MOST_SERIALS = PARTS * ROWS * (ROUNDS + 1) };

static test_daemon server;
static akin_client *client;
static test_random chance;
static int serials, rows[ROWS][PARTS]; /* The serial numbers that are stored, or 0. */

typedef struct {
    char text[MARK_BYTES + 1];
} mark;

/* A mark has its number twice, because the end of a page may cut one in two. */
static mark mark_of(int serial) {
    mark made;
    unsigned number = (unsigned)serial % 10000000;
    snprintf(made.text, sizeof made.text, "marked-as%07umarked-as%07u", number, number);
    return made;
}

/* Rows of many sizes make SQLite move them between pages, and a few take pages of their own. */
static const char *new_attributes(int row) {
    static char text[LONG_TEXT + 64];
    size_t length = random_below(&chance, random_below(&chance, 300) ? 1500 : LONG_TEXT);
    mark own = mark_of(rows[row][TEXT] = ++serials);
    char *end = text + sprintf(text, "{\"tenth\": %d, \"text\": \"", row % 10);
    for (size_t i = 0; i <= length; i += MARK_BYTES)
        end = mempcpy(end, own.text, MARK_BYTES);
    memcpy(end, "\"}", sizeof "\"}");
    return text;
}

static void change(akin_write *write, int row, size_t how) {
    enum { UPSERT, UPDATE };
    akin_error err;
    if (!rows[row][ID]) {
        rows[row][ID] = ++serials;
        how = UPSERT;
    }
    mark id = mark_of(rows[row][ID]);
    const akin_ids *ids = STRING_IDS(id.text);
    if (how == UPSERT) {
        mark vector = mark_of(rows[row][VECTOR] = ++serials);
        akin_rows one = AKIN_INIT(akin_rows, .vectors = {AKIN_U8, 1, MARK_BYTES, vector.text},
                                  .ids = ids, .attributes = TEXTS(new_attributes(row)));
        ASSERT_OK(akin_write_upsert(write, &one, &err));
    } else if (how == UPDATE) {
        ASSERT_OK(akin_write_update(write, ids, TEXTS(new_attributes(row)), 0, &err));
    } else {
        ASSERT_OK(akin_write_delete(write, ids, &err));
        memset(rows[row], 0, sizeof rows[row]);
    }
}

static void write_and_delete(void) {
    akin_error err;
    RUN("akin create c --dim 32 --type u8");
    for (int round = 0; round <= ROUNDS; round++) {
        akin_write *write;
        ASSERT_OK(akin_write_begin(client, "c", NULL, &write, &err));
        for (int row = 0; row < ROWS; row++)
            if (round == 0 || random_below(&chance, 4) == 0)
                change(write, row, random_below(&chance, 5));
        ASSERT_OK(akin_write_commit(write, NULL, &err));
    }
    ASSERT_OK(akin_delete_where(client, "c", "{\"tenth\": 3}", NULL, &err));
    for (int row = 3; row < ROWS; row += 10)
        memset(rows[row], 0, sizeof rows[row]);
}

/* Counts the serial numbers that are in the files but not stored, or stored but not in the
 * files. */
static size_t count_strays(void) {
    static bool found[MOST_SERIALS + 1];
    memset(found, 0, sizeof found);
    const test_output *all = shell("cat data/*");
    const char *end = all->out + all->out_size;
    for (const char *at = all->out; (at = memmem(at, (size_t)(end - at), "marked-as", 9)); at++) {
        char digits[8] = "";
        memcpy(digits, at + 9, akin_min(7, (size_t)(end - at - 9)));
        if (strspn(digits, "0123456789") == 7 && atoi(digits) <= serials)
            found[atoi(digits)] = true;
    }
    for (int row = 0; row < ROWS; row++)
        for (int part = 0; part < PARTS; part++)
            found[rows[row][part]] ^= true;
    size_t strays = 0;
    for (int serial = 1; serial <= serials; serial++)
        strays += found[serial];
    return strays;
}

static void start(void) {
    shell_start_daemon(&server, NULL);
    client = test_daemon_connect(&server);
}

static void stop(int signal) {
    akin_close(client);
    test_daemon_signal(&server, signal);
    test_daemon_stop(&server);
}

TEST(no_file_keeps_what_was_deleted_or_replaced, .loops = 3) {
    enum { STOPS, GOES_ON, IS_KILLED };
    chance = (test_random){(uint64_t)_i + 1};
    start();
    RUN("echo marked-as0000001 >data/c.akin-wal.old");
    serials = 1;
    write_and_delete();
    if (_i != GOES_ON)
        stop(_i == STOPS ? SIGTERM : SIGKILL);
    if (_i == IS_KILLED)
        start();
    for (int tries = 0; _i == GOES_ON && tries < 200 && count_strays(); tries++)
        usleep(100000);
    ck_assert_uint_eq(count_strays(), 0);
    if (_i == STOPS)
        start();
    RUN("akin export c - >/dev/null && echo marked-as0000001 >data/c.akin-wal.old");
    ASSERT_PRINTS("akin drop c && ls data", "lock\n");
    stop(SIGTERM);
}

TEST(a_rename_that_fails_does_not_put_off_an_erasure) {
    akin_error err;
    start();
    RUN("akin create lost --dim 1 && mv data/lost.akin . &&"
        " echo '{\"id\": 1, \"vector\": [1], \"text\": \"a secret\"}' >rows.jsonl &&"
        " akin add c rows.jsonl && grep -rq 'a secret' data");
    ASSERT_OK(akin_delete_where(client, "c", "{\"id\": 1}", NULL, &err));
    ASSERT_COMPLAINS("akin rename lost c --replace", 1, "moved or removed");
    RUN("for try in $(seq 30); do grep -rq 'a secret' data || exit 0; sleep 0.1; done; exit 1");
    stop(SIGTERM);
}

/* A file of an earlier release has no commit count beside it, and its free pages and unused space
 * were never zeroed. */
TEST(what_an_earlier_release_left_in_a_file_is_erased) {
    setenv("STORED", test_source_path("tests/stored/format-1"), true);
    RUN("mkdir data && cp \"$STORED/named.akin\" data/c.akin && cp \"$STORED/named.jsonl\" before");
    sqlite3 *database;
    ck_assert_int_eq(sqlite3_open(test_path("data/c.akin"), &database), SQLITE_OK);
    static const char sql[] =
        "PRAGMA secure_delete = OFF; WITH RECURSIVE n(i) AS (SELECT 9 UNION SELECT i + 1 FROM n"
        " LIMIT 20000) INSERT INTO rows (number, id) SELECT i, 'left behind' FROM n;"
        "DELETE FROM rows WHERE number >= 9";
    ck_assert_int_eq(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    RUN("grep -q 'left behind' data/c.akin");
    for (int round = 0; round < 2; round++) {
        start();
        RUN("! grep -rq 'left behind' data && akin export c - | cmp - before");
        stop(SIGTERM);
    }
}
