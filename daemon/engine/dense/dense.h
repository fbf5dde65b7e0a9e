/* Helpers that the matrix and Hopfield jobs share, for planning dense products. */
#pragma once

#include "daemon/engine/engine.h"
#include "daemon/engine/memory/segment_table.h"

/* More scratch than this would only make slabs larger, which gains nothing. */
#define AKIN_DENSE_SCRATCH (384 * AKIN_MIB)

bool akin_is_little_work(size_t queries, size_t rows, size_t pitch);
/* Returns whether to skip tensor cores, because one pass over the rows in float64 costs no more. */
bool akin_suits_float64(size_t queries, size_t rows, size_t pitch);

/* How many products of two values a plan may take, on tensor cores or in float64. */
static inline size_t akin_dense_allowance(const akin_backend *backend, bool in_float64) {
    return in_float64 ? backend->pass_values / 2 : backend->pass_products / 4;
}

size_t akin_dense_query_bytes(const akin_vectors *queries, size_t pitch);

/* Places the first `count` queries, for those fields. They have an input for each field, or one
 * with all the fields side by side. */
void akin_dense_place_queries(const akin_vectors *queries, size_t count, const akin_layout *fields,
                              size_t field_count, bool in_float64, akin_arena *scratch,
                              akin_take_args *out);
/* Adds the queries' copies to the plan, and the kernel that reads them in. */
akin_status akin_dense_plan_queries(const akin_vectors *queries, const akin_take_args *take,
                                    akin_memory *memory, akin_plan *plan, akin_error *err);

static inline akin_operand akin_operand_of_queries(const akin_dense_queries *queries, bool both) {
    return (akin_operand){queries->halves, .pitch = 2 * queries->pitch,
                          .low_at = both ? queries->pitch : 0};
}

bool akin_needs_low_halves(const akin_layout *fields, size_t count);

/* Cuts the product into at most `most` parts, so that all processors stay busy until its end. The
 * depth of a part is a multiple of `grain`. */
void akin_choose_parts(akin_product_args *product, size_t most, size_t grain,
                       const akin_backend *backend);

/* Puts a flaw that take_queries has found into words. `query` is its place in `queries`. */
akin_status akin_dense_fail(const akin_vectors *queries, size_t query, uint32_t validation,
                            const akin_layout *fields, const char *noun, size_t number,
                            akin_error *err);
