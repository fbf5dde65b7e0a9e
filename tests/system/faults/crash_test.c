/* Several processes write while the daemon is killed, or its disk fills. $AKIN_TEST_ROUNDS sets how
 * many times.
 *
 * A writer's nth write replaces all of its rows with others that follow from n, and adds one row to
 * its history. So the rows say which writes are there, and whether any is there in part. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"
#include "tests/support/sequence.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITERS = 3, CREATOR = WRITERS, DIM = 128, MOST_ROWS = 5000, FRESH_ROWS = 3000 };
enum { ID_STEP = 1 << 24, HISTORY = 1 << 23 };

/* In shared memory: the last write of each process that was acknowledged. */
static _Atomic int64_t *acknowledged;

static size_t rows_of_write(int writer, int64_t n) {
    test_random random = {(uint64_t)(n * WRITERS + writer)};
    return n == 0 ? 0 : 1 + random_below(&random, random_below(&random, 12) ? 40 : MOST_ROWS);
}

static float value_of(int64_t n, size_t row, size_t column) {
    return (float)((n * 31 + (int64_t)(row * 7 + column)) % 1009);
}

static akin_status write_nth(akin_client *client, int writer, int64_t n, akin_error *err) {
    static float vectors[(MOST_ROWS + 1) * DIM];
    static int64_t integers[MOST_ROWS + 1];
    static const char *attributes[MOST_ROWS + 1];
    char where[32], own[64];
    size_t count = rows_of_write(writer, n);
    snprintf(where, sizeof where, "{\"writer\": %d}", writer);
    snprintf(own, sizeof own, "{\"writer\": %d, \"n\": %ld}", writer, n);
    for (size_t row = 0; row <= count; row++) {
        integers[row] = (int64_t)writer * ID_STEP + (row < count ? (int64_t)row : HISTORY + n);
        attributes[row] = row < count ? own : NULL;
        for (size_t column = 0; column < DIM; column++)
            vectors[row * DIM + column] = value_of(n, row, column);
    }
    akin_ids ids = {count + 1, integers, NULL};
    akin_rows rows = AKIN_INIT(akin_rows, .vectors = {AKIN_F32, count + 1, DIM, vectors},
                               .ids = &ids, .attributes = attributes);
    akin_write_options options = AKIN_INIT(akin_write_options, .replace_where = where);
    return akin_upsert(client, "c", &rows, &options, NULL, err);
}

/* The odd writes of the last process create a collection, each time of another size, and the even
 * ones drop it. */
static akin_status create_or_drop(akin_client *client, int64_t n, akin_error *err) {
    if (n % 2 == 0)
        return akin_drop(client, "fresh", err);
    akin_matrix sequence = test_sequence(0, FRESH_ROWS + (size_t)n % 100, DIM);
    akin_status status = akin_add(client, "fresh", &sequence, &test_create_l2, NULL, err);
    test_sequence_free(&sequence);
    return status;
}

/* Writes until a write fails, and exits with that write's status. */
static _Noreturn void keep_writing(akin_client *client, int writer) {
    akin_status status = AKIN_OK;
    while (status == AKIN_OK) {
        int64_t n = acknowledged[writer] + 1;
        status = writer == CREATOR ? create_or_drop(client, n, NULL)
                                   : write_nth(client, writer, n, NULL);
        acknowledged[writer] = n - (status != AKIN_OK);
    }
    _exit((int)status);
}

static void start_writers(akin_client *client, int count, pid_t *pids) {
    for (int writer = 0; writer < count; writer++)
        if ((pids[writer] = fork()) == 0)
            keep_writing(client, writer);
}

typedef struct {
    int64_t n, history;
    size_t rows;
} found;

