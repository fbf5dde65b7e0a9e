/* The host's half of the CUDA back end, on a fake driver, so that it is tested without a card. */
#include "daemon/backends/cuda/backend.h"
#include "protocol/common.h"
#include "tests/cuda/fake_driver.h"
#include "tests/support/test.h"

#include <stdio.h>

static const akin_cuda_options usual = {.pool_start = AKIN_MIB,
                                        .pool_keep = 8 * AKIN_MIB,
                                        .graphs = true,
                                        .share = 100,
                                        .background_share = 100};

static const char *fact_of(const akin_facts *facts, const char *name) {
    for (size_t i = 0; i < facts->count; i++)
        if (strcmp(facts->items[i].name, name) == 0)
            return facts->items[i].text;
    return "not loaded";
}

TEST(streams_have_their_priorities_and_the_pool_its_bounds) {
    static const int expected[] = {-5, -5, -5, -2, -2, -3, -2, 0};
    akin_error err;
    akin_backend *backend;
    ASSERT_OK(akin_cuda_open_with(fake_driver(), &usual, &backend, &err));
    ck_assert_int_eq(fake.streams, 8);
    ck_assert_mem_eq(fake.priorities, expected, sizeof expected);
    ck_assert_uint_eq(backend->memory_limit, AKIN_GIB / 10 * 9);
    ck_assert_uint_ge(fake.pool_limit, backend->memory_limit);
    ck_assert_uint_le(fake.pool_limit, AKIN_GIB);
    ck_assert_uint_eq(fake.pool_threshold, 8 * AKIN_MIB);
    backend->ops->close(backend);
    ck_assert_int_eq(fake.outstanding, 0);
}

TEST(shares_confine_streams_or_are_done_without, .loops = 2) {
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    akin_error err;
    akin_backend *backend;
    akin_cuda_options options = usual;
    akin_driver driver = *fake_driver();
    options.share = 50;
    options.background_share = 10;
    driver.GreenCtxCreate = _i ? NULL : driver.GreenCtxCreate;
    ASSERT_OK(akin_cuda_open_with(&driver, &options, &backend, &err));
    ck_assert_uint_eq(fake.multiprocessors[AKIN_ROLE_SIMILARITY], _i ? 0 : 72);
    ck_assert_uint_eq(fake.multiprocessors[AKIN_ROLE_GENERAL], _i ? 0 : 16);
    ASSERT_CONTAINS(fact_of(&backend->details, "green_contexts"),
                    _i ? "has no green contexts" : "72 multiprocessors, 16");
    backend->ops->close(backend);
    ck_assert_int_eq(fake.outstanding, 0);
}

TEST(each_card_gets_a_screen_that_runs_on_it) {
    static const int capabilities[] = {75, 80, 86, 89, 90, 100, 110, 120, 130};
    for (size_t i = 0; i < AKIN_COUNT(capabilities); i++) {
        akin_error err;
        akin_backend *backend;
        const akin_driver *driver = fake_driver();
        fake.capability = capabilities[i];
        ASSERT_OK(akin_cuda_open_with(driver, &usual, &backend, &err));
        bool hopper = fake.capability == 90;
        ck_assert_str_eq(fact_of(&backend->kernels, "screen_hopper"),
                         hopper ? "sm_90a" : "not loaded");
        ck_assert_int_eq(
            strcmp(fact_of(&backend->kernels, "screen_portable_64"), "not loaded") == 0, hopper);
        if (fake.capability == 130)
            ck_assert_str_eq(fact_of(&backend->kernels, "rescore"), "compute_75 PTX");
        backend->ops->close(backend);
    }
}

