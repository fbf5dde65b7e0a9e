#include "daemon/engine/memory/memory.h"

#include "protocol/text.h"

#include <sys/mman.h>

#define LEAST_HOST_BUFFER (4 * AKIN_MIB)
#define LEAST_SCRATCH_TO_PREFETCH (16 * AKIN_UPLOAD_BYTES)
#define SMALL_SCRATCH AKIN_MIB /* The places, ordinals, ids and validations of a job's rows. */
enum { LIMIT_PER_RESERVE = 32 };

void *akin_arena_take(akin_arena *arena, size_t count, size_t size) {
    size_t at = akin_round_up(arena->used, AKIN_ARENA_ALIGNMENT);
    arena->used = at + count * size;
    return arena->used <= arena->size ? arena->base + at : NULL;
}

/* 256 MiB gives each of 1024 queries a list of 30,000 rows. A larger limit may hold more
 * rows, and so gets more. */
static size_t usual_scratch(size_t limit) {
    return akin_max(akin_min(256 * AKIN_MIB, limit / 4), akin_min(AKIN_GIB, limit / 128));
}

akin_status akin_memory_size_host_buffer(akin_memory *memory, akin_role role, size_t bytes,
                                         akin_error *err) {
    akin_backend *backend = memory->backend;
    akin_host_buffer *host_buffer = &memory->host_buffers[role];
    if (bytes <= host_buffer->size)
        return AKIN_OK;
    size_t size = akin_round_up(akin_max(bytes, 2 * host_buffer->size), LEAST_HOST_BUFFER);
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %s of queries and hits",
                         akin_text_bytes(bytes).text);
    akin_backend_unmap(backend, host_buffer->memory, host_buffer->size);
    *host_buffer = (akin_host_buffer){akin_backend_pin(backend, room, size), size};
    return AKIN_OK;
}

/* The upload role must have no plan running. */
static void refill_reserve(akin_memory *memory) {
    akin_backend *backend = memory->backend;
    akin_reserve *reserve = &memory->reserve;
    while (reserve->count < reserve->wanted &&
           backend->ops->free_bytes(backend) >= AKIN_RESERVE_PIECE_BYTES &&
           backend->ops->allocate(backend, AKIN_ROLE_UPLOAD, AKIN_RESERVE_PIECE_BYTES,
                                  &reserve->pieces[reserve->count], NULL) == AKIN_OK)
        reserve->count++;
}

/* Frees one piece, unless there are only `keep`. Returns whether it did. */
static bool spend_reserve(akin_memory *memory, size_t keep) {
    if (memory->reserve.count <= keep)
        return false;
    void *piece = memory->reserve.pieces[--memory->reserve.count];
    memory->backend->ops->release(memory->backend, piece, AKIN_RESERVE_PIECE_BYTES);
    return true;
}

static size_t loan_of(const akin_memory *memory, akin_role role) {
    return memory->scratch[role].base == memory->own[role].base ? 0 : memory->scratch[role].size;
}

static void return_loan(akin_memory *memory, akin_role role) {
    size_t loan = loan_of(memory, role);
    if (!loan)
        return;
    akin_memory_give_back(memory, memory->scratch[role].base, loan);
    memory->scratch_bytes -= loan;
    memory->scratch[role] = memory->own[role];
}

/* Frees a loan or a piece of the reserve after the card has refused an allocation, but keeps `keep`
 * pieces. Returns whether it freed anything, so that another try may succeed. */
static bool free_something(akin_memory *memory, size_t keep) {
    size_t before = memory->used;
    akin_memory_reclaim_loans(memory);
    return memory->used < before || spend_reserve(memory, keep);
}

static akin_status try_to_allocate(akin_backend *backend, akin_role role, bool on_host,
                                   size_t bytes, void **out, akin_error *err) {
    return on_host && backend->ops->allocate_host
               ? backend->ops->allocate_host(backend, bytes, out, err)
               : backend->ops->allocate(backend, role, bytes, out, err);
}

/* Allocates, freeing what it can after each refusal. A full card may refuse host memory too,
 * because it holds the page tables for it. */
