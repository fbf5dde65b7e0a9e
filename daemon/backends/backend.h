/* A back end owns a device's memory and runs plans on it. It knows nothing of collections or
 * requests.
 *
 * An akin_backend_type is one row of table.h: the back end's settings, and how to open it. Opening
 * gives an akin_backend, which has the operations below and the figures by which the engine sizes
 * its work. An akin_plan (plan.h) is a short list of kernels, and of copies between memory spaces
 * (kernels/common/buffer.h). A back end declares which kernels it has, and akin_backend_start runs
 * the others on the CPU. Tensor kernels and operators' modules do not use plans; they go through
 * the toolchain (toolchain.h).
 *
 * The engine's thread makes all calls, except where an operation says otherwise. A back end may
 * call kernels/ and daemon/util/, but never the engine or daemon/tensor/.
 *
 * One function for each kernel would have been the usual interface. Plans are data instead, so that
 * a back end can compare them, replay one as a graph, or run it in slices. */
#pragma once

#include "daemon/backends/module_code.h"
#include "daemon/backends/plan.h"
#include "daemon/backends/setting.h"
#include "protocol/error.h"

#include <stdatomic.h>

typedef struct akin_backend akin_backend;

/* Readings of the device's sensors. A figure that the device does not report is 0. */
typedef struct {
    double watts, limit_watts, celsius, megahertz;
    const char *throttled; /* Why the device has slowed down, or NULL. */
} akin_reading;

/* The engine's thread calls these, unless a comment says otherwise. */
typedef struct {
    /* Returns zeroed memory, aligned to 256 bytes, that any role may use at once. `role` must have
     * no plan running. */
    akin_status (*allocate)(akin_backend *self, akin_role role, size_t bytes, void **out,
                            akin_error *err);
    /* Frees memory, but only once the plans that have been started no longer use it. */
    void (*release)(akin_backend *self, void *memory, size_t bytes);
    /* Optional. Returns cached memory to the system. */
    void (*trim)(akin_backend *self);
    /* Optional. Returns the device memory that no process holds, or SIZE_MAX if that is unknown. */
    size_t (*free_bytes)(akin_backend *self);

    /* Starts a plan on a role that has none. After a failure nothing of the plan is running, and
     * its last command has not run. */
    akin_status (*start)(akin_backend *self, const akin_plan *plan, akin_error *err);
    /* Reports whether the role's plan has finished. A failure also ends the plan. */
    akin_status (*poll)(akin_backend *self, akin_role role, bool *finished, akin_error *err);

    /* Optional and slow; any thread. Pins host memory for direct copies, and returns whether it
     * could. */
    bool (*pin)(akin_backend *self, void *memory, size_t bytes);
    void (*unpin)(akin_backend *self, void *memory, size_t bytes);
    /* Optional; any thread, and slow. */
    akin_reading (*read_sensors)(akin_backend *self);

    /* Frees the back end. Any thread may call this once the engine has stopped. */
    void (*close)(akin_backend *self);

    /* These work like allocate() and release(), for host memory that kernels read and write in
     * place. Both are NULL if the back end's own memory is the host's. */
    akin_status (*allocate_host)(akin_backend *self, size_t bytes, void **out, akin_error *err);
    void (*release_host)(akin_backend *self, void *memory);
    /* Copies within or between device and host memory. It first waits for all plans that have been
     * started, and returns when the copy is done. */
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

/* How the back end runs one stage, which is a kernel of kernels/common/kernels.h. */
typedef struct {
    char code[160];
    size_t block, shared_bytes; /* Both are 0 on a CPU, or if they vary. */
} akin_stage_facts;

/* What the steps of a search cost, in products of the screen. */
typedef struct {
    double read_byte;     /* Reading a byte of codes. */
    double rescored_byte; /* A byte of a row that is re-scored. */
    double listed_row;
    double longest_list_row; /* One task goes through a list, so a pass waits for its longest. */
    double least_width;      /* Narrower codes take no less time to multiply and bound. */
    double least_queries;    /* Fewer queries take no less time to re-score their rows. */
} akin_search_costs;

#define AKIN_ALL_KERNELS (((uint64_t)1 << AKIN_KERNEL_COUNT) - 1)
_Static_assert(AKIN_KERNEL_COUNT < 64, "each kernel has a bit of supported_kernels");

/* Only the atomics and `finished_on_cpu` change once the back end is open. */
struct akin_backend {
    const akin_backend_ops *ops;
    const char *name;
    char device[96];
    akin_facts details;
    akin_facts kernels; /* Each kernel, with the target of its loaded code. */
    akin_stage_facts stages[AKIN_KERNEL_COUNT];
    struct akin_toolchain *toolchain; /* For daemon/tensor; searches never use it. */

    /* Bit k is set if the back end has kernel k. The others run on `fallback`, a CPU back end, so
     * their arrays must lie where the host can address them, and in the CPU's layout. */
    uint64_t supported_kernels;
    akin_backend *fallback;
    unsigned finished_on_cpu; /* Bit r is set if role r's plan has ended on the fallback. */

    size_t memory_limit;
    /* Loading may fill this much even if memory_limit is lower, because the default limit was once
     * this high and stores of that size must open. */
    size_t load_limit;
    size_t usual_host_limit; /* What memory.host_limit = auto stands for. */
    size_t headroom;         /* Rows leave this much of the card free, where they can. */
    size_t processors;
    size_t query_block;  /* Queries in a pass are cheapest in multiples of this. */
    size_t least_blocks; /* A pass may have this many query blocks, however large the table is. */
    /* These bound a pass, so that others do not wait long: the multiplications of its screen, and
     * the values that it re-scores. */
    size_t pass_products, pass_values;
    /* AKIN_SCREEN_FLOAT64 is float64_gain times as fast as re-scoring, for multiples of
     * float64_block queries. A gain of 0 means that it must not be used. */
    size_t float64_gain, float64_block;
    bool has_slow_float64; /* Then searches weed in float32 before they re-score. */
    bool reads_pinned;     /* Whether kernels can read pinned memory at the host's own address. */
    akin_search_costs costs;
    size_t move_products;  /* How many products with axes one step of re-encoding may have. */
    bool runs_when_polled; /* True if work advances only inside poll(), as on the CPU. */
    bool uses_main_memory; /* It has no memory of its own, so its rows share the host's. */
    /* A large plan takes tens of milliseconds, so long jobs stay out of the searches' role. */
    bool has_slow_plans;
    const char *hang_key; /* The setting that limits a job's time, or NULL if no job can hang. */
    double poll_seconds;  /* How long to keep polling after the last job, rather than sleep. */

    atomic_size_t reserved; /* Bytes held from the system. */
    atomic_size_t graph_launches;
    atomic_bool lost; /* Set after a fault that only a new process recovers from. */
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

/* These are the back end's start(), poll() and close(), with the fallback taken into account. When
 * akin_backend_start returns, a plan has run up to its last kernel that needs the fallback. */
akin_status akin_backend_start(akin_backend *backend, const akin_plan *plan, akin_error *err);
akin_status akin_backend_poll(akin_backend *backend, akin_role role, bool *finished,
                              akin_error *err);
void akin_backend_close(akin_backend *backend);

/* Pins a mapping if the back end can, and returns it in the space where it then is. Slow, like
 * akin_backend_unmap, which undoes both the pinning and the mapping. Any thread may call them. */
akin_buffer_ref akin_backend_pin(akin_backend *backend, void *mapping, size_t bytes);
void akin_backend_unmap(akin_backend *backend, akin_buffer_ref mapping, size_t bytes);
