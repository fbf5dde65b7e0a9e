/* The index uses open addressing with linear probing. The entry of a deleted row stays until a row
 * with the same hash reuses it, or its shard is rebuilt. A row whose id equals its ordinal, as
 * after a load without ids, needs no entry. */
#include "daemon/store/state/index.h"

#include "daemon/util/prefetch.h"

#include <string.h>
#include <sys/random.h>
#include <xxhash.h>

typedef struct akin_index_shard shard;
typedef struct akin_index_entry {
    uint32_t hash; /* 0 if the entry is empty. */
    uint32_t ordinal;
} entry;

typedef struct {
    uint32_t shard, hash;
} key;

enum { MOST_ENTRIES_WITHOUT_SHARDS = 256 };

/* The seed keeps a client from choosing ids that collide. */
void akin_index_init(akin_index *index) {
    *index = (akin_index){0};
    if (getrandom(&index->seed, sizeof index->seed, GRND_NONBLOCK) < 0)
        index->seed = (uint64_t)(1e9 * akin_now());
}

static void free_entries(shard *s, akin_budget *budget) {
    akin_budget_give_back(budget, s->entries, s->capacity * sizeof *s->entries);
}

void akin_index_destroy(akin_index *index, akin_budget *budget) {
    free_entries(&index->first, budget);
    if (!index->shards)
        return;
    for (size_t i = 0; i < AKIN_INDEX_SHARDS; i++)
        free_entries(&index->shards[i], budget);
    akin_budget_give_back(budget, index->shards, AKIN_INDEX_SHARDS * sizeof(shard));
}

static const shard *shard_of(const akin_index *index, key k) {
    return index->shards ? &index->shards[k.shard] : &index->first;
}

static key key_of(const akin_index *index, const akin_datum *id) {
    uint64_t bits = id->kind == AKIN_TEXT
                        ? XXH3_64bits_withSeed(id->bytes, id->size, index->seed)
                        : XXH3_64bits_withSeed(&id->integer, sizeof id->integer, index->seed);
    return (key){(uint32_t)(bits >> 32) % AKIN_INDEX_SHARDS, (uint32_t)bits | 1u << 31};
}

static entry *probe(const shard *s, uint32_t hash, size_t nth) {
    return &s->entries[(hash + nth) & (s->capacity - 1)];
}

static bool has_id(const akin_row *row, const akin_datum *id) {
    akin_datum own = row ? akin_row_id(row) : (akin_datum){0};
    if (!row || own.kind != id->kind)
        return false;
    return id->kind == AKIN_TEXT ? own.size == id->size && !memcmp(own.bytes, id->bytes, id->size)
                                 : own.integer == id->integer;
}

static const akin_row *find_in(const shard *s, const akin_view *view, const akin_datum *id, key k) {
    for (size_t nth = 0; s->capacity && probe(s, k.hash, nth)->hash; nth++) {
        const entry *e = probe(s, k.hash, nth);
        const akin_row *row = e->hash == k.hash ? akin_view_find(view, e->ordinal) : NULL;
        if (has_id(row, id))
            return row;
    }
    return NULL;
}

#define NO_ORDINAL UINT32_MAX

static uint32_t as_ordinal(const akin_datum *id) {
    bool fits = id->kind == AKIN_INTEGER && id->integer == (uint32_t)id->integer;
    return fits ? (uint32_t)id->integer : NO_ORDINAL;
}

const akin_row *akin_index_find(const akin_index *index, const akin_view *view,
                                const akin_datum *id) {
    uint32_t ordinal = as_ordinal(id);
    const akin_row *row = ordinal == NO_ORDINAL ? NULL : akin_view_find(view, ordinal);
    if (has_id(row, id))
        return row;
    key k = key_of(index, id);
    row = index->shards ? find_in(&index->shards[k.shard], view, id, k) : NULL;
    return row ? row : find_in(&index->first, view, id, k);
}

static uint32_t first_candidate(const akin_index *index, key k) {
    const shard *s = shard_of(index, k);
    for (size_t nth = 0; s->capacity && probe(s, k.hash, nth)->hash; nth++)
        if (probe(s, k.hash, nth)->hash == k.hash)
            return probe(s, k.hash, nth)->ordinal;
    return NO_ORDINAL;
}

void akin_index_guess(const akin_index *index, const akin_view *view, const akin_datum *ids,
                      size_t count, uint32_t *ordinals) {
    key keys[AKIN_FOUND_AT_ONCE];
    bool has_entries = !view->ids_are_ordinals;
    for (size_t i = 0; has_entries && i < count; i++)
        keys[i] = key_of(index, &ids[i]);
    for (size_t i = 0; has_entries && i < count; i++)
        if (shard_of(index, keys[i])->capacity)
            akin_prefetch_line(probe(shard_of(index, keys[i]), keys[i].hash, 0));
    for (size_t i = 0; i < count; i++) {
        uint32_t candidate = has_entries ? first_candidate(index, keys[i]) : NO_ORDINAL;
        ordinals[i] = candidate == NO_ORDINAL ? as_ordinal(&ids[i]) : candidate;
    }
}

