/* Fourier transforms of any length on a CPU, in f64. KISS FFT is packaged for f32 alone, and takes
 * quadratic time over a large prime.
 *
 * A power of two takes the radix-2 algorithm. Any other length becomes a convolution with a chirp
 * (Bluestein, 1968), which is done at the next power of two that has room for it. */
#include "kernels/tensor/routines/routines.h"
#include "kernels/tensor/scalar.h"
#include "protocol/common.h"

enum { MOST_BUFFERS = 32, BUFFER_VALUES = 1 << 20, SPARE_BYTES = 1024 };

typedef struct {
    double re, im;
} number;

/* Each thread transforms a signal in a buffer of its own. */
typedef struct {
    const akin_fft_args *args;
    akin_exec *exec;
    size_t size, buffers;
    number *roots, *chirp, *filter, *first_buffer;
    size_t first, end; /* The signals that are being transformed. */
} transform;

static number times(number a, number b) {
    return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static number conjugate(number a) {
    return (number){a.re, -a.im};
}

static number twiddle(double angle) {
    return (number){cos(angle), -sin(angle)};
}

static transform lay_out(const akin_fft_args *args) {
    size_t length = args->length, size = 1;
    while (size < (length & (length - 1) ? 2 * length - 1 : length))
        size *= 2;
    size_t buffers =
        akin_min(akin_min(args->batch, MOST_BUFFERS), akin_ceil_div(BUFFER_VALUES, size));
    return (transform){args, .size = size, .buffers = buffers};
}

size_t akin_fourier_work_bytes(const akin_fft_args *args) {
    transform t = lay_out(args);
    return (t.buffers + 2) * t.size * sizeof(number) + SPARE_BYTES;
}

/* A long signal takes seconds, so its loops check for cancellation now and then. A cancelled result
 * is never used. */
static bool may_continue(const transform *t, size_t step) {
    enum { STEPS_BETWEEN_ASKING = 1 << 16 };
    return (step + 1) % STEPS_BETWEEN_ASKING ||
           t->exec->may_continue(t->exec->context, NULL) == AKIN_OK;
}

static void radix_2(const transform *t, number *values) {
    for (size_t i = 1, reversed = 0; i < t->size && may_continue(t, i); i++) {
        size_t bit = t->size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
        if (i < reversed) {
            number other = values[reversed];
            values[reversed] = values[i];
            values[i] = other;
        }
    }
    for (size_t half = 1; half < t->size; half *= 2) {
        size_t step = t->size / 2 / half;
        for (size_t pair = 0; pair < t->size / 2 && may_continue(t, pair); pair++) {
            size_t within = pair & (half - 1), first = 2 * pair - within;
            number a = values[first], b = times(values[first + half], t->roots[within * step]);
            values[first] = (number){a.re + b.re, a.im + b.im};
            values[first + half] = (number){a.re - b.re, a.im - b.im};
        }
    }
}

static void make_tables(const transform *t) {
    size_t length = t->args->length;
    for (size_t i = 0; i < t->size / 2 && may_continue(t, i); i++)
        t->roots[i] = twiddle(2 * M_PI * (double)i / (double)t->size);
    if (t->size == length)
        return;
    for (size_t i = 0; i < t->size && may_continue(t, i); i++)
        t->filter[i] = (number){0, 0};
    for (size_t i = 0; i < length && may_continue(t, i); i++) {
        t->chirp[i] = twiddle(M_PI * (double)(i * i % (2 * length)) / (double)length);
        t->filter[i] = t->filter[i ? t->size - i : 0] =
            times(conjugate(t->chirp[i]), (number){1 / (double)t->size, 0});
    }
    radix_2(t, t->filter);
}

static void convolve_with_chirp(const transform *t, number *values) {
    size_t length = t->args->length;
    for (size_t i = 0; i < t->size && may_continue(t, i); i++)
        values[i] = i < length ? times(values[i], t->chirp[i]) : (number){0, 0};
    radix_2(t, values);
    for (size_t i = 0; i < t->size && may_continue(t, i); i++)
        values[i] = conjugate(times(values[i], t->filter[i]));
    radix_2(t, values);
    for (size_t i = 0; i < length && may_continue(t, i); i++)
        values[i] = times(conjugate(values[i]), t->chirp[i]);
}

/* The inverse is the transform of the conjugate, conjugated. */
static void transform_in_buffer(const void *context, size_t buffer) {
    const transform *t = context;
    const akin_fft_args *args = t->args;
    number *values = t->first_buffer + buffer * t->size;
    double sign = args->is_inverse ? -1 : 1;
    for (size_t signal = t->first + buffer; signal < t->end; signal += t->buffers) {
        size_t at = signal * args->length;
        for (size_t i = 0; i < args->length && may_continue(t, i); i++) {
            akin_scalar value = akin_get_scalar(args->type, t->exec->base + args->x, at + i);
            values[i] = (number){value.real, sign * value.imaginary};
        }
        (t->size == args->length ? radix_2 : convolve_with_chirp)(t, values);
        for (size_t i = 0; i < args->length && may_continue(t, i); i++)
            akin_put_scalar(args->type, t->exec->base + args->y, at + i,
                            (akin_scalar){.real = values[i].re, .imaginary = sign * values[i].im});
    }
}

akin_status akin_fourier_run(akin_exec *exec, const akin_fft_args *args, akin_error *err) {
    enum { WORK_FOR_A_VALUE = 32 };
    transform t = lay_out(args);
    t.exec = exec;
    t.roots = (number *)(void *)exec->work;
    t.chirp = t.roots + t.size / 2;
    t.filter = t.roots + t.size;
    t.first_buffer = t.filter + t.size;
    size_t work = WORK_FOR_A_VALUE * t.size, at_once = akin_max(exec->slice / work, t.buffers);
    AKIN_TRY(akin_exec_pace(exec, work, err));
    make_tables(&t);
    exec->kernels++;
    for (; t.first < args->batch; t.first = t.end) {
        t.end = akin_min(t.first + at_once, args->batch);
        AKIN_TRY(akin_exec_pace(exec, (t.end - t.first) * work, err));
        exec->ops->parallel_for(exec, t.buffers, transform_in_buffer, &t);
    }
    return exec->may_continue(exec->context, err);
}
