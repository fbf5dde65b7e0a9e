/* The stream itself: pipelining, fragments, and clients that leave or stop reading. */
#include "protocol/common.h"
#include "tests/support/raw.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROWS = 2000 };

static akin_client *connect_to_sequence(void) {
    akin_client *client = test_connect();
    test_add_sequence(client, ROWS, 1);
    return client;
}

static void search_request(test_raw *raw, size_t first, size_t queries, size_t k) {
    akin_matrix sequence = test_sequence(first, queries, 1);
    akin_writer *request = test_raw_request(raw, "search");
    akin_put_text(request, "name", "sequence");
    akin_put_uint(request, "k", k);
    test_put_floats(request, "queries", sequence.data, queries, 1);
    test_sequence_free(&sequence);
}

static int64_t hit_at(const msgpack_object *part, size_t index) {
    akin_tensor ids;
    akin_error err;
    int64_t id;
    ASSERT_ACCEPTED(part);
    ASSERT_OK(akin_get_tensor(part, "ids", &ids, &err));
    ck_assert_uint_lt(index, ids.dim);
    memcpy(&id, (const char *)ids.data + index * sizeof id, sizeof id);
    return id;
}

/* Each search is for the row of its own id. They go in one write, and are more than the daemon
 * keeps in flight. */
TEST(pipelined_requests_are_all_answered_even_after_a_half_close, .on = ON_EVERY_BACKEND,
     .loops = 2) {
    enum { SEARCHES = 300 };
    static uint8_t stream[SEARCHES * 128];
    akin_client *client = connect_to_sequence();
    test_raw raw = test_raw_connect(test_socket());
    bool answered[SEARCHES + 1] = {0};
    size_t size = 0;
    for (size_t id = 1; id <= SEARCHES; id++) {
        search_request(&raw, id, 1, 1);
        const akin_writer *frame = test_raw_frame(&raw, 0);
        memcpy(stream + size, frame->bytes, frame->size);
        size += frame->size;
    }
    test_raw_send_bytes(&raw, stream, size, NULL, 0);
    if (_i == 1)
        shutdown(raw.fd, SHUT_WR);
    for (size_t i = 0; i < SEARCHES; i++) {
        const msgpack_object *reply = test_raw_read(&raw);
        uint64_t id = test_reply_uint(reply, "id");
        ck_assert(id <= SEARCHES && !answered[id] && hit_at(reply, 0) == (int64_t)id);
        answered[id] = true;
    }
    if (_i == 1)
        ck_assert_ptr_null(test_raw_read_or_end(&raw));
    test_raw_close(&raw);
    akin_close(client);
}

/* The daemon is paused while they send, so that it reads and answers them in bursts. Most requests
 * have the length of the one before, and some clients' last request comes in two pieces. */
TEST(a_crowd_that_pipelines_gets_each_answer_once, .on = ON_EVERY_BACKEND) {
    enum { CLIENTS = 48, ROUNDS = 40, MOST_SEARCHES = 4, TAIL_BYTES = 3 };
    akin_client *client = connect_to_sequence();
    test_raw raws[CLIENTS];
    struct ucred daemon;
    for (size_t c = 0; c < CLIENTS; c++)
        raws[c] = test_raw_connect(test_socket());
    getsockopt(raws->fd, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){sizeof daemon});
    for (size_t round = 0; round < ROUNDS; round++) {
        kill(daemon.pid, SIGSTOP);
        for (size_t c = 0; c < CLIENTS; c++) {
            for (size_t left = 1 + (c + round) % MOST_SEARCHES; left--;) {
                search_request(&raws[c], raws[c].id + 1 + c, (c + round) % 7 ? 1 : 2, 1);
                const akin_writer *frame = test_raw_frame(&raws[c], 0);
                size_t tail = left == 0 && c % 5 == 0 ? TAIL_BYTES : 0;
                test_raw_send_bytes(&raws[c], frame->bytes, frame->size - tail, NULL, 0);
            }
        }
        kill(daemon.pid, SIGCONT);
        for (size_t c = CLIENTS; c--;) {
            const akin_writer *last = &raws[c].request;
            if (c % 5 == 0)
                test_raw_send_bytes(&raws[c], last->bytes + last->size - TAIL_BYTES, TAIL_BYTES,
                                    NULL, 0);
            size_t searches = 1 + (c + round) % MOST_SEARCHES;
            bool answered[MOST_SEARCHES] = {0};
            for (size_t i = 0; i < searches; i++) {
                const msgpack_object *reply = test_raw_read(&raws[c]);
                uint64_t id = test_reply_uint(reply, "id"), age = raws[c].id - id;
                ck_assert(age < searches && !answered[age]);
                ck_assert_int_eq(hit_at(reply, 0), (int64_t)(id + c));
                answered[age] = true;
            }
        }
    }
    for (size_t c = 0; c < CLIENTS; c++)
        test_raw_close(&raws[c]);
    akin_close(client);
}

static void wait_until_read(const test_raw *raw) {
    for (int unread = 0; ioctl(raw->fd, SIOCOUTQ, &unread) == 0 && unread > 0;)
        usleep(100);
}