void akin_index_confirm(const akin_view *view, const akin_datum *ids, const uint32_t *ordinals,
                        size_t count, const akin_row **out) {
    akin_view_find_many(view, ordinals, count, view->ids == AKIN_IDS_STRING, out);
    for (size_t i = 0; i < count; i++)
        if (!has_id(out[i], &ids[i]))
            out[i] = NULL;
}

/* A lookup reads an entry, a row and a record, and each would wait for memory. So all ids take one
 * step before any takes the next. */
void akin_index_find_many(const akin_index *index, const akin_view *view, const akin_datum *ids,
                          size_t count, const akin_row **out) {
    uint32_t ordinals[AKIN_FOUND_AT_ONCE] = {0};
    akin_index_guess(index, view, ids, count, ordinals);
    akin_index_confirm(view, ids, ordinals, count, out);
    for (size_t i = 0; i < count && !view->ids_are_ordinals; i++)
        if (!out[i])
            out[i] = akin_index_find(index, view, &ids[i]);
}

static bool leads_to_a_row(const akin_index *index, const entry *e, const akin_view *view) {
    const akin_row *row = akin_view_find(view, e->ordinal);
    if (!row)
        return false;
    akin_datum id = akin_row_id(row);
    return key_of(index, &id).hash == e->hash;
}

static bool is_stale(const akin_index *index, const entry *e, const akin_view *committed,
                     const akin_view *draft) {
    bool stale = !leads_to_a_row(index, e, draft) && !leads_to_a_row(index, e, committed);
    for (const akin_index_reader *reader = LIST_FIRST(&index->readers); stale && reader;
         reader = LIST_NEXT(reader, link))
        stale = !leads_to_a_row(index, e, reader->view);
    return stale;
}

static akin_status rebuild(akin_index *index, shard *s, const akin_view *committed,
                           const akin_view *draft, akin_error *err) {
    size_t most_rows = committed->live->rows + (draft->next_ordinal - committed->next_ordinal);
    bool purges = index->count > most_rows + most_rows / 2;
    shard grown = {.capacity = akin_max(2 * s->capacity, 8)};
    if (purges) {
        size_t kept = 0;
        for (size_t i = 0; i < s->capacity; i++)
            kept += s->entries[i].hash && !is_stale(index, &s->entries[i], committed, draft);
        while (grown.capacity > 8 && grown.capacity / 6 > kept)
            grown.capacity /= 2;
    }
    void *memory;
    AKIN_TRY(akin_budget_take(draft->pool->budget, AKIN_TO_SERVE, grown.capacity * sizeof(entry),
                              &memory, err));
    grown.entries = memory;
    for (size_t i = 0; i < s->capacity; i++) {
        const entry *e = &s->entries[i];
        if (!e->hash || (purges && is_stale(index, e, committed, draft)))
            continue;
        size_t nth = 0;
        while (probe(&grown, e->hash, nth)->hash)
            nth++;
        *probe(&grown, e->hash, nth) = *e;
        grown.count++;
    }
    index->count -= s->count - grown.count;
    free_entries(s, draft->pool->budget);
    *s = grown;
    return AKIN_OK;
}

akin_status akin_index_add(akin_index *index, const akin_view *committed, const akin_view *draft,
                           const akin_row *row, akin_error *err) {
    akin_datum id = akin_row_id(row);
    if (id.kind == AKIN_INTEGER && id.integer == row->ordinal)
        return AKIN_OK;
    key k = key_of(index, &id);
    if (!index->shards && index->first.count >= MOST_ENTRIES_WITHOUT_SHARDS) {
        void *shards;
        AKIN_TRY(akin_budget_take(draft->pool->budget, AKIN_TO_SERVE,
                                  AKIN_INDEX_SHARDS * sizeof(shard), &shards, err));
        index->shards = shards;
    }
    shard *s = (shard *)shard_of(index, k);
    if (4 * (s->count + 1) > 3 * s->capacity)
        AKIN_TRY(rebuild(index, s, committed, draft, err));
    entry *e = probe(s, k.hash, 0);
    for (size_t nth = 1; e->hash; e = probe(s, k.hash, nth++))
        if (e->hash == k.hash &&
            (e->ordinal == row->ordinal || is_stale(index, e, committed, draft)))
            break;
    s->count += !e->hash;
    index->count += !e->hash;
    *e = (entry){k.hash, row->ordinal};
    return AKIN_OK;
}
