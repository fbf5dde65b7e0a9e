/* The card's copies of the columns that filters test. Each role has its own, since a copy is
 * brought up to date in place. They count against the memory limit, but give way to rows.
 *
 * Engine thread only, apart from akin_key_cache_room. */
#pragma once

#include "daemon/engine/memory/deferred_filter.h"
#include "daemon/engine/memory/memory.h"

typedef struct akin_cached_keys {
    struct akin_cached_keys *next;
    const void *owner;
    akin_role role;
    uint64_t identity, serial; /* Of the state that it has, or is being brought to. */
    bool is_current;           /* All the blocks of that state have been sent. */
    bool is_held;              /* A pass is being planned with it, or is running. */
    bool is_awaited;           /* Its search has more blocks to send, and will come back. */
    double last_used;
    uint64_t *keys; /* On the card. */
    size_t capacity;
    uint64_t block_serials[]; /* [capacity]. A block that has not been sent has 0. */
} akin_cached_keys;

/* The part of a plan that brings copies up to date. It is bounded, so that other searches get their
 * turns while a large column is sent. */
typedef struct {
    akin_plan *plan;
    akin_buffer_ref staging; /* Where the next block goes on its way. */
    size_t blocks_left, copies_left;
} akin_key_upload;

enum { AKIN_KEY_UPLOAD_BLOCKS = 128, AKIN_KEY_UPLOAD_COPIES = 16 };
#define AKIN_KEY_BLOCK_BYTES (AKIN_BLOCK_KEYS * sizeof(uint64_t))

/* Returns about how many bytes of columns a deferred filter may have. Any thread may call it. */
size_t akin_key_cache_room(const akin_memory *memory);

bool akin_key_cache_has(const akin_memory *memory, akin_role role, const akin_key_column *column);
/* Finds or makes the copy for that state of a column, and holds it. */
akin_status akin_key_cache_hold(akin_memory *memory, akin_role role, const void *owner,
                                const akin_key_column *column, akin_cached_keys **out,
                                akin_error *err);
/* Plans the copies of as many stale blocks as the upload allows. Returns whether that was all. */
bool akin_key_cache_update(akin_cached_keys *cached, const akin_key_column *column,
                           akin_key_upload *upload);
/* `has_answered` is false if the plan only sent blocks. After a plan that has failed, nothing is
 * known of the copy's contents. */
void akin_key_cache_release(akin_cached_keys *cached, bool has_answered, bool has_failed);

/* Frees the copies of an owner that has no jobs left. */
void akin_key_cache_forget(akin_memory *memory, const void *owner);
/* Called at intervals on a card. */
void akin_key_cache_tidy(akin_memory *memory);
