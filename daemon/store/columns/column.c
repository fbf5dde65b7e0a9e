#include "daemon/store/columns/column.h"

#include "daemon/store/data/path.h"
#include "protocol/common.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t keys[AKIN_BLOCK_KEYS];
    size_t references;
} block;

/* All columns share this one, so an attribute that few rows have takes little memory. It is never
 * written, but without `const` it takes no room in the program's file. */
static block all_missing;

static uint64_t next_serial(void) {
    static uint64_t last;
    return ++last;
}

static block **blocks_of(const akin_column_state *state) {
    return (block **)state->keys.blocks;
}

static uint64_t *serials_of(const akin_column_state *state) {
    return (uint64_t *)state->keys.block_serials;
}

static size_t state_bytes(size_t blocks) {
    return sizeof(akin_column_state) + blocks * (sizeof(block *) + sizeof(uint64_t));
}

/* Copies a state, and extends it to cover so many slots. */
static akin_column_state *copy_state(const akin_column_state *from, size_t slots) {
    const size_t old = from->keys.block_count;
    const size_t count = akin_max(old, akin_ceil_div(slots, AKIN_BLOCK_KEYS));
    akin_column_state *self = akin_column_take(&from->column->memory, state_bytes(count));
    if (!self)
        return NULL;
    uint64_t *serials = (uint64_t *)(self + 1);
    *self = *from;
    self->keys = (akin_key_column){from->keys.identity, next_serial(), count,
                                   (akin_key_blocks)(serials + count), serials};
    self->references = 1;
    self->column->states++;
    for (size_t i = 0; i < count; i++) {
        serials[i] = i < old ? serials_of(from)[i] : self->keys.serial;
        block *shared = blocks_of(self)[i] = i < old ? blocks_of(from)[i] : &all_missing;
        if (shared != &all_missing)
            shared->references++;
    }
    return self;
}

static akin_status free_column(akin_task *task, akin_error *err) {
    (void)err;
    akin_column *self = AKIN_CONTAINER(task, akin_column, freeing);
    akin_dictionary_destroy(&self->dictionary);
    akin_postings_destroy(&self->postings);
    free(self->lists.items);
    return AKIN_OK;
}

static void column_freed(akin_task *task) {
    free(AKIN_CONTAINER(task, akin_column, freeing));
}

static void destroy_column(akin_column *self) {
    akin_cache *cache = &self->memory.budget->columns;
    if (self->is_cached)
        akin_cache_remove(cache, &self->cached);
    cache->bytes -= self->memory.bytes;
    if (self->memory.bytes > AKIN_MIB) {
        akin_workers_submit(self->workers, NULL, &self->freeing, free_column, column_freed);
        return;
    }
    free_column(&self->freeing, NULL);
    column_freed(&self->freeing);
}

akin_column_state *akin_column_new(const akin_datum *path, size_t slots, uint64_t seed,
                                   akin_budget *budget, size_t most, akin_workers *workers) {
    akin_column_memory memory = {budget, .most = most};
    akin_column *self = akin_column_take(&memory, sizeof *self + path->size);
    if (!self)
        return NULL;
    *self = (akin_column){*path, .memory = memory, .dictionary.seed = seed, .workers = workers};
    self->path.bytes = memcpy(self->path_bytes, path->bytes, path->size);
    akin_column_state *state =
        copy_state(&(akin_column_state){.keys.identity = next_serial(), .column = self}, slots);
    if (!state)
        destroy_column(self);
    return state;
}

static void release_block(akin_column *column, block *self) {
    if (self != &all_missing && --self->references == 0)
        akin_column_give_back(&column->memory, self, sizeof *self);
}

void akin_column_release(akin_column_state *state) {
    if (!state || --state->references)
        return;
    akin_column *column = state->column;
    for (size_t i = 0; i < state->keys.block_count; i++)
        release_block(column, blocks_of(state)[i]);
    akin_column_give_back(&column->memory, state, state_bytes(state->keys.block_count));
    if (--column->states == 0)
        destroy_column(column);
}