static void check_row(const akin_records *part, size_t at, found *writers) {
    int64_t id = akin_records_ids(part)[at], row = id % ID_STEP;
    found *own = &writers[id / ID_STEP];
    if (row >= HISTORY) {
        if (row - HISTORY != ++own->history)
            ck_abort_msg("write %ld of writer %ld is missing", own->history, id / ID_STEP);
        return;
    }
    int64_t n = akin_value_int(akin_value_get(akin_records_attributes(part, at), "n"));
    const float *vector = (const float *)akin_records_vectors(part).data + at * DIM;
    bool whole = row == (int64_t)own->rows++ && (row == 0 || n == own->n);
    for (size_t column = 0; column < DIM; column++)
        whole &= vector[column] == value_of(n, (size_t)row, column);
    if (!whole)
        ck_abort_msg("row %ld of writer %ld is not that of write %ld", row, id / ID_STEP, n);
    own->n = n;
}

static void check_fresh(akin_client *client, int64_t in_doubt) {
    int64_t rows = test_rows_in(client, "fresh"), n = acknowledged[CREATOR];
    if ((rows >= 0) != n % 2)
        acknowledged[CREATOR] = n += in_doubt;
    ck_assert_int_eq(rows, n % 2 ? FRESH_ROWS + n % 100 : -1);
}

/* With `in_doubt`, a write that was never answered may be there. */
static void check_rows(akin_client *client, int64_t in_doubt) {
    akin_error err;
    akin_export *cursor;
    found writers[WRITERS] = {0};
    ASSERT_OK(akin_export_begin(client, "c", NULL, NULL, &cursor, &err));
    for (akin_records *part;; akin_records_free(part)) {
        ASSERT_OK(akin_export_next(cursor, &part, &err));
        if (!part)
            break;
        for (size_t i = 0; i < akin_records_count(part); i++)
            check_row(part, i, writers);
    }
    akin_export_free(cursor);
    for (int writer = 0; writer < WRITERS; writer++) {
        const found *own = &writers[writer];
        ck_assert_int_ge(own->n, acknowledged[writer]);
        ck_assert_int_le(own->n, acknowledged[writer] + in_doubt);
        ck_assert_int_eq(own->history, own->n);
        ck_assert_uint_eq(own->rows, rows_of_write(writer, own->n));
        acknowledged[writer] = own->n;
    }
    check_fresh(client, in_doubt);
}

static void start_afresh(akin_client *client) {
    akin_error err;
    akin_create_options create = AKIN_INIT(akin_create_options, .dim = DIM);
    akin_drop(client, "c", NULL);
    ASSERT_OK(akin_create(client, "c", &create, &err));
    for (int writer = 0; writer < WRITERS; writer++)
        acknowledged[writer] = 0;
}

static akin_client *begin(test_daemon *daemon) {
    acknowledged = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    test_daemon_start_on_backend(daemon, NULL);
    akin_client *client = test_daemon_connect(daemon);
    start_afresh(client);
    return client;
}

static akin_client *restart(test_daemon *daemon, akin_client *client) {
    akin_close(client);
    test_daemon_stop(daemon);
    test_daemon_start_on_backend(daemon, NULL);
    return test_daemon_connect(daemon);
}

static void end(test_daemon *daemon, akin_client *client) {
    for (int writer = 0; writer < WRITERS; writer++)
        ck_assert_int_gt(acknowledged[writer], 0);
    test_daemon_finish(daemon, client);
}

/* Returns how many rounds to run. A GPU gets fewer, because it is slow to start. */
static long rounds(long usual) {
    const char *given = getenv("AKIN_TEST_ROUNDS");
    return given ? strtol(given, NULL, 10) : test_current_backend()->gpu ? 3 : usual;
}

static void wait_for_each_to_write(void) {
    for (int writer = 0; writer < WRITERS; writer++)
        while (acknowledged[writer] == 0)
            usleep(1000);
}

