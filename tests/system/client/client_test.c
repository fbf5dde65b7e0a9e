/* libakin's everyday calls. */
#include "tests/support/daemon.h"
#include "tests/support/sequence.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>

enum { DIM = 4, DEFAULT_K = 10 };

static akin_ticket send_row(akin_client *client, const char *name, size_t row) {
    float values[DIM];
    akin_matrix query = test_sequence_in(values, row, 1, DIM);
    akin_ticket ticket = 0;
    akin_error err;
    ASSERT_OK(akin_search_send(client, name, &query, NULL, &ticket, &err));
    ck_assert_uint_ne(ticket, 0);
    return ticket;
}

static void receive_row(akin_client *client, akin_ticket ticket, size_t row) {
    akin_hits *hits = NULL;
    akin_error err;
    ASSERT_OK(akin_search_receive(client, ticket, &hits, &err));
    ck_assert(test_found_themselves(hits, row, 1, DEFAULT_K));
}

TEST(collections_are_made_listed_and_dropped, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_create_options plain = AKIN_INIT(akin_create_options, .dim = 3);
    akin_create_options chosen = AKIN_INIT(akin_create_options, .dim = 7, .metric = AKIN_DOT,
                                           .type = AKIN_F16, .flags = AKIN_CREATE_EPHEMERAL);
    akin_value *list = NULL;
    akin_error err;
    ASSERT_OK(akin_create(client, "b", &plain, &err));
    ASSERT_OK(akin_create(client, "a", &chosen, &err));
    ASSERT_FAILS(akin_create(client, "a", &plain, &err), AKIN_EXISTS, "\"a\"");
    ASSERT_OK(akin_list(client, &list, &err));
    ASSERT_OK(akin_drop(client, "a", &err));
    ASSERT_FAILS(akin_drop(client, "a", &err), AKIN_NOT_FOUND, "\"a\"");
    akin_close(client);

    const akin_value *a = akin_value_at(list, 0), *b = akin_value_at(list, 1);
    ck_assert_uint_eq(akin_value_count(list), 2);
    ck_assert_int_eq(akin_value_int(akin_value_get(a, "dim")), 7);
    ck_assert_str_eq(akin_value_text(akin_value_get(a, "metric")), "dot");
    ck_assert_str_eq(akin_value_text(akin_value_get(a, "type")), "f16");
    ck_assert(akin_value_bool(akin_value_get(a, "ephemeral")));
    ck_assert_str_eq(akin_value_text(akin_value_get(b, "metric")), "cosine");
    ck_assert_str_eq(akin_value_text(akin_value_get(b, "type")), "f32");
    ck_assert(!akin_value_bool(akin_value_get(b, "ephemeral")));
    akin_value_free(list);
}

TEST(hits_are_short_rather_than_filled_and_outlive_their_client, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_matrix query = {AKIN_F64, 1, 1, (double[]){1.75}}, none = {AKIN_F32, 0, 1, NULL};
    akin_hits *hits = NULL, *empty = NULL;
    akin_error err;
    test_add_sequence(client, 3, 1);
    ASSERT_OK(akin_search(client, "sequence", &query, NULL, &hits, &err));
    ASSERT_OK(akin_search(client, "sequence", &none, NULL, &empty, &err));
    akin_close(client);

    ck_assert_uint_eq(akin_hits_count(hits, 0), 3);
    const int64_t *ids = akin_hits_ids(hits, 0);
    const float *scores = akin_hits_scores(hits, 0);
    ck_assert(ids[0] == 2 && ids[1] == 1 && ids[2] == 0);
    ck_assert(scores[0] == 0.25f && scores[1] == 0.75f && scores[2] == 1.75f);
    ck_assert(!akin_hits_count(hits, 1) && !akin_hits_ids(hits, 1) && !akin_hits_scores(hits, 1));
    ck_assert_uint_eq(akin_hits_queries(empty), 0);
    akin_hits_free(hits);
    akin_hits_free(empty);
}

TEST(tickets_are_received_in_any_order_and_once, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_ticket tickets[20];
    akin_hits *hits = NULL;
    akin_error err;
    test_add_sequence(client, 20, DIM);
    for (size_t i = 0; i < 20; i++)
        tickets[i] = send_row(client, i == 7 ? "missing" : "sequence", i);
    test_search_sequence(client, 3, 2, DIM);

    ASSERT_FAILS(akin_search_receive(client, tickets[7], &hits, &err), AKIN_NOT_FOUND, "missing");
    for (size_t i = 19; i > 7; i--)
        receive_row(client, tickets[i], i);
    ASSERT_FAILS(akin_search_receive(client, tickets[7], &hits, &err), AKIN_INVALID, "ticket");
    ASSERT_FAILS(akin_search_receive(client, tickets[9], &hits, &err), AKIN_INVALID, "ticket");
    ck_assert_ptr_null(hits);
    send_row(client, "sequence", 0);
    akin_close(client); /* Some tickets are answered, and some in flight. */
}