TEST(what_cannot_be_loaded_is_named_at_the_start) {
    akin_error err;
    akin_backend *backend;
    akin_cuda_options options = usual;
    const akin_driver *driver = fake_driver();
    fake.capability = 70;
    ASSERT_FAILS(akin_cuda_open_with(driver, &options, &backend, &err), AKIN_UNSUPPORTED,
                 "compute capability 7.0, but akin needs 7.5");
    fake.capability = 120;
    options.screen = AKIN_SCREEN_HOPPER;
    ASSERT_FAILS(akin_cuda_open_with(driver, &options, &backend, &err), AKIN_UNSUPPORTED,
                 "no code that runs on compute capability 12.0; it has sm_90a");
    fake.missing_entry = "rescore";
    ASSERT_FAILS(akin_cuda_open_with(driver, &usual, &backend, &err), AKIN_UNSUPPORTED,
                 "the module finish has no entry named rescore");
    options.device = 1;
    ASSERT_FAILS(akin_cuda_open_with(driver, &options, &backend, &err), AKIN_UNSUPPORTED,
                 "cuda.device is 1, but CUDA sees 1 card");
    ck_assert_int_eq(fake.outstanding, 0);
}

enum { LARGE = 3 << 19 };
static char sent[LARGE], received[LARGE];

/* Sends bytes to the card and back, past one kernel. */
static akin_status round_trip(akin_backend *backend, void *memory, size_t bytes, unsigned after,
                              akin_error *err) {
    akin_plan plan = {.role = AKIN_ROLE_SIMILARITY, .after = after, .recurs = true};
    akin_plan_copy(&plan, akin_on_device(memory), akin_on_host(sent), bytes);
    akin_plan_kernel(&plan, AKIN_SORT_HITS)->search.queries = 1;
    akin_plan_copy(&plan, akin_on_host(received), akin_on_device(memory), bytes);
    fake.trace[0] = 0;
    AKIN_TRY(backend->ops->start(backend, &plan, err));
    bool finished;
    return backend->ops->poll(backend, plan.role, &finished, err);
}

TEST(large_copies_take_their_own_streams_and_small_plans_become_graphs) {
    akin_error err;
    akin_backend *backend;
    void *memory;
    ASSERT_OK(akin_cuda_open_with(fake_driver(), &usual, &backend, &err));
    ASSERT_OK(backend->ops->allocate(backend, AKIN_ROLE_UPLOAD, LARGE, &memory, &err));
    for (size_t i = 0; i < LARGE; i++)
        sent[i] = (char)(i % 101);

    ASSERT_OK(round_trip(backend, memory, LARGE, 1u << AKIN_ROLE_GENERAL, &err));
    ck_assert_str_eq(fake.trace,
                     "wait3 in3 in3 record3 wait0 sort_hits0 record0 wait4 out4 record4");
    ck_assert(memcmp(sent, received, LARGE) == 0);
    ASSERT_OK(round_trip(backend, memory, 64, 0, &err));
    ck_assert_str_eq(fake.trace, "copy_bytes0 sort_hits0 copy_bytes0 record0");
    for (int i = 0; i < 3; i++)
        ASSERT_OK(round_trip(backend, memory, 64, 0, &err));
    ck_assert_str_eq(fake.trace, "graph0 record0");
    ck_assert_uint_eq(backend->graph_launches, 2);

    backend->ops->release(backend, memory, LARGE);
    backend->ops->close(backend);
    ck_assert_int_eq(fake.outstanding, 0);
}

static void screen_once(akin_backend *backend, uint32_t width) {
    akin_error err;
    bool finished;
    akin_plan plan = {.role = AKIN_ROLE_SIMILARITY, .recurs = true};
    akin_search_args *args = &akin_plan_kernel(&plan, AKIN_SCREEN)->search;
    args->generations[0].width = width;
    args->queries = 1;
    args->scan = (akin_tile_run){0, 4000, 1};
    fake.trace[0] = 0;
    ASSERT_OK(backend->ops->start(backend, &plan, &err));
    bool is_hopper = strstr(fake.trace, "screen_hopper");
    fake.milliseconds = is_hopper == (width == 64) ? 1.0f : 1.1f;
    ASSERT_OK(backend->ops->poll(backend, plan.role, &finished, &err));
}

