#include "daemon/backends/cuda/grids.h"

#include "daemon/backends/cuda/screens.h"
#include "protocol/common.h"

enum { FEW_QUERIES = 128, FILTERS_SIDE_BY_SIDE = 16 };

static akin_grid blocks(akin_entry entry, size_t across, size_t down) {
    return (akin_grid){entry, across, down, 1, AKIN_BLOCK, 1, {0}};
}

/* Returns a grid with a group of `threads` threads for each item. */
static akin_grid thread_groups(akin_entry entry, size_t items, size_t threads) {
    return blocks(entry, akin_ceil_div(items * threads, AKIN_BLOCK), 1);
}

static akin_grid screen(const akin_grid_rules *rules, const akin_search_args *args,
                        size_t multiprocessors) {
    akin_grid forms[AKIN_SCREEN_FORMS];
    akin_screen_grids(rules, args, multiprocessors, forms);
    return forms[0];
}

static akin_grid screen_float64(const akin_search_args *args) {
    size_t tiles = args->generations[1].end_tile - args->generations[0].first_tile;
    return blocks(AKIN_ENTRY_SCREEN_FLOAT64,
                  tiles * akin_ceil_div(args->queries, AKIN_FLOAT64_SCREEN_QUERIES), 1);
}

static akin_grid project_queries(const akin_search_args *args) {
    size_t width = args->generations[args->generation].width;
    if (args->queries <= FEW_QUERIES)
        return blocks(AKIN_ENTRY_PROJECT_QUERIES_FEW,
                      akin_ceil_div(args->queries, AKIN_FEW_PROJECTED_QUERIES),
                      width / AKIN_AXES_STRIP);
    return blocks(AKIN_ENTRY_PROJECT_QUERIES, akin_ceil_div(args->queries, AKIN_PROJECTED_QUERIES),
                  width / AKIN_CODE_STEP);
}

static akin_grid list_rows(const akin_search_args *args) {
    size_t groups = akin_end_group(args) - args->generations[0].first_tile * AKIN_TILE_GROUPS;
    return blocks(AKIN_ENTRY_LIST_ROWS, akin_ceil_div(groups, AKIN_LISTING_BLOCK_GROUPS),
                  args->queries);
}

/* The blocks stay until the queue is empty, whose length only the card knows. */
static akin_grid rescore(const akin_search_args *args, size_t multiprocessors) {
    size_t most_items =
        args->queries * (size_t)akin_items_for(args->pick_capacity + args->list_capacity);
    akin_entry entry = args->fields ? AKIN_ENTRY_RESCORE_OF_FIELDS : AKIN_ENTRY_RESCORE;
    if (args->weeds && args->round == 1) /* Picks would nearly all pass. */
        entry = args->fields ? AKIN_ENTRY_WEED_OF_FIELDS : AKIN_ENTRY_WEED;
    return blocks(
        entry, akin_min((args->fields ? 2 : AKIN_RESCORING_BLOCKS) * multiprocessors, most_items),
        1);
}

static akin_grid split_rows(const akin_split_args *args) {
    akin_grid grid =
        thread_groups(AKIN_ENTRY_SPLIT_ROWS, args->rows.count, args->halves ? AKIN_WARP : 1);
    grid.down = args->halves ? args->rows.fields.count : 1;
    return grid;
}

static akin_grid multiply(const akin_grid_rules *rules, const akin_product_args *args) {
    akin_grid grid =
        blocks(akin_uses_hopper(rules) ? AKIN_ENTRY_MULTIPLY_HOPPER : AKIN_ENTRY_MULTIPLY_PORTABLE,
               akin_ceil_div(args->rows, AKIN_PRODUCT_ROWS),
               akin_ceil_div(args->columns, AKIN_PRODUCT_COLUMNS));
    grid.deep = args->parts;
    return grid;
}

static akin_grid merge_parts(const akin_hopfield_args *args) {
    akin_grid grid =
        thread_groups(AKIN_ENTRY_MERGE_PARTS, akin_ceil_div(args->dim, AKIN_MERGED_COLUMNS),
                      akin_merging_thread_group(args));
    grid.down = args->queries.count;
    return grid;
}

