/* Computes the expected hits from any list of scores. A row's id is its index in the list. */
#pragma once

#include "akin.h"

typedef struct {
    int64_t id;
    float score;
} ranked_row;

typedef struct {
    ranked_row *rows;
    size_t count;
} ranking;

/* Returns the best k rows at or past the threshold, which may be NULL. A NaN score leaves its row
 * out. */
ranking ranking_make(const float *scores, size_t rows, bool lower_is_better, size_t k,
                     const float *threshold);
/* Fails the test unless the hits are those of the ranking from `first` on. Returns how many. */
size_t ranking_check_part(const ranking *expected, size_t first, const akin_hits *hits,
                          size_t query);
/* Checks the whole ranking likewise, and frees it. */
void ranking_check(ranking expected, const akin_hits *hits, size_t query);
