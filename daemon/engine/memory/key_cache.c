#include "daemon/engine/memory/key_cache.h"

#include <stdlib.h>

/* A search that has not come back to an awaited copy by then must have been withdrawn. */
#define SECONDS_TO_COME_BACK 1.0
#define SECONDS_UNUSED 300.0

size_t akin_key_cache_room(const akin_memory *memory) {
    if (memory->backend->uses_main_memory)
        return SIZE_MAX;
    size_t limit = memory->backend->memory_limit, used = memory->used;
    return memory->is_card_full ? 0 : limit - akin_min(used, limit) + memory->key_bytes;
}

/* A copy never goes back to an older state, or two searches could undo each other's uploads for
 * ever. */
static akin_cached_keys *find(const akin_memory *memory, akin_role role,
                              const akin_key_column *column) {
    akin_cached_keys *best = NULL;
    for (akin_cached_keys *at = memory->cached_keys; at; at = at->next)
        if (at->identity == column->identity && at->role == role &&
            at->capacity >= column->block_count && at->serial <= column->serial &&
            (at->serial == column->serial || !at->is_held) && (!best || at->serial > best->serial))
            best = at;
    return best;
}

bool akin_key_cache_has(const akin_memory *memory, akin_role role, const akin_key_column *column) {
    const akin_cached_keys *found = find(memory, role, column);
    return found && found->serial == column->serial && found->is_current;
}

static void remove_copy(akin_memory *memory, akin_cached_keys **link) {
    akin_cached_keys *gone = *link;
    *link = gone->next;
    memory->key_bytes -= gone->capacity * AKIN_KEY_BLOCK_BYTES;
    akin_memory_give_back(memory, gone->keys, gone->capacity * AKIN_KEY_BLOCK_BYTES);
    free(gone);
}

/* Frees the copies that no search needs now, and that have lain unused for so many seconds. */
static void evict(akin_memory *memory, double seconds) {
    for (akin_cached_keys **link = &memory->cached_keys, *at; (at = *link);) {
        double patience = at->is_awaited ? fmax(seconds, SECONDS_TO_COME_BACK) : seconds;
        if (!at->is_held && akin_now() - at->last_used >= patience)
            remove_copy(memory, link);
        else
            link = &at->next;
    }
}

static void evict_all(akin_memory *memory) {
    evict(memory, 0);
}

static akin_status add(akin_memory *memory, akin_role role, size_t blocks, akin_cached_keys **out,
                       akin_error *err) {
    size_t capacity = blocks + blocks / 8 + 1, bytes = capacity * AKIN_KEY_BLOCK_BYTES;
    if (memory->used + bytes > memory->backend->memory_limit)
        akin_memory_reclaim_loans(memory);
    akin_cached_keys *added = calloc(1, sizeof *added + capacity * sizeof *added->block_serials);
    if (!added)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a filter's columns");
    void *keys;
    akin_status status = akin_memory_overdraw(memory, role, bytes, &keys, err);
    if (status != AKIN_OK) {
        free(added);
        /* The next try finds no room for columns, and so evaluates the filter on the host. */
        memory->is_card_full = err->retryable = true;
        return status;
    }
    *added =
        (akin_cached_keys){memory->cached_keys, .role = role, .keys = keys, .capacity = capacity};
    memory->evict_keys = evict_all;
    memory->key_bytes += bytes;
    *out = memory->cached_keys = added;
    return AKIN_OK;
}

akin_status akin_key_cache_hold(akin_memory *memory, akin_role role, const void *owner,
                                const akin_key_column *column, akin_cached_keys **out,
                                akin_error *err) {
    akin_cached_keys *cached = find(memory, role, column);
    if (!cached)
        AKIN_TRY(add(memory, role, column->block_count, &cached, err));
    cached->is_current &= cached->serial == column->serial;
    cached->owner = owner;
    cached->identity = column->identity;
    cached->serial = column->serial;
    cached->is_held = true;
    *out = cached;
    return AKIN_OK;
}

bool akin_key_cache_update(akin_cached_keys *cached, const akin_key_column *column,
                           akin_key_upload *upload) {
    for (size_t block = 0; !cached->is_current && block < column->block_count; block++) {
        if (cached->block_serials[block] == column->block_serials[block])
            continue;
        if (!upload->blocks_left || !upload->copies_left)
            return false;
        size_t first = block, bytes = 0;
        for (; block < column->block_count && upload->blocks_left &&
               cached->block_serials[block] != column->block_serials[block];
             block++, upload->blocks_left--, bytes += AKIN_KEY_BLOCK_BYTES) {
            memcpy(akin_address(akin_buffer_at(upload->staging, bytes)), column->blocks[block],
                   AKIN_KEY_BLOCK_BYTES);
            cached->block_serials[block] = column->block_serials[block];
        }
        akin_plan_copy(upload->plan, akin_on_device(cached->keys + first * AKIN_BLOCK_KEYS),
                       upload->staging, bytes);
        upload->staging.offset += bytes;
        upload->copies_left--;
        block--;
    }
    return cached->is_current = true;
}

void akin_key_cache_release(akin_cached_keys *cached, bool has_answered, bool has_failed) {
    cached->is_held = false;
    cached->is_awaited = !has_answered && !has_failed;
    cached->last_used = akin_now();
    if (!has_failed)
        return;
    cached->is_current = false;
    memset(cached->block_serials, 0, cached->capacity * sizeof *cached->block_serials);
}

void akin_key_cache_forget(akin_memory *memory, const void *owner) {
    for (akin_cached_keys **link = &memory->cached_keys, *at; (at = *link);) {
        if (at->owner == owner)
            remove_copy(memory, link);
        else
            link = &at->next;
    }
}

void akin_key_cache_tidy(akin_memory *memory) {
    memory->is_card_full = akin_memory_free_on_card(memory) < memory->backend->headroom / 2;
    evict(memory, memory->is_card_full ? 0 : SECONDS_UNUSED);
}