TEST(a_frame_may_come_a_byte_at_a_time_and_holds_up_nobody, .on = ON_CPU) {
    akin_client *client = connect_to_sequence();
    test_raw raw = test_raw_connect(test_socket());
    search_request(&raw, 42, 1, 1);
    const akin_writer *frame = test_raw_frame(&raw, 0);
    for (size_t i = 0; i < frame->size; i++) {
        test_raw_send_bytes(&raw, frame->bytes + i, 1, NULL, 0);
        wait_until_read(&raw);
        test_search_sequence(client, i, 1, 1);
    }
    ck_assert_int_eq(hit_at(test_raw_read(&raw), 0), 42);
    test_raw_close(&raw);
    akin_close(client);
}

/* Reads the answer to search_request(raw, 0, ROWS, ROWS), less the parts up to query `next`. */
static void read_long_answer(test_raw *raw, size_t next) {
    for (bool more = true; more;) {
        const msgpack_object *part = test_raw_read(raw);
        akin_tensor counts;
        akin_error err;
        ck_assert_uint_eq(test_reply_uint(part, "first"), next);
        ASSERT_OK(akin_get_tensor(part, "counts", &counts, &err));
        next += counts.dim;
        ck_assert_int_eq(hit_at(part, (counts.dim - 1) * ROWS), (int64_t)next - 1);
        more = false;
        ASSERT_OK(akin_get_bool(part, "more", &more, &err));
    }
    ck_assert_uint_eq(next, ROWS);
}

/* Returns how many queries the first part covered. */
static size_t start_long_answer(test_raw *raw) {
    akin_tensor counts;
    akin_error err;
    search_request(raw, 0, ROWS, ROWS);
    const msgpack_object *part = test_raw_ask(raw);
    ck_assert_msg(akin_find(part, "more"), "46 MiB of hits came in one part");
    ASSERT_OK(akin_get_tensor(part, "counts", &counts, &err));
    return counts.dim;
}

TEST(a_long_answer_comes_in_parts_from_one_state, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_to_sequence();
    test_raw raw = test_raw_connect(test_socket());
    akin_matrix more = test_sequence(ROWS, 10, 1);
    akin_error err;
    size_t next = start_long_answer(&raw);
    ASSERT_OK(akin_add(client, "sequence", &more, NULL, NULL, &err));
    ASSERT_OK(akin_drop(client, "sequence", &err));
    test_add_sequence(client, 3, 1);
    read_long_answer(&raw, next);
    test_sequence_free(&more);
    test_raw_close(&raw);
    akin_close(client);
}

TEST(a_client_may_leave_in_the_middle_of_a_search, .on = ON_EVERY_BACKEND) {
    akin_client *client = connect_to_sequence();
    for (size_t round = 0; round < 6; round++) {
        test_raw raw = test_raw_connect(test_socket());
        if (round == 0)
            start_long_answer(&raw);
        for (size_t i = 0; i < round; i++) {
            search_request(&raw, 0, 200, 100);
            test_raw_send(&raw);
        }
        test_raw_close(&raw);
        test_search_sequence(client, round, 3, 1);
    }
    akin_close(client);
}

/* Each answer is 12 MB, and the daemon holds about 16 MiB of them for a client. */
TEST(searches_sent_together_wait_for_room_for_their_answers, .on = ON_CPU) {
    enum { SEARCHES = 12, QUERIES = 500 };
    akin_client *client = connect_to_sequence();
    test_raw raw = test_raw_connect(test_socket());
    int64_t before = small_status(client, "search", "queries");
    for (size_t i = 0; i < SEARCHES; i++) {
        search_request(&raw, 0, QUERIES, ROWS);
        test_raw_send(&raw);
    }
    poll(&(struct pollfd){raw.fd, POLLIN, 0}, 1, -1);
    test_search_sequence(client, 0, 1, 1); /* This search runs after every pass that is queued. */
    ck_assert_int_lt(small_status(client, "search", "queries") - before, SEARCHES * QUERIES / 2);
    for (size_t ended = 0; ended < SEARCHES;)
        ended += !akin_find(test_raw_read(&raw), "more");
    test_raw_close(&raw);
    akin_close(client);
}

/* Sends one frame over and over, until the daemon has taken none for half a second. A daemon that
 * is merely slow ends this early, which can only make the test easier. */
static size_t flood(test_raw *raw, size_t most) {
    const akin_writer *frame = test_raw_frame(raw, 0);
    size_t sent = 0;
    while (sent < most) {
        ssize_t size = send(raw->fd, frame->bytes, frame->size, MSG_DONTWAIT | MSG_NOSIGNAL);
        ck_assert(size == (ssize_t)frame->size || (size < 0 && errno == EAGAIN));
        sent += size > 0;
        if (size < 0 && poll(&(struct pollfd){raw->fd, POLLOUT, 0}, 1, 500) == 0)
            break;
    }
    return sent;
}

TEST(a_client_that_never_reads_is_paused_and_delays_nobody, .on = ON_EVERY_BACKEND) {
    enum { A_GIGABYTE_OF_ANSWERS = 45000 };
    akin_client *client = connect_to_sequence();
    test_raw deaf = test_raw_connect(test_socket());
    search_request(&deaf, 5, 1, ROWS);
    size_t sent = flood(&deaf, A_GIGABYTE_OF_ANSWERS);
    ck_assert_uint_lt(sent, A_GIGABYTE_OF_ANSWERS);

    test_search_sequence(client, 0, 100, 1);
    for (size_t i = 0; i < sent; i++)
        ck_assert_int_eq(hit_at(test_raw_read(&deaf), 0), 5);
    test_raw_close(&deaf);
    akin_close(client);
}
