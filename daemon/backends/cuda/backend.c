/* Puts the parts of the CUDA back end together. */
#include "daemon/backends/cuda/backend.h"

#include "daemon/backends/cuda/pool.h"
#include "daemon/backends/cuda/runner.h"
#include "daemon/backends/cuda/sensors.h"
#include "daemon/backends/cuda/staging.h"
#include "daemon/backends/cuda/tensor/state.h"
#include "daemon/backends/cuda/tensor/toolchain.h"
#include "daemon/util/host.h"
#include "daemon/util/log.h"
#include "protocol/common.h"
#include "protocol/text.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_FLOAT64_SLOWNESS = 4, /* Against float32, for it to count as fast. */
    FLOAT64_SCREEN_GAIN = 10,
    /* Rows that tie cannot be weeded out. Slow float64 scores one value in a multiprocessor's
     * cycle, which is about a quarter of what reading the rows allows. */
    SLOW_RESCORING = 4,
};
/* These are measured on an H100. Other cards have about the portable screen's ratio of products to
 * bytes there. */
static const akin_search_costs HOPPER_COSTS = {.read_byte = 300,
                                               .rescored_byte = 400,
                                               .listed_row = 2e5,
                                               .longest_list_row = 1.6e6,
                                               .least_width = 320};
static const akin_search_costs PORTABLE_COSTS = {.read_byte = 130,
                                                 .rescored_byte = 180,
                                                 .listed_row = 1e5,
                                                 .longest_list_row = 7e5,
                                                 .least_width = 192};
/* An H100's multiprocessor does this many products in about 1.5 ms. In that time the whole card
 * screens a million rows of 1024 columns for 1024 queries. */
#define MULTIPROCESSOR_PRODUCTS ((size_t)10 << 30)
#define MULTIPROCESSOR_VALUES ((size_t)48 << 20)        /* About 4 ms of re-scoring. */
#define MULTIPROCESSOR_MOVE_PRODUCTS ((size_t)20 << 20) /* About 0.3 ms of re-encoding. */
/* Half of the headroom exceeds the step by which the pool grows, so rows do not move back and
 * forth. */
#define LEAST_HEADROOM (128 * AKIN_MIB)

typedef struct {
    akin_backend base;
    akin_card card;
    akin_launchers launchers;
    akin_sensors sensors;
    akin_streams streams;
    akin_device_pool pool;
    akin_runner runner;
    akin_cuda_toolchain toolchain;
} cuda_backend;

/* Makes the context current, since calls come from several threads. */
static cuda_backend *enter(akin_backend *base) {
    cuda_backend *self = AKIN_CONTAINER(base, cuda_backend, base);
    if (self->card.context)
        self->card.driver.CtxSetCurrent(self->card.context);
    return self;
}

static akin_status allocate(akin_backend *base, akin_role role, size_t bytes, void **out,
                            akin_error *err) {
    cuda_backend *self = enter(base);
    AKIN_TRY(akin_card_check_usable(&self->card, err));
    CUresult result = akin_device_pool_take(&self->pool, bytes, self->streams.of[role], out);
    base->reserved = akin_device_pool_reserved(&self->pool);
    char doing[64];
    snprintf(doing, sizeof doing, "taking %s of the card's memory", akin_text_bytes(bytes).text);
    return akin_card_check(&self->card, result, doing, err);
}

static void release(akin_backend *base, void *memory, size_t bytes) {
    (void)bytes;
    cuda_backend *self = enter(base);
    CUstream stream = self->streams.of[AKIN_ROLE_GENERAL];
    akin_card_require(&self->card, akin_streams_drain(&self->streams), "waiting to free memory",
                      NULL);
    akin_card_require(&self->card, akin_device_pool_give_back(&self->pool, memory, stream),
                      "freeing memory", NULL);
    base->reserved = akin_device_pool_reserved(&self->pool);
}

