/* Thinning takes needless copies out of a mask. Identical rows have the same score, and a tie goes
 * to the earlier row. So a row with k earlier copies in the mask is never among the best k.
 *
 * Rows are hashed into buckets, and each bucket elects one of its rows at random, which is likely
 * to be its most common one. That row's copies are dealt into the bucket's k cells, each of which
 * keeps its least ordinal. If no cell stays empty, the cells name k different copies, so every copy
 * later than all of them is dropped. About k ln k copies remain.
 *
 * The hashes decide only how many copies are found, since rows are compared byte for byte. Sorting
 * would find them all, but would take far longer than a search. */
#pragma once

#include "kernels/common/layout.h"

/* AKIN_THIN_MASK runs once for each of these, in this order. */
typedef enum {
    AKIN_CLEAR_BUCKETS,
    AKIN_ELECT_ROWS,
    AKIN_COMPARE_ROWS,
    AKIN_CLOSE_BUCKETS,
    AKIN_DROP_COPIES,
    AKIN_THINNING_STEPS,
} akin_thinning_step;

enum { AKIN_NO_BUCKET = UINT16_MAX };

/* A row's ballot is (row + seed) * AKIN_TO_BALLOT, modulo 2^32. AKIN_FROM_BALLOT is the inverse
 * factor, which recovers the row. Without the seed, a row that thinning keeps would win every later
 * election too. */
#define AKIN_TO_BALLOT 0x9E3779B1u
#define AKIN_FROM_BALLOT 0x0E8B2F51u
static_assert(AKIN_TO_BALLOT * AKIN_FROM_BALLOT == 1, "a ballot names its row");

/* The kernel covers a span of whole tiles. A `row` counts from the span's first slot. */
typedef struct {
    akin_fields fields;
    akin_thinning_step step;
    uint32_t first_slot, slots;
    uint32_t k, buckets;
    uint64_t seed;
    uint64_t *mask;      /* [slots / 64] */
    uint16_t *bucket_of; /* [slots]. After the comparison, only copies still have a bucket. */
    uint32_t *ballots;   /* [buckets]: the least wins. */
    uint32_t *cells;     /* [buckets][k]. Closing a bucket leaves the greatest in its first. */
} akin_thinning_args;

/* Returns how many items the step has: cells, buckets or rows. */
AKIN_INLINE uint32_t akin_thinning_items(const akin_thinning_args *args) {
    if (args->step == AKIN_CLEAR_BUCKETS)
        return args->buckets * args->k;
    return args->step == AKIN_CLOSE_BUCKETS ? args->buckets : args->slots;
}

AKIN_INLINE akin_place akin_thinned_place(const akin_thinning_args *args, uint32_t row) {
    return akin_locate(args->fields.layouts, args->fields.segments, args->first_slot + row);
}

AKIN_INLINE uint32_t akin_thinned_ordinal(const akin_thinning_args *args, uint32_t row) {
    return *akin_ordinal_at(args->fields.layouts, akin_thinned_place(args, row));
}

AKIN_INLINE uint32_t *akin_cells_of(const akin_thinning_args *args, uint32_t bucket) {
    return args->cells + (size_t)bucket * args->k;
}

/* Maps a hash to a number below `end`. */
AKIN_INLINE uint32_t akin_hash_below(uint64_t hash, uint32_t end) {
    return (uint32_t)((hash >> 32) * end >> 32);
}

/* Rows are padded with zeros to whole words of 64 bits. */
AKIN_INLINE const uint64_t *akin_row_words(const akin_layout *layout, akin_place place) {
    return (const uint64_t *)akin_row_at(layout, place);
}

AKIN_INLINE void akin_clear_cell(const akin_thinning_args *args, uint32_t cell) {
    args->cells[cell] = UINT32_MAX;
    if (cell < args->buckets)
        args->ballots[cell] = UINT32_MAX;
}

