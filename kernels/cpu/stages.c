#include "kernels/cpu/stages.h"

extern const akin_stage akin_cpu_store_rows, akin_cpu_fetch_rows, akin_cpu_average_rows,
    akin_cpu_encode_rows, akin_cpu_encode_queries, akin_cpu_weigh_fields, akin_cpu_screen,
    akin_cpu_screen_fields, akin_cpu_find_floor, akin_cpu_rescore, akin_cpu_explain_hits,
    akin_cpu_clear_index, akin_cpu_index_ids, akin_cpu_resolve_ids, akin_cpu_score_pairs,
    akin_cpu_take_queries, akin_cpu_split_rows, akin_cpu_multiply, akin_cpu_finish_matrix,
    akin_cpu_align_weights, akin_cpu_attend, akin_cpu_merge_parts, akin_cpu_conclude;

const akin_stage *const akin_cpu_stages[AKIN_KERNEL_COUNT] = {
    [AKIN_STORE_ROWS] = &akin_cpu_store_rows,
    [AKIN_FETCH_ROWS] = &akin_cpu_fetch_rows,
    [AKIN_AVERAGE_ROWS] = &akin_cpu_average_rows,
    [AKIN_ENCODE_ROWS] = &akin_cpu_encode_rows,
    [AKIN_ENCODE_QUERIES] = &akin_cpu_encode_queries,
    [AKIN_WEIGH_FIELDS] = &akin_cpu_weigh_fields,
    [AKIN_SCREEN] = &akin_cpu_screen,
    [AKIN_SCREEN_FIELDS] = &akin_cpu_screen_fields,
    [AKIN_FIND_FLOOR] = &akin_cpu_find_floor,
    [AKIN_RESCORE] = &akin_cpu_rescore,
    [AKIN_EXPLAIN_HITS] = &akin_cpu_explain_hits,
    [AKIN_CLEAR_INDEX] = &akin_cpu_clear_index,
    [AKIN_INDEX_IDS] = &akin_cpu_index_ids,
    [AKIN_RESOLVE_IDS] = &akin_cpu_resolve_ids,
    [AKIN_SCORE_PAIRS] = &akin_cpu_score_pairs,
    [AKIN_TAKE_QUERIES] = &akin_cpu_take_queries,
    [AKIN_SPLIT_ROWS] = &akin_cpu_split_rows,
    [AKIN_MULTIPLY] = &akin_cpu_multiply,
    [AKIN_FINISH_MATRIX] = &akin_cpu_finish_matrix,
    [AKIN_ALIGN_WEIGHTS] = &akin_cpu_align_weights,
    [AKIN_ATTEND] = &akin_cpu_attend,
    [AKIN_MERGE_PARTS] = &akin_cpu_merge_parts,
    [AKIN_CONCLUDE] = &akin_cpu_conclude,
};
