/* The back end's memory, counted against its limit. Scratch is set aside at the start, so a full
 * store never keeps a search from running. Roles that are seldom used borrow theirs, and return it
 * when rows need the room. Host memory for rows has a limit of its own.
 *
 * A card is shared with other processes, so it may refuse what the limit allows. Loans and the
 * reserve are then given up, and rows move to the host.
 *
 * Engine thread only, apart from the counters. */
#pragma once

#include "daemon/backends/backend.h"
#include "protocol/common.h"

#define AKIN_UPLOAD_BYTES (8 * AKIN_MIB) /* The most input of one job. */
#define AKIN_FETCH_BYTES (2 * AKIN_MIB)  /* The most output of one fetch. */
#define AKIN_JOB_ROWS ((size_t)1 << 14)  /* The most rows of one job. */
#define AKIN_LEAST_SCRATCH (16 * AKIN_MIB)
#define AKIN_LEAST_MEMORY (64 * AKIN_MIB)
#define AKIN_AUTOMATIC_HOST_LIMIT SIZE_MAX

enum { AKIN_ARENA_ALIGNMENT = 256 };

/* A bump allocator over one block. Past the block's end it returns NULL, but goes on counting. */
typedef struct {
    char *base;
    size_t size, used;
} akin_arena;

void *akin_arena_take(akin_arena *arena, size_t count, size_t size);

/* Device memory into which a long search's next queries are copied while a pass runs. */
typedef struct {
    char *memory;    /* AKIN_UPLOAD_BYTES; NULL where copies would not overlap kernels anyway. */
    uint64_t serial; /* Names the copy that it holds, or is 0. */
} akin_prefetch_buffer;

enum { AKIN_PREFETCH_BUFFERS = 3 }; /* Enough for two such searches that take turns. */

/* Host memory for the input that a role's running plan has gathered, and for its results. */
typedef struct {
    akin_buffer_ref memory;
    size_t size;
} akin_host_buffer;

/* A little of the card's memory that is held back for the time when another process has taken all
 * the rest. Moving rows to the host needs some room before it frees any, and so does a request's
 * scratch. The reserve does not count against the memory limit. */
#define AKIN_RESERVE_PIECE_BYTES (16 * AKIN_MIB)
enum { AKIN_MOST_RESERVE_PIECES = 8 };

typedef struct {
    void *pieces[AKIN_MOST_RESERVE_PIECES];
    size_t count, wanted; /* None is wanted if the back end's memory is the host's. */
} akin_reserve;

typedef struct akin_memory {
    akin_backend *backend;
    /* A job copies its role's arena, and allocates from the copy. */
    akin_arena scratch[AKIN_ROLE_COUNT];
    akin_arena own[AKIN_ROLE_COUNT]; /* Each role's scratch without loans. It never changes. */
    unsigned busy_roles;             /* Bit r: role r has a job, which may rely on its loan. */
    unsigned recent_roles; /* Bit r: role r has ended a job since the last akin_memory_tidy. */
    uint64_t loans[AKIN_ROLE_COUNT]; /* How many loans each role has had. */
    atomic_size_t scratch_bytes;
    akin_place places[2 * AKIN_JOB_ROWS]; /* Host memory for the plan that is being made. */
    akin_prefetch_buffer prefetch_buffers[AKIN_PREFETCH_BUFFERS];
    uint64_t last_prefetch;
    akin_host_buffer host_buffers[AKIN_ROLE_COUNT];
    atomic_size_t used, peak;
    atomic_size_t leeway; /* How far rows may pass the limit while collections are loaded. */
    akin_reserve reserve;
    struct akin_cached_keys *cached_keys; /* These four are key_cache.c's. */
    void (*evict_keys)(struct akin_memory *memory);
    atomic_size_t key_bytes;
    atomic_bool is_card_full;

    size_t host_limit; /* It never changes. */
    atomic_size_t host_used, host_leeway;
    struct akin_table *tables; /* The tables that have segments. */
} akin_memory;

/* `search_scratch` of 0 picks a size that suits the limit. Close it even after a failure. */
akin_status akin_memory_open(akin_memory *memory, akin_backend *backend, size_t search_scratch,
                             size_t host_limit, akin_error *err);
void akin_memory_close(akin_memory *memory);

/* Makes the role's host buffer at least so large. What it held is lost. */
akin_status akin_memory_size_host_buffer(akin_memory *memory, akin_role role, size_t bytes,
                                         akin_error *err);

/* Lends the role at least `least` bytes of scratch. It gets more if there is room, up to `wanted`
 * and to the size of the search scratch. The old contents are lost. */
akin_status akin_memory_borrow(akin_memory *memory, akin_role role, size_t least, size_t wanted,
                               akin_error *err);
/* Lends the role all of `bytes` or nothing. Only AKIN_LEAST_SCRATCH may pass the limit. */
akin_status akin_memory_borrow_whole(akin_memory *memory, akin_role role, size_t bytes,
                                     akin_error *err);
/* Takes back the loans of the roles that have no job, and the copies of columns. */
void akin_memory_reclaim_loans(akin_memory *memory);
void akin_memory_end_job(akin_memory *memory, akin_role role);

/* Called at intervals on a card: returns the large loans that have not been used since the last
 * call, and refills the reserve. */
void akin_memory_tidy(akin_memory *memory);

/* Returns the card's memory that no process holds, or SIZE_MAX on the CPU. */
size_t akin_memory_free_on_card(const akin_memory *memory);
/* Returns whether so many more bytes stay within the limit, not counting loans. */
bool akin_memory_has_room(const akin_memory *memory, size_t bytes);
/* The same, but with the leeway. */
bool akin_memory_may_take(const akin_memory *memory, size_t bytes);
/* Allocates device memory. It refuses to pass the limit and its leeway, not counting loans, or to
 * use over half of the reserve. */
akin_status akin_memory_take(akin_memory *memory, akin_role role, size_t bytes, void **out,
                             akin_error *err);
/* Allocates what a search, or a move of rows, needs beyond scratch. It may pass the limit, and use
 * all of the reserve. */
akin_status akin_memory_overdraw(akin_memory *memory, akin_role role, size_t bytes, void **out,
                                 akin_error *err);
/* Accepts NULL. */
void akin_memory_give_back(akin_memory *memory, void *block, size_t bytes);

/* These do the same for host memory that kernels can reach. */
bool akin_memory_has_host_room(const akin_memory *memory, size_t bytes);
akin_status akin_memory_check_host_room(const akin_memory *memory, size_t bytes, akin_error *err);
akin_status akin_memory_take_host(akin_memory *memory, size_t bytes, void **out, akin_error *err);
void akin_memory_give_back_host(akin_memory *memory, void *block, size_t bytes);