static akin_status allocate_with_retries(akin_memory *memory, akin_role role, bool on_host,
                                         size_t bytes, size_t keep, void **out, akin_error *err) {
    akin_error refusal;
    while (try_to_allocate(memory->backend, role, on_host, bytes, out, &refusal) != AKIN_OK) {
        if (refusal.status != AKIN_EXHAUSTED || !free_something(memory, keep)) {
            *err = refusal;
            return refusal.status;
        }
    }
    return AKIN_OK;
}

static akin_status allocate(akin_memory *memory, akin_role role, size_t bytes, size_t keep,
                            void **out, akin_error *err) {
    AKIN_TRY(allocate_with_retries(memory, role, false, bytes, keep, out, err));
    memory->used += bytes;
    memory->peak = akin_max(memory->peak, memory->used);
    return AKIN_OK;
}

/* Lends `size`, or `least` if the card has no more. Only the least loan may use the reserve. */
static akin_status lend(akin_memory *memory, akin_role role, size_t least, size_t size,
                        akin_error *err) {
    void *block;
    akin_error refusal;
    return_loan(memory, role);
    if (size == least || allocate(memory, role, size, SIZE_MAX, &block, &refusal) != AKIN_OK) {
        size = least;
        AKIN_TRY(
            allocate(memory, role, size, size > AKIN_LEAST_SCRATCH ? SIZE_MAX : 0, &block, err));
    }
    memory->scratch[role] = (akin_arena){block, size, 0};
    memory->scratch_bytes += size;
    memory->loans[role]++;
    return AKIN_OK;
}

static size_t room_for_loan(const akin_memory *memory, akin_role role) {
    size_t limit = memory->backend->memory_limit;
    return limit - akin_min(memory->used - loan_of(memory, role), limit);
}

akin_status akin_memory_borrow(akin_memory *memory, akin_role role, size_t least, size_t wanted,
                               akin_error *err) {
    size_t loan = loan_of(memory, role), room = room_for_loan(memory, role);
    size_t size = akin_min(akin_min(wanted, memory->own[AKIN_ROLE_SIMILARITY].size), room / 2);
    size_t has = memory->scratch[role].size, worth_changing = 3 * has / 2;
    /* Asking the card for its free memory is slow, so a loan that suffices skips it. */
    if (size > worth_changing)
        size = akin_min(size, loan / 2 + akin_memory_free_on_card(memory) / 2);
    if (least <= has && size <= worth_changing)
        return AKIN_OK;
    return lend(memory, role, least, akin_max(size, least), err);
}

akin_status akin_memory_borrow_whole(akin_memory *memory, akin_role role, size_t bytes,
                                     akin_error *err) {
    size_t size = akin_max(bytes, AKIN_LEAST_SCRATCH);
    if (size <= memory->scratch[role].size)
        return AKIN_OK;
    if (size > room_for_loan(memory, role))
        akin_memory_reclaim_loans(memory);
    size_t room = akin_max(room_for_loan(memory, role), AKIN_LEAST_SCRATCH);
    if (size > room)
        return akin_fail(err, AKIN_EXHAUSTED,
                         "out of memory: the chain needs %s for its tensors, and %s is free; send "
                         "fewer rows at a time, or raise memory.limit",
                         akin_text_bytes(bytes).text, akin_text_bytes(room).text);
    /* The loan has a margin, so that inputs that grow slowly do not need a new one each time. */
    return lend(memory, role, size,
                size + (size > AKIN_LEAST_SCRATCH) * akin_min(size, room - size) / 8, err);
}

void akin_memory_reclaim_loans(akin_memory *memory) {
    if (memory->key_bytes)
        memory->evict_keys(memory);
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (!(memory->busy_roles >> role & 1))
            return_loan(memory, role);
}

static bool is_over_limit(const akin_memory *memory) {
    return memory->used > memory->backend->memory_limit;
}

