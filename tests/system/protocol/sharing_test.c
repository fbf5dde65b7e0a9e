/* Many clients at once: shared passes, fairness, deadlines and cancelling. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/hard_data.h"
#include "tests/support/raw.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { CLIENTS = 40, ROWS = 30000, DIM = 48 };

static size_t k_of(size_t client) {
    return (const size_t[]){10, 1, 10, 300, 37}[client % 5];
}

/* Returns how many of the first rows a client's filter lets through. */
static size_t rows_of(size_t client) {
    return (const size_t[]){ROWS, ROWS, 5000, 0, 3, 200, ROWS}[client % 7];
}

static akin_ticket send_own_search(akin_client *client, size_t nth, const oracle *reference) {
    static int64_t ids[ROWS];
    for (size_t i = 0; i < ROWS; i++)
        ids[i] = (int64_t)i;
    akin_ids only = {rows_of(nth), ids, NULL};
    akin_matrix query = {AKIN_F32, 1, DIM, reference->queries + nth * DIM};
    akin_ticket ticket;
    akin_error err;
    ASSERT_OK(akin_search_send(
        client, "c", &query,
        SEARCH(.k = k_of(nth), .filter = FILTER(.only = only.count < ROWS ? &only : NULL)), &ticket,
        &err));
    return ticket;
}

static pid_t pid_of_daemon(akin_client *client) {
    akin_value *status;
    akin_error err;
    ASSERT_OK(akin_daemon_status(client, &status, &err));
    pid_t pid = (pid_t)akin_value_int(akin_value_get(status, "pid"));
    akin_value_free(status);
    return pid;
}

/* The daemon is paused while the clients send, so that it finds all their requests at once. */
TEST(clients_share_passes_whatever_their_k_and_filters, .on = ON_EVERY_BACKEND, .loops = METRICS) {
    akin_error err;
    akin_client *clients[CLIENTS];
    akin_ticket tickets[CLIENTS];
    hard_data data =
        hard_data_make((data_shape){ROWS, DIM, CLIENTS, 0}, DATA_NORMAL, 7 * (size_t)_i, 5);
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = test_connect();
    hard_data_add(&data, clients[0], "c", 0, ROWS);
    pid_t daemon = pid_of_daemon(clients[0]);
    bool shared = false;
    for (int round = 0; round < 20 && !shared; round++) {
        int64_t passes = small_status(clients[0], "search", "passes");
        kill(daemon, SIGSTOP);
        for (size_t i = 0; i < CLIENTS; i++)
            tickets[i] = send_own_search(clients[i], i, &data.reference);
        kill(daemon, SIGCONT);
        for (size_t i = 0; i < CLIENTS; i++) {
            akin_hits *hits;
            oracle seen = data.reference;
            seen.row_count = rows_of(i);
            ASSERT_OK(akin_search_receive(clients[i], tickets[i], &hits, &err));
            oracle_check(&seen, i, k_of(i), akin_hits_count(hits, 0), akin_hits_ids(hits, 0),
                         akin_hits_scores(hits, 0));
            akin_hits_free(hits);
        }
        shared = small_status(clients[0], "search", "passes") - passes < CLIENTS / 2;
    }
    ck_assert(shared);
    for (size_t i = 0; i < CLIENTS; i++)
        akin_close(clients[i]);
    hard_data_free(&data);
}

/* The searches compete for the prefetch buffers, to which their next queries are copied. */
TEST(long_searches_from_shared_buffers_are_exact_side_by_side, .on = ON_EVERY_BACKEND) {
    enum { QUERIES = 4500, WIDE = 130 };
    akin_error err;
    akin_ticket tickets[3];
    akin_client *client = test_connect();
    hard_data data = hard_data_make((data_shape){300, WIDE, QUERIES, 0}, DATA_NORMAL, 1, 6);
    hard_data_add(&data, client, "c", 0, 300);
    oracle_check_search(&data.reference, client, "c", 3);
    for (size_t i = 0; i < AKIN_COUNT(tickets); i++) {
        akin_matrix queries = {AKIN_F32, QUERIES - 500 * i, WIDE,
                               data.reference.queries + 500 * i * WIDE};
        ASSERT_OK(akin_search_send(client, "c", &queries, SEARCH(.k = 2), &tickets[i], &err));
    }
    for (size_t i = 0; i < AKIN_COUNT(tickets); i++) {
        akin_hits *hits;
        ASSERT_OK(akin_search_receive(client, tickets[i], &hits, &err));
        for (size_t query = 0; query < akin_hits_queries(hits); query++)
            oracle_check(&data.reference, 500 * i + query, 2, akin_hits_count(hits, query),
                         akin_hits_ids(hits, query), akin_hits_scores(hits, query));
        akin_hits_free(hits);
    }
    hard_data_free(&data);
    akin_close(client);
}

