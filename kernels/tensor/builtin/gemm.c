#include "kernels/tensor/each.h"
#include "kernels/tensor/operations.h"

AKIN_EACH(plain_gemm, akin_gemm_args) {
    size_t column = at % args->n, row = at / args->n % args->m, matrix = at / args->n / args->m;
    size_t a = matrix * args->a_stride + row * (args->trans_a ? 1 : args->a_pitch);
    size_t b = matrix * args->b_stride + column * (args->trans_b ? args->b_pitch : 1);
    size_t a_step = args->trans_a ? args->a_pitch : 1, b_step = args->trans_b ? 1 : args->b_pitch;
    double sum = 0;
    for (size_t i = 0; i < args->k; i++)
        sum += akin_load(args->type, base + args->a, a + i * a_step) *
               akin_load(args->type, base + args->b, b + i * b_step);
    double kept = args->beta == 0 ? 0 : args->beta * akin_load(args->type, base + args->c, at);
    akin_put_real(args->type, base + args->c, at, (args->k ? args->alpha * sum : 0) + kept);
}

#ifndef __CUDACC__

#include "kernels/tensor/kernel.h"
#include "protocol/common.h"

/* With less work memory, cuBLAS skips its best kernels for Hopper. Small products never use
 * those. */
#define WORK_BYTES (32 * AKIN_MIB)
#define SMALL_WORK_BYTES (4 * AKIN_MIB)
#define SMALL_PRODUCT 0x1p28

static akin_status multiply(akin_exec *exec, const akin_gemm_args *args, akin_error *err) {
    if (args->k && akin_exec_has(exec, AKIN_VENDOR_BLAS))
        return exec->ops->gemm(exec, args, err);
    return akin_exec_each(exec, &plain_gemm, args, args->batch * args->m * args->n, args->k, err);
}

/* A long sum is taken in parts, so that no single call takes long. */
static akin_status run(akin_exec *exec, const void *untyped, akin_error *err) {
    enum { LONGEST_ON_A_CPU = 1 << 14 };
    akin_gemm_args part = *(const akin_gemm_args *)untyped;
    size_t left = part.k, size = akin_type_size(part.type);
    do {
        part.k = akin_min(left, exec->is_gpu ? AKIN_MOST_WORK_FOR_ONE : LONGEST_ON_A_CPU);
        AKIN_TRY(multiply(exec, &part, err));
        part.a += size * part.k * (part.trans_a ? part.a_pitch : 1);
        part.b += size * part.k * (part.trans_b ? 1 : part.b_pitch);
        part.beta = 1;
    } while (left -= part.k);
    return AKIN_OK;
}

/* An operand as it is multiplied. A vector has no size on the side that is `kept`. */
typedef struct {
    akin_shape leading;
    size_t kept, summed, pitch;
    bool is_vector;
} side;

static side side_of(const akin_shape *shape, bool sums_rows) {
    side self = {*shape, 1, shape->of[0], .is_vector = shape->rank == 1};
    self.leading.rank = self.is_vector ? 0 : shape->rank - 2;
    self.pitch = shape->of[shape->rank - 1];
    if (!self.is_vector) {
        self.kept = shape->of[shape->rank - (sums_rows ? 1 : 2)];
        self.summed = shape->of[shape->rank - (sums_rows ? 2 : 1)];
    }
    return self;
}

static akin_status fit_shapes(const akin_call *call, akin_gemm_args *args, akin_shape *leading,
                              akin_shape *out, akin_error *err) {
    const akin_shape *a_shape = &call->inputs[0].shape, *b_shape = &call->inputs[1].shape;
    if (!a_shape->rank || !b_shape->rank)
        return akin_fail(err, AKIN_INVALID,
                         "a and b must be vectors or matrices; mul takes numbers");
    args->trans_a = a_shape->rank > 1 && akin_call_integer(call, "trans_a");
    args->trans_b = b_shape->rank == 1 || akin_call_integer(call, "trans_b");
    side a = side_of(a_shape, args->trans_a), b = side_of(b_shape, !args->trans_b);
    if (a.summed != b.summed)
        return akin_fail(err, AKIN_INVALID,
                         "a is %s and b is %s, so rows of %zu would meet columns of %zu; see "
                         "trans_a and trans_b",
                         akin_describe_shape(a_shape).text, akin_describe_shape(b_shape).text,
                         a.summed, b.summed);
    if (akin_broadcast_shapes(&a.leading, &b.leading, out, NULL) != AKIN_OK)
        return akin_fail(err, AKIN_INVALID,
                         "a is %s and b is %s, but their leading sizes must be the same or 1",
                         akin_describe_shape(a_shape).text, akin_describe_shape(b_shape).text);
    *leading = *out;
    args->batch = akin_shape_values(out);
    args->m = a.kept;
    args->n = args->c_pitch = b.kept;
    args->k = a.summed;
    args->a_pitch = a.pitch;
    args->b_pitch = b.pitch;
    args->a_stride = akin_shape_values(&a.leading) != 1 ? args->m * args->k : 0;
    args->b_stride = akin_shape_values(&b.leading) != 1 ? args->n * args->k : 0;
    args->c_stride = args->m * args->n;
    /* One tall product is faster than many. */
    if (akin_shape_values(&b.leading) == 1 && !args->trans_a) {
        args->m *= args->batch;
        args->batch = 1;
    }
    if (!a.is_vector)
        out->of[out->rank++] = a.kept;
    if (!b.is_vector)
        out->of[out->rank++] = b.kept;
    return AKIN_OK;
}