void akin_memory_end_job(akin_memory *memory, akin_role role) {
    memory->busy_roles &= ~(1u << role);
    memory->recent_roles |= 1u << role;
    if (is_over_limit(memory) && memory->key_bytes)
        memory->evict_keys(memory);
    /* Freeing makes a card wait for all of its work, so there the least loan stays until tidied. */
    if (is_over_limit(memory) &&
        (loan_of(memory, role) > AKIN_LEAST_SCRATCH || memory->backend->uses_main_memory))
        return_loan(memory, role);
    /* Rows that have moved to the host leave room, which another process may take at any time. */
    if (role == AKIN_ROLE_UPLOAD)
        refill_reserve(memory);
}

void akin_memory_tidy(akin_memory *memory) {
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        if (!((memory->busy_roles | memory->recent_roles) >> role & 1) &&
            (loan_of(memory, role) > AKIN_LEAST_SCRATCH || is_over_limit(memory)))
            return_loan(memory, role);
    memory->recent_roles = 0;
    if (!(memory->busy_roles >> AKIN_ROLE_UPLOAD & 1))
        refill_reserve(memory);
}

static void place_prefetch_buffers(akin_memory *memory) {
    akin_arena *scratch = &memory->scratch[AKIN_ROLE_SIMILARITY];
    if (memory->backend->uses_main_memory || scratch->size < LEAST_SCRATCH_TO_PREFETCH)
        return;
    for (size_t i = 0; i < AKIN_COUNT(memory->prefetch_buffers); i++)
        memory->prefetch_buffers[i].memory = akin_arena_take(scratch, AKIN_UPLOAD_BYTES, 1);
}

akin_status akin_memory_open(akin_memory *memory, akin_backend *backend, size_t search_scratch,
                             size_t host_limit, akin_error *err) {
    size_t limit = backend->memory_limit;
    memory->backend = backend;
    memory->host_limit =
        host_limit == AKIN_AUTOMATIC_HOST_LIMIT ? backend->usual_host_limit : host_limit;
    if (backend->ops->free_bytes)
        memory->reserve.wanted = akin_min(limit / LIMIT_PER_RESERVE / AKIN_RESERVE_PIECE_BYTES,
                                          AKIN_MOST_RESERVE_PIECES);
    if (limit < AKIN_LEAST_MEMORY || search_scratch > limit / 2)
        return akin_fail(err, AKIN_INVALID,
                         "the memory limit is %s, but must be at least %s and twice memory.scratch",
                         akin_text_bytes(limit).text, akin_text_bytes(AKIN_LEAST_MEMORY).text);
    const size_t sizes[AKIN_ROLE_COUNT] = {
        [AKIN_ROLE_SIMILARITY] = search_scratch ? search_scratch : usual_scratch(limit),
        [AKIN_ROLE_UPLOAD] = AKIN_UPLOAD_BYTES + SMALL_SCRATCH,
        [AKIN_ROLE_DOWNLOAD] = AKIN_FETCH_BYTES + SMALL_SCRATCH,
        [AKIN_ROLE_GENERAL] = SMALL_SCRATCH,
    };
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        void *block = NULL;
        if (sizes[role])
            AKIN_TRY(akin_memory_take(memory, role, sizes[role], &block, err));
        memory->own[role] = memory->scratch[role] = (akin_arena){block, sizes[role], 0};
        memory->scratch_bytes += sizes[role];
    }
    refill_reserve(memory);
    place_prefetch_buffers(memory);
    memory->own[AKIN_ROLE_SIMILARITY] = memory->scratch[AKIN_ROLE_SIMILARITY];
    return akin_memory_size_host_buffer(memory, AKIN_ROLE_SIMILARITY, LEAST_HOST_BUFFER, err);
}

void akin_memory_close(akin_memory *memory) {
    while (spend_reserve(memory, 0))
        continue;
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++) {
        const akin_host_buffer *host_buffer = &memory->host_buffers[role];
        akin_backend_unmap(memory->backend, host_buffer->memory, host_buffer->size);
        return_loan(memory, role);
        akin_memory_give_back(memory, memory->own[role].base, memory->own[role].size);
    }
}

/* A long chain's loan may be large, and stay for a minute. */
static size_t lasting_loan(const akin_memory *memory) {
    size_t loan = loan_of(memory, AKIN_ROLE_LIBRARY);
    return memory->busy_roles >> AKIN_ROLE_LIBRARY & 1 && loan > AKIN_LEAST_SCRATCH ? loan : 0;
}