/* Such a buffer is pinned in several pieces, which no copy may reach across. */
TEST(vectors_may_lie_anywhere_in_a_large_buffer, .on = ON_EVERY_GPU_BACKEND) {
    enum { COUNT = 30000, WIDE = 700 };
    akin_error err;
    akin_buffer *buffer;
    akin_hits *hits;
    akin_client *client = test_connect();
    ASSERT_OK(akin_buffer_new(client, 100 * AKIN_MIB, &buffer, &err));
    akin_matrix rows = test_sequence_in((char *)akin_buffer_data(buffer) + 12, 0, COUNT, WIDE);
    ASSERT_OK(akin_add(client, "sequence", &rows, &test_create_l2, NULL, &err));
    ASSERT_OK(akin_search(client, "sequence", &rows, SEARCH(.k = 1), &hits, &err));
    ck_assert(test_found_themselves(hits, 0, COUNT, 1));
    akin_close(client);
}

/* While the ids are being looked up, the last of them is deleted and added anew, over and over. */
TEST(a_long_list_of_ids_is_looked_up_in_one_state, .on = ON_CPU) {
    enum { LISTED = 900000 };
    static int64_t ids[LISTED];
    akin_error err;
    akin_ticket ticket, ready = 0;
    akin_hits *hits;
    akin_client *lister = test_connect(), *writer = test_connect();
    akin_create_options create =
        AKIN_INIT(akin_create_options, .dim = 1, .metric = AKIN_L2, .flags = AKIN_CREATE_EPHEMERAL);
    ASSERT_OK(akin_create(writer, "c", &create, &err));
    small_upsert(writer, AKIN_L2, INTEGER_IDS(-1), 1, FLOATS(3), NULL);
    for (size_t i = 0; i < LISTED; i++)
        ids[i] = (int64_t)i - LISTED;
    ASSERT_OK(akin_search_send(lister, "c", &(akin_matrix){AKIN_F32, 1, 1, FLOATS(0)},
                               SEARCH(.filter = FILTER(.only = &(akin_ids){LISTED, ids, NULL})),
                               &ticket, &err));
    while (!ready) {
        akin_rows row =
            AKIN_INIT(akin_rows, .vectors = {AKIN_F32, 1, 1, FLOATS(3)}, .ids = INTEGER_IDS(-1));
        ASSERT_OK(akin_upsert(
            writer, "c", &row,
            &(akin_write_options)AKIN_INIT(akin_write_options, .replace_where = "{}"), NULL, &err));
        ASSERT_OK(akin_poll(lister, &ready, &err));
    }
    ASSERT_OK(akin_search_receive(lister, ticket, &hits, &err));
    ck_assert_str_eq(small_format_hits(hits, 0), "-1=3");
    akin_hits_free(hits);
    akin_close(lister);
    akin_close(writer);
}

/* Every row ties, so a search for all of these takes a GPU minutes and a CPU days. */
enum { TIES = 1000000 };
static const float zeros[TIES];
static const akin_matrix endless = {AKIN_F32, TIES, 1, zeros};

static akin_client *connect_to_ties(void) {
    akin_client *client = test_connect();
    small_add(client, "ties", AKIN_DOT, AKIN_F32, TIES, 1, zeros);
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    return client;
}

