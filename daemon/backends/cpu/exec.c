#include "daemon/backends/cpu/exec.h"

#include "protocol/common.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { MOST_THREADS = 32, THREAD_SLICE = 1 << 22 };
#define KEPT_BYTES (128 * AKIN_MIB)
#define PIECE_BYTES (8 * AKIN_MIB)

/* The threads linger, because kernels follow each other faster than a thread wakes. */
const akin_pool_kind akin_cpu_pool = {"akin-worker", "cpu.threads", 100e-6};

typedef struct {
    akin_exec base;
    akin_pool *pool;
    double marks[AKIN_EXEC_MARKS];
} cpu_exec;

static cpu_exec *self_of(akin_exec *exec) {
    return AKIN_CONTAINER(exec, cpu_exec, base);
}

static akin_status copy(akin_exec *exec, const akin_copy *whole, akin_error *err) {
    (void)exec, (void)err;
    akin_copy_by_host(*whole);
    return AKIN_OK;
}

static akin_status clear(akin_exec *exec, size_t at, size_t bytes, akin_error *err) {
    (void)err;
    memset(exec->base + at, 0, bytes);
    return AKIN_OK;
}

static akin_status finish(akin_exec *exec, akin_error *err) {
    (void)exec, (void)err;
    return AKIN_OK;
}

static akin_status mark(akin_exec *exec, size_t number, akin_error *err) {
    (void)err;
    self_of(exec)->marks[number] = akin_now();
    return AKIN_OK;
}

static double seconds_before(akin_exec *exec, size_t number) {
    return self_of(exec)->marks[number] - self_of(exec)->marks[number - 1];
}

static akin_status repeat(akin_exec *exec, const akin_repeatable *work, akin_error *err) {
    return work->start(exec, work->context, err);
}

static void parallel_for(akin_exec *exec, size_t tasks, akin_pool_task *run, const void *context) {
    akin_pool_run(self_of(exec)->pool, tasks, run, context);
}

/* Frees a large workspace's pages here, because the engine's thread would take tenths of a second
 * to unmap them. It goes in pieces, since no other thread can map memory meanwhile. */
static void tidy(akin_exec *exec, size_t bytes) {
    for (size_t at = 0; bytes > KEPT_BYTES && at + PIECE_BYTES <= bytes; at += PIECE_BYTES)
        madvise(exec->base + at, PIECE_BYTES, MADV_DONTNEED);
}

static void close_exec(akin_exec *exec) {
    akin_pool_free(self_of(exec)->pool);
    free(self_of(exec));
}

static const akin_exec_ops ops = {
    .copy = copy,
    .clear = clear,
    .finish = finish,
    .mark = mark,
    .seconds_before = seconds_before,
    .repeat = repeat,
    .tidy = tidy,
    .close = close_exec,
    .parallel_for = parallel_for,
    .gemm = akin_cblas_gemm,
    .fft = akin_kissfft_transform,
};

static akin_status open_exec(akin_toolchain *toolchain, akin_role role, akin_exec **out,
                             akin_error *err) {
    (void)role;
    size_t threads = AKIN_CONTAINER(toolchain, akin_cpu_toolchain, base)->threads;
    cpu_exec *self = calloc(1, sizeof *self);
    if (!self)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to run kernels");
    self->base = (akin_exec){&ops, .threads = threads, .slice = threads * THREAD_SLICE};
    akin_status status = akin_pool_new(&akin_cpu_pool, threads, &self->pool, err);
    if (status == AKIN_OK)
        *out = &self->base;
    else
        free(self);
    return status;
}

void akin_cpu_toolchain_init(akin_cpu_toolchain *toolchain, size_t threads) {
    *toolchain =
        (akin_cpu_toolchain){{{[AKIN_VENDOR_BLAS] = &akin_cblas, [AKIN_VENDOR_FFT] = &akin_kissfft},
                              .open_exec = open_exec},
                             akin_min(threads, MOST_THREADS)};
}
