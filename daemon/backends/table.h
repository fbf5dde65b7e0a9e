/* The back ends that akind has. The choices of --backend, the order in which `auto` tries them,
 * their sections of the config file and the names in kernels.without all come from this list. */
#pragma once

#include "daemon/backends/cpu/cpu.h"
#include "daemon/backends/cuda/backend.h"

/* X(name, NAME), the most preferred first and the CPU last. The header of each declares
 * akin_name_type, akin_name_options and AKIN_NAME_LIBRARIES. */
#define AKIN_BACKENDS(X) X(cuda, CUDA) X(cpu, CPU)

#define AKIN_BACKEND_CONSTANT(name, NAME) AKIN_BACKEND_##NAME,
typedef enum {
    AKIN_BACKEND_AUTO,
    AKIN_BACKENDS(AKIN_BACKEND_CONSTANT) AKIN_BACKEND_END
} akin_backend_choice;

/* The names of all back ends' optional libraries, separated by commas. */
#define AKIN_BACKEND_LIBRARIES(name, NAME) ", " AKIN_##NAME##_LIBRARIES
#define AKIN_VENDOR_NAMES (&AKIN_BACKENDS(AKIN_BACKEND_LIBRARIES)[2])

/* The row of AKIN_BACKEND_AUTO is NULL. */
extern const akin_backend_type *const akin_backend_types[AKIN_BACKEND_END];

/* Lets every back end set up the process. Call it before any thread starts. */
void akin_backends_prepare(void);

/* Opens the chosen back end, or for AKIN_BACKEND_AUTO the first that works. `options` has each back
 * end's own, and a `memory_limit` of 0 is automatic. If the CPU has to stand in for a GPU, that is
 * logged, and *no_gpu says why. */
akin_status akin_backends_open(akin_backend_choice choice,
                               const void *const options[AKIN_BACKEND_END], size_t memory_limit,
                               akin_backend **out, akin_error *no_gpu, akin_error *err);

akin_status akin_backends_check_module(akin_blob code, const akin_signature *signature,
                                       akin_error *err);
