/* The basis in which a field's codes are written.
 *
 * Real embeddings have most of their variance on a few hundred principal axes. So the codes of a
 * centred vector may hold its coordinates on those axes, its head, in place of its columns. A pass
 * reads only a prefix of the codes. Of all that the prefix leaves out, the tail, the bound knows
 * just the length, so a row has terms for each prefix. */
#pragma once

#include "kernels/common/layout.h"

enum {
    AKIN_PREFIXES = 6,
    AKIN_MOST_AXES = 1024,
    /* With fewer columns, the screen's time is not spent on reading or multiplying them. */
    AKIN_LEAST_PITCH_FOR_AXES = 192,
    AKIN_MOST_DIM_FOR_AXES = 4096,
    AKIN_AXES_STRIP = 16, /* The axes lie in strips of so many. */
};

typedef struct {
    const float *centre; /* [code_pitch] */
    /* [widest prefix / 16][code_pitch][16], or NULL if the codes are those of the columns. It may
     * be any matrix that makes no vector longer. Good axes only make the bound tight. */
    const float *axes;
    /* The prefixes' widths, in rising order, though neighbours may be equal. Without axes they are
     * all code_pitch. With axes they are at least AKIN_CODE_STEP less, because the terms take
     * the place of one step. */
    uint32_t widths[AKIN_PREFIXES];
} akin_basis;

static_assert(AKIN_PREFIXES * sizeof(akin_row_terms) <= AKIN_CODE_STEP, "the terms have room");

AKIN_INLINE bool akin_may_have_axes(const akin_layout *layout) {
    return layout->code_pitch >= AKIN_LEAST_PITCH_FOR_AXES &&
           layout->code_pitch <= AKIN_MOST_DIM_FOR_AXES;
}

AKIN_INLINE uint32_t akin_axes_count(const akin_basis *basis) {
    return basis->widths[AKIN_PREFIXES - 1];
}

/* Returns the strip that begins with that axis. */
AKIN_INLINE const float *akin_strip_at(const akin_basis *basis, uint32_t code_pitch,
                                       uint32_t axis) {
    return basis->axes + (size_t)axis * code_pitch;
}

/* Returns how many columns a GPU's near run holds. The far run has the next. */
AKIN_INLINE uint32_t akin_near_width(const akin_layout *layout, bool has_axes) {
    return layout->near_pitch - (has_axes ? AKIN_CODE_STEP : 0);
}

/* Returns a prefix's terms for the tile that begins at `first`, as a GPU lays it out. */
AKIN_INLINE akin_row_terms *akin_prefix_terms(const akin_layout *layout, const akin_basis *basis,
                                              uint32_t prefix, akin_place first) {
    if (!basis->axes)
        return akin_terms_at(layout, first);
    int8_t *last_step =
        akin_near_codes_at(layout, first) + (size_t)AKIN_TILE_ROWS * akin_near_width(layout, true);
    return (akin_row_terms *)(void *)last_step + (size_t)prefix * AKIN_TILE_ROWS;
}

/* The error of a computed head, relative to its vector's length. A head is summed in float32.
 * Any order will do in which a term passes through at most code_pitch / 16 + 72 roundings. */
AKIN_INLINE double akin_head_error(uint32_t code_pitch, uint32_t width) {
    return (code_pitch / 16.0 + 80) * 0x1p-24 * sqrt((double)width);
}

/* Combines the measures of a whole centred vector with those of encoding a prefix of its head. */
AKIN_INLINE akin_measures akin_prefix_measures(akin_measures whole, const akin_measures *head,
                                               uint32_t code_pitch, uint32_t width) {
    double error = akin_head_error(code_pitch, width) * fmax(sqrt(whole.length), AKIN_TINY);
    double missed = sqrt(head->residual) + error, held = fmax(sqrt(head->length) - error, 0.0);
    whole.codes = head->codes;
    whole.residual = missed * missed;
    whole.tail = fmax(whole.length - held * held, 0.0);
    return whole;
}