TEST(no_kill_loses_a_write_or_leaves_half_of_one, .on = ON_EVERY_BACKEND, .timeout = 600) {
    test_daemon daemon;
    test_random random = {1};
    akin_client *client = begin(&daemon);
    for (long round = rounds(20); round > 0; round--) {
        pid_t pids[WRITERS + 1];
        start_writers(client, WRITERS + 1, pids);
        wait_for_each_to_write();
        usleep((useconds_t)random_below(&random, 150000));
        ck_assert_int_eq(test_daemon_signal(&daemon, SIGKILL), 128 + SIGKILL);
        for (size_t i = 0; i < AKIN_COUNT(pids); i++)
            ck_assert_int_eq(test_wait(pids[i], true), AKIN_UNAVAILABLE);
        client = restart(&daemon, client);
        check_rows(client, 1);
    }
    end(&daemon, client);
}

/* Limits the daemon's disk space to `room` bytes. SIZE_MAX lifts the limit. */
typedef void disk_limiter(const test_daemon *daemon, size_t room);

static void fill_the_disk(test_daemon *daemon, disk_limiter *squeeze) {
    akin_error err;
    test_random random = {2};
    akin_client *client = begin(daemon);
    for (long round = rounds(10); round > 0; round--) {
        pid_t pids[WRITERS];
        if (round % 10 == 0)
            start_afresh(client); /* The histories would otherwise fill a small disk for good. */
        start_writers(client, WRITERS, pids);
        wait_for_each_to_write();
        squeeze(daemon, random_below(&random, 2 * AKIN_MIB));
        for (size_t i = 0; i < AKIN_COUNT(pids); i++)
            ck_assert_int_eq(test_wait(pids[i], true), AKIN_STORAGE);
        akin_matrix large = test_sequence(0, 60000, DIM);
        ASSERT_FAILS(akin_add(client, "fresh", &large, &test_create_l2, NULL, &err), AKIN_STORAGE,
                     "make room");
        ck_assert(err.retryable);
        test_sequence_free(&large);
        check_rows(client, 0);
        if (round % 3)
            test_daemon_signal(daemon, round % 3 == 1 ? SIGKILL : SIGTERM);
        if (round % 3)
            client = restart(daemon, client);
        check_rows(client, 0);
        squeeze(daemon, SIZE_MAX);
        ASSERT_OK(write_nth(client, 0, ++acknowledged[0], &err));
    }
    end(daemon, client);
}

static void cap_file_size(const test_daemon *daemon, size_t room) {
    struct rlimit limit = {room == SIZE_MAX ? RLIM_INFINITY : room + 64 * AKIN_KIB, RLIM_INFINITY};
    ck_assert_int_eq(prlimit(daemon->pid, RLIMIT_FSIZE, &limit, NULL), 0);
}

TEST(a_file_that_may_not_grow_fails_the_write_and_loses_nothing, .on = ON_EVERY_BACKEND,
     .timeout = 600) {
    test_daemon daemon;
    fill_the_disk(&daemon, cap_file_size);
}

/* A large new file is written back while it fills, and the disk may run out at any point. */
TEST(a_large_new_file_is_stored_whole_or_not_at_all, .on = ON_CPU, .loops = 2) {
    akin_error err;
    test_daemon daemon;
    struct stat file;
    size_t dim = _i ? AKIN_MAX_DIM : DIM, rows = 20 * AKIN_MIB / sizeof(float) / dim;
    akin_matrix large = test_sequence(0, rows, dim);
    test_daemon_start_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    ASSERT_OK(akin_add(client, "sequence", &large, &test_create_l2, NULL, &err));
    ck_assert_int_eq(stat(test_path("data/sequence.akin"), &file), 0);
    for (size_t lacking = 1; lacking < 16 * AKIN_MIB; lacking *= 8) {
        struct rlimit limit = {(size_t)file.st_size - lacking, RLIM_INFINITY};
        ck_assert_int_eq(prlimit(daemon.pid, RLIMIT_FSIZE, &limit, NULL), 0);
        ASSERT_FAILS(akin_add(client, "fresh", &large, &test_create_l2, NULL, &err), AKIN_STORAGE,
                     "make room");
    }
    test_daemon_signal(&daemon, SIGKILL);
    client = restart(&daemon, client);
    ck_assert_int_eq(test_rows_in(client, "fresh"), -1);
    ck_assert_int_eq(test_rows_in(client, "sequence"), (int64_t)rows);
    test_search_sequence(client, rows - 10, 10, dim);
    test_sequence_free(&large);
    test_daemon_finish(&daemon, client);
}

