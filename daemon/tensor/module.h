/* An operator's kernel: its manifest, its code, and the forms of that code that are on the card. */
#pragma once

#include "daemon/tensor/manifest.h"
#include "daemon/tensor/settings.h"

typedef struct akin_variant {
    akin_variant_key key;
    akin_function *function;
    size_t choice;   /* The block size with the best occupancy, as an index. */
    uint64_t serial; /* Unique among all variants ever loaded. */
    size_t users;
    struct akin_variant *next;
} akin_variant;

typedef struct {
    akin_manifest manifest;
    const akin_tensor_environment *environment;
    akin_blob code;
    char implementation[48]; /* Such as "compute_75 PTX". */
    /* The example's launch sizes, for the first type. */
    akin_launch_size example[AKIN_BLOCK_CHOICES];
    size_t usual_choice;   /* Which of those has the best occupancy. */
    atomic_size_t running; /* Programs that have it on the card now. */
    atomic_bool is_slow;   /* The last chain that used it was slow. */

    pthread_mutex_t lock;
    akin_variant *variants; /* The most recently used comes first. */
} akin_kernel_module;

/* A step's use of a module. It must stay where it is, from planning until the program has run. */
typedef struct {
    akin_kernel_module *module;
    akin_variant_key key;
    akin_launch_size sizes[AKIN_BLOCK_CHOICES];
    akin_variant *variant;
    bool is_exact; /* It is being tuned, so no other block may stand in for its own. */
} akin_module_use;

/* Slow. Reads and checks a module. Free it after a failure too. */
akin_status akin_kernel_module_read(const akin_tensor_environment *environment, const char *name,
                                    akin_kernel_module **out, akin_error *err);
/* Slow. Loads its example on the GPU, for each of its types. */
akin_status akin_kernel_module_load(akin_kernel_module *module, akin_build_log *log,
                                    akin_error *err);
/* Slow. Accepts NULL. */
void akin_kernel_module_free(akin_kernel_module *module);

/* Quick. Takes the variant if it is loaded, and returns whether the use has it. */
bool akin_module_use_find(akin_module_use *use);
/* Slow; only one call may run at a time. Takes the variant, after compiling and loading it if need
 * be. */
akin_status akin_module_use_build(akin_module_use *use, akin_build_log *log, akin_error *err);
void akin_module_use_end(akin_module_use *use);
