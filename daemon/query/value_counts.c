#include "daemon/query/value_counts.h"

#include "daemon/store/data/path.h"

#include <stdlib.h>
#include <xxhash.h>

enum { LEAST_CAPACITY = 64 };

static akin_value_counts *counts_of(akin_sorter *sorter) {
    return AKIN_CONTAINER(sorter, akin_value_counts, sorter);
}

/* Hashes a value without its items. A whole number has one hash, however it is stored. */
static uint64_t hash_head(akin_datum key, uint64_t seed) {
    if (key.kind == AKIN_TEXT)
        return XXH3_64bits_withSeed(key.bytes, key.size, seed);
    if (key.kind == AKIN_REAL && key.real >= -0x1p63 && key.real < 0x1p63 &&
        key.real == (double)(int64_t)key.real)
        key = (akin_datum){AKIN_INTEGER, .integer = (int64_t)key.real};
    const int64_t words[] = {key.kind, key.size, key.kind < AKIN_TEXT ? key.integer : 0};
    return XXH3_64bits_withSeed(words, sizeof words, seed);
}

static uint32_t hash_of(const akin_datum *key, uint64_t seed) {
    uint64_t hash = hash_head(*key, seed);
    const uint8_t *at = key->bytes;
    for (size_t left = akin_datum_items(key); left; left--) {
        akin_datum item;
        at = akin_datum_next(at, &item);
        left += akin_datum_items(&item);
        hash = hash_head(akin_as_instant(&item), hash);
    }
    return (uint32_t)hash;
}

/* Returns the bucket that has the key, or else the empty one where it belongs. */
static uint32_t *find_bucket(const akin_value_counts *self, const akin_datum *key, uint32_t hash) {
    const akin_counted_value *items = self->sorter.items;
    for (size_t at = hash;; at++) {
        uint32_t *bucket = &self->buckets[at & (2 * self->capacity - 1)];
        if (!*bucket || (items[*bucket - 1].hash == hash &&
                         akin_compare_values(&items[*bucket - 1].key, key) == 0))
            return bucket;
    }
}

static akin_status grow(akin_value_counts *self, akin_error *err) {
    size_t capacity = akin_max(2 * self->capacity, LEAST_CAPACITY);
    size_t bytes =
        (capacity - self->capacity) * (sizeof(akin_counted_value) + 2 * sizeof(uint32_t));
    AKIN_TRY(akin_account_reserve(&self->sorter.requester->account, bytes, err));
    free(self->buckets);
    self->buckets = capacity <= INT32_MAX ? calloc(2 * capacity, sizeof *self->buckets) : NULL;
    akin_counted_value *items =
        self->buckets ? realloc(self->sorter.items, capacity * sizeof *items) : NULL;
    if (!items)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory to count %zu values", capacity);
    self->sorter.items = items;
    self->capacity = capacity;
    for (uint32_t i = 0; i < self->values; i++)
        *find_bucket(self, &items[i].key, items[i].hash) = i + 1;
    return AKIN_OK;
}

static akin_status count_value(akin_value_counts *self, const akin_datum *value, uint32_t ordinal,
                               akin_error *err) {
    if (self->values == self->capacity)
        AKIN_TRY(grow(self, err));
    akin_counted_value *items = self->sorter.items;
    akin_datum key = akin_comparable_at(&self->sorter.path, value);
    /* The index's seed, which never changes, keeps a client from choosing values that collide. */
    uint32_t hash = hash_of(&key, self->sorter.snapshot.collection->index.seed);
    uint32_t *bucket = find_bucket(self, &key, hash);
    if (!*bucket) {
        items[self->values++] = (akin_counted_value){key, *value, 1, ordinal, hash};
        *bucket = (uint32_t)self->values;
    }
    akin_counted_value *item = &items[*bucket - 1];
    item->rows += item->last_ordinal != ordinal;
    item->last_ordinal = ordinal;
    return AKIN_OK;
}

static akin_status visit(akin_sorter *sorter, const akin_row *row, akin_error *err) {
    akin_walk walk;
    akin_datum value;
    akin_walk_row(&walk, row, &sorter->path);
    while (akin_walk_next(&walk, &(akin_quota){AKIN_UNLIMITED_QUOTA}, &value) == AKIN_WALK_VALUE)
        if (value.kind != AKIN_NULL && !akin_walk_gives_elements_next(&walk))
            AKIN_TRY(count_value(counts_of(sorter), &value, row->ordinal, err));
    return AKIN_OK;
}

/* The sorter's heap shares the array of values, and overwrites only those already offered. */
static bool offer_more(akin_sorter *sorter) {
    akin_value_counts *self = counts_of(sorter);
    if (self->offered == self->values)
        return false;
    akin_counted_value item = ((akin_counted_value *)sorter->items)[self->offered++];
    akin_sorter_offer(sorter, &item);
    return true;
}

static int compare(const void *left, const void *right) {
    const akin_counted_value *a = left, *b = right;
    return a->rows == b->rows ? akin_compare_values(&a->key, &b->key) : a->rows > b->rows ? -1 : 1;
}

void akin_value_counts_start(akin_value_counts *counts) {
    static const akin_sorter_kind kind = {sizeof(akin_counted_value), compare, visit, offer_more,
                                          .newest_first = false};
    akin_sorter_start(&counts->sorter, &kind);
}

void akin_value_counts_destroy(akin_value_counts *counts) {
    akin_sorter_destroy(&counts->sorter);
    if (counts->buckets)
        akin_resources_free(counts->sorter.snapshot.collection->resources, counts->buckets);
}
