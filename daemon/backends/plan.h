/* A plan is the work of one job as data: copies and kernels that run in order. */
#pragma once

#include "kernels/common/buffer.h"
#include "kernels/common/kernels.h"

/* A role is a class of work. Each has its own stream, and runs one job at a time. */
typedef enum {
    AKIN_ROLE_SIMILARITY, /* Searches and pairs, and on a GPU matrices. */
    AKIN_ROLE_HOPFIELD,   /* Hopfield updates. */
    AKIN_ROLE_EMBEDDING,  /* Fusion, and on the CPU matrices. */
    AKIN_ROLE_UPLOAD,     /* Storing rows, and large copies to the back end. */
    AKIN_ROLE_DOWNLOAD,   /* Fetching rows, and large copies from it. */
    AKIN_ROLE_GRAPH,      /* Quick chains of tensor kernels, which may become CUDA graphs. */
    AKIN_ROLE_LIBRARY,    /* Long chains of tensor kernels. */
    AKIN_ROLE_GENERAL,    /* Background work: encoding, dedupe, neighbour graphs, long searches. */
    AKIN_ROLE_COUNT,
} akin_role;

typedef enum { AKIN_PRIORITY_LOW, AKIN_PRIORITY_NORMAL, AKIN_PRIORITY_HIGH } akin_priority;

/* Tensor jobs call third-party code that may block, so their roles run on worker threads. */
static inline bool akin_role_has_worker(akin_role role) {
    return role == AKIN_ROLE_GRAPH || role == AKIN_ROLE_LIBRARY;
}

typedef struct {
    const char *name;
    akin_priority priority;
} akin_role_facts;

extern const akin_role_facts akin_roles[AKIN_ROLE_COUNT];

typedef enum { AKIN_RUN_COPY, AKIN_RUN_KERNEL } akin_command_kind;

typedef struct {
    akin_command_kind kind;
    akin_role stream; /* The plan's own role, except for large copies. */
    bool beside;      /* The command overlaps the others, but the plan ends only after it. */
    akin_copy copy;   /* Zeroed for a kernel. */
    akin_kernel kernel;
    akin_kernel_args args;
} akin_command;

enum { AKIN_PLAN_COMMANDS = 44 + 6 * AKIN_MAX_FIELDS };
/* A copy up to this size stays on its role's stream, because it ends sooner than the two events
 * that would move it to another. */
#define AKIN_LARGE_COPY ((size_t)256 << 10)

typedef struct {
    akin_role role;
    unsigned after; /* Bit r: wait for the work that role r has been given so far. */
    bool recurs;    /* The very same plan is likely to come again. */
    size_t count;
    akin_command commands[AKIN_PLAN_COMMANDS];
} akin_plan;

/* Exactly one end is in AKIN_SPACE_DEVICE. A source in AKIN_SPACE_HOST has been read once the plan
 * has started. Other host memory stays in use until it has finished. */
void akin_plan_copy(akin_plan *plan, akin_buffer_ref to, akin_buffer_ref from, size_t bytes);
/* Copies pinned memory for a later plan, while this one's kernels run. It must not be the plan's
 * first or last command. */
void akin_plan_prefetch(akin_plan *plan, akin_buffer_ref to, akin_buffer_ref from, size_t bytes);
/* Returns the kernel's arguments, zeroed, for the caller to fill in. */
akin_kernel_args *akin_plan_kernel(akin_plan *plan, akin_kernel kernel);
