/* Small collections take little memory and disk, small commits write little, and a table gives the
 * same answers at every size that it grows through. */
#include "protocol/common.h"
#include "tests/support/daemon.h"
#include "tests/support/sequence.h"
#include "tests/support/shell.h"
#include "tests/support/small.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static test_daemon server;

static akin_client *restart(akin_client *client) {
    akin_close(client);
    test_daemon_signal(&server, SIGKILL);
    test_daemon_stop(&server);
    test_daemon_start_on_backend(&server, NULL);
    return test_daemon_connect(&server);
}

static void add_rows(akin_client *client, const char *name, size_t first, size_t rows, size_t dim) {
    akin_error err;
    akin_matrix sequence = test_sequence(first, rows, dim);
    ASSERT_OK(akin_add(client, name, &sequence, &test_create_l2, NULL, &err));
    test_sequence_free(&sequence);
}

/* On a card, scratch follows the memory that was free at each start. */
static int64_t used_beside_scratch(akin_client *client) {
    return small_status(client, "memory", "used") - small_status(client, "memory", "scratch");
}

TEST(each_takes_at_most_twice_its_data_and_32_kib, .on = ON_EVERY_BACKEND, .loops = 3) {
    enum { COLLECTIONS = 40, ROWS = 100 };
    size_t dim = (size_t[]){4, 384, 512}[_i];
    size_t most = COLLECTIONS * (2 * dim * sizeof(float) * ROWS + 32 * AKIN_KIB);
    test_daemon_start_on_backend(&server, NULL);
    akin_client *client = test_daemon_connect(&server);
    int64_t empty = used_beside_scratch(client);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COLLECTIONS; i++) {
            char name[16];
            snprintf(name, sizeof name, "c%zu", i);
            if (round == 0)
                add_rows(client, name, i, ROWS, dim);
            akin_matrix query = test_sequence(i + 7, 1, dim);
            small_expect(client, name, dim, query.data, 2, 2, IDS(7, 6), FLOATS(0, sqrtf(2)));
            test_sequence_free(&query);
        }
        int64_t used =
            used_beside_scratch(client) - empty + small_status(client, "memory", "attributes");
        ck_assert_uint_le((size_t)used, most);
        ck_assert_uint_le(strtoul(RUN("du -sB1 data")->out, NULL, 10), most);
        client = restart(client);
    }
    test_daemon_finish(&server, client);
}

/* With 768 columns, the CPU's codes pass from the near run into the far one at the last sizes. */
TEST(every_row_is_found_at_every_size, .on = ON_EVERY_BACKEND, .loops = 2) {
    size_t dim = _i ? 768 : 3, rows = 0;
    test_daemon_start_on_backend(&server, NULL);
    akin_client *client = test_daemon_connect(&server);
    for (size_t step = 0; rows < (_i ? 4500 : 17000); step++) {
        size_t more = 1 + rows / 6;
        add_rows(client, "sequence", rows, more, dim);
        rows += more;
        for (size_t first = 0; first < rows; first += 1 + rows / 5)
            test_search_sequence(client, first, akin_min(rows - first, 20), dim);
        if (step == 24 || step == 33)
            client = restart(client);
    }
    test_daemon_finish(&server, client);
}

/* The refused row comes last, when the table has grown to have room for codes. */
TEST(rows_are_found_after_a_refused_write_has_grown_their_table, .on = ON_EVERY_BACKEND) {
    enum { DIM = 64, ROWS = 100, REFUSED = 1000 };
    akin_error err;
    test_daemon_start_on_backend(&server, NULL);
    akin_client *client = test_daemon_connect(&server);
    add_rows(client, "sequence", 0, ROWS, DIM);
    akin_matrix refused = test_sequence(ROWS, REFUSED, DIM);
    ((float *)refused.data)[REFUSED * DIM - 1] = NAN;
    ASSERT_FAILS(akin_add(client, "sequence", &refused, NULL, NULL, &err), AKIN_INVALID, "NaN");
    test_sequence_free(&refused);
    test_search_sequence(client, 0, ROWS, DIM);
    add_rows(client, "sequence", ROWS, 1, DIM);
    test_search_sequence(client, 0, ROWS + 1, DIM);
    test_daemon_finish(&server, client);
}

TEST(a_large_batch_gets_a_small_table_its_codes, .on = ON_EVERY_BACKEND) {
    enum { DIM = 384, ROWS = 100, QUERIES = 600 };
    test_daemon_start_on_backend(&server, NULL);
    akin_client *client = test_daemon_connect(&server);
    add_rows(client, "sequence", 0, ROWS, DIM);
    int64_t before = small_status(client, "memory", "used");
    akin_matrix queries = test_sequence(0, QUERIES, DIM);
    for (int round = 0; round < 3; round++) {
        akin_hits *hits = small_search(client, "sequence", queries, 1);
        for (int64_t query = 0; query < QUERIES; query++) {
            int64_t nearest = query < ROWS ? query : ROWS - 1, gap = query - nearest;
            small_expect_hits(hits, (size_t)query, 1, &nearest,
                              FLOATS((float)sqrt((double)(2 * gap * gap))));
        }
        akin_hits_free(hits);
    }
    ck_assert_int_gt(small_status(client, "memory", "used"), before + (int64_t)256 * DIM);
    add_rows(client, "sequence", ROWS, 1, DIM);
    test_search_sequence(client, 0, ROWS + 1, DIM);
    test_sequence_free(&queries);
    test_daemon_finish(&server, client);
}

static size_t bytes_written(void) {
    char script[64];
    snprintf(script, sizeof script, "sed -n 's/wchar: //p' /proc/%d/io", server.pid);
    return strtoul(RUN(script)->out, NULL, 10);
}

/* Where rows are replaced or deleted, the count includes the erasure of the log. */
TEST(a_commit_of_one_row_writes_at_most_32_kib, .loops = 3) {
    enum { ADDS, REPLACES, DELETES, DIM = 384, ROWS = 20000, COMMITS = 100 };
    static const int gained[] = {COMMITS, 0, -COMMITS};
    akin_error err;
    test_daemon_start(&server, NULL);
    akin_client *client = test_daemon_connect(&server);
    add_rows(client, "c", 0, ROWS, DIM);
    size_t before = bytes_written();
    for (int64_t i = 0; i < COMMITS; i++) {
        float vector[DIM];
        const akin_ids *id = INTEGER_IDS(_i == ADDS ? ROWS + i : i * 197);
        test_sequence_in(vector, (size_t)i + 1, 1, DIM);
        if (_i == DELETES)
            ASSERT_OK(akin_delete(client, "c", id, NULL, &err));
        else
            small_upsert(client, AKIN_L2, id, DIM, vector, NULL);
    }
    if (_i != ADDS)
        shell_until("test ! -s data/c.akin-wal");
    ck_assert_uint_le((bytes_written() - before) / COMMITS, 32 * AKIN_KIB);
    ck_assert_int_eq(test_rows_in(client, "c"), ROWS + gained[_i]);
    test_daemon_finish(&server, client);
}
