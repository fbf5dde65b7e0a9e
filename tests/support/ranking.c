#include "tests/support/ranking.h"

#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>

static int best_first(const void *first, const void *second, void *lower_is_better) {
    const ranked_row *a = first, *b = second;
    if (a->score == b->score)
        return a->id < b->id ? -1 : 1;
    return (a->score < b->score) == *(bool *)lower_is_better ? -1 : 1;
}

ranking ranking_make(const float *scores, size_t rows, bool lower_is_better, size_t k,
                     const float *threshold) {
    ranking all = {calloc(rows + 1, sizeof(ranked_row)), 0};
    for (size_t row = 0; all.rows && row < rows; row++)
        if (!isnan(scores[row]) && (!threshold || (lower_is_better ? scores[row] <= *threshold
                                                                   : scores[row] >= *threshold)))
            all.rows[all.count++] = (ranked_row){(int64_t)row, scores[row]};
    if (all.count)
        qsort_r(all.rows, all.count, sizeof *all.rows, best_first, &lower_is_better);
    all.count = all.count < k ? all.count : k;
    return all;
}

size_t ranking_check_part(const ranking *expected, size_t first, const akin_hits *hits,
                          size_t query) {
    size_t count = akin_hits_count(hits, query);
    const int64_t *ids = akin_hits_ids(hits, query);
    const float *scores = akin_hits_scores(hits, query);
    if (first + count > expected->count)
        ck_abort_msg("query %zu has %zu hits, not %zu", query, first + count, expected->count);
    for (size_t i = 0; i < count; i++) {
        ranked_row row = expected->rows[first + i];
        if (ids[i] != row.id || scores[i] != row.score || signbit(scores[i]) != signbit(row.score))
            ck_abort_msg("query %zu, hit %zu is %ld at %a, not %ld at %a", query, first + i, ids[i],
                         scores[i], row.id, row.score);
    }
    return count;
}

void ranking_check(ranking expected, const akin_hits *hits, size_t query) {
    size_t count = ranking_check_part(&expected, 0, hits, query);
    free(expected.rows);
    if (count != expected.count)
        ck_abort_msg("query %zu has %zu hits, not %zu", query, count, expected.count);
}
