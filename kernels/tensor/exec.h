/* An execution context (an exec) is where programs run: a GPU's stream or a pool of threads, with
 * the vendors' libraries. It belongs to one thread, which may block. */
#pragma once

#include "kernels/common/buffer.h"
#include "kernels/tensor/operations.h"
#include "kernels/tensor/vendor.h"

#include <stdatomic.h>

enum { AKIN_EXEC_MARKS = 33, AKIN_BLOCK_CHOICES = 5 };

typedef struct akin_exec akin_exec;
typedef struct akin_function akin_function; /* An operator's kernel, loaded. */

typedef struct {
    size_t blocks, block, shared_bytes;
} akin_launch_size;

/* Work that an execution context may remember by its fingerprint, and then start without calling
 * `start`. */
typedef struct {
    const void *fingerprint;
    size_t fingerprint_bytes;
    akin_status (*start)(akin_exec *exec, const void *context, akin_error *err);
    const void *context;
} akin_repeatable;

/* All but `finish` may return before their work is done. */
typedef struct {
    /* Exactly one end is in the workspace. */
    akin_status (*copy)(akin_exec *self, const akin_copy *copy, akin_error *err);
    akin_status (*clear)(akin_exec *self, size_t at, size_t bytes, akin_error *err);
    akin_status (*finish)(akin_exec *self, akin_error *err);
    /* mark() records the time at this point of the work. After finish(), seconds_before() returns
     * the time between a mark and the one before it. */
    akin_status (*mark)(akin_exec *self, size_t mark, akin_error *err);
    double (*seconds_before)(akin_exec *self, size_t mark);
    akin_status (*repeat)(akin_exec *self, const akin_repeatable *work, akin_error *err);
    /* Frees what is too large to keep, after a program of that size has finished. */
    void (*tidy)(akin_exec *self, size_t bytes);
    void (*close)(akin_exec *self);

    /* Only on a CPU. */
    void (*parallel_for)(akin_exec *self, size_t tasks,
                         void (*run)(const void *context, size_t task), const void *context);
    /* Only on a GPU. A built-in entry gets (base, *args, first, end), and a thread for each number
     * of that range; `block` may be 0 if it takes any. */
    akin_status (*launch)(akin_exec *self, const char *entry, const void *args, size_t first,
                          size_t end, size_t block, akin_error *err);
    akin_status (*launch_function)(akin_exec *self, const akin_function *function,
                                   akin_launch_size size, void **arguments, akin_error *err);

    /* Call these only if the context has that vendor's library. AKIN_UNSUPPORTED means that the
     * library declined the work, and has done nothing. */
    akin_status (*gemm)(akin_exec *self, const akin_gemm_args *args, akin_error *err);
    akin_status (*conv)(akin_exec *self, const akin_conv_args *args, akin_error *err);
    akin_status (*pool)(akin_exec *self, const akin_pool_args *args, akin_error *err);
    akin_status (*fft)(akin_exec *self, const akin_fft_args *args, akin_error *err);
} akin_exec_ops;

struct akin_exec {
    const akin_exec_ops *ops;
    bool is_gpu;
    size_t threads; /* On a CPU. */
    size_t slice;   /* Some milliseconds of work, in values that are read or written. */

    /* Set for each program. */
    char *base, *work;
    size_t work_bytes;
    uint64_t lease;                          /* Changes whenever the workspace is a new one. */
    akin_vendor *vendors[AKIN_VENDOR_ROLES]; /* The libraries that may be used. */
    /* Any thread may call this. Once it has failed, it keeps failing. */
    akin_status (*may_continue)(void *context, akin_error *err);
    void *context;
    atomic_size_t *waits; /* Rises as each wait for a GPU or its driver begins, and as it ends. */

    size_t block;     /* The block size of the running instruction. */
    size_t allowance; /* The work that it may still take on; 0 once it has wanted more. */
    size_t unpaced, pauses;
    size_t modules; /* Modules started since the last pause. */
    bool is_timing;
    size_t kernels; /* Kernels started so far. */
};

bool akin_exec_has(akin_exec *exec, akin_vendor_role vendor);

/* Call this before starting `work`. Once a whole slice has been started, it waits for that slice
 * and asks whether to continue. So a program can be cancelled, and whoever waits for the whole
 * device does not wait long. */
akin_status akin_exec_pace(akin_exec *exec, size_t work, akin_error *err);

/* Paces work in which one GPU thread does so many steps, one after another. */
akin_status akin_exec_pace_serial(akin_exec *exec, size_t work, size_t steps, akin_error *err);
/* Paces a module. Its work is unknown, so no two modules share a slice. */
akin_status akin_exec_pace_module(akin_exec *exec, size_t work, akin_error *err);

/* On a CPU: runs `range` over the numbers below `count`, each of which takes so much work. */
typedef void akin_range_fn(char *base, const void *args, size_t first, size_t end);
akin_status akin_exec_parallel(akin_exec *exec, akin_range_fn *range, const void *args,
                               size_t count, size_t work, akin_error *err);

/* A kernel that AKIN_EACH has defined, which runs on either kind of execution context. */
typedef struct {
    const char *entry;
    akin_range_fn *range;
} akin_each;

/* With more work than this, one GPU thread could take a second. */
#define AKIN_MOST_WORK_FOR_ONE ((size_t)1 << 20)

akin_status akin_exec_each(akin_exec *exec, const akin_each *each, const void *args, size_t count,
                           size_t work, akin_error *err);

/* The numbers of threads to a block that are tried. */
static inline size_t akin_block_choice(size_t choice) {
    return (size_t)64 << choice;
}
