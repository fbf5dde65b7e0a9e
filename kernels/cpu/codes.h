/* Where a group's codes and terms lie.
 *
 * All of the CPU's memory is equally fast, and a group in two runs took 5 to 9% longer to screen.
 * So whole groups fill a segment's near run and then its far one, and at most one lies in both.
 * With axes, a group's last step holds its terms. */
#pragma once

#include "kernels/cpu/isa.h"

/* Returns the codes of `column` and those after it, for the group that begins at `group`. */
static inline int8_t *akin_group_codes(const akin_layout *layout, akin_place group, size_t column) {
    size_t at = (size_t)group.index * layout->code_pitch + column * AKIN_GROUP_ROWS;
    size_t near = (size_t)layout->near_pitch << layout->segment_shift;
    return (int8_t *)(at < near ? group.segment + layout->codes_at + at
                                : group.far + layout->far_at + (at - near));
}

/* Returns how many of the group's first `width` columns lie in one piece. */
static inline size_t akin_unbroken_width(const akin_layout *layout, akin_place group,
                                         size_t width) {
    size_t at = (size_t)group.index * layout->code_pitch;
    size_t near = (size_t)layout->near_pitch << layout->segment_shift;
    return at < near && near < at + width * AKIN_GROUP_ROWS ? (near - at) / AKIN_GROUP_ROWS : width;
}

static inline akin_row_terms *akin_group_terms(const akin_layout *layout, const akin_basis *basis,
                                               uint32_t prefix, akin_place group) {
    if (!basis->axes)
        return akin_terms_at(layout, group);
    void *last_step = akin_group_codes(layout, group, layout->code_pitch - AKIN_CODE_STEP);
    return (akin_row_terms *)last_step + (size_t)prefix * AKIN_GROUP_ROWS;
}
