/* Bugs that are common in vector stores, each with a small input that would show it. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(a_deleted_row_stays_deleted, .on = ON_EVERY_BACKEND) {
    akin_error err;
    test_daemon daemon;
    for (int start = 0; start < 2; start++) {
        test_daemon_start_on_backend(&daemon, NULL);
        akin_client *client = test_daemon_connect(&daemon);
        if (start == 0) {
            small_add(client, "c", AKIN_DOT, AKIN_F32, 4, 1, FLOATS(-1, -2, -3, 9));
            ASSERT_OK(akin_delete(client, "c", INTEGER_IDS(0, 3, 77), NULL, &err));
        }
        ck_assert_str_eq(small_find(client, 1, FLOATS(1), NULL), "1=-2 2=-3");
        if (start == 1) {
            small_add(client, "c", AKIN_DOT, AKIN_F32, 1, 1, FLOATS(5));
            ck_assert_str_eq(small_find(client, 1, FLOATS(1), SEARCH(.k = 1)), "4=5");
        }
        test_daemon_finish(&daemon, client);
    }
}

TEST(a_deleted_or_excluded_row_never_beats_a_very_bad_score, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_DOT, AKIN_F32, 2, 1, FLOATS(-1e15f, 5));
    ck_assert_str_eq(
        small_find(client, 1, FLOATS(1e15f), SEARCH(.filter = FILTER(.exclude = INTEGER_IDS(1)))),
        "0=-1e+30");
    ASSERT_OK(akin_delete(client, "c", INTEGER_IDS(1), NULL, &err));
    ck_assert_str_eq(small_find(client, 1, FLOATS(1e15f), NULL), "0=-1e+30");
    akin_close(client);
}

TEST(an_upsert_leaves_no_stale_norm_and_no_second_row, .on = ON_EVERY_BACKEND, .loops = 2) {
    const char *const ids[] = {"x", "y", "x"};
    const float values[] = {1, 0, 3, 4, 0, 10};
    akin_client *client = test_connect();
    for (size_t first = 0, step = _i ? 1 : 3; first < 3; first += step)
        small_upsert(client, AKIN_COSINE, &(akin_ids){step, NULL, ids + first}, 2,
                     values + 2 * first, NULL);
    ck_assert_str_eq(small_find(client, 2, FLOATS(0, 1), NULL), "x=1 y=0.8");
    akin_close(client);
}

TEST(an_upsert_keeps_a_rows_place_among_ties_and_a_delete_does_not, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_client *client = test_connect();
    small_upsert(client, AKIN_DOT, INTEGER_IDS(9, 5, 7), 1, FLOATS(2, 1, 1), NULL);
    small_upsert(client, AKIN_DOT, INTEGER_IDS(9), 1, FLOATS(1), NULL);
    ck_assert_str_eq(small_find(client, 1, FLOATS(1), NULL), "9=1 5=1 7=1");
    ASSERT_OK(akin_delete(client, "c", INTEGER_IDS(9), NULL, &err));
    small_upsert(client, AKIN_DOT, INTEGER_IDS(9), 1, FLOATS(1), NULL);
    ck_assert_str_eq(small_find(client, 1, FLOATS(1), NULL), "5=1 7=1 9=1");
    akin_close(client);
}

TEST(a_half_written_row_is_never_seen, .on = ON_EVERY_BACKEND) {
    pid_t readers[8];
    akin_client *client = test_connect();
    small_upsert(client, AKIN_DOT, STRING_IDS("x"), 2, FLOATS(1, 0), NULL);
    for (size_t i = 0; i < AKIN_COUNT(readers); i++) {
        if ((readers[i] = fork()))
            continue;
        for (int round = 0; round < 300; round++)
            if (strcmp(small_find(client, 2, FLOATS(1, 1), NULL), "x=1") != 0)
                _exit(1);
        _exit(0);
    }
    for (size_t i = 0, flip = 0; i < AKIN_COUNT(readers); i++) {
        int status;
        while ((status = test_wait(readers[i], false)) < 0)
            small_upsert(client, AKIN_DOT, STRING_IDS("x"), 2,
                         flip++ % 2 ? FLOATS(1, 0) : FLOATS(0, 1), NULL);
        ck_assert_int_eq(status, 0);
    }
    akin_close(client);
}

static off_t size_of(const char *path) {
    struct stat about;
    return stat(test_path(path), &about) == 0 ? about.st_size : -1;
}

TEST(space_of_deleted_rows_is_reused, .on = ON_EVERY_BACKEND) {
    enum { DIM = 256, MIB_ROWS = 1024 };
    akin_error err;
    test_daemon daemon;
    test_daemon_start_on_backend(&daemon, "memory.limit=64MiB");
    akin_client *client = test_daemon_connect(&daemon);
    int64_t at_first = small_status(client, "memory", "used");
    float *zeros = calloc(128, AKIN_MIB);
    small_upsert(client, AKIN_DOT, INTEGER_IDS(-1), DIM, zeros, NULL);
    for (int round = 0; round < 200; round++) {
        small_add(client, "c", AKIN_DOT, AKIN_F32, MIB_ROWS, DIM, zeros);
        ASSERT_OK(akin_delete_where(client, "c", "{\"id\": {\"$gte\": 0}}", NULL, &err));
    }
    ck_assert_int_lt(small_status(client, "memory", "attributes"), AKIN_MIB);
    ck_assert_int_lt(size_of("data/c.akin") + size_of("data/c.akin-wal"), 40 * AKIN_MIB);
    akin_matrix big = {AKIN_F32, (size_t)128 * MIB_ROWS, DIM, zeros};
    ASSERT_FAILS(akin_add(client, "c", &big, NULL, NULL, &err), AKIN_EXHAUSTED,
                 "of 64.0 MiB is in use");
    ck_assert_str_eq(small_find(client, DIM, zeros, NULL), "-1=0");

    ASSERT_OK(akin_drop(client, "c", &err));
    ck_assert_int_eq(small_status(client, "memory", "used"), at_first);
    ck_assert_int_eq(small_status(client, "memory", "attributes"), 0);
    ck_assert(size_of("data/c.akin") == -1 && size_of("data/c.akin-wal") == -1);
    free(zeros);
    test_daemon_finish(&daemon, client);
}

TEST(attributes_past_their_limit_are_refused_and_can_still_be_deleted, .on = ON_CPU) {
    static char large[300000] = "{\"text\": \"";
    akin_error err;
    test_daemon daemon;
    memset(large + strlen(large), 'x', 200000);
    memcpy(large + strlen(large), "\"}", 3);
    test_daemon_start_on_backend(&daemon, "memory.attributes=1MiB");
    akin_client *client = test_daemon_connect(&daemon);
    for (int64_t id = 0; id < 5; id++)
        small_upsert(client, AKIN_DOT, INTEGER_IDS(id), 1, FLOATS(1), TEXTS(large));
    ASSERT_FAILS(
        small_try_upsert(client, AKIN_DOT, INTEGER_IDS(5), 1, FLOATS(1), TEXTS(large), &err),
        AKIN_EXHAUSTED, "of 1.0 MiB is in use");
    ck_assert_uint_eq(small_count(client, "{\"text\": {\"$exists\": true}}"), 5);
    ASSERT_OK(akin_update(client, "c", INTEGER_IDS(1), TEXTS("{\"text\": null}"), 0, NULL, &err));
    ASSERT_OK(akin_delete(client, "c", INTEGER_IDS(0), NULL, &err));
    small_upsert(client, AKIN_DOT, INTEGER_IDS(5), 1, FLOATS(1), TEXTS(large));
    test_daemon_finish(&daemon, client);
}

/* The export is far larger than the daemon will queue, so most of it is read after the writes. */
TEST(a_running_export_keeps_the_rows_it_began_with, .on = ON_EVERY_BACKEND) {
    enum { ROWS = 12000, DIM = 1024 };
    akin_error err;
    akin_export *cursor;
    akin_client *reader = test_connect(), *writer = test_connect();
    test_add_sequence(writer, ROWS, DIM);
    ASSERT_OK(akin_export_begin(reader, "sequence", NULL, NULL, &cursor, &err));
    ASSERT_OK(akin_delete_where(writer, "sequence", "{}", NULL, &err));
    akin_matrix others = test_sequence(ROWS, ROWS, DIM);
    ASSERT_OK(akin_add(writer, "sequence", &others, NULL, NULL, &err));
    test_sequence_free(&others);
    ASSERT_OK(akin_drop(writer, "sequence", &err));

    int64_t seen = 0;
    for (akin_records *part;; akin_records_free(part)) {
        ASSERT_OK(akin_export_next(cursor, &part, &err));
        if (!part)
            break;
        const float *values = akin_records_vectors(part).data;
        for (size_t i = 0; i < akin_records_count(part); i++, seen++)
            if (akin_records_ids(part)[i] != seen || values[i * DIM] != (float)seen)
                ck_abort_msg("row %ld has changed", seen);
    }
    ck_assert_int_eq(seen, ROWS);
    akin_export_free(cursor);
    akin_close(reader);
    akin_close(writer);
}

