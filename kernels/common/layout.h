/* How a collection lies in a back end's memory.
 *
 * A row has a slot. 64 slots make a group, which has one word of a mask; 4 groups make a tile,
 * the unit of a scan; and a power of two of tiles make a segment, the unit of allocation. The only
 * segment of a small table has room for fewer slots: for whole tiles, or else for part of one, and
 * then without codes and terms. Each segment holds four arrays for each field:
 *
 *   codes    int8 [slots][code_pitch], in an order that is the back end's own
 *   rows     the stored type [slots][row_pitch], padded with zeros
 *   terms    akin_row_terms [slots], in that order too; unused where there are axes (basis.h)
 *   squares  float64 [slots]: x.x, summed as a score is; AKIN_MISSING if the row lacks the field
 *
 * and two that they share:
 *
 *   ids      int64 [slots], where ids are integers
 *   ordinals uint32 [slots]: the order of insertion, which slots need not follow
 *
 * The codes lie in two runs: on a GPU, each row's first near_pitch bytes are near, and the rest
 * far. So a segment has three parts: the far codes of all fields, their rows, and the core, which
 * is all else. The rows may be in host memory, and the far codes with them. A list of segments has
 * the address of each part. */
#pragma once

#include "kernels/common/bound.h"

enum {
    AKIN_GROUP_ROWS = 64,
    AKIN_TILE_GROUPS = 4,
    AKIN_TILE_ROWS = AKIN_GROUP_ROWS * AKIN_TILE_GROUPS,
    AKIN_ROW_STEP = 8,     /* Rows are padded to a multiple of this many columns, */
    AKIN_CODE_STEP = 64,   /* and codes, centres and queries to a multiple of this many. */
    AKIN_QUERY_STEP = 128, /* Query codes have room for a multiple of this many queries. */
};

/* In place of a square or a weight. A missing vector is stored as zeros. */
#define AKIN_MISSING (-1.0)

/* Of one field. */
typedef struct {
    akin_type type;
    akin_metric metric;
    uint32_t dim;
    uint32_t row_pitch, row_bytes, code_pitch, near_pitch;
    uint32_t column_at;     /* The code pitches of the fields before it, added up. */
    uint32_t segment_shift; /* A segment has 1 << segment_shift slots. */
    uint32_t codes_at, terms_at, squares_at, ids_at, ordinals_at; /* In the core. */
    uint32_t far_at, rows_at;                                     /* In their parts. */
    uint32_t segment_bytes; /* All parts of a full-size segment. */
} akin_layout;

enum { AKIN_SEGMENT_CORE, AKIN_SEGMENT_FAR, AKIN_SEGMENT_ROWS, AKIN_SEGMENT_PARTS };

/* A slot, as its segment and its index there. */
typedef struct {
    char *segment; /* Its core. */
    uint32_t index;
    char *far, *rows;
} akin_place;

AKIN_INLINE akin_place akin_locate(const akin_layout *layout, char *const *segments,
                                   uint32_t slot) {
    char *const *parts = segments + (size_t)(slot >> layout->segment_shift) * AKIN_SEGMENT_PARTS;
    akin_place place = {parts[AKIN_SEGMENT_CORE], slot & ((1u << layout->segment_shift) - 1),
                        parts[AKIN_SEGMENT_FAR], parts[AKIN_SEGMENT_ROWS]};
    return place;
}

/* Returns the first place of the block of `rows` rows that holds `place`. */
AKIN_INLINE akin_place akin_first_of_block(akin_place place, uint32_t rows) {
    place.index = place.index / rows * rows;
    return place;
}

AKIN_INLINE int8_t *akin_near_codes_at(const akin_layout *layout, akin_place place) {
    return (int8_t *)place.segment + layout->codes_at + (size_t)place.index * layout->near_pitch;
}

AKIN_INLINE int8_t *akin_far_codes_at(const akin_layout *layout, akin_place place) {
    return (int8_t *)place.far + layout->far_at +
           (size_t)place.index * (layout->code_pitch - layout->near_pitch);
}

AKIN_INLINE void *akin_row_at(const akin_layout *layout, akin_place place) {
    return place.rows + layout->rows_at + (size_t)place.index * layout->row_bytes;
}

AKIN_INLINE akin_row_terms *akin_terms_at(const akin_layout *layout, akin_place place) {
    return (akin_row_terms *)(void *)(place.segment + layout->terms_at) + place.index;
}

AKIN_INLINE double *akin_square_at(const akin_layout *layout, akin_place place) {
    return (double *)(void *)(place.segment + layout->squares_at) + place.index;
}

AKIN_INLINE int64_t *akin_id_of_place(const akin_layout *layout, akin_place place) {
    return (int64_t *)(void *)(place.segment + layout->ids_at) + place.index;
}

AKIN_INLINE uint32_t *akin_ordinal_at(const akin_layout *layout, akin_place place) {
    return (uint32_t *)(void *)(place.segment + layout->ordinals_at) + place.index;
}

/* A run of a table's fields. */
typedef struct {
    const akin_layout *layouts;
    uint32_t count;
    char *const *segments;
} akin_fields;

AKIN_INLINE bool akin_mask_shows(const uint64_t *mask, uint32_t slot) {
    return mask[slot / AKIN_GROUP_ROWS] >> slot % AKIN_GROUP_ROWS & 1;
}