/* A large write that doubles a collection goes into a new file, which replaces the old one. */
TEST(a_file_that_starts_over_is_replaced_whole_or_not_at_all, .on = ON_CPU) {
    enum { FIRST_ROWS = 100, ROWS = 40000 };
    akin_error err;
    test_daemon daemon;
    akin_matrix large = test_sequence(FIRST_ROWS, ROWS, DIM);
    test_daemon_start_on_backend(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    test_add_sequence(client, FIRST_ROWS, DIM);
    for (int64_t id = 0; id < 2; id++) {
        ASSERT_OK(akin_delete(client, "sequence", &(akin_ids){1, &id, NULL}, NULL, &err));
        cap_file_size(&daemon, id ? 19 * AKIN_MIB : AKIN_MIB);
        ASSERT_FAILS(akin_add(client, "sequence", &large, NULL, NULL, &err), AKIN_STORAGE,
                     "make room");
    }
    test_daemon_signal(&daemon, SIGKILL);
    client = restart(&daemon, client);
    ck_assert_int_eq(test_rows_in(client, "sequence"), FIRST_ROWS - 2);
    ASSERT_OK(akin_add(client, "sequence", &large, NULL, NULL, &err));
    ck_assert_int_ne(access(test_path("data/sequence.akin-wal"), F_OK), 0);
    ASSERT_OK(akin_delete(client, "sequence", &(akin_ids){1, &(int64_t){2}, NULL}, NULL, &err));
    test_daemon_signal(&daemon, SIGKILL);
    client = restart(&daemon, client);
    ck_assert_int_eq(test_rows_in(client, "sequence"), FIRST_ROWS - 3 + ROWS);
    test_search_sequence(client, FIRST_ROWS - 10, 20, DIM);
    test_sequence_free(&large);
    test_daemon_finish(&daemon, client);
}

static void add_ballast(const test_daemon *daemon, size_t room) {
    (void)daemon;
    static const char block[4096];
    int ballast = open(test_path("data/ballast"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    size_t size = 0;
    for (; room != SIZE_MAX && write(ballast, block, sizeof block) > 0; size += sizeof block)
        continue;
    ck_assert_int_eq(ftruncate(ballast, (off_t)(size - akin_min(size, room))), 0);
    close(ballast);
}

static bool tell_kernel(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    bool told = file >= 0 && write(file, text, strlen(text)) > 0;
    close(file);
    return told;
}

/* Mounts in a private namespace, so that the mount disappears with the test. */
static void mount_small_disk(void) {
    char user[32], group[32];
    snprintf(user, sizeof user, "0 %u 1", geteuid());
    snprintf(group, sizeof group, "0 %u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0)
        test_skip("this process may not make namespaces");
    bool mapped = tell_kernel("/proc/self/setgroups", "deny") &&
                  tell_kernel("/proc/self/uid_map", user) &&
                  tell_kernel("/proc/self/gid_map", group);
    mkdir(test_path("data"), 0700);
    if (!mapped || mount("none", test_path("data"), "tmpfs", 0, "size=48m") != 0)
        test_skip("this process may not mount a tmpfs");
}

TEST(a_full_disk_fails_the_write_and_loses_nothing, .on = ON_CPU, .timeout = 600) {
    test_daemon daemon;
    mount_small_disk();
    fill_the_disk(&daemon, add_ballast);
}
