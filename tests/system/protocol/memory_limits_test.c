/* Clients that ask for, or hold, more memory than the limits allow. */
#include "daemon/util/host.h"
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/raw.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LIMITS_MIB = 64 + 16 + 32, DIM = 1024 };

static test_daemon akind;

static akin_client *start(const char *patience) {
    test_daemon_start(&akind,
                      TEST_LIST("--set", "memory.limit=64MiB", "--set", "memory.attributes=16MiB",
                                "--set", "limits.request_memory=32MiB", "--set", patience));
    return test_daemon_connect(&akind);
}

static size_t peak_resident_mib(void) {
    char line[256];
    size_t kib = 0;
    snprintf(line, sizeof line, "/proc/%d/status", (int)akind.pid);
    FILE *status = fopen(line, "re");
    ck_assert(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtoul(line + 6, NULL, 10);
    fclose(status);
    ck_assert_uint_gt(kib, 0);
    return kib / 1024;
}

static void finish(akin_client *client) {
    if (!TEST_IS_SANITIZED) /* A sanitizer's own memory is far above the limits. */
        ck_assert_uint_le(peak_resident_mib(), LIMITS_MIB + LIMITS_MIB / 10);
    test_daemon_finish(&akind, client);
}

TEST(large_filters_are_not_kept_beyond_the_limit) {
    static char text[1000000];
    akin_client *client = start("limits.stall_seconds=600");
    test_raw raw = test_raw_connect(akind.socket);
    memset(text, 'x', sizeof text);
    for (int collection = 0; collection < 4; collection++) {
        const char name[] = {(char)('a' + collection), 0};
        small_add(client, name, AKIN_L2, AKIN_F32, 1, 1, FLOATS(0));
        for (size_t filter = 0; filter < 64; filter++) {
            akin_writer *request = test_raw_request(&raw, "count");
            akin_put_text(request, "name", name);
            akin_open_map(request, "where");
            akin_put_string(request, "n", text, sizeof text - filter);
            akin_close_container(request);
            ck_assert_uint_eq(test_reply_uint(test_raw_ask(&raw), "count"), 0);
        }
    }
    ck_assert_int_gt(small_status(client, "memory", "masks"), 0);
    ck_assert_int_le(small_status(client, "memory", "masks"), 16 * AKIN_MIB / 8);
    test_raw_close(&raw);
    finish(client);
}

TEST(searches_that_group_by_long_texts_do_not_copy_them) {
    enum { GROUPS = 999, CLIENTS = 6, EACH = 16 };
    akin_client *client = start("limits.stall_seconds=600");
    for (int64_t row = 0; row < GROUPS; row++) {
        char attributes[8100];
        snprintf(attributes, sizeof attributes, "{\"text\": \"%08000d\"}", (int)row);
        small_upsert(client, AKIN_L2, INTEGER_IDS(row), 1, FLOATS((float)row), TEXTS(attributes));
    }
    test_raw clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = test_raw_connect(akind.socket);
        for (size_t sent = 0; sent < EACH; sent++) {
            akin_writer *request = test_raw_request(&clients[i], "search");
            akin_put_text(request, "name", "c");
            akin_put_text(request, "group_by", "text");
            akin_put_uint(request, "k", GROUPS);
            test_put_floats(request, "queries", FLOATS(0), 1, 1);
            test_raw_send(&clients[i]);
        }
    }
    size_t answered = 0;
    for (size_t i = 0; i < CLIENTS; i++) {
        for (size_t ended = 0; ended < EACH;) {
            const msgpack_object *reply = test_raw_read(&clients[i]);
            const char *code = test_reply_code(reply);
            ck_assert_msg(!*code || strcmp(code, "limit") == 0, "%s", test_reply_message(reply));
            ended += !akin_find(reply, "more");
            answered += !*code && !akin_find(reply, "more");
        }
        test_raw_close(&clients[i]);
    }
    ck_assert_uint_gt(answered, 0);
    finish(client);
}

/* Adds a batch of rows so large that two such batches do not fit. */
static akin_status add_lot(akin_client *client, const char *name, akin_error *err) {
    akin_matrix rows = test_sequence(0, 5000, DIM);
    akin_status status = akin_add(client, name, &rows, &test_create_l2, NULL, err);
    test_sequence_free(&rows);
    return status;
}

