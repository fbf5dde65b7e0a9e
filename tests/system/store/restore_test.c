/* Restores of files that no daemon would write, and in parts that no client would send. The Python
 * tests have the ordinary cases. */
#include "daemon/store/disk/file.h"
#include "tests/support/daemon.h"
#include "tests/support/raw.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <math.h>
#include <sqlite3.h>

#define BYTES(text) text, sizeof(text) - 1
#define SIX_LISTS "\x91\x91\x91\x91\x91\x91"

static test_daemon server;

/* Each is the second row of a file whose checksums are right. */
static const struct {
    int64_t id;
    float value;
    const char *attributes;
    size_t size;
    const char *cause;
} flaws[] = {
    {1, 1, BYTES(""), "an id twice"},
    {2, NAN, BYTES(""), "NaN"},
    {2, 1, BYTES("\x81\xa2id\x01"), "the row's own"},
    {2, 1, BYTES("\x82\xa1k\x01\xa1k\x02"), "twice"},
    {2, 1, BYTES("\x81\xa1k\xc4\x01x"), "bin"},
    {2, 1, BYTES("\x81\xa1k" SIX_LISTS SIX_LISTS SIX_LISTS SIX_LISTS "\x91\x01"), "deep"},
    {2, 1, BYTES("\x81\x01\x01"), "impossible"},
    {2, 1, BYTES("\x81\xa1k\xa1\xff"), "impossible"},
};

static void expect_refusal(const akin_file_header *header, const akin_file_row *rows,
                           const char *cause) {
    akin_error err;
    akin_file *file;
    shell_start_daemon(&server, NULL);
    RUN("mkdir copy");
    ASSERT_OK(akin_file_create(test_path("copy"), "c", &file, &err));
    for (int64_t i = 0; i < header->rows; i++)
        ASSERT_OK(akin_file_put(file, &rows[i], &err));
    ASSERT_OK(akin_file_commit(file, header, &err));
    akin_file_close(file);
    ASSERT_COMPLAINS("akin restore copy", 1, cause);
    RUN("test -z \"$(akin list --json)\" && test \"$(ls -A data)\" = lock");
    test_daemon_finish(&server, NULL);
}

TEST(a_restore_refuses_rows_that_a_write_would, .loops = AKIN_COUNT(flaws)) {
    const akin_file_header header = {1, AKIN_DOT, AKIN_F32, AKIN_IDS_INTEGER, 3, 2, .rows = 2};
    const akin_file_row rows[] = {{0, 1, .vector = FLOATS(1), .vector_size = sizeof(float)},
                                  {1, flaws[_i].id, NULL, 0, flaws[_i].attributes, flaws[_i].size,
                                   &flaws[_i].value, sizeof(float)}};
    expect_refusal(&header, rows, flaws[_i].cause);
}

/* In memory, a row whose id has no bytes would pass for one with an integer id. */
TEST(a_restore_refuses_an_empty_id) {
    const akin_file_header header = {1, AKIN_DOT, AKIN_F32, AKIN_IDS_STRING, 0, 1, .rows = 1};
    const akin_file_row row = {.text_id = "", .vector = FLOATS(1), .vector_size = sizeof(float)};
    expect_refusal(&header, &row, "impossible");
}

/* One more row would give the file a header that the next start refuses. */
TEST(a_restore_refuses_a_file_whose_row_numbers_are_used_up) {
    const akin_file_header header = {1, AKIN_DOT, AKIN_F32, AKIN_IDS_INTEGER,
                                     .next_number = INT64_MAX / 2 - 1};
    expect_refusal(&header, NULL, "impossible");
}

/* SQLite would read the value into memory that no limit counts. */
TEST(a_restore_refuses_a_huge_value_outside_the_rows) {
    static const char sql[] =
        "CREATE TABLE hints (name TEXT); INSERT INTO hints VALUES (zeroblob(40000000))";
    sqlite3 *database;
    shell_start_daemon(&server, NULL);
    RUN("akin create c --dim 1 && akin backup copy");
    ck_assert_int_eq(sqlite3_open(test_path("copy/c.akin"), &database), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    ASSERT_COMPLAINS("akin restore copy --replace", 1, "too big");
    test_daemon_finish(&server, NULL);
}

static const msgpack_object *send_part(test_raw *raw, const char *name, uint64_t offset) {
    akin_writer *request = test_raw_request(raw, "restore");
    akin_put_text(request, "name", name);
    akin_put_uint(request, "size", 10);
    akin_put_uint(request, "offset", offset);
    memset(akin_put_bin(request, "data", 4), 'x', 4);
    return test_raw_ask(raw);
}

TEST(a_part_out_of_place_ends_a_restore) {
    shell_start_daemon(&server, NULL);
    test_raw raw = test_raw_connect(server.socket);
    ASSERT_REFUSED(send_part(&raw, "../c", 0), "invalid", "cannot name");
    ASSERT_REFUSED(send_part(&raw, "c", 4), "invalid", "begin at 0");
    ASSERT_ACCEPTED(send_part(&raw, "c", 0));
    ASSERT_REFUSED(send_part(&raw, "other", 4), "invalid", "begin at 0");
    ASSERT_REFUSED(send_part(&raw, "c", 4), "invalid", "begin at 0");
    ASSERT_ACCEPTED(send_part(&raw, "c", 0));
    ASSERT_ACCEPTED(send_part(&raw, "c", 4));
    ASSERT_REFUSED(send_part(&raw, "c", 8), "invalid", "10 bytes");
    ASSERT_ACCEPTED(send_part(&raw, "c", 0));
    ASSERT_ACCEPTED(send_part(&raw, "c", 0));
    test_daemon_finish(&server, NULL);
    test_raw_close(&raw);
    RUN("test \"$(ls -A data)\" = lock");
}

TEST(a_restore_that_times_out_changes_nothing) {
    akin_error err;
    shell_start_daemon(&server, NULL);
    RUN("seq 4000000 | head -c 8388608 |"
        " akin add big - --format raw --input-type u8 --type u8 --dim 64 && akin backup copy");
    akin_client *client = test_daemon_connect(&server);
    for (uint64_t limit = 1;; limit *= 2) {
        akin_set_timeout(client, limit);
        if (akin_restore(client, "c", test_path("copy/big.akin"), 0, NULL, NULL, NULL, &err) ==
            AKIN_OK)
            break;
        ck_assert_msg(err.status == AKIN_TIMEOUT, "%s", err.message);
        if (!err.retryable) /* The client gave up before the daemon's answer. */
            break;
        ASSERT_COMPLAINS("akin count c", 1, "no collection");
    }
    test_daemon_finish(&server, client);
    RUN("test \"$(ls -A data | grep -c restore)\" = 0");
}
