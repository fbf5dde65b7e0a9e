#include "daemon/engine/memory.h"

#include "protocol/text.h"

#include <sys/mman.h>

enum { ALIGNMENT = 256 };

#define LEAST_TRAY (4 * AKIN_MIB)
#define LEAST_SCRATCH_FOR_LANDINGS (16 * AKIN_UPLOAD_BYTES)
#define SMALL_SCRATCH AKIN_MIB /* The places, ranks and verdicts of a job's rows. */

void *akin_arena_take(akin_arena *arena, size_t count, size_t size) {
    size_t at = akin_round_up(arena->used, ALIGNMENT);
    arena->used = at + count * size;
    return arena->used <= arena->size ? arena->base + at : NULL;
}

/* 256 MiB holds the keys of 1024 queries and a million rows. More memory may hold more rows. */
static size_t usual_scratch(size_t limit) {
    return akin_max(akin_min(256 * AKIN_MIB, limit / 4), akin_min(AKIN_GIB, limit / 128));
}

static void free_tray(akin_memory *memory) {
    if (memory->tray.pinned)
        memory->backend->ops->unpin(memory->backend, memory->tray.memory, memory->tray.size);
    if (memory->tray.memory)
        munmap(memory->tray.memory, memory->tray.size);
}

akin_status akin_memory_size_tray(akin_memory *memory, size_t bytes, akin_error *err) {
    if (bytes <= memory->tray.size)
        return AKIN_OK;
    size_t size = akin_round_up(akin_max(bytes, 2 * memory->tray.size), LEAST_TRAY);
    void *tray = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (tray == MAP_FAILED)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for %s of queries and hits",
                         akin_text_bytes(bytes).text);
    free_tray(memory);
    akin_backend *backend = memory->backend;
    memory->tray.memory = tray;
    memory->tray.size = size;
    memory->tray.pinned = backend->ops->pin && backend->ops->pin(backend, tray, size);
    return AKIN_OK;
}

static void set_landings_aside(akin_memory *memory) {
    akin_arena *scratch = &memory->scratch[AKIN_ROLE_SIMILARITY];
    if (!memory->backend->ops->poll || scratch->size < LEAST_SCRATCH_FOR_LANDINGS)
        return;
    for (size_t i = 0; i < AKIN_COUNT(memory->landings); i++)
        memory->landings[i].memory = akin_arena_take(scratch, AKIN_UPLOAD_BYTES, 1);
}

akin_status akin_memory_open(akin_memory *memory, akin_backend *backend, size_t search_scratch,
                             akin_error *err) {
    size_t limit = backend->memory_limit;
    memory->backend = backend;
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
        memory->scratch[role] = (akin_arena){block, sizes[role], 0};
        memory->scratch_bytes += sizes[role];
    }
    set_landings_aside(memory);
    return akin_memory_size_tray(memory, LEAST_TRAY, err);
}

void akin_memory_close(akin_memory *memory) {
    free_tray(memory);
    for (akin_role role = 0; role < AKIN_ROLE_COUNT; role++)
        akin_memory_give_back(memory, memory->scratch[role].base, memory->scratch[role].size);
}

akin_status akin_memory_take(akin_memory *memory, akin_role role, size_t bytes, void **out,
                             akin_error *err) {
    size_t used = memory->used, limit = memory->backend->memory_limit;
    if (used + bytes > limit)
        return akin_fail(err, AKIN_EXHAUSTED,
                         "out of memory: %s of %s is in use, and the next rows need %s more; drop "
                         "a collection, delete rows, store a narrower type or raise memory.limit",
                         akin_text_bytes(used).text, akin_text_bytes(limit).text,
                         akin_text_bytes(bytes).text);
    return akin_memory_overdraw(memory, role, bytes, out, err);
}

akin_status akin_memory_overdraw(akin_memory *memory, akin_role role, size_t bytes, void **out,
                                 akin_error *err) {
    AKIN_TRY(memory->backend->ops->allocate(memory->backend, role, bytes, out, err));
    memory->used += bytes;
    memory->peak = akin_max(memory->peak, memory->used);
    return AKIN_OK;
}

void akin_memory_give_back(akin_memory *memory, void *block, size_t bytes) {
    if (!block)
        return;
    memory->backend->ops->release(memory->backend, block, bytes);
    memory->used -= bytes;
}