static void leave_an_export_unread(akin_client *client, test_raw *idler) {
    akin_error err;
    ASSERT_OK(add_lot(client, "old", &err));
    akin_put_text(test_raw_request(idler, "export"), "name", "old");
    ASSERT_ACCEPTED(test_raw_ask(idler));
    ASSERT_OK(akin_drop(client, "old", &err));
}

static void leave_a_write_open(test_raw *idler) {
    akin_writer *request = test_raw_request(idler, "begin");
    akin_put_text(request, "name", "old");
    akin_open_map(request, "create");
    akin_put_uint(request, "dim", DIM);
    akin_close_container(request);
    uint64_t write = test_reply_uint(test_raw_ask(idler), "write");
    akin_matrix rows = test_sequence(0, 1000, DIM);
    for (int part = 0; part < 5; part++) {
        akin_put_uint(test_raw_request(idler, "append"), "write", write);
        test_put_floats(&idler->request, "vectors", rows.data, rows.rows, DIM);
        ASSERT_ACCEPTED(test_raw_ask(idler));
    }
    test_sequence_free(&rows);
}

TEST(an_idle_client_is_closed_when_a_write_needs_its_memory, .loops = 2) {
    akin_error err;
    test_daemon_start(&akind,
                      TEST_LIST("--set", "memory.limit=64MiB", "--set", "limits.stall_seconds=1",
                                "--set", "limits.reply_bytes=1MiB"));
    akin_client *client = test_daemon_connect(&akind);
    test_raw idler = test_raw_connect(akind.socket), innocent = test_raw_connect(akind.socket);
    if (_i)
        leave_a_write_open(&idler);
    else
        leave_an_export_unread(client, &idler);
    ASSERT_OK(add_lot(client, "new", &err));
    ASSERT_CONTAINS(test_daemon_log(&akind), _i ? "left a write unfinished" : "read no reply");
    ck_assert_int_eq(test_rows_in(client, "old"), -1);

    /* When no client holds memory worth reclaiming, the write fails and idle clients stay
     * connected. */
    ASSERT_FAILS(add_lot(client, "more", &err), AKIN_EXHAUSTED, "memory.limit");
    ck_assert_int_eq(small_status(client, "clients", "stalled"), 1);
    test_raw_request(&innocent, "list");
    ASSERT_ACCEPTED(test_raw_ask(&innocent));
    test_raw_close(&idler);
    test_raw_close(&innocent);
    test_daemon_finish(&akind, client);
}

static uint64_t open_write(test_raw *raw, size_t rows) {
    akin_put_text(test_raw_request(raw, "begin"), "name", "c");
    uint64_t write = test_reply_uint(test_raw_ask(raw), "write");
    akin_matrix sequence = test_sequence(0, rows, DIM);
    akin_put_uint(test_raw_request(raw, "append"), "write", write);
    test_put_floats(&raw->request, "vectors", sequence.data, rows, DIM);
    ASSERT_ACCEPTED(test_raw_ask(raw));
    test_sequence_free(&sequence);
    return write;
}

static const msgpack_object *commit(test_raw *raw, uint64_t write) {
    akin_put_uint(test_raw_request(raw, "commit"), "write", write);
    return test_raw_ask(raw);
}

/* One batch from add_lot fits beside this row, but two do not. */
static akin_client *start_with_one_row(void) {
    static const float zeros[DIM];
    akin_client *client = start("limits.stall_seconds=1");
    small_add(client, "c", AKIN_L2, AKIN_F32, 1, DIM, zeros);
    return client;
}

TEST(a_waiting_write_gets_the_slots_of_an_idle_one_in_its_own_collection) {
    akin_error err;
    akin_client *client = start_with_one_row();
    test_raw idler = test_raw_connect(akind.socket);
    open_write(&idler, 5000);
    ASSERT_OK(add_lot(client, "c", &err));
    ck_assert_int_eq(test_rows_in(client, "c"), 5001);
    test_raw_close(&idler);
    finish(client);
}

TEST(a_write_that_is_too_large_closes_no_client_that_holds_little) {
    akin_error err;
    akin_client *client = start_with_one_row();
    test_raw raw = test_raw_connect(akind.socket);
    uint64_t write = open_write(&raw, 1);
    ASSERT_OK(add_lot(client, "c", &err));
    ASSERT_FAILS(add_lot(client, "c", &err), AKIN_EXHAUSTED, "memory.limit");
    ASSERT_ACCEPTED(commit(&raw, write));
    test_raw_close(&raw);
    finish(client);
}