/* The hash takes each vector's squared length, which depends on all its values, and its first word.
 * The word tells apart most vectors of equal length, which are common among signs or counts. */
AKIN_INLINE void akin_elect_row(const akin_thinning_args *args, uint32_t row) {
    args->bucket_of[row] = AKIN_NO_BUCKET;
    if (!akin_mask_shows(args->mask, row))
        return;
    akin_place place = akin_thinned_place(args, row);
    uint64_t hash = args->seed;
    for (uint32_t field = 0; field < args->fields.count; field++) {
        const akin_layout *layout = &args->fields.layouts[field];
        double square = *akin_square_at(layout, place);
        uint64_t bits;
        memcpy(&bits, &square, sizeof bits);
        hash = akin_mix_bits(akin_mix_bits(hash ^ bits) ^ akin_row_words(layout, place)[0]);
    }
    uint32_t bucket = akin_hash_below(hash, args->buckets);
    args->bucket_of[row] = (uint16_t)bucket;
    akin_atomic_lower(&args->ballots[bucket], (row + (uint32_t)args->seed) * AKIN_TO_BALLOT);
}

/* Returns the row that this one may be a copy of, or else the row itself. Comparing the squares
 * also tells a missing vector from one of zeros. */
AKIN_INLINE uint32_t akin_likely_original(const akin_thinning_args *args, uint32_t row) {
    uint32_t bucket = args->bucket_of[row];
    if (bucket == AKIN_NO_BUCKET)
        return row;
    uint32_t elected = args->ballots[bucket] * AKIN_FROM_BALLOT - (uint32_t)args->seed;
    akin_place own = akin_thinned_place(args, row), other = akin_thinned_place(args, elected);
    for (uint32_t field = 0; field < args->fields.count; field++) {
        const akin_layout *layout = &args->fields.layouts[field];
        if (*akin_square_at(layout, own) != *akin_square_at(layout, other))
            return row;
    }
    return elected;
}

/* Compares one lane's share of two rows' words. */
AKIN_INLINE bool akin_rows_agree(const akin_thinning_args *args, uint32_t row, uint32_t original,
                                 uint32_t lane, uint32_t lanes) {
    akin_place own = akin_thinned_place(args, row), other = akin_thinned_place(args, original);
    uint64_t differences = 0;
    for (uint32_t field = 0; field < args->fields.count; field++) {
        const akin_layout *layout = &args->fields.layouts[field];
        const uint64_t *a = akin_row_words(layout, own), *b = akin_row_words(layout, other);
        for (size_t i = lane, words = layout->row_bytes / sizeof *a; i < words; i += lanes)
            differences |= a[i] ^ b[i];
    }
    return differences == 0;
}

/* A hash chooses the cell, because copies often come at regular intervals. */
AKIN_INLINE void akin_record_comparison(const akin_thinning_args *args, uint32_t row,
                                        bool is_copy) {
    if (!is_copy) {
        args->bucket_of[row] = AKIN_NO_BUCKET;
        return;
    }
    uint32_t ordinal = akin_thinned_ordinal(args, row);
    uint32_t cell = akin_hash_below(akin_mix_bits(args->seed ^ ordinal), args->k);
    akin_atomic_lower(akin_cells_of(args, args->bucket_of[row]) + cell, ordinal);
}

AKIN_INLINE void akin_close_bucket(const akin_thinning_args *args, uint32_t bucket) {
    uint32_t *cells = akin_cells_of(args, bucket), greatest = 0;
    for (uint32_t i = 0; i < args->k && greatest != UINT32_MAX; i++)
        greatest = cells[i] > greatest ? cells[i] : greatest;
    cells[0] = greatest;
}

AKIN_INLINE bool akin_is_needless_copy(const akin_thinning_args *args, uint32_t row) {
    uint32_t bucket = args->bucket_of[row];
    return bucket != AKIN_NO_BUCKET &&
           akin_thinned_ordinal(args, row) > akin_cells_of(args, bucket)[0];
}
