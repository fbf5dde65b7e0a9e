/* A set of a table's slots. Only the thread that makes a mask counts its references. Once sealed,
 * a mask never changes, and any thread may read it. */
#pragma once

#include "kernels/common/layout.h"
#include "protocol/error.h"

typedef struct {
    size_t references;
    uint64_t serial; /* From 1; no two sealed masks share one. */
    size_t rows;
    uint32_t tiles;
    uint64_t words[]; /* [tiles * 4] */
} akin_mask;

/* Makes an unsealed mask. It starts with the slots of `from` that fit, unless that is NULL. */
akin_status akin_mask_new(uint32_t tiles, const akin_mask *from, akin_mask **out, akin_error *err);
/* Counts the mask's rows, and gives it a serial number. */
void akin_mask_seal(akin_mask *mask);
akin_mask *akin_mask_hold(akin_mask *mask);
/* Accepts NULL. */
void akin_mask_release(akin_mask *mask);

/* Both masks must have the same number of tiles. */
void akin_mask_intersect(akin_mask *mask, const akin_mask *other);
/* Lists `count` of a sealed mask's rows, evenly spread. */
void akin_mask_sample(const akin_mask *mask, size_t count, uint32_t *slots);

static inline size_t akin_mask_words(const akin_mask *mask) {
    return (size_t)mask->tiles * AKIN_TILE_GROUPS;
}

static inline size_t akin_mask_bytes(const akin_mask *mask) {
    return (size_t)mask->tiles * AKIN_TILE_ROWS / 8;
}

static inline bool akin_mask_has(const akin_mask *mask, uint32_t slot) {
    return mask->words[slot / 64] >> slot % 64 & 1;
}

static inline void akin_mask_set(akin_mask *mask, uint32_t slot, bool value) {
    uint64_t *word = &mask->words[slot / 64];
    *word = (*word & ~((uint64_t)1 << slot % 64)) | (uint64_t)value << slot % 64;
}
