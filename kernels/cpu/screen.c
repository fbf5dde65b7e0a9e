/* The screen. A task is a tile. Each of its groups stays in cache while the queries pass by, a
 * block at a time, and meanwhile the next group is fetched. */
#include "kernels/cpu/stages.h"

#include "protocol/common.h"

enum { QUAD_LINES = AKIN_QUAD_BYTES / AKIN_LINE_BYTES };
enum { QUERY_LEAD_BYTES = 1024, BLOCK_LEAD_BYTES = 16384 };

static size_t tiles_of_generation(const akin_kernel_args *args) {
    const akin_generation *generation = &args->search.generations[args->search.generation];
    return generation->end_tile - generation->first_tile;
}

/* One group, and a block of the queries to which it shows any rows. */
typedef struct {
    const akin_isa *isa;
    const akin_search_args *args;
    size_t group;
    size_t blocks, done; /* How many blocks there can be, and how many are done. */
    size_t count;
    uint32_t queries[AKIN_BLOCK_QUERIES];
    uint64_t live[AKIN_BLOCK_QUERIES];
} visit;

static akin_group_bounds *upper_bounds_of(const visit *v, uint32_t query) {
    return &v->args->upper_bounds[(size_t)query * v->args->tiles * AKIN_TILE_GROUPS + v->group];
}

/* The first few blocks share out the fetching of the next group. A lone block keeps only a little
 * ahead of itself, since it waits for memory, and the next group may be another thread's. A fetch
 * past the end of a segment does no harm. */
static void plan_fetching(const visit *v, const akin_layout *layout, akin_block *block) {
    size_t sharers = v->blocks >= QUAD_LINES ? QUAD_LINES : akin_min(v->blocks, 2);
    size_t group_bytes = (size_t)AKIN_GROUP_ROWS * layout->code_pitch;
    if (v->done >= sharers)
        return;
    block->lines = QUAD_LINES / sharers;
    size_t lead = v->count == 1 ? QUERY_LEAD_BYTES : BLOCK_LEAD_BYTES;
    block->ahead =
        block->rows + (sharers == 1 ? lead : group_bytes + v->done * group_bytes / sharers);
}

/* Returns the rows' terms. */
static const akin_row_terms *multiply(const visit *v, const akin_layout *layout,
                                      const akin_generation *generation, akin_products products[]) {
    akin_place place = akin_locate(layout, v->args->segments, (uint32_t)v->group * AKIN_GROUP_ROWS);
    akin_block block = {.rows = akin_codes_at(layout, place),
                        .count = v->count,
                        .quads = akin_ceil_div(layout->dim, AKIN_QUAD)};
    for (size_t i = 0; i < v->count; i++)
        block.queries[i] = generation->codes + (size_t)v->queries[i] * layout->code_pitch;
    plan_fetching(v, layout, &block);
    const akin_row_terms *terms = akin_terms_at(layout, place);
    for (size_t row = 0; v->done == 0 && row < AKIN_GROUP_ROWS;
         row += AKIN_LINE_BYTES / sizeof *terms)
        __builtin_prefetch(terms + row);
    v->isa->multiply_codes(&block, products);
    return terms;
}

static void screen_vectors(const visit *v) {
    const akin_generation *generation = &v->args->generations[v->args->generation];
    _Alignas(AKIN_LINE_BYTES) akin_products products[AKIN_BLOCK_QUERIES];
    const akin_row_terms *rows = multiply(v, &v->args->layout, generation, products);
    for (size_t i = 0; i < v->count; i++)
        *upper_bounds_of(v, v->queries[i]) =
            v->isa->fold(products[i], rows, &generation->terms[v->queries[i]], v->live[i]);
}

static void add_field(const visit *v, const akin_search_field *field,
                      float upper_bounds[][AKIN_GROUP_ROWS]) {
    const akin_generation *generation = &field->generations[v->args->generation];
    _Alignas(AKIN_LINE_BYTES) akin_products products[AKIN_BLOCK_QUERIES];
    const akin_row_terms *rows = multiply(v, &field->layout, generation, products);
    for (size_t i = 0; i < v->count; i++) {
        const akin_query_terms *query = &generation->terms[v->queries[i]];
        float offset = akin_round_up_f32(query->offset);
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++) {
            float upper_bound = akin_row_upper_bound(products[i][row], query, rows[row]);
            if (!akin_terms_are_missing(rows[row]))
                upper_bounds[i][row] +=
                    akin_field_upper_bound(field->layout.metric == AKIN_L2, upper_bound, offset,
                                           field->weights[v->queries[i]]);
        }
    }
}

static void screen_fields(const visit *v) {
    float upper_bounds[AKIN_BLOCK_QUERIES][AKIN_GROUP_ROWS] = {0};
    for (size_t field = 0; field < v->args->field_count; field++)
        add_field(v, &v->args->fields[field], upper_bounds);
    for (size_t i = 0; i < v->count; i++) {
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++)
            upper_bounds[i][row] += AKIN_UNDERFLOW;
        *upper_bounds_of(v, v->queries[i]) = akin_highest_two(upper_bounds[i], v->live[i]);
    }
}

static void screen_group(const akin_isa *isa, const akin_search_args *args, size_t group) {
    visit v = {isa, args, group, .blocks = akin_ceil_div(args->queries, AKIN_BLOCK_QUERIES)};
    for (uint32_t query = 0; query < args->queries; query++) {
        v.queries[v.count] = query;
        v.live[v.count] = akin_mask_of(args, query)[group];
        if (v.live[v.count])
            v.count++;
        else
            *upper_bounds_of(&v, query) = (akin_group_bounds){AKIN_NO_BOUND, AKIN_NO_BOUND};
        if (v.count == AKIN_BLOCK_QUERIES || (v.count && query + 1 == args->queries)) {
            (args->fields ? screen_fields : screen_vectors)(&v);
            v.count = 0;
            v.done++;
        }
    }
}

static void screen_tile(const akin_isa *isa, const akin_kernel_args *any, size_t task) {
    const akin_search_args *args = &any->search;
    size_t first = (args->generations[args->generation].first_tile + task) * AKIN_TILE_GROUPS;
    for (size_t group = first; group < first + AKIN_TILE_GROUPS; group++)
        screen_group(isa, args, group);
}

const akin_stage akin_cpu_screen = {tiles_of_generation, screen_tile};
const akin_stage akin_cpu_screen_fields = {tiles_of_generation, screen_tile};
