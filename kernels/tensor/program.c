#include "kernels/tensor/program.h"

#include "protocol/common.h"

#include <stdlib.h>

static void run_out_of_memory(akin_program *program) {
    if (program->error.status == AKIN_OK)
        akin_error_set(&program->error, AKIN_EXHAUSTED, "no memory to plan a chain");
}

akin_var akin_program_var(akin_program *program, akin_type type, akin_shape shape) {
    if (!akin_shape_is_allowed(&shape)) {
        if (program->error.status == AKIN_OK)
            akin_error_set(&program->error, AKIN_LIMIT,
                           "the result would be %s, but a tensor's sizes must multiply to under "
                           "2^31",
                           akin_describe_shape(&shape).text);
        memset(shape.of, 0, sizeof shape.of);
    }
    akin_var var = {type, shape, program->tensor_bytes};
    program->tensor_bytes += akin_round_up(akin_var_bytes(&var), AKIN_VAR_ALIGNMENT);
    return var;
}

void akin_program_need_work(akin_program *program, size_t bytes) {
    program->work_bytes = akin_max(program->work_bytes, akin_round_up(bytes, AKIN_VAR_ALIGNMENT));
}

void akin_program_note(akin_program *program, const void *bytes, size_t size) {
    char *longer = realloc(program->fingerprint, program->fingerprint_bytes + size + 1);
    if (!longer) {
        run_out_of_memory(program);
        return;
    }
    memcpy(longer + program->fingerprint_bytes, bytes, size);
    program->fingerprint = longer;
    program->fingerprint_bytes += size;
}

void akin_program_add(akin_program *program, akin_routine *routine, const void *args, size_t size) {
    if (program->count == program->capacity) {
        size_t capacity = akin_max(2 * program->capacity, 8);
        akin_instruction *more = reallocarray(program->instructions, capacity, sizeof *more);
        if (!more) {
            run_out_of_memory(program);
            return;
        }
        program->instructions = more;
        program->capacity = capacity;
    }
    akin_instruction *next = &program->instructions[program->count++];
    next->routine = routine;
    next->block = program->block;
    memcpy(next->args, args, size);
}

void akin_program_destroy(akin_program *program) {
    free(program->instructions);
    free(program->fingerprint);
}

akin_status akin_program_run(const akin_program *program, size_t first, size_t end, akin_exec *exec,
                             akin_error *err) {
    for (size_t i = first; i < end; i++) {
        const akin_instruction *instruction = &program->instructions[i];
        exec->block = instruction->block;
        AKIN_TRY(instruction->routine(exec, instruction->args, err));
    }
    return AKIN_OK;
}
