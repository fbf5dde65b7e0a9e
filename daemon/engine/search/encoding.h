/* The first stage of a search's plan: from the queries' input to their codes, field by field. */
#pragma once

#include "daemon/engine/memory/table.h"

typedef struct {
    const akin_table *table;
    akin_search_args args;
    akin_search_field fields[AKIN_MAX_FIELDS]; /* What args.fields will hold. */
    uint32_t prefix; /* Of the codes. The caller may change it until the plan is made. */
    bool needs_codes;
} akin_encoding;

/* Zeroes `args`, and fills in what the table and the input say. */
void akin_encoding_begin(akin_encoding *encoding, const akin_table *table, const akin_input *input,
                         size_t queries);
/* Places the input and its encodings, for the fields that have a bit. Queries that meet no screen
 * need no codes, and are spared the product with the axes. */
void akin_encoding_place(akin_encoding *encoding, unsigned fields, bool needs_codes,
                         akin_arena *scratch);
/* Adds the encoding kernels to the plan. The input's copy must be planned already, and `args` must
 * have its segments, its generations' tiles and any states. The encoding must last until the plan
 * has started. */
void akin_encoding_plan(akin_encoding *encoding, akin_plan *plan);

/* Returns how many codes a planned encoding gives each query, in the newer basis. */
size_t akin_encoding_width(const akin_encoding *encoding);

void akin_plan_search_kernel(akin_plan *plan, akin_kernel kernel, const akin_search_args *args);

/* With no weight at all, one field still has to be screened. */
static inline bool akin_field_is_screened(unsigned fields, size_t field) {
    return (fields ? fields : 1) >> field & 1;
}

/* What screening a row for a query costs, in the products of a plain screen. */
size_t akin_screen_cost(const akin_table *table, unsigned fields);

/* Where a field's values begin in a row of a weighted table's f32 input; or with field_count, where
 * they end. */
size_t akin_input_offset(const akin_table *table, size_t field);
