#include "daemon/backends/cpu/bench.h"

#include "daemon/backends/cpu/pool.h"
#include "daemon/backends/cpu/vendors.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_THREADS = 32, THREAD_SLICE = 1 << 22 };
#define KEPT_BYTES (128 * AKIN_MIB)
#define PIECE_BYTES (8 * AKIN_MIB)

typedef struct {
    akin_bench base;
    akin_pool *pool;
    double marks[AKIN_BENCH_MARKS];
} cpu_bench;

static cpu_bench *self_of(akin_bench *bench) {
    return AKIN_CONTAINER(bench, cpu_bench, base);
}

static akin_status upload(akin_bench *bench, size_t to, const void *from, size_t bytes, bool pinned,
                          akin_error *err) {
    (void)pinned, (void)err;
    memcpy(bench->base + to, from, bytes);
    return AKIN_OK;
}

static akin_status download(akin_bench *bench, void *to, size_t from, size_t bytes, bool pinned,
                            akin_error *err) {
    (void)pinned, (void)err;
    memcpy(to, bench->base + from, bytes);
    return AKIN_OK;
}

static akin_status clear(akin_bench *bench, size_t at, size_t bytes, akin_error *err) {
    (void)err;
    memset(bench->base + at, 0, bytes);
    return AKIN_OK;
}

static akin_status finish(akin_bench *bench, akin_error *err) {
    (void)bench, (void)err;
    return AKIN_OK;
}

static akin_status mark(akin_bench *bench, size_t number, akin_error *err) {
    (void)err;
    self_of(bench)->marks[number] = akin_now();
    return AKIN_OK;
}

static double seconds_before(akin_bench *bench, size_t number) {
    return self_of(bench)->marks[number] - self_of(bench)->marks[number - 1];
}

static akin_status repeat(akin_bench *bench, const akin_repeatable *work, akin_error *err) {
    return work->start(bench, work->context, err);
}

static void share_out(akin_bench *bench, size_t tasks, akin_task_fn *run, const void *context) {
    akin_pool_run(self_of(bench)->pool, tasks, run, context);
}

/* Or the engine's thread would take tenths of a second to unmap it. In pieces, since others cannot
 * map memory meanwhile. */
static void tidy(akin_bench *bench, size_t bytes) {
    for (size_t at = 0; bytes > KEPT_BYTES && at + PIECE_BYTES <= bytes; at += PIECE_BYTES)
        madvise(bench->base + at, PIECE_BYTES, MADV_DONTNEED);
}

static void close_bench(akin_bench *bench) {
    akin_pool_free(self_of(bench)->pool);
    free(self_of(bench));
}

static const akin_bench_ops ops = {
    .upload = upload,
    .download = download,
    .clear = clear,
    .finish = finish,
    .mark = mark,
    .seconds_before = seconds_before,
    .repeat = repeat,
    .tidy = tidy,
    .close = close_bench,
    .share_out = share_out,
    .gemm = akin_cblas_gemm,
    .fft = akin_kissfft_transform,
};

static akin_status open_bench(akin_workshop *workshop, akin_role role, akin_bench **out,
                              akin_error *err) {
    (void)role;
    size_t threads = AKIN_CONTAINER(workshop, akin_cpu_workshop, base)->threads;
    cpu_bench *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run kernels");
    self->base = (akin_bench){&ops, .threads = threads, .slice = threads * THREAD_SLICE};
    akin_status status = akin_pool_new(threads, &self->pool, err);
    if (status == AKIN_OK)
        *out = &self->base;
    else
        free(self);
    return status;
}

void akin_cpu_workshop_init(akin_cpu_workshop *workshop, size_t threads) {
    *workshop =
        (akin_cpu_workshop){{{[AKIN_VENDOR_BLAS] = &akin_cblas, [AKIN_VENDOR_FFT] = &akin_kissfft},
                             .open_bench = open_bench},
                            akin_min(threads, MOST_THREADS)};
}
