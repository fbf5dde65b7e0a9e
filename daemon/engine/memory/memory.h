/* The back end's memory, counted against its limit. Scratch is set aside at the start, so a full
 * store never keeps a search from running. Roles that are seldom used borrow theirs, and return it
 * when rows need the room. Host memory for rows has a limit of its own.
 *
 * A card is shared with other processes, so it may refuse what the limit allows. Loans and the
 * reserve are then given up, and rows move to the host.
 *
 * Engine thread only, apart from the counters. */
#pragma once

#include "daemon/engine/memory/reserve.h"

#define AKIN_UPLOAD_BYTES (8 * AKIN_MIB) /* Of input, in one job. */
#define AKIN_FETCH_BYTES (2 * AKIN_MIB)  /* Of stored rows, in one job. */
#define AKIN_JOB_ROWS ((size_t)1 << 14)  /* That one job stores, fetches or encodes. */
#define AKIN_LEAST_SCRATCH (16 * AKIN_MIB)
#define AKIN_LEAST_MEMORY (64 * AKIN_MIB)
#define AKIN_AUTOMATIC_HOST_LIMIT SIZE_MAX

/* Hands out aligned pieces of one block. Past its end it goes on counting, and gives NULL. */
typedef struct {
    char *base;
    size_t size, used;
} akin_arena;

void *akin_arena_take(akin_arena *arena, size_t count, size_t size);

/* Where a long search's next queries land while a pass runs. */
typedef struct {
    char *memory;    /* AKIN_UPLOAD_BYTES; NULL where copies would not overlap kernels anyway. */
    uint64_t serial; /* Of the copy that it holds, or 0. */
} akin_prefetch_buffer;

enum { AKIN_PREFETCH_BUFFERS = 3 }; /* Enough for two such searches that take turns. */

/* On the host: what a role's running plan has gathered, and its results. */
typedef struct {
    char *memory;
    size_t size;
    bool pinned;
} akin_host_buffer;

typedef struct {
    akin_backend *backend;
    akin_arena scratch[AKIN_ROLE_COUNT]; /* A job copies its role's, and takes from the copy. */
    akin_arena own[AKIN_ROLE_COUNT];     /* The same, but for loans. Fixed. */
    unsigned busy_roles;                 /* Bit r: role r has a job, which may rely on its loan. */
    unsigned recent_roles; /* Bit r: role r has ended a job since the last akin_memory_tidy. */
    uint64_t loans[AKIN_ROLE_COUNT]; /* How many each has had. */
    atomic_size_t scratch_bytes;
    akin_place places[2 * AKIN_JOB_ROWS]; /* On the host, for the plan that is being made. */
    akin_prefetch_buffer prefetch_buffers[AKIN_PREFETCH_BUFFERS];
    uint64_t last_prefetch;
    akin_host_buffer host_buffers[AKIN_ROLE_COUNT];
    atomic_size_t used, peak;
    atomic_size_t leeway; /* Beyond the limit, while collections are loaded. */
    akin_reserve reserve;

    size_t host_limit; /* Fixed. */
    atomic_size_t host_used, host_leeway;
    struct akin_table *tables; /* Those that have segments. */
} akin_memory;

/* `search_scratch` of 0 picks a size that suits the limit. Close it even after a failure. */
akin_status akin_memory_open(akin_memory *memory, akin_backend *backend, size_t search_scratch,
                             size_t host_limit, akin_error *err);
void akin_memory_close(akin_memory *memory);

/* Makes the role's host buffer at least so large. What it held is lost. */
akin_status akin_memory_size_host_buffer(akin_memory *memory, akin_role role, size_t bytes,
                                         akin_error *err);

/* Gives the role `least` scratch, and as much as there is room for up to `wanted` and
 * to the scratch of searches. What it held is lost. */
akin_status akin_memory_borrow(akin_memory *memory, akin_role role, size_t least, size_t wanted,
                               akin_error *err);
/* The same for all of `bytes` or nothing. Only AKIN_LEAST_SCRATCH may pass the limit. */
akin_status akin_memory_borrow_whole(akin_memory *memory, akin_role role, size_t bytes,
                                     akin_error *err);
/* From the roles that have no job. */
void akin_memory_reclaim_loans(akin_memory *memory);
void akin_memory_end_job(akin_memory *memory, akin_role role);

/* Called at intervals on a card: returns the large loans that have not been used since the last
 * call, and refills the reserve. */
void akin_memory_tidy(akin_memory *memory);

/* What no process holds of the card's memory; SIZE_MAX on the CPU. */
size_t akin_memory_free_on_card(const akin_memory *memory);
/* Whether so many more bytes stay within the limit, loans aside. */
bool akin_memory_has_room(const akin_memory *memory, size_t bytes);
/* Refuses to pass the limit and its leeway, loans aside, or to use over half of the reserve. */
akin_status akin_memory_take(akin_memory *memory, akin_role role, size_t bytes, void **out,
                             akin_error *err);
/* For the little that a search needs beyond scratch; may pass the limit, and use all of the
 * reserve. */
akin_status akin_memory_overdraw(akin_memory *memory, akin_role role, size_t bytes, void **out,
                                 akin_error *err);
/* Accepts NULL. */
void akin_memory_give_back(akin_memory *memory, void *block, size_t bytes);

/* The same for host memory that kernels can reach. */
bool akin_memory_has_host_room(const akin_memory *memory, size_t bytes);
akin_status akin_memory_check_host_room(const akin_memory *memory, size_t bytes, akin_error *err);
akin_status akin_memory_take_host(akin_memory *memory, size_t bytes, void **out, akin_error *err);
void akin_memory_give_back_host(akin_memory *memory, void *block, size_t bytes);

/* As the back end's copy(). */
akin_status akin_memory_copy(const akin_memory *memory, void *to, const void *from, size_t bytes,
                             akin_error *err);
