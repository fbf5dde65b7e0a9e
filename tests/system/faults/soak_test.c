/* A thousand connections do everything at once, for $AKIN_TEST_SECONDS. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { THREADS = 8, EACH = 125, ROWS = 4000, DIM = 64, CHURNED_ROWS = 500, PHASES = 5 };

static test_daemon akind;
static akin_matrix sequence;

typedef struct {
    pthread_t thread;
    test_random random;
    double end;
    size_t number, operations;
    akin_client *clients[EACH];
} crowd;

static akin_matrix rows_from(size_t first, size_t count) {
    return (akin_matrix){AKIN_F32, count, DIM, (const float *)sequence.data + first * DIM};
}

static void churn(crowd *self, akin_client *client) {
    akin_error err;
    char attributes[32];
    int64_t id = (int64_t)random_below(&self->random, CHURNED_ROWS);
    const char *name = random_below(&self->random, 8) ? "fleeting" : "durable";
    snprintf(attributes, sizeof attributes, "{\"n\": %zu}", random_below(&self->random, 1000));
    akin_rows rows = AKIN_INIT(akin_rows, .vectors = rows_from((size_t)id, 1),
                               .ids = INTEGER_IDS(id), .attributes = TEXTS(attributes));
    ASSERT_OK(akin_upsert(client, name, &rows, NULL, NULL, &err));
    snprintf(attributes, sizeof attributes, "{\"n\": %zu}", random_below(&self->random, 1000));
    ASSERT_OK(akin_delete_where(client, name, attributes, NULL, &err));
    akin_hits *hits;
    ASSERT_OK(akin_search(client, name, &rows.vectors,
                          SEARCH(.group_by = "n", .flags = AKIN_WITH_ATTRIBUTES), &hits, &err));
    akin_hits_free(hits);
}

static void give_up_a_search(crowd *self, akin_client *client) {
    akin_error err;
    akin_ticket ticket;
    akin_hits *hits;
    akin_matrix queries = rows_from(0, 200); /* These are few enough to be sent inline. */
    bool cancels = random_below(&self->random, 2);
    akin_set_timeout(client, cancels ? 0 : 1);
    ASSERT_OK(akin_search_send(client, "sequence", &queries, NULL, &ticket, &err));
    akin_set_timeout(client, 0);
    if (cancels)
        ASSERT_OK(akin_search_cancel(client, ticket, &err));
    akin_status status = akin_search_receive(client, ticket, &hits, &err);
    ck_assert_msg(status == AKIN_OK ? test_found_themselves(hits, 0, 200, 10)
                                    : status == (cancels ? AKIN_CANCELLED : AKIN_TIMEOUT),
                  "%s", err.message);
}

/* Disconnects with a write open, a buffer attached, an export running and half a frame sent. */
static void leave_rudely(akin_client **client) {
    akin_error err;
    akin_write *write;
    akin_export *cursor;
    akin_matrix rows = rows_from(0, 1000);
    ASSERT_OK(akin_write_begin(*client, "sequence", NULL, &write, &err));
    ASSERT_OK(akin_write_append(write, &rows, &err));
    ASSERT_OK(akin_export_begin(*client, "sequence", NULL, NULL, &cursor, &err));
    ck_assert_int_eq(send(akin_fd(*client), "\x40\0\0\0\0\0\0\0half", 12, 0), 12);
    akin_close(*client);
    akin_export_free(cursor);
    *client = test_daemon_connect(&akind);
}

static void make_and_drop(const crowd *self, akin_client *client) {
    akin_error err;
    char name[32], *metrics;
    snprintf(name, sizeof name, "brief-%zu", self->number);
    ASSERT_OK(small_try_add(client, name, AKIN_COSINE, AKIN_F16, rows_from(0, 20), &err));
    ASSERT_OK(akin_drop(client, name, &err));
    ASSERT_OK(akin_daemon_metrics(client, &metrics, &err));
    free(metrics);
    kill(akind.pid, SIGHUP);
}

