/* The screen. A task is a tile. Each of its groups stays in cache while the queries pass by, a
 * block at a time, and meanwhile the next group is fetched. */
#include "kernels/cpu/stages.h"

#include "kernels/cpu/codes.h"
#include "protocol/common.h"

enum { QUAD_LINES = AKIN_QUAD_BYTES / AKIN_LINE_BYTES };
enum { QUERY_LEAD_BYTES = 4096, BLOCK_LEAD_BYTES = 16384 };

static size_t task_per_tile(const akin_kernel_args *args) {
    return args->search.scan.count;
}

/* One group, and a block of the queries to which it shows any rows. */
typedef struct {
    const akin_isa *isa;
    const akin_search_args *args;
    size_t group;
    size_t nth;          /* The group's place among those that the screen reads. */
    size_t blocks, done; /* How many blocks there can be, and how many are done. */
    size_t count;
    uint32_t queries[AKIN_BLOCK_QUERIES];
    uint64_t live[AKIN_BLOCK_QUERIES];
} visit;

static float *estimate_of(const visit *v, uint32_t query) {
    return &v->args->estimates[(size_t)query * v->args->scan.count * AKIN_TILE_GROUPS + v->nth];
}

/* The first few blocks share out the fetching of the next group. A lone query that reads all the
 * codes keeps only a little ahead of itself, since it waits for memory. A fetch past the end of a
 * segment does no harm. */
static void plan_fetching(const visit *v, const akin_layout *layout, size_t width,
                          akin_block *block) {
    size_t sharers = v->blocks >= QUAD_LINES ? QUAD_LINES : akin_min(v->blocks, 2);
    if (v->done >= sharers)
        return;
    size_t lead = (size_t)AKIN_GROUP_ROWS * layout->code_pitch * v->args->scan.stride;
    if (sharers == 1 && width == layout->code_pitch && v->args->scan.stride == 1)
        lead = v->count == 1 ? QUERY_LEAD_BYTES : BLOCK_LEAD_BYTES;
    block->lines = QUAD_LINES / sharers;
    for (akin_block_part *part = block->parts; part < block->parts + 2; part++)
        part->ahead = part->rows + lead + v->done * part->quads * block->lines * AKIN_LINE_BYTES;
}

/* Returns the rows' terms. */
static const akin_row_terms *multiply(const visit *v, const akin_layout *layout,
                                      const akin_generation *generation, akin_products products[]) {
    akin_place place = akin_locate(layout, v->args->segments, (uint32_t)v->group * AKIN_GROUP_ROWS);
    size_t quads = akin_ceil_div(generation->code_count, AKIN_QUAD);
    size_t unbroken = akin_unbroken_width(layout, place, quads * AKIN_QUAD);
    size_t first_quads = unbroken / AKIN_QUAD;
    akin_block block = {
        .parts = {{akin_group_codes(layout, place, 0), .quads = first_quads},
                  {akin_group_codes(layout, place, unbroken), .quads = quads - first_quads}},
        .count = v->count};
    for (size_t i = 0; i < v->count; i++)
        block.queries[i] = generation->codes + (size_t)v->queries[i] * generation->width;
    plan_fetching(v, layout, generation->width, &block);
    const akin_row_terms *terms =
        akin_group_terms(layout, &generation->basis, generation->prefix, place);
    for (size_t row = 0; v->done == 0 && row < AKIN_GROUP_ROWS;
         row += AKIN_LINE_BYTES / sizeof *terms)
        __builtin_prefetch(terms + row);
    v->isa->multiply_codes(&block, products);
    return terms;
}

static float highest_of(float estimates[AKIN_GROUP_ROWS], uint64_t live) {
    for (uint64_t dead = ~live; dead; dead &= dead - 1)
        estimates[akin_lowest_bit(dead)] = AKIN_NO_BOUND;
#pragma GCC unroll 6
    for (size_t half = AKIN_GROUP_ROWS / 2; half; half /= 2)
        for (size_t i = 0; i < half; i++)
            estimates[i] = estimates[i] > estimates[i + half] ? estimates[i] : estimates[i + half];
    return estimates[0];
}

