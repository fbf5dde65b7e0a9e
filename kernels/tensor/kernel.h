/* The named tensor kernels, such as gemm, softmax and conv2d, written once for all back ends.
 *
 * An akin_kernel_def has a kernel's name, inputs, parameters and rule. builtin/ has a file for each
 * kernel, and table.c lists them. The rule checks a call's shapes and adds instructions to a
 * program (program.h), mostly through the few routines of routines/: map, fold, gather and convert.
 * An execution context (exec.h) then runs the program, with a vendor's library (vendor.h) where
 * there is one.
 *
 * Rules run on the loop's thread and touch no values. Instructions run on the thread of their
 * execution context. Nothing here calls the daemon; back ends plug in through akin_exec_ops.
 *
 * A kernel for each name and back end would have been the direct design. With routines, softmax
 * along any axis, for one, needs no kernel of its own. */
#pragma once

#include "kernels/tensor/params.h"
#include "kernels/tensor/routines/routines.h"

enum { AKIN_MOST_OPERANDS = 8, AKIN_MOST_PARAMS = 8, AKIN_LONGEST_NAME = 48 };

#define AKIN_TYPE_BIT(type) (1u << (type))
#define AKIN_REAL_TYPES (AKIN_TYPE_BIT(AKIN_F32) | AKIN_TYPE_BIT(AKIN_F64))
#define AKIN_HALF_TYPES (AKIN_TYPE_BIT(AKIN_F16) | AKIN_TYPE_BIT(AKIN_BF16))
#define AKIN_EVERY_TYPE (2 * AKIN_TYPE_BIT(AKIN_C128) - AKIN_TYPE_BIT(AKIN_F32))

typedef struct {
    const char *name; /* NULL ends a list. */
    const char *shape;
    bool optional;
} akin_input_def;

/* What implements a kernel on one back end: with its vendor's library, and without. */
typedef struct {
    const char *with, *without;
} akin_implementations;

typedef struct akin_call akin_call;

typedef struct {
    const char *name, *summary;
    akin_input_def inputs[AKIN_MOST_OPERANDS + 1];
    const char *output;
    akin_param_def params[AKIN_MOST_PARAMS + 1];
    unsigned types; /* The types that it computes in. */
    akin_status (*plan)(const akin_call *call, akin_var *out, akin_error *err);

    size_t block, shared_bytes;
    const char *tunable_entry; /* In place of `block`: its GPU entry, which takes any. */
    bool is_compute_bound, uses_tensor_cores;
    akin_vendor_role vendor;
    akin_implementations cuda, cpu; /* One for each back end, if the kernel has a vendor. */
} akin_kernel_def;

struct akin_call {
    const akin_kernel_def *def;
    akin_program *program;
    size_t count;
    akin_var inputs[AKIN_MOST_OPERANDS];
    akin_param_value values[AKIN_MOST_PARAMS];
    void *context; /* For a module. */
};

/* Ends at NULL. */
extern const akin_kernel_def *const akin_builtin_kernels[];
/* A row for each kernel of kernels/common/kernels.h. Those work on collections and not on tensors,
 * so the engine plans them, and a chain cannot name them. */
extern const akin_kernel_def akin_stages[];

size_t akin_kernel_operands(const akin_kernel_def *def);
/* Returns AKIN_MOST_PARAMS if the kernel has no such parameter. */
size_t akin_kernel_find_param(const akin_kernel_def *def, const char *name);
akin_status akin_call_fill_in_defaults(akin_call *call, akin_error *err);
/* Checks the number of inputs, fills in defaults, and runs the rule. */
akin_status akin_call_plan(akin_call *call, akin_var *out, akin_error *err);

/* ---- For rules ---- */

const akin_param_value *akin_call_value(const akin_call *call, const char *name);

static inline double akin_call_number(const akin_call *call, const char *name) {
    return akin_call_value(call, name)->number;
}

static inline int64_t akin_call_integer(const akin_call *call, const char *name) {
    return akin_call_value(call, name)->integers[0];
}

static inline bool akin_call_has(const akin_call *call, const char *name) {
    return akin_call_value(call, name)->is_given;
}

/* Counts from the end if it is negative. A single value has one axis, as in PyTorch. */
akin_status akin_resolve_axis(const akin_shape *shape, const char *name, int64_t given, size_t *out,
                              akin_error *err);

/* The type of the result, by the inputs': f32, f64, f16 or bf16. */
akin_status akin_call_result_type(const akin_call *call, akin_type *out, akin_error *err);
/* Gives the inputs in f32 or f64, and the type that the result is to be converted to. */
akin_status akin_call_reals(const akin_call *call, akin_var *inputs, akin_type *result,
                            akin_error *err);
