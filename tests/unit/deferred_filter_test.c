/* A pass applies deferred filters, whatever their mixture, and keeps its copies of their columns in
 * step with the host's. */
#include "daemon/engine/search/batch.h"
#include "tests/support/fixture.h"
#include "tests/support/random.h"
#include "tests/support/ranking.h"
#include "tests/support/test.h"

#include <stdlib.h>

/* There are more blocks than one plan uploads runs of, if every other one changes. */
enum { BLOCKS = 36, ROWS = BLOCKS * AKIN_BLOCK_KEYS - 1000, DIM = 8, QUERIES = 6, K = 7 };
enum { COLUMNS = 4, KEYS = 1000, MOST_SLOTS = 3000 };

typedef struct {
    akin_key_column state;
    const uint64_t *blocks[BLOCKS];
    uint64_t serials[BLOCKS], keys[BLOCKS][AKIN_BLOCK_KEYS];
} column;

static uint64_t last_serial;

/* Gives new keys to every `stride`-th block. */
static void change(column *c, size_t stride, test_random *random) {
    for (size_t block = 0; block < BLOCKS; block++) {
        c->blocks[block] = c->keys[block];
        if (block % stride)
            continue;
        c->serials[block] = ++last_serial;
        for (size_t i = 0; i < AKIN_BLOCK_KEYS; i++)
            c->keys[block][i] = random_below(random, KEYS) << 54;
    }
    c->state = (akin_key_column){c->state.identity, ++last_serial, BLOCKS, c->blocks, c->serials};
}

/* The rows whose first key is in a range, and whose second is in another or whose third is not. */
typedef struct {
    akin_deferred_filter filter;
    akin_filter_step steps[6];
    const akin_key_column *columns[3];
    uint32_t slots[MOST_SLOTS];
    bool passes[ROWS];
} sample_filter;

static void make_list(sample_filter *out, size_t count, test_random *random) {
    memset(out->passes, 0, sizeof out->passes);
    for (size_t i = 0; i < count; i++) {
        out->slots[i] = (uint32_t)(i * (ROWS / count) + random_below(random, ROWS / count));
        out->passes[out->slots[i]] = true;
    }
    out->filter = (akin_deferred_filter){.only = {out->slots, count}};
}

static void make_program(sample_filter *out, const column *columns, test_random *random) {
    static const akin_step_op ops[] = {AKIN_STEP_RANGE, AKIN_STEP_RANGE, AKIN_STEP_RANGE,
                                       AKIN_STEP_NOT,   AKIN_STEP_OR,    AKIN_STEP_AND};
    const column *tested[3];
    uint64_t lows[3], highs[3];
    for (uint32_t i = 0; i < AKIN_COUNT(ops); i++)
        out->steps[i] = (akin_filter_step){.op = ops[i]};
    for (uint32_t i = 0; i < 3; i++) {
        tested[i] = &columns[random_below(random, COLUMNS)];
        out->columns[i] = &tested[i]->state;
        lows[i] = random_below(random, KEYS / 2) << 54;
        highs[i] = lows[i] + (random_below(random, random_below(random, 2) ? 2 : KEYS / 2) << 54);
        out->steps[i] = (akin_filter_step){AKIN_STEP_RANGE, i, lows[i], highs[i] - lows[i]};
    }
    for (uint32_t slot = 0; slot < ROWS; slot++) {
        bool is_in[3];
        for (size_t i = 0; i < 3; i++) {
            uint64_t key = tested[i]->keys[slot / AKIN_BLOCK_KEYS][akin_key_index(slot)];
            is_in[i] = lows[i] <= key && key <= highs[i];
        }
        out->passes[slot] = is_in[0] && (is_in[1] || !is_in[2]);
    }
    size_t excluded = random_below(random, MOST_SLOTS);
    for (size_t i = 0; i < excluded; i++)
        out->passes[out->slots[i] = (uint32_t)random_below(random, ROWS)] = false;
    out->filter = (akin_deferred_filter){
        .exclude = {out->slots, excluded}, out->steps, AKIN_COUNT(ops), out->columns, 3};
}