TEST(each_width_settles_on_the_screen_that_was_faster) {
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    akin_error err;
    akin_backend *backend;
    ASSERT_OK(akin_cuda_open_with(fake_driver(), &usual, &backend, &err));
    for (int trial = 0; trial < 2 * 9; trial++) {
        screen_once(backend, trial % 2 ? 64 : 128);
        ASSERT_CONTAINS(fake.trace, "record0 screen_");
    }
    screen_once(backend, 64);
    ck_assert_str_eq(fake.trace, "screen_hopper0 record0");
    for (int i = 0; i < 3; i++)
        screen_once(backend, 128);
    ck_assert_str_eq(fake.trace, "capture0 screen_portable_160 graph0 record0");
    backend->ops->close(backend);
    ck_assert_int_eq(fake.outstanding, 0);
}

/* Tries everything twice. A failure must either pass, or mark the back end as lost for good. */
static void use(akin_backend *backend) {
    akin_error err;
    void *memory = NULL;
    for (int tries = 0; tries < 2 && !memory; tries++)
        backend->ops->allocate(backend, AKIN_ROLE_UPLOAD, LARGE, &memory, &err);
    ck_assert(memory || backend->lost);
    for (int i = 0; memory && i < 5; i++) {
        size_t bytes = i == 4 ? LARGE : 64;
        if (round_trip(backend, memory, bytes, 0, &err) == AKIN_OK)
            continue;
        ASSERT_CONTAINS(err.message, "fake failure");
        ck_assert(backend->lost || fake.failure == CUDA_ERROR_OUT_OF_MEMORY);
        ck_assert_int_eq(err.retryable, backend->lost);
        ck_assert_int_eq(round_trip(backend, memory, bytes, 0, &err),
                         backend->lost ? AKIN_DEVICE : AKIN_OK);
    }
    if (memory)
        backend->ops->release(backend, memory, LARGE);
}

TEST(any_driver_call_may_fail, .loops = 2) {
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr)); /* Each fault is logged. */
    long failing = 0;
    do {
        akin_error err;
        akin_backend *backend;
        const akin_driver *driver = fake_driver();
        fake.failing_call = ++failing;
        fake.failure = _i ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_OUT_OF_MEMORY;
        if (akin_cuda_open_with(driver, &usual, &backend, &err) == AKIN_OK) {
            use(backend);
            backend->ops->close(backend);
        } else {
            ASSERT_CONTAINS(err.message, "fake failure");
        }
        ck_assert_msg(fake.outstanding == 0, "failing call %ld leaks", failing);
    } while (fake.calls >= failing);
    ck_assert_int_gt(failing, 80);
}

TEST(errors_are_sorted_by_category_and_by_whether_they_stick) {
    static const int sticky[] = {214, 226, 700, 702, 710, 714, 715, 716,
                                 717, 718, 719, 721, 810, 911, 999};
    for (size_t i = 0; i < AKIN_COUNT(sticky); i++) {
        akin_cuda_failure failure = akin_cuda_classify((CUresult)sticky[i]);
        ck_assert(failure.sticky && failure.status == AKIN_DEVICE);
    }
    static const struct {
        int result;
        akin_status status;
    } passing[] = {{2, AKIN_EXHAUSTED},     {34, AKIN_UNSUPPORTED},  {100, AKIN_UNSUPPORTED},
                   {209, AKIN_UNSUPPORTED}, {222, AKIN_UNSUPPORTED}, {701, AKIN_INTERNAL},
                   {46, AKIN_DEVICE}};
    for (size_t i = 0; i < AKIN_COUNT(passing); i++) {
        akin_cuda_failure failure = akin_cuda_classify((CUresult)passing[i].result);
        ck_assert(!failure.sticky && failure.status == passing[i].status);
    }
}