TEST(a_client_is_not_closed_for_a_write_of_its_own) {
    akin_client *client = start_with_one_row();
    test_raw raw = test_raw_connect(akind.socket);
    uint64_t write = open_write(&raw, 5000);
    akin_matrix rows = test_sequence(0, 5000, DIM);
    akin_put_text(test_raw_request(&raw, "add"), "name", "c");
    test_put_floats(&raw.request, "vectors", rows.data, rows.rows, DIM);
    ASSERT_REFUSED(test_raw_ask(&raw), "exhausted", "memory.limit");
    ASSERT_ACCEPTED(commit(&raw, write));
    test_sequence_free(&rows);
    test_raw_close(&raw);
    finish(client);
}

TEST(a_client_whose_next_part_is_on_its_way_is_not_idle) {
    akin_client *client = start_with_one_row();
    test_raw slow = test_raw_connect(akind.socket), other = test_raw_connect(akind.socket);
    uint64_t write = open_write(&slow, 5000);
    akin_matrix rows = test_sequence(0, 5000, DIM);
    akin_put_uint(test_raw_request(&slow, "append"), "write", write);
    test_put_floats(&slow.request, "vectors", rows.data, 10, DIM);
    const akin_writer *frame = test_raw_frame(&slow, 0);
    akin_put_text(test_raw_request(&other, "add"), "name", "c");
    test_put_floats(&other.request, "vectors", rows.data, rows.rows, DIM);
    test_raw_send(&other);
    size_t sent = 0;
    while (poll(&(struct pollfd){.fd = other.fd, .events = POLLIN}, 1, 10) == 0)
        test_raw_send_bytes(&slow, frame->bytes + sent++, 1, NULL, 0);
    ASSERT_REFUSED(test_raw_read(&other), "exhausted", "memory.limit");
    test_raw_send_bytes(&slow, frame->bytes + sent, frame->size - sent, NULL, 0);
    ASSERT_ACCEPTED(test_raw_read(&slow));
    ASSERT_ACCEPTED(commit(&slow, write));
    test_sequence_free(&rows);
    test_raw_close(&slow);
    test_raw_close(&other);
    finish(client);
}

TEST(a_read_that_is_too_large_to_parse_leaves_open_writes_alone) {
    akin_client *client = start_with_one_row();
    test_raw raw = test_raw_connect(akind.socket);
    uint64_t write = open_write(&raw, 1);
    akin_writer *request = test_raw_request(&raw, "count");
    akin_put_text(request, "name", "c");
    akin_open_array(request, "only");
    for (size_t i = 0; i < 600000; i++)
        akin_put_uint(request, NULL, i);
    akin_close_container(request);
    ASSERT_REFUSED(test_raw_ask(&raw), "limit", "limits.request_memory");
    ASSERT_ACCEPTED(commit(&raw, write));
    test_raw_close(&raw);
    finish(client);
}

/* Until an update is committed, its rows lie beside the old ones. */
TEST(an_update_of_a_full_store_must_fit_the_limits) {
    enum { ROWS = 1500 };
    static int64_t ids[ROWS];
    static const char *changes[ROWS];
    akin_error err;
    test_daemon_start(&akind, TEST_LIST("--set", "memory.attributes=16MiB", "--set",
                                        "limits.request_memory=4MiB"));
    akin_client *client = test_daemon_connect(&akind);
    char attributes[10100];
    snprintf(attributes, sizeof attributes, "{\"n\": 1, \"text\": \"%010000d\"}", 0);
    for (int64_t row = 0; row < ROWS; row++) {
        small_upsert(client, AKIN_L2, INTEGER_IDS(row), 1, FLOATS(0), TEXTS(attributes));
        ids[row] = row;
        changes[row] = "{\"n\": 2}";
    }
    ASSERT_FAILS(akin_update(client, "c", &(akin_ids){ROWS, ids, NULL}, changes, 0, NULL, &err),
                 AKIN_EXHAUSTED, "update fewer rows at once");
    ck_assert_uint_eq(small_count(client, "{\"n\": 2}"), 0);
    for (size_t first = 0; first < ROWS; first += 100)
        ASSERT_OK(
            akin_update(client, "c", &(akin_ids){100, ids + first, NULL}, changes, 0, NULL, &err));
    ck_assert_uint_eq(small_count(client, "{\"n\": 2}"), ROWS);
    test_daemon_finish(&akind, client);
}