/* `step` is 1 to add the keys to the state's counts, and SIZE_MAX to subtract them. */
static void count_keys(akin_column_state *state, akin_slot_keys row, size_t step) {
    const akin_dictionary *dictionary = &state->column->dictionary;
    state->lists += row.count > 1 ? step : 0;
    for (const uint64_t *key = row.keys; key < row.keys + row.count; key++) {
        state->values += *key >= AKIN_NULL_KEY ? step : 0;
        if (*key < AKIN_FIRST_ENTRY_KEY)
            continue;
        const akin_datum_kind kind = *key >= AKIN_FIRST_NUMBER_KEY ? AKIN_REAL
                                     : *key >= AKIN_FIRST_INSTANT_KEY
                                         ? AKIN_INSTANT
                                         : akin_dictionary_value(dictionary, *key).kind;
        *(kind == AKIN_TEXT      ? &state->texts
          : kind == AKIN_INSTANT ? &state->instants
                                 : &state->numbers) += step;
    }
}

static bool set_key(akin_column_state *state, uint32_t slot, uint64_t key) {
    block **own = &blocks_of(state)[slot / AKIN_BLOCK_KEYS];
    if ((*own)->references != 1) {
        block *copy = akin_column_take(&state->column->memory, sizeof *copy);
        if (!copy)
            return false;
        if (*own != &all_missing)
            memcpy(copy->keys, (*own)->keys, sizeof copy->keys);
        copy->references = 1;
        release_block(state->column, *own);
        *own = copy;
    }
    (*own)->keys[akin_key_index(slot)] = key;
    return true;
}

static bool posts_several_key(const akin_column *column, akin_slot_keys row) {
    return row.count > 1 && !column->has_many_lists;
}

/* Tells the postings and the back end that a slot's keys have changed. */
static bool announce(akin_column_state *state, uint32_t slot, akin_slot_keys row) {
    akin_column *column = state->column;
    serials_of(state)[slot / AKIN_BLOCK_KEYS] = state->keys.serial = next_serial();
    if (!column->postings.buckets)
        return true;
    akin_postings_note_change(&column->postings, slot);
    for (const uint64_t *key = row.keys; key < row.keys + row.count; key++)
        if (*key && !akin_postings_add(&column->postings, *key, slot, &column->memory))
            return false;
    return !posts_several_key(column, row) ||
           akin_postings_add(&column->postings, AKIN_SEVERAL_KEY, slot, &column->memory);
}

/* Gives a slot one key, or the several that are at the end of the column's lists. */
static bool store_row(akin_column_state *state, uint32_t slot, akin_slot_keys row) {
    akin_column *column = state->column;
    count_keys(state, row, 1);
    column->longest_list = akin_max(column->longest_list, row.count);
    column->has_many_lists |= state->lists > AKIN_FEW_LISTS;
    uint64_t key = *row.keys;
    if (row.count > 1)
        key = AKIN_FIRST_LIST_KEY + (size_t)(row.keys - 1 - (uint64_t *)column->lists.items);
    if (!column->memory.is_on_loop)
        return key == AKIN_MISSING_KEY || set_key(state, slot, key);
    const akin_slot_keys old = akin_column_keys(state, slot);
    if (old.count != row.count || memcmp(old.keys, row.keys, row.count * sizeof key) != 0)
        return set_key(state, slot, key) && announce(state, slot, row);
    column->lists.size -= row.count > 1 ? (row.count + 1) * sizeof key : 0;
    return true;
}

/* One value of a row, on its way into the column. */
typedef struct {
    akin_datum value;
    uint64_t key; /* Or the value's hash, if it needs an entry in the dictionary. */
    uint32_t slot;
    bool needs_entry, ends_row;
} cell;

