/* Fourier transforms through cuFFT. Its plans are slow to make, so the latest are kept. They use
 * the program's work memory. */
#include "daemon/backends/cuda/tensor/vendors.h"

enum { C2C = 0x29, Z2Z = 0x69, FORWARD = -1, INVERSE = 1, ALLOC_FAILED = 2 };
enum { WORK_FOR_A_VALUE = 16 };

#define FUNCTIONS(X)                                                                      \
    X(int, cufftCreate, int *)                                                            \
    X(int, cufftDestroy, int)                                                             \
    X(int, cufftSetAutoAllocation, int, int)                                              \
    X(int, cufftMakePlanMany64, int, int, long long *, long long *, long long, long long, \
      long long *, long long, long long, int, long long, size_t *)                        \
    X(int, cufftSetWorkArea, int, void *)                                                 \
    X(int, cufftSetStream, int, CUstream)                                                 \
    X(int, cufftExecC2C, int, void *, void *, int)                                        \
    X(int, cufftExecZ2Z, int, void *, void *, int)

static struct { FUNCTIONS(AKIN_VENDOR_FUNCTION) } fft;

akin_vendor akin_cufft = {
    "cufft",
    (const char *const[]){"libcufft.so.12", "libcufft.so.11", NULL},
    .symbols = (const char *const[]){FUNCTIONS(AKIN_VENDOR_SYMBOL) NULL},
    .functions = &fft,
    .releases = (const int[]){13, 12},
};

static void forget(akin_cuda_exec *self, akin_fft_plan *plan) {
    if (plan->last_used) {
        fft.cufftDestroy(plan->handle);
        self->are_replays_stale = true;
    }
    *plan = (akin_fft_plan){0};
}

void akin_cufft_forget(akin_cuda_exec *exec, size_t length) {
    for (size_t i = 0; i < AKIN_FFT_PLANS; i++)
        if (exec->fft_plans[i].length > length)
            forget(exec, &exec->fft_plans[i]);
}

static int make(akin_fft_plan *plan) {
    long long length = (long long)plan->length;
    AKIN_VENDOR_TRY(fft.cufftCreate(&plan->handle));
    int result = fft.cufftSetAutoAllocation(plan->handle, false);
    if (result == 0)
        result = fft.cufftMakePlanMany64(plan->handle, 1, &length, NULL, 1, length, NULL, 1, length,
                                         plan->type == AKIN_C64 ? C2C : Z2Z, (long long)plan->batch,
                                         &plan->work_bytes);
    if (result != 0)
        fft.cufftDestroy(plan->handle);
    return result;
}

static akin_status check_result(int result, akin_error *err) {
    if (result == ALLOC_FAILED)
        return akin_fail(err, AKIN_EXHAUSTED,
                         "cuFFT has no room for its tables; it needs some of the card's memory "
                         "beyond memory.limit");
    return result ? akin_fail(err, AKIN_DEVICE, "cuFFT fails with its error %d", result) : AKIN_OK;
}

static akin_status find_plan(akin_cuda_exec *self, akin_fft_plan wanted, akin_fft_plan **out,
                             akin_error *err) {
    akin_fft_plan *plan = *out = self->fft_plans;
    for (; plan < self->fft_plans + AKIN_FFT_PLANS; plan++) {
        if (plan->type == wanted.type && plan->length == wanted.length &&
            plan->batch == wanted.batch)
            break;
        *out = plan->last_used < (*out)->last_used ? plan : *out;
    }
    if (plan < self->fft_plans + AKIN_FFT_PLANS) {
        *out = plan;
    } else {
        /* The oldest plan may still be running. */
        AKIN_TRY(self->base.ops->finish(&self->base, err));
        forget(self, *out);
        AKIN_TRY(check_result(make(&wanted), err));
        **out = wanted;
    }
    (*out)->last_used = ++self->clock;
    return AKIN_OK;
}

static int execute(akin_cuda_exec *self, const akin_fft_plan *plan, const akin_fft_args *args,
                   size_t at) {
    akin_exec *exec = &self->base;
    AKIN_VENDOR_TRY(fft.cufftSetStream(plan->handle, self->stream));
    AKIN_VENDOR_TRY(fft.cufftSetWorkArea(plan->handle, exec->work));
    exec->kernels++;
    return (args->type == AKIN_C64 ? fft.cufftExecC2C : fft.cufftExecZ2Z)(
        plan->handle, exec->base + args->x + at, exec->base + args->y + at,
        args->is_inverse ? INVERSE : FORWARD);
}

akin_status akin_cufft_transform(akin_exec *exec, const akin_fft_args *args, akin_error *err) {
    akin_cuda_exec *self = akin_cuda_exec_of(exec);
    size_t signal = args->length * akin_type_size(args->type);
    size_t at_once = akin_min(akin_max(AKIN_FFT_BYTES_AT_ONCE / signal, 1), args->batch);
    for (size_t done = 0; done < args->batch;) {
        akin_fft_plan wanted = {args->type, args->length,
                                .batch = akin_min(at_once, args->batch - done)};
        akin_fft_plan *plan;
        AKIN_TRY(find_plan(self, wanted, &plan, err));
        if (plan->work_bytes > exec->work_bytes && wanted.batch == 1)
            return akin_fail(err, AKIN_LIMIT,
                             "cuFFT needs more memory than expected for the length %zu; pad it to "
                             "a power of two",
                             args->length);
        if (plan->work_bytes > exec->work_bytes) {
            at_once = wanted.batch / 2;
            continue;
        }
        AKIN_TRY(akin_exec_pace(exec, WORK_FOR_A_VALUE * wanted.batch * args->length, err));
        AKIN_TRY(check_result(execute(self, plan, args, done * signal), err));
        done += wanted.batch;
    }
    return AKIN_OK;
}
