/* The CPU back end's parts, at the extremes that whole searches seldom reach. */
#include "daemon/backends/cpu/exec.h"
#include "kernels/cpu/isa.h"
#include "protocol/common.h"
#include "tests/support/random.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <unistd.h>

static const akin_isa *const isas[] = {&akin_isa_plain, &akin_isa_avx2, &akin_isa_avx512};

static int8_t rows[AKIN_GROUP_ROWS][AKIN_MAX_DIM], queries[AKIN_BLOCK_QUERIES][AKIN_MAX_DIM];

/* The first two vectors are all 127 and all -127, which give the largest sums. The third has a few
 * large pairs among zeros. */
static void fill_codes(int8_t vectors[][AKIN_MAX_DIM], size_t count, size_t dim, uint64_t seed) {
    test_random random = {seed};
    memset(vectors, 0, count * sizeof *vectors);
    memset(vectors[0], 127, dim);
    memset(vectors[1], -127, dim);
    static const int8_t edges[] = {127,  127, 0, 0, 0, 0, 0, 0,   0,    0, -127,
                                   -127, 0,   0, 0, 0, 0, 0, 127, -127, 0, 0};
    for (size_t column = 0; column < dim; column++)
        vectors[2][column] = edges[column % AKIN_COUNT(edges)];
    for (size_t i = 3; i < count; i++)
        for (size_t column = 0; column < dim; column++)
            vectors[i][column] = (int8_t)((int)random_below(&random, 255) - 127);
}

/* Encodes the queries again within the limits of AKIN_RUN. The last two are put on those limits. */
static void keep_to_runs(const akin_isa *isa, size_t dim) {
    static const float origin[AKIN_MAX_DIM];
    static const int8_t limits[AKIN_RUN] = {64, 64, 127, 1, 64, 64, 1, 127, 1, 0, 0, 0, 0, 1, 1, 1};
    static double values[AKIN_MAX_DIM];
    size_t pitch = akin_round_up(dim, AKIN_CODE_STEP);
    for (size_t i = 0; i < AKIN_BLOCK_QUERIES; i++) {
        akin_measures measures;
        isa->widen(AKIN_I8, queries[i], pitch, values);
        isa->encode(values, 1, origin, pitch, akin_peak_for_runs(values, 1, origin, pitch),
                    queries[i], &measures);
    }
    for (size_t column = 0; column < dim; column++) {
        queries[AKIN_BLOCK_QUERIES - 1][column] = limits[column % AKIN_RUN];
        queries[AKIN_BLOCK_QUERIES - 2][column] = (int8_t)-limits[column % AKIN_RUN];
    }
}

static void check_products(const akin_block *block, size_t dim, akin_products products[]) {
    for (size_t query = 0; query < block->count; query++) {
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++) {
            int expected = 0;
            for (size_t column = 0; column < dim; column++)
                expected += queries[query][column] * rows[row][column];
            if (products[query][row] != expected)
                ck_abort_msg("%zu columns, query %zu of %zu, row %zu: %d, not %d", dim, query,
                             block->count, row, products[query][row], expected);
        }
    }
}

TEST(codes_multiply_exactly_in_blocks_of_every_size, .loops = AKIN_COUNT(isas)) {
    static const size_t dims[] = {1, 63, 65, 257, AKIN_MAX_DIM};
    static _Alignas(AKIN_LINE_BYTES)
        int8_t group[AKIN_MAX_DIM / AKIN_QUAD + 1][AKIN_GROUP_ROWS][AKIN_QUAD];
    const akin_isa *isa = isas[_i];
    if (!isa->is_usable())
        test_skip("this CPU lacks the instructions");
    for (const size_t *dim = dims; dim < dims + AKIN_COUNT(dims); dim++) {
        fill_codes(rows, AKIN_GROUP_ROWS, *dim, 1);
        fill_codes(queries, AKIN_BLOCK_QUERIES, *dim, 2);
        if (isa->sums_runs)
            keep_to_runs(isa, *dim);
        /* One quad is left out between the near codes and the far. */
        size_t quads = akin_ceil_div(*dim, AKIN_QUAD);
        size_t near = akin_min(akin_round_up(quads / 3 + 1, AKIN_CODE_STEP / AKIN_QUAD), quads);
        akin_block block = {.parts = {{(const int8_t *)group, .quads = near},
                                      {(const int8_t *)(group + near + 1), .quads = quads - near}}};
        for (size_t row = 0; row < AKIN_GROUP_ROWS; row++)
            for (size_t column = 0; column < quads * AKIN_QUAD; column++)
                group[column / AKIN_QUAD + (column >= near * AKIN_QUAD)][row][column % AKIN_QUAD] =
                    (int8_t)(rows[row][column] + (isa->rows_are_unsigned ? 128 : 0));
        for (block.count = 1; block.count <= AKIN_BLOCK_QUERIES; block.count++) {
            akin_products products[AKIN_BLOCK_QUERIES];
            block.queries[block.count - 1] = queries[block.count - 1];
            isa->multiply_codes(&block, products);
            check_products(&block, *dim, products);
        }
    }
}

