/* A filter as a back end runs it: a short program that tests columns of keys, and leaves a mask.
 *
 * A key is a 64-bit number that stands for a row's value, and every test asks whether it lies in a
 * range. What the keys mean is the store's business. */
#pragma once

#include "kernels/common/layout.h"

enum {
    AKIN_BLOCK_KEYS = 4096, /* A column is a list of blocks, each with the keys of so many slots. */
    AKIN_BLOCK_WORDS = AKIN_BLOCK_KEYS / 32, /* A mask's words have 32 bits here. */
    AKIN_PROGRAM_STEPS = 256,
    AKIN_PROGRAM_DEPTH = 8, /* Of its stack. */
    AKIN_PROGRAM_COLUMNS = 64,
};

/* The keys of neighbouring words lie side by side, so that threads or vector lanes can each build a
 * word. */
AKIN_INLINE uint32_t akin_key_index(uint32_t slot) {
    return slot % 32 * AKIN_BLOCK_WORDS + slot % AKIN_BLOCK_KEYS / 32;
}

/* A program is in postfix order, and leaves one result on its stack. */
typedef enum { AKIN_STEP_RANGE, AKIN_STEP_AND, AKIN_STEP_OR, AKIN_STEP_NOT } akin_step_op;

typedef struct {
    uint32_t op, column;
    uint64_t low, span; /* The range is from `low` to `low + span`, with both ends. */
} akin_filter_step;

AKIN_INLINE bool akin_key_is_in_range(const akin_filter_step *step, uint64_t key) {
    return key - step->low <= step->span;
}

/* A column's blocks. There is one for every slot of the masks that it is used with. */
typedef const uint64_t *const *akin_key_blocks;

/* A GPU's thread makes one word at a time, and the CPU those of a whole block. */
#ifdef AKIN_ON_DEVICE
enum { AKIN_WORDS_AT_ONCE = 1 };
#else
enum { AKIN_WORDS_AT_ONCE = AKIN_BLOCK_WORDS };
#endif

AKIN_INLINE void akin_test_keys(const akin_filter_step *step, const uint64_t *keys, uint32_t *out) {
    const akin_filter_step range = *step;
    uint64_t words[AKIN_WORDS_AT_ONCE] = {0};
    for (uint32_t bit = 0; bit < 32; bit++, keys += AKIN_BLOCK_WORDS)
        for (uint32_t i = 0; i < AKIN_WORDS_AT_ONCE; i++)
            words[i] |= (uint64_t)akin_key_is_in_range(&range, keys[i]) << bit;
    for (uint32_t i = 0; i < AKIN_WORDS_AT_ONCE; i++)
        out[i] = (uint32_t)words[i];
}

/* Writes the AKIN_WORDS_AT_ONCE words from `first_word` on. An empty program passes every row. */
AKIN_INLINE void akin_run_program(const akin_filter_step *steps, uint32_t count,
                                  const akin_key_blocks *columns, uint32_t first_word,
                                  uint32_t *out) {
    uint32_t stack[AKIN_PROGRAM_DEPTH][AKIN_WORDS_AT_ONCE] = {{0}}, depth = 0;
    for (uint32_t nth = 0; nth < count; nth++) {
        const akin_filter_step *step = &steps[nth];
        if (step->op == AKIN_STEP_RANGE) {
            const uint64_t *block = columns[step->column][first_word / AKIN_BLOCK_WORDS];
            akin_test_keys(step, block + first_word % AKIN_BLOCK_WORDS, stack[depth++]);
            continue;
        }
        const uint32_t *last = stack[depth - 1];
        depth -= step->op != AKIN_STEP_NOT;
        uint32_t *top = stack[depth - 1];
        for (uint32_t i = 0; i < AKIN_WORDS_AT_ONCE; i++)
            top[i] = step->op == AKIN_STEP_AND  ? top[i] & last[i]
                     : step->op == AKIN_STEP_OR ? top[i] | last[i]
                                                : ~last[i];
    }
    for (uint32_t i = 0; i < AKIN_WORDS_AT_ONCE; i++)
        out[i] = count ? stack[0][i] : UINT32_MAX;
}