akin_grid akin_grid_for(const akin_grid_rules *rules, const akin_command *command,
                        size_t multiprocessors) {
    const akin_kernel_args *args = &command->args;
    const akin_search_args *search = &args->search;
    const akin_hopfield_args *hopfield = &args->hopfield;
    switch (command->kernel) {
    case AKIN_COPY_BYTES:
        return thread_groups(AKIN_ENTRY_COPY_BYTES,
                             akin_ceil_div(args->copy.bytes, AKIN_COPY_ALIGNMENT), 1);
    case AKIN_STORE_ROWS:
        return thread_groups(AKIN_ENTRY_STORE_ROWS, args->store.count, AKIN_WARP);
    case AKIN_FETCH_ROWS:
        return thread_groups(AKIN_ENTRY_FETCH_ROWS, args->fetch.count, AKIN_WARP);
    case AKIN_AVERAGE_ROWS:
        return blocks(AKIN_ENTRY_AVERAGE_ROWS, args->average.layout.code_pitch / AKIN_OCTET, 1);
    case AKIN_ENCODE_ROWS:
        return thread_groups(args->encode.basis.axes ? AKIN_ENTRY_ENCODE_ROWS_ON_AXES
                                                     : AKIN_ENTRY_ENCODE_ROWS,
                             args->encode.count, AKIN_WARP);
    case AKIN_ENCODE_QUERIES:
        return blocks(AKIN_ENTRY_ENCODE_QUERIES, search->queries, 1);
    case AKIN_PROJECT_QUERIES:
        return project_queries(search);
    case AKIN_ENCODE_HEADS:
        return thread_groups(AKIN_ENTRY_ENCODE_HEADS, search->queries, AKIN_WARP);
    case AKIN_WEIGH_FIELDS:
        return thread_groups(AKIN_ENTRY_WEIGH_FIELDS, search->queries, 1);
    case AKIN_SCREEN:
        return screen(rules, search, multiprocessors);
    case AKIN_SCREEN_FIELDS:
        return akin_fields_screen_grid(search);
    case AKIN_SCREEN_FLOAT64:
        return screen_float64(search);
    case AKIN_GUESS_THRESHOLD:
        return blocks(AKIN_ENTRY_GUESS_THRESHOLD, search->queries, 1);
    case AKIN_LIST_ROWS:
        return list_rows(search);
    case AKIN_MAKE_MASKS:
        return blocks(AKIN_ENTRY_MAKE_MASKS,
                      akin_ceil_div(akin_mask_half_words(search), AKIN_BLOCK),
                      akin_min(search->filter_count, FILTERS_SIDE_BY_SIDE));
    case AKIN_MARK_SLOTS:
        return blocks(AKIN_ENTRY_MARK_SLOTS, search->slot_pieces, search->filter_count);
    case AKIN_LIST_SLOTS:
        return blocks(AKIN_ENTRY_LIST_SLOTS, akin_max(search->slot_pieces, 1), search->queries);
    case AKIN_PICK_ROWS:
        return blocks(AKIN_ENTRY_PICK_ROWS, search->queries, 1);
    case AKIN_FIND_THRESHOLD:
        return blocks(search->fields ? AKIN_ENTRY_FIND_THRESHOLD_OF_FIELDS
                                     : AKIN_ENTRY_FIND_THRESHOLD,
                      search->queries, 1);
    case AKIN_RESCORE:
        return rescore(search, multiprocessors);
    case AKIN_SORT_HITS:
        return blocks(AKIN_ENTRY_SORT_HITS, search->queries, 1);
    case AKIN_THIN_MASK:
        return thread_groups(AKIN_ENTRY_THIN_MASK, akin_thinning_items(&args->thinning), 1);
    case AKIN_EXPLAIN_HITS:
        return thread_groups(AKIN_ENTRY_EXPLAIN_HITS,
                             (size_t)args->explain.count * args->explain.search.field_count,
                             AKIN_OCTET);
    case AKIN_CLEAR_INDEX:
        return thread_groups(AKIN_ENTRY_CLEAR_INDEX, (size_t)args->resolve.capacity + 1, 1);
    case AKIN_INDEX_IDS:
        return blocks(AKIN_ENTRY_INDEX_IDS, args->resolve.tiles, 1);
    case AKIN_RESOLVE_IDS:
        return thread_groups(AKIN_ENTRY_RESOLVE_IDS, args->resolve.count, 1);
    case AKIN_SCORE_PAIRS:
        return thread_groups(AKIN_ENTRY_SCORE_PAIRS, args->pairs.count, AKIN_OCTET);
    case AKIN_TAKE_QUERIES:
        return blocks(AKIN_ENTRY_TAKE_QUERIES, args->take.queries.count, 1);
    case AKIN_SPLIT_ROWS:
        return split_rows(&args->split);
    case AKIN_MULTIPLY:
        return multiply(rules, &args->product);
    case AKIN_FINISH_MATRIX:
        return blocks(AKIN_ENTRY_FINISH_MATRIX,
                      akin_ceil_div(args->matrix.rows.count, args->matrix.piece),
                      args->matrix.queries.count);
    case AKIN_ALIGN_WEIGHTS:
        return thread_groups(AKIN_ENTRY_ALIGN_WEIGHTS,
                             (size_t)hopfield->parts * hopfield->queries.count, AKIN_WARP);
    case AKIN_ATTEND:
        return blocks(hopfield->precision == AKIN_FLOAT32 ? AKIN_ENTRY_ATTEND_IN_FLOAT32
                                                          : AKIN_ENTRY_ATTEND,
                      hopfield->parts, hopfield->queries.count);
    case AKIN_MERGE_PARTS:
        return merge_parts(hopfield);
    default:
        return blocks(AKIN_ENTRY_CONCLUDE, hopfield->queries.count, 1);
    }
}