static void wait_until_nothing_runs(akin_client *client) {
    while (small_status(client, "requests", "in_flight") > 1)
        usleep(1000);
    int64_t passes = small_status(client, "search", "passes");
    ck_assert_str_eq(small_find(client, 1, FLOATS(8), SEARCH(.k = 1)), "1=1");
    ck_assert_int_eq(small_status(client, "search", "passes"), passes + 1);
}

TEST(a_greedy_client_lets_others_through_and_its_work_ends_when_it_leaves, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_ticket ticket;
    akin_client *client = connect_to_ties(), *greedy = test_connect();
    akin_buffer *buffer;
    ASSERT_OK(akin_buffer_new(greedy, sizeof zeros, &buffer, &err));
    for (int i = 0; i < 8; i++)
        ASSERT_OK(akin_search_send(greedy, "ties",
                                   &(akin_matrix){AKIN_F32, TIES, 1, akin_buffer_data(buffer)},
                                   SEARCH(.k = 1), &ticket, &err));
    /* Once this is answered, the searches have been read. */
    small_status(greedy, "search", "passes");
    int64_t queries = small_status(client, "search", "queries");
    small_expect(client, "ties", 1, FLOATS(1), 2, 2, IDS(0, 1), FLOATS(0, 0));
    ck_assert_str_eq(small_find(client, 1, FLOATS(1), SEARCH(.k = 1)), "0=1");
    ck_assert_int_lt(small_status(client, "search", "queries") - queries, TIES);
    akin_close(greedy);
    wait_until_nothing_runs(client);
    akin_close(client);
}

TEST(a_search_ends_at_its_deadline, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_hits *hits;
    akin_client *client = connect_to_ties();
    int64_t connections = small_status(client, "clients", "accepted");
    akin_set_timeout(client, 30);
    ASSERT_FAILS(akin_search(client, "ties", &endless, NULL, &hits, &err), AKIN_TIMEOUT,
                 "search did not finish within its timeout of 30 ms");
    ck_assert(err.retryable);
    akin_set_timeout(client, 100000);
    wait_until_nothing_runs(client);
    ck_assert_int_eq(small_status(client, "clients", "accepted"), connections);
    akin_close(client);
}

TEST(a_cancel_ends_that_search_alone, .on = ON_EVERY_BACKEND) {
    akin_error err;
    akin_hits *hits;
    akin_ticket long_one, short_one;
    akin_client *client = connect_to_ties();
    ASSERT_OK(akin_search_send(client, "ties", &endless, NULL, &long_one, &err));
    ASSERT_OK(akin_search_send(client, "ties", &(akin_matrix){AKIN_F32, 1, 1, zeros},
                               SEARCH(.k = 1), &short_one, &err));
    ASSERT_OK(akin_search_cancel(client, long_one, &err));
    ASSERT_FAILS(akin_search_receive(client, long_one, &hits, &err), AKIN_CANCELLED, "cancelled");
    ASSERT_FAILS(akin_search_cancel(client, long_one, &err), AKIN_INVALID,
                 "no search has the ticket");
    ASSERT_OK(akin_search_receive(client, short_one, &hits, &err));
    ck_assert_str_eq(small_format_hits(hits, 0), "0=0");
    akin_hits_free(hits);
    wait_until_nothing_runs(client);
    akin_close(client);
}

static uint64_t send_endless(test_raw *raw) {
    akin_writer *request = test_raw_request(raw, "search");
    akin_put_text(request, "name", "ties");
    test_put_floats(request, "queries", zeros, 20000, 1);
    return test_raw_send(raw);
}

static bool cancel(test_raw *raw, uint64_t id) {
    bool cancelled = false, ended = false;
    akin_put_uint(test_raw_request(raw, "cancel"), "request", id);
    akin_put_uint(&raw->request, "timeout_ms", 100000);
    const msgpack_object *reply;
    for (test_raw_send(raw); test_reply_uint(reply = test_raw_read(raw), "id") != raw->id;)
        ended |=
            test_reply_uint(reply, "id") == id && strcmp(test_reply_code(reply), "cancelled") == 0;
    ck_assert(akin_get_bool(reply, "cancelled", &cancelled, NULL) == AKIN_OK && cancelled == ended);
    return cancelled;
}