/* Addresses are unified, so kernels reach this memory through the host's own pointer. */
static akin_status allocate_host(akin_backend *base, size_t bytes, void **out, akin_error *err) {
    cuda_backend *self = enter(base);
    AKIN_TRY(akin_card_check_usable(&self->card, err));
    CUresult result = self->card.driver.MemHostAlloc(out, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return akin_fail(err, AKIN_EXHAUSTED,
                         "the system cannot pin %s more for rows, though memory.host_limit allows "
                         "it; free some main memory, or drop a collection",
                         akin_text_bytes(bytes).text);
    AKIN_TRY(akin_card_check(&self->card, result, "pinning host memory for rows", err));
    memset(*out, 0, bytes);
    return AKIN_OK;
}

static void release_host(akin_backend *base, void *memory) {
    cuda_backend *self = enter(base);
    akin_card_require(&self->card, akin_streams_drain(&self->streams),
                      "waiting to free host memory", NULL);
    akin_card_require(&self->card, self->card.driver.MemFreeHost(memory), "freeing host memory",
                      NULL);
}

static akin_status copy(akin_backend *base, void *to, const void *from, size_t bytes,
                        akin_error *err) {
    cuda_backend *self = enter(base);
    const akin_driver *cu = &self->card.driver;
    CUstream stream = self->streams.of[AKIN_ROLE_UPLOAD];
    AKIN_TRY(akin_card_require(&self->card, akin_streams_drain(&self->streams),
                               "waiting to move rows", err));
    CUresult result = cu->MemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
    AKIN_TRY(akin_card_check(&self->card, result, "moving rows", err));
    return akin_card_require(&self->card, cu->StreamSynchronize(stream), "moving rows", err);
}

static void trim(akin_backend *base) {
    cuda_backend *self = enter(base);
    akin_card_check(&self->card, akin_device_pool_trim(&self->pool), "trimming the pool", NULL);
    base->reserved = akin_device_pool_reserved(&self->pool);
}

static size_t free_bytes(akin_backend *base) {
    size_t left, total;
    return !base->lost && enter(base)->card.driver.MemGetInfo(&left, &total) == CUDA_SUCCESS
               ? left
               : SIZE_MAX;
}

static akin_status start(akin_backend *base, const akin_plan *plan, akin_error *err) {
    cuda_backend *self = enter(base);
    AKIN_TRY(akin_card_check_usable(&self->card, err));
    CUresult result = akin_runner_enqueue(&self->runner, plan);
    if (result == CUDA_SUCCESS)
        return akin_card_require(&self->card, akin_runner_mark(&self->runner, plan->role),
                                 "starting work", err);
    AKIN_TRY(
        akin_card_require(&self->card, akin_streams_drain(&self->streams), "starting work", err));
    return akin_card_check(&self->card, result, "starting work on the card", err);
}

static akin_status poll_plan(akin_backend *base, akin_role role, bool *finished, akin_error *err) {
    cuda_backend *self = enter(base);
    CUresult result = akin_runner_poll(&self->runner, role);
    *finished = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY
               ? AKIN_OK
               : akin_card_require(&self->card, result, "running a job", err);
}

static bool pin(akin_backend *base, void *memory, size_t bytes) {
    return akin_pin(&enter(base)->card.driver, memory, bytes);
}

static void unpin(akin_backend *base, void *memory, size_t bytes) {
    akin_unpin(&enter(base)->card.driver, memory, bytes);
}

static akin_reading read_sensors(akin_backend *base) {
    return akin_sensors_read(&AKIN_CONTAINER(base, cuda_backend, base)->sensors);
}

static void close_backend(akin_backend *base) {
    cuda_backend *self = enter(base);
    akin_cuda_toolchain_close(&self->toolchain);
    akin_runner_close(&self->runner);
    akin_device_pool_close(&self->pool);
    akin_streams_close(&self->streams);
    akin_sensors_close(&self->sensors);
    akin_launchers_close(&self->launchers);
    akin_card_close(&self->card);
    free(self);
}

static const akin_backend_ops ops = {
    .allocate = allocate,
    .release = release,
    .trim = trim,
    .free_bytes = free_bytes,
    .start = start,
    .poll = poll_plan,
    .pin = pin,
    .unpin = unpin,
    .read_sensors = read_sensors,
    .close = close_backend,
    .allocate_host = allocate_host,
    .release_host = release_host,
    .copy = copy,
};

/* Opens green contexts and sensors. The daemon works without either, and reports what it lacks. */
static void open_extras(cuda_backend *self, const akin_cuda_options *options) {
    akin_error lack;
    if (akin_streams_confine(&self->streams, &self->card, options, &lack) != AKIN_OK) {
        akin_log(AKIN_LOG_WARNING,
                 "using all multiprocessors, whatever cuda.share and "
                 "cuda.background_share say: %s",
                 lack.message);
        akin_facts_add(&self->base.details, "green_contexts", "not in use: %s", lack.message);
    }
    if (akin_sensors_open(&self->sensors, &self->card, &lack) != AKIN_OK)
        akin_facts_add(&self->base.details, "sensors", "none: %s", lack.message);
}

static void describe(cuda_backend *self, const akin_cuda_options *options) {
    akin_backend *base = &self->base;
    const akin_card *card = &self->card;
    size_t multiprocessors = (size_t)self->streams.daemon.multiprocessors;
    snprintf(base->device, sizeof base->device, "%s", card->name);
    base->processors = multiprocessors;
    base->query_block = AKIN_QUERY_STEP;
    /* With one query block, the screen waits for memory as long as it multiplies. */
    base->least_blocks = 2;
    base->pass_products = MULTIPROCESSOR_PRODUCTS * multiprocessors;
    bool is_slow =
        options->float64 == AKIN_FLOAT64_SLOW || card->float64_slowness > MOST_FLOAT64_SLOWNESS;
    base->has_slow_float64 = is_slow;
    base->reads_pinned = card->shares_addresses;
    base->pass_values = MULTIPROCESSOR_VALUES * multiprocessors / (is_slow ? SLOW_RESCORING : 1);
    base->costs = akin_uses_hopper(&self->launchers.rules) ? HOPPER_COSTS : PORTABLE_COSTS;
    base->move_products = MULTIPROCESSOR_MOVE_PRODUCTS * multiprocessors;
    /* Where float64 is slow, it limits the float64 screen as much as it does re-scoring. */
    base->float64_gain = !is_slow && akin_launchers_can_screen_in_float64(&self->launchers)
                             ? FLOAT64_SCREEN_GAIN
                             : 0;
    base->float64_block = AKIN_FLOAT64_SCREEN_QUERIES;
    base->poll_seconds = 1e-3 * (double)options->poll_milliseconds;
    base->reserved = akin_device_pool_reserved(&self->pool);

    akin_facts *details = &base->details;
    akin_facts_add(details, "compute_capability", "%d.%d", card->capability / 10,
                   card->capability % 10);
    akin_facts_add(details, "multiprocessors", "%d", card->multiprocessors);
    if (self->streams.background.context)
        akin_facts_add(details, "green_contexts",
                       "%zu multiprocessors, %d of them for the background", multiprocessors,
                       self->streams.background.multiprocessors);
    akin_facts_add(details, "card_memory", "%s", akin_text_bytes(card->total_bytes).text);
    akin_facts_add(details, "driver_cuda_version", "%d.%d", card->driver_version / 1000,
                   card->driver_version % 1000 / 10);
    akin_facts_add(details, "stream_priorities", "%d to %d", self->streams.least_priority,
                   self->streams.greatest_priority);
}

static void set_limits(akin_backend *base, const akin_card *card, size_t given_limit) {
    size_t limit = base->memory_limit =
        given_limit ? akin_min(given_limit, card->total_bytes) : card->free_bytes / 10 * 9;
    /* A limit that the operator has set is the most that rows take, unless one for the host is set
     * too. */
    base->usual_host_limit = given_limit ? 0 : akin_host_shares(true).rows;
    /* The headroom is at most half of what the limit leaves, so that only another process's growth
     * moves rows. */
    size_t left = card->free_bytes - akin_min(limit, card->free_bytes);
    base->headroom = akin_max(akin_min(card->total_bytes / 20, left / 2), LEAST_HEADROOM);
}

static akin_status set_up(cuda_backend *self, const akin_cuda_options *options, akin_error *err) {
    akin_card *card = &self->card;
    AKIN_TRY(akin_card_open(card, options->device, err));
    AKIN_TRY(akin_launchers_open(&self->launchers, card, options, &self->base, err));
    open_extras(self, options);
    AKIN_TRY(
        akin_cuda_check(&card->driver, akin_streams_open(&self->streams), "making streams", err));
    AKIN_TRY(akin_cuda_check(&card->driver, akin_tuner_open(&self->runner.tuner, &card->driver),
                             "making events", err));
    set_limits(&self->base, card, options->memory_limit);
    CUresult result =
        akin_device_pool_open(&self->pool, card, options->pool_start, options->pool_keep,
                              self->base.memory_limit, self->streams.of[AKIN_ROLE_GENERAL]);
    AKIN_TRY(akin_cuda_check(&card->driver, result, "making the memory pool", err));
    describe(self, options);
    akin_cuda_toolchain_init(&self->toolchain);
    self->toolchain.base.open_exec = akin_cuda_exec_open;
    return AKIN_OK;
}

akin_status akin_cuda_open_with(const akin_driver *driver, const akin_cuda_options *options,
                                akin_backend **out, akin_error *err) {
    cuda_backend *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for the CUDA back end");
    self->base.ops = &ops;
    self->base.name = "cuda";
    self->base.hang_key = "cuda.hang_seconds";
    self->base.supported_kernels = AKIN_ALL_KERNELS;
    self->card.driver = *driver;
    self->card.lost = &self->base.lost;
    self->runner.driver = &self->card.driver;
    self->runner.streams = &self->streams;
    self->runner.launchers = &self->launchers;
    self->runner.uses_graphs = options->graphs;
    self->runner.graph_launches = &self->base.graph_launches;
    self->toolchain = (akin_cuda_toolchain){.card = &self->card,
                                            .streams = &self->streams,
                                            .uses_graphs = options->graphs,
                                            .only_ptx = options->code == AKIN_CODE_PTX,
                                            .graph_launches = &self->base.graph_launches};
    self->base.toolchain = &self->toolchain.base;
    akin_status status = set_up(self, options, err);
    if (status == AKIN_OK)
        *out = &self->base;
    else
        close_backend(&self->base);
    return status;
}

akin_status akin_cuda_open(const akin_cuda_options *options, akin_backend **out, akin_error *err) {
    akin_driver driver;
    AKIN_TRY(akin_driver_load(&driver, err));
    return akin_cuda_open_with(&driver, options, out, err);
}