TEST(an_export_may_be_freed_early_or_after_its_client, .on = ON_CPU) {
    akin_error err;
    akin_export *cursor;
    akin_records *part = NULL;
    akin_client *client = test_connect();
    test_add_sequence(client, 8000, 1024);
    ASSERT_OK(akin_export_begin(client, "sequence", NULL, NULL, &cursor, &err));
    akin_export_free(cursor);
    test_search_sequence(client, 5, 2, 1024);
    ASSERT_OK(akin_export_begin(client, "sequence", NULL, NULL, &cursor, &err));
    akin_close(client);
    akin_status status;
    while ((status = akin_export_next(cursor, &part, &err)) == AKIN_OK && part)
        akin_records_free(part);
    ASSERT_FAILS(status, AKIN_UNAVAILABLE, "closed");
    akin_export_free(cursor);
}

TEST(a_refused_row_undoes_the_deletion_before_it, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_client *client = test_connect();
    small_upsert(client, AKIN_DOT, STRING_IDS("a"), 1, FLOATS(1), TEXTS("{\"doc\": 1}"));
    akin_rows rows = AKIN_INIT(akin_rows, .vectors = {AKIN_F32, 2, 1, FLOATS(2, NAN)},
                               .ids = STRING_IDS("b", "c"));
    akin_write_options options = AKIN_INIT(akin_write_options, .replace_where = "{\"doc\": 1}");
    ASSERT_FAILS(akin_upsert(client, "c", &rows, &options, NULL, &err), AKIN_INVALID,
                 "row 1, column 0");
    ck_assert_str_eq(small_find(client, 1, FLOATS(1), NULL), "a=1");
    akin_close(client);
}