/* A writer reads rows into cells, which takes most of the time and needs no lock, and then stores
 * many cells at once. */
typedef struct {
    akin_column_state *state;
    pthread_mutex_t *lock; /* NULL on the loop. */
    akin_quota quota;
    bool has_compounds;
    size_t row_keys; /* Those of an unfinished row, which are at the end of the column's lists. */
    size_t count;
    cell cells[512];
} writer;

static void begin_writer(writer *self, akin_column_state *state, pthread_mutex_t *lock,
                         akin_quota quota) {
    memset(self, 0, offsetof(writer, cells));
    self->state = state;
    self->lock = lock;
    self->quota = quota;
}

static bool store_cell(writer *self, const cell *next) {
    akin_column *column = self->state->column;
    uint64_t key = next->key;
    if (next->needs_entry)
        key =
            akin_dictionary_add(&column->dictionary, &next->value, (uint32_t)key, &column->memory);
    if (key == AKIN_UNUSED_KEY)
        return false;
    if (next->ends_row && !self->row_keys)
        return store_row(self->state, next->slot, (akin_slot_keys){&key, 1});
    const uint64_t first[] = {0, key}; /* The list's length will take the place of the 0. */
    akin_column_array *lists = &column->lists;
    if (!(self->row_keys++ ? akin_column_append(lists, &key, sizeof key, &column->memory)
                           : akin_column_append(lists, first, sizeof first, &column->memory)))
        return false;
    if (!next->ends_row)
        return true;
    uint64_t *keys = (uint64_t *)lists->items + lists->size / sizeof key - self->row_keys;
    keys[-1] = self->row_keys;
    self->row_keys = 0;
    return store_row(self->state, next->slot, (akin_slot_keys){keys, keys[-1]});
}

/* A row's keys must lie together, so the lock is kept while one is unfinished. */
static bool flush(writer *self) {
    if (self->lock && !self->row_keys)
        pthread_mutex_lock(self->lock);
    self->state->column->has_compounds |= self->has_compounds;
    bool fits = true;
    for (size_t i = 0; fits && i < self->count; i++)
        fits = store_cell(self, &self->cells[i]);
    self->count = 0;
    if (self->lock && (!self->row_keys || !fits))
        pthread_mutex_unlock(self->lock);
    return fits;
}

/* Returns NULL if the column is too large. */
static cell *add_cell(writer *self, uint32_t slot, uint64_t key) {
    if (self->count == AKIN_COUNT(self->cells) && !flush(self))
        return NULL;
    cell *added = &self->cells[self->count++];
    *added = (cell){.key = key, .slot = slot};
    return added;
}

static bool read_row(writer *self, const akin_datum *path, const akin_row *row) {
    enum { STORING_COST = 16 };
    akin_walk walk;
    akin_walk_row(&walk, row, path);
    akin_walk_outcome outcome;
    cell *last = NULL;
    for (akin_datum value;
         (outcome = akin_walk_next(&walk, &self->quota, &value)) == AKIN_WALK_VALUE;) {
        self->has_compounds |= value.kind >= AKIN_LIST;
        if (value.kind >= AKIN_LIST)
            continue;
        if (!(last = add_cell(self, row->slot, 0)))
            return false;
        self->quota -= STORING_COST + akin_datum_cost(&value);
        /* Two ids for the same instant are different rows. */
        last->value =
            value.kind != AKIN_TEXT || akin_path_is_id(path) ? value : akin_as_instant(&value);
        last->needs_entry = !akin_key_of(&last->value, &last->key);
        if (last->needs_entry)
            last->key = akin_dictionary_hash(&self->state->column->dictionary, &last->value);
    }
    const bool is_missing = akin_walk_is_missing(&walk);
    if (outcome == AKIN_WALK_PAUSED ||
        (!last && (walk.has_value || !is_missing) &&
         !(last = add_cell(self, row->slot,
                           walk.has_value ? AKIN_COMPOUND_KEY : AKIN_NO_VALUE_KEY))) ||
        (is_missing && !(last = add_cell(self, row->slot, AKIN_MISSING_KEY))))
        return false;
    return last->ends_row = true;
}