TEST(a_connection_that_is_full_can_still_cancel_or_leave) {
    test_daemon daemon;
    test_daemon_start(&daemon, TEST_LIST("--set", "limits.requests=1"));
    akin_client *client = test_daemon_connect(&daemon);
    small_add(client, "ties", AKIN_DOT, AKIN_F32, TIES, 1, zeros);
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    test_raw raw = test_raw_connect(daemon.socket);
    uint64_t id = send_endless(&raw);
    ck_assert(cancel(&raw, id));
    ck_assert(!cancel(&raw, id));
    send_endless(&raw);
    send_endless(&raw);
    while (small_status(client, "requests", "in_flight") < 2)
        usleep(1000);
    test_raw_close(&raw);
    wait_until_nothing_runs(client);
    test_daemon_finish(&daemon, client);
}

TEST(an_export_that_is_freed_early_stops, .on = ON_CPU) {
    akin_error err;
    akin_export *cursor;
    akin_client *client = test_connect(), *other = test_connect();
    float *rows = calloc(64, sizeof zeros / 4);
    small_add(client, "wide", AKIN_DOT, AKIN_F32, TIES / 16, 256, rows);
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    ASSERT_OK(akin_export_begin(client, "wide", NULL, NULL, &cursor, &err));
    akin_export_free(cursor);
    wait_until_nothing_runs(other); /* The export must end though its 64 MB are unread. */
    ck_assert_uint_eq(small_count(client, NULL), 2);
    free(rows);
    akin_close(other);
    akin_close(client);
}

/* Some writes commit before their deadline or cancel takes effect, and some do not. */
TEST(a_halted_write_is_stored_if_and_only_if_it_succeeds, .on = ON_EVERY_BACKEND) {
    enum { WRITES = 60, EACH = 20000 };
    akin_client *client = test_connect();
    small_add(client, "c", AKIN_L2, AKIN_F32, 1, 1, zeros);
    test_raw raw = test_raw_connect(test_socket());
    for (size_t i = 0; i < WRITES; i++) {
        akin_writer *request = test_raw_request(&raw, "add");
        akin_put_text(request, "name", "c");
        test_put_floats(request, "vectors", zeros, EACH, 1);
        akin_put_uint(request, "timeout_ms", i % 3 == 0 ? 1 + i / 6 : 100000);
        uint64_t id = test_raw_send(&raw);
        akin_put_uint(test_raw_request(&raw, "cancel"), "request", i % 3 == 1 ? id : 0);
        test_raw_send(&raw);
    }
    size_t stored = 0, halted = 0;
    for (size_t i = 0; i < 2 * (size_t)WRITES; i++) {
        const msgpack_object *reply = test_raw_read(&raw);
        const char *code = test_reply_code(reply);
        stored += akin_find(reply, "added") != NULL;
        halted += strcmp(code, "timeout") == 0 || strcmp(code, "cancelled") == 0;
    }
    ck_assert(stored + halted == WRITES && stored >= WRITES / 3 && halted > 0);
    ck_assert_uint_eq(small_count(client, NULL), 1 + stored * EACH);
    test_raw_close(&raw);
    akin_close(client);
}

TEST(a_buffer_that_is_refilled_after_a_timeout_is_not_stored) {
    test_daemon daemon;
    akin_error err;
    akin_buffer *buffer;
    test_daemon_start(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon);
    small_add(client, "c", AKIN_L2, AKIN_F32, 1, 1, zeros);
    ASSERT_OK(akin_buffer_new(client, sizeof(float), &buffer, &err));
    float *value = akin_buffer_data(buffer);
    *value = 2;
    akin_set_timeout(client, 300);
    kill(daemon.pid, SIGSTOP);
    ASSERT_FAILS(akin_add(client, "c", &(akin_matrix){AKIN_F32, 1, 1, value}, NULL, NULL, &err),
                 AKIN_TIMEOUT, "may or may not");
    *value = 3;
    kill(daemon.pid, SIGCONT);
    akin_set_timeout(client, 0);
    while (small_status(client, "requests", "in_flight") > 1)
        usleep(1000);
    ck_assert_str_eq(small_find(client, 1, zeros, NULL), "0=0");
    test_daemon_finish(&daemon, client);
}
