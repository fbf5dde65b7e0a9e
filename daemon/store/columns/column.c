#include "daemon/store/columns/column.h"

#include "daemon/store/data/path.h"
#include "daemon/util/prefetch.h"
#include "protocol/common.h"

#include <sched.h>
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

/* `step` is 1 to add the key to the state's counts, and SIZE_MAX to subtract it. `kind` is that of
 * its value, and matters only for an entry of the dictionary. */
static void count_key(akin_column_state *state, uint64_t key, akin_datum_kind kind, size_t step) {
    state->values += key >= AKIN_NULL_KEY ? step : 0;
    if (key < AKIN_FIRST_ENTRY_KEY)
        return;
    kind = key >= AKIN_FIRST_NUMBER_KEY    ? AKIN_REAL
           : key >= AKIN_FIRST_INSTANT_KEY ? AKIN_INSTANT
                                           : kind;
    *(kind == AKIN_TEXT      ? &state->texts
      : kind == AKIN_INSTANT ? &state->instants
                             : &state->numbers) += step;
}

static void subtract_keys(akin_column_state *state, akin_slot_keys row) {
    const akin_dictionary *dictionary = &state->column->dictionary;
    state->lists -= row.count > 1;
    for (const uint64_t *key = row.keys; key < row.keys + row.count; key++) {
        const bool is_entry = *key >= AKIN_FIRST_ENTRY_KEY && *key < AKIN_FIRST_LIST_KEY;
        count_key(state, *key, is_entry ? akin_dictionary_value(dictionary, *key).kind : AKIN_NULL,
                  SIZE_MAX);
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

/* Sets a key in a new column, to whose blocks other threads are writing too. */
static bool fill_key(const akin_column_filling *filling, uint32_t slot, uint64_t key) {
    const akin_column_state *state = filling->state;
    block **place = &blocks_of(state)[slot / AKIN_BLOCK_KEYS];
    block *own = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    if (own == &all_missing) {
        akin_column_memory *memory = &state->column->memory;
        block *made =
            __atomic_exchange_n(&filling->spares[slot / AKIN_BLOCK_KEYS], NULL, __ATOMIC_RELAXED);
        made = made ? akin_column_adopt(memory, made, sizeof *made)
                    : akin_column_take(memory, sizeof *made);
        if (!made)
            return false;
        made->references = 1;
        if (__atomic_compare_exchange_n(place, &own, made, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            own = made;
        else
            release_block(state->column, made);
    }
    own->keys[akin_key_index(slot)] = key;
    return true;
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
    return !akin_posts_several_key(column, row) ||
           akin_postings_add(&column->postings, AKIN_SEVERAL_KEY, slot, &column->memory);
}

static void note_lists(akin_column_state *state, size_t count, size_t longest) {
    akin_column *column = state->column;
    state->lists += count;
    column->longest_list = akin_max(column->longest_list, longest);
    column->has_many_lists |= state->lists > AKIN_FEW_LISTS;
}

/* Gives a slot one key, or the several that are at the end of the column's lists. */
static bool change_row(akin_column_state *state, uint32_t slot, akin_slot_keys row) {
    akin_column *column = state->column;
    note_lists(state, row.count > 1, row.count);
    uint64_t key = *row.keys;
    if (row.count > 1)
        key = AKIN_FIRST_LIST_KEY + (size_t)(row.keys - 1 - (uint64_t *)column->lists.items);
    const akin_slot_keys old = akin_column_keys(state, slot);
    if (old.count != row.count || memcmp(old.keys, row.keys, row.count * sizeof key) != 0)
        return set_key(state, slot, key) && announce(state, slot, row);
    column->lists.size -= row.count > 1 ? (row.count + 1) * sizeof key : 0;
    return true;
}

/* One value of a row, on its way into the column. */
typedef struct {
    akin_datum value;
    uint64_t key;
    uint32_t slot;
    bool repeats; /* It has the value, and so will have the key, of the cell before it. */
    bool ends_row;
} cell;

/* A cell whose key must come from the dictionary. */
typedef struct {
    uint32_t cell, hash;
} lookup;

enum { CELLS = 2048 };

/* A writer reads rows into cells, and then stores many cells at once, so that it seldom needs a
 * lock. While it fills a new column, its state and its lists are private, and start empty. */
typedef struct {
    akin_column_state *state;
    akin_column_array *lists;
    akin_column_filling *filling; /* NULL on the loop. */
    akin_quota quota;
    bool has_compounds;
    size_t longest_list;
    size_t row_keys; /* Those of an unfinished row, which are at the end of the lists. */
    size_t count, lookup_count;
    cell cells[CELLS];
    lookup lookups[CELLS];
} writer;

static void begin_writer(writer *self, akin_column_state *state, akin_column_array *lists,
                         akin_column_filling *filling, akin_quota quota) {
    memset(self, 0, offsetof(writer, cells));
    self->state = state;
    self->lists = lists;
    self->filling = filling;
    self->quota = quota;
}

/* A lock is held for less time than a sleeping thread takes to wake, so sleeping comes last. */
static void take_lock(pthread_rwlock_t *lock, bool writes) {
    enum { TRIES = 2000 };
    for (size_t i = 0; i < TRIES; i++, sched_yield())
        if ((writes ? pthread_rwlock_trywrlock(lock) : pthread_rwlock_tryrdlock(lock)) == 0)
            return;
    (writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(lock);
}

/* Gives keys to the cells that need the dictionary. Those that get none stay among the lookups. */
static void look_up(writer *self, bool adds) {
    enum { AHEAD = 8 };
    if (!self->lookup_count)
        return;
    akin_column *column = self->state->column;
    akin_dictionary *dictionary = &column->dictionary;
    if (self->filling)
        take_lock(&self->filling->dictionary_lock, adds);
    size_t left = 0;
    for (size_t i = 0; i < self->lookup_count; i++) {
        if (i + AHEAD < self->lookup_count)
            akin_dictionary_prefetch(dictionary, self->lookups[i + AHEAD].hash);
        const lookup next = self->lookups[i];
        cell *own = &self->cells[next.cell];
        own->key = adds ? akin_dictionary_add(dictionary, &own->value, next.hash, &column->memory)
                        : akin_dictionary_find(dictionary, &own->value, next.hash);
        if (own->key == AKIN_UNUSED_KEY)
            self->lookups[left++] = next;
    }
    self->lookup_count = left;
    if (self->filling)
        pthread_rwlock_unlock(&self->filling->dictionary_lock);
}

static bool store_cell(writer *self, const cell *next) {
    akin_column_memory *memory = &self->state->column->memory;
    const uint64_t key = next->key;
    count_key(self->state, key, next->value.kind, 1);
    if (next->ends_row && !self->row_keys)
        return self->filling ? key == AKIN_MISSING_KEY || fill_key(self->filling, next->slot, key)
                             : change_row(self->state, next->slot, (akin_slot_keys){&key, 1});
    /* The list's length will take the place of the 0. */
    if ((!self->row_keys++ && !akin_column_append_key(self->lists, 0, memory)) ||
        !akin_column_append_key(self->lists, key, memory))
        return false;
    if (!next->ends_row)
        return true;
    const size_t count = self->row_keys;
    uint64_t *keys = (uint64_t *)self->lists->items + self->lists->size / sizeof key - count;
    self->row_keys = 0;
    keys[-1] = count;
    if (!self->filling)
        return change_row(self->state, next->slot, (akin_slot_keys){keys, count});
    keys[-1] |= (uint64_t)next->slot << 32; /* The slot gets its key once the list has its place. */
    self->state->lists++;
    self->longest_list = akin_max(self->longest_list, count);
    return true;
}

static bool flush(writer *self) {
    if (self->filling) /* Several threads can find entries at once, but only one can add any. */
        look_up(self, false);
    look_up(self, true);
    bool fits = !self->lookup_count;
    for (cell *next = self->cells; fits && next < self->cells + self->count; next++) {
        if (next->repeats)
            next->key = next[-1].key;
        fits = store_cell(self, next);
    }
    self->count = self->lookup_count = 0;
    return fits;
}

/* Returns NULL if the column is too large. */
static cell *add_cell(writer *self, uint32_t slot, uint64_t key) {
    if (self->count == CELLS && !flush(self))
        return NULL;
    cell *added = &self->cells[self->count++];
    *added = (cell){.key = key, .slot = slot};
    return added;
}

/* Rows that were added together often have the same value, which is then looked up only once. */
static void ask_for_entry(writer *self, cell *last) {
    const uint32_t hash = akin_dictionary_hash(&self->state->column->dictionary, &last->value);
    last->repeats = self->lookup_count && self->lookups[self->lookup_count - 1].hash == hash &&
                    akin_dictionary_are_equal(&last[-1].value, &last->value);
    if (!last->repeats)
        self->lookups[self->lookup_count++] = (lookup){(uint32_t)(last - self->cells), hash};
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
        if (!akin_key_of(&last->value, &last->key))
            ask_for_entry(self, last);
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

/* Moving a large array would hold up all threads, so it grows at once to what the whole column
 * seems to need. */
static bool grow_lists(akin_column_filling *filling, size_t bytes) {
    akin_column *column = filling->state->column;
    const size_t used = column->memory.bytes, needed = column->lists.size + bytes;
    const size_t room = column->memory.most - akin_min(used, column->memory.most);
    const size_t guess = akin_max(bytes * filling->parts / 3 * 4, needed / 2);
    return needed <= column->lists.capacity ||
           akin_column_resize(&column->lists, needed + akin_min(guess, room / 2), &column->memory);
}

/* Moves a writer's private lists to the column. */
static bool move_lists(writer *self) {
    const size_t bytes = self->lists->size;
    if (!bytes)
        return true;
    pthread_rwlock_t *lock = &self->filling->lists_lock;
    akin_column_array *lists = &self->state->column->lists;
    take_lock(lock, false);
    size_t start = __atomic_load_n(&lists->size, __ATOMIC_RELAXED);
    bool fits;
    while ((fits = start + bytes <= lists->capacity) &&
           !__atomic_compare_exchange_n(&lists->size, &start, start + bytes, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    if (!fits) {
        pthread_rwlock_unlock(lock);
        take_lock(lock, true);
        fits = grow_lists(self->filling, bytes);
        start = lists->size;
        lists->size += fits ? bytes : 0;
    }
    uint64_t *keys = lists->items;
    if (fits)
        memcpy(keys + start / sizeof *keys, self->lists->items, bytes);
    for (size_t i = start / sizeof *keys; fits && i < (start + bytes) / sizeof *keys;
         i += keys[i] + 1) {
        fits = fill_key(self->filling, (uint32_t)(keys[i] >> 32), AKIN_FIRST_LIST_KEY + i);
        keys[i] &= UINT32_MAX;
    }
    pthread_rwlock_unlock(lock);
    self->lists->size = 0;
    return fits;
}

static void add_counts(const writer *self) {
    akin_column_state *state = self->filling->state;
    pthread_mutex_lock(&self->filling->counts_lock);
    state->values += self->state->values;
    state->numbers += self->state->numbers;
    state->instants += self->state->instants;
    state->texts += self->state->texts;
    state->column->has_compounds |= self->has_compounds;
    note_lists(state, self->state->lists, akin_max(self->longest_list, 1));
    pthread_mutex_unlock(&self->filling->counts_lock);
}

/* Each block that a thread allocates makes its heap grow, with a system call that stops the page
 * faults of all other threads. So the blocks are allocated first, and take memory once written. */
bool akin_column_begin_filling(akin_column_filling *filling, akin_column_state *state,
                               size_t parts) {
    void **spares = calloc(state->keys.block_count + 1, sizeof *spares);
    for (size_t i = 0; spares && i < state->keys.block_count; i++)
        spares[i] = malloc(sizeof(block));
    *filling = (akin_column_filling){state,
                                     parts,
                                     spares,
                                     PTHREAD_RWLOCK_INITIALIZER,
                                     PTHREAD_RWLOCK_INITIALIZER,
                                     PTHREAD_MUTEX_INITIALIZER};
    return spares != NULL;
}

void akin_column_end_filling(akin_column_filling *filling) {
    for (size_t i = 0; i < filling->state->keys.block_count; i++)
        free(filling->spares[i]);
    free(filling->spares);
}

bool akin_column_fill(akin_column_filling *filling, const akin_row *rows, size_t count) {
    enum { AHEAD = 12, BYTES_AHEAD = 160 };
    akin_column *column = filling->state->column;
    const akin_datum path = column->path;
    akin_column_state own = {.keys = filling->state->keys, .column = column};
    akin_column_array lists = {0};
    writer self;
    begin_writer(&self, &own, &lists, filling, AKIN_UNLIMITED_QUOTA);
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        if (i + AHEAD < count)
            akin_prefetch(rows[i + AHEAD].record, BYTES_AHEAD);
        fits = read_row(&self, &path, &rows[i]) &&
               ((lists.size < AKIN_MIB && i + 1 < count) || (flush(&self) && move_lists(&self)));
    }
    akin_column_give_back(&column->memory, lists.items, lists.capacity);
    add_counts(&self);
    return fits;
}

bool akin_column_finish(akin_column_state *state, size_t rows) {
    akin_column *column = state->column;
    akin_column_memory *memory = &column->memory;
    column->built_rows = rows;
    return memory->is_on_loop =
               akin_dictionary_leave_headroom(&column->dictionary, memory) &&
               akin_column_resize(&column->lists, akin_with_headroom(column->lists.size), memory);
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
        subtract_keys(*state, keys);
    }
    if (!row)
        return true;
    writer self;
    begin_writer(&self, *state, &(*state)->column->lists, NULL, *quota);
    bool fits = read_row(&self, &(*state)->column->path, row) && flush(&self);
    (*state)->column->has_compounds |= self.has_compounds;
    *quota = self.quota;
    return fits;
}
