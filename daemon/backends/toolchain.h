/* A toolchain is what a back end offers daemon/tensor: its vendors' libraries, execution contexts,
 * and a compiler and loader for operators' modules. Any thread may call these, and all are slow. */
#pragma once

#include "daemon/backends/module_code.h"
#include "daemon/backends/plan.h"
#include "kernels/tensor/exec.h"

typedef struct akin_toolchain akin_toolchain;

struct akin_toolchain {
    akin_vendor *vendors[AKIN_VENDOR_ROLES];
    akin_status (*open_exec)(akin_toolchain *self, akin_role role, akin_exec **out,
                             akin_error *err);

    /* Only a GPU has the remaining members. */
    char card[160]; /* Compiled code and timings hold for as long as this stays the same. */
    const char *language, *compiler_name; /* Of modules in source, for messages. */
    /* These two need AKIN_VENDOR_COMPILER. `defines` has a NAME=VALUE on each line. */
    int (*compiler_version)(void);
    akin_status (*compile)(akin_toolchain *self, const char *file, akin_blob source,
                           const char *defines, akin_blob *out, akin_build_log *log,
                           akin_error *err);
    akin_status (*load)(akin_toolchain *self, akin_blob code, const akin_signature *signature,
                        akin_function **out, akin_build_log *log, akin_error *err);
    void (*unload)(akin_toolchain *self, akin_function *function);
    const char *(*target_of)(const akin_function *function);
    /* Returns which of the AKIN_BLOCK_CHOICES sizes keeps the most threads on the card. */
    size_t (*best_occupancy_choice)(akin_toolchain *self, const akin_function *function,
                                    const akin_launch_size *choices);
    /* Returns the best block size for a built-in entry, or 0 if the entry cannot be loaded. */
    size_t (*best_occupancy_block)(akin_toolchain *self, const char *entry);
};
