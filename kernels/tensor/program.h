/* A program is a chain as data: instructions over one workspace. It holds offsets and not
 * addresses, so it can be made before its memory is there. */
#pragma once

#include "kernels/tensor/exec.h"
#include "protocol/shape.h"

/* Each tensor begins at a multiple of this, and a kernel may run over its end up to the next. */
enum { AKIN_VAR_ALIGNMENT = 256, AKIN_INSTRUCTION_BYTES = 416 };

/* A dense tensor in the workspace. Once written, it never changes. */
typedef struct {
    akin_type type;
    akin_shape shape;
    size_t at;
} akin_var;

typedef akin_status akin_routine(akin_exec *exec, const void *args, akin_error *err);

typedef struct {
    akin_routine *routine;
    size_t block; /* The threads to a block that tuning has chosen, or 0. */
    uint64_t args[AKIN_INSTRUCTION_BYTES / sizeof(uint64_t)];
} akin_instruction;

typedef struct {
    bool is_for_gpu;
    size_t block; /* For the instructions that are added next. */

    akin_instruction *instructions;
    size_t count, capacity;
    size_t tensor_bytes;
    size_t work_bytes; /* After the tensors: any instruction may use them while it runs. */
    /* Programs with equal fingerprints are equal. */
    char *fingerprint;
    size_t fingerprint_bytes;
    /* The first failure of a function below. After one they do nothing harmful, so rules need not
     * check each call. */
    akin_error error;
} akin_program;

akin_var akin_program_var(akin_program *program, akin_type type, akin_shape shape);
void akin_program_need_work(akin_program *program, size_t bytes);
void akin_program_note(akin_program *program, const void *bytes, size_t size);
void akin_program_add(akin_program *program, akin_routine *routine, const void *args, size_t size);
void akin_program_destroy(akin_program *program);

/* Adds an instruction, unless its output has no values. */
#define AKIN_EMIT(program, output, routine, args)                           \
    do {                                                                    \
        _Static_assert(sizeof(args) <= AKIN_INSTRUCTION_BYTES, "they fit"); \
        if (akin_var_values(output))                                        \
            akin_program_add(program, routine, &(args), sizeof(args));      \
    } while (0)

/* Starts the instructions from `first` up to `end`. */
akin_status akin_program_run(const akin_program *program, size_t first, size_t end, akin_exec *exec,
                             akin_error *err);

static inline size_t akin_var_values(const akin_var *var) {
    return akin_shape_values(&var->shape);
}

static inline size_t akin_var_bytes(const akin_var *var) {
    return akin_var_values(var) * akin_type_size(var->type);
}

static inline size_t akin_program_bytes(const akin_program *program) {
    return program->tensor_bytes + program->work_bytes;
}
