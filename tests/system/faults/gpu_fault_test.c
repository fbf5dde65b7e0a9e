/* A faulted or hung GPU, on an emulated card and on a real one: the daemon answers and exits, its
 * successor has the data, and clients repeat only what is safe to repeat. */
#include "protocol/common.h"
#include "tests/support/rigged.h"
#include "tests/support/small.h"

#include <signal.h>
#include <unistd.h>

static const struct {
    fault_kind kind;
    const char *logged;
} faults[] = {
    {INJECT_ILLEGAL_ACCESS, "akind must be restarted"},
    {INJECT_HANG_KERNEL, "cuda.hang_seconds"},
    {INJECT_HANG_DRIVER, "cuda.hang_seconds"},
};

static const akin_matrix query = {AKIN_F32, 1, 1, (const float[]){8}};

static akin_client *connect_patiently(const test_daemon *daemon) {
    akin_connect_options options =
        AKIN_INIT(akin_connect_options, .socket = daemon->socket, .reconnect_ms = 60000);
    akin_client *client;
    akin_error err;
    ASSERT_OK(akin_connect(&options, &client, &err));
    return client;
}

static void ride_out(rigged_device device, size_t fault) {
    test_daemon daemon;
    akin_error err;
    rigged_prepare(device);
    ck_assert_msg(rigged_launch_supervised(&daemon), "%s", test_daemon_log(&daemon));
    akin_client *reader = connect_patiently(&daemon), *sender = connect_patiently(&daemon);
    small_add(reader, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));

    akin_ticket ticket;
    akin_hits *hits;
    rigged_inject_fault(faults[fault].kind, 1);
    ASSERT_OK(akin_search_send(sender, "c", &query, NULL, &ticket, &err));
    while (!rigged_fault_has_happened())
        usleep(1000);
    ck_assert_str_eq(small_find(reader, 1, query.data, NULL), "1=1 0=8");
    ASSERT_FAILS(akin_search_receive(sender, ticket, &hits, &err), AKIN_DEVICE,
                 "the GPU has faulted");
    ck_assert(err.retryable);
    ASSERT_OK(akin_add(sender, "c", &query, NULL, NULL, &err));
    ck_assert_str_eq(small_find(reader, 1, query.data, NULL), "2=0 1=1 0=8");

    ASSERT_CONTAINS(test_daemon_log(&daemon), faults[fault].logged);
    ASSERT_CONTAINS(test_daemon_log(&daemon), "exit 1\n");
    akin_close(reader);
    akin_close(sender);
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(a_reader_rides_out_a_fault_of_an_emulated_card, .loops = AKIN_COUNT(faults)) {
    ride_out(RIGGED_EMULATED_CARD, (size_t)_i);
}

TEST(a_reader_rides_out_a_fault_of_a_real_card, .on = ON_EVERY_GPU_BACKEND, .loops = 2) {
    if (test_current_backend()->settings[1])
        test_skip("once is enough");
    ride_out(RIGGED_REAL_CARD, (size_t)_i);
}

TEST(a_write_that_meets_a_hang_is_refused_and_never_repeated, .loops = 2) {
    test_daemon daemon;
    akin_error err;
    rigged_prepare(RIGGED_EMULATED_CARD);
    ck_assert(rigged_launch_supervised(&daemon));
    akin_client *client = connect_patiently(&daemon);
    small_add(client, "c", AKIN_L2, AKIN_F32, 8, 1, FLOATS(0, 1, 2, 3, 4, 5, 6, 7));
    rigged_inject_fault(INJECT_HANG_KERNEL,
                        _i ? 3 : 1); /* The hang comes while the row is stored, or saved. */
    ASSERT_FAILS(akin_add(client, "c", &query, NULL, NULL, &err), AKIN_DEVICE, "hung");
    ck_assert(err.retryable);
    ck_assert_uint_eq(small_count(client, NULL), 8);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(a_read_fails_if_the_daemon_stays_away) {
    test_daemon daemon;
    akin_error err;
    akin_hits *hits;
    rigged_prepare(RIGGED_EMULATED_CARD);
    ck_assert(rigged_launch(&daemon));
    akin_connect_options options =
        AKIN_INIT(akin_connect_options, .socket = daemon.socket, .reconnect_ms = 50);
    akin_client *client;
    ASSERT_OK(akin_connect(&options, &client, &err));
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    rigged_inject_fault(INJECT_ILLEGAL_ACCESS, 1);
    ASSERT_FAILS(akin_search(client, "c", &query, NULL, &hits, &err), AKIN_DEVICE,
                 "the GPU has faulted");
    akin_close(client);
    ck_assert_int_eq(rigged_end(&daemon), 1);
}

TEST(a_read_waits_for_a_daemon_whose_loss_a_write_has_noticed) {
    test_daemon daemon;
    akin_error err;
    rigged_prepare(RIGGED_EMULATED_CARD);
    ck_assert(rigged_launch_supervised(&daemon));
    akin_client *client = connect_patiently(&daemon);
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    rigged_inject_fault(INJECT_FAULT_DRIVER_CALL, 1);
    while (akin_add(client, "c", &query, NULL, NULL, &err) == AKIN_DEVICE)
        continue;
    ck_assert_uint_ge(small_count(client, NULL), 2);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&daemon), 0);
}

TEST(a_client_with_a_timeout_does_not_wait_for_a_frozen_daemon) {
    test_daemon daemon;
    akin_error err;
    uint64_t count;
    test_daemon_start(&daemon, NULL);
    akin_client *client = test_daemon_connect(&daemon), *writer = test_daemon_connect(&daemon);
    small_add(client, "c", AKIN_L2, AKIN_F32, 2, 1, FLOATS(0, 9));
    akin_set_timeout(client, 1);
    akin_set_timeout(writer, 1);
    kill(daemon.pid, SIGSTOP);
    ASSERT_FAILS(akin_count(client, "c", NULL, &count, &err), AKIN_TIMEOUT, "has not answered");
    ck_assert(err.retryable);
    ASSERT_FAILS(akin_add(writer, "c", &query, NULL, NULL, &err), AKIN_TIMEOUT, "may or may not");
    ck_assert(!err.retryable);
    kill(daemon.pid, SIGCONT);
    akin_close(client);
    test_daemon_finish(&daemon, writer);
}