TEST(no_rows_replace_nothing, .on = ON_CPU) {
    akin_error err;
    akin_write *write;
    akin_client *client = test_connect();
    small_upsert(client, AKIN_DOT, INTEGER_IDS(1), 1, FLOATS(1), NULL);
    akin_write_options options = AKIN_INIT(akin_write_options, .replace_where = "{}");
    ASSERT_FAILS(akin_add(client, "c", &(akin_matrix){AKIN_F32, 0, 1, NULL}, &options, NULL, &err),
                 AKIN_INVALID, "would only delete");
    ASSERT_OK(akin_write_begin(client, "c", &options, &write, &err));
    ASSERT_FAILS(akin_write_commit(write, NULL, &err), AKIN_INVALID, "would only delete");
    ck_assert_uint_eq(small_count(client, NULL), 1);
    akin_close(client);
}

TEST(ids_of_every_size_come_back_and_wrong_ones_are_refused, .on = ON_CPU) {
    static char longest[AKIN_MAX_ID_BYTES + 2];
    akin_error err;
    akin_client *client = test_connect();
    small_upsert(client, AKIN_DOT, INTEGER_IDS(INT64_MIN, INT64_MAX), 1, FLOATS(2, 1), NULL);
    ck_assert_str_eq(small_find(client, 1, FLOATS(1), NULL),
                     "-9223372036854775808=2 9223372036854775807=1");
    ASSERT_FAILS(akin_add(client, "c", &(akin_matrix){AKIN_F32, 1, 1, FLOATS(1)}, NULL, NULL, &err),
                 AKIN_LIMIT, "no ids left");
    ASSERT_FAILS(small_try_upsert(client, AKIN_DOT, STRING_IDS("1"), 1, FLOATS(1), NULL, &err),
                 AKIN_INVALID, "has integer ids");
    ASSERT_FAILS(akin_delete(client, "c", STRING_IDS("1"), NULL, &err), AKIN_INVALID,
                 "has integer ids");
    ASSERT_OK(akin_drop(client, "c", &err));

    memset(longest, 'i', AKIN_MAX_ID_BYTES + 1);
    ASSERT_FAILS(
        small_try_upsert(client, AKIN_DOT, STRING_IDS("a", longest), 1, FLOATS(1, 1), NULL, &err),
        AKIN_INVALID, "id number 1 must have 1 to 4096");
    ASSERT_FAILS(small_try_upsert(client, AKIN_DOT, STRING_IDS(""), 1, FLOATS(1), NULL, &err),
                 AKIN_INVALID, "1 to 4096");
    ASSERT_FAILS(small_try_upsert(client, AKIN_DOT, STRING_IDS("\xFF"), 1, FLOATS(1), NULL, &err),
                 AKIN_INVALID, "UTF-8");
    small_upsert(client, AKIN_DOT, STRING_IDS("007", "7", longest + 1), 1, FLOATS(3, 2, 1), NULL);
    ck_assert_str_eq(small_find(client, 1, FLOATS(1), SEARCH(.k = 2)), "007=3 7=2");
    ASSERT_FAILS(akin_add(client, "c", &(akin_matrix){AKIN_F32, 1, 1, FLOATS(1)}, NULL, NULL, &err),
                 AKIN_INVALID, "give every row an id");
    akin_close(client);
}

TEST(wrong_attributes_are_refused_by_row, .on = ON_CPU) {
    static const char *const cases[][2] = {
        {"[1]", "an object"},          {"{\"a\": 1, \"a\": 2}", "twice"},
        {"{\"id\": 1}", "rename it"},  {"{\"a\": NaN}", "NaN"},
        {"{\"a\\u0000\": 1}", "NUL"},  {"{\"a\": 9223372036854775808}", "64 bits"},
        {"{'a': 1}", "double quotes"}, {"{\"a\": 1} x", "the end"},
    };
    akin_error err;
    akin_client *client = test_connect();
    for (size_t i = 0; i < AKIN_COUNT(cases); i++) {
        ASSERT_FAILS(small_try_upsert(client, AKIN_DOT, INTEGER_IDS(0, 1), 1, FLOATS(1, 1),
                                      TEXTS(NULL, cases[i][0]), &err),
                     AKIN_INVALID, cases[i][1]);
        ASSERT_CONTAINS(err.message, "attributes of row 1");
    }
    ck_assert_int_eq(test_rows_in(client, "c"), -1);
    akin_close(client);
}
