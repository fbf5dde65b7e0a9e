#include "kernels/library/stages.h"

#define ON_TENSOR_CORES .is_compute_bound = true, .uses_tensor_cores = true

const akin_kernel_def akin_stages[AKIN_KERNEL_COUNT] = {
    [AKIN_COPY_BYTES] = {"copy_bytes", .summary = "Stands in for a small copy"},
    [AKIN_STORE_ROWS] = {"store_rows", .summary = "Converts and judges new rows"},
    [AKIN_FETCH_ROWS] = {"fetch_rows", .summary = "Gathers stored rows"},
    [AKIN_AVERAGE_ROWS] = {"average_rows", .summary = "Makes a centre from a sample of rows"},
    [AKIN_ENCODE_ROWS] = {"encode_rows", .summary = "Makes rows' codes"},
    [AKIN_ENCODE_QUERIES] = {"encode_queries", .summary = "Judges and encodes queries"},
    [AKIN_WEIGH_FIELDS] = {"weigh_fields", .summary = "Combines the fields of a query"},
    [AKIN_SCREEN] = {"screen", "Bounds every row's score by its code", ON_TENSOR_CORES},
    [AKIN_SCREEN_FIELDS] = {"screen_fields", "The same for sums over fields", ON_TENSOR_CORES},
    [AKIN_SCREEN_FLOAT64] = {"screen_float64", "The same by the rows themselves", ON_TENSOR_CORES},
    [AKIN_FIND_FLOOR] = {"find_floor", .summary = "Finds a score that k rows reach"},
    [AKIN_RESCORE] = {"rescore", .summary = "Scores exactly the rows that may reach it"},
    [AKIN_EXPLAIN_HITS] = {"explain_hits", .summary = "Gives each field's own score"},
    [AKIN_CLEAR_INDEX] = {"clear_index", .summary = "Empties the index of ids"},
    [AKIN_INDEX_IDS] = {"index_ids", .summary = "Fills the index of ids"},
    [AKIN_RESOLVE_IDS] = {"resolve_ids", .summary = "Finds the rows of ids"},
    [AKIN_SCORE_PAIRS] = {"score_pairs", .summary = "Scores pairs of rows"},
    [AKIN_TAKE_QUERIES] = {"take_queries", .summary = "Splits queries into halves"},
    [AKIN_SPLIT_ROWS] = {"split_rows", .summary = "Splits stored rows into halves"},
    [AKIN_MULTIPLY] = {"multiply", "The product of those halves", ON_TENSOR_CORES},
    [AKIN_FINISH_MATRIX] = {"finish_matrix", .summary = "Turns products into scores"},
    [AKIN_ALIGN_WEIGHTS] = {"align_weights", .summary = "Brings Hopfield weights to one exponent"},
    [AKIN_ATTEND] = {"attend", .summary = "Weighs and sums rows, without tensor cores"},
    [AKIN_MERGE_PARTS] = {"merge_parts", .summary = "Adds up the parts of a Hopfield update"},
    [AKIN_CONCLUDE] = {"conclude", .summary = "Ends a Hopfield update"},
};
