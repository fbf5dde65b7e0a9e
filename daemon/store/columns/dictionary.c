#include "daemon/store/columns/dictionary.h"

#include "daemon/util/prefetch.h"

#include <stdlib.h>
#include <xxhash.h>

typedef struct akin_dictionary_place {
    uint32_t hash;
    uint32_t key; /* 0 in a free place. */
} place;

uint32_t akin_dictionary_hash(const akin_dictionary *dictionary, const akin_datum *value) {
    if (value->kind == AKIN_TEXT)
        return (uint32_t)XXH3_64bits_withSeed(value->bytes, value->size, dictionary->seed);
    /* An integer must hash as the real that equals it. */
    const double parts[] = {value->kind == AKIN_REAL ? value->real : (double)value->integer,
                            value->size};
    return (uint32_t)XXH3_64bits_withSeed(parts, sizeof parts, dictionary->seed);
}

akin_datum akin_dictionary_value(const akin_dictionary *dictionary, uint64_t key) {
    akin_datum value = ((const akin_datum *)dictionary->entries.items)[key - AKIN_FIRST_ENTRY_KEY];
    if (value.kind == AKIN_TEXT)
        value.bytes = (const uint8_t *)dictionary->texts.items + value.integer;
    return value;
}

/* For a short text, a call of memcmp would take longer than all the rest of a lookup. */
bool akin_dictionary_are_equal(const akin_datum *a, const akin_datum *b) {
    enum { SHORT = 16 };
    if (a->kind != AKIN_TEXT || b->kind != AKIN_TEXT || a->size != b->size || a->size > SHORT)
        return akin_datum_compare(a, b) == 0;
    uint8_t differences = 0;
    for (uint32_t i = 0; i < a->size; i++)
        differences |= a->bytes[i] ^ b->bytes[i];
    return !differences;
}

void akin_dictionary_prefetch(const akin_dictionary *dictionary, uint32_t hash) {
    if (dictionary->count)
        akin_prefetch_line(&dictionary->places[hash & (dictionary->place_count - 1)]);
}

uint64_t akin_dictionary_find(const akin_dictionary *dictionary, const akin_datum *value,
                              uint32_t hash) {
    for (size_t i = hash; dictionary->count; i++) {
        const place *at = &dictionary->places[i & (dictionary->place_count - 1)];
        if (!at->key)
            break;
        if (at->hash != hash)
            continue;
        const akin_datum entry = akin_dictionary_value(dictionary, at->key);
        if (akin_dictionary_are_equal(&entry, value))
            return at->key;
    }
    return AKIN_UNUSED_KEY;
}

static void put(place *places, size_t count, place entry) {
    size_t i = entry.hash;
    while (places[i & (count - 1)].key)
        i++;
    places[i & (count - 1)] = entry;
}

static bool reserve_places(akin_dictionary *self, size_t entries, akin_column_memory *memory) {
    size_t count = self->place_count ? self->place_count : 16;
    while (2 * count < 3 * entries)
        count *= 2;
    if (count == self->place_count)
        return true;
    place *places = count <= UINT32_MAX ? akin_column_take(memory, count * sizeof *places) : NULL;
    if (!places)
        return false;
    for (size_t i = 0; i < self->place_count; i++)
        if (self->places[i].key)
            put(places, count, self->places[i]);
    akin_column_give_back(memory, self->places, self->place_count * sizeof *places);
    self->places = places;
    self->place_count = count;
    return true;
}

uint64_t akin_dictionary_add(akin_dictionary *dictionary, const akin_datum *value, uint32_t hash,
                             akin_column_memory *memory) {
    uint64_t key = akin_dictionary_find(dictionary, value, hash);
    if (key != AKIN_UNUSED_KEY)
        return key;
    akin_datum entry = *value;
    if (value->kind == AKIN_TEXT) {
        entry.integer = (int64_t)dictionary->texts.size;
        if (!akin_column_append(&dictionary->texts, value->bytes, value->size, memory))
            return AKIN_UNUSED_KEY;
    }
    if (!reserve_places(dictionary, dictionary->count + 1, memory) ||
        !akin_column_append(&dictionary->entries, &entry, sizeof entry, memory))
        return AKIN_UNUSED_KEY;
    key = AKIN_FIRST_ENTRY_KEY + dictionary->count++;
    dictionary->kinds |= 1u << value->kind;
    put(dictionary->places, dictionary->place_count, (place){hash, (uint32_t)key});
    return key;
}

bool akin_dictionary_leave_headroom(akin_dictionary *dictionary, akin_column_memory *memory) {
    akin_column_array *entries = &dictionary->entries, *texts = &dictionary->texts;
    return reserve_places(dictionary, akin_with_headroom(dictionary->count), memory) &&
           akin_column_resize(entries, akin_with_headroom(entries->size), memory) &&
           akin_column_resize(texts, akin_with_headroom(texts->size), memory);
}

void akin_dictionary_destroy(akin_dictionary *dictionary) {
    free(dictionary->entries.items);
    free(dictionary->texts.items);
    free(dictionary->places);
}
