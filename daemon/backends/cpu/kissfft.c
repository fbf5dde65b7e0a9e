#include "daemon/backends/cpu/exec.h"

enum { WORK_FOR_A_VALUE = 16, LONGEST = 1 << 21 };

#define FUNCTIONS(X)                                      \
    X(void *, kiss_fft_alloc, int, int, void *, size_t *) \
    X(void, kiss_fft, void *, const void *, void *)

static struct { FUNCTIONS(AKIN_VENDOR_FUNCTION) } kiss;

akin_vendor akin_kissfft = {
    "kissfft",
    (const char *const[]){"libkissfft-float.so.131", NULL},
    .symbols = (const char *const[]){FUNCTIONS(AKIN_VENDOR_SYMBOL) NULL},
    .functions = &kiss,
};

typedef struct {
    const akin_fft_args *args;
    void *tables;
} transform;

static void transform_range(char *base, const void *untyped, size_t first, size_t end) {
    const transform *t = untyped;
    size_t bytes = t->args->length * akin_type_size(AKIN_C64);
    for (size_t at = first * bytes; at < end * bytes; at += bytes)
        kiss.kiss_fft(t->tables, base + t->args->x + at, base + t->args->y + at);
}

/* Some lengths are declined. KISS FFT would allocate memory for a length of 1 or with large prime
 * factors, and it cannot be cancelled within one signal. */
akin_status akin_kissfft_transform(akin_exec *exec, const akin_fft_args *args, akin_error *err) {
    size_t room = exec->work_bytes;
    transform t = {args, NULL};
    if (args->type == AKIN_C64 && args->length > 1 && args->length <= LONGEST &&
        akin_is_smooth(args->length))
        t.tables = kiss.kiss_fft_alloc((int)args->length, args->is_inverse, exec->work, &room);
    if (!t.tables)
        return AKIN_UNSUPPORTED;
    return akin_exec_parallel(exec, transform_range, &t, args->batch,
                              WORK_FOR_A_VALUE * args->length, err);
}