/* A worker thread's clients all search at once, and then one of them does something else. */
static void *work(void *context) {
    crowd *self = context;
    akin_error err;
    for (; akin_now() < self->end; self->operations += EACH + 1) {
        akin_ticket tickets[EACH];
        size_t first = random_below(&self->random, ROWS - EACH);
        for (size_t i = 0; i < EACH; i++) {
            akin_matrix query = rows_from(first + i, 1);
            const akin_filter *filter = FILTER(.where = i % 5 ? NULL : "{\"id\": {\"$gte\": 0}}");
            ASSERT_OK(akin_search_send(self->clients[i], "sequence", &query,
                                       SEARCH(.k = 1 + i % 20, .filter = filter), &tickets[i],
                                       &err));
        }
        for (size_t i = 0; i < EACH; i++) {
            akin_hits *hits;
            ASSERT_OK(akin_search_receive(self->clients[i], tickets[i], &hits, &err));
            ck_assert(test_found_themselves(hits, first + i, 1, 1 + i % 20));
        }
        akin_client **client = &self->clients[random_below(&self->random, EACH)];
        size_t choice = random_below(&self->random, 10);
        if (choice < 5)
            churn(self, *client);
        else if (choice < 7)
            give_up_a_search(self, *client);
        else if (choice < 9)
            leave_rudely(client);
        else
            make_and_drop(self, *client);
    }
    return NULL;
}

static size_t count_descriptors(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", akind.pid);
    DIR *folder = opendir(path);
    size_t count = 0;
    while (folder && readdir(folder))
        count++;
    ck_assert(folder && closedir(folder) == 0);
    return count;
}

static size_t resident_kib(void) {
    char path[64], line[256];
    size_t kib = 0;
    snprintf(path, sizeof path, "/proc/%d/status", akind.pid);
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        kib += strncmp(line, "RssAnon:", 8) == 0 ? strtoul(line + 8, NULL, 10) : 0;
    ck_assert(file && fclose(file) == 0);
    return kib;
}

static void run_phase(crowd *crowds, double seconds) {
    for (crowd *c = crowds; c < crowds + THREADS; c++) {
        c->end = akin_now() + seconds;
        ck_assert_int_eq(pthread_create(&c->thread, NULL, work, c), 0);
    }
    for (crowd *c = crowds; c < crowds + THREADS; c++)
        pthread_join(c->thread, NULL);
}

static akin_client *start(void) {
    akin_error err;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    if (files.rlim_max < 4096 || setrlimit(RLIMIT_NOFILE, &files) != 0)
        test_skip("too few files may be open");
    test_daemon_start_on_backend(&akind, "daemon.log_level=error");
    akin_client *client = test_daemon_connect(&akind);
    sequence = test_sequence(0, ROWS, DIM);
    test_add_sequence(client, ROWS, DIM);
    small_add(client, "durable", AKIN_L2, AKIN_F32, CHURNED_ROWS, DIM, sequence.data);
    /* This write opens the collection's log. */
    small_add(client, "durable", AKIN_L2, AKIN_F32, 1, DIM, sequence.data);
    ASSERT_OK(akin_create(client, "fleeting",
                          &(akin_create_options)AKIN_INIT(akin_create_options, .dim = DIM,
                                                          .flags = AKIN_CREATE_EPHEMERAL),
                          &err));
    return client;
}

TEST(memory_and_descriptors_stay_flat, .on = ON_EVERY_BACKEND, .timeout = 7200) {
    enum { LONG_ENOUGH_TO_LEVEL_OFF = 60 };
    static crowd crowds[THREADS];
    const char *asked = getenv("AKIN_TEST_SECONDS");
    double seconds = asked ? strtod(asked, NULL) : 3;
    akin_client *client = start();
    size_t descriptors = count_descriptors(), resident[PHASES];
    for (size_t i = 0; i < THREADS; i++) {
        crowds[i] = (crowd){.random = {i}, .number = i};
        for (size_t j = 0; j < EACH; j++)
            crowds[i].clients[j] = test_daemon_connect(&akind);
    }
    for (size_t phase = 0, operations = 0; phase < PHASES; phase++, operations = 0) {
        run_phase(crowds, seconds / PHASES);
        resident[phase] = resident_kib();
        for (size_t i = 0; i < THREADS; i++)
            operations += crowds[i].operations;
        if (asked)
            printf("soak: %zu operations, %zu KiB, %zu descriptors\n", operations, resident[phase],
                   count_descriptors());
    }
    for (size_t i = 0; i < (size_t)THREADS * EACH; i++)
        akin_close(crowds[i / EACH].clients[i % EACH]);

    for (int tries = 0;
         count_descriptors() > descriptors || small_status(client, "memory", "requests") > 1024;
         usleep(10000))
        ck_assert_int_lt(++tries, 3000);
    if (seconds >= LONG_ENOUGH_TO_LEVEL_OFF)
        ck_assert_uint_le(resident[PHASES - 1], resident[1] + resident[1] / 10);
    ck_assert_int_eq(test_rows_in(client, "sequence"), ROWS);
    test_sequence_free(&sequence);
    test_daemon_finish(&akind, client);
}
