#include "daemon/engine/memory/mask.h"

#include "protocol/common.h"

#include <stdlib.h>

static size_t bits_in(uint64_t word) {
    return word == UINT64_MAX ? 64 : (size_t)__builtin_popcountll(word);
}

akin_status akin_mask_new(uint32_t tiles, const akin_mask *from, akin_mask **out, akin_error *err) {
    akin_mask head = {.references = 1, .tiles = tiles};
    size_t bytes = akin_mask_bytes(&head), kept = from ? akin_min(bytes, akin_mask_bytes(from)) : 0;
    akin_mask *mask = malloc(sizeof *mask + bytes);
    if (!mask)
        return akin_fail(err, AKIN_EXHAUSTED, "no memory for a mask of %zu rows", 8 * bytes);
    *mask = head;
    if (kept)
        memcpy(mask->words, from->words, kept);
    memset((char *)mask->words + kept, 0, bytes - kept);
    *out = mask;
    return AKIN_OK;
}

void akin_mask_seal(akin_mask *mask) {
    static _Atomic uint64_t last_serial;
    size_t rows = 0;
    for (size_t i = 0; i < akin_mask_words(mask); i++)
        rows += mask->words[i] ? bits_in(mask->words[i]) : 0;
    mask->rows = rows;
    mask->serial = ++last_serial;
}

akin_mask *akin_mask_hold(akin_mask *mask) {
    mask->references++;
    return mask;
}

void akin_mask_release(akin_mask *mask) {
    if (mask && --mask->references == 0)
        free(mask);
}

void akin_mask_intersect(akin_mask *mask, const akin_mask *other) {
    for (size_t i = 0, words = akin_mask_words(mask); i < words; i++)
        mask->words[i] &= other->words[i];
}

void akin_mask_sample(const akin_mask *mask, size_t count, uint32_t *slots) {
    size_t word = 0, passed = 0;
    for (size_t i = 0; i < count; i++) {
        size_t nth = i * mask->rows / count;
        for (; passed + bits_in(mask->words[word]) <= nth; word++)
            passed += bits_in(mask->words[word]);
        uint64_t bits = mask->words[word];
        for (size_t skip = nth - passed; skip; skip--)
            bits &= bits - 1;
        slots[i] = (uint32_t)(64 * word + akin_lowest_bit(bits));
    }
}