/* Takes the bounds of the block's query `i`, and a bit for each that reaches its cutoff. */
static void report(const visit *v, size_t i, float bounds[AKIN_GROUP_ROWS], uint64_t reaching) {
    if (v->args->estimates)
        *estimate_of(v, v->queries[i]) = highest_of(bounds, v->live[i]);
    else if (reaching & v->live[i])
        akin_list_group(v->args, v->queries[i], (uint32_t)v->group, reaching & v->live[i], bounds);
}

static void screen_vectors(const visit *v) {
    const akin_generation *generation = &v->args->generations[v->args->generation];
    _Alignas(AKIN_LINE_BYTES) akin_products products[AKIN_BLOCK_QUERIES];
    _Alignas(AKIN_LINE_BYTES) float bounds[AKIN_GROUP_ROWS];
    const akin_row_terms *rows = multiply(v, &v->args->layout, generation, products);
    for (size_t i = 0; i < v->count; i++) {
        akin_query_terms query = akin_screening_terms(v->args, generation, v->queries[i]);
        report(v, i, bounds, v->isa->bound(products[i], rows, &query, bounds));
    }
}

static void add_field(const visit *v, const akin_search_field *field,
                      float upper_bounds[][AKIN_GROUP_ROWS]) {
    const akin_generation *generation = &field->generations[v->args->generation];
    _Alignas(AKIN_LINE_BYTES) akin_products products[AKIN_BLOCK_QUERIES];
    const akin_row_terms *rows = multiply(v, &field->layout, generation, products);
    for (size_t i = 0; i < v->count; i++) {
        akin_query_terms query = akin_screening_terms(v->args, generation, v->queries[i]);
        float offset = akin_round_up_f32(query.offset);
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++) {
            float upper_bound = akin_row_upper_bound(products[i][row], &query, rows[row]);
            if (!akin_terms_are_missing(rows[row]))
                upper_bounds[i][row] +=
                    akin_field_upper_bound(field->layout.metric == AKIN_L2, upper_bound, offset,
                                           field->weights[v->queries[i]]);
        }
    }
}

static void screen_fields(const visit *v) {
    const akin_query_terms *totals = v->args->generations[v->args->generation].terms;
    float bounds[AKIN_BLOCK_QUERIES][AKIN_GROUP_ROWS] = {0};
    for (size_t field = 0; field < v->args->field_count; field++)
        add_field(v, &v->args->fields[field], bounds);
    for (size_t i = 0; i < v->count; i++) {
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++)
            bounds[i][row] += AKIN_UNDERFLOW;
        report(v, i, bounds[i], akin_rows_reaching(bounds[i], totals[v->queries[i]].cutoff));
    }
}

static void screen_group(const akin_isa *isa, const akin_search_args *args, size_t group,
                         size_t nth) {
    visit v = {isa, args, group, nth, .blocks = akin_ceil_div(args->queries, AKIN_BLOCK_QUERIES)};
    bool is_real = group / AKIN_TILE_GROUPS < args->generations[args->generation].end_tile;
    for (uint32_t query = 0; query < args->queries; query++) {
        v.queries[v.count] = query;
        v.live[v.count] = is_real ? akin_mask_of(args, query)[group] : 0;
        if (v.live[v.count])
            v.count++;
        else if (args->estimates)
            *estimate_of(&v, query) = AKIN_NO_BOUND;
        if (v.count == AKIN_BLOCK_QUERIES || (v.count && query + 1 == args->queries)) {
            (args->fields ? screen_fields : screen_vectors)(&v);
            v.count = 0;
            v.done++;
        }
    }
}

/* A sample is made up of whole groups. */
static void screen_tile(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    for (size_t nth = task * AKIN_TILE_GROUPS; nth < (task + 1) * AKIN_TILE_GROUPS; nth++)
        screen_group(isa, args,
                     (size_t)args->scan.first * AKIN_TILE_GROUPS + nth * args->scan.stride, nth);
}

const akin_stage akin_cpu_screen = {task_per_tile, screen_tile};
const akin_stage akin_cpu_screen_fields = {task_per_tile, screen_tile};