/* Small rows without attributes are the worst case, since their pages are all that they have. */
TEST(a_full_store_is_changed_and_loaded_within_the_limits) {
    enum { BATCH = 20000, MAIN_MIB = 40 + 4 + 4, ROW_BYTES = 32 };
    static const float zeros[BATCH];
    static int64_t ids[4096];
    akin_error err;
    size_t rows = 0, vectors_and_program_mib = 0;
    for (int64_t round = 0; round < 2; round++) {
        test_daemon_start(&akind, TEST_LIST("--set", "memory.limit=512MiB", "--set",
                                            "memory.attributes=40MiB", "--set",
                                            "limits.request_memory=4MiB", "--set",
                                            "limits.buffer_bytes=4MiB"));
        akin_client *client = test_daemon_connect(&akind);
        const akin_matrix batch = {AKIN_F32, BATCH, 1, zeros};
        while (!round && small_try_add(client, "c", AKIN_L2, AKIN_F32, batch, &err) == AKIN_OK)
            rows += BATCH;
        if (!round) {
            ASSERT_CONTAINS(err.message, "memory.attributes");
            vectors_and_program_mib = peak_resident_mib() - rows * ROW_BYTES / AKIN_MIB;
        }
        akin_ids one_in_each_page = {0, ids, NULL};
        for (int64_t id = round; id < (int64_t)rows - BATCH / 2; id += 500)
            ids[one_in_each_page.count++] = id;
        ASSERT_OK(akin_delete(client, "c", &one_in_each_page, NULL, &err));
        ck_assert_int_eq(test_rows_in(client, "c"), rows -= one_in_each_page.count);
        if (!TEST_IS_SANITIZED)
            ck_assert_uint_le(peak_resident_mib(),
                              vectors_and_program_mib + MAIN_MIB + MAIN_MIB / 10);
        test_daemon_finish(&akind, client);
    }
}

/* Each deletion touches every page of rows, and each unread export keeps the old pages. */
TEST(unread_exports_cannot_pile_up_old_states) {
    enum { ROWS = 50000, ROUNDS = 4 };
    static const float zeros[ROWS * 16];
    akin_error err;
    test_daemon_start(&akind,
                      TEST_LIST("--set", "memory.attributes=4MiB", "--set",
                                "limits.stall_seconds=1", "--set", "limits.reply_bytes=256KiB"));
    akin_client *client = test_daemon_connect(&akind);
    small_add(client, "c", AKIN_L2, AKIN_F32, ROWS, 16, zeros);
    int64_t one_state = small_status(client, "memory", "attributes");
    test_raw idlers[ROUNDS];
    for (int64_t round = 0; round < ROUNDS; round++) {
        idlers[round] = test_raw_connect(akind.socket);
        akin_put_text(test_raw_request(&idlers[round], "export"), "name", "c");
        ASSERT_ACCEPTED(test_raw_ask(&idlers[round]));
        int64_t ids[ROWS / 500];
        for (size_t i = 0; i < AKIN_COUNT(ids); i++)
            ids[i] = 500 * (int64_t)i + round;
        ASSERT_OK(akin_delete(client, "c", &(akin_ids){AKIN_COUNT(ids), ids, NULL}, NULL, &err));
        ck_assert_int_le(small_status(client, "memory", "attributes"),
                         (int64_t)(4 * AKIN_MIB + AKIN_MIB / 4) + one_state);
    }
    ck_assert_int_gt(small_status(client, "clients", "stalled"), 0);
    for (size_t i = 0; i < ROUNDS; i++)
        test_raw_close(&idlers[i]);
    test_daemon_finish(&akind, client);
}

TEST(the_automatic_limits_and_a_tenth_more_fit_any_host) {
    for (size_t memory = 128 * AKIN_MIB; memory <= 8192 * AKIN_GIB; memory += memory / 3) {
        for (int has_card = 0; has_card < 2; has_card++) {
            akin_memory_shares shares = akin_share_memory(memory, has_card);
            size_t sum = shares.rows + shares.attributes + shares.requests + shares.buffers;
            ck_assert_uint_le(sum + sum / 10, memory);
            ck_assert_uint_ge(shares.rows, memory / 3);
        }
    }
}

TEST(the_daemons_default_limits_fit_this_host, .on = ON_CPU) {
    akin_client *client = test_connect();
    int64_t sum = small_status(client, "memory", "limit") +
                  small_status(client, "memory", "host_limit") +
                  small_status(client, "memory", "attributes_limit") +
                  small_status(client, "memory", "requests_limit");
    ck_assert_int_le(sum + sum / 10, (int64_t)akin_host_memory());
    akin_close(client);
}
