/* Runs a condition on one page after another, in steps that are short whatever the two hold. */
#pragma once

#include "daemon/store/filter/column.h"
#include "daemon/store/filter/condition.h"

/* A bit for each row of a page, by its index there. */
typedef struct {
    uint64_t words[AKIN_PAGE_RANKS / 64];
} akin_page_bits;

static inline bool akin_page_bit(const akin_page_bits *bits, uint32_t row) {
    return bits->words[row / 64] >> row % 64 & 1;
}

typedef struct akin_matcher akin_matcher;

/* It borrows the condition. Give it back with free(). */
akin_status akin_matcher_new(const akin_condition *condition, akin_budget *budget,
                             akin_matcher **out, akin_error *err);
/* Call it with the same page until it returns the rows that pass, which last until the next call.
 */
const akin_page_bits *akin_matcher_step(akin_matcher *matcher, akin_page *page);