/* Matrices, with one for each place of `leading`. */
static akin_var broadcast_over(akin_program *program, akin_var x, akin_shape leading) {
    leading.of[leading.rank++] = x.shape.of[x.shape.rank - 2];
    leading.of[leading.rank++] = x.shape.of[x.shape.rank - 1];
    return akin_shape_values(&leading) == akin_var_values(&x) ? x
                                                              : akin_broadcast(program, x, leading);
}

static akin_status plan(const akin_call *call, akin_var *out, akin_error *err) {
    akin_program *program = call->program;
    akin_gemm_args args = {.tf32 = akin_call_integer(call, "tf32"),
                           .alpha = akin_call_number(call, "alpha"),
                           .beta = call->count == 3 ? akin_call_number(call, "beta") : 0};
    akin_var in[3] = {0};
    akin_type result;
    akin_shape leading, shape;
    AKIN_TRY(akin_call_result_type(call, &result, err));
    AKIN_TRY(fit_shapes(call, &args, &leading, &shape, err));
    if (call->count == 3 && !akin_shape_broadcasts_to(&call->inputs[2].shape, &shape))
        return akin_fail(
            err, AKIN_INVALID, "c is %s, which cannot be broadcast to the product's %s",
            akin_describe_shape(&call->inputs[2].shape).text, akin_describe_shape(&shape).text);
    /* Between the parts of a long sum, c holds the total. */
    bool takes_halves = program->is_for_gpu && args.k <= AKIN_MOST_WORK_FOR_ONE;
    args.type = takes_halves || result == AKIN_F64 ? result : AKIN_F32;
    for (size_t i = 0; i < call->count; i++)
        in[i] = akin_convert(program, akin_convert(program, call->inputs[i], result), args.type);
    *out = args.beta == 0 ? akin_program_var(program, args.type, shape)
                          : akin_broadcast(program, in[2], shape);
    args.a = (args.a_stride ? broadcast_over(program, in[0], leading) : in[0]).at;
    args.b = (args.b_stride ? broadcast_over(program, in[1], leading) : in[1]).at;
    args.k = args.alpha == 0 ? 0 : args.k; /* As in BLAS, a and b are then not read. */
    args.c = out->at;
    bool is_small = (double)akin_var_values(out) * (double)args.k < SMALL_PRODUCT;
    if (program->is_for_gpu)
        akin_program_need_work(program, is_small ? SMALL_WORK_BYTES : WORK_BYTES);
    AKIN_EMIT(program, out, run, args);
    *out = akin_convert(program, *out, result);
    return AKIN_OK;
}

const akin_kernel_def akin_def_gemm = {
    .name = "gemm",
    .summary = "The matrix product alpha a b + beta c",
    .inputs = {{"a", "[..., m, k] or [k]"},
               {"b", "[..., k, n] or [k]"},
               {"c", "broadcast to the product", true}},
    .output = "[..., m, n]",
    .params = {{"alpha", AKIN_PARAM_NUMBER, "1"},
               {"beta", AKIN_PARAM_NUMBER, "1"},
               {"trans_a", AKIN_PARAM_SWITCH, "false"},
               {"trans_b", AKIN_PARAM_SWITCH, "false"},
               {"tf32", AKIN_PARAM_SWITCH, "false"}},
    .types = AKIN_REAL_TYPES | AKIN_HALF_TYPES,
    .plan = plan,
    .is_compute_bound = true,
    .uses_tensor_cores = true,
    .vendor = AKIN_VENDOR_BLAS,
    .cuda = {"cuBLAS", "a plain kernel, far slower"},
    .cpu = {"CBLAS", "a plain loop, far slower"},
};

#endif
