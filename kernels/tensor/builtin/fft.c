/* fft and ifft. The signals are made complex and brought to the last axis, and back. */
#include "kernels/tensor/kernel.h"
#include "protocol/common.h"

enum { BACKWARD, ORTHO, FORWARD };

static size_t gpu_work_bytes(const akin_fft_args *args) {
    size_t signal = args->length * akin_type_size(args->type);
    size_t at_once = akin_max(akin_min(args->batch * signal, AKIN_FFT_BYTES_AT_ONCE), signal);
    return (akin_is_smooth(args->length) ? 2 : 8) * at_once + AKIN_MIB;
}

static akin_status run(akin_exec *exec, const void *args, akin_error *err) {
    if (akin_exec_has(exec, AKIN_VENDOR_FFT)) {
        akin_status status = exec->ops->fft(exec, args, err);
        if (status != AKIN_UNSUPPORTED || exec->is_gpu)
            return status;
    }
    if (exec->is_gpu)
        return akin_fail(err, AKIN_UNSUPPORTED,
                         "fft and ifft need cuFFT on a GPU; `akin kernels` says why it is missing");
    return akin_fourier_run(exec, args, err);
}

static akin_var scale(akin_program *program, akin_var x, double factor) {
    size_t values = akin_var_values(&x);
    akin_var parts = {x.type == AKIN_C64 ? AKIN_F32 : AKIN_F64, {2, {values, 2}}, x.at};
    x.at = akin_map(program, parts, parts.shape, (akin_mapping){AKIN_MAP_mul, .number = factor}).at;
    return x;
}

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    bool is_inverse = strcmp(call->def->name, "ifft") == 0;
    akin_program *program = call->program;
    akin_var x = call->inputs[0];
    akin_type type = x.type;
    size_t axis, last = x.shape.rank - 1;
    if (!akin_type_is_complex(type))
        AKIN_TRY(akin_call_result_type(call, &type, err));
    AKIN_TRY(akin_resolve_axis(&x.shape, "axis", akin_call_integer(call, "axis"), &axis, err));
    if (!x.shape.rank || !x.shape.of[axis])
        return akin_fail(err, AKIN_INVALID, "x is %s, but needs at least one value along the axis",
                         akin_describe_shape(&x.shape).text);
    x = akin_convert(program, akin_swap_axes(program, x, axis, last),
                     type == AKIN_F64 || type == AKIN_C128 ? AKIN_C128 : AKIN_C64);
    akin_var y = akin_program_var(program, x.type, x.shape);
    akin_fft_args args = {x.type,           is_inverse, akin_shape_span(&x.shape, 0, last),
                          x.shape.of[last], x.at,       y.at};
    if (akin_var_values(&y))
        akin_program_need_work(program, program->is_for_gpu ? gpu_work_bytes(&args)
                                                            : akin_fourier_work_bytes(&args));
    if (args.batch || program->is_for_gpu) /* Without cuFFT, even an empty batch is refused. */
        akin_program_add(program, run, &args, sizeof args);
    int64_t norm = akin_call_integer(call, "norm");
    if (norm != (is_inverse ? FORWARD : BACKWARD))
        y = scale(program, y, pow((double)args.length, norm == ORTHO ? -0.5 : -1));
    *out = akin_swap_axes(program, y, axis, last);
    return AKIN_OK;
}

#define DEFINE(name, summary)                                                  \
    const akin_kernel_def akin_def_##name = {                                  \
        #name,                                                                 \
        summary " along an axis",                                              \
        {{"x", "[...]"}},                                                      \
        "as x, complex",                                                       \
        {{"axis", AKIN_PARAM_INTEGER, "-1"},                                   \
         {"norm", AKIN_PARAM_CHOICE, "backward", "backward, ortho, forward"}}, \
        AKIN_REAL_TYPES | AKIN_TYPE_BIT(AKIN_C64) | AKIN_TYPE_BIT(AKIN_C128),  \
        plan,                                                                  \
        .vendor = AKIN_VENDOR_FFT,                                             \
        .cuda = {.with = "cuFFT"},                                             \
        .cpu = {"KISS FFT; akin's own for f64, and awkward lengths", "akin's own, slower"}}

DEFINE(fft, "The discrete Fourier transform");
DEFINE(ifft, "The inverse Fourier transform");
