/* A back end has memory, and runs plans. It knows nothing of collections or requests. */
#pragma once

#include "daemon/backends/module_code.h"
#include "daemon/backends/plan.h"
#include "daemon/backends/setting.h"
#include "protocol/error.h"

#include <stdatomic.h>

typedef struct akin_backend akin_backend;

/* What the device says of itself. A number that it does not give is 0. */
typedef struct {
    double watts, limit_watts, celsius, megahertz;
    const char *throttled; /* Why it has slowed down, or NULL. */
} akin_reading;

/* Called on the engine's thread, unless a slot says otherwise. */
typedef struct {
    /* Zeroed, aligned to 256 bytes, and ready at once for any role. `role` has no plan running. */
    akin_status (*allocate)(akin_backend *self, akin_role role, size_t bytes, void **out,
                            akin_error *err);
    /* Plans that have been started may still use the memory. */
    void (*release)(akin_backend *self, void *memory, size_t bytes);
    /* Optional. Gives the system what is held but not in use. */
    void (*trim)(akin_backend *self);
    /* Optional. What no process holds of the card's memory, or SIZE_MAX if there is no telling. */
    size_t (*free_bytes)(akin_backend *self);

    /* Starts a plan on a role that has none. After a failure nothing of the plan is running, and
     * its last command has not run. */
    akin_status (*start)(akin_backend *self, const akin_plan *plan, akin_error *err);
    /* A failure ends the plan too. */
    akin_status (*poll)(akin_backend *self, akin_role role, bool *finished, akin_error *err);

    /* Optional; any thread, and slow. Readies host memory for direct copies, if it can. */
    bool (*pin)(akin_backend *self, void *memory, size_t bytes);
    void (*unpin)(akin_backend *self, void *memory, size_t bytes);
    /* Optional; any thread, and slow. */
    akin_reading (*read_sensors)(akin_backend *self);

    /* Any thread, once the engine has stopped. Frees self. */
    void (*close)(akin_backend *self);

    /* Both or, where the back end's own memory is the host's, neither. They are as allocate() and
     * release(), for host memory that kernels read and write in place. */
    akin_status (*allocate_host)(akin_backend *self, size_t bytes, void **out, akin_error *err);
    void (*release_host)(akin_backend *self, void *memory);
    /* Within or between the two kinds. It waits for the plans that have been started, and then for
     * the copy. */
    akin_status (*copy)(akin_backend *self, void *to, const void *from, size_t bytes,
                        akin_error *err);
} akin_backend_ops;

typedef struct {
    const char *name;
    char text[96];
} akin_fact;

typedef struct {
    size_t count;
    akin_fact items[48];
} akin_facts;

__attribute__((format(printf, 3, 4))) void akin_facts_add(akin_facts *facts, const char *name,
                                                          const char *format, ...);

/* How it runs one of kernels/common/kernels.h. */
typedef struct {
    char code[160];
    size_t block, shared_bytes; /* 0 on a CPU, or where they vary. */
} akin_stage_facts;

#define AKIN_ALL_KERNELS ((uint32_t)(((uint64_t)1 << AKIN_KERNEL_COUNT) - 1))
_Static_assert(AKIN_KERNEL_COUNT <= 32, "each kernel has a bit of supported_kernels");

/* Only the atomics and `finished_on_cpu` change once the back end is open. */
struct akin_backend {
    const akin_backend_ops *ops;
    const char *name;
    char device[96];
    akin_facts details;
    akin_facts kernels; /* Each with the target of the code that was loaded. */
    akin_stage_facts stages[AKIN_KERNEL_COUNT];
    struct akin_workshop *workshop; /* For daemon/tensor; searches never use it. */

    /* Bit k is set if the back end has kernel k. The others run on `fallback`, a CPU back end, so
     * their arrays must lie where the host can address them, and in the CPU's layout. */
    uint32_t supported_kernels;
    akin_backend *fallback;
    unsigned finished_on_cpu; /* Bit r is set if role r's plan has ended on the fallback. */

    size_t memory_limit;
    size_t load_limit; /* If it is more: what stored collections may take, so that they open. */
    size_t usual_host_limit; /* What memory.host_limit = auto stands for. */
    size_t headroom;         /* Rows leave this much of the card free, where they can. */
    size_t processors;
    size_t tasks;        /* How many independent tasks keep it busy. */
    size_t query_block;  /* Queries in a pass are cheapest in multiples of this. */
    size_t least_blocks; /* A pass may take so many of those, however large the table. */
    /* How long others may wait for a pass: its screen's multiplications, and the values that it
     * re-scores. */
    size_t pass_products, pass_values;
    /* How many times as fast as re-scoring AKIN_SCREEN_FLOAT64 is, for multiples of so many
     * queries; 0 if it is not to be used. */
    size_t float64_gain, float64_block;
    bool keeps_thirds;
    bool runs_when_polled; /* As the CPU does. A card works by itself, and may hang. */
    double poll_seconds;   /* How long to keep polling after the last job, rather than sleep. */

    atomic_size_t reserved; /* Bytes held from the system. */
    atomic_size_t graph_launches;
    atomic_bool lost; /* After a fault that only a new process recovers from. */
};

/* A kind of back end, as a row of daemon/backends/table.h. */
typedef struct {
    const akin_setting *settings; /* They describe the struct that open() gets as `options`. */
    /* The error says why this machine cannot run it. A `memory_limit` of 0 is automatic. */
    akin_status (*open)(const void *options, size_t memory_limit, akin_backend **out,
                        akin_error *err);
    /* Optional. Sets up the process, before any thread starts. */
    void (*prepare)(void);
    /* Optional. Checks an operator's compiled module on a host that has no such device. */
    akin_status (*check_module)(akin_blob code, const akin_signature *signature, akin_error *err);
} akin_backend_type;

/* These are the back end's start(), poll() and close(), with the fallback taken into account. A
 * plan that needs the fallback has run up to its last CPU kernel when akin_backend_start returns.
 */
akin_status akin_backend_start(akin_backend *backend, const akin_plan *plan, akin_error *err);
akin_status akin_backend_poll(akin_backend *backend, akin_role role, bool *finished,
                              akin_error *err);
void akin_backend_close(akin_backend *backend);