TEST(an_event_loop_waits_on_the_descriptor, .on = ON_CPU) {
    akin_client *client = test_connect();
    akin_ticket tickets[50], ready = 1;
    akin_error err;
    ck_assert(fcntl(akin_fd(client), F_GETFD) & FD_CLOEXEC);
    /* libuv would set this too. */
    ck_assert_int_eq(fcntl(akin_fd(client), F_SETFL, O_NONBLOCK), 0);
    test_add_sequence(client, 50, DIM);
    ASSERT_OK(akin_poll(client, &ready, &err));
    ck_assert_uint_eq(ready, 0);

    for (size_t i = 0; i < 50; i++)
        tickets[i] = send_row(client, "sequence", i);
    for (size_t received = 0; received < 50; received += ready != 0) {
        ASSERT_OK(akin_poll(client, &ready, &err));
        for (size_t i = 0; i < 50; i++)
            if (tickets[i] == ready)
                receive_row(client, ready, i);
        if (!ready)
            ck_assert_int_eq(poll(&(struct pollfd){akin_fd(client), POLLIN, 0}, 1, -1), 1);
    }
    akin_close(client);
}

/* Requests and replies of 50 KiB each, many times what the socket and the daemon will hold. */
TEST(sending_without_receiving_never_deadlocks) {
    enum { SEARCHES = 50, QUERIES = 400, WIDE = 32 };
    test_daemon daemon;
    test_daemon_start(&daemon,
                      TEST_LIST("--set", "limits.reply_bytes=64KiB", "--set", "limits.requests=2"));
    akin_client *client = test_daemon_connect(&daemon);
    akin_ticket tickets[SEARCHES];
    akin_error err;
    test_add_sequence(client, QUERIES + 10, WIDE);
    for (size_t i = 0; i < SEARCHES; i++) {
        akin_matrix queries = test_sequence(i % 10, QUERIES, WIDE);
        ASSERT_OK(akin_search_send(client, "sequence", &queries, NULL, &tickets[i], &err));
        test_sequence_free(&queries);
    }
    for (size_t i = 0; i < SEARCHES; i++) {
        akin_hits *hits = NULL;
        ASSERT_OK(akin_search_receive(client, tickets[i], &hits, &err));
        ck_assert(test_found_themselves(hits, i % 10, QUERIES, DEFAULT_K));
    }
    test_daemon_finish(&daemon, client);
}

static akin_write *begin_with_rows(akin_client *client, size_t first, size_t rows) {
    akin_create_options create = AKIN_INIT(akin_create_options, .dim = DIM, .metric = AKIN_L2);
    akin_write_options options = AKIN_INIT(akin_write_options, .create = &create);
    akin_matrix part = test_sequence(first, rows, DIM);
    akin_write *write = NULL;
    akin_error err;
    ASSERT_OK(akin_write_begin(client, "sequence", &options, &write, &err));
    ASSERT_OK(akin_write_append(write, &part, &err));
    test_sequence_free(&part);
    return write;
}

TEST(a_write_in_parts_appears_at_its_commit, .on = ON_EVERY_BACKEND) {
    akin_client *client = test_connect();
    akin_write *write = begin_with_rows(client, 0, 5);
    akin_matrix more = test_sequence(5, 9000, DIM), none = {AKIN_F32, 0, DIM, NULL};
    akin_write_result result = {.size = sizeof result};
    akin_error err;
    ASSERT_OK(akin_write_append(write, &none, &err));
    ASSERT_OK(akin_write_append(write, &more, &err));
    ck_assert_int_eq(test_rows_in(client, "sequence"), -1);
    ASSERT_OK(akin_write_commit(write, &result, &err));
    ck_assert(result.first_id == 0 && result.added == 9005 && result.rows == 9005);
    test_search_sequence(client, 0, 10, DIM);
    test_search_sequence(client, 9000, 5, DIM);

    akin_write_abort(begin_with_rows(client, 9005, 1));
    ck_assert_int_eq(test_rows_in(client, "sequence"), 9005);
    begin_with_rows(client, 9005, 1);
    akin_close(client); /* A write is still open. */
    test_sequence_free(&more);
}

/* The daemon refuses the first of these parts, and the library the second. */
TEST(a_failed_part_dooms_the_commit, .on = ON_CPU, .loops = 2) {
    const akin_matrix bad[] = {{AKIN_F32, 1, DIM, (float[DIM]){0, NAN}}, {AKIN_F32, 1, DIM, NULL}};
    const char *words = _i == 0 ? "row 5" : "NULL";
    akin_matrix good = {AKIN_F32, 1, DIM, (float[DIM]){1}};
    akin_client *client = test_connect();
    akin_write *write = begin_with_rows(client, 0, 5);
    akin_error err;
    ASSERT_FAILS(akin_write_append(write, &bad[_i], &err), AKIN_INVALID, words);
    ASSERT_FAILS(akin_write_append(write, &good, &err), AKIN_INVALID, words);
    ASSERT_FAILS(akin_write_commit(write, NULL, &err), AKIN_INVALID, words);
    ck_assert_int_eq(test_rows_in(client, "sequence"), -1);
    akin_close(client);
}

TEST(failed_writes_leave_nothing_open_in_the_daemon, .on = ON_CPU) {
    akin_client *client = test_connect();
    for (int i = 0; i < 200; i++) {
        akin_write *write = begin_with_rows(client, 0, 1);
        ck_assert_int_eq(akin_write_append(write, NULL, NULL), AKIN_INVALID);
        ck_assert_int_eq(akin_write_commit(write, NULL, NULL), AKIN_INVALID);
    }
    akin_close(client);
}
