#include "kernels/common/kernels.h"
#include "kernels/tensor/kernel.h"

#define ONLY(type) AKIN_TYPE_BIT(AKIN_##type)
#define STORED (ONLY(F32) | AKIN_HALF_TYPES | ONLY(F8) | ONLY(I8) | ONLY(U8))
#define ON_TENSOR_CORES .is_compute_bound = true, .uses_tensor_cores = true

// clang-format off
#define ROWS {"rows", "[n, dim]", false}
#define QUERIES {"queries", "[q, dim]", false}
#define SLOTS {"slots", "[filters, listed]", false}
#define LISTS {"lists", "[q, listed]", false}
#define IDS {"ids", "[n]", false}
#define STAGE(id, name, summary, result, its_types, ...) \
    [AKIN_##id] = {name, summary, __VA_ARGS__, .output = (result), .types = (its_types)}

const akin_kernel_def akin_stages[AKIN_KERNEL_COUNT] = {
    STAGE(COPY_BYTES, "copy_bytes", "Stands in for a small copy",
          "[n]", ONLY(U8), {{"bytes", "[n]", false}}),
    STAGE(STORE_ROWS, "store_rows", "Converts and validates new rows",
          "[n, dim]", STORED | ONLY(F64), {ROWS}),
    STAGE(FETCH_ROWS, "fetch_rows", "Gathers stored rows",
          "[n, dim]", STORED, {ROWS}),
    STAGE(AVERAGE_ROWS, "average_rows", "Makes a centre from a sample of rows",
          "[dim]", STORED, {ROWS}),
    STAGE(ENCODE_ROWS, "encode_rows", "Makes rows' codes",
          "[n, dim], as i8", STORED, {ROWS}),

    STAGE(ENCODE_QUERIES, "encode_queries", "Validates and encodes queries",
          "[q, dim], as i8", STORED | ONLY(F64), {QUERIES}),
    STAGE(PROJECT_QUERIES, "project_queries", "Turns queries to the rows' principal axes",
          "[q, axes]", ONLY(F32), {QUERIES}),
    STAGE(ENCODE_HEADS, "encode_heads", "Encodes those coordinates",
          "[q, axes], as i8", ONLY(F32), {{"heads", "[q, axes]", false}}),
    STAGE(WEIGH_FIELDS, "weigh_fields", "Combines the fields of each query",
          "[q]", ONLY(F32), {{"terms", "[q, fields]", false}}),
    STAGE(MAKE_MASKS, "make_masks", "Runs filters over columns of attributes",
          "[filters, groups, 8]", ONLY(I64), {{"keys", "[columns, n]", false}}),
    STAGE(MARK_SLOTS, "mark_slots", "Adds listed rows to masks, or takes them out",
          "[filters, groups, 8]", ONLY(I64), {SLOTS}),
    STAGE(SCREEN, "screen", "Bounds the rows' scores by their codes",
          "[q, listed]", ONLY(I8), {ROWS, QUERIES}, ON_TENSOR_CORES),
    STAGE(SCREEN_FIELDS, "screen_fields", "Bounds sums of scores over fields",
          "[q, listed]", ONLY(I8), {ROWS, QUERIES}, ON_TENSOR_CORES),
    STAGE(SCREEN_FLOAT64, "screen_float64", "Bounds scores by the rows themselves",
          "[q, groups]", STORED, {ROWS, QUERIES}, ON_TENSOR_CORES),
    STAGE(GUESS_THRESHOLD, "guess_threshold", "Guesses a score that k rows reach",
          "[q]", ONLY(F32), {{"estimates", "[q, groups]", false}}),
    STAGE(LIST_ROWS, "list_rows", "Lists the rows that pass a filter",
          "[q, listed]", ONLY(U8), {{"masks", "[q, groups, 8]", false}}),
    STAGE(LIST_SLOTS, "list_slots", "Lists the few rows that a filter names",
          "[q, listed]", ONLY(I64), {SLOTS}),
    STAGE(PICK_ROWS, "pick_rows", "Picks the most promising of the listed rows",
          "[q, picks]", ONLY(I64), {LISTS}),
    STAGE(FIND_THRESHOLD, "find_threshold", "Finds a score that k rows reach",
          "[q]", STORED, {ROWS, QUERIES, LISTS}),
    STAGE(RESCORE, "rescore", "Scores the rows that may reach it, exactly",
          "[q, chosen]", STORED, {ROWS, QUERIES, LISTS}),
    STAGE(SORT_HITS, "sort_hits", "Sorts the best k",
          "[q, k]", ONLY(I64), {{"hits", "[q, chosen]", false}}),
    STAGE(THIN_MASK, "thin_mask", "Masks the copies that cannot be among the best k",
          "[groups, 8]", STORED, {ROWS, {"mask", "[groups, 8]", false}}),
    STAGE(EXPLAIN_HITS, "explain_hits", "Gives each field's own score",
          "[hits, fields]", STORED, {ROWS, QUERIES}),

    STAGE(CLEAR_INDEX, "clear_index", "Empties the index of ids",
          "[places]", ONLY(I64), {{0}}),
    STAGE(INDEX_IDS, "index_ids", "Fills the index of ids",
          "[places]", ONLY(I64), {IDS}),
    STAGE(RESOLVE_IDS, "resolve_ids", "Finds the rows of ids",
          "[n]", ONLY(I64), {IDS}),
    STAGE(SCORE_PAIRS, "score_pairs", "Scores pairs of rows",
          "[pairs]", STORED, {ROWS, {"pairs", "[pairs, 2]", false}}),

    STAGE(TAKE_QUERIES, "take_queries", "Splits queries into halves",
          "[q, dim], twice", STORED | ONLY(F64), {QUERIES}),
    STAGE(SPLIT_ROWS, "split_rows", "Splits stored rows into halves",
          "[n, dim], twice", STORED, {ROWS}),
    STAGE(MULTIPLY, "multiply", "The product of those halves",
          "[q, n]", ONLY(F16), {QUERIES, ROWS}, ON_TENSOR_CORES),
    STAGE(FINISH_MATRIX, "finish_matrix", "Turns products into scores",
          "[q, n]", ONLY(F32), {{"products", "[q, n]", false}}),

    STAGE(ALIGN_WEIGHTS, "align_weights", "Brings Hopfield weights to one exponent",
          "[q, n]", ONLY(F16), {{"weights", "[q, n]", false}}),
    STAGE(ATTEND, "attend", "Weighs and sums rows, without tensor cores",
          "[q, parts, dim]", STORED, {ROWS, QUERIES}),
    STAGE(MERGE_PARTS, "merge_parts", "Adds up the parts of a Hopfield update",
          "[q, dim]", AKIN_REAL_TYPES, {{"parts", "[q, parts, dim]", false}}),
    STAGE(CONCLUDE, "conclude", "Divides those sums by their weights",
          "[q, dim]", ONLY(F64), {{"sums", "[q, dim]", false}}),
};
// clang-format on