/* Other loans and the copies of columns do not count, because they come back as their jobs end. */
static size_t permanently_used(const akin_memory *memory) {
    size_t used = memory->used - memory->key_bytes;
    for (akin_role lent = 0; lent < AKIN_ROLE_COUNT; lent++)
        used -= loan_of(memory, lent);
    return used + lasting_loan(memory);
}

size_t akin_memory_free_on_card(const akin_memory *memory) {
    akin_backend *backend = memory->backend;
    return backend->ops->free_bytes ? backend->ops->free_bytes(backend) : SIZE_MAX;
}

bool akin_memory_has_room(const akin_memory *memory, size_t bytes) {
    return permanently_used(memory) + bytes <= memory->backend->memory_limit;
}

bool akin_memory_may_take(const akin_memory *memory, size_t bytes) {
    return permanently_used(memory) + bytes <= memory->backend->memory_limit + memory->leeway;
}

akin_status akin_memory_take(akin_memory *memory, akin_role role, size_t bytes, void **out,
                             akin_error *err) {
    size_t limit = memory->backend->memory_limit, used = permanently_used(memory);
    if (memory->used + bytes > limit)
        akin_memory_reclaim_loans(memory);
    if (!akin_memory_may_take(memory, bytes) && lasting_loan(memory))
        return akin_fail(err, AKIN_EXHAUSTED,
                         "out of memory: a chain of kernels has %s of %s for now; try again, or "
                         "lower kernels.memory",
                         akin_text_bytes(lasting_loan(memory)).text, akin_text_bytes(limit).text);
    if (!akin_memory_may_take(memory, bytes))
        return akin_fail(err, AKIN_EXHAUSTED,
                         "out of memory: %s of %s is in use, and the next rows need %s more; drop "
                         "a collection, delete rows, store a narrower type or raise memory.limit",
                         akin_text_bytes(used).text, akin_text_bytes(limit).text,
                         akin_text_bytes(bytes).text);
    return allocate(memory, role, bytes, akin_ceil_div(memory->reserve.wanted, 2), out, err);
}

akin_status akin_memory_overdraw(akin_memory *memory, akin_role role, size_t bytes, void **out,
                                 akin_error *err) {
    return allocate(memory, role, bytes, 0, out, err);
}

void akin_memory_give_back(akin_memory *memory, void *block, size_t bytes) {
    if (!block)
        return;
    memory->backend->ops->release(memory->backend, block, bytes);
    memory->used -= bytes;
}

bool akin_memory_has_host_room(const akin_memory *memory, size_t bytes) {
    return memory->host_limit &&
           memory->host_used + bytes <= memory->host_limit + memory->host_leeway;
}

akin_status akin_memory_check_host_room(const akin_memory *memory, size_t bytes, akin_error *err) {
    if (akin_memory_has_host_room(memory, bytes))
        return AKIN_OK;
    return akin_fail(err, AKIN_EXHAUSTED,
                     "out of host memory for rows: %s of %s is in use, and the next need %s more; "
                     "drop a collection, delete rows, store a narrower type or raise "
                     "memory.host_limit",
                     akin_text_bytes(memory->host_used).text,
                     akin_text_bytes(memory->host_limit).text, akin_text_bytes(bytes).text);
}

akin_status akin_memory_take_host(akin_memory *memory, size_t bytes, void **out, akin_error *err) {
    AKIN_TRY(akin_memory_check_host_room(memory, bytes, err));
    AKIN_TRY(allocate_with_retries(memory, AKIN_ROLE_UPLOAD, true, bytes, 0, out, err));
    memory->host_used += bytes;
    return AKIN_OK;
}

void akin_memory_give_back_host(akin_memory *memory, void *block, size_t bytes) {
    akin_backend *backend = memory->backend;
    if (backend->ops->release_host)
        backend->ops->release_host(backend, block);
    else
        backend->ops->release(backend, block, bytes);
    memory->host_used -= bytes;
}
