/* akind beside another process that takes the card's memory after akind has started. */
#include "daemon/backends/cuda/backend.h"
#include "daemon/backends/cuda/card.h"
#include "daemon/engine/memory/memory.h"
#include "tests/cuda/fake_driver.h"
#include "tests/support/rigged.h"
#include "tests/support/sequence.h"
#include "tests/support/small.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* A segment has 8 MiB of rows, and some 2 MiB that stay on the card. */
enum { DIM = 1024, SEGMENT_ROWS = 2048, PATIENCE_MILLISECONDS = 20000 };

#define WAIT_UNTIL(condition)                        \
    for (int tries_ = 0; !(condition); usleep(1000)) \
    ck_assert_msg(++tries_ < PATIENCE_MILLISECONDS, "never true: %s", #condition)

typedef struct {
    void (*crowd)(void); /* Takes all of the free memory. */
    void (*leave)(void);
    size_t (*free_bytes)(void);
    size_t segments; /* To add at a time. */
} neighbour;

static test_daemon akind;
static akin_client *client;

static akin_status try_add(const char *name, size_t segments, akin_error *err) {
    akin_create_options create =
        AKIN_INIT(akin_create_options, .metric = AKIN_L2, .flags = AKIN_CREATE_EPHEMERAL);
    int64_t first = test_rows_in(client, name);
    akin_matrix sequence =
        test_sequence(first < 0 ? 0 : (size_t)first, segments * SEGMENT_ROWS, DIM);
    akin_status status =
        akin_add(client, name, &sequence,
                 &(akin_write_options)AKIN_INIT(akin_write_options, .create = &create), NULL, err);
    test_sequence_free(&sequence);
    return status;
}

static void check_search(size_t segments) {
    for (size_t row = 5; row < segments * SEGMENT_ROWS; row += segments * SEGMENT_ROWS / 3)
        test_search_sequence(client, row, 1, DIM);
}

/* The update borrows scratch. With one row as its only pattern, it gives that row. */
static void check_hopfield(void) {
    static float query[DIM], result[DIM];
    akin_error err;
    const akin_hopfield_options options =
        AKIN_INIT(akin_hopfield_options, .beta = 1, .filter = FILTER(.only = INTEGER_IDS(7)));
    ASSERT_OK(akin_hopfield(client, "sequence", &(akin_matrix){AKIN_F32, 1, DIM, query}, &options,
                            result, NULL, &err));
    ck_assert_float_eq_tol(result[DIM - 1], 7, 1e-3f);
}

static int64_t memory_figure(const char *key) {
    return small_status(client, "memory", key);
}

static void live_beside(const neighbour *other) {
    akin_error err;
    size_t segments = other->segments;
    client = test_daemon_connect(&akind);
    ASSERT_OK(try_add("sequence", segments, &err));
    ck_assert_int_eq(memory_figure("host"), 0);

    other->crowd();
    ASSERT_OK(try_add("sequence", segments, &err));
    ck_assert_int_gt(memory_figure("host"), 0);
    other->crowd();
    check_search(2 * segments);
    check_hopfield();
    ASSERT_OK(try_add("new", 1, &err));

    other->leave();
    WAIT_UNTIL(memory_figure("host") == 0);
    check_search(2 * segments);

    /* No request comes now, and still the daemon makes room for the neighbour's next step. */
    other->crowd();
    WAIT_UNTIL(other->free_bytes() >= 32 * AKIN_MIB);
    check_search(2 * segments);
    other->leave();
    akin_close(client);
}

static void start_rigged(void) {
    rigged_prepare(RIGGED_EMULATED_CARD);
    ck_assert_msg(rigged_launch(&akind), "%s", test_daemon_log(&akind));
}

TEST(rows_leave_an_emulated_card_that_fills_up_and_come_back, .timeout = 120) {
    rigged_give_whole_card(true);
    start_rigged();
    live_beside(&(neighbour){rigged_crowd_card, rigged_leave_card, rigged_free_on_card, 4});
    ck_assert_int_eq(rigged_end(&akind), 0);
}

TEST(without_host_memory_a_full_card_refuses_writes_alone) {
    akin_error err;
    rigged_give_whole_card(false);
    start_rigged();
    client = test_daemon_connect(&akind);
    ASSERT_OK(try_add("sequence", 1, &err));
    rigged_crowd_card();
    ASSERT_FAILS(try_add("sequence", 6, &err), AKIN_EXHAUSTED, "set memory.host_limit");
    check_hopfield();
    check_search(1);

    rigged_leave_card();
    int64_t scratch = memory_figure("scratch");
    check_hopfield();
    ck_assert_int_gt(memory_figure("scratch"), scratch);
    WAIT_UNTIL(memory_figure("scratch") < scratch); /* An unused loan goes back to the card. */
    ASSERT_OK(try_add("sequence", 1, &err));
    akin_close(client);
    ck_assert_int_eq(rigged_end(&akind), 0);
}

TEST(a_limit_that_is_set_is_all_that_rows_take, .loops = 2) {
    akin_error err;
    akin_backend *backend;
    const akin_cuda_options options = {
        .memory_limit = _i ? AKIN_LEAST_MEMORY : 0, .share = 100, .background_share = 100};
    ASSERT_OK(akin_cuda_open_with(fake_driver(), &options, &backend, &err));
    ck_assert_int_eq(backend->usual_host_limit == 0, _i);
    backend->ops->close(backend);
}

static akin_card card;
static CUdeviceptr blocks[4096];
static size_t block_count;

static size_t free_on_real_card(void) {
    size_t left = 0, total;
    ck_assert_int_eq(card.driver.MemGetInfo(&left, &total), CUDA_SUCCESS);
    return left;
}

static void *driver_function(const char *name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static void crowd_real_card(void) {
    PFN_cuMemAlloc_v3020 allocate = (PFN_cuMemAlloc_v3020)driver_function("cuMemAlloc_v2");
    for (size_t size = 16 * AKIN_GIB; size >= 2 * AKIN_MIB; size /= 2)
        while (block_count < AKIN_COUNT(blocks) &&
               allocate(&blocks[block_count], size) == CUDA_SUCCESS)
            block_count++;
    ck_assert_uint_lt(free_on_real_card(), AKIN_GIB);
}

static void leave_real_card(void) {
    PFN_cuMemFree_v3020 release = (PFN_cuMemFree_v3020)driver_function("cuMemFree_v2");
    while (block_count)
        ck_assert_int_eq(release(blocks[--block_count]), CUDA_SUCCESS);
}

TEST(rows_leave_a_real_card_that_fills_up_and_come_back, .on = ON_EVERY_GPU_BACKEND,
     .timeout = 120) {
    akin_error err;
    if (test_current_backend()->settings[1])
        test_skip("once is enough");
    if (!getenv("AKIN_TEST_WHOLE_CARD"))
        test_skip("it takes all of the card's memory; run it alone, with AKIN_TEST_WHOLE_CARD=1");
    test_daemon_start_on_backend(&akind, NULL);
    ASSERT_OK(akin_driver_load(&card.driver, &err));
    ASSERT_OK(akin_card_open(&card, 0, &err));
    live_beside(&(neighbour){crowd_real_card, leave_real_card, free_on_real_card, 32});
    akin_card_close(&card);
    ck_assert_int_eq(test_daemon_stop(&akind), 0);
}
