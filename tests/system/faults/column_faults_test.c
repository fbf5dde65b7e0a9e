/* Each allocation fails in turn while columns are built, read and written. A request must then give
 * the right answer or an error, and afterwards the columns must agree with the rows. */
#include "protocol/common.h"
#include "protocol/error.h"
#include "tests/support/json_text.h"
#include "tests/support/rigged.h"
#include "tests/support/small.h"

#include <stdio.h>
#include <unistd.h>

enum { ROWS = 1200, DOC_ROWS = 4 };

static akin_client *client;

/* Row i has the vector i, and the tags i % 2 and 2 + i % 3. */
static void add_rows(void) {
    static char texts[ROWS][64];
    static const char *attributes[ROWS];
    static float values[ROWS];
    for (int i = 0; i < ROWS; i++) {
        snprintf(texts[i], sizeof *texts, "{\"doc\": \"d%d\", \"n\": %d, \"tags\": [%d, %d]}",
                 i / DOC_ROWS, i, i % 2, 2 + i % 3);
        attributes[i] = texts[i];
        values[i] = (float)i;
    }
    akin_error err;
    const akin_create_options create =
        AKIN_INIT(akin_create_options, .dim = 1, .metric = AKIN_L2, .flags = AKIN_CREATE_EPHEMERAL);
    const akin_rows rows =
        AKIN_INIT(akin_rows, .vectors = {AKIN_F32, ROWS, 1, values}, .attributes = attributes);
    ASSERT_OK(akin_create(client, "c", &create, &err));
    ASSERT_OK(akin_upsert(client, "c", &rows, NULL, NULL, &err));
}

static akin_status expect(const char *where, const char *expected, akin_error *err) {
    akin_hits *hits;
    AKIN_TRY(akin_search(client, "c", &(akin_matrix){AKIN_F32, 1, 1, FLOATS(0)},
                         SEARCH(.k = 2, .filter = FILTER(.where = test_json(where))), &hits, err));
    ck_assert_str_eq(small_format_hits(hits, 0), expected);
    akin_hits_free(hits);
    return AKIN_OK;
}

static akin_status search(bool is_written, akin_error *err) {
    AKIN_TRY(expect("{'n': {'$gt': 7}, 'tags': 0}", is_written ? "1=1 12=12" : "8=8 10=10", err));
    return expect("{'doc': {'$in': ['d2', 'new'], '$regex': '.'}}", is_written ? "1=1" : "8=8 9=9",
                  err);
}

static akin_status change_rows(akin_error *err) {
    akin_write *write;
    AKIN_TRY(akin_write_begin(client, "c", NULL, &write, err));
    akin_write_update(write, INTEGER_IDS(1),
                      TEXTS("{\"doc\": \"new\", \"n\": [0, 9], \"tags\": [0, 7]}"), 0, NULL);
    akin_write_delete_where(write, "{\"doc\": \"d2\"}", NULL);
    return akin_write_commit(write, NULL, err);
}

static akin_client *connect_to(const test_daemon *akind) {
    akin_error err;
    akin_client *made;
    ASSERT_OK(
        akin_connect(&(akin_connect_options)AKIN_INIT(akin_connect_options, .socket = akind->socket,
                                                      .flags = AKIN_CONNECT_NO_REPEAT),
                     &made, &err));
    return made;
}

TEST(each_allocation_of_a_column_may_fail, .loops = 2, .timeout = 600) {
    test_daemon akind;
    akin_error err;
    rigged_prepare(_i ? RIGGED_EMULATED_CARD : RIGGED_CPU);
    ck_assert_msg(rigged_launch(&akind), "%s", test_daemon_log(&akind));
    client = connect_to(&akind);
    long nth = 0;
    for (bool struck = true; struck;) {
        add_rows();
        rigged_inject_fault(INJECT_FAIL_ANY_ALLOCATION, ++nth);
        akin_status status = search(false, &err);
        status = status == AKIN_OK ? change_rows(&err) : status;
        status = status == AKIN_OK ? search(true, &err) : status;
        struck = rigged_cancel_fault();
        ck_assert_msg(status == AKIN_OK ||
                          (struck && (status == AKIN_EXHAUSTED || status == AKIN_UNAVAILABLE)),
                      "%ld: %s", nth, err.message);
        akin_close(client);
        client = connect_to(&akind);
        ASSERT_OK(change_rows(&err));
        ASSERT_OK(search(true, &err));
        ck_assert_uint_eq(small_count(client, "{\"n\": {\"$gte\": 0}}"), ROWS - DOC_ROWS);
        if (!struck)
            ck_assert_int_gt(small_status(client, "memory", "columns"), 0);
        ASSERT_OK(akin_drop(client, "c", &err));
    }
    for (int tries = 0; small_status(client, "memory", "columns"); usleep(1000))
        ck_assert_int_lt(++tries, 10000);
    akin_close(client);
    ck_assert_int_eq(rigged_end(&akind), 0);
}