bool akin_column_fill(akin_column_state *state, const akin_row *rows, size_t count,
                      pthread_mutex_t *lock) {
    enum { AHEAD = 16, CACHE_LINE = 64 };
    const akin_datum path = state->column->path;
    writer self;
    begin_writer(&self, state, lock, AKIN_UNLIMITED_QUOTA);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count && rows[i + AHEAD].record) {
            __builtin_prefetch(rows[i + AHEAD].record);
            __builtin_prefetch((const char *)rows[i + AHEAD].record + CACHE_LINE);
        }
        /* Flushing between rows lets other threads have the lock. */
        if (!read_row(&self, &path, &rows[i]) ||
            (self.count > AKIN_COUNT(self.cells) * 3 / 4 && !flush(&self)))
            return false;
    }
    return flush(&self);
}

static inline void post(akin_postings *postings, bool places, uint64_t key, uint32_t slot) {
    if (places)
        akin_postings_place(postings, key, slot);
    else
        akin_postings_count(postings, key);
}

/* Takes the slots of a block in the order in which their keys lie. */
static void post_all(const akin_column_state *state, bool places) {
    akin_column *column = state->column;
    for (size_t i = 0; i < state->keys.block_count; i++) {
        for (uint32_t j = 0; blocks_of(state)[i] != &all_missing && j < AKIN_BLOCK_KEYS; j++) {
            const uint32_t slot =
                (uint32_t)i * AKIN_BLOCK_KEYS + j % AKIN_BLOCK_WORDS * 32 + j / AKIN_BLOCK_WORDS;
            const akin_slot_keys row = akin_column_keys(state, slot);
            for (const uint64_t *key = row.keys; key < row.keys + row.count; key++)
                if (*key)
                    post(&column->postings, places, *key, slot);
            if (posts_several_key(column, row))
                post(&column->postings, places, AKIN_SEVERAL_KEY, slot);
        }
    }
}

static bool make_postings(const akin_column_state *state) {
    akin_column *column = state->column;
    if (!akin_postings_begin(&column->postings, state->values,
                             state->keys.block_count * AKIN_BLOCK_KEYS, &column->memory))
        return false;
    post_all(state, false);
    if (!akin_postings_lay_out(&column->postings, &column->memory))
        return false;
    post_all(state, true);
    return true;
}

bool akin_column_finish(akin_column_state *state, size_t rows, bool with_postings) {
    akin_column *column = state->column;
    akin_column_memory *memory = &column->memory;
    column->built_rows = rows;
    return memory->is_on_loop =
               akin_dictionary_leave_headroom(&column->dictionary, memory) &&
               akin_column_resize(&column->lists, akin_with_headroom(column->lists.size), memory) &&
               (!(with_postings || state->lists) || make_postings(state));
}

bool akin_column_change(akin_column_state **state, size_t slots, const akin_row *old,
                        const akin_row *row, akin_quota *quota) {
    if ((*state)->references > 1 || (*state)->keys.block_count * AKIN_BLOCK_KEYS < slots) {
        akin_column_state *copy = copy_state(*state, slots);
        if (!copy)
            return false;
        akin_column_release(*state);
        *state = copy;
    }
    if (old) {
        const akin_slot_keys keys = akin_column_keys(*state, old->slot);
        if ((*quota -= (akin_quota)keys.count) < 0)
            return false;
        count_keys(*state, keys, SIZE_MAX);
    }
    if (!row)
        return true;
    writer self;
    begin_writer(&self, *state, NULL, *quota);
    bool fits = read_row(&self, &(*state)->column->path, row) && flush(&self);
    *quota = self.quota;
    return fits;
}