static void check_hits(const akin_search_job *job, size_t query, const float *scores,
                       const sample_filter *filter) {
    static float masked[ROWS];
    for (uint32_t slot = 0; slot < ROWS; slot++)
        masked[slot] = akin_mask_has(job->masks[job->mask_of[query]], slot) &&
                               (!job->filters[query] || filter->passes[slot])
                           ? scores[slot]
                           : NAN;
    akin_metric metric = job->table->layout.metric;
    ranking expected = ranking_make(masked, ROWS, metric == AKIN_L2, K, NULL);
    ck_assert_uint_eq(job->states[query].hits, expected.count);
    for (size_t i = 0; i < expected.count; i++)
        ck_assert_int_eq(akin_hit_ordinal(job->hits[query * K + i]), expected.rows[i].id);
    free(expected.rows);
}

/* In the second loop the CPU keeps copies of the columns, as a card does. */
TEST(a_pass_applies_any_mixture_of_filters, .on = ON_EVERY_BACKEND, .loops = 2) {
    static column columns[2][COLUMNS];
    static sample_filter filters[QUERIES];
    static float scores[QUERIES][ROWS];
    test_random random = {1700 + (size_t)_i};
    fixture f;
    fixture_open(&f);
    f.backend->uses_main_memory &= _i == 0;
    hard_data data =
        hard_data_make((data_shape){ROWS, DIM, QUERIES, 0}, DATA_NORMAL, (size_t)_i, 1);
    const oracle *reference = &data.reference;
    fixture_load(&f, &data);
    for (size_t i = 0; i < (size_t)QUERIES * ROWS; i++)
        scores[i / ROWS][i % ROWS] =
            oracle_score(reference->metric, reference->queries + i / ROWS * DIM,
                         reference->rows + i % ROWS * DIM, DIM);
    akin_mask *masks[2] = {f.collection->view->live};
    ck_assert(!akin_mask_new(masks[0]->tiles, masks[0], &masks[1], NULL));
    for (uint32_t slot = 0; slot < ROWS; slot++)
        akin_mask_set(masks[1], slot, random_below(&random, 2));
    akin_mask_seal(masks[1]);
    for (size_t i = 0; i < COLUMNS; i++) {
        columns[0][i].state.identity = i + 1;
        change(&columns[0][i], 1, &random);
    }

    for (size_t round = 0; round < 16; round++) {
        /* The other state is newer or older, and a pass may have both. */
        size_t newer = (round + 1) % 2;
        for (size_t i = 0; i < COLUMNS; i++) {
            columns[newer][i] = columns[!newer][i];
            change(&columns[newer][i], round % 3 ? BLOCKS / 2 : 2, &random);
        }
        const akin_deferred_filter *filter_of[QUERIES];
        uint32_t mask_of[QUERIES];
        bool has_only_lists = round % 4 == 1;
        for (size_t i = 0; i < QUERIES; i++) {
            if (has_only_lists || random_below(&random, 4) == 0)
                make_list(&filters[i], random_below(&random, round < 8 ? 2 * K : MOST_SLOTS),
                          &random);
            else
                make_program(&filters[i], columns[random_below(&random, 2)], &random);
            filter_of[i] = has_only_lists || random_below(&random, 6) ? &filters[i].filter : NULL;
            mask_of[i] = round % 3 == 2 && random_below(&random, 2);
        }
        akin_search_job job = {
            .job.kind = &akin_search_kind,
            .counts = &f.resources.searches,
            .table = &f.collection->table,
            .live = masks[0],
            .queries = {AKIN_F32, round % 5 ? QUERIES : 1, DIM, akin_on_host(reference->queries)},
            .k = K,
            .masks = masks,
            .mask_of = mask_of,
            .filters = filter_of,
        };
        ck_assert(!akin_search_submit(f.resources.engine, &job, fixture_expect_job, NULL));
        fixture_finish_jobs(&f);
        ck_assert_uint_gt(job.answered, 0);
        for (size_t i = 0; i < job.answered; i++)
            check_hits(&job, i, scores[i], &filters[i]);
        free(job.states);
    }
    const akin_memory *memory = akin_engine_memory(f.resources.engine);
    ck_assert((memory->key_bytes > 0) == !f.backend->uses_main_memory);
    akin_mask_release(masks[1]);
    fixture_empty(&f);
    ck_assert_uint_eq(memory->key_bytes, 0);
    hard_data_free(&data);
    fixture_close(&f);
}