/* Each count ends in another place among the lanes. What follows the row must not be added. */
TEST(ordered_sums_equal_their_definition_to_the_bit, .loops = AKIN_COUNT(isas)) {
    enum { MOST = 3 * AKIN_LANES };
    static const akin_type types[] = {AKIN_F64, AKIN_F32, AKIN_F16, AKIN_BF16,
                                      AKIN_F8,  AKIN_I8,  AKIN_U8};
    if (!isas[_i]->is_usable())
        test_skip("this CPU lacks the instructions");
    test_random random = {4};
    double query[MOST], wide[MOST];
    _Alignas(float) uint8_t bytes[MOST * sizeof(float)];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(random_below(&random, 256) & ~0x40u); /* Finite in every type. */
    for (size_t i = 0; i < MOST; i++) {
        query[i] =
            ldexp((double)random_below(&random, 1 << 24) - 0x1p23, -(int)random_below(&random, 40));
        wide[i] = akin_load(AKIN_F32, bytes, i);
    }
    for (size_t kind = 0; kind < 2 * AKIN_COUNT(types); kind++) {
        akin_type type = types[kind / 2];
        bool l2 = kind % 2;
        const void *row = type == AKIN_F64 ? (const void *)wide : bytes;
        for (size_t count = AKIN_ROW_STEP; count <= MOST; count += AKIN_ROW_STEP) {
            double lanes[AKIN_LANES] = {0};
            for (size_t i = 0; i < count; i++) {
                double q = query[i], x = akin_load(type, row, i), *lane = &lanes[i % AKIN_LANES];
                *lane = l2 ? fma(q - x, q - x, *lane) : fma(q, x, *lane);
            }
            for (size_t step = 1; step < AKIN_LANES; step *= 2)
                for (size_t i = 0; i < AKIN_LANES; i += 2 * step)
                    lanes[i] += lanes[i + step];
            double sum = isas[_i]->ordered_sum(l2, query, type, row, count);
            if (sum != lanes[0])
                ck_abort_msg("kind %zu, %zu columns: %a, not %a", kind, count, sum, lanes[0]);
        }
    }
}

enum { MOST_TASKS = 70 };
static int runs[MOST_TASKS];

/* The slow task outlasts the time for which the other threads spin before they sleep. */
static void count_run(const void *slow_task, size_t task) {
    if (task == *(const size_t *)slow_task)
        usleep(300);
    runs[task]++;
}

static void run_in_steps(akin_pool *pool, size_t count, const size_t *slow_task) {
    akin_pool_begin(pool, count_run, slow_task);
    for (size_t offered = 0; offered < count; offered += 3) {
        akin_pool_offer(pool, offered);
        if (offered % 2)
            akin_pool_run_one(pool);
    }
    akin_pool_offer(pool, count);
    akin_pool_finish(pool);
}

TEST(a_pool_has_run_each_task_once_when_it_returns, .loops = 3) {
    akin_error err;
    akin_pool *pool;
    test_random random = {3};
    ASSERT_OK(akin_pool_new(&akin_cpu_pool, (size_t[]){1, 2, 16}[_i], &pool, &err));
    for (size_t round = 0; round < 500; round++) {
        size_t count = round % MOST_TASKS, slow_task = random_below(&random, 200);
        memset(runs, 0, sizeof runs);
        if (round % 3)
            akin_pool_run(pool, count, count_run, &slow_task);
        else
            run_in_steps(pool, count, &slow_task);
        for (size_t task = 0; task < MOST_TASKS; task++)
            if (runs[task] != (task < count))
                ck_abort_msg("task %zu of %zu ran %d times", task, count, runs[task]);
    }
    akin_pool_free(pool);
}
